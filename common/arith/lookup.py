"""Reduction by small tables: each four high bits of a value are replaced by their residue."""

from amaranth.hdl import Module, Value

from kyberbench.common.arith.modular import reduce_once
from kyberbench.common.arith.reducer import Reducer
from kyberbench.common.params import COEFF_BITS, Q
from kyberbench.common.streams.pipeline import delay, register
from kyberbench.common.streams.rom import tabulate

DIGIT_BITS = 4
# Twelve bits and three residues add up to less than 2^14.
SUM_BITS = 14


class LookupReducer(Reducer):
    """A reducer that adds up the residues of the product's high digits, found in tables.

    It has a register after its first adders and, with `latency` 2, another before its correction.
    """

    def __init__(self, latency: int = 2) -> None:
        if latency not in (1, 2):
            raise ValueError(f"the lookup reducer's latency is 1 or 2, not {latency}")
        self.latency = latency

    def reduce(self, m: Module, product: Value) -> Value:
        places = range(COEFF_BITS, 2 * COEFF_BITS, DIGIT_BITS)
        low, middle, high = (_residue(m, product, place) for place in places)
        lower = register(m, product[:COEFF_BITS] + low, name="lower")
        total = lower + register(m, middle + high, name="upper")
        top = SUM_BITS - DIGIT_BITS
        below_2q = total[:top] + _residue(m, total, top)
        return reduce_once(delay(m, below_2q, self.latency - 1, name="below_2q"))


def _residue(m: Module, value: Value, place: int) -> Value:
    return Value.cast(tabulate(m, lambda digit: (digit << place) % Q, value[place:][:DIGIT_BITS]))
