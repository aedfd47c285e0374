"""One JSON record for each design and scheme that has had the leakage tests."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from kyberbench.harness.model.files import read_json, write_text
from kyberbench.harness.model.implementation import Count, Model, Stored
from kyberbench.harness.model.points import Workload
from kyberbench.harness.model.records import MAX_RECORD_BYTES, file_stem

LEAKAGE_FOLDER = "leakage"
CURVE_POINTS = 240
LARGEST_T = 1e6  # A sample that is constant in each set, and differs between them, has no finite t.

Magnitude = Annotated[float, Field(ge=0, le=10**9)]


class Finding(Model):
    """The cycle with the largest |t|, and the register or memory port that is its `source`.

    `traces_to_leak` is the number a set with which a leaking cycle first passed the threshold.
    """

    cycle: Count
    step: str
    source: str
    traces_to_leak: PositiveInt
    confirming_traces: PositiveInt


class Outcome(Model):
    """One test at one order. It has a `finding` only if fresh traces have confirmed it.

    `traces` are those of each set. `curve` has the largest |t| of equal spans of the samples.
    """

    test: str
    order: Literal[1, 2]
    traces: PositiveInt
    samples: PositiveInt = Field(le=10**9)
    max_t: Magnitude
    threshold: Magnitude
    finding: Finding | None = None
    curve: list[Magnitude] = Field(min_length=1, max_length=CURVE_POINTS)


class LeakageRecord(Stored):
    """`first_cycle` is the cycle of the command at which the traces start."""

    design: str
    scheme: str
    rtl_hash: str
    tools: dict[str, str]
    seed: int
    first_cycle: Count
    outcomes: list[Outcome] = Field(min_length=1)

    @property
    def workload(self) -> Workload:
        return Workload(self.design, self.scheme)

    @property
    def leaks_at_first_order(self) -> bool:
        return any(each.finding for each in self.outcomes if each.order == 1)


def write_leakage_record(folder: Path, record: LeakageRecord) -> Path:
    path = folder / LEAKAGE_FOLDER / f"{file_stem(record.design, record.scheme)}.json"
    write_text(path, record.model_dump_json(indent=1, exclude_none=True) + "\n")
    return path


def read_leakage_records(folder: Path) -> list[LeakageRecord]:
    paths = sorted((folder / LEAKAGE_FOLDER).glob("*.json"))
    return [read_json(path, LeakageRecord, MAX_RECORD_BYTES) for path in paths]
