"""Simulates the models beside references in Python, with many instances in each design."""

import random

import pytest
from amaranth.hdl import ClockSignal, Fragment, Instance
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from kyberbench.harness.hdl.primitives import PRIMITIVES, declarations, with_models, xpm_source
from kyberbench.harness.hdl.primitives.catalogue import instance
from kyberbench.harness.netlist.cells import Netlist
from kyberbench.harness.netlist.emit import embed
from kyberbench.harness.netlist.mapped import circuit_of
from kyberbench.harness.sim.builders import FromCircuit
from kyberbench.harness.sim.simulation import CompiledModel, Simulation
from kyberbench.harness.targets.xc7.cell_models import CELL_MODELS
from kyberbench.harness.tools.process import Deadline
from kyberbench.harness.tools.yowasp import run_yosys
from tests.harness.hdl.primitive_references import (
    block_ram,
    dsp,
    flip_flop,
    logic_cases,
    lut_ram,
    shift_register,
    xpm,
)

FRONT_ENDS = {
    "read_verilog": "read_verilog -lib cells.v; read_verilog -defer -noblackbox xpm.v bench.v",
    "read_slang": "read_slang -j 1 --top bench cells.v xpm.v bench.v",
}


class Bench(wiring.Component):
    """Instances side by side. A reference takes a cycle's inputs and gives its outputs."""

    def __init__(self, cases, front_end, folder):
        self.cases, members, body = cases, {}, ""
        for number, (module, parameters, inputs, outputs, ties, _) in enumerate(cases):
            members |= {f"u{number}_{port}": In(width) for port, width in inputs.items()}
            members |= {f"u{number}_{port}": Out(width) for port, width in outputs.items()}
            ports = {port: f"u{number}_{port}" for port in inputs | outputs}
            body += instance(module, f"u{number}", parameters, ports | ties)
        super().__init__(members)
        header = "".join(
            f", {'input' if member.flow == In else 'output'} [{member.shape - 1}:0] {name}"
            for name, member in members.items()
        )
        (folder / "bench.v").write_text(f"module bench(input clk{header});\n{body}endmodule\n")
        (folder / "cells.v").write_text(declarations(PRIMITIVES))
        (folder / "xpm.v").write_text(xpm_source())
        script = (
            f"{FRONT_ENDS[front_end]}; hierarchy -check -top bench; proc; write_json bench.json"
        )
        script += "; delete =A:blackbox"
        self.folder = folder
        run_yosys(f"{script}; write_rtlil -readable bench.il", cwd=folder, log="log", timeout=300)
        self.rtlil = with_models((folder / "bench.il").read_text(), timeout=300)

    def elaborate(self, platform):
        ports = {
            f"{'i' if member.flow == In else 'o'}_{name}": getattr(self, name)
            for name, member in self.signature.members.items()
        }
        return Instance(embed("bench", self.rtlil), i_clk=ClockSignal(), **ports)

    def as_netlist(self):
        """The same instances, on the cell models of the netlist's simulator."""
        netlist = Netlist((self.folder / "bench.json").read_bytes())
        Fragment.get(self, None)  # So that Amaranth does not warn that it is unused.
        return CompiledModel.of(self, Deadline(600), FromCircuit(circuit_of(netlist, CELL_MODELS)))

    def check(self, cycles=1500, model=None):
        rng = random.Random(1)
        with Simulation(model or self) as sim:
            for cycle in range(cycles):
                expected = []
                for number, (_, _, inputs, _, _, reference) in enumerate(self.cases):
                    pins = {port: stimulus(rng, port, width) for port, width in inputs.items()}
                    expected.append(reference(pins))  # It may cancel a write that would collide.
                    for port, value in pins.items():
                        sim.write(f"u{number}_{port}", value)
                sim.step()
                for number, outputs in enumerate(expected):
                    seen = {port: sim.read(f"u{number}_{port}") for port in outputs}
                    assert seen == outputs, (cycle, number, self.cases[number][0])


def stimulus(rng, port, width):
    """Resets are rare, and long addresses keep near one another so that reads meet writes."""
    if port.upper().startswith("RST") or port in ("R", "CLR", "PRE"):
        return int(rng.random() < 0.1)
    if port.upper().startswith(("EN", "REGCE")):
        return int(rng.random() < 0.8)
    if port.upper().startswith("WE"):
        return rng.getrandbits(width) * (rng.random() < 0.5)
    if width > 8 and port.upper().startswith("ADDR") and rng.random() < 0.7:
        return rng.getrandbits(8)
    return rng.getrandbits(width)


def primitive_cases(rng):
    yield from logic_cases(rng)
    yield flip_flop("FDRE", "R", 0)
    yield flip_flop("FDRE", "R", 0, CE="", R="")
    yield flip_flop("FDSE", "S", 1)
    yield flip_flop("FDCE", "CLR", 0)
    yield flip_flop("FDPE", "PRE", 1)
    for module, depth in (("SRL16E", 16), ("SRLC16E", 16), ("SRLC32E", 32)):
        yield shift_register(rng, module, depth)
    for module in sorted(PRIMITIVES):
        if module.startswith("RAM") and not module.startswith("RAMB"):
            yield lut_ram(rng, module)
    yield dsp("0110101", registered=False, pre_adder=True)
    yield dsp("0100101", registered=True)
    yield block_ram(rng, "RAMB18E1", (18, 18, 9, 9), modes=(0, 1), registers=(1, 1))
    yield block_ram(rng, "RAMB18E1", (9, 4, 4, 9), modes=(2, 0))
    yield block_ram(rng, "RAMB36E1", (72, 0, 0, 36), modes=(1, 1), registers=(1, 1), mode="SDP")


def more_block_rams(rng):
    for module, widest in (("RAMB18E1", 18), ("RAMB36E1", 36)):
        choices = [width for width in (0, 1, 2, 4, 9, 18, 36) if width <= widest]
        for _ in range(6):
            widths, modes = rng.choices(choices, k=4), rng.choices(range(3), k=2)
            yield block_ram(rng, module, widths, modes, rng.choices(range(2), k=2))
        for read, write in ((2 * widest, 2 * widest), (9, 2 * widest), (2 * widest, 4)):
            yield block_ram(rng, module, (read, 0, 0, write), (0, 0), mode="SDP")


@pytest.mark.parametrize(
    "front_end, cases",
    [
        pytest.param("read_verilog", primitive_cases, marks=pytest.mark.end_to_end),
        pytest.param("read_slang", primitive_cases, marks=pytest.mark.slow(seconds=60)),
        pytest.param("read_verilog", more_block_rams, marks=pytest.mark.slow(seconds=60)),
    ],
)
def test_primitives_match_their_references(tmp_path, front_end, cases):
    cases = list(cases(random.Random(2)))
    Bench(cases, front_end, tmp_path).check()


@pytest.mark.end_to_end
def test_the_cell_models_of_netlists_match_the_same_references(tmp_path):
    bench = Bench(list(primitive_cases(random.Random(2))), "read_verilog", tmp_path)
    bench.check(model=bench.as_netlist())


@pytest.mark.parametrize(
    "front_end", ["read_verilog", pytest.param("read_slang", marks=pytest.mark.slow(seconds=10))]
)
def test_xpm_memories_match_their_references(tmp_path, front_end):
    given = random.Random(3), tmp_path
    both = {"a": "no_change", "b": "write_first"}
    cases = [
        xpm(*given, "spram", [18], [1], {"a": "write_first"}, byte=9, init="file"),
        xpm(*given, "sdpram", [32, 8], [0, 3], {"b": "read_first"}, byte=8),
        xpm(*given, "tdpram", [12, 24], [2, 1], both, MEMORY_PRIMITIVE="block"),
        xpm(*given, "sprom", [12], [0], init="parameter", MEMORY_PRIMITIVE="distributed"),
        xpm(*given, "dprom", [40, 20], [2, 1], init="file"),
        xpm(*given, "dpdistram", [7, 7], [1, 0], init="parameter"),
    ]
    Bench(cases, front_end, tmp_path).check()
