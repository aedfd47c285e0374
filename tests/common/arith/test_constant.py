import numpy as np

from kyberbench.common.arith.constant import CONSTANT_LATENCY, times_constant
from kyberbench.common.params import Q


def test_every_twelve_bit_value_is_multiplied_and_reduced(sweep):
    values = np.arange(4096)
    products = sweep(lambda m, i: times_constant(m, i[:12], 1729), values, CONSTANT_LATENCY)
    assert (products == values * 1729 % Q).all()
