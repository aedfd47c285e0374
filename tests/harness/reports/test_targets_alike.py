"""The reports know of `asic` only what any target can declare."""

import re
import shutil
from pathlib import Path

from kyberbench.harness.model.records import read_record, record_path, write_record
from kyberbench.harness.study.comparison import compare
from kyberbench.harness.targets import Measurement, TargetFigure
from kyberbench.harness.targets.asic import LIMITS, TARGET
from kyberbench.harness.targets.interface import with_measurement

ROOT = Path(__file__).parents[3]
STORED = [ROOT / f"results/records/{name}+ml-kem-768+asic.json" for name in ("ddf", "mdc")]


def test_only_the_migration_of_old_records_names_the_target():
    words = re.compile(r"(?<![a-z])(asic|liberty|kge|energy|standard.cell)", re.IGNORECASE)
    paths = [p for name in ("model", "study", "reports") for p in ROOT.glob(f"harness/{name}/*.py")]
    naming = [path.name for path in paths if words.search(path.read_text(encoding="utf-8"))]
    assert naming == ["migration.py"]


def test_a_stored_record_gets_what_the_target_declares_today():
    record = read_record(STORED[0])
    assert {name: each.declaration for name, each in record.figures.items()} == {
        each.name: each for each in TARGET.figures
    }
    assert record.technology.remark == f"{record.part}; {LIMITS}"


def test_an_outside_target_can_have_all_that_asic_has(cli, csv_rows):
    def renamed(text):
        text = re.sub(r'"(\w*(?:kge|energy_nj|memory_bits))"', r'"my_\1"', text)
        return text.replace('"asic"', '"mine"')

    for record in map(read_record, STORED):
        write_record(Path("ours"), record)
        path = record_path(Path("theirs"), record.model_copy(update={"target": "mine"}))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(renamed(record_path(Path("ours"), record).read_text()))
    for folder in ("ours", "theirs"):
        cli(f"report {folder} --no-elaborate")
    for name in ("kem.md", "kem.tex", "ranking.md", "sensitivity.csv"):
        ours, theirs = (Path(folder, name).read_text() for folder in ("ours", "theirs"))
        assert "mdc" in ours and theirs == ours.replace("asic", "mine")
    ours, theirs = (csv_rows(f"{folder}/kem.csv")[0] for folder in ("ours", "theirs"))
    filled = [[cell for cell in row.values() if cell][3:] for row in (ours, theirs)]
    assert filled[0] == filled[1] and float(theirs["my_keygen_per_kge"]) > 0
    assert not theirs["keygen_per_kge"]


def test_a_folder_without_the_target_keeps_its_columns(cli, csv_rows):
    shutil.copytree(ROOT / "tests/harness/stored", "out")
    cli("report out --no-elaborate")
    for name in ("kem.csv", "multiplier.csv", "signature.csv"):
        ours, shipped = (Path(each, name).read_text() for each in ("out", ROOT / "results"))
        assert ours.splitlines()[0] == shipped.splitlines()[0]


def test_a_record_that_kept_only_its_measured_figures_still_reproduces(kem_record):
    figures = [TargetFigure(name=name, heading=name, unit="mm2") for name in ("b", "a")]
    record, found = kem_record(target="mine"), Measurement(figures={"b": 1})
    stored, fresh = (with_measurement(record, found, each) for each in (figures[:1], figures))
    assert compare(stored, fresh).finding == "reproduced"
