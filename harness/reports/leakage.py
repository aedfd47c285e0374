"""The rows and pictures of the leakage tests."""

from collections.abc import Iterator
from typing import Any

from kyberbench.harness.model.leakage_records import LARGEST_T, LeakageRecord, Outcome
from kyberbench.harness.model.report_settings import stale_key
from kyberbench.harness.reports.columns import Row, printable
from kyberbench.harness.reports.study import Study

NOTE = (
    "Simulated, with no noise. Traces are those of each set. A leak is a |t| over the threshold"
    " that fresh traces have confirmed."
)
OF_TODAYS_TEST = (
    " The probes are each bit of the registers and memory ports, all that a mapped net sees through"
    " glitches, or the sum of those bits' toggles."
)
OF_WEAKER_TEST = (
    " A weaker sum is from an earlier test, which could miss a plain leak: run it again."
)
UNBOUNDED = (
    f" A |t| of {LARGEST_T:.0f} stands for infinity: that sample is constant in each set, and"
    " differs between them."
)


def note(study: Study) -> str:
    are_weaker = {record.is_from_weaker_test for record in study.leakage}
    outcomes = (outcome for record in study.leakage for outcome in record.outcomes)
    text = NOTE + OF_TODAYS_TEST * (False in are_weaker) + OF_WEAKER_TEST * (True in are_weaker)
    return text + UNBOUNDED * any(each.max_t >= LARGEST_T for each in outcomes)


def leakage_rows(study: Study) -> Iterator[Row]:
    """A row has the earliest finding of its outcome."""
    for record in study.leakage:
        label: Row = {"design": record.design, "scheme": record.scheme, "level": "kem"}
        label |= {"status": "ok", "stale": "yes" if stale_key(record) in study.stale else None}
        label |= {"entropy_bits": record.entropy_bits}
        label |= {"leaks": "unknown" if record.is_from_weaker_test else "no"}
        if record.public_patterns:
            label |= {"public": " ".join(record.public_patterns)}
            label |= {"_notes": [f"The user has left out, as public: {label['public']}"]}
        for outcome in record.outcomes:
            row = label | vars(outcome)
            if outcome.coverage:
                row |= {f"{name}_share": n for name, n in outcome.coverage.shares().items()}
                row |= {"netlist": record.target}
            for finding in outcome.findings[:1]:
                row |= vars(finding) | {"register": finding.source, "leaks": "yes"}
            yield row | {"detail": row.get("detail") or None}


def curves(record: LeakageRecord, *, is_stale: bool) -> dict[str, Any]:
    """The arguments of `drawing.leakage`, with a row of panels for each test."""
    panels = [
        {
            "title": _title(each),
            "cycles": (record.first_cycle, record.first_cycle + each.samples),
            "curve": each.curve,
            "threshold": each.threshold,
            "top": max(1, each.threshold, *(t for t in each.curve if t < LARGEST_T)),
        }
        for each in record.outcomes
    ]
    title = f"{printable(str(record.workload))}{' (stale)' * is_stale}: simulated leakage"
    across = len(panels) // len({each.test for each in record.outcomes})
    return {"title": title, "panels": panels, "across": across}


def _title(outcome: Outcome) -> str:
    order = f", order {outcome.order}" * outcome.probes.endswith("sum")
    return f"{printable(outcome.test)}: {outcome.probes}{order}\n{outcome.traces} traces a set"
