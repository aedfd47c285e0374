"""The example cores that keep their own ports."""

import shutil
import tomllib
from pathlib import Path

import pytest

from kyberbench.common.params import SCHEMES
from kyberbench.harness.model.records import read_records
from kyberbench.harness.vectors.kat import published_response_file

BURST, DRIVER = "burst_ntt.toml", "burst_driver.py"


@pytest.mark.end_to_end
def test_a_burst_multiplier_takes_the_cycles_of_the_core_within_it(example, cli, csv_rows):
    example("burst")
    cli(f"run --design {BURST} --target sim")
    (row,) = csv_rows("out/multiplier.csv")
    assert (row["ntt_cycles"], row["pwm_cycles"], row["kind"]) == ("3585", "897", "driver")
    assert int(row["ntt_latency"]) == 257 + 1 + 3585 + 258
    assert (row["rtl"], row["deviations"]) == ("authors", "")
    assert {each["result"] for each in csv_rows("out/conformance.csv")} == {"passed"}


@pytest.mark.end_to_end
@pytest.mark.parametrize(
    ("new", "cycles"),
    [
        ('self.pins.step(3000 if start < 4 else 800); self.pins.wait_done("done")', "NTT 3590"),
        ("self.pins.step(4000)", "with I/O): NTT 4516"),
    ],
)
def test_a_driver_can_not_shorten_the_count(example, edit, cli, new, cycles):
    example("burst")
    edit(DRIVER, 'self.pins.wait_done("done")', new)
    assert cycles in cli(f"verify {BURST}").stdout


@pytest.mark.parametrize(
    ("file", "old", "new", "status", "message"),
    [
        (DRIVER, "0b010", "0b000", 1, "INTT case 0: the core hangs: done is not 1 after 9000"),
        (DRIVER, "delay=2", "delay=3", 1, "right up to a reordering"),
        (DRIVER, '"load_b"', '"loadb"', 2, "did you mean 'load_b'? (burst_driver.py, line"),
        (DRIVER, "def pwm", "def other", 2, 'declare `commands = ["ntt", "intt"]`'),
        (DRIVER, "(MultiplierDriver)", "", 2, "has no class derived from MultiplierDriver"),
        (DRIVER, "return self.port.read", "self.port.read", 2, "ntt must return a list of 256"),
        (BURST, "factors", 'lacks = ["stall"]\nfactors', 2, "did you mean 'stalls'?"),
        (BURST, 'reset = "rst"', 'reset = "rst"\nload_b = "dout"', 2, "not an input as wide as"),
    ],
)
def test_a_mistake_gets_one_message(example, edit, cli, file, old, new, status, message):
    example("burst")
    edit(BURST, "factors", "max_cycles = 9000\nfactors")
    edit(file, old, new)
    assert message in cli(f"verify {BURST}", status=status).output


@pytest.mark.end_to_end
def test_a_failure_of_a_driven_core_has_a_waveform(example, edit, cli, use_simulator):
    example("burst")
    use_simulator("verilator")
    edit(BURST, "intt = 128, ", "")
    assert "a factor of 128" in cli(f"verify {BURST} --waveform a.vcd", status=1).output
    assert ".position " in Path("a.vcd").read_text()


@pytest.mark.end_to_end
def test_a_result_that_is_not_reduced_must_be_declared(example, edit, cli, csv_rows):
    example("burst")
    edit(
        "burst_ntt.v", "output [11:0] dout", "output [12:0] dout", ".rdata(dout)", ".rdata(reduced)"
    )
    edit(
        "burst_ntt.v",
        "  reg loading",
        "  wire [11:0] reduced;\n  assign dout = reduced - 3329;\n  reg loading",
    )
    edit(
        DRIVER,
        'self.port.read("read_a"',
        'BurstPort(self.pins, data_in="din", data_out="dout", lane_bits=13).read("read_a"',
    )
    edit(BURST, "factors", "signed = true\nfactors")
    cli(f"run --design {BURST} --target sim", status=1)
    (row,) = csv_rows("out/multiplier.csv")
    assert row["status"].endswith('declare: lacks = ["full-reduction"]') and not row["ntt_cycles"]
    results = [each["result"] for each in csv_rows("out/conformance.csv")]
    assert results == ["passed", "passed", "failed", *["passed"] * 4]

    edit(BURST, "factors", 'lacks = ["Full_Reduction"]\nfactors')
    cli(f"run --design {BURST} --target sim")
    assert csv_rows("out/multiplier.csv")[0]["deviations"] == "lacks fully reduced results"
    results = [each["result"] for each in csv_rows("out/conformance.csv")]
    assert results == ["passed", "passed", "failed", *["passed"] * 4]


@pytest.mark.end_to_end
def test_systemverilog_with_packages_structs_and_interfaces(example, cli):
    example("systemverilog")
    assert "pointwise 128," in cli("verify pointwise.toml").stdout


@pytest.mark.end_to_end
@pytest.mark.needs("ghdl")
def test_vhdl_on_wishbone(example, cli):
    example("vhdl")
    assert "NTT 1794, inverse 1794" in cli("verify wishbone_ntt.toml").stdout


@pytest.mark.end_to_end
def test_vendor_primitives_simulate(example, cli):
    example("primitives")
    assert "NTT 3585" in cli("verify primitive_ntt.toml").stdout


@pytest.mark.slow(seconds=150)
def test_vendor_primitives_stay_on_their_own_target_and_are_mapped_on_another(example, cli):
    example("primitives")
    cli("run --design primitive_ntt.toml --target xc7 ecp5")
    ecp5, xc7 = read_records(Path("out"))
    assert (xc7.synthesis.cells["SRL16E"], xc7.synthesis.cells["RAMB18E1"]) == (12, 1)
    assert xc7.modelled_cells is None and ecp5.synthesis.cells["DP16KD"] >= 1
    assert (
        "DSP48E1, FDRE, RAMB18E1, SRL16E mapped from models"
        in Path("out/multiplier.md").read_text()
    )


@pytest.fixture
def memory_mapped(example, cli):
    example("memory_mapped")
    cli("export serial-bram-4 --scheme ml-kem-512 -o kem.v")


@pytest.mark.end_to_end
def test_a_memory_mapped_kem_passes_the_gate(memory_mapped, cli, csv_rows):
    assert len(Path("registers_driver.py").read_text().splitlines()) < 60
    cli(
        "run --design kem_registers.toml serial-bram-4 --level kem --scheme ml-kem-512 --target sim"
    )
    rows = {(row["design"], row["scheme"], row["target"]): row for row in csv_rows("out/kem.csv")}
    ours, theirs = (rows[name, "ml-kem-512", "sim"] for name in ("serial-bram-4", "kem-registers"))
    # Between start and done, it is the KEM within it that runs. Its bus adds a cycle for a word.
    assert abs(float(theirs["decaps_core_cycles"]) - float(ours["decaps_cycles"])) <= 4
    assert abs(float(theirs["decaps_cycles"]) - float(theirs["decaps_core_cycles"]) - 304) <= 4
    results = csv_rows("out/conformance.csv")
    found = {r["check"]: r["result"] for r in results if r["design"] == "kem-registers"}
    assert found.pop("back_to_back") == found.pop("quiet_payload") == "not run"
    assert set(found.values()) == {"passed"}

    text = published_response_file(SCHEMES["ml-kem-512"]).decode().partition("count = 2")[0]
    Path("two.rsp").write_text(text)
    assert (
        "2 cases" in cli("verify kem_registers.toml --scheme ml-kem-512 --vectors two.rsp").stdout
    )
    line = "board run kem_registers.toml --scheme ml-kem-512 --board virtual"
    assert "or a core with the four streams" in cli(line, status=2).stderr


@pytest.mark.parametrize(
    ("name", "top", "ports", "bus"),
    [
        ("burst", "burst_ntt", {"clk": "clk", "reset": "rst"}, "BurstPort"),
        ("systemverilog", "pointwise", {"clk_i": "clk", "rst_ni": "!rst"}, '"operands."'),
        pytest.param(
            "vhdl",
            "wishbone_ntt",
            {"clk_i": "clk", "rst_i": "rst"},
            "Wishbone",
            marks=pytest.mark.needs("ghdl"),
        ),
        ("verilog", "mont_ntt", {"clk": "clk", "rst_n": "!rst"}, "RegisterPort"),
    ],
)
def test_init_writes_a_start_that_loads(example, cli, name, top, ports, bus):
    example(name)
    if name == "burst":
        shutil.copytree("../verilog", "inner")
    Path("tb_top.v").write_text(f"module bench; {top} dut(); endmodule")
    assert f"Top: {top}, a multiplier" in cli("init . --out start").stdout
    manifest = tomllib.loads(Path(f"start/{top}.toml").read_text())
    assert manifest["multiplier"]["ports"] == ports and "../tb_top.v" not in manifest["sources"]
    assert bus in Path(f"start/{top}_driver.py").read_text()
    assert "finish ntt" in cli(f"verify start/{top}.toml", status=2).stderr
    assert "exists already" in cli("init . --out start", status=2).stderr


def test_init_refuses_an_absurd_chain_of_modules(cli):
    modules = (f"module m{n}(input a); m{n + 1} inner(a); endmodule" for n in range(2000))
    Path("chain.v").write_text("\n".join(modules))
    assert "modules nest more than 500 deep" in cli("init .", status=2).stderr


def test_init_says_what_stands_in_its_way(example, cli):
    example("primitives")
    assert "unknown module 'zeta_rom'" in cli("init . --out start --level kem").stdout
    assert "def decaps" in Path("start/primitive_ntt_driver.py").read_text()
    assert "did you mean 'primitive_ntt'" in cli("init . --top primitive", status=2).stderr
    assert "no Verilog module" in cli("init start", status=2).stderr
