from itertools import pairwise

import pytest
from amaranth.sim import Simulator

from kyberbench.common.interfaces import Convention
from kyberbench.common.kem.sequenced.addresses import AddressMap
from kyberbench.common.kem.sequenced.operands import MAX_CODEC_LANES
from kyberbench.common.kem.sequenced.unloader import Unloader


@pytest.mark.parametrize("lanes", [4, 8, 16, 32])
def test_wide_words_leave_at_the_pace_of_an_encoder_that_already_waits(lanes):
    dut = Unloader(1, AddressMap(Convention(lanes)), read_latency=2, sums=2, scales=[1])

    async def testbench(ctx):
        ctx.set(dut.control.step, {"x_slot": 1, "to_encoder": 1})
        ctx.set(dut.encoder_awaits, 1)
        await ctx.tick().repeat(3)
        ctx.set(dut.encoder_awaits, 0)
        ctx.set(dut.control.active, 1)
        sent = []
        for cycle in range(90):
            *_, finish, valid = await ctx.tick().sample(dut.control.finish, dut.encoder.valid)
            if finish:
                ctx.set(dut.control.active, 0)
            if valid:
                sent.append(cycle)
        assert [b - a for a, b in pairwise(sent)] == [lanes // MAX_CODEC_LANES] * (dut.words - 1)

    sim = Simulator(dut)
    sim.add_clock(1e-6)
    sim.add_testbench(testbench)
    sim.run()
