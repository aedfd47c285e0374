"""The ports of a memory, as Yosys infers them from Verilog whose meaning is known."""

import pytest

from kyberbench.harness.netlist.cells import Netlist
from kyberbench.harness.netlist.memory import MEMORY, memory_cell, read_memory, value_of
from kyberbench.harness.tools.yowasp import run_yosys

SOURCE = """
module top(input clk, en, rst, we, input [3:0] a, b, c, input [5:0] d,
           output reg [5:0] q, output [5:0] r);
  reg [5:0] words[2:11];
  initial words[3] = 37;
  initial q = 9;
  always @(posedge clk) begin
    if (we) words[a] <= d;
    if (en) words[b][2:0] <= d[5:3];
    if (en) q <= rst ? 6'd5 : words[c];
  end
  assign r = words[b];
endmodule
"""


def _memory(path):
    netlist = Netlist(path.read_bytes())
    (cell,) = (each for each in netlist.cells.values() if each.type == MEMORY)
    return cell.as_memory(), cell, netlist.ports


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("memory")
    (folder / "top.v").write_text(SOURCE)
    script = "read_verilog top.v; hierarchy -top top; proc; opt; memory_dff; memory_collect"
    script += "; opt_clean; write_json clocked.json; memory_nordff; write_json unclocked.json"
    run_yosys(script, cwd=folder, log="yosys.log", timeout=300)
    return folder


def test_a_memory_has_the_words_and_ports_of_its_source(folder):
    memory, _, ports = _memory(folder / "clocked.json")
    assert (memory.width, memory.size, memory.offset) == (6, 10, 2)
    assert memory.contents[:6] == "x" * 6 and value_of(memory.contents) == 37 << 6
    first, second = memory.writes
    assert [first.clock] == ports["clk"] and first.is_clocked and first.is_rising
    assert (first.overrides, second.overrides) == ([], [0])
    assert second.enables[3:] == [0] * 3
    direct, clocked = sorted(memory.reads, key=lambda port: bool(port.register))
    assert (direct.address, direct.data, direct.register) == (ports["b"], ports["r"], None)
    assert (clocked.address, clocked.data) == (ports["c"], ports["q"])
    register = clocked.register
    assert [register.enable, register.reset, register.clear] == [*ports["en"], *ports["rst"], 0]
    assert register.reset_needs_enable and not register.transparent_for
    assert (value_of(register.reset_value), value_of(register.initial_value)) == (5, 9)


def test_a_memory_is_written_as_it_was_read(folder):
    memory, cell, _ = _memory(folder / "unclocked.json")
    parameters, ports = memory_cell(memory)
    assert read_memory(parameters.get, ports.get) == memory
    assert {name: len(digits) for name, digits in parameters.items()} == {
        name: len(text) for name, text in cell.parameters.items() if name != "MEMID"
    }
    assert {name: len(bits) for name, bits in ports.items()} == {
        name: len(cell[name]) for name in cell.ports
    }
