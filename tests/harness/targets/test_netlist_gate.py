"""Faults of Amaranth designs that only their netlist, or only their structure, shows."""

from pathlib import Path

import pytest
from amaranth.hdl import ClockDomain, ClockSignal, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from kyberbench.harness.designs.core import Core
from kyberbench.harness.model.errors import InputError, ToolError
from kyberbench.harness.model.points import Workload
from kyberbench.harness.model.records import read_records
from kyberbench.harness.sim.simulation import Simulation
from kyberbench.harness.study.elaboration import Elaborate
from kyberbench.harness.targets.ecp5.timing import read_placement

# The example, with its read data sent through a block RAM whose one word is read as it is written.
RELIES_ON_OLD_DATA = """
from amaranth.hdl import Module
from amaranth.lib import memory
from kyberbench.common.design import Design
from kyberbench.common.interfaces import InPlaceMultiplier
from kyberbench.harness.netlist.emit import ports
import one_mac

class Delayed(InPlaceMultiplier):
    def __init__(self):
        self.inner = one_mac.ONE_MAC.multiplier()
        super().__init__(self.inner.convention, read_latency=self.inner.read_latency + 2)

    def elaborate(self, platform):
        m = Module()
        m.submodules.inner = inner = self.inner
        attrs = {"ram_style": "block", "no_rw_check": 1}
        m.submodules.delay = delay = memory.Memory(shape=12, depth=256, init=[], attrs=attrs)
        write, read = delay.write_port(), delay.read_port()
        for name, (_, signal) in ports(self).items():
            if name not in ("done", "read_data"):
                m.d.comb += ports(inner)[name][1].eq(signal)
        for port in (write, read):
            m.d.sync += port.addr.eq(port.addr + (port.addr == 255 - (port is read)))
        m.d.comb += [write.en.eq(1), write.data.eq(inner.read_data)]
        m.d.comb += [self.read_data.eq(read.data), self.done.eq(inner.done)]
        return m

DESIGN = Design(name="delayed", summary="", multiplier=Delayed)
"""


@pytest.mark.end_to_end
def test_a_read_that_meets_a_write_is_undefined_in_the_netlist(cli):
    example = Path(__file__).parents[3] / "examples/amaranth/one_mac.py"
    Path("one_mac.py").write_bytes(example.read_bytes())
    Path("delayed.py").write_text(RELIES_ON_OLD_DATA)
    output = cli("verify delayed.py:delayed --netlist ecp5", status=1).stdout
    assert "its RTL passes the gate, but its ecp5 netlist does not" in output
    assert "it depends on a read that meets a write in `delay`" in output

    cli("run --design delayed.py:delayed --level multiplier --target ecp5", status=1)
    (record,) = read_records(Path("out"))
    assert record.status == "failed" and not (record.area or record.placements)
    assert "has no netlist" in cli("verify delayed.py:delayed --netlist sim", status=2).stderr


class OtherClock(wiring.Component):
    a: In(1)
    y: Out(1)

    def __init__(self, edge):
        self.edge = edge
        super().__init__()

    def elaborate(self, platform):
        m = Module()
        m.domains.other = other = ClockDomain(clk_edge=self.edge, local=True, reset_less=True)
        m.d.comb += other.clk.eq(ClockSignal() if self.edge == "neg" else ClockSignal() & self.a)
        m.d.other += self.y.eq(~self.y)
        return m


@pytest.mark.parametrize(
    ("edge", "problem"), [("neg", "takes a falling"), ("pos", "is clocked by")]
)
def test_another_clock_of_an_amaranth_design_is_refused(edge, problem):
    with pytest.raises(InputError, match=rf"`y` \(test_netlist_gate.py:\d+\) {problem}"):
        Simulation(OtherClock(edge))


def test_a_routed_design_with_two_clocks_has_no_fmax():
    report = {
        "fmax": {"clk": {"achieved": 100}, "half": {"achieved": 400}},
        "critical_paths": [{"from": "clk", "to": "clk", "path": []}],
    }
    with pytest.raises(ToolError, match="has 2 clocks"):
        read_placement(report, None, 1)


@pytest.mark.end_to_end
def test_a_kem_may_tie_part_of_a_port_of_its_shared_core(tmp_path):
    job = Elaborate(Core.of(Workload("jpau-s", "ml-kem-768")))
    assert job.run(tmp_path)["has_shared_core"]
