# amaranth: UnusedElaboratable=no
"""The output `entropy_taken` of each kind of core, and the words that the hosts count by it."""

from pathlib import Path

import pytest

from kyberbench.common.interfaces import Command, KemCore, Status
from kyberbench.common.params import SCHEMES
from kyberbench.harness.designs.manifest import load_manifest
from kyberbench.harness.model.errors import InputError
from kyberbench.harness.netlist.emit import ports
from kyberbench.harness.sim.kem import Pacing, Request
from kyberbench.harness.study.elaboration import claims_digest
from kyberbench.harness.tools.process import Deadline
from kyberbench.harness.verify.kem import simulate_kem

SCHEME = SCHEMES["ml-kem-512"]
# `age` is 1 in the cycle after a command, and 9 in that of its status.
CORE = """module kem (input clk, rst, cmd__valid, i__valid, o__ready, status__ready,
    input [1:0] cmd__payload, input [63:0] i__payload, output cmd__ready, i__ready, o__valid,
    status__valid, output [1:0] status__payload, output [63:0] o__payload, {ports});
  reg [3:0] age;
  always @(posedge clk) age <= rst || age == 9 ? 0 : age + (age != 0 || cmd__valid);
  assign cmd__ready = age == 0, status__valid = age == 9;
  assign i__ready = 0, o__valid = 0, o__payload = 0, status__payload = 0;
  {body}
endmodule"""
DRIVER = """from kyberbench.harness.drivers import Data, KemDriver

class Driver(KemDriver):
    def setup(self):
        self.pins.step(5)

    def keygen(self, d, z):
        self.pins.pulse("cmd__valid")
        self.pins.wait_done("status__valid")
        return self.pins.read("o__payload").bits(0, 8) + Data.constant(0, 8 * 1631)
"""
TABLES = {
    "verilog": 'kind = "verilog"',
    "driver": 'kind = "driver"\ndriver = "driver.py"\ncommands = ["keygen"]',
}
ENTROPY = "input [63:0] entropy"
TAKEN = f"{ENTROPY}, output entropy_taken"
either_kind = pytest.mark.parametrize("kind", TABLES)


def core(kind, more_ports, lines="", body=""):
    Path("core.v").write_text(CORE.format(ports=more_ports, body=body))
    Path("driver.py").write_text(DRIVER)
    Path("core.toml").write_text(
        f'format = 1\nname = "mine"\nsources = ["core.v"]\n[kem]\n{TABLES[kind]}\ntop = "kem"\n'
        f"schemes = {{ ml-kem-512 = {{}} }}\n[kem.ports]\n{lines}"
    )
    return load_manifest(Path("core.toml")).kem(SCHEME)


def counts(built):
    """The port's width, and the words and cycles of a command, and of one after a pause."""
    simulator = simulate_kem(built, Deadline(600))
    replies = simulator.run([Request(Command.KEYGEN, b"", Pacing(cmd=n)) for n in (0, 4)])
    assert [reply.status for reply in replies] == [Status.OK] * 2
    return simulator.entropy_width, [(reply.entropy_words, reply.cycles) for reply in replies]


@pytest.mark.parametrize(
    "simulator", ["cxxrtl", pytest.param("verilator", marks=pytest.mark.slow(seconds=10))]
)
def test_words_count_from_the_end_of_the_command_before(simulator, use_simulator):
    use_simulator(simulator)
    built = core("verilog", TAKEN, body="assign entropy_taken = age < 3 || age == 9;")
    assert counts(built) == (64, [(4, 9), (8, 9)])


def test_a_driver_s_core_has_any_width_and_its_setup_counts():
    lines = 'noise = "entropy"\nrests = "!entropy_taken"'
    built = core("driver", "input [16:0] noise, output rests", lines, "assign rests = age > 2;")
    assert counts(built) == (17, [(5 + 3, 10), (4 + 3, 10)])
    assert "rests" in built.outputs


@pytest.mark.parametrize(("kind", "cycles"), [("verilog", 9), ("driver", 10)])
@pytest.mark.parametrize(
    ("more_ports", "body"),
    [
        (ENTROPY, ""),
        pytest.param(TAKEN, "assign entropy_taken = 1;", marks=pytest.mark.slow(seconds=5)),
    ],
)
def test_without_the_port_every_cycle_of_the_command_counts(kind, cycles, more_ports, body):
    assert counts(core(kind, more_ports, body=body)) == (64, [(cycles, cycles)] * 2)


@either_kind
@pytest.mark.parametrize(
    ("more_ports", "lines", "port"),
    [
        (TAKEN, "", "entropy_taken"),
        (TAKEN, 'entropy_taken = "entropy_taken"', "entropy_taken"),
        (f"{TAKEN}, output pop", 'pop = "entropy_taken"\nentropy_taken = "unused"', "pop"),
        (TAKEN, 'entropy_taken = "unused"', None),
        (ENTROPY, "", None),
        ("output entropy_taken", "", None),
        (f"{ENTROPY}, output [7:0] entropy_taken", "", None),
    ],
)
def test_the_port_is_found_by_its_name_or_its_line(kind, more_ports, lines, port):
    built = core(kind, more_ports, lines)
    if kind == "driver":
        assert built.entropy_taken == (port and built.rtl_names[port])
    else:
        assert ("entropy_taken" in ports(built)) == bool(port)


@either_kind
@pytest.mark.parametrize(
    ("more_ports", "message"),
    [
        ("output pop", "no input takes the entropy"),
        (f"{ENTROPY}, output [1:0] pop", "has 2 bits, but entropy_taken has 1"),
        (f"{TAKEN}, output pop", "entropy_taken drives entropy_taken too"),
    ],
)
def test_a_wrong_line_is_named(kind, more_ports, message):
    with pytest.raises(InputError, match=f"core.toml: kem.ports.pop: {message}"):
        core(kind, more_ports, 'pop = "entropy_taken"')


def test_the_gate_runs_again_if_another_output_of_the_same_rtl_is_chosen():
    lines = (f'{name} = "entropy_taken"' for name in "ab")
    first, second = (core("driver", f"{ENTROPY}, output a, b", line) for line in lines)
    assert claims_digest(first) != claims_digest(second)


def test_a_kem_core_needs_the_input_to_have_the_output():
    with pytest.raises(ValueError, match="must set `has_entropy` too"):
        type("Core", (KemCore,), {"has_entropy_taken": True})(SCHEME)
