"""The clock and the energy, also against OpenSTA's on the same netlist."""

import gzip
import re
import subprocess

import pytest
from amaranth.hdl import ClockDomain, ClockSignal, Module, ResetSignal, Signal
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.common.streams.pipeline import register
from kyberbench.harness.netlist.circuit import Circuit, SwitchingMeter
from kyberbench.harness.netlist.emit import emit
from kyberbench.harness.sim.builders import FromCircuit
from kyberbench.harness.sim.pins import Drive, PinSimulator
from kyberbench.harness.targets.asic.energy import leakage_mw, transition_energies
from kyberbench.harness.targets.asic.library import Library
from kyberbench.harness.targets.asic.macros import ACCESS_FO4, SETUP_FO4
from kyberbench.harness.targets.asic.sources import read_library
from kyberbench.harness.targets.asic.timing import Timing, fo4_ns
from kyberbench.harness.tools.process import Deadline
from tests.harness.targets.asic.mapping import Accumulator, edited_library, mapped

ACTIVITY, PERIOD_NS = 0.25, 10


@pytest.mark.needs("sta")
def test_the_clock_and_the_power_are_near_openstas(liberty, tmp_path):
    cells = mapped(Accumulator(), tmp_path, liberty)
    (tmp_path / "cells.lib").write_text(read_library((liberty,)).text)
    (tmp_path / "netlist.v").write_bytes(gzip.decompress((tmp_path / "netlist.v.gz").read_bytes()))
    (tmp_path / "check.tcl").write_text(
        "read_liberty cells.lib; read_verilog netlist.v; link_design top\n"
        f"create_clock -period {PERIOD_NS} clk; report_checks -digits 4\n"
        f"set_power_activity -global -activity {ACTIVITY}; report_power -digits 5\n"
    )
    report = subprocess.check_output(["sta", "-exit", "check.tcl"], cwd=tmp_path, text=True)
    slack = float(re.search(r"(\S+) +slack", report)[1])
    parts = re.search(r"^Total +(\S+) +(\S+) +(\S+)", report, re.M).groups()
    internal, switching, leakage = (1000 * float(watts) for watts in parts)
    # Debian's 2.0 charges each transition with the internal energy of both a rise and a fall.
    # Later versions take their mean, as we do.
    if subprocess.check_output(["sta", "-version"], text=True).startswith("2.0."):
        internal /= 2

    timing = Timing(cells)
    energies = transition_energies(cells, timing)
    a_cycle = 2 * energies.pop(cells.netlist.clock) + ACTIVITY * sum(energies.values())
    assert timing.period_ns == pytest.approx(PERIOD_NS - slack, rel=0.1)
    assert leakage_mw(cells) == pytest.approx(leakage, rel=0.01)
    assert a_cycle / PERIOD_NS == pytest.approx(internal + switching, rel=0.2)


class ReleasedLate(wiring.Component):
    toggling: Out(1)

    def elaborate(self, platform):
        m = Module()
        m.domains.late = late = ClockDomain(async_reset=True)
        m.d.comb += [late.clk.eq(ClockSignal()), late.rst.eq(register(m, ResetSignal()))]
        m.d.late += self.toggling.eq(~self.toggling)
        return m


def test_recovery_is_timed_and_internal_energy_adds_up_over_supplies(tmp_path):
    reset_pin = "pin (R) { direction : input;"
    recovery = 'timing () { related_pin : "C"; timing_type : recovery_rising;'
    recovery += ' fall_constraint (scalar) { values ("50"); } }'
    clock_pin = "pin (C) { direction : input;"
    power = "".join(
        f'internal_power () {{ related_pg_pin : {supply}; power (scalar) {{ values ("{pj}"); }} }}'
        for supply, pj in (("VDD", 3), ("VSS", 1))
    )
    path = edited_library(tmp_path, reset_pin, reset_pin + recovery, clock_pin, clock_pin + power)
    cells = mapped(ReleasedLate(), tmp_path, path)
    assert (timing := Timing(cells)).period_ns > 50
    assert transition_energies(cells, timing)[cells.netlist.clock] == pytest.approx(2 * (3 + 1))


class Ram(wiring.Component):
    """A macro between registers. The loop keeps Yosys from moving the last one into it."""

    data: In(32)
    word: Out(32)

    def __init__(self, domain):
        self.domain = domain
        super().__init__()

    def elaborate(self, platform):
        m = Module()
        m.submodules.ram = ram = memory.Memory(shape=32, depth=32, init=[])
        write, read, at = ram.write_port(), ram.read_port(domain=self.domain), Signal(5)
        m.d.sync += [at.eq(self.data), self.word.eq(self.word ^ read.data)]
        m.d.comb += [write.addr.eq(self.data), write.data.eq(self.data), write.en.eq(1)]
        m.d.comb += read.addr.eq(at * at * at >> 3)
        return m


def test_a_macro_takes_its_stated_time_and_an_asynchronous_read_waits_for_its_address(
    liberty, tmp_path
):
    for domain, start in (("sync", "ram"), ("comb", "at[")):
        cells = mapped(Ram(domain), tmp_path, liberty)
        timing, (port,) = Timing(cells), cells.macros[0].as_memory().reads
        address = max(max(timing.arrivals[net]) for net in port.address)
        access = max(timing.arrivals[port.data[0]]) - address * (domain == "comb")
        assert address > 0 and 50 < access / fo4_ns(cells.library) < 52
        assert timing.period_ns > max(timing.arrivals[port.data[0]])
        assert timing.critical_path.start.startswith(start)
        assert timing.critical_path.end == "word"


def test_the_times_of_a_macro_are_those_of_ihps_small_sram(shared):
    library = Library(read_library(tuple(shared.glob("cells/sg13g2*.lib.gz"))).text)
    times = [each * fo4_ns(library) for each in (ACCESS_FO4, SETUP_FO4)]
    assert times == pytest.approx([3.1, 0.3], abs=0.02)


def test_a_products_adder_does_not_become_a_chain_of_carries(liberty, tmp_path):
    cells = mapped(Accumulator(), tmp_path, liberty)
    assert Timing(cells).period_ns < 65 * fo4_ns(cells.library)


def test_the_meter_adds_the_weight_of_each_transition(tmp_path):
    circuit, core = Circuit(), Accumulator()
    emit(core, name="top")
    circuit.inputs = {"data": (data := circuit.wires(24))}
    circuit.outputs = {"total": (held := circuit.register(data))}
    circuit.meter = SwitchingMeter({data[0]: 1, held[1]: 100}, tmp_path / "sum")
    drives = [Drive({"data": value}) for value in (1, 3, 0, 1, 1)]
    PinSimulator(core, Deadline(600), FromCircuit(circuit)).run([drives])
    assert circuit.meter.read() == (6, 203)
