"""The rows and pictures of the leakage tests."""

from collections.abc import Iterator
from typing import Any

from kyberbench.harness.model.leakage_records import LARGEST_T, LeakageRecord
from kyberbench.harness.model.report_settings import stale_key
from kyberbench.harness.reports.columns import Row, printable
from kyberbench.harness.reports.study import Study

NOTE = (
    "Simulated switching of registers and memory ports, with no noise and no glitches. Traces are"
    " those of each set. A leak is a |t| over the threshold that fresh traces have confirmed."
)
UNBOUNDED = (
    f" A |t| of {LARGEST_T:.0f} stands for infinity: that sample is constant in each set, and"
    " differs between them."
)


def note(study: Study) -> str:
    outcomes = (outcome for record in study.leakage for outcome in record.outcomes)
    return NOTE + UNBOUNDED * any(each.max_t >= LARGEST_T for each in outcomes)


def leakage_rows(study: Study) -> Iterator[Row]:
    for record in study.leakage:
        label: Row = {"design": record.design, "scheme": record.scheme, "level": "kem"}
        label |= {"status": "ok", "stale": "yes" if stale_key(record) in study.stale else None}
        for outcome in record.outcomes:
            row = label | vars(outcome) | {"leaks": "yes" if outcome.finding else "no"}
            if finding := outcome.finding:
                row |= vars(finding) | {"register": finding.source}
            yield row


def curves(record: LeakageRecord, *, is_stale: bool) -> dict[str, Any]:
    """The arguments of `drawing.leakage`."""
    panels = [
        {
            "title": f"{printable(each.test)} test, order {each.order}, {each.traces} traces a set",
            "cycles": (record.first_cycle, record.first_cycle + each.samples),
            "curve": each.curve,
            "threshold": each.threshold,
            "top": max(1, each.threshold, *(t for t in each.curve if t < LARGEST_T)),
        }
        for each in record.outcomes
    ]
    title = f"{printable(str(record.workload))}{' (stale)' * is_stale}: simulated leakage"
    return {"title": title, "panels": panels}
