"""`kyberbench leakage`, and its records in a report."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from kyberbench.harness.model.leakage_records import LARGEST_T, LeakageRecord, write_leakage_record
from kyberbench.harness.model.records import write_record
from kyberbench.harness.model.report_settings import ReportSettings
from kyberbench.harness.reports.leakage import curves, note
from kyberbench.harness.reports.pictures import leakage_pictures
from kyberbench.harness.reports.sources import gather, own_rows
from kyberbench.harness.reports.study import Study

EXAMPLES = Path(__file__).parents[3] / "examples"
SPOILT = """
from amaranth.hdl import Module

from kyberbench.common.design import Design
from kyberbench.common.interfaces import KemCore


class Echo(KemCore):
    '''Takes its input when `ready` says so, and answers at once.'''

    {declarations}

    def elaborate(self, platform):
        m = Module()
        m.d.comb += [self.cmd.ready.eq(1), self.i.ready.eq({ready})]
        m.d.sync += self.status.valid.eq(~self.i.valid)
        return m


DESIGN = Design(name="echo", summary="no KEM at all", kem=Echo)
"""


def record(*, leaks, **changes):
    finding = dict(cycle=7, step="=step", source="a|b", traces_to_leak=32, confirming_traces=256)
    outcome = dict(test="key", traces=500, samples=90, max_t=4, threshold=5.3, curve=[1, 4])
    outcomes = [outcome | {"order": 1, "finding": finding if leaks else None}]
    outcomes.append(outcome | {"order": 2, "finding": finding})
    fields = dict(design="core", scheme="kyber-512", rtl_hash="1", tools={}, seed=1, first_cycle=0)
    return LeakageRecord(**fields | changes, outcomes=outcomes)


@pytest.mark.end_to_end
def test_an_unmasked_core_exits_with_1_and_leaves_its_record_table_and_plot(
    with_pictures, cli, csv_rows
):
    result = cli("leakage serial-bram-4 --scheme ML-KEM-512 --traces 100 --out out", status=1)
    assert "LEAKS serial-bram-4 ml-kem-512" in result.stdout
    rows = csv_rows("out/leakage.csv")
    assert [(row["test"], row["order"], row["traces"]) for row in rows] == [
        (test, order, "100") for test in ("key", "message") for order in "12"
    ]
    first = rows[0]
    assert first["leaks"] == "yes" and float(first["max_t"]) > float(first["threshold"]) > 4.5
    assert int(first["traces_to_leak"]) <= 100 and int(first["cycle"]) > 0
    assert first["step"] in result.stdout and first["register"] in result.stdout
    assert Path("out/plots/leakage-ml-kem-512-serial-bram-4.svg").exists()
    assert "No row is stale" in cli("stale out").stdout


@pytest.mark.slow(seconds=60)
@pytest.mark.parametrize("keeps_key", [True, False])
def test_a_core_with_a_driver_is_tested_through_its_own_ports(cli, keeps_key):
    shutil.copytree(EXAMPLES / "memory_mapped", ".", dirs_exist_ok=True)
    cli("export serial-bram-4 --scheme ml-kem-512 -o kem.v")
    if not keeps_key:
        manifest = Path("kem_registers.toml")
        declared = '[kem]\nlacks = ["resident-key"]'
        manifest.write_text(manifest.read_text().replace("[kem]", declared))
    cli("leakage kem_registers.toml --scheme ml-kem-512 --traces 100 --out out", status=1)
    stored = json.loads(Path("out/leakage/kem-registers+ml-kem-512.json").read_bytes())
    assert (stored["first_cycle"] == 0) == keeps_key
    assert stored["outcomes"][0]["finding"]["cycle"] >= stored["first_cycle"]


@pytest.mark.parametrize(
    ("declarations", "ready", "status", "message"),
    [
        ("", "1", 1, "it decapsulates wrongly"),
        ("", "self.i.payload[0]", 1, "its timing depends on the key"),
        ("commands = ['encaps']", "1", 2, "does not decapsulate"),
        ("lacks = ['implicit-rejection']", "1", 2, "need implicit rejection"),
        ("", "1 // 0", 2, "does not build: ZeroDivisionError"),
    ],
)
def test_a_core_that_cannot_be_assessed_gets_a_reason(cli, declarations, ready, status, message):
    Path("echo.py").write_text(SPOILT.format(declarations=declarations, ready=ready))
    result = cli("leakage echo.py --scheme ml-kem-512 --out out", status=status)
    assert message in result.output
    assert not list(Path("out").rglob("*.json"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--scheme ml-kem-512 --traces 5", "not in the range"),
        ("--scheme ml-dsa-44", "scheme"),
        ("--scheme ml-kem-any", "one parameter set a core"),
    ],
)
def test_bad_usage(cli, arguments, message):
    assert message in cli(f"leakage mdc {arguments}", status=2).stderr


def test_without_scalib_it_names_the_extra(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "scalib", None)
    assert "kyberbench[leakage]" in cli("leakage mdc --scheme ml-kem-512", status=2).stderr


def test_the_kem_table_has_the_verdict_for_the_same_rtl_only(cli, csv_rows, kem_record):
    for design, leaks, rtl_hash in [("a", True, "1"), ("b", False, "1"), ("c", False, "2")]:
        write_record(Path("out"), kem_record(design=design, rtl_hash="1"))
        write_leakage_record(Path("tests"), record(design=design, leaks=leaks, rtl_hash=rtl_hash))
    cli("report out tests")
    assert [row["first_order_leak"] for row in csv_rows("out/kem.csv")] == ["yes", "no", ""]
    first, _, third, *_ = csv_rows("out/leakage.csv")
    assert (first["leaks"], first["traces_to_leak"], first["step"]) == ("yes", "32", "'=step")
    assert (third["leaks"], third["traces_to_leak"]) == ("no", "")
    assert "Traces to leak" in Path("out/report.html").read_text(encoding="utf-8")


def test_an_infinite_t_is_explained_and_does_not_set_the_scale_of_its_plot():
    finite = record(leaks=True)
    outcome = finite.outcomes[0].model_copy(update={"max_t": LARGEST_T, "curve": [LARGEST_T, 9]})
    infinite = finite.model_copy(update={"outcomes": [outcome]})
    assert curves(infinite, is_stale=False)["panels"][0]["top"] == 9
    assert "infinity" in note(Study([], leakage=[infinite]))
    assert "infinity" not in note(Study([], leakage=[finite]))


def test_shipped_records_get_rows_but_no_plots():
    settings = ReportSettings(with_shipped=True)
    write_leakage_record(Path("out"), record(leaks=True))
    study = gather(Path("out"), own_rows(Path("out"), settings), settings)
    assert {"core", "masked"} < {each.design for each in study.leakage}
    assert [each.name for each in leakage_pictures(study)] == ["leakage-kyber-512-core"]


def test_a_damaged_record_is_named(cli):
    path = write_leakage_record(Path("out"), record(leaks=False))
    path.write_text(path.read_text().replace('"samples": 90', '"samples": -1'))
    assert f"{path}: outcomes.1.samples" in cli("report out", status=2).stderr
