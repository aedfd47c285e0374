"""Keeps a row that has Vivado's results until Vivado gives others.

They cost the user a run on another machine, and nothing here could make them again. So the record
of a later run without Vivado is held beside the point's folder, until its own reports are imported.
"""

from pathlib import Path

from kyberbench.harness.model.points import VIVADO
from kyberbench.harness.model.records import Record, read_record, record_path, write_record
from kyberbench.harness.targets.vivado.scripts import find_vivado

HELD_FOLDER = "held"


def _holding(results: Path) -> Path:
    return results / VIVADO / HELD_FOLDER


def _has_results(record: Record) -> bool:
    return VIVADO in record.tools or record.area is not None


def store_record(results: Path, record: Record) -> None:
    """Writes the record of any target as its point's row, unless that would lose Vivado's work."""
    row = record_path(results, record)
    is_unmeasured = record.target == VIVADO and not _has_results(record) and not find_vivado()
    if is_unmeasured and row.exists() and _has_results(read_record(row)):
        write_record(_holding(results), record)
    else:
        write_record(results, record)
        record_path(_holding(results), record).unlink(missing_ok=True)


def held_record(results: Path, record: Record) -> Record | None:
    """The record that waits to take the place of this one's row."""
    path = record_path(_holding(results), record)
    return read_record(path) if path.exists() else None
