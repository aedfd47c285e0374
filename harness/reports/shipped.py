"""The records that come with kyberbench."""

from collections.abc import Iterator
from functools import cache
from importlib import resources
from pathlib import Path

from kyberbench.harness.model.plugins import entry_points
from kyberbench.harness.model.records import RECORDS_FOLDER, Record, file_stem, read_record

RESULTS_GROUP = "kyberbench.results"


def shipped_folders() -> Iterator[Path]:
    for entry in sorted(entry_points(RESULTS_GROUP), key=lambda entry: entry.name):
        yield Path(str(resources.files(entry.module)))


@cache
def _paths() -> list[Path]:
    return [p for each in shipped_folders() for p in sorted(each.glob(f"{RECORDS_FOLDER}/*.json"))]


def shipped_records(design: str) -> Iterator[Record]:
    prefix = f"{file_stem(design)}+"
    return (read_record(path) for path in _paths() if path.name.startswith(prefix))


@cache
def one_of_each_target() -> list[Record]:
    """Every report has the columns that these declare, so that its tables line up with ours."""
    found: dict[str, Record] = {}
    for path in _paths():
        target = path.stem.rpartition("+")[2]
        if target not in found and (record := read_record(path)).status == "ok":
            found[target] = record
    return list(found.values())
