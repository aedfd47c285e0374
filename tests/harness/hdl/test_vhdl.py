import math
import random

import pytest

from kyberbench.harness.hdl.ghdl_repairs import repair
from kyberbench.harness.model.errors import InputError
from kyberbench.harness.sim.build import flatten
from kyberbench.harness.sim.builders import rtl_for_host
from kyberbench.harness.sim.simulation import Simulation
from kyberbench.harness.tools.process import Deadline

pytestmark = pytest.mark.usefixtures("ghdl")

HEAD = "library ieee; use ieee.std_logic_1164.all; use ieee.numeric_std.all;\n"
# Each of these comes out wrong, or not at all, in the Verilog of GHDL 2.0.
AWKWARD = """
library unisim; use unisim.vcomponents.all;
entity Top is
  generic (W : natural := 4; FLIP : boolean := false);
  port (clk : in std_logic; input : in signed(W - 1 downto 0); s : in unsigned(1 downto 0);
    output, magnitude, modulus, remainder, quotient : out signed(W - 1 downto 0);
    wide, fallback : out std_logic_vector(39 downto 0); reg : out unsigned(3 downto 0));
end;
architecture rtl of Top is
  signal count : unsigned(3 downto 0) := "0101";
begin
  with s select output <= input when "00", shift_right(input, 2) when "01", -input when others;
  with s select fallback <= x"0000000001" when "00", x"0000000002" when "01",
    x"8000000003" when others;
  wide <= x"123456789a" when FLIP = (s = 0) else (others => '1');
  magnitude <= abs input;
  modulus <= input mod 5;
  remainder <= input rem 5;
  quotient <= input / 3;
  count <= count + 1 when rising_edge(clk);
  reg <= count;
end;
"""


def test_what_ghdl_writes_wrongly_is_mended(driven):
    core = driven({"top.vhd": HEAD + AWKWARD}, table="parameters = { w = 8, FLIP = true }")
    rng = random.Random(1)
    with Simulation(core) as sim:
        for cycle in range(200):
            x, s = rng.randrange(-127, 128), rng.randrange(4)
            sim.write("core__input", x % 256)
            sim.write("core__s", s)
            sim.step()
            signed = dict(output=(x, x >> 2, -x, -x)[s], magnitude=abs(x), modulus=x % 5)
            signed |= dict(remainder=int(math.fmod(x, 5)), quotient=int(x / 3))
            expected = {name: value % 256 for name, value in signed.items()}
            expected["wide"] = 2**40 - 1 if s else 0x123456789A
            expected["fallback"] = (1, 2, 2**39 + 3, 2**39 + 3)[s]
            expected["reg"] = (5 + cycle) % 16
            assert {name: sim.read(f"core__{name}") for name in expected} == expected


ADDER = """
entity Adder is
  generic (W : positive; OFFSET : integer := 1; MODE : string := "add");
  port (a : in std_logic_vector(W - 1 downto 0); y : out std_logic_vector(W - 1 downto 0));
end;
architecture rtl of Adder is
  component doubler generic (N : integer);
    port (i : in std_logic_vector(N - 1 downto 0); o : out std_logic_vector(N - 1 downto 0));
  end component;
  signal twice : std_logic_vector(W - 1 downto 0);
begin
  inner : doubler generic map (N => W) port map (i => a, o => twice);
  y <= std_logic_vector(signed(twice) + OFFSET) when MODE = "add" else not twice;
end;
"""
MIXED = """
module top (input clk, input [7:0] a, output [7:0] wide, output [3:0] narrow, inverted);
  Adder #(.W(8), .OFFSET(-3)) first (.a(a), .y(wide));
  Adder #(4) second (a[3:0], narrow);
  Adder #(.W(4), .MODE("not")) third (.a(a[3:0]), .y(inverted));
endmodule
module doubler #(parameter N = 1) (input [N-1:0] i, output [N-1:0] o);
  assign o = i << 1;
endmodule
"""


@pytest.mark.parametrize("frontend", ["yosys", "slang"])
def test_verilog_and_vhdl_instantiate_each_other_with_parameters(driven, frontend):
    core = driven({"top.v": MIXED, "adder.vhdl": HEAD + ADDER}, f'frontend = "{frontend}"')
    with Simulation(core) as sim:
        sim.write("core__a", 0x35)
        sim.step()
        assert [sim.read(f"core__{name}") for name in core.outputs] == [0x67, 0xB, 0x5]


def test_faults_name_the_file_the_generic_or_the_missing_tool(driven, monkeypatch):
    with pytest.raises(InputError, match=r"sources: my.vhd:\d+:\d+: .*nothing"):
        driven({"my.vhd": HEAD + AWKWARD.replace("abs input", "nothing")})
    with pytest.raises(InputError, match="unknown generic 'FLOP': did you mean 'FLIP'"):
        driven({"my.vhd": HEAD + AWKWARD}, table="parameters = { FLOP = 1 }")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match="VHDL needs GHDL"):
        driven({"my.vhd": HEAD + AWKWARD})


PORTS = "port (clk, e : in std_logic; d : in unsigned(3 downto 0); q : out unsigned(3 downto 0))"
AROUND_A_BODY = f"""{HEAD}entity part is {PORTS}; end;
architecture rtl of part is
  type words is array (0 to 15) of unsigned(3 downto 0);
  signal Kept : unsigned(3 downto 0); signal bank : words; signal reg : std_logic := '1';
begin
{{}}
end;
{HEAD}entity top is {PORTS}; end;
architecture rtl of top is begin inner : entity work.part port map (clk, e, d, q); end;
"""
IN_A_PROCESS = (
    "process (all) variable v : unsigned(3 downto 0); begin -- end process\n{}\nend process;"
)


def flat(driven, folder, body):
    core = driven({"top.vhd": AROUND_A_BODY.format(body)})
    return flatten(rtl_for_host(core, "steered_main.cc"), folder, Deadline(600))


@pytest.mark.parametrize(
    ("body", "name", "line"),
    [
        (IN_A_PROCESS.format("if e = '1' then kept <= d; end if;") + "q <= kept;", "Kept", 7),
        (IN_A_PROCESS.format("if e = '1' then v := d; end if; q <= v;"), "v", 7),
        ("q <= d when e = '1';", "q", 7),
        ("reg <= d(0) when e = '1' else reg; q <= (others => reg);", "reg", 7),
        (
            "kept(0) <= e; kept(3 downto 1) <= d(2 downto 0) when e = '1'; q <= kept;",
            "inner.kept",
            7,
        ),
        (
            IN_A_PROCESS.format('case d is when x"1" => kept <= d; when others => null; end case;')
            + "q <= kept;",
            "inner.kept",
            8,
        ),
        ("bank(to_integer(d)) <= d when e = '1'; q <= bank(to_integer(not d));", "bank", 7),
    ],
)
def test_a_latch_is_refused_by_name_and_line(driven, tmp_path, body, name, line):
    with pytest.raises(InputError, match=rf"`{name}` \(top.vhd:{line}\) is a latch"):
        flat(driven, tmp_path, body)


def test_an_undriven_signal_and_a_scratch_variable_are_no_latches(driven, tmp_path):
    body = IN_A_PROCESS.format("q <= kept; if e = '1' then v := not d; q <= v; end if;")
    assert "$mux" in {cell.type for cell in flat(driven, tmp_path, body).cells}


def test_the_latch_of_a_later_ghdl_gets_its_condition_back(driven, tmp_path):
    verilog = "module top (input clk, e, d, output reg q);\n  always @(e)\n    q <= d;\nendmodule"
    core = driven({"top.v": repair(verilog, "")})
    with pytest.raises(InputError, match="`q` .* is a latch"):
        flatten(rtl_for_host(core, "steered_main.cc"), tmp_path, Deadline(600))
