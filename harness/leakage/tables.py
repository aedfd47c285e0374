"""Builds lookup tables and products from the one operation of a logic netlist."""

from collections.abc import Sequence
from functools import cache

from kyberbench.harness.leakage.logic import LogicNetlist
from kyberbench.harness.netlist.cells import Bus

_AND, _SUM, _MAJORITY = 0b1000, 0b10010110, 0b11101000


class Tables:
    """It folds constants, and builds no table twice. A table's first input is its lowest."""

    def __init__(self, netlist: LogicNetlist) -> None:
        self._netlist, self._built = netlist, dict[tuple[int, ...], int]()

    def net(self, table: int, inputs: Sequence[int]) -> int:
        size = len(inputs)
        table &= _ones(size)
        for place, net in enumerate(inputs):
            halves = _cofactors(table, size, place)
            if net < 2 or halves[0] == halves[1]:
                return self.net(halves[net == 1], [*inputs[:place], *inputs[place + 1 :]])
        if size == 0 or (size, table) == (1, 0b10):
            return inputs[0] if size else table
        if (key := (table, *inputs)) not in self._built:
            self._built[key] = self._expand(table, inputs)
        return self._built[key]

    def product(self, a: Bus, b: Bus, width: int) -> Bus:
        """Both factors are signed."""
        a, b = ([*each, *[each[-1]] * width][:width] for each in (a, b))
        total = [0] * width
        for shift, factor in enumerate(b):
            carry = 0
            for place in range(shift, width):
                terms = total[place], self.net(_AND, [a[place - shift], factor]), carry
                total[place], carry = self.net(_SUM, terms), self.net(_MAJORITY, terms)
        return total

    def _expand(self, table: int, inputs: Sequence[int]) -> int:
        place, form, parts = _cheapest_expansion(table, len(inputs))
        select, others = inputs[place], [*inputs[:place], *inputs[place + 1 :]]
        first, second = (self.net(part, others) for part in parts)
        operands = {
            "mux": (select, first, second, second),
            "high": (1, select, second, 0) if first == 1 else (select, first, 0, second),
            "high, inverted": (select, first, 1, second),
            "low": (first, select, 1, second),
        }
        return self._netlist.add(*operands[form])


def _ones(size: int) -> int:
    return (1 << (1 << size)) - 1


@cache
def _cofactors(table: int, size: int, place: int) -> tuple[int, int]:
    """The tables of the other inputs while this one is low, and while it is high."""
    halves, low = [0, 0], (1 << place) - 1
    for row in range(1 << size):
        halves[row >> place & 1] |= (table >> row & 1) << (row >> 1 & ~low | row & low)
    return halves[0], halves[1]


@cache
def _cheapest_expansion(table: int, size: int) -> tuple[int, str, tuple[int, int]]:
    """By Shannon, or by Davio: one half, and what differs from it while an input is high or low."""
    choices = []
    for place in range(size):
        low, high = _cofactors(table, size, place)
        choices += [
            (place, "high", (low ^ high, low)),
            (place, "mux", (high, low)),
            (place, "low", (low ^ high, high)),
            (place, "high, inverted", (low ^ high ^ _ones(size - 1), low)),
        ]
    return min(choices, key=lambda choice: sum(_cost(part, size - 1) for part in choice[2]))


@cache
def _cost(table: int, size: int) -> int:
    """A guess at its operations, which is exact for small tables."""
    for place in range(size):
        low, high = _cofactors(table, size, place)
        if low == high:
            return _cost(low, size - 1)
    if size == 0 or (size, table) == (1, 0b10):
        return 0
    if size > 4:
        return 2 * size - 3
    return 1 + sum(_cost(part, size - 1) for part in _cheapest_expansion(table, size)[2])
