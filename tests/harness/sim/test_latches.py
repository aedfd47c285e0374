"""Latches, however they are written, against the value that they must hold."""

import re
from random import Random

import pytest

from kyberbench.harness.hdl.ghdl_repairs import repair
from kyberbench.harness.model.errors import InputError
from kyberbench.harness.netlist.emit import emit
from kyberbench.harness.netlist.latches import latch_bits
from kyberbench.harness.sim.simulation import Simulation

VERILOG = "module top(input clk, e, f, input [3:0] d, output [3:0] q); {} endmodule"
HEAD = "library ieee; use ieee.std_logic_1164.all; use ieee.numeric_std.all;\n"
PORTS = "port (clk, e, f : in std_logic; d : in unsigned(3 downto 0); q : out unsigned(3 downto 0))"
VHDL = f"""{HEAD}entity part is {PORTS}; end;
architecture rtl of part is
  type words is array (0 to 15) of unsigned(3 downto 0);
  signal Kept, reg : unsigned(3 downto 0); signal bank : words;
begin
{{}}
end;
{HEAD}entity top is {PORTS}; end;
architecture rtl of top is begin inner : entity work.part port map (clk, e, f, d, q); end;
"""
PROCESS = "process (all) variable v : unsigned(3 downto 0); begin -- end process\n{}\nend process;"
TWO_WAYS = "if e = '1' then {0} d; elsif f = '1' then {0} not d; end if;"


def one_way(e, f, d, held):
    return d if e else held


def two_ways(e, f, d, held):
    return d if e else d ^ 15 if f else held


def in_parts(e, f, d, held):
    return (d if e else held) & 12 | (d if f else held) & 2 | d & 1


def by_case(e, f, d, held):
    return d if d == 1 else 7 if d == 2 else held


@pytest.fixture(autouse=True)
def interpreted(use_simulator):
    use_simulator("interpreter")


def check(core, following, bits=4):
    random, held = Random(1), 0
    with Simulation(core) as sim:
        for cycle in range(200):
            values = {"e": random.getrandbits(1), "f": random.getrandbits(1)} if cycle else {}
            values = {"e": 1, "f": 1, "d": random.randrange(16) if cycle else 1} | values
            for name, value in values.items():
                sim.write(f"core__{name}", value)
            sim.step()
            held = following(**values, held=held)
            assert sim.read("core__q") == held, cycle
    assert latch_bits(emit(core, name="top"), "top") == bits


@pytest.mark.parametrize(
    ("body", "following", "reader"),
    [
        (
            "reg [3:0] r; always @* if (e) r = d; else if (f) r = ~d; assign q = r;",
            two_ways,
            "yosys",
        ),
        *(
            (f"reg [3:0] r, s; assign q = {value}; always @* begin {block} end", following, reader)
            for reader in ("yosys", "slang")
            for value, block, following in (
                ("s", "if (e) r = d; s = r;", one_way),
                ("s - 1", "if (e) r = d; s = r + 1;", one_way),
                ("e || !f ? s : r", "if (e) r = d; s = r; if (f && !e) r = ~d;", two_ways),
                ("s", "case (d) 1: r = d; 2: r = 7; endcase s = r;", by_case),
            )
        ),
        ("logic [3:0] r; always_latch if (e) r = d; assign q = r;", one_way, "slang"),
        ("assign q = e ? d : f ? ~d : q;", two_ways, "yosys"),
        ("wire [3:0] r = !e ? r : d; assign q = r;", one_way, "slang"),
    ],
)
def test_in_verilog(driven, body, following, reader):
    check(driven({"top.sv": VERILOG.format(body)}, head=f'frontend = "{reader}"'), following)


@pytest.mark.parametrize(
    ("body", "following", "bits"),
    [
        (PROCESS.format(TWO_WAYS.format("kept <=")) + "q <= kept;", two_ways, 4),
        (PROCESS.format(TWO_WAYS.format("v :=") + "q <= v;"), two_ways, 4),
        (PROCESS.format("if e = '1' then v := d; end if; q <= v;"), one_way, 4),
        (
            PROCESS.format(TWO_WAYS.format("V :=") + "kept <= v + 1;") + "q <= kept - 1;",
            two_ways,
            4,
        ),
        (
            "own : process (all) variable u, w, x : unsigned(3 downto 0);\n"
            "function same(y : unsigned) return unsigned is begin return y; end; begin\n"
            f"\t{TWO_WAYS.format('u :=')} {TWO_WAYS.format('w :=')} {TWO_WAYS.format('kept <=')}"
            " x := kept; q <= same(u) and w and x; end process;",
            two_ways,
            12,
        ),
        (PROCESS.format(f"v := kept; {TWO_WAYS.format('v :=')} kept <= v; q <= v;"), two_ways, 4),
        ("q <= d when e = '1';", one_way, 4),
        (
            "a : kept <= d when e = '1';\tb : reg <= kept when e = '1' else reg; q <= reg;",
            one_way,
            8,
        ),
        (
            "kept(0) <= d(0); kept(1) <= d(1) when f = '1';"
            " kept(3 downto 2) <= d(3 downto 2) when e = '1'; q <= kept;",
            in_parts,
            3,
        ),
        (
            PROCESS.format(
                'case d is when x"1" => kept <= d; when x"2" => kept <= x"7";'
                " when others => null; end case;"
            )
            + "q <= kept;",
            by_case,
            4,
        ),
        (PROCESS.format("q <= d; if e = '1' then v := d; q <= v; end if;"), lambda d, **_: d, 0),
    ],
)
@pytest.mark.needs("ghdl")
def test_in_vhdl(driven, body, following, bits):
    check(driven({"top.vhd": VHDL.format(body)}), following, bits)


@pytest.mark.parametrize(
    ("declared", "body"),
    [
        ("", f"v := kept; {TWO_WAYS.format('v :=')} kept <= v; q <= v + 1 - 1; v := d;"),
        ("shared variable w : unsigned(3 downto 0);", TWO_WAYS.format("w :=") + "q <= w;"),
    ],
)
@pytest.mark.needs("ghdl")
def test_one_that_ghdl_would_take_apart_is_right_or_refused(driven, declared, body):
    text = VHDL.replace("begin", f"{declared} begin", 1).format(PROCESS.format(body))
    try:
        check(driven({"top.vhd": text}), two_ways)
    except InputError as error:
        assert re.search(r"`(kept|w)` \(top.vhd:\d\) is a latch|combinational loop", str(error))


@pytest.mark.needs("ghdl")
def test_an_array_of_latches_is_right_or_refused(driven):
    body = "bank(to_integer(d)) <= d xor (3 downto 0 => f) when e = '1';"
    body += " q <= bank(to_integer(not d));"
    random, bank = Random(1), {}
    try:
        sim = Simulation(driven({"top.vhd": VHDL.format(body)}))
    except InputError as error:
        assert re.search(r"`bank` \(top.vhd:7\) is a latch|combinational loop", str(error))
        return
    with sim:
        for _ in range(200):
            e, f, d = random.getrandbits(1), random.getrandbits(1), random.randrange(16)
            for name, value in {"e": e, "f": f, "d": d}.items():
                sim.write(f"core__{name}", value)
            sim.step()
            bank |= {d: d ^ 15 * f} if e else {}
            assert d ^ 15 not in bank or sim.read("core__q") == bank[d ^ 15]


def test_that_of_a_later_ghdl_gets_its_condition_back(driven):
    written = "reg [3:0] r; assign q = r;\n  always @(e)\n    r <= d;\n"
    check(driven({"top.v": repair(VERILOG.format(written), 4)}), one_way)


def test_a_loop_through_two_signals_has_no_one_place_that_holds_its_value(driven):
    body = "wire [3:0] r = f ? ~d : q; assign q = e ? d : r;"
    with pytest.raises(InputError, match="is in a combinational loop"):
        Simulation(driven({"top.v": VERILOG.format(body)}))
