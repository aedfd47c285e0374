"""An asynchronous set, reset or load may come from the reset, and from nothing else."""

import pytest
from amaranth.hdl import ClockDomain, ClockSignal, Module, ResetSignal
from amaranth.lib import wiring
from amaranth.lib.cdc import ResetSynchronizer
from amaranth.lib.wiring import In, Out

from kyberbench.harness.sim.builders import rtl_for_host
from kyberbench.harness.sim.flatten import flatten
from kyberbench.harness.sim.structure import untimed_refusal
from kyberbench.harness.tools.process import Deadline

PORTS = "module top (input clk, rst, rst_n, tied, e, input [3:0] d, output reg [3:0] q);\n"
TABLE = 'ports = { rst_n = "!rst", tied = 0 }'
CLEARED = "always @(posedge clk or posedge clear) if (clear) q <= 0; else if (e) q <= d;"
COUNTER = "reg [3:0] n = 0; always @(posedge clk)"

FROM_THE_RESET = """
  reg [1:0] sync; reg [2:0] late; reg [3:0] stretch, boot = 0; reg [7:0] r; wire o;
  always @(posedge clk or negedge rst_n) if (!rst_n) sync <= 0; else sync <= {sync[0], 1'b1};
  always @(posedge clk) begin
    late <= {late, rst};
    if (late[0]) stretch <= 0; else if (stretch != 15) stretch <= stretch + 1;
    if (!(&boot)) boot <= boot + 1;
  end
  wire [6:0] resets = {rst, !rst_n, tied ? e : rst, !sync[1], late[2], !(&stretch), !(&boot)};
  genvar n;
  for (n = 0; n < 7; n = n + 1) begin : each
    wire clear = resets[n];
    always @(posedge clk or posedge clear) if (clear) r[n] <= 0; else r[n] <= d[n % 4];
  end
  always @(posedge clk or posedge tied) if (tied) r[7] <= 1; else r[7] <= e;
  FDPE primitive_ (.C(clk), .CE(e), .PRE(rst), .D(d[0]), .Q(o));
  always @* q = r[7:4] ^ r[3:0] ^ o;
"""
FROM_DATA = {
    "an input": f"wire clear = e;\n{CLEARED}",
    "a soft reset": f"reg r; always @(posedge clk) r <= e; wire clear = rst | r;\n{CLEARED}",
    "a free counter": f"{COUNTER} n <= rst ? 0 : n + 1; wire clear = &n;\n{CLEARED}",
    "data, unless the reset is long": (
        f"{COUNTER} if (rst && n < 8) n <= n + 1; wire clear = e && n < 8;\n{CLEARED}"
    ),
    "a load": "\nalways @(posedge clk or posedge e) if (e) q <= d; else q <= ~q;",
    "a load that never ends": (
        "reg on; always @(posedge clk) on <= 1;\n"
        "always @(posedge clk or posedge on) if (on) q <= d; else q <= ~q;"
    ),
    "a set beside the reset": (
        "\nalways @(posedge clk or posedge rst or posedge e)"
        " if (rst) q <= 0; else if (e) q <= 15; else q <= d;"
    ),
    "a read port": (
        "reg [3:0] m [0:15]; always @(posedge clk) m[d] <= ~d;\n"
        "always @(posedge clk or posedge e) if (e) q <= 0; else q <= m[d ^ 1];"
    ),
}


@pytest.fixture
def refusal(tmp_path):
    def of(core):
        module = flatten(rtl_for_host(core, "steered_main.cc"), tmp_path, Deadline(600))
        return module.untimed and untimed_refusal(module)

    return of


@pytest.mark.parametrize("frontend", ["yosys", "slang"])
def test_what_comes_from_the_reset_is_accepted(driven, refusal, frontend):
    source = f"{PORTS}{FROM_THE_RESET}endmodule"
    assert not refusal(driven({"top.v": source}, f'frontend = "{frontend}"', TABLE))


@pytest.mark.parametrize("case", FROM_DATA)
def test_what_data_drives_is_named_with_its_line(driven, refusal, case):
    core = driven({"top.v": f"{PORTS}{FROM_DATA[case]}\nendmodule"}, table=TABLE)
    assert refusal(core).startswith("`q` (top.v:3) has an asynchronous set, reset or load")


def test_a_primitive_is_named_by_its_instance(driven, refusal):
    body = "wire o; always @* q = o;\nFDCE held (.C(clk), .CE(1'b1), .CLR(e), .D(d[0]), .Q(o));"
    core = driven({"top.v": f"{PORTS}{body}\nendmodule"}, table=TABLE)
    assert refusal(core).startswith("`held.Q` (top.v:3) has")


@pytest.mark.needs("ghdl")
def test_vhdl_is_named_by_its_signal(driven, refusal):
    source = """library ieee; use ieee.std_logic_1164.all;
    entity top is port (clk, e, d : in std_logic; q : out std_logic); end;
    architecture rtl of top is signal held : std_logic; begin
      held <= '0' when e = '1' else d when rising_edge(clk);
      q <= held;
    end;"""
    assert refusal(driven({"top.vhd": source})).startswith("`held` (top.vhd:4) has")


class InnerDomain(wiring.Component):
    clear: In(1)
    count: Out(4)

    def __init__(self, from_data):
        self.from_data = from_data
        super().__init__()

    def elaborate(self, platform):
        m = Module()
        m.domains.inner = inner = ClockDomain(async_reset=True)
        m.d.comb += inner.clk.eq(ClockSignal())
        source = self.clear if self.from_data else ResetSignal()
        m.submodules.synchroniser = ResetSynchronizer(source, domain="inner")
        m.d.inner += self.count.eq(self.count + 1)
        return m


def test_an_amaranth_domain_follows_the_same_rule(refusal):
    assert not refusal(InnerDomain(from_data=False))
    assert ".py:" in refusal(InnerDomain(from_data=True))


def test_the_gate_refuses_it(driven, cli):
    driven({"top.v": f"{PORTS}{FROM_DATA['a soft reset']}\nendmodule"}, table=TABLE)
    assert "`q` (top.v:3) has an asynchronous" in cli("verify core.toml", status=2).stderr
