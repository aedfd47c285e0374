import random
from itertools import product

import pytest
from amaranth.sim import Simulator

from kyberbench.archs.scalable.butterfly_core import ButterflyCore
from kyberbench.common.params import Q

CORNERS = (0, 1, 2, Q // 2, Q // 2 + 1, 2047, 2048, Q - 1)


def butterfly(inverse, a, b, w):
    gs, ct = ((a + b) * pow(2, -1, Q), (a - b) * w), (a + b * w, a - b * w)
    return [c % Q for c in (gs if inverse else ct)]


@pytest.mark.parametrize("pipelined", [False, True])
def test_butterflies_are_exact_and_reduced_in_any_mix_of_directions(pipelined):
    rng, dut = random.Random(7), ButterflyCore(pipelined=pipelined)
    operands = [*product(CORNERS, repeat=3), *(rng.choices(range(Q), k=3) for _ in range(1500))]
    cases = [(inverse, *each) for each in operands for inverse in (False, True)]
    rng.shuffle(cases)
    results = []

    async def testbench(ctx):
        for case in cases + cases[: dut.latency]:
            for port, value in zip((dut.inverse, dut.a, dut.b, dut.w), case, strict=True):
                ctx.set(port, value)
            results.append(list(ctx.get(dut.result)))
            await ctx.tick()

    sim = Simulator(dut)
    sim.add_clock(1e-6)
    sim.add_testbench(testbench)
    sim.run()
    assert results[dut.latency :] == [butterfly(*case) for case in cases]
