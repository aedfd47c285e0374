import numpy as np
import pytest

from kyberbench.common.arith.lookup import LookupReducer
from kyberbench.common.params import Q


@pytest.mark.parametrize("latency", [1, 2])
def test_reduces_every_value_of_24_bits(sweep, latency):
    values = np.arange(1 << 24)
    reduced = sweep(lambda m, i: LookupReducer(latency).reduce(m, i[:24]), values, latency)
    assert np.array_equal(reduced, values % Q)


def test_other_latencies_are_refused():
    with pytest.raises(ValueError, match="1 or 2"):
        LookupReducer(0)
