import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from kyberbench.harness.designs.registry import resolve_designs

AWKWARD = "a_b&<c>%=1"


@pytest.mark.end_to_end
def test_both_examples_reach_the_tables(examples, edit, cli, csv_rows):
    edit("mont_ntt.toml", '"mont-ntt"', f'"{AWKWARD}"')
    cli("run --design one_mac.py mont_ntt.toml --level multiplier --target sim --jobs 1")
    rows = {row["design"]: row for row in csv_rows("out/multiplier.csv")}
    assert {name: (row["status"], row["ntt_cycles"]) for name, row in rows.items()} == {
        "one-mac": ("ok", "3585"),
        AWKWARD: ("ok", "3585"),
    }
    for record in Path("out/records").iterdir():
        assert examples.parent.name not in record.read_text(encoding="utf-8")


def install_by_hand(site):
    project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
    ((group, entries),) = project["entry-points"].items()
    (site / "example-1.dist-info").mkdir(parents=True)
    lines = [f"[{group}]", *(f"{name} = {value}" for name, value in entries.items())]
    (site / "example-1.dist-info/entry_points.txt").write_text("\n".join(lines))
    shutil.copy("one_mac.py", site)


def install_with_pip(site):
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
    subprocess.run([*pip, "--target", site, "."], check=True)


@pytest.mark.parametrize(
    "install", [install_by_hand, pytest.param(install_with_pip, marks=pytest.mark.slow(seconds=30))]
)
def test_amaranth_example_works_as_a_package(examples, cli, monkeypatch, tmp_path, install):
    install(tmp_path / "site")
    monkeypatch.syspath_prepend(tmp_path / "site")
    monkeypatch.chdir(tmp_path)
    try:
        assert "PASS one-mac multiplier" in cli("verify one-mac").output
    finally:
        sys.modules.pop("one_mac", None)


@pytest.mark.parametrize(
    ("field", "remark"),
    [("order", "it fits an input in natural order"), ("ntt_order", "right up to a reordering")],
)
def test_failure_tells_which_order_is_wrong(examples, edit, cli, field, remark):
    edit("mont_ntt.toml", f'\n{field} = "natural"', f'\n{field} = "bit-reversed"')
    output = cli("verify mont_ntt.toml", status=1).output
    assert remark in output and "--waveform" in output


@pytest.mark.end_to_end
def test_failure_names_the_coefficient_and_the_factor(examples, edit, cli):
    edit("mont_ntt.toml", "intt = 128, ", "")
    output = cli("verify mont_ntt.toml --waveform failure.vcd", status=1).output
    assert "INTT case 0, slot 0: coefficient 0 (word 0, lane 0) is" in output
    assert "right up to a factor of 128" in output
    assert " twiddle " in Path("failure.vcd").read_text()


def test_editing_any_file_of_a_design_renews_its_rtl(examples, edit, elaborate):
    for file, change in (
        ("one_mac.py", ("one_mac.py", "layer == 7", "layer >= 7")),
        ("mont_ntt.toml", ("twiddles.hex", "\n2ff ", "\n2fe ")),
    ):
        (design,) = resolve_designs(file)
        before = elaborate(design).built
        edit(*change)
        assert elaborate(design).built != before


@pytest.mark.slow(seconds=60)
def test_verilog_example_is_synthesised(examples, cli, csv_rows):
    cli("run --design mont_ntt.toml --level multiplier --target xc7")
    (row,) = csv_rows("out/multiplier.csv")
    assert row["status"] == "ok" and int(row["lut"]) > 100


@pytest.mark.slow(seconds=120)
@pytest.mark.parametrize("file", ["one_mac.py", "mont_ntt.toml"])
def test_kem_around_each_example_passes_the_gate(examples, cli, file):
    assert "100 KAT records" in cli(f"verify {file} --scheme ml-kem-512").output
