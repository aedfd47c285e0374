"""`keep_hierarchy` as users write it, and what each flow makes of a core that has it."""

import gzip
from random import Random

import pytest

from kyberbench.harness.netlist.built_core import BuiltCore
from kyberbench.harness.netlist.cells import Netlist
from kyberbench.harness.netlist.emit import emit, to_verilog
from kyberbench.harness.netlist.hierarchy import named_parts
from kyberbench.harness.netlist.mapped import circuit_of
from kyberbench.harness.netlist.rtlil import Design
from kyberbench.harness.sim.builders import FromCircuit
from kyberbench.harness.sim.pins import Drive, PinSimulator
from kyberbench.harness.sim.simulation import Simulation
from kyberbench.harness.targets import ecp5, xc7
from kyberbench.harness.targets.asic.cell_models import cell_models
from kyberbench.harness.targets.asic.cells import CellNetlist
from kyberbench.harness.targets.asic.library import Library
from kyberbench.harness.targets.asic.sources import read_library
from kyberbench.harness.targets.asic.synthesis import MapToCells
from kyberbench.harness.targets.fpga.synthesis import synthesise
from kyberbench.harness.tools.process import Deadline

# The attribute of a module, that of its instance, and whether it is then kept.
SPELLINGS = [
    *((f"keep_hierarchy{x}", "", True) for x in ("", " = 1", '="yes"', '="true"', '="TRUE"')),
    *((f"keep_hierarchy = {x}", "", False) for x in ("0", "1'b0", '"no"', '"FALSE"', '"soft"')),
    ("KEEP_HIERARCHY", "", True),
    ('Keep_Hierarchy = "NO"', "", False),
    ("", "keep_hierarchy", True),
    ("", 'KEEP_HIERARCHY = "Yes"', True),
    ("", 'keep_hierarchy = "no"', False),
    ('keep_hierarchy = "no"', "keep_hierarchy = 8'd1", True),
    ("keep_hierarchy", 'keep_hierarchy = "no"', False),
]
PORTS = "input clk, input [7:0] a, b, output [7:0] q"


def kept_instances(core):
    design = Design(emit(core, name="top"))
    modules = {module.name: module for module in design.modules}
    marks = {
        cell.name[1:]: (modules[cell.type].attributes | cell.attributes).get("keep_hierarchy")
        for cell in design.cells
        if cell.type in modules
    }
    assert set(marks.values()) <= {None, '"yes"'}
    return {name for name, mark in marks.items() if mark}


@pytest.mark.parametrize("reader", ["yosys", "slang"])
def test_each_spelling_in_verilog(driven, reader):
    modules, instances = "", ""
    for n, attributes in enumerate(SPELLINGS):
        of_module, of_instance = (each and f"(* {each} *)" for each in attributes[:2])
        modules += (
            f"{of_module} module m{n} #(W = 1) (input a, output q); assign q = !a; endmodule\n"
        )
        instances += f"{of_instance} m{n} #(2) u{n} (a[{n}], q[{n}]);\n"
    top = f"module top(input clk, input [31:0] a, output [31:0] q); {instances}"
    top += f"m{n} plain (a[31], q[31]); endmodule"
    core = driven({"top.sv": modules + top}, head=f'frontend = "{reader}"')
    right = {f"u{n}" for n, (*_, is_kept) in enumerate(SPELLINGS) if is_kept}
    assert kept_instances(core) == right | {"plain"}
    assert to_verilog(emit(core, name="top")).count('keep_hierarchy = "yes"') == len(right) + 1


@pytest.mark.needs("ghdl")
def test_each_spelling_in_vhdl(driven):
    head = "library ieee; use ieee.std_logic_1164.all;\n"
    port = "port (a : in std_logic; q : out std_logic);"
    declared = "attribute keep_hierarchy : string;"

    def given(names, kind, value="yes"):
        return f'attribute KEEP_HIERARCHY of {names} : {kind} is "{value}";\n'

    def part(name, in_entity="", in_architecture=""):
        entity = f"entity {name} is generic (n : integer := 1); {port} {in_entity} end;"
        body = f"architecture rtl of {name} is {in_architecture} begin q <= not a; end;"
        return f"{head}{entity}\n{body}\n"

    instances = [
        *(f"entity work.{name} generic map (2)" for name in ("p", "p_2", "p_3", "p_4")),
        *("entity work.p_4", "p_4", "p_5", "entity work.p"),
    ]
    text = (
        part("p", declared + given("p", "entity"))
        + part("p_2", "", declared + given("rtl", "architecture", "TRUE"))
        + part("p_3", declared + given("p_3", "entity", "no"))
        + part("p_4", "-- " + given("p_4", "entity"))
        + part("p_5")
        + f"{head}entity top is port (clk : in std_logic; a : in std_logic_vector(7 downto 0);"
        + " q : out std_logic_vector(7 downto 0)); end;\n"
        + f"architecture rtl of top is component p_4 {port} end component;"
        + f" component p_5 {port} end component; {declared}"
        + given("u4, U5", "label")
        + given("u7", "label", "no")
        + given("p_5", "component")
        + "begin\n"
        + "".join(f"\tu{n} : {x} port map (a({n}), q({n}));\n" for n, x in enumerate(instances))
        + "end;"
    )
    assert kept_instances(driven({"top.vhd": text})) == {"u0", "u1", "u4", "u5", "u6"}


def test_slang_still_reads_a_name_that_reaches_into_a_kept_module(driven):
    text = f"(* keep_hierarchy *) module part({PORTS}); wire [7:0] sum = a + b; endmodule\n"
    text += f"module top({PORTS}); part u (clk, a, b, ); assign q = u.sum; endmodule"
    with Simulation(driven({"top.sv": text})) as sim:
        sim.write("core__a", 3)
        sim.write("core__b", 4)
        sim.step()
        assert sim.read("core__q") == 7


@pytest.mark.parametrize("reader", ["yosys", "slang"])
def test_inner_state_keeps_its_names(driven, reader):
    text = f"(* keep_hierarchy *) module part({PORTS}); reg [7:0] sum, words [0:15];"
    text += " always @(posedge clk) begin sum <= a + b; words[a[3:0]] <= sum; end"
    text += f" assign q = words[b[3:0]]; endmodule\nmodule top({PORTS});"
    text += " for (genvar n = 0; n < 1; n++) begin : g part u (clk, a, b, q); end endmodule"
    core = driven({"top.sv": text}, head=f'frontend = "{reader}"')
    paths = {each.path for each in named_parts(emit(core, name="top"), "top")}
    assert kept_instances(core) and {"core.g[0].u.sum", "core.g[0].u.words"} <= paths


def mapped(core, target, folder):
    """Its netlist, once that has done what the RTL does."""
    rtlil, random = emit(core, name="top"), Random(1)
    if target == "asic":
        MapToCells(BuiltCore("top", "", gzip.compress(rtlil.encode())), read_library()).run(folder)
        netlist = Netlist.from_gzip((folder / "netlist.json.gz").read_bytes())
        models = cell_models(CellNetlist(netlist, Library(read_library().text)), random)
    else:
        flow = {"xc7": xc7, "ecp5": ecp5}[target].FLOW
        netlist, models = synthesise(rtlil, "top", flow, folder, None), flow.cell_models
        if flow.pack:
            flow.pack(netlist)
    values = [(n, n) for n in range(256)] + [tuple(random.randbytes(2)) for _ in range(100)]
    drives = [Drive({"core__a": a, "core__b": b}) for a, b in values]
    builder = FromCircuit(circuit_of(netlist, models))
    ours = PinSimulator(core, Deadline(600), builder).run([drives]).outputs
    right = PinSimulator(core, Deadline(600)).run([drives]).outputs
    assert ours[260:] == right[260:] and len(set(right[260:])) > 10
    return netlist


@pytest.mark.end_to_end
@pytest.mark.parametrize("target", ["xc7", "ecp5", "asic"])
def test_a_kept_boundary_costs_the_logic_that_would_cancel(driven, target, tmp_path):
    counts = []
    for value in ("no", "yes"):
        text = f'(* keep_hierarchy = "{value}" *) module part({PORTS}); assign q = a ^ b; endmodule'
        text += f"\nmodule top({PORTS}); wire [7:0] x; part u (clk, a, b, x); assign q = x ^ b;"
        netlist = mapped(driven({"top.v": f"{text} endmodule"}), target, tmp_path)
        counts.append(sum(c.type.startswith(("LUT", "X")) for c in netlist.cells.values()))
    assert counts == [0, 16]


BLOCKS = f"""
(* keep_hierarchy *) module product(input clk, input [7:0] a, b, output reg [15:0] p);
  wire [7:0] wrapped = a + b;
  always @(posedge clk) p <= wrapped * b;
endmodule
(* keep_hierarchy *) module ram(input clk, input [7:0] a, b, output reg [7:0] word);
  (* ram_style = "block" *) reg [7:0] words [0:255];
  always @(posedge clk) begin words[a] <= b; word <= words[b]; end
endmodule
(* keep_hierarchy *) module latch(input e, open, input [7:0] d, output reg [7:0] held, unused);
  always @* begin if (e) held = d; unused = open ? ~d : d + 1; end
endmodule
(* keep_hierarchy *) module driver(input e, input [7:0] d, output [7:0] bus);
  assign bus = e ? d : 8'bz;
endmodule
(* keep_hierarchy *) module blocks({PORTS});
  wire [15:0] p; wire [7:0] word, held, bus; reg [7:0] later;
  product product (clk, a, b, p); ram ram (clk, a, b, word);
  latch latch (.e(a[0]), .d(b), .held(held));
  always @(posedge clk) later <= word;
  assign q = p[15:8] ^ p[7:0] ^ later ^ held;
endmodule
module top({PORTS});
  wire [7:0] x, bus; blocks blocks (clk, a, b, x); driver driver (a[1], b, bus);
  assign q = a[1] ? x ^ bus : x;
endmodule
"""


@pytest.mark.end_to_end
@pytest.mark.parametrize("target", ["xc7", "ecp5", "asic"])
def test_blocks_and_latches_in_kept_modules_are_mapped_as_elsewhere(driven, target, tmp_path):
    can_float = target != "xc7"  # That flow takes no tri-state signal, kept or not.
    core = driven({"top.v": BLOCKS if can_float else BLOCKS.replace("8'bz", "0")})
    assert kept_instances(core) ^ {"blocks", "product", "ram", "latch"} == (
        set() if can_float else {"driver"}
    )
    netlist = mapped(core, target, tmp_path)
    cells = {cell.type: cell for cell in netlist.cells.values()}
    right = {
        "xc7": {"DSP48E1", "RAMB18E1", "LDCE"},
        "ecp5": {"MULT18X18D", "DP16KD", "LUT_LATCH"},
        "asic": {"$mem_v2", "LATCH"},
    }
    assert right[target] <= cells.keys()
    if target == "xc7":
        assert "verilog.top.product/" in (tmp_path / "preadders.txt").read_text()
    if target == "ecp5":
        assert cells["MULT18X18D"].parameters["REG_OUTPUT_CLK"] == "CLK0"
    if target != "asic":
        flow = {"xc7": xc7, "ecp5": ecp5}[target].FLOW
        areas = netlist.summary(flow).approximate_area_by_module
        assert areas["verilog.top.product"].dsp == 1 and areas["verilog.top.ram"].bram == 0.5
