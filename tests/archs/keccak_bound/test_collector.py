import random

from kyberbench.archs.keccak_bound.collector import Collector


def test_segments_that_arrive_together_leave_in_turn(simulate):
    unit, rng, taken = Collector(2), random.Random(0), []
    size, polynomials = 6, 5

    async def bench(ctx):
        for cycle in range(-1, 200):
            for n, port in enumerate(unit.i):
                ctx.set(port.valid, 0 <= cycle < size * polynomials)
                ctx.set(port.payload, 100 * n + max(cycle, 0))
            ctx.set(unit.wanted, rng.random() < 0.6)
            valid = ctx.get(unit.o.valid)
            if valid:
                taken.append(ctx.get(unit.o.payload))
            ctx.set(unit.last, valid and len(taken) % size == 0)
            await ctx.tick()

    simulate(unit, bench)
    starts = range(0, size * polynomials, size)
    assert taken == [100 * n + at + word for at in starts for n in (0, 1) for word in range(size)]
