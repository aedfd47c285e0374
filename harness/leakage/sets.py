"""Draws which copies of a core get the fixed secret in a batch, and which a random one.

Each batch has a draw of its own, so what a copy did before says nothing of its set.

Each of the first `TWINS` copies has a twin, which is in the other set and gets the same entropy.
A bit on which all twins agree does not depend on the secret, so the tests pass over it. If it
still differed between the sets in a share p of the traces, that would show with a chance of
1 - (1 - p)^256.
"""

from math import sqrt
from typing import NamedTuple, Self

import numpy as np

from kyberbench.harness.leakage.library import Array

TWINS = 256  # As in copies.h.
# With more traces than this, a test could find a bias that the twins might miss.
MOST_TRACES_WITH_TWINS = 50_000


def spread_of_scores(copies: int, size: int) -> float:
    """The most that a score's standard deviation can be without a leak, with `size` in each set.

    It is one, unless both twins of some pairs count. A share of a flag then differs in all those
    pairs, and not in half of them.
    """
    pairs = max(0, 2 * size - (copies - TWINS))
    return sqrt(1 + pairs / size)


class Sets(NamedTuple):
    """`is_fixed` is of every copy. `fixed` and `random` list those copies that the tests count."""

    is_fixed: Array
    fixed: Array
    random: Array

    @classmethod
    def drawn(cls, copies: int, size: int, rng: np.random.Generator) -> Self:
        first, rest = (rng.permutation(count) % 2 == 0 for count in (TWINS, copies - 2 * TWINS))
        is_fixed = np.concatenate([first, ~first, rest])
        fixed, random = (np.flatnonzero(is_fixed == each)[::-1][:size] for each in (True, False))
        return cls(is_fixed, fixed, random)

    def rows(self) -> Array:
        """A row for each set, with a bit for each copy."""
        members = [np.isin(range(len(self.is_fixed)), each) for each in (self.fixed, self.random)]
        return np.packbits(members, axis=1, bitorder="little")

    def split(self, values: Array) -> Array:
        """Turns the last axis, which has each copy, into one for the set and one for its traces."""
        return values[..., [self.fixed, self.random]]
