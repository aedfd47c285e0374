import codecs
import shutil
from functools import cache
from pathlib import Path

import pytest

from kyberbench.common.params import SCHEMES
from kyberbench.harness.designs import manifest
from kyberbench.harness.designs.manifest import load_manifest
from kyberbench.harness.gate import check_multiplier
from kyberbench.harness.hdl import sources
from kyberbench.harness.model.errors import InputError
from kyberbench.harness.netlist.emit import emit
from kyberbench.harness.sim.kem import KemSimulator
from kyberbench.harness.sim.pins import Drive, PinSimulator
from kyberbench.harness.tools.process import Deadline
from kyberbench.harness.vectors.kat import known_answers
from kyberbench.harness.verify.script import Trial, play

TOML, VERILOG = "mont_ntt.toml", "mont_ntt.v"
HEAD = 'format = 1\nname = "mine"\nsources = ["core.v"]\n'


def rtl():
    return emit(load_manifest(Path(TOML)).multiplier(), name="multiplier")


def fault():
    with pytest.raises(InputError) as caught:
        load_manifest(Path(TOML))
    assert str(caught.value).startswith(f"{TOML}: ") and "\n" not in str(caught.value)
    return str(caught.value)


def load(verilog, toml):
    Path("core.v").write_text(verilog)
    Path("core.toml").write_text(HEAD + toml)
    return load_manifest(Path("core.toml"))


@cache
def example_module(read=manifest.read_hdl):
    found = manifest.read_manifest(Path(TOML))
    return read(sources.Sources(found, Path(), []), "mont_ntt", {})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 1", "", "format: missing"),
        ("format = 1", "format = 2\nnovel = 1", "format: 2 is unknown"),
        ("format = 1", "format = ", "not valid TOML"),
        ('"mont-ntt"', '""', "name: a name is printable"),
        ("sources", "source", "source: unknown field 'source': did you mean 'sources'?"),
        ('["mont_ntt.v"]', '"mont_ntt.v"', "sources: Input should be a valid list"),
        ('"mont_ntt.v"', '"mont_nt.v"', "did you mean 'mont_ntt.v'?"),
        ('"mont_ntt.v"', '"rtl/a.v"', "sources.1: there is no folder rtl"),
        ('"mont_ntt.v"', '"mont_ntt.v", "mont_ntt.v"', "sources.2: 'mont_ntt.v' is listed twice"),
        ('"in-place"', '"inplace"', "multiplier.kind: unknown kind 'inplace': did you mean"),
        ('top = "mont_ntt"', 'top = "a; b"', "multiplier.top: 'a; b' is not a Verilog name"),
        ("lanes = 1", "", "multiplier.lanes: missing"),
        ("lanes = 1", "lanes = 3", "multiplier.lanes: lanes must be a power of two"),
        ("lanes = 1", "lanes = 2", "ports.waddr: has 8 bits, but load_addr has 7"),
        ('\norder = "natural"', '\norder = "bitreversed"', "did you mean 'bit-reversed'?"),
        ('\norder = "natural"', "\norder = [1, 2]", "multiplier.order: has 2 indices"),
        ('\norder = "natural"', f"\norder = {[0] * 256}", "multiplier.order: 1 is missing"),
        ("intt = 128", "intt = 3329", "multiplier.factors.intt: give a factor"),
        ("intt = 128", "inntt = 1", "factors.inntt: unknown field 'inntt': did you mean 'intt'?"),
        ('"twiddles.hex"', "1.5", "parameters.TWIDDLE_FILE: give an integer"),
        (
            "rst_n =",
            "rstn =",
            "ports.rstn: unknown port 'rstn': did you mean 'rst_n'?",
        ),
        ('"load_en"', '"load_enable"', "ports.we: unknown signal 'load_enable': did you mean"),
        ('"load_en"', '"done"', "ports.we: is an input, but done is for an output"),
        ('"load_en"', "0", 'no port is connected to load_en; add `PORT = "load_en"`'),
        ('"read_data"', '"unused"', "no port is connected to read_data"),
        ('"start"', '"start_ntt"', "no port is connected to start_intt"),
        ('"done"', "1", "ports.finished: is an output"),
        ('"clk"', '"!clk"', "ports.clk: the clock can't be inverted"),
        ("enable = 1", "", "ports.enable: this input is not connected"),
        ("enable = 1", "enable = 2", "ports.enable: has 1 bits; give a value from 0 to 1"),
        ("enable = 1", "enable = [1]", "ports.enable: give a signal's name"),
        (", pwm = 0b100", "", "ports.mode: has no code for pwm"),
        ("pwm = 0b100", "pwn = 4", "ports.mode: unknown operation 'pwn': did you mean 'pwm'?"),
        ('"around-multiplier"', '"around-multiplier"\nengines = 5', "kem.engines: "),
    ],
)
def test_a_wrong_field_gets_one_message(examples, edit, monkeypatch, old, new, message):
    module = example_module()
    monkeypatch.setattr(manifest, "read_hdl", lambda *_: module)
    edit(TOML, old, new)
    assert message in fault()


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        (TOML, '= "mont_ntt"', '= "mont"', "multiplier.top: unknown module 'mont': did you mean"),
        (TOML, "TWIDDLE_FILE", "TWIDDLEFILE", "did you mean 'TWIDDLE_FILE'?"),
        (TOML, "twiddles.hex", 'a\\"; b', "its folder in `include_dirs`"),
        (VERILOG, "reg target;", "reg target", "sources: mont_ntt.v:37: syntax error"),
        (VERILOG, "reg target;", "reg target; DSP58 d();", "sources: unknown module 'DSP58'"),
    ],
)
def test_wrong_verilog_gets_one_message(examples, edit, file, old, new, message):
    edit(file, old, new)
    assert message in fault()


def test_a_manifest_gives_its_design_an_area_note(examples, edit):
    edit(TOML, "format = 1", 'format = 1\narea_note = "with ML-DSA"')
    assert load_manifest(Path(TOML)).area_note == "with ML-DSA"


def test_files_past_the_limits_are_refused(examples, monkeypatch):
    with open("twiddles.hex", "ab") as file:
        file.truncate(sources.MAX_SOURCE_MIB << 20)
    assert "twiddles.hex is past the limit" in fault()
    Path(TOML).write_text("#" * 300_000)
    assert "larger than the limit" in fault()


def test_rtl_does_not_depend_on_how_or_where_files_are_saved(examples, edit):
    plain = rtl()
    odd = Path('rtl [1]; "x" #/my core.v')
    for folder in (odd.parent, Path("inc"), Path("../tables")):
        folder.mkdir()
    edit(TOML, '["mont_ntt.v"]', f"['{odd}']\ninclude_dirs = ['inc']", "natural", "Natural")
    edit(VERILOG, "\nmodule", "\n// Caf\xe9\n\nmodule", "(TWIDDLE_FILE", '("../tables/t.hex"')
    moves = {
        VERILOG: odd,
        "field.vh": "inc/field.vh",
        "twiddles.hex": "../tables/t.hex",
        TOML: TOML,
    }
    for old, new in moves.items():
        content = Path(old).read_bytes().replace(b"\n", b"\r\n").replace(b"\xc3\xa9", b"\xe9")
        Path(old).unlink()
        Path(new).write_bytes(codecs.BOM_UTF8 + content)
    assert rtl() == plain


@pytest.mark.end_to_end
def test_export_needs_no_other_file(examples, cli, tmp_path, monkeypatch):
    cli(f"export {TOML} --level multiplier -o ../exported.v")
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(examples)
    table = 'kind = "in-place"\ntop = "multiplier"\nlanes = 1\nread_latency = 1\n'
    factors = "factors = { intt = 128, pwm = 2704 }"
    design = load(Path("exported.v").read_text(), f"[multiplier]\n{table}{factors}")
    assert check_multiplier(design.multiplier(), timeout=600).ntt_cycles == 3585


ODD_CORE = """
module top #(parameter STEP = 0) (
    input ck, input arst_n, input fwd, input inv, input mul, input [1:0] mode, input which,
    input wen_n, input [15:0] d0, input [15:0] d1, input [6:0] load_addr, input [6:0] read_addr,
    input load_slot, input read_slot, output busy, output [31:0] q);
  reg [2:0] left;
  always @(posedge ck or negedge arst_n)
    if (!arst_n) left <= 0;
    else left <= fwd ? 1 : inv ? 2 : mul ? 3 : busy && STEP < 0 ? left + STEP : 0;
  assign busy = left != 0;
  kem #(`MARK) part(.i({d1, wen_n ? {13'd0, which, mode} : d0}), .o(q));
endmodule
module kem #(parameter MARK = 0) (input [31:0] i, output [31:0] o);
  assign o = i | MARK;
endmodule
"""
ODD_MAP = """defines = { MARK = "'h800" }
[multiplier]
kind = "in-place"
top = "top"
parameters = { STEP = -1 }
lanes = 2
lane_bits = 16
read_latency = 1
[multiplier.ports]
ck = "clk"
arst_n = "!rst"
fwd = "start_ntt"
inv = "start_intt"
mul = "start_pwm"
mode = { ntt = 3, intt = 2, pwm = 1, held = true }
which = "slot_held"
wen_n = "~load_en"
d0 = "load_data[0]"
d1 = "load_data[1]"
busy = "!done_level"
q = "read_data"
"""


def test_port_map_has_the_habits_of_real_cores(examples):
    simulator = PinSimulator(load(ODD_CORE, ODD_MAP).multiplier(), Deadline(600))
    drives = [Drive({"load_en": 1, "load_data": 0x123_045})]
    for op in range(3):
        drives += [Drive({"start": 1, "op": op, "slot": op % 2}), Drive({"op": 3}, until="done")]
    trace = simulator.run([drives])
    assert trace.times == [[0, 1, 3, 4, 7, 8, 12]]
    assert sum(trace.port("done")) == 3
    data = trace.port("read_data")
    assert [data[time] for time in (0, 3, 7, 12)] == [0x123_845, 0x803, 0x806, 0x801]


def test_streaming_ports_may_be_split_and_have_no_ready(examples):
    verilog = """module s(input clk, input tv, input [23:0] t, input [1:0] way, input pv,
        input [11:0] a, input [11:0] b, output reg tov, output reg [23:0] to, output pov,
        output [11:0] po);
      always @(posedge clk) {tov, to} <= {tv, t + way};
      assign {pov, po} = {pv, a - b};
    endmodule"""
    toml = """[multiplier]
    kind = "streaming"
    top = "s"
    lanes = 2
    pointwise_lanes = 1
    ntt_order = "even-odd"
    [multiplier.ports]
    tv = "transform_i__valid"
    t = "transform_i__a"
    way = { ntt = 1, intt = 2 }
    tov = "transform_o__valid"
    to = "transform_o__payload"
    pv = "pointwise_i__valid"
    a = "pointwise_i__a"
    b = "pointwise_i__b"
    pov = "pointwise_o__valid"
    po = "pointwise_o__payload"
    """
    multiplier = load(verilog, toml).multiplier()
    assert multiplier.pointwise.lanes == 1 and multiplier.pointwise.ntt_order[:2] == (0, 2)
    values = {"transform_i__payload": 1 << 24 | 5, "pointwise_i__payload": 3 << 12 | 10}
    drives = [Drive(values | {"transform_i__valid": 1}, until="transform_i__ready"), Drive({})]
    trace = PinSimulator(multiplier, Deadline(600)).run([drives])
    assert trace.port("transform_o__valid") == [0, 1]
    assert (trace.port("transform_o__payload")[1], trace.port("pointwise_o__payload")[0]) == (7, 7)


KEM_TABLE = '[kem]\nkind = "verilog"\ntop = "kem"\n'


@pytest.mark.end_to_end
def test_a_verilog_kem_gets_the_parameters_of_its_scheme(examples):
    verilog = """module kem #(parameter K = 0) (input clk, rst, cmd__valid, i__valid, o__ready,
        status__ready, input [1:0] cmd__payload, input [63:0] i__payload, output cmd__ready,
        i__ready, o__valid, status__valid, output [1:0] status__payload, output [63:0] o__payload);
      assign o__payload = K;
    endmodule"""
    design = load(verilog, KEM_TABLE + "schemes = { kyber-512 = { K = 2 }, Kyber-768 = { K = 3 } }")
    assert design.multiplier is None
    for scheme in (SCHEMES["kyber-512"], SCHEMES["kyber-768"]):
        assert f"connect \\o__payload 64'{scheme.k:064b}" in emit(design.kem(scheme), name="kem")
    with pytest.raises(InputError, match="core.toml: kem.schemes: has no ml-kem-512"):
        design.kem(SCHEMES["ml-kem-512"])


@pytest.mark.slow(seconds=100)
def test_a_verilog_kem_gives_the_known_answers(examples, cli):
    cli(f"export {TOML} --scheme kyber-512 -o kem.v")
    design = load(Path("kem.v").read_text(), KEM_TABLE + "schemes = { kyber-512 = {} }")
    scheme = SCHEMES["kyber-512"]
    trials = [Trial(step) for step in known_answers(scheme)[0].steps()]
    assert len(play(KemSimulator(design.kem(scheme), Deadline(1800)), trials)) == 4


@pytest.mark.slow(seconds=25)
def test_a_streaming_verilog_multiplier_passes_the_gate(examples, cli):
    cli("export ddf --level multiplier -o ddf.v")
    table = '[multiplier]\nkind = "streaming"\ntop = "multiplier"\nlanes = 2'
    design = load(Path("ddf.v").read_text(), table)
    assert check_multiplier(design.multiplier(), timeout=600).kind == "streaming"
