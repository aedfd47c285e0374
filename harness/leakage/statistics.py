"""Welch's t-tests of the first and second order, over traces that arrive in batches."""

from statistics import NormalDist
from typing import Literal

import numpy as np

from kyberbench.harness.leakage.parallel import Array
from kyberbench.harness.leakage.stimuli import SET_SIZE
from kyberbench.harness.model.errors import InputError
from kyberbench.harness.model.leakage_records import LARGEST_T

ORDERS: tuple[Literal[1, 2], ...] = (1, 2)
# The usual bound of one t-test, and the chance of a false alarm that it stands for.
USUAL_THRESHOLD, FALSE_ALARMS = 4.5, 1e-5


def threshold(samples: int) -> float:
    """The |t| at which a whole trace of so many samples has that chance of a false alarm."""
    return max(USUAL_THRESHOLD, -NormalDist().inv_cdf(FALSE_ALARMS / 2 / samples))


def require_scalib() -> str:
    """SCALib's version."""
    try:
        import scalib
    except ImportError as error:
        raise InputError("leakage tests need SCALib: pip install 'kyberbench[leakage]'") from error
    return str(scalib.__version__)


class Welch:
    """Its memory depends on the number of samples alone. `traces` counts those of one set."""

    def __init__(self) -> None:
        from scalib.metrics import Ttest

        self._test, self.traces = Ttest(d=max(ORDERS)), 0

    def add(self, samples: Array, copies: range = range(SET_SIZE)) -> None:
        """Takes these copies of each set."""
        if len(copies) < SET_SIZE:
            samples = samples[[*copies, *(SET_SIZE + copy for copy in copies)]]
        sets = np.repeat(np.arange(2, dtype=np.uint16), len(copies))
        self._test.fit_u(np.ascontiguousarray(samples), sets)
        self.traces += len(copies)

    def t(self) -> Array:
        """A row for each of `ORDERS`. It is positive where the first set has the larger moment."""
        return np.clip(np.nan_to_num(self._test.get_ttest()), -LARGEST_T, LARGEST_T)


class Contributions:
    """How much each register adds to the difference between the sets, in one sample.

    The sample is the sum of all registers' toggles. So its mean is the sum of their means, and its
    variance is the sum of their covariances with it.
    """

    def __init__(self, registers: int) -> None:
        self._traces, self._sums, self._products = 0, *np.zeros((2, registers, 2))

    def add(self, toggles: Array) -> None:
        by_set = toggles.reshape(len(toggles), 2, SET_SIZE).astype(float)
        self._traces += SET_SIZE
        self._sums += by_set.sum(2)
        self._products += (by_set * by_set.sum(0)).sum(2)

    def largest(self, order: int, sign: float) -> int:
        """The register that does most to give t of that order its sign."""
        means = self._sums / self._traces
        moments = means if order == 1 else self._products / self._traces - means * means.sum(0)
        return int(np.argmax(sign * (moments[:, 0] - moments[:, 1])))
