"""Asynchronous resets and RAMs, written in ways that the readers don't take by themselves."""

import random
import subprocess
from pathlib import Path
from uuid import uuid4

import pytest

from kyberbench.harness.hdl import blocking_writes, reader
from kyberbench.harness.hdl.project import FieldError
from kyberbench.harness.netlist.emit import to_verilog
from kyberbench.harness.netlist.rtlil_values import number, own_name
from kyberbench.harness.sim.simulation import Simulation
from tests.programs import program

READERS = pytest.mark.parametrize("frontend", ["yosys", "slang"])
RESETS = """module top (input clk, rst_n, rst, clear, input [3:0] d,
    output reg [3:0] a, b, c, e, f, g, h, held, half);
  wire active = !rst_n;
  always @(posedge clk or negedge rst_n) a <= !rst_n ? 4'd1 : d;
  always @(negedge rst_n, posedge clk) b <= rst_n ? b + d : 4'd2;
  always @(posedge clk or negedge rst_n) if (!rst_n || clear) c <= 3; else c <= d;
  always @(posedge clk or posedge rst) case (rst) 1: e <= 4; default: e <= d; endcase
  always @(posedge clk or negedge rst_n) f <= d & {4{rst_n}};
  always @(posedge clk or negedge rst_n)
    if (active) begin g <= 6; half[1:0] <= 1; end else begin g <= d; held <= d; half <= d; end
  always @(posedge clk or negedge rst) if (rst) h <= 7; else if (clear) h <= d;
endmodule"""


def resets(design):
    found = (cell for cell in design.cells if cell.type.startswith("$adff"))
    return {
        own_name(cell.ports["Q"]): (
            own_name(cell.ports["CLK"]),
            "!" * (not cell.number("ARST_POLARITY")) + own_name(cell.ports["ARST"]),
            number(cell.parameters["ARST_VALUE"]),
        )
        for cell in found
    }


@READERS
def test_an_asynchronous_reset_is_found_however_it_is_written(read_top, frontend):
    _, design = read_top({"top.v": RESETS}, frontend=frontend)
    low = dict(a=1, b=2, c=3, f=0, g=6, half=1)
    assert resets(design) == {name: ("clk", "!rst_n", value) for name, value in low.items()} | {
        "e": ("clk", "rst", 4),
        "h": ("clk", "rst", 7),
    }
    assert "$mod" not in design.cell_types


@READERS
@pytest.mark.parametrize(
    ("block", "reset"),
    [
        ("negedge r) if (r) q <= 1; else q <= d;", "r"),
        ("negedge r) if (r) q <= d; else q <= 1;", "!r"),
        ("posedge r) begin if (r) p <= 0; else p <= d; q <= r ? 1 : p; end", "r"),
    ],
)
def test_the_branch_with_the_constant_gives_the_polarity(read_top, block, reset, frontend):
    head = "module top (input clk, r, d, output reg q); reg p; always @(posedge clk or"
    _, design = read_top({"top.v": f"{head} {block} endmodule"}, frontend=frontend)
    assert resets(design)["q"] == ("clk", reset, 1)


@READERS
def test_a_register_that_cannot_be_reset_is_named(read_top, frontend):
    source = """module top (input clk, r, d, output reg p, q);
      always @(posedge clk or posedge r) begin p <= r ? 0 : d; q <= d; end
    endmodule"""
    with pytest.raises(FieldError, match="top.v:2: `q` is in a block with an asynchronous reset"):
        read_top({"top.v": source}, frontend=frontend)


RAMS = """module top (input clk, input [1:0] we, input [3:0] a, b, input [7:0] d,
    output reg [7:0] old, fresh, lanes, twice, grid);
  reg [7:0] first [0:15], second [0:15];
  reg [7:0] third [0:15];
  reg signed [7:0] fourth [0:15];
  reg [7:0] fifth [0:3][0:3];
  integer i;
  always @(posedge clk) begin old <= first[b]; if (we[0]) first[a] = d; end
  always @(posedge clk) begin
    if (we[0]) second[a] = // The word
      d;
    fresh <= second[b];
  end
  always @(posedge clk) begin
    for (i = 0; i < 2; i = i + 1) if (we[i]) third[a][4*i +: 4] = d[4*i +: 4];
    lanes <= {third[b][1:0], third[a][7:2]};
  end
  always @(posedge clk) begin : both
    if (we[0]) fourth[a] = d;
    case (we) 2, 3: fourth[b] = fourth[a] >>> 1; default: ; endcase
    twice <= fourth[a & b] >>> 2;
  end
  always @(posedge clk) begin fifth[a[1:0]][a[3:2]] = d; grid <= fifth[b[1:0]][b[3:2]]; end
endmodule
"""


def icarus(verilog, top):
    """What the outputs show under random inputs, once every word has been written."""
    rng = random.Random(1)
    steps = [3 << 16 | n << 12 | n << 8 | n for n in range(16)]
    steps += [rng.getrandbits(18) for _ in range(400)]
    outputs = ", ".join(f".{name}()" for name in "old fresh lanes twice grid".split())
    Path("bench.v").write_text(
        f"{verilog}\nmodule bench; reg clk = 0; reg [17:0] x;\n"
        f"{top} t (.clk(clk), .we(x[17:16]), .a(x[15:12]), .b(x[11:8]), .d(x[7:0]), {outputs});\n"
        "task step(input [17:0] v); begin x = v; #1 clk = 1; #1 clk = 0;\n"
        "$display(t.old, t.fresh, t.lanes, t.twice, t.grid); end endtask\n"
        f"initial begin {' '.join(f'step({each});' for each in steps)} end endmodule\n"
    )
    subprocess.run(["iverilog", "-o", "bench", "bench.v"], check=True)
    return subprocess.check_output(["vvp", "bench"], text=True).splitlines()[16:]


@READERS
def test_a_ram_with_a_blocking_write_stays_a_memory_with_its_meaning(read_top, frontend):
    _, design = read_top({"top.v": RAMS}, frontend=frontend)
    assert sum(item.kind == "memory" for item in design.modules[0].items) == 5
    program("iverilog")
    expected = icarus(RAMS, "top")
    assert "x" not in "".join(expected).lower()
    assert icarus(to_verilog(design.text, continuous=True), "\\verilog.top ") == expected


def test_a_ram_of_structures_stays_a_memory(read_top):
    source = """module top (input clk, input [3:0] a, b, d, output logic [3:0] q);
      typedef struct packed {logic [3:0] x, y;} pair_t;
      typedef pair_t ram_t [16];
      ram_t ram;
      always_ff @(posedge clk) begin ram[a].x += d; q <= ram[b].x; end
    endmodule"""
    _, design = read_top({"top.sv": source}, frontend="slang")
    assert any(item.kind == "memory" for item in design.modules[0].items)


WORDS = "logic [3:0] words [0:15];"


@pytest.fixture
def warnings(monkeypatch):
    """Each reading is new, since a cached one warns of nothing."""
    found = []
    monkeypatch.setattr(blocking_writes._log, "warning", lambda _, text: found.append(text))
    monkeypatch.setattr(reader, "_inputs", lambda sources: [uuid4().hex])
    return found


def test_an_array_that_cannot_stay_a_memory_is_named_unless_it_is_scratch(read_top, warnings):
    source = """module top (input clk, input [3:0] a, d, output reg [3:0] q);
      reg [3:0] words [0:15]; integer i, at;
      always @(posedge clk) begin
        for (i = 0; i < 16; i = i + 1) begin at = 15 - i; words[INDEX] = d + i; end
        q <= words[a];
      end
    endmodule"""
    assert read_top({"top.v": source.replace("INDEX", "at")})[1].cell_types.count("$dff") == 1
    assert not warnings
    read_top({"top.v": source.replace("INDEX", "a ^ i")})
    assert "top.v:4: the array `words` has several words written" in warnings.pop()
    patched = source.replace("INDEX", "at").replace("q <=", "words[d] = 0; q <=")
    assert read_top({"top.v": patched})[1].cell_types.count("$dff") == 1
    helper = "function [3:0] get(input [3:0] n); get = words[n]; endfunction endmodule"
    called = source.replace("INDEX", "a").replace("<= words[a]", "<= get(d)")
    read_top({"top.v": called.replace("endmodule", helper)})
    assert "top.v:5: the array `words` is used by get" in warnings.pop()


@pytest.mark.parametrize(
    ("declared", "block", "cause"),
    [
        (WORDS, "for (int i = 0; i < 2; i++) begin words[at] = d; at++; end q <= words[a];", "sev"),
        (WORDS, "words[at++] = d; q <= words[a];", "has `++`"),
        (f'{WORDS}\n`include "word.vh"\n', "words[at] = d; q <= `WORD(a);", "is used by `WORD"),
        (
            f"\n`ifdef SMALL\n reg [1:0] words [0:15];\n`else\n {WORDS}\n`endif\n",
            "words[at] = d; q <= words[a];",
            "more than one declaration",
        ),
    ],
)
def test_a_blocking_write_is_never_rewritten_to_mean_something_else(
    driven, use_simulator, warnings, declared, block, cause
):
    use_simulator("interpreter")
    source = f"""module top (input clk, input [3:0] a, d, output logic [3:0] q);
      {declared} logic [3:0] at; always @(posedge clk) begin at = a; {block} end endmodule"""
    core = driven({"top.sv": source, "word.vh": "`define WORD(n) words[n]\n"}, sources=["top.sv"])
    assert cause in warnings[0]
    with Simulation(core) as sim:
        sim.write("core__a", 3)
        sim.write("core__d", 13)
        sim.step(2)
        sim.write("core__d", 6)
        sim.step(2)
        assert sim.read("core__q") == 6


GLBL = "module glbl; tri1 up; tri (weak1, strong0) locked = up; endmodule"


@pytest.mark.parametrize(
    ("body", "after", "message"),
    [
        ("absent u (.a(a));", GLBL, "unknown module 'absent'"),
        ("assign b = missing[0];", GLBL, "top.v:2: .*'missing'"),
        ("wire logic = a;\n assign b = ;", "", "top.v:3: syntax error"),
        ("wire logic = a; absent u (.a(logic));", "", "unknown module 'absent'"),
        ("MMCME2_BASE u (.CLKIN1(a));", "", "the MMCME2_BASE makes clocks"),
    ],
)
def test_of_two_readers_errors_the_cause_is_shown(read_top, body, after, message):
    with pytest.raises(FieldError, match=message):
        read_top({"top.v": f"module top (input a, output b);\n{body}\nendmodule\n{after}"})
