import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from kyberbench.harness.model.records import read_records
from kyberbench.harness.netlist.built_core import BuiltCore
from tests.programs import program

RUN = "run --design tiny --level multiplier --target vivado"
FOLDER = Path("out/vivado/tiny+multiplier")
RECORD = Path("out/records/tiny+multiplier+vivado.json")


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def stand_in(lenient_gate, cache, monkeypatch):
    """The stand-in's module. No Vivado is found, and the tests share their Verilog."""
    program("tclsh")
    monkeypatch.setenv("VIVADO", "absent-vivado")
    monkeypatch.setenv("KYBERBENCH_CACHE", str(cache))
    import stand_in_vivado

    return stand_in_vivado


@pytest.fixture
def install_vivado(stand_in, tmp_path, monkeypatch):
    if sys.platform == "win32":
        pytest.skip("the stand-in is a POSIX script")
    program = tmp_path / "bin" / "vivado"
    program.parent.mkdir()
    source = f"import runpy\nrunpy.run_path({stand_in.__file__!r})['main']()\n"
    program.write_text(f"#!{sys.executable}\n{source}")
    program.chmod(0o755)

    def install():
        monkeypatch.delenv("VIVADO")
        monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")

    return install


@pytest.mark.parametrize(
    "run",
    [pytest.param(RUN, marks=pytest.mark.end_to_end), f"{RUN} --clock 200"],
    ids=["search", "one clock"],
)
def test_a_folder_run_elsewhere_gives_the_record_of_a_run_here(
    stand_in, install_vivado, cli, csv_rows, monkeypatch, run
):
    assert "kyberbench import out" in cli(run).stderr
    (row,) = csv_rows("out/multiplier.csv")
    assert row["status"].startswith("waiting: ") and (row["ntt_cycles"], row["lut"]) == ("10", "")
    assert "no folder has reports" in cli("import out", status=2).stderr

    elsewhere = Path(shutil.copytree(FOLDER, "elsewhere"))
    stand_in.implement(elsewhere)
    for path in elsewhere.iterdir():
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    cli("import out elsewhere")
    (record,) = read_records(Path("out"))
    assert (record.status, record.slices, record.tools["vivado"]) == ("ok", 90, "2031.1")
    (row,) = csv_rows("out/multiplier.csv")
    figures = [row[name] for name in ("lut", "ff", "dsp", "bram", "fmax_mhz")]
    assert figures == ["300", "200", "2", "1.5", "250"]
    searched = [row.get(name) for name in ("closed_period_ns", "vivado_runs")]
    assert searched == (["4", "4"] if run == RUN else [None, None])
    imported = RECORD.read_text()
    assert "secret-host" not in imported

    cli(run)
    assert RECORD.read_text() == imported
    assert "area and fmax need Vivado" in cli("reproduce out", status=2).stdout

    install_vivado()
    assert "found: 2031.1" in cli("doctor").stdout
    monkeypatch.setenv("STAND_IN_FAILS", "1")
    cli(f"{run} --out here", status=1)
    assert read_records(Path("here"))[0].outcome == "failed: [Place 30-1] no room"
    monkeypatch.delenv("STAND_IN_FAILS")
    cli(f"{run} --out here")
    assert Path("here/records", RECORD.name).read_text() == imported
    if run == RUN:
        assert "1 of 1 rows reproduced" in cli("reproduce out").stdout


@pytest.mark.end_to_end
def test_each_run_of_a_search_has_the_time_limit_and_is_kept(
    stand_in, install_vivado, cli, monkeypatch, jobs_run
):
    run = f"{RUN} --part xc7a35tcpg236-1"
    cli(run)
    install_vivado()
    stalls = "proc routes {period} {if {$period == 4} {after 60000}; return 1}"
    monkeypatch.setenv("STAND_IN_DEVICE", stalls)
    assert "run 3 of at most 8: timed out" in cli(f"{run} --timeout 10", status=1).stderr
    monkeypatch.delenv("STAND_IN_DEVICE")
    jobs_run.clear()
    cli(run)
    assert jobs_run == ["RunVivado"] * 2 and read_records(Path("out"))[0].fmax_mhz == 250


def test_a_search_in_which_nothing_closes_says_so_in_the_tables(stand_in, cli, csv_rows):
    cli(RUN)
    stand_in.implement(FOLDER, "proc path_delay {period} {expr {$period + 0.01}}")
    cli("import out")
    cli(RUN)
    (row,) = csv_rows("out/multiplier.csv")
    assert (row["fmax_mhz"], row["closed_period_ns"], row["vivado_runs"]) == ("199.6", "", "8")
    assert "no run met timing" in row["note"]


def test_a_core_with_latches_gets_one_run_and_no_clock(stand_in, cli, monkeypatch):
    monkeypatch.setattr(BuiltCore, "has_latches", True)
    cli(RUN)
    ended = stand_in.implement(FOLDER, "proc hold_slack {period} {return -1}")
    assert ended.stdout.count("STUB: run") == 1
    assert "300 LUTs, no clock" in cli("import out").stdout
    cli(RUN)
    (record,) = read_records(Path("out"))
    assert (record.status, record.slices, record.fmax_mhz) == ("ok", 90, None)


def test_the_verilog_is_whole_and_keeps_the_memory_styles(stand_in, cli):
    cli(RUN)
    verilog = (FOLDER / "design.v").read_text()
    for attribute in ('ram_style = "block"', 'ram_style = "distributed"', 'keep = "true"'):
        assert attribute in verilog
    program("verilator")
    top = json.loads((FOLDER / "point.json").read_text())["top"]
    lint = ["verilator", "--lint-only", "-Wno-fatal", "--default-language", "1364-2001"]
    subprocess.run([*lint, "--top-module", top, FOLDER / "design.v"], check=True)


@pytest.mark.parametrize(
    ("path", "old", "new", "message"),
    [
        (FOLDER / "design.v", "12", "13", "design.v: edited since"),
        (FOLDER / "design.xdc", "5.000", "9.000", "design.xdc: edited since"),
        (FOLDER / "timing.rpt", "kyberbench_", "other_", "timing.rpt: Design: "),
        (FOLDER / "run.tcl", "most_runs 8", "most_runs 80", "run.tcl: edited since"),
        (FOLDER / "timing.rpt", "4.000   ", "3.960   ", "timing.rpt: Period(ns): 3.96 "),
        (FOLDER / "timing.rpt", "run 4 of 4", "", "does not end with the list"),
        (FOLDER / "timing.rpt", "1.500 0.000", "-1.500 0.000", "slacks contradict"),
        (FOLDER / "utilization.rpt", "3.960 ns", "3.950 ns", "of another search"),
        (FOLDER / "utilization.rpt", "7a200t", "7k70t", "utilization.rpt: Device: 'xc7k70t"),
        (FOLDER / "point.json", '"top"', '"to"', "point.json: top: "),
        (FOLDER / "point.json", '"tiny"', '"other"', "has no row other multiplier vivado"),
        (RECORD, '"rtl_hash": "', '"rtl_hash": "0', "is now of other RTL"),
        (RECORD, '"multiplier": {', '"ignored": {', "has not passed the gate"),
    ],
    ids=lambda value: str(value)[-12:],
)
def test_reports_that_are_not_the_rows_are_refused(stand_in, cli, path, old, new, message):
    cli(RUN)
    stand_in.implement(FOLDER)
    path.write_text(path.read_text().replace(old, new))
    before = RECORD.read_text()
    error = cli("import out", status=2).stderr
    assert message in error and error.count("\n") == 1 and RECORD.read_text() == before


def test_a_missed_hold_time_leaves_no_figures(stand_in, cli):
    cli(f"{RUN} --clock 200")
    stand_in.implement(FOLDER)
    cli("import out")
    timing = FOLDER / "timing.rpt"
    timing.write_text(timing.read_text().replace("5.000", "9.000"))
    assert "Period(ns): 9 is not that of design.xdc" in cli("import out", status=2).stderr
    stand_in.implement(FOLDER)
    timing.write_text(timing.read_text().replace("0.050", "-0.050"))
    assert "hold time missed by 0.05 ns" in cli("import out", status=1).stdout
    assert read_records(Path("out"))[0].area is None


@pytest.mark.end_to_end
def test_a_run_without_vivado_keeps_an_imported_row_until_the_next_import(
    stand_in, cli, csv_rows, monkeypatch
):
    run = "run --design tiny --level kem --scheme kyber-512 --target vivado"
    folder, row = Path("out/vivado/tiny+kyber-512"), Path("out/records/tiny+kyber-512+vivado.json")
    cli(run)
    stand_in.implement(folder)
    cli("import out")
    imported = row.read_text()

    with monkeypatch.context() as changed:
        changed.setenv("TINY_STEP", "2")
        assert "keep the row that Vivado gave" in cli(run).stderr
        assert row.read_text() == imported and csv_rows("out/kem.csv")[0]["stale"]
        changed.setenv("TINY_STEP", "no number")
        assert "keep the row that Vivado gave" in cli(run, status=1).stderr
        assert row.read_text() == imported
    assert "keep the row" not in cli(run).stderr

    cli(f"{run} --clock 125 --part XC7A100TCSG324-1")
    assert row.read_text() == imported
    assert "-period 8.000" in (folder / "design.xdc").read_text()
    assert "another part or clock" in cli("import out", status=2).stderr
    stand_in.implement(folder)
    assert "still waiting" not in cli("import out").stderr
    (record,) = read_records(Path("out"))
    assert (record.status, record.part, record.fmax_mhz) == ("ok", "xc7a100tcsg324-1", 250)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--target vivado --part xc7a35t;puts", "not a 7-series part"),
        ("--target vivado --clock nan", "give 1 to 1000 MHz"),
        ("--target xc7 --clock 100", "add --target vivado"),
    ],
)
def test_bad_options_are_refused(tiny, cli, flags, message):
    assert message in cli(f"run --design tiny {flags}", status=2).stderr


def test_a_design_that_does_not_pass_gets_no_folder(stand_in, cli):
    cli("run --design tiny-crash --target vivado", status=1)
    assert not Path("out/vivado").exists()
