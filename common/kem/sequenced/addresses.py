"""Maps the KEM's natural word order to a multiplier's addresses."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Cat, Module

from kyberbench.common.interfaces import Convention, InPlaceMultiplier, Multiplier
from kyberbench.common.params import N
from kyberbench.common.streams.rom import rom

MAX_LANES = 32


def fits_directly(multiplier: Multiplier) -> bool:
    """Whether a multiplier needs no adapter.

    It must work in place, have at most `MAX_LANES`, and have orders that only permute whole words.
    """
    convention = multiplier.convention
    lanes = convention.lanes
    return (
        isinstance(multiplier, InPlaceMultiplier)
        and lanes <= MAX_LANES
        and all(
            order[p] == order[p - p % lanes] // lanes * lanes + p % lanes
            for order in (convention.order, convention.ntt_order)
            for p in range(N)
        )
    )


@dataclass(frozen=True)
class AddressMap:
    """The multiplier's address for each word in natural order, before and after the NTT."""

    convention: Convention

    @property
    def has_two_orders(self) -> bool:
        return self.convention.order != self.convention.ntt_order

    @property
    def step_fields(self) -> dict[str, int]:
        """The extra step fields, with their widths, that choose between the two orders."""
        return {"transformed": 1} if self.has_two_orders else {}

    def lookup(self, m: Module, index: Any, step: Any) -> Any:
        table = self._table(self.convention.order)
        if self.has_two_orders:
            table += self._table(self.convention.ntt_order)
            return rom(m, Cat(index, step.transformed), table, len(index))
        return index if table == sorted(table) else rom(m, index, table, len(index))

    def _table(self, order: Sequence[int]) -> list[int]:
        lanes = self.convention.lanes
        return [order.index(first) // lanes for first in range(0, N, lanes)]
