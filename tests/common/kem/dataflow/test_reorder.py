import random

import pytest

from kyberbench.common.kem.dataflow.reorder import PortFormat, Reorder, conflict_free_banks
from kyberbench.common.params import N

NATURAL = tuple(range(N))
HALVES = tuple(2 * j + odd + half for odd in (0, 1) for j in range(64) for half in (0, 128))
PARITIES = tuple(2 * j + odd for odd in (0, 1) for j in range(128))

WIDE, NARROW = PortFormat(4, [NATURAL, NATURAL]), PortFormat(2, [HALVES, PARITIES])


@pytest.mark.parametrize(("source", "sink", "gapless"), [(WIDE, NARROW, 0), (NARROW, WIDE, 1)])
def test_polynomials_come_out_in_the_other_order(simulate, source, sink, gapless):
    rng = random.Random(gapless)
    reorder = Reorder(source, sink, 3, "distributed", gapless_input=gapless)
    polynomials = [(kind, rng.sample(range(4096), N)) for kind in (0, 1, 1, 0, 0, 1, 0)]

    async def send(ctx):
        for kind, values in polynomials:
            for start in range(0, N, source.lanes):
                word = [values[index] for index in source.orders[kind][start:][: source.lanes]]
                while not gapless and rng.random() < 0.1:
                    await ctx.tick()
                ctx.set(reorder.i.payload, {"word": word, "kind": kind})
                ctx.set(reorder.i.valid, 1)
                await ctx.tick().until(reorder.i.ready)
                ctx.set(reorder.i.valid, 0)

    async def receive(ctx):
        for n, (kind, values) in enumerate(polynomials):
            got = []
            for _ in range(2000):
                # An eager reader tries to overtake the writer; a slow one fills every slot.
                ctx.set(reorder.o.ready, n not in (2, 3) or rng.random() < 0.1)
                if ctx.get(reorder.o.valid & reorder.o.ready):
                    assert ctx.get(reorder.o.payload.kind) == kind
                    got.extend(ctx.get(reorder.o.payload.word))
                else:
                    assert ctx.get(reorder.o.valid) or not got, "a gap within a polynomial"
                await ctx.tick()
                if len(got) == N:
                    break
            assert got == [values[index] for index in sink.orders[kind]]

    simulate(reorder, receive, send)


def test_orders_without_a_layout_are_refused():
    with pytest.raises(ValueError, match="no layout in 2 banks"):
        conflict_free_banks(2, [(0, 1), (1, 2), (0, 2)])
