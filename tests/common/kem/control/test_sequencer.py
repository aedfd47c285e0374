from amaranth.lib import data

from kyberbench.common.kem.control.planner import Instruction
from kyberbench.common.kem.control.sequencer import Sequencer
from kyberbench.harness.netlist.emit import emit


def test_no_condition_lies_before_the_program_table():
    """`finish` comes late in its cycle. Gating the address would send it through the table."""
    program = [Instruction({"number": number}) for number in range(9)]
    rtl = emit(Sequencer(data.StructLayout({"number": 4}), [program], 0), name="sequencer")
    assert "connect \\ADDR " in rtl and "assign \\port__addr " not in rtl
