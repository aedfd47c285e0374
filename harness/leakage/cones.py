"""The sets of register bits that probes on a netlist's nets may see through glitches."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from kyberbench.harness.leakage.library import Array
from kyberbench.harness.leakage.logic import places_of_ones


class Cones:
    """Takes the cone of each net, as a number with a bit for each probed bit, and the net's name.

    Nets with the same cone share it, and `nets` counts them. The narrowest cones come first.
    """

    def __init__(self, of_nets: Iterable[tuple[int, str]]) -> None:
        names, counts = dict[int, str](), Counter[int]()
        for cone, name in of_nets:
            names.setdefault(cone, name)
            counts[cone] += 1
        self._cones = sorted(filter(None, names), key=int.bit_count)
        self.names = [names[cone] for cone in self._cones]
        self.nets = np.array([counts[cone] for cone in self._cones])
        self._bits = [list(places_of_ones(cone)) for cone in self._cones]
        self._cones_with = Counter[int]()
        for number, bits in enumerate(self._bits):
            for bit in bits:
                self._cones_with[bit] |= 1 << number

    def narrowest_with(self, bits: Iterable[int], after: int = -1) -> int | None:
        """The first cone that has all of these bits, past the number `after`."""
        cones = -1 << after + 1
        for bit in bits:
            cones &= self._cones_with[bit]
        return next(places_of_ones(cones), None)

    def encoded(self) -> Array:
        """As glitch_test.h reads them. A cone that no other contains names itself as the next."""
        words = [len(self._bits)]
        for number, bits in enumerate(self._bits):
            words += [self.narrowest_with(bits, number) or number, len(bits), *bits]
        return np.array(words, np.uint32)
