"""Runs one test on a core, confirms what it finds on fresh traces, and says where that is."""

import logging
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from kyberbench.harness.designs.core import Core
from kyberbench.harness.leakage.bench import Bench
from kyberbench.harness.leakage.parallel import Array
from kyberbench.harness.leakage.statistics import (
    ORDERS,
    USUAL_THRESHOLD,
    Contributions,
    Welch,
    require_scalib,
    threshold,
)
from kyberbench.harness.leakage.stimuli import SET_SIZE, Batch, Stimuli
from kyberbench.harness.model.leakage_records import CURVE_POINTS, Finding, LeakageRecord, Outcome
from kyberbench.harness.netlist.emit import emit, rtl_hash

TESTS = ("key", "message")
MIN_TRACES = 100  # With fewer, t is too far from a normal variable for the threshold to hold.
# The first batch is taken in parts, so that the count of traces to a strong leak means something.
_FIRST_PARTS = (0, 32, 64, 128, SET_SIZE)
# A finding gets up to so many times the test's traces to show itself again.
_CONFIRMING_FACTOR = 2

_log = logging.getLogger(__name__)


class _Peak(NamedTuple):
    sample: int
    sign: float
    traces_to_leak: int


def assess(core: Core, traces: int, seed: int, timeout: float) -> LeakageRecord:
    """Raises `GateFailure` for a wrong answer, and for timing that depends on the data."""
    scalib = require_scalib()
    _log.info("Building the simulator")
    bench = Bench(core.build(), timeout)
    outcomes = [outcome for test in TESTS for outcome in run_test(bench, test, traces, seed)]
    assert core.scheme
    return LeakageRecord(
        design=core.design,
        scheme=core.scheme,
        rtl_hash=rtl_hash(emit(core.build(), name=core.level)),
        tools={"scalib": scalib},
        seed=seed,
        first_cycle=bench.first_cycle,
        outcomes=outcomes,
    )


def run_test(bench: Bench, test: str, traces: int, seed: int) -> list[Outcome]:
    """An outcome for each order. `test` names a method of `Stimuli`, and each set has `traces`."""
    rng = np.random.default_rng([seed, *test.encode()])
    batches = getattr(Stimuli(bench.scheme, rng), test)
    welch, first_over = Welch(), None
    for batch in bench.traces(batches(), rng):
        edges = np.minimum((0, SET_SIZE) if welch.traces else _FIRST_PARTS, traces - welch.traces)
        for start, end in pairwise(dict.fromkeys(edges)):
            welch.add(batch.samples, range(start, end))
            t, bound = welch.t(), threshold(batch.samples.shape[1])
            over = np.where(abs(t) > bound, welch.traces, traces)
            first_over = over if first_over is None else np.minimum(first_over, over)
        _log.info("Test %s: %d of %d traces a set", test, welch.traces, traces)
        if welch.traces == traces:
            break
    assert first_over is not None

    peaks: dict[int, _Peak] = {
        order: _Peak(
            worst := int(abs(own).argmax()), np.sign(own[worst]), first[abs(own) > bound].min()
        )
        for order, own, first in zip(ORDERS, t, first_over, strict=True)
        if abs(own).max() > bound
    }
    findings = _confirm(bench, batches, rng, peaks, _CONFIRMING_FACTOR * traces) if peaks else {}
    return [
        Outcome(
            test=test,
            order=order,
            traces=traces,
            samples=len(own),
            max_t=round(abs(own).max(), 2),
            threshold=round(bound, 2),
            finding=findings.get(order),
            curve=_envelope(abs(own)),
        )
        for order, own in zip(ORDERS, t, strict=True)
    ]


def _confirm(
    bench: Bench,
    batches: Callable[[], Iterator[Batch]],
    rng: np.random.Generator,
    peaks: dict[int, _Peak],
    most: int,
) -> dict[int, Finding]:
    """The peaks that fresh traces show again with the same sign, by the bound for one sample."""
    samples = [peak.sample for peak in peaks.values()]
    welch, findings = Welch(), dict[int, Finding]()
    contributions = {order: Contributions(len(bench.registers)) for order in peaks}
    for batch in bench.traces(batches(), rng, samples):
        welch.add(batch.samples[:, samples])
        _log.info("Confirming a finding: %d fresh traces a set", welch.traces)
        for column, (order, peak) in enumerate(peaks.items()):
            snapshot, t = batch.snapshots[peak.sample], welch.t()[order - 1, column]
            contributions[order].add(snapshot.toggles)
            if order not in findings and peak.sign * t > USUAL_THRESHOLD:
                findings[order] = Finding(
                    cycle=bench.first_cycle + peak.sample,
                    step=bench.step(peak.sample, snapshot),
                    source=bench.registers[contributions[order].largest(order, peak.sign)],
                    traces_to_leak=int(peak.traces_to_leak),
                    confirming_traces=welch.traces,
                )
        if len(findings) == len(peaks) or welch.traces >= most:
            break
    return findings


def _envelope(values: Array) -> list[Any]:
    """The largest value of each of up to `CURVE_POINTS` equal spans."""
    spans = np.array_split(values, min(CURVE_POINTS, len(values)))
    return [round(float(span.max()), 1) for span in spans]
