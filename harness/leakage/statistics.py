"""Thresholds, the bias that they let a test find, and Welch's t-tests from sums of powers."""

from math import sqrt
from statistics import NormalDist

import numpy as np

from kyberbench.harness.leakage.library import Array
from kyberbench.harness.model.leakage_records import LARGEST_T

# The usual bound of one t-test, and the chance of a false alarm that it stands for.
USUAL_THRESHOLD, FALSE_ALARMS = 4.5, 1e-5
POWER = 0.95


def threshold(comparisons: int) -> float:
    """The |t| at which so many comparisons together have that chance of a false alarm."""
    return max(USUAL_THRESHOLD, -NormalDist().inv_cdf(FALSE_ALARMS / 2 / max(comparisons, 1)))


def smallest_bias(bound: float, traces: int) -> float:
    """The gap between the sets, in how often a bit is one, that passes `bound` with that power.

    It is for a bit that is one in half of the traces, which is the hardest case.
    """
    return min(1, (bound + NormalDist().inv_cdf(POWER)) / sqrt(2 * traces))


def welch(sums: Array, traces: int) -> Array:
    """The t of the means, and that of the variances. Each is positive if the first set's is larger.

    The last two axes of `sums` have the set, and the sums of the first four powers of its samples.
    """
    m1, m2, m3, m4 = np.moveaxis(sums / traces, -1, 0)
    variance = m2 - m1**2
    fourth = m4 - 4 * m1 * m3 + 6 * m1**2 * m2 - 3 * m1**4
    means, spreads = np.array([m1, variance]), np.array([variance, fourth - variance**2])
    gaps = np.round(means[..., 0] - means[..., 1], 9)
    with np.errstate(divide="ignore", invalid="ignore"):
        t = gaps / np.sqrt(spreads.clip(0).sum(-1) / traces)
    return np.clip(np.nan_to_num(t), -LARGEST_T, LARGEST_T)


def power_sums(samples: Array) -> Array:
    """Over the last axis, as `welch` takes them."""
    return (samples[..., None] ** np.arange(1, 5.0)).sum(-2)
