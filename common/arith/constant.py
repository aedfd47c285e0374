"""Multiplication by a constant, with two tables in place of a multiplier and a reducer."""

from typing import Any

from amaranth.hdl import Module

from kyberbench.common.arith.modular import add_mod, sub_mod
from kyberbench.common.params import COEFF_BITS, Q
from kyberbench.common.streams.pipeline import register
from kyberbench.common.streams.rom import tabulate

CONSTANT_LATENCY = 1

_HALF_BITS = COEFF_BITS // 2


def times_constant(m: Module, x: Any, constant: int, *, as_sum: bool = False) -> Any:
    """x times `constant` modulo q, `CONSTANT_LATENCY` cycles later. The result is unregistered.

    The halves' multiples are joined as a difference, which takes half the LUTs of a sum. But a sum
    ends in a multiplexer, which can share its LUTs with the caller's.
    """

    def multiple(half: Any, factor: int) -> Any:
        return register(m, tabulate(m, lambda n: n * factor % Q, half), name="multiple")

    join, sign = (add_mod, 1) if as_sum else (sub_mod, -1)
    low, high = x[:_HALF_BITS], x[_HALF_BITS:COEFF_BITS]
    return join(multiple(low, constant), multiple(high, sign * constant << _HALF_BITS))
