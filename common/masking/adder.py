"""Converts arithmetic shares modulo a power of two into Boolean shares."""

from typing import Any

from amaranth.hdl import Cat, Const, Module
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.common.masking.shares import masked_and, share_register
from kyberbench.common.streams.pipeline import delay, register


class MaskedAdder(wiring.Component):
    """Gives Boolean shares of the upper `kept` bits of the sum of the two `addends`.

    The carry ripples through a masked AND gate in each cycle. A sum can start in every cycle.

    Ports: `masks` and `fresh` need new random bits in each cycle in which a sum is on its way.

    Latency: `width` + 1 cycles.
    """

    def __init__(self, width: int, kept: int) -> None:
        self.width, self.kept, self.latency = width, kept, width + 1
        super().__init__(
            {
                "addends": In(data.ArrayLayout(width, 2)),
                "masks": In(width),
                "fresh": In(width - 1),
                "sum": Out(data.ArrayLayout(kept, 2)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        carry: list[Any] = [Const(0), Const(0)]
        sums: list[list[Any]] = [[], []]
        for place in range(self.width):
            a, b = (delay(m, each[place], place, name="waiting") for each in self.addends)
            # The two shares of a XOR b, which says whether a carry passes through.
            passes = [
                share_register(m, bit ^ self.masks[place], n, name=f"passes{n}")
                for n, bit in enumerate((a, b))
            ]
            if place >= self.width - self.kept:
                for n, bits in enumerate(sums):
                    bits.append(delay(m, passes[n] ^ carry[n], self.width - place, name=f"sum{n}"))
            if place < self.width - 1:
                # The next carry is a XOR (passes AND (a XOR carry)), and a is all in share 0.
                a = register(m, a, name="waiting")
                differs = a ^ carry[0], carry[1]
                carry = masked_and(
                    m, passes, differs, self.fresh[place], name="carry", addend=(a, 0), mixes=3
                )
        m.d.comb += [share.eq(Cat(bits)) for share, bits in zip(self.sum, sums, strict=True)]
        return m
