"""`kyberbench leakage`, and its records in a report."""

import json
import shutil
from pathlib import Path

import pytest

from kyberbench.harness.leakage import reproduction
from kyberbench.harness.model.leakage_records import (
    LARGEST_T,
    TESTS,
    LeakageRecord,
    read_leakage_records,
    write_leakage_record,
)
from kyberbench.harness.model.records import write_record
from kyberbench.harness.model.report_settings import ReportSettings
from kyberbench.harness.reports.leakage import curves, note
from kyberbench.harness.reports.leakage_verdict import verdict
from kyberbench.harness.reports.pictures import leakage_pictures
from kyberbench.harness.reports.sources import gather, own_rows
from kyberbench.harness.reports.study import Study

EXAMPLES = Path(__file__).parents[3] / "examples"
STORED = Path(__file__).parents[1] / "stored" / "leakage"
SPOILT = """
from amaranth.hdl import Module

from kyberbench.common.design import Design
from kyberbench.common.interfaces import KemCore


class Echo(KemCore):
    '''Takes its input when `ready` says so, and answers at once.'''

    never_ends = False
    {declarations}

    def elaborate(self, platform):
        m = Module()
        m.d.comb += [self.cmd.ready.eq(1), self.i.ready.eq({ready})]
        m.d.comb += self.o.valid.eq(self.never_ends)
        m.d.sync += self.status.valid.eq(~self.i.valid & ~self.o.valid)
        return m


DESIGN = Design(name="echo", summary="no KEM at all", kem=Echo)
"""


def record(*, leaks, **changes):
    finding = dict(cycle=7, step="=step", source="a|b", detail="the value of bit 2")
    finding |= dict(traces_to_leak=32, confirming_traces=256)
    outcome = dict(test="key", traces=500, samples=90, max_t=4, threshold=5.3, curve=[1, 4])
    outcomes = [
        outcome | dict(probes="bits", order=1, smallest_bias=0.25, findings=[finding] * leaks)
    ]
    outcomes.append(outcome | dict(probes="sum", order=2, findings=[finding]))
    coverage = dict(joint=90, linear=9, in_pieces=1)
    outcomes += [
        outcome | dict(probes="glitches", order=1, smallest_bias=0.5, coverage=coverage)
    ] * (not leaks)
    outcomes = [each | {"test": test} for test in TESTS if test != "encaps" for each in outcomes]
    fields = dict(design="core", scheme="kyber-512", rtl_hash="1", tools={}, seed=1, traces=500)
    return LeakageRecord(**fields | changes, target="xc7", outcomes=outcomes)


@pytest.mark.end_to_end
def test_an_unmasked_core_exits_with_1_and_leaves_a_record_that_reproduces(
    with_pictures, cli, csv_rows
):
    line = "leakage serial-bram-4 --scheme ML-KEM-512 --traces 200 --public *sponge* --out out"
    result = cli(line, status=1)
    rows = csv_rows("out/leakage.csv")
    assert [(row["test"], row["probes"], row["order"], row["traces"]) for row in rows] == [
        (test, *kind, "200")
        for test in TESTS
        for kind in [("bits", "1"), ("sum", "1"), ("sum", "2")]
    ]
    for row in rows[::3]:
        assert row["leaks"] == "yes" and float(row["max_t"]) > float(row["threshold"]) > 7
        assert int(row["traces_to_leak"]) <= 200 and "sponge" not in row["register"]
    place = "{register}, in cycle {cycle} ({step}): {detail}".format(**rows[0])
    assert (
        f"LEAKS serial-bram-4 ml-kem-512: at first order, in simulation: {place}" in result.stdout
    )
    assert "Left out by --public: " in result.stdout and rows[0]["public"] == "*sponge*"
    assert Path("out/plots/leakage-ml-kem-512-serial-bram-4.svg").exists()
    assert "No row is stale" in cli("stale out").stdout
    assert "1 of 1 rows reproduced" in cli("reproduce out").stdout


@pytest.mark.slow(seconds=60)
@pytest.mark.parametrize("keeps_key", [True, False])
def test_a_core_with_a_driver_is_tested_through_its_own_ports(cli, keeps_key):
    shutil.copytree(EXAMPLES / "memory_mapped", ".", dirs_exist_ok=True)
    cli("export serial-bram-4 --scheme ml-kem-512 -o kem.v")
    if not keeps_key:
        manifest = Path("kem_registers.toml")
        declared = '[kem]\nlacks = ["resident-key"]'
        manifest.write_text(manifest.read_text().replace("[kem]", declared))
    cli("leakage kem_registers.toml --scheme ml-kem-512 --traces 200 --out out", status=1)
    stored = json.loads(Path("out/leakage/kem-registers+ml-kem-512.json").read_bytes())
    assert (stored["first_cycle"], stored["keeps_key"]) == (0, keeps_key)
    assert all(each["findings"] for each in stored["outcomes"] if each["probes"] == "bits")


@pytest.mark.parametrize(
    ("declarations", "ready", "status", "message"),
    [
        ("", "1", 1, "it decapsulates wrongly"),
        ("", "self.i.payload[0]", 1, "its timing depends on the key"),
        ("never_ends = True", "1", 1, "it decapsulates wrongly"),
        ("commands = ['encaps']", "1", 2, "does not decapsulate"),
        ("lacks = ['implicit-rejection']", "1", 2, "need implicit rejection"),
        ("", "1 // 0", 2, "does not build: ZeroDivisionError"),
    ],
)
def test_a_core_that_cannot_be_assessed_gets_a_reason(cli, declarations, ready, status, message):
    Path("echo.py").write_text(SPOILT.format(declarations=declarations, ready=ready))
    result = cli("leakage echo.py --scheme ml-kem-512 --traces 100 --out out", status=status)
    assert message in result.output
    assert not list(Path("out").rglob("*.json"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--scheme ml-kem-512 --traces 5", "not in the range"),
        ("--scheme ml-kem-512 --target vivado", "not one of"),
        ("--scheme ml-kem-512 --control --out out", "leave out --out"),
        ("--scheme ml-dsa-44", "scheme"),
        ("--scheme ml-kem-any", "one parameter set a core"),
    ],
)
def test_bad_usage(cli, arguments, message):
    assert message in cli(f"leakage mdc {arguments}", status=2).stderr


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("*", "leaves nothing to test"),
        pytest.param("staus__valid", "did you mean", marks=pytest.mark.end_to_end),
    ],
)
def test_a_public_name_must_leave_out_some_signals_and_not_all(cli, pattern, message):
    Path("echo.py").write_text(SPOILT.format(declarations="", ready=1))
    line = f"leakage echo.py --scheme ml-kem-512 --public {pattern}"
    assert message in cli(line, status=2).stderr


def test_a_pass_says_what_it_could_have_found_and_what_it_left_out():
    chosen = dict(public_patterns=["fl*"], public_signals=["flag"], entropy_bits=384)
    text = "\n".join(verdict(record(leaks=False, keeps_key=False, **chosen)))
    for part in (
        "a bias of 0.25 or more in any value or transition",
        "xc7 netlist with 500 traces a set: 90.0% of the nets",
        "a bias of 0.5 or more in any XOR",
        "plain copies of dk until it is split",
        "Left out by --public: flag.",
        "Not tested: encapsulation, which it lacks, key generation",
        "384 bits",
    ):
        assert part in text
    assert text.endswith("no first-order leak found in 500 simulated traces a set, apart from fl*")


def test_a_record_that_lacks_a_test_is_no_pass():
    whole = record(leaks=False)
    assert whole.model_copy(update={"outcomes": whole.outcomes[:-1]}).first_order_leak == "unknown"


def test_the_kem_table_has_the_verdict_for_the_same_rtl_only(cli, csv_rows, kem_record):
    cases = dict(a=dict(leaks=True), b={}, c=dict(rtl_hash="2"), d=dict(public_patterns=["x"]))
    for design, changes in cases.items():
        write_record(Path("out"), kem_record(design=design, rtl_hash="1"))
        write_leakage_record(Path("tests"), record(**dict(design=design, leaks=False) | changes))
    cli("report out tests")
    verdicts = [row["first_order_leak"] for row in csv_rows("out/kem.csv")]
    assert verdicts == ["yes", "no", "", "not outside --public"]
    first, *_ = rows = csv_rows("out/leakage.csv")
    bits, _, glitches, *_ = (row for row in rows if row["design"] == "b")
    assert (first["leaks"], first["traces_to_leak"], first["step"]) == ("yes", "32", "'=step")
    assert (bits["leaks"], bits["traces_to_leak"], bits["smallest_bias"]) == ("no", "", "0.25")
    assert (glitches["joint_share"], glitches["linear_share"], glitches["netlist"]) == (
        "0.9",
        "0.09",
        "xc7",
    )
    assert "Traces to leak" in Path("out/report.html").read_text(encoding="utf-8")


def test_a_released_record_is_marked_as_weaker_and_is_never_a_pass(cli, csv_rows, kem_record):
    shutil.copytree(STORED, "out/leakage")
    (old,) = read_leakage_records(Path("out"))
    write_record(
        Path("out"), kem_record(design=old.design, scheme=old.scheme, rtl_hash=old.rtl_hash)
    )
    assert "could miss a plain leak" in cli("report out --no-elaborate").stdout
    assert [row["first_order_leak"] for row in csv_rows("out/kem.csv")] == ["unknown"]
    rows = [(row["probes"], row["leaks"]) for row in csv_rows("out/leakage.csv")]
    assert rows == [("weaker sum", "unknown"), ("weaker sum", "yes")] * 2


def test_reproduce_runs_a_record_with_its_own_settings_and_compares_it(cli, monkeypatch):
    stored, runs = record(design="compact", leaks=False, seed=7, public_patterns=["x"]), []
    fresh = [stored, record(design="compact", leaks=True)]
    monkeypatch.setattr(reproduction, "assess", lambda *given: runs.append(given) or fresh.pop(0))
    write_leakage_record(Path("out"), stored)
    assert "compact kyber-512 leakage: reproduced" in cli("reproduce out --out new").stdout
    workload, settings, _ = runs[0]
    assert (workload, settings.traces, settings.seed) == (stored.workload, 500, 7)
    assert list(settings.public) == ["x"] and read_leakage_records(Path("new")) == [stored]
    output = cli("reproduce out --target leakage", status=1).stdout
    assert "first_order_leak: recorded no, now yes" in output
    assert "no record matches" in cli("reproduce out --target xc7", status=2).stderr
    write_leakage_record(Path("other"), record(leaks=False))
    assert "is not installed" in cli("reproduce other", status=2).stdout


@pytest.mark.parametrize(("leaks", "finding"), [(False, "reproduced"), (True, "mismatch")])
def test_of_a_released_record_only_the_verdict_is_compared(leaks, finding):
    (old,) = read_leakage_records(STORED.parent)
    comparison = reproduction.compare(old, record(leaks=leaks, rtl_hash=old.rtl_hash))
    assert (comparison.finding, comparison.compared) == (finding, 1)
    assert "weaker test" in comparison.notes[0]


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
