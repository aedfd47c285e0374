import pytest

from kyberbench.harness.model.errors import InputError
from kyberbench.harness.model.records import read_records, write_record
from kyberbench.harness.reports.pages import requested_table
from kyberbench.harness.reports.study import Study
from kyberbench.harness.study.comparison import compare
from kyberbench.harness.study.plan import Choice, choose_plan


@pytest.fixture
def signature_record(kem_record):
    def make(design, scale):
        cycles = {
            name: dict(mean=mean, median=mean - 1, min=mean // 2, max=3 * mean, samples=9)
            for name, mean in (("sign", 8000 * scale), ("verify", 1000 * scale))
        }
        evidence = {"reference": "a library", "checks": {"timed": 18}, "cycles": cycles}
        fields = {"level": "signature", "scheme": "ml-dsa-44", "kem": None, "signature": evidence}
        return kem_record(design=design, area_note="whole core", **fields)

    return make


def test_signatures_have_a_table_of_their_own(
    signature_record, kem_record, cli, csv_rows, tmp_path
):
    for record in (signature_record("slow", 2), kem_record(area_note="whole core")):
        write_record(tmp_path, record)
    assert {record.level for record in read_records(tmp_path)} == {"kem", "signature"}
    cli(f"report {tmp_path}")
    (row,), (kem,) = csv_rows("signature.csv"), csv_rows("kem.csv")
    spread = [row[f"sign_{name}cycles"] for name in ("", "min_", "median_", "max_")]
    assert (spread, row["keygen_cycles"]) == (["16000", "8000", "15999", "48000"], "")
    ens = 4000 / 4 + 200 + 1.5 * 196
    assert float(row["verify_throughput"]) == pytest.approx(120e6 / 2000 / (ens / 1000))
    assert kem["note"] == row["note"] == "whole core"
    for name in ("kem.md", "kem.tex", "signature.md", "signature.tex", "report.html"):
        assert "whole core" in (tmp_path / name).read_text(encoding="utf-8")


def test_a_baseline_turns_cycles_into_speedups(signature_record):
    study = Study([signature_record("slow", 3), signature_record("quick", 2)])
    table = requested_table("signature baseline=slow columns=design,verify_cycles,lut", study)
    assert table.splitlines()[2:] == ["| quick | 1.50 | 1.00 |"]
    with pytest.raises(InputError, match="baseline names one design"):
        requested_table("activity baseline=slow", study)


def test_a_record_from_before_the_cycles_without_io_is_still_reproduced(signature_record):
    stored = signature_record("slow", 3)
    content = stored.model_dump()
    content["signature"]["core_cycles"] = {"sign": {"mean": 7, "min": 7, "max": 7}}
    fresh = type(stored)(**content)
    assert compare(stored, fresh).finding == "reproduced"
    assert compare(fresh, stored).finding == "mismatch"


def test_a_scheme_chooses_its_level():
    points = choose_plan(None, Choice(["jpau-s"], [], ["ML-DSA-44", "kyber-512"], ["sim"]))
    assert [point.workload.level for point in points] == ["signature", "kem"]
    with pytest.raises(InputError, match="'mdc' has no signature core"):
        choose_plan(None, Choice(["mdc"], [], ["falcon-512"], ["sim"]))
