"""The arithmetic: two multipath pipelines side by side, and two Karatsuba units.

A transform and a pointwise product both take 64 cycles.
"""

from typing import Any

from amaranth.hdl import Cat

from kyberbench.common.arith.basecase import Product
from kyberbench.common.arith.k2red import K2Reducer
from kyberbench.common.arith.lookup import LookupReducer
from kyberbench.common.arith.radix4 import RADIX4
from kyberbench.common.params import COEFF_BITS, N
from kyberbench.common.pipelined.multipath import MultipathTransform
from kyberbench.common.pipelined.multiplier import PipelinedMultiplier
from kyberbench.common.pipelined.parts import Pointwise

LANES = 4
WORDS = N // LANES


def transform(product: Product = RADIX4) -> MultipathTransform:
    return MultipathTransform(product, K2Reducer(), paths=2)


def pointwise(product: Product = RADIX4) -> Pointwise:
    return Pointwise(LANES, LookupReducer(), (product,) * 4)


def swap_middle(word: Any) -> Any:
    """Converts between natural lane order and the transform's, which has the even lanes first."""
    return Cat(word.word_select(lane, COEFF_BITS) for lane in (0, 2, 1, 3))


class KeccakBoundMultiplier(PipelinedMultiplier):
    def __init__(self) -> None:
        super().__init__(transform(), pointwise())
