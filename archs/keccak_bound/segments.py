"""How copies of the datapath divide a polynomial between them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Module
from amaranth.lib import wiring

from kyberbench.common.params import COEFF_BITS, N

LANES = 4
SEGMENT_WORD_BITS = LANES * COEFF_BITS
WORDS = N // LANES


@dataclass(frozen=True)
class Segment:
    """The consecutive words of each polynomial that one of `count` copies of a unit works on."""

    index: int = 0
    count: int = 1

    @property
    def words(self) -> int:
        return WORDS // self.count

    def start(self, size: int) -> int:
        """Where the segment starts, in something that has `size` items for a whole polynomial."""
        return size * self.index // self.count


WHOLE = Segment()


def split(count: int) -> list[Segment]:
    return [Segment(index, count) for index in range(count)]


class Lockstep(wiring.Component):
    """Copies of a unit that run the same steps in the same cycles, under one sequencer."""

    def __init__(self, copies: Sequence[Any]) -> None:
        self.copies, self.settle = copies, getattr(copies[0], "settle", 0)
        super().__init__({"control": copies[0].signature.members["control"]})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        for n, copy in enumerate(self.copies):
            m.submodules[f"segment{n}"] = copy
            for port in ("step", "active", "started"):
                m.d.comb += getattr(copy.control, port).eq(getattr(self.control, port))
        m.d.comb += self.control.finish.eq(self.copies[0].control.finish)
        return m
