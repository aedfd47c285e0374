"""Tests what a probe on each net of a mapped netlist may see through glitches."""

import ctypes
from contextlib import closing
from typing import Any

import numpy as np

from kyberbench.harness.leakage.bench import Acquisition, Timeline
from kyberbench.harness.leakage.confirmation import ParitySuspect, confirm, findings, worst_peaks
from kyberbench.harness.leakage.library import PEAK, native_test, read_vector
from kyberbench.harness.leakage.net_probes import ProbedNetlist
from kyberbench.harness.leakage.sets import spread_of_scores
from kyberbench.harness.leakage.settings import Settings
from kyberbench.harness.leakage.statistics import smallest_bias, threshold
from kyberbench.harness.model.leakage_records import JOINT_BITS, Coverage, Outcome, envelope

# A joint distribution needs all its traces at once, so they are copies of one batch.
FEWEST_TRACES, MOST_TRACES = 512, 8192
_SHOWN_TERMS = 6


def glitch_traces(traces: int) -> int:
    """A quarter of the bit tests' traces, as a power of two, since each costs far more."""
    return min(MOST_TRACES, max(FEWEST_TRACES, 1 << (traces // 4 - 1).bit_length()))


def run_glitch_test(
    core: Any, netlist: ProbedNetlist, settings: Settings, test: str, timeline: Timeline
) -> Outcome:
    """`timeline` is that of the RTL in the same test."""
    schedule, cones, traces = netlist.schedule, netlist.cones, glitch_traces(settings.traces)
    comparisons = len(cones.names) * timeline.answer.cycles << JOINT_BITS
    bound = spread_of_scores(2 * traces, traces) * threshold(comparisons)
    program, peaks = cones.encoded(), np.zeros((len(cones.names), 2), PEAK)
    weakest_test = np.zeros(len(cones.names), np.uint32)
    with closing(Acquisition(core, schedule, test, 2 * traces, settings)) as acquisition:
        library = acquisition.simulation.library
        arguments = program.ctypes, len(program), len(schedule.bits), ctypes.c_float(bound)
        with native_test(library, "glitch_test", *arguments) as glitches:
            acquisition.batch(f"glitches, {traces} traces a set", traces, [glitches])
            library.read_cones(glitches, peaks.ctypes, weakest_test.ctypes)
            largest = read_vector(library.read_largest, np.float32, glitches)
            suspects = []
            for cone, which in worst_peaks(peaks, cones.names.__getitem__):
                terms = read_vector(library.read_terms, np.uint32, glitches, cone, which).tolist()
                place = _describe(netlist, terms)
                suspects.append(ParitySuspect(peaks[cone, which], bound, terms, *place))
        confirm(acquisition, [suspects], traces, traces)
    joint, linear, in_pieces = np.bincount(weakest_test, cones.nets, minlength=3).astype(int)
    return Outcome(
        test=test,
        probes="glitches",
        order=1,
        traces=traces,
        samples=len(largest),
        max_t=round(float(largest.max()), 2),
        threshold=round(bound, 2),
        smallest_bias=round(smallest_bias(bound, traces), 4),
        coverage=Coverage(joint=joint, linear=linear, in_pieces=in_pieces),
        findings=findings(suspects, traces, timeline.step),
        curve=envelope(largest.tolist()),
    )


def _describe(netlist: ProbedNetlist, terms: list[int]) -> tuple[str, str]:
    """The signal before which these bits meet first, and their names."""
    cone = netlist.cones.narrowest_with(term // 2 for term in terms)
    assert cone is not None
    names = [
        "{}[{}]".format(*netlist.bit_names[term // 2]) + " a cycle earlier" * (term % 2)
        for term in terms
    ]
    if others := names[_SHOWN_TERMS:]:
        names[_SHOWN_TERMS:] = [f"{len(others)} more"]
    return netlist.cones.names[cone], f"its logic sees {' ^ '.join(names)}"
