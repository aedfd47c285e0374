"""Vivado's blocks with what it generates for them, buffers, and VHDL's libraries."""

import json
from pathlib import Path

import pytest

from kyberbench.harness.hdl import sources
from kyberbench.harness.hdl.primitives import DECLARED
from kyberbench.harness.hdl.primitives.buffers import BUFFERS
from kyberbench.harness.hdl.primitives.cells import Cell
from kyberbench.harness.hdl.project import FieldError
from kyberbench.harness.netlist.emit import convert, modelled_blocks
from kyberbench.harness.netlist.rtlil import Design
from kyberbench.harness.netlist.rtlil_values import fixed_digits


def xci(name, ip="c_shift_ram:12.0", **parameters):
    values = {key: [{"value": str(value)}] for key, value in parameters.items()}
    instance = {"xci_name": name, "component_reference": f"xilinx.com:ip:{ip}"}
    return json.dumps({"ip_inst": instance | {"parameters": {"component_parameters": values}}})


IEEE = "library ieee; use ieee.std_logic_1164.all;\n"
DELAY = xci("delay", Width=4, Depth=2)
HEAD = "module delay (input CLK, input [3:0] D, output [3:0] Q);"
TOP = "module top (input clk, input [3:0] d, output [3:0] q); delay u (.CLK(clk), .D(d), .Q(q));"
TOP += " endmodule\n"
PORTS = "port (clk : in std_logic; d : in std_logic_vector(3 downto 0);"
PORTS += " q : out std_logic_vector(3 downto 0));"
ENTITY = f"{IEEE}entity delay is {PORTS} end;\n"
SECRET = (
    "`{0}protect begin_protected\n`{0}protect data_block\nbm90/*Ly8=\n`{0}protect end_protected\n"
)
WRAPPED = "c_shift_ram_v12_0_9 inner (.CLK(CLK), .D(D), .Q(Q)); endmodule\n"
UNREADABLE = {
    "stub.v": f"(* black_box *) {HEAD} /* synthesis syn_black_box */ endmodule",
    "stub.vhdl": f"{ENTITY}architecture stub of delay is attribute a : boolean; begin end;",
    "netlist.v": f"{HEAD} delay_core u (.D(D), .Q(Q)); endmodule\n{SECRET.format('pragma ')}",
    "old.v": f"{HEAD}\n`protected\n)(*&^%$\n`endprotected\nendmodule",
    "body.vhd": f"{ENTITY}architecture a of delay is begin\n{SECRET.format('')}end;",
    "whole.vhd": SECRET.format(""),
    "sim.v": f"{HEAD} {WRAPPED}",
    "synth.vhd": f"library c_shift_ram_v12_0_9;\n{ENTITY}architecture a of delay is begin"
    " u : c_shift_ram_v12_0_9 port map (d, q); end;",
}
NETLIST = f"""(* x_core_info = "c_shift_ram" *) {HEAD} delay_part u (.D(D), .Q(Q)); endmodule
module delay_part (input [3:0] D, output [3:0] Q); assign Q = D; endmodule
module glbl; tri (weak1, strong0) up = 1; endmodule"""


def test_a_block_is_built_and_all_that_was_generated_for_it_is_left_out(read_top, monkeypatch):
    alone, design = read_top({"top.v": TOP, "ip/delay.xci": DELAY})
    assert modelled_blocks(design.text) == ["shift registers"]
    monkeypatch.setattr(sources, "MAX_SOURCE_MIB", 1)
    files = {f"ip/{name}": text for name, text in UNREADABLE.items()}
    files["ip/plain.v"] = NETLIST + " " * 2**20
    files["ip/library.v"] = "module c_shift_ram_v12_0_9; initial wait (0) fork join endmodule"
    assert read_top(files, sources=["**/*"])[0] == alone


@pytest.mark.parametrize("frontend", ["yosys", "slang"])
def test_only_the_blocks_that_are_elaborated_count(read_top, frontend):
    unused = "if (0) begin other a (); fifo b (); end endmodule"
    files = {"top.v": TOP.replace("endmodule", unused), "delay.xci": DELAY}
    files |= {"other.xci": xci("other", "cordic:6.0"), "fifo.xci": xci("fifo", "mult_gen:12.0")}
    assert modelled_blocks(read_top(files, frontend=frontend)[1].text) == ["shift registers"]
    with pytest.raises(FieldError, match="delay is a cordic"):
        read_top(files | {"delay.xci": xci("delay", "cordic:6.0")}, frontend=frontend)


def test_a_blocks_contents_are_in_the_key_of_the_cache(read_top):
    rom = xci(
        "rom",
        "dist_mem_gen:8.0",
        memory_type="rom",
        depth=16,
        data_width=16,
        coefficient_file="a.coe",
    )
    top = "module top (input [3:0] a, output [15:0] q); rom u (.a(a), .spo(q)); endmodule"
    Path("all.f").write_text("top.v rom.xci a.coe")
    files = [{"top.v": top, "rom.xci": rom, "a.coe": f"radix=10;coefdata={n};"} for n in (1, 2)]
    assert len({read_top(each, sources=["all.f"])[0].type for each in files}) == 2


def test_two_definitions_of_a_block_never_pass_unseen(read_top):
    own = f"{HEAD} assign Q = ~D; endmodule"
    _, design = read_top({"top.v": TOP + own, "delay.xci": DELAY})
    assert not modelled_blocks(design.text) and "$not" in design.cell_types
    wrapper = f"{HEAD.replace('delay', 'DELAY')} delay u (.CLK(CLK), .D(D), .Q(Q)); endmodule"
    files = {"top.v": TOP.replace("delay", "DELAY") + wrapper, "delay.xci": DELAY}
    assert modelled_blocks(read_top(files)[1].text) == ["shift registers"]
    with pytest.raises(FieldError, match="delay.xci and b.xci each make a different `delay`"):
        read_top({"top.v": TOP, "delay.xci": DELAY, "b.xci": xci("delay", Width=4, Depth=3)})
    memory = dict(module="delay", width=4, depth=16, latency=0)
    memory["ports"] = [dict(address="D", read_data="Q")]
    with pytest.raises(FieldError, match="top.v has a `delay` too"):
        read_top({"top.v": TOP + own}, memories=[memory])


@pytest.mark.parametrize("name", UNREADABLE)
def test_a_block_without_a_stand_in_is_named_only_if_it_is_used(read_top, name):
    with pytest.raises(FieldError, match=rf"`delay` needs a stand-in: .*{name}.*\[\[memories\]\]"):
        read_top({"top.v": TOP, name: UNREADABLE[name]})
    spare = TOP.replace("top", "spare") + "module top (input a, output b); assign b = a; endmodule"
    assert list(read_top({"top.v": spare, name: UNREADABLE[name]})[0].ports) == ["a", "b"]


@pytest.mark.parametrize(
    ("declaration", "name"),
    [(f"component DELAY {PORTS} end component;", "DELAY"), ("", "entity xil_defaultlib.delay")],
    ids=["component", "entity"],
)
@pytest.mark.needs("ghdl")
def test_vhdl_instantiates_a_block(read_top, declaration, name):
    top = f"{IEEE}library xil_defaultlib; entity top is {PORTS} end; architecture a of top is"
    top += f" {declaration} begin u : {name} port map (clk => clk, d => d, q => q); end;"
    files = {"top.vhd": top, "stub.vhdl": UNREADABLE["stub.vhdl"]}
    assert modelled_blocks(read_top(files | {"delay.xci": DELAY})[1].text) == ["shift registers"]
    with pytest.raises(FieldError, match="(?i)`delay` needs a stand-in: stub.vhdl"):
        read_top(files)


@pytest.mark.parametrize("frontend", ["yosys", "slang"])
def test_buffers_are_wires(read_top, frontend):
    lines = []
    for n, (kind, buffer) in enumerate(BUFFERS.items()):
        source, levels = list(buffer.passes.items())[-1]
        ties = "".join(f", .{pin}(1'b{level})" for pin, level in levels.items())
        lines.append(f"{kind} u{n} (.{source}(w[{n}]), .O(w[{n + 1}]){ties});")
    top = f"module top (input a, output b); wire [{len(lines)}:0] w; assign w[0] = a;"
    top += f'{"".join(lines)} OBUF #(.IOSTANDARD("LVCMOS33")) last (b, w[{len(lines)}]); endmodule'
    _, design = read_top({"top.v": top}, frontend=frontend)
    (module,) = Design(optimised(design)).modules
    assert not design.cells and module.items[-1].signals == ["\\b", "\\a"]


@pytest.mark.parametrize(
    ("instance", "message"),
    [
        ("BUFGCE u (.I(a), .CE(e), .O(b))", r"BUFGCE 'u' \(top.v:1\) .* CE tied to 1"),
        ("BUFGMUX u (.I0(a), .I1(a), .S(e), .O(b))", "BUFGMUX 'u'.* multiplex"),
        ('BUFR #(.BUFR_DIVIDE("2")) u (.I(a), .CE(1), .CLR(0), .O(b))', "divides the clock"),
    ],
)
def test_a_buffer_that_changes_the_clock_is_refused(read_top, instance, message):
    with pytest.raises(FieldError, match=message):
        read_top({"top.v": f"module top (input a, e, output b); {instance}; endmodule"})


def optimised(design):
    script = "read_rtlil a.il\nflatten -noscopeinfo\nopt -purge\nwrite_rtlil -readable b.il"
    return convert({"a.il": design.text}, script, "b.il")


@pytest.mark.needs("ghdl")
def test_unisim_declares_every_primitive_with_its_generics(read_top):
    generics = {
        "FDRE": "INIT => '1'",
        "LUT2": 'INIT => X"6"',
        "RAMB18E1": 'INIT_A => X"00005", WRITE_MODE_A => "READ_FIRST", DOA_REG => 1',
        "DSP48E1": 'USE_DPORT => TRUE, MASK => X"00000000000f", IS_OPMODE_INVERTED => "0000000"',
        "IBUF": 'IBUF_LOW_PWR => FALSE, IOSTANDARD => "LVCMOS33"',
    }
    lines = []
    for n, (kind, primitive) in enumerate(DECLARED.items()):
        levels = next(iter(BUFFERS[kind].passes.values())) if kind in BUFFERS else {}
        links = {p: "a" if w == 1 else "(others => a)" for p, w in primitive.inputs.items()}
        links |= {pin: f"'{level}'" for pin, level in levels.items()}
        port, width = next(iter(primitive.outputs.items()))
        links[port] = f"q({64 * n + width - 1} downto {64 * n})" if width > 1 else f"q({64 * n})"
        settings = f"generic map ({generics[kind]})" if kind in generics else ""
        ports = ", ".join(f"{pin} => {value}" for pin, value in links.items())
        lines.append(f"u{n} : {kind.lower()} {settings} port map ({ports});\n")
    top = f"{IEEE}library UNISIM; use UNISIM.VComponents.all; entity top is port (a : in std_logic;"
    top += f" q : out std_logic_vector({64 * len(lines)} downto 0)); end;"
    _, design = read_top({"top.vhd": f"{top} architecture a of top is begin {''.join(lines)} end;"})
    cells = {each.type: each for each in (Cell.read(c) for c in design.cells if c.type[0] != "$")}
    assert cells.keys() == DECLARED.keys() - BUFFERS.keys()
    changed = {
        (kind, name): getattr(value, "value", value)
        for kind, cell in cells.items()
        for name, value in cell.parameters.items()
        if value != DECLARED[kind].parameters[name]
    }
    assert changed == {
        ("FDRE", "INIT"): 1,
        ("LUT2", "INIT"): 6,
        ("RAMB18E1", "INIT_A"): 5,
        ("RAMB18E1", "WRITE_MODE_A"): "READ_FIRST",
        ("RAMB18E1", "DOA_REG"): 1,
        ("DSP48E1", "USE_DPORT"): "TRUE",
        ("DSP48E1", "MASK"): 15,
    }


@pytest.mark.needs("ghdl")
def test_xpm_declares_its_memories(read_top):
    top = f"""{IEEE}library xpm; use xpm.vcomponents.all; entity top is {PORTS} end;
    architecture a of top is begin
      u : xpm_memory_spram generic map (MEMORY_SIZE => 64, ADDR_WIDTH_A => 4, READ_LATENCY_A => 1,
        WRITE_DATA_WIDTH_A => 4, BYTE_WRITE_WIDTH_A => 4, READ_DATA_WIDTH_A => 4)
      port map (clka => clk, addra => d, dina => d, douta => q, wea => "1", ena => '1', rsta => '0',
        regcea => '1', sleep => '0', injectsbiterra => '0', injectdbiterra => '0');
    end;"""
    modules = read_top({"top.vhd": top})[1].modules
    assert [item.width for each in modules for item in each.items if item.kind == "memory"] == [4]


def library(bit):
    return f"""{IEEE}package sizes is constant BIT_OF : std_logic := '{bit}'; end package sizes;
    {IEEE}use work.sizes.all; entity part is port (q : out std_logic); end entity part;
    architecture a of part is begin q <= BIT_OF; end;"""


@pytest.mark.needs("ghdl")
def test_libraries_keep_units_of_one_name_apart(read_top):
    top = f"""{IEEE}library One, two; use one.sizes.all;
    entity top is port (q : out std_logic_vector(3 downto 0)); end;
    architecture a of top is begin
      q(3) <= BIT_OF; q(2) <= two.sizes.BIT_OF;
      u : entity one.part port map (q(1)); v : entity two.part port map (q(0));
    end;"""

    def output(files, **fields):
        modules = Design(optimised(read_top({"top.vhd": top} | files, **fields)[1]))
        return fixed_digits(modules.module("verilog.top").items[-1].signals[1])[::-1]

    assert output({"a.vhd": library(1)}) == "1111"
    both = {"a.vhd": library(1), "b.vhd": library(0)}
    assert output(both, libraries={"one": ["a.vhd"], "TWO": ["b.*"]}) == "1010"
    assert output(both, libraries={"one": ["b.vhd"]}) == "0101"
    with pytest.raises(FieldError, match="a.vhd and b.vhd each have a `sizes`.*libraries = "):
        output(both)
