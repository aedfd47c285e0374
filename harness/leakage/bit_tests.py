"""Tests each bit of the RTL's registers and memory ports, and the sum of their toggles."""

import ctypes
from collections.abc import Sequence
from contextlib import closing
from math import sqrt
from typing import Any, Literal, NamedTuple

import numpy as np

from kyberbench.harness.leakage.bench import Acquisition, Timeline
from kyberbench.harness.leakage.confirmation import (
    ParitySuspect,
    SumSuspect,
    Suspect,
    confirm,
    findings,
    worst_peaks,
)
from kyberbench.harness.leakage.library import PEAK, Array, native_test, read_vector
from kyberbench.harness.leakage.schedule import Schedule
from kyberbench.harness.leakage.sets import spread_of_scores
from kyberbench.harness.leakage.settings import Settings
from kyberbench.harness.leakage.statistics import smallest_bias, threshold, welch
from kyberbench.harness.model.leakage_records import Outcome, envelope

# Fewer copies than this are hardly quicker, and more no longer fit the processor's cache.
MIN_COPIES, MOST_COPIES = 1024, 4096
# The scores of one test may take so much. A longer trace is taken again for its other cycles.
TABLE_MEBIBYTES = 1200
_ORDERS: tuple[Literal[1, 2], ...] = (1, 2)
MOMENTS = np.dtype([("centre", np.float64), ("sums", np.float64, (2, 4))])


class BitOutcomes(NamedTuple):
    """Of the bits, and of the summed trace at the first and the second order."""

    outcomes: list[Outcome]
    timeline: Timeline


def run_bit_test(core: Any, schedule: Schedule, test: str, settings: Settings) -> BitOutcomes:
    """It ends with the first batch after which a first-order leak is confirmed."""
    copies = min(MOST_COPIES, max(MIN_COPIES, 2 << (settings.traces - 1).bit_length()))
    with closing(Acquisition(core, schedule, test, copies, settings)) as acquisition:
        return _BitTest(acquisition, schedule, test, settings.traces, copies // 2).run()


class _BitTest:
    """A batch has up to `most` traces of each set."""

    def __init__(
        self, acquisition: Acquisition, schedule: Schedule, test: str, traces: int, most: int
    ) -> None:
        self._acquisition, self._schedule, self._test = acquisition, schedule, test
        self._library = acquisition.simulation.library
        self._traces, self._size = traces, min(most, traces)
        self._spread = spread_of_scores(2 * most, self._size)
        self._largest = np.zeros(0, np.float32)
        self._leaking_bits: Sequence[Suspect] = []
        self._sums: list[Outcome] = []

    def run(self) -> BitOutcomes:
        with native_test(self._library, "summed_trace") as summed:
            left_out = self._test_from(1, summed)
        while left_out and not self._has_leaked():
            left_out = self._test_from(left_out, None)
        bits = Outcome(
            test=self._test,
            probes="bits",
            order=1,
            traces=self._taken,
            samples=len(self._largest),
            max_t=round(float(self._largest.max()), 2),
            threshold=round(self._threshold, 2),
            smallest_bias=round(smallest_bias(self._threshold, self._taken), 4),
            findings=findings(self._leaking_bits, self._taken, self._timeline.step),
            curve=envelope(self._largest.tolist()),
        )
        return BitOutcomes([bits, *self._sums], self._timeline)

    def _has_leaked(self) -> bool:
        leaks = any(each.is_confirmed for each in self._leaking_bits)
        return leaks or any(each.findings for each in self._sums if each.order == 1)

    def _test_from(self, first_cycle: int, summed: ctypes.c_void_p | None) -> int:
        """Gives the first cycle for which the table had no room, or zero."""
        has_value = np.array([not probe.old for probe, _ in self._schedule.bits], np.uint8)
        table = first_cycle, TABLE_MEBIBYTES, has_value.ctypes, len(has_value)
        earlier, self._taken = self._largest, 0
        with native_test(self._library, "bit_test", *table) as bits:
            while self._taken < self._traces and not self._has_leaked():
                size = min(self._size, self._traces - self._taken)
                self._library.weigh_batch(bits, ctypes.c_float(sqrt(size / self._size)))
                self._taken += size
                doing = f"bits, {self._taken} of {self._traces} traces a set"
                tests = [bits, summed] if summed else [bits]
                self._timeline = self._acquisition.batch(doing, size, tests)
                left_out = self._scan(bits, earlier)
                if summed:
                    self._judge_with_sums(summed)
                else:
                    self._confirm(self._leaking_bits)
        return left_out

    def _scan(self, bits: ctypes.c_void_p, earlier: Array) -> int:
        """`earlier` has the largest scores of the cycles that were tested before these."""
        cycles = max(len(self._largest), self._timeline.answer.cycles)
        count = len(self._schedule.bits)
        self._threshold = bound = self._spread * threshold(2 * count * cycles)
        self._largest = np.pad(earlier, (0, cycles - len(earlier)))
        peaks = np.zeros((2 * count, 2), PEAK)
        scales = map(ctypes.c_float, (sqrt(self._taken / self._size), bound))
        left_out: int = self._library.scan_bits(bits, *scales, peaks.ctypes, self._largest.ctypes)
        self._leaking_bits = []
        for index, which in worst_peaks(peaks, lambda n: self._schedule.bits[n // 2][0].name):
            (probe, place), is_transition = self._schedule.bits[index // 2], index % 2
            terms = range(index - is_transition, index + 1)
            detail = f"the {'transition' if is_transition else 'value'} of bit {place}"
            suspect = ParitySuspect(peaks[index, which], bound, terms, probe.name, detail)
            self._leaking_bits.append(suspect)
        return left_out

    def _judge_with_sums(self, summed: ctypes.c_void_p) -> None:
        """A second-order peak ends no test, so it waits for the last batch."""
        moments = read_vector(self._library.read_moments, MOMENTS, summed)
        scores, bound = welch(moments["sums"], self._taken), self._spread * threshold(len(moments))
        first, second = (
            [SumSuspect(own, bound, order, self._schedule)] if abs(own).max() > bound else []
            for order, own in enumerate(scores, 1)
        )
        if self._leaking_bits or first or self._taken == self._traces:
            self._confirm(self._leaking_bits, first, second)
        self._sums = [
            Outcome(
                test=self._test,
                probes="sum",
                order=order,
                traces=self._taken,
                samples=len(own),
                max_t=round(abs(own).max(), 2),
                threshold=round(bound, 2),
                findings=findings(suspects, self._taken, self._timeline.step),
                curve=envelope(abs(own).tolist()),
            )
            for order, own, suspects in zip(_ORDERS, scores, (first, second), strict=True)
        ]

    def _confirm(self, *groups: Sequence[Suspect]) -> None:
        confirm(self._acquisition, groups, self._size, self._taken)
