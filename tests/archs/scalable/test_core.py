import random
from itertools import product

import pytest
from amaranth.sim import Simulator

from kyberbench.archs.scalable.core import Core
from kyberbench.common.params import Q

CORNERS = (0, 1, 2, Q // 2, Q // 2 + 1, 2047, 2048, Q - 1)


@pytest.mark.parametrize("inverse", [False, True])
def test_butterflies_are_exact_and_reduced(inverse):
    rng, dut = random.Random(7), Core()
    cases = [*product(CORNERS, repeat=3), *(rng.choices(range(Q), k=3) for _ in range(1500))]

    async def testbench(ctx):
        ctx.set(dut.inverse, inverse)
        for a, b, w in cases:
            for port, value in ((dut.a, a), (dut.b, b), (dut.w, w)):
                ctx.set(port, value)
            await ctx.tick()
            gs, ct = ((a + b) * pow(2, -1, Q), (a - b) * w), (a + b * w, a - b * w)
            assert list(ctx.get(dut.result)) == [c % Q for c in (gs if inverse else ct)], (a, b, w)

    sim = Simulator(dut)
    sim.add_clock(1e-6)
    sim.add_testbench(testbench)
    sim.run()
