"""One JSON record for each design and scheme that has had the leakage tests."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveInt, model_validator

from kyberbench.harness.model.files import read_json, write_text
from kyberbench.harness.model.implementation import Count, Model, Stored
from kyberbench.harness.model.migration import upgraded_leakage
from kyberbench.harness.model.points import Workload
from kyberbench.harness.model.records import MAX_RECORD_BYTES, file_stem

LEAKAGE_FOLDER = "leakage"
TESTS = ("key", "message", "reject", "encaps", "z")
# With fewer traces, t is too far from a normal variable for the threshold to hold.
MIN_TRACES, MAX_TRACES = 100, 10**7
JOINT_BITS = 12  # The most that a test of a joint distribution takes, as in parities.h.
CURVE_POINTS, MAX_FINDINGS = 240, 8
LARGEST_T = 1e6  # A sample that is constant in each set, and differs between them, has no finite t.

Magnitude = Annotated[float, Field(ge=0, le=10**9)]
# The bits of registers and memory ports, the nets of a netlist, or the sum of those bits' toggles.
# Up to 0.2.0 there was only such a sum, of sets that were not interleaved.
Probes = Literal["bits", "glitches", "sum", "weaker sum"]


class Finding(Model):
    """A cycle in which the signal `source` leaks. `detail` says what of it does.

    `traces_to_leak` is the number a set with which it has passed the threshold.
    """

    cycle: Count
    step: str
    source: str
    detail: str = ""
    traces_to_leak: PositiveInt
    confirming_traces: PositiveInt


class Coverage(Model):
    """The nets whose weakest test, in any cycle, was each of those in docs/leakage.md."""

    joint: Count
    linear: Count
    in_pieces: Count

    def shares(self) -> dict[str, float]:
        counts = self.model_dump()
        return {name: count / max(sum(counts.values()), 1) for name, count in counts.items()}


class Outcome(Model):
    """One test of one kind of probe. Fresh traces have confirmed each of its `findings`.

    `traces` are those of each set. `curve` has the largest |t| of equal spans of the samples.
    """

    test: str
    probes: Probes
    order: Literal[1, 2]
    traces: PositiveInt
    samples: PositiveInt = Field(le=10**9)
    max_t: Magnitude
    threshold: Magnitude
    smallest_bias: float | None = Field(default=None, ge=0, le=1)
    coverage: Coverage | None = None
    findings: list[Finding] = Field(default=[], max_length=MAX_FINDINGS)
    curve: list[Magnitude] = Field(min_length=1, max_length=CURVE_POINTS)


class LeakageRecord(Stored):
    """`traces` were asked for, of each set; a test that finds a leak ends with fewer.

    The user's `public_patterns` have left out the `public_signals`. `entropy_bits` is the most that
    a traced command took. The weaker test could start its traces at a later `first_cycle`.
    """

    schema_version: Literal[2] = Field(default=2, alias="schema")  # type: ignore[assignment]
    design: str
    scheme: str
    rtl_hash: str
    tools: dict[str, str]
    seed: int
    traces: PositiveInt
    target: str | None = None
    keeps_key: bool = True
    public_patterns: list[str] = []
    public_signals: list[str] = []
    entropy_bits: Count | None = None
    first_cycle: Count = 0
    outcomes: list[Outcome] = Field(min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _from_any_release(cls, content: Any) -> Any:
        return upgraded_leakage(content)

    @property
    def workload(self) -> Workload:
        return Workload(self.design, self.scheme)

    @property
    def leaks_at_first_order(self) -> bool:
        return any(each.findings for each in self.outcomes if each.order == 1)

    @property
    def is_from_weaker_test(self) -> bool:
        return any(each.probes == "weaker sum" for each in self.outcomes)

    @property
    def first_order_leak(self) -> str:
        """A plain "no" is only for today's test of the whole core."""
        if self.leaks_at_first_order:
            return "yes"
        done = {(each.test, each.probes) for each in self.outcomes}
        tests = {*TESTS} - {"encaps"} | {each.test for each in self.outcomes}
        if not done.issuperset(product(tests, ("bits", "glitches"))):
            return "unknown"
        return "not outside --public" if self.public_patterns else "no"


def envelope(values: Sequence[float]) -> list[float]:
    """The largest value of each of up to `CURVE_POINTS` equal spans."""
    spans = min(CURVE_POINTS, len(values))
    edges = [len(values) * n // spans for n in range(spans + 1)]
    return [round(max(values[start:end]), 1) for start, end in zip(edges, edges[1:], strict=False)]


def write_leakage_record(folder: Path, record: LeakageRecord) -> Path:
    path = folder / LEAKAGE_FOLDER / f"{file_stem(record.design, record.scheme)}.json"
    write_text(path, record.model_dump_json(indent=1, exclude_none=True) + "\n")
    return path


def read_leakage_records(folder: Path) -> list[LeakageRecord]:
    paths = sorted((folder / LEAKAGE_FOLDER).glob("*.json"))
    return [read_json(path, LeakageRecord, MAX_RECORD_BYTES) for path in paths]
