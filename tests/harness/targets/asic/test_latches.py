"""A core's latches become the library's."""

from random import Random

import pytest
from amaranth.hdl import Const, Instance, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from kyberbench.harness.model.errors import JobFailure
from kyberbench.harness.netlist.mapped import circuit_of
from kyberbench.harness.sim.builders import FromCircuit
from kyberbench.harness.sim.pins import Drive, PinSimulator
from kyberbench.harness.targets.asic.cell_models import cell_models
from kyberbench.harness.tools.process import Deadline
from tests.harness.targets.asic.mapping import edited_library, mapped


class Latches(wiring.Component):
    """One that is open while its gate is high, one while it is low, and one with a reset."""

    data: In(1)
    gate: In(1)
    clear: In(1)
    held: Out(3)
    ticking: Out(1)

    def elaborate(self, platform):
        m = Module()
        m.d.sync += self.ticking.eq(self.data)
        reset = {"i_ARST": self.clear, "p_ARST_POLARITY": 1, "p_ARST_VALUE": Const(1, 1)}
        kinds = [("$dlatch", 1, {}), ("$dlatch", 0, {}), ("$adlatch", 1, reset)]
        for held, (kind, level, more) in zip(self.held, kinds, strict=True):
            ports = {"i_D": self.data, "i_EN": self.gate, "o_Q": held, **more}
            m.submodules += Instance(kind, p_WIDTH=1, p_EN_POLARITY=level, **ports)
        return m


@pytest.mark.parametrize(
    "edits",
    [
        (),
        ('data_in : "D"; enable : "G"; }', 'data_in : "!D"; enable : "G\'"; }'),
        (
            'latch (IQ, IQN) { data_in : "D";',
            'pin (R) { direction : input; } latch (IQN, IQ) { clear : "!R"; data_in : "D";',
        ),
    ],
    ids=["plain", "inverted inputs", "inverted output and a reset"],
)
def test_latches_are_mapped_counted_and_simulated(edits, tmp_path):
    cells, random = mapped(Latches(), tmp_path, edited_library(tmp_path, *edits)), Random(2)
    assert cells.kge(only_registers=True) == pytest.approx((3 * 3 + 6) / 1000)
    steps = [(0, 1, 0), (0, 0, 0), *([random.getrandbits(1) for _ in range(3)] for _ in range(60))]
    held, right = [0, 0, 0], []
    for data, gate, clear in steps:
        held[1 - gate] = data
        held[2] = 1 if clear else data if gate else held[2]
        right.append(held[0] + 2 * held[1] + 4 * held[2])
    drives = [Drive(dict(zip(("data", "gate", "clear"), step, strict=True))) for step in steps]
    builder = FromCircuit(circuit_of(cells.netlist, cell_models(cells, random)))
    outputs = PinSimulator(Latches(), Deadline(600), builder).run([drives]).outputs
    assert [each & 7 for each in outputs][1:] == right[1:]


def test_a_core_with_latches_needs_a_library_that_has_one(tmp_path):
    with pytest.raises(JobFailure, match="the library has no D latch"):
        mapped(Latches(), tmp_path, dont_use=("LATCH",))
