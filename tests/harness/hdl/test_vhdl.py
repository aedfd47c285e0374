import math
import random

import pytest

from kyberbench.harness.hdl import ghdl_repairs
from kyberbench.harness.hdl.ghdl_repairs import known_release, repair
from kyberbench.harness.hdl.primitives.cells import Cell
from kyberbench.harness.hdl.project import FieldError
from kyberbench.harness.model.errors import InputError
from kyberbench.harness.netlist.emit import emit
from kyberbench.harness.netlist.rtlil import Design
from kyberbench.harness.sim.simulation import Simulation

pytestmark = pytest.mark.needs("ghdl")

HEAD = "library ieee; use ieee.std_logic_1164.all; use ieee.numeric_std.all;\n"
# Each of these comes out wrong, or not at all, in the Verilog of some release of GHDL.
AWKWARD = """
package p is type pair is record int, other : signed(7 downto 0); end record; end;
library ieee; use ieee.std_logic_1164.all; use ieee.numeric_std.all;
entity part is
  port (i : in work.p.pair; k : in std_logic_vector(39 downto 0);
    o : out work.p.pair; copy : out std_logic_vector(39 downto 0));
end;
architecture rtl of part is begin o <= (i.int rem i.other, i.int / i.other); copy <= k; end;
library ieee; use ieee.std_logic_1164.all; use ieee.numeric_std.all;
library unisim; use unisim.vcomponents.all;
entity Top is
  generic (W : natural := 4; FLIP : boolean := false);
  port (clk : in std_logic; input : in signed(W - 1 downto 0); s : in unsigned(1 downto 0);
    output, magnitude, modulus, remainder, quotient, least, most : out signed(W - 1 downto 0);
    wide, fallback : out std_logic_vector(39 downto 0); reg : out unsigned(3 downto 0);
    logic : out std_logic; passed : out std_logic_vector(39 downto 0));
end;
architecture rtl of Top is
  signal count : unsigned(3 downto 0) := "0101";
  signal operands, results : work.p.pair;
begin
  with s select output <= input when "00", shift_right(input, 2) when "01", -input when others;
  with s select fallback <= x"0000000001" when "00", x"0000000002" when "01",
    x"8000000003" when others;
  wide <= x"123456789a" when FLIP = (s = 0) else (others => '1');
  magnitude <= abs input;
  modulus <= input mod 5;
  operands <= (input, to_signed(5, 8));
  inner : entity work.part port map (operands, x"fedcba9876", results, passed);
  remainder <= results.int;
  quotient <= results.other;
  least <= minimum(input, operands.other);
  most <= maximum(input, operands.other);
  logic <= '1' when resize(input, 40) < signed'(x"fffffffff0") else '0';
  count <= count + 1 when rising_edge(clk);
  reg <= count;
end;
"""


@pytest.mark.parametrize(
    "is_known", [True, pytest.param(False, marks=pytest.mark.slow(seconds=15))]
)
def test_what_ghdl_writes_wrongly_is_mended(driven, monkeypatch, tmp_path, is_known):
    if not is_known:
        monkeypatch.setattr(ghdl_repairs, "known_release", lambda line: 0)
        monkeypatch.setenv("KYBERBENCH_CACHE", str(tmp_path / "cache"))
    core = driven({"top.vhd": HEAD + AWKWARD}, table="parameters = { w = 8, FLIP = true }")
    rng = random.Random(1)
    with Simulation(core) as sim:
        for cycle in range(200):
            x, s = rng.randrange(-127, 128), rng.randrange(4)
            sim.write("core__input", x % 256)
            sim.write("core__s", s)
            sim.step()
            signed = dict(output=(x, x >> 2, -x, -x)[s], magnitude=abs(x), modulus=x % 5)
            signed |= dict(remainder=int(math.fmod(x, 5)), quotient=int(x / 5))
            signed |= dict(least=min(x, 5), most=max(x, 5), logic=x < -16)
            expected = {name: value % 256 for name, value in signed.items()}
            expected["wide"] = 2**40 - 1 if s else 0x123456789A
            expected["fallback"] = (1, 2, 2**39 + 3, 2**39 + 3)[s]
            expected["passed"] = 0xFEDCBA9876
            expected["reg"] = (5 + cycle) % 16
            assert {name: sim.read(f"core__{name}") for name in expected} == expected


@pytest.mark.parametrize(
    ("line", "release"),
    [
        ("GHDL 2.0.0 (Debian 2.0.0+dfsg-6.2+b2) [Dunoon edition]", 2),
        ("GHDL 5.1.1 (tarball) [Dunoon edition]", 5),
        ("GHDL 5.0.0-dev (4.1.0.r96.g1) [Dunoon edition]", 0),
        ("GHDL 99.0.0 (tarball) [Dunoon edition]", 0),
        ("", 0),
    ],
)
def test_only_a_release_that_is_known_is_spared_repairs(line, release):
    assert known_release(line) == release


def test_a_repair_is_made_only_for_the_releases_that_need_it():
    shift = "  assign y = $signed(a) >> b;\n"
    assert [">>>" in repair(shift, release) for release in (0, 2, 4, 5)] == [True] * 3 + [False]


def test_a_division_that_may_be_signed_is_refused():
    assert repair("  assign y = a % b; // umod\n", 0)
    with pytest.raises(FieldError, match="whether a division is signed"):
        repair("  assign y = a % b; // modulo\n", 0)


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
module Doubler #(parameter N = 1) (input [N-1:0] i, output [N-1:0] o);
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


def test_vhdl_gives_a_primitive_its_generics(driven):
    source = """entity top is port (clk, a, b : in std_logic; y : out std_logic); end;
    architecture rtl of top is
      component LUT2 generic (INIT : bit_vector(3 downto 0));
        port (O : out std_logic; I0, I1 : in std_logic);
      end component;
    begin inner : LUT2 generic map (INIT => "0010") port map (O => y, I0 => a, I1 => b); end;"""
    cells = Design(emit(driven({"top.vhd": HEAD + source}), name="top")).cells
    (lut,) = (Cell.read(cell) for cell in cells if cell.type == "\\LUT2")
    assert lut.number("INIT") == 2 and lut.connections.keys() == {"O", "I0", "I1"}


def test_faults_name_the_file_the_generic_or_the_missing_tool(driven, monkeypatch):
    with pytest.raises(InputError, match=r"sources: my.vhd:\d+:\d+: .*nothing"):
        driven({"my.vhd": HEAD + AWKWARD.replace("abs input", "nothing")})
    with pytest.raises(InputError, match="unknown generic 'FLOP': did you mean 'FLIP'"):
        driven({"my.vhd": HEAD + AWKWARD}, table="parameters = { FLOP = 1 }")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match="VHDL needs GHDL"):
        driven({"my.vhd": HEAD + AWKWARD})


def test_a_rom_that_is_a_case_takes_logic_in_proportion_to_its_words(driven, use_simulator):
    use_simulator("interpreter")
    words = [n * n % 251 for n in range(40)]
    choices = " ".join(f"when {n} => y <= to_unsigned({word}, 8);" for n, word in enumerate(words))
    source = f"""entity top is port (clk : in std_logic; a : in unsigned(5 downto 0);
      y : out unsigned(7 downto 0)); end;
    architecture rtl of top is begin process (a) begin
      case to_integer(a) is {choices} when others => y <= x"ff"; end case;
    end process; end;"""
    cells = Design(emit(driven({"top.vhd": HEAD + source}), name="top")).cells
    assert max(cell.number("A_WIDTH") for cell in cells if cell.type == "$eq") < len(words)
    with Simulation(driven({"top.vhd": HEAD + source})) as sim:
        for address, word in enumerate([*words, 255]):
            sim.write("core__a", address)
            sim.step()
            assert sim.read("core__y") == word
