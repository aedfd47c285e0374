"""Multiplication by a constant, with two tables in place of a multiplier and a reducer."""

from typing import Any

from amaranth.hdl import Module

from kyberbench.common.arith.modular import add_mod
from kyberbench.common.params import COEFF_BITS, Q
from kyberbench.common.streams.pipeline import register
from kyberbench.common.streams.rom import tabulate

CONSTANT_LATENCY = 1

_HALF_BITS = COEFF_BITS // 2


def times_constant(m: Module, x: Any, constant: int) -> Any:
    """x times `constant` modulo q, `CONSTANT_LATENCY` cycles later. The result is unregistered."""

    def multiple(shift: int) -> Any:
        table = tabulate(m, lambda half: (half << shift) * constant % Q, x[shift:][:_HALF_BITS])
        return register(m, table, name="multiple")

    return add_mod(multiple(0), multiple(_HALF_BITS))
