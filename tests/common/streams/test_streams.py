import random
from collections import deque

import pytest
from amaranth.hdl import Module
from amaranth.lib import stream

from kyberbench.common.interfaces import coefficients
from kyberbench.common.streams.fifo import Fifo
from kyberbench.common.streams.join import decouple
from kyberbench.common.streams.width import Narrower, Widener, split_words


@pytest.mark.parametrize(("depth", "in_flight"), [(16, 0), (16, 2), (16, 9), (12, 2)])
def test_fifo_loses_nothing_that_was_started_while_it_had_room(simulate, depth, in_flight):
    rng, fifo = random.Random(in_flight), Fifo(16, depth, in_flight=in_flight, style="distributed")

    async def bench(ctx):
        pipeline, sent, got = deque([None] * in_flight), 0, []
        for cycle in range(3000):
            starts = ctx.get(fifo.room) and cycle < 2900
            pipeline.append(sent if starts else None)
            sent += starts
            word = pipeline.popleft()
            ctx.set(fifo.i.valid, word is not None)
            ctx.set(fifo.i.payload, word or 0)
            ctx.set(fifo.o.ready, rng.random() < (0.02, 0.5, 1)[cycle // 100 % 3])
            if ctx.get(fifo.o.valid & fifo.o.ready):
                got.append(ctx.get(fifo.o.payload))
            await ctx.tick()
        assert sent > 1000
        assert got == list(range(sent))
        assert ctx.get(fifo.empty)

    simulate(fifo, bench)


def test_a_decoupled_stream_keeps_its_words_and_their_pace(simulate):
    m, rng, source = Module(), random.Random(0), stream.Signature(16).create()
    offered = decouple(m, source)

    async def bench(ctx):
        sent = taken = 0
        for _ in range(500):
            ready, valid = ctx.get(source.ready), rng.random() < 0.7
            ctx.set(source.valid, valid)
            ctx.set(source.payload, sent if valid else 0xFFFF)
            ctx.set(offered.ready, rng.random() < 0.6)
            assert ctx.get(source.ready) == ready
            assert ctx.get(offered.valid) == (valid or sent > taken)
            if ctx.get(offered.valid & offered.ready):
                assert ctx.get(offered.payload) == taken
                taken += 1
            sent += valid and ready
            await ctx.tick()
        assert taken > 200

    simulate(m, bench)


def test_fifo_refuses_a_depth_that_cannot_hold_the_words_in_flight():
    with pytest.raises(ValueError, match="depth"):
        Fifo(8, 4, in_flight=2, style="distributed")


@pytest.mark.parametrize(("build", "lanes", "gap"), [(Widener, (2, 8), 1), (Narrower, (8, 2), 4)])
def test_converters_keep_the_order(simulate, build, lanes, gap):
    converter, values = build(*lanes), list(range(64))

    async def bench(ctx):
        got = []
        for n in range(0, len(values), lanes[0]):
            ctx.set(converter.i.payload, values[n : n + lanes[0]])
            for cycle in range(gap):
                ctx.set(converter.i.valid, cycle == 0)
                await ctx.tick()
                if ctx.get(converter.o.valid):
                    got.extend(ctx.get(converter.o.payload))
        assert got == values

    simulate(converter, bench)


def test_split_words_gives_every_part_in_order_and_can_keep_up(simulate):
    m, rng = Module(), random.Random(0)
    source = stream.Signature(coefficients(4)).create()
    parts = split_words(m, source, 2)

    async def bench(ctx):
        sent, got = 0, []
        for cycle in range(400):
            ctx.set(source.payload, range(sent, sent + 4))
            ctx.set(source.valid, cycle > 300 or rng.random() < 0.4)
            ctx.set(parts.ready, cycle > 300 or rng.random() < 0.6)
            assert ctx.get(parts.valid) or cycle < 303
            sent += 4 * ctx.get(source.valid & source.ready)
            got += list(ctx.get(parts.payload)) * ctx.get(parts.valid & parts.ready)
            await ctx.tick()
        assert got == list(range(len(got))) and sent - 4 <= len(got)

    simulate(m, bench)
