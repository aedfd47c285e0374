import pytest
from amaranth.hdl import Module
from amaranth.lib import wiring
from amaranth.lib.memory import Memory

from kyberbench.harness.model.errors import ToolError
from kyberbench.harness.model.implementation import Area
from kyberbench.harness.netlist.emit import emit
from kyberbench.harness.netlist.passes import honour_no_rw_check
from kyberbench.harness.targets.ecp5.flow import FLOW as ECP5
from kyberbench.harness.targets.ecp5.timing import read_placement
from kyberbench.harness.targets.fpga.flow import costing
from kyberbench.harness.targets.fpga.wrapper import Ports, wrapper_cost
from kyberbench.harness.targets.xc7 import FLOW as XC7


def test_luts_include_ram_and_shift_registers():
    cells = {"LUT6": 10, "INV": 1, "RAM64M": 2, "RAM32X1D": 1, "SRL16E": 3, "CARRY4": 9}
    cells |= {"FDRE": 5, "FDSE": 1, "DSP48E1": 2, "RAMB18E1": 3, "RAMB36E1": 1}
    assert XC7.area(cells) == Area(lut=10 + 1 + 8 + 2 + 3, ff=6, dsp=2, bram=2.5)


def test_an_unknown_cell_is_an_error():
    with pytest.raises(ToolError, match="URAM288"):
        XC7.area({"LUT6": 1, "URAM288": 1})


def test_an_unknown_resource_is_an_error():
    with pytest.raises(ValueError, match="uram"):
        costing("URAM288", uram=1)


def test_a_full_part_fits_and_one_more_cell_does_not():
    assert ECP5.too_large(ECP5.area({"DP16KD": 208, "CCU2C": 41820})) is None
    assert ECP5.too_large(ECP5.area({"DP16KD": 209})).reason == "104.5 BRAM of 104"


def test_a_report_without_a_clock_is_a_failure():
    with pytest.raises(ToolError, match="no fmax"):
        read_placement({"fmax": {}, "critical_paths": []}, None, 1)


def test_the_wrapper_registers_every_port(tiny):
    ports = Ports.parse(emit(tiny.IdleKem(None), name="kem"), "kem")
    # In: rst, 2 + 64 of payload and 4 handshakes. Out: 64 + 2 of payload and 4 handshakes.
    assert wrapper_cost(ports) == Area(lut=24, ff=71 + 70 + 24)


@pytest.mark.parametrize(
    ("attrs", "transparent", "mask"),
    [({"no_rw_check": 1}, False, "11"), ({"no_rw_check": 1}, True, "10"), ({}, False, "00")],
)
def test_only_marked_memories_may_read_anything_during_a_write(attrs, transparent, mask):
    class Ram(wiring.Component):
        data: wiring.Out(8)

        def elaborate(self, platform):
            m = Module()
            m.submodules.ram = ram = Memory(shape=8, depth=4, init=[], attrs=attrs)
            writes = [ram.write_port(), ram.write_port()]
            m.d.comb += self.data.eq(ram.read_port(transparent_for=writes[:transparent]).data)
            return m

    assert f"COLLISION_X_MASK 2'{mask}\n" in honour_no_rw_check(emit(Ram(), name="ram"))
