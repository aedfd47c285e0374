"""Runs a stored leakage record again, without the cache, and compares the two."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from kyberbench.harness.designs.registry import design_names
from kyberbench.harness.leakage.assessment import MOST_DEFAULT_JOBS, assess
from kyberbench.harness.leakage.settings import MAPPED_TARGETS, Settings
from kyberbench.harness.model.errors import InputError, MachineFault
from kyberbench.harness.model.leakage_records import (
    MAX_TRACES,
    MIN_TRACES,
    LeakageRecord,
    write_leakage_record,
)
from kyberbench.harness.model.names import scheme_name
from kyberbench.harness.study.comparison import Comparison, difference, leaves
from kyberbench.harness.study.reproduction import FINISHED_TIMEOUT, require_design
from kyberbench.harness.verify.failure import GateFailure

_OF_WEAKER_TEST = "the record is from the weaker test, so only its verdict is compared with today's"


def reproduce_leakage(
    stored: LeakageRecord, *, out: Path | None, timeout: int | None, jobs: int
) -> Comparison:
    try:
        require_design(stored.design, design_names())
        scheme_name(stored.scheme)
        settings = _recorded_settings(stored, timeout or FINISHED_TIMEOUT)
        with _empty_cache():
            fresh = assess(stored.workload, settings, min(jobs, MOST_DEFAULT_JOBS))
    except (InputError, MachineFault) as error:
        return Comparison("not checked", notes=[str(error)])
    except GateFailure as failure:
        return Comparison("mismatch", notes=[f"the core now fails: {failure}"])
    if out:
        write_leakage_record(out, fresh)
    return compare(stored, fresh)


def compare(stored: LeakageRecord, fresh: LeakageRecord) -> Comparison:
    old, new = (_figures(each, stored.is_from_weaker_test) for each in (stored, fresh))
    names = list(old | new)
    differences = [difference(n, old.get(n), new.get(n)) for n in names if old.get(n) != new.get(n)]
    notes = [_OF_WEAKER_TEST] * stored.is_from_weaker_test
    notes += [
        f"{name} was {version} and is {fresh.tools[name]}"
        for name, version in stored.tools.items()
        if fresh.tools.get(name, version) != version
    ]
    if stored.rtl_hash != fresh.rtl_hash:
        differences.append(difference("rtl_hash", stored.rtl_hash[:12], fresh.rtl_hash[:12]))
        notes.append("the RTL has changed: use the revision of the design that made the record")
    return Comparison("mismatch" if differences else "reproduced", len(names), differences, notes)


@contextmanager
def _empty_cache() -> Iterator[None]:
    """The tests run in this process, which finds its cache through the environment."""
    before = os.environ.get("KYBERBENCH_CACHE", "")
    with TemporaryDirectory(prefix="kyberbench-") as scratch:
        os.environ["KYBERBENCH_CACHE"] = scratch
        try:
            yield
        finally:
            os.environ["KYBERBENCH_CACHE"] = before


def _recorded_settings(record: LeakageRecord, timeout: int) -> Settings:
    target = record.target or MAPPED_TARGETS[0]
    if not MIN_TRACES <= record.traces <= MAX_TRACES:
        raise InputError(f"traces: give {MIN_TRACES} to {MAX_TRACES}")
    if record.seed < 0 or target not in MAPPED_TARGETS:
        raise InputError("the record has a seed or a target that `leakage` does not take")
    return Settings(record.traces, record.seed, target, record.public_patterns, timeout=timeout)


def _figures(record: LeakageRecord, has_only_verdict: bool) -> dict[str, Any]:
    found: dict[str, Any] = {"first_order_leak": "yes" if record.leaks_at_first_order else "no"}
    if has_only_verdict:
        return found
    found |= {"entropy_bits": record.entropy_bits, "keeps_key": record.keeps_key}
    found |= {"public_signals": record.public_signals}
    for outcome in record.outcomes:
        content = outcome.model_dump(exclude={"test", "probes", "order"})
        content["findings"] = dict(enumerate(content["findings"], 1))
        found |= leaves(f"{outcome.test}.{outcome.probes}.order {outcome.order}", content)
    return found
