# amaranth: UnusedElaboratable=no
import itertools
import random

import pytest
from amaranth.sim import Simulator

from kyberbench.common.arith.basecase import DSP, BaseCase
from kyberbench.common.arith.k2red import K2Reducer
from kyberbench.common.arith.radix4 import RADIX4
from kyberbench.common.arith.reducer import Reducer
from kyberbench.common.params import Q


class ScalingReducer(Reducer):
    factor, latency = 169, 0

    def reduce(self, m, product):
        return product * self.factor % Q


@pytest.mark.parametrize("reducer", [K2Reducer(), ScalingReducer()])
@pytest.mark.parametrize(
    "products", [(DSP,) * 4, (RADIX4,) * 4, (RADIX4, DSP, RADIX4, DSP), (DSP, RADIX4, DSP, DSP)]
)
def test_multiplies_a_pair_every_cycle(reducer, products):
    rng = random.Random(1)
    cases = [*itertools.product((0, Q - 1), repeat=5)]
    cases += [rng.choices(range(Q), k=5) for _ in range(60)]
    dut = BaseCase(reducer, products)

    async def testbench(ctx):
        results = []
        for cycle in range(len(cases) + dut.latency):
            f0, f1, g0, g1, _ = cases[cycle % len(cases)]
            ctx.set(dut.f, [f0, f1])
            ctx.set(dut.g, [g0, g1])
            ctx.set(dut.gamma, reducer.prescale(cases[(cycle - dut.gamma_at) % len(cases)][-1]))
            results.append(list(ctx.get(dut.h)))
            await ctx.tick()
        assert results[dut.latency :] == [
            [reducer.model(f0 * g0 + f1 * g1 * gamma), reducer.model(f0 * g1 + f1 * g0)]
            for f0, f1, g0, g1, gamma in cases
        ]

    sim = Simulator(dut)
    sim.add_clock(1e-6)
    sim.add_testbench(testbench)
    sim.run()


def test_needs_a_way_for_each_product():
    with pytest.raises(ValueError, match="four products"):
        BaseCase(K2Reducer(), (DSP,) * 3)
