"""Converts a bit from Boolean shares to arithmetic shares modulo q."""

from typing import Any

from amaranth.hdl import Module, Mux
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.common.arith.modular import add_mod, sub_mod
from kyberbench.common.masking.shares import share_register
from kyberbench.common.params import COEFF_BITS
from kyberbench.common.streams.pipeline import register


class BitConverter(wiring.Component):
    """Gives two `terms` whose sum is the bit, or its negative if it `subtracts`.

    The bit is b0 + (1 - 2 b0) b1. Share 1 hides b1 under a random r, as t = r + b1. Then the terms
    are b0 + (1 - 2 b0) t and -(1 - 2 b0) r, and no logic sees both t and r.

    Ports: `uniform` needs a new value below q for each bit.

    Latency: two cycles.
    """

    latency = 2

    valid: In(1)
    bit: In(2)
    subtracts: In(1)
    uniform: In(COEFF_BITS)
    terms: Out(data.ArrayLayout(COEFF_BITS, 2))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        valid, b0, b1 = self.valid, self.bit[0], self.bit[1]
        hidden = share_register(m, add_mod(self.uniform, b1), 0, name="hidden", enable=valid)
        mask = register(m, self.uniform, name="mask", enable=valid)
        negates = register(m, b0 ^ self.subtracts, name="negates", enable=valid)
        b0, valid = register(m, b0, name="bit", enable=valid), register(m, valid, name="converts")
        terms = (
            sub_mod(Mux(negates, b0, hidden), Mux(negates, hidden, b0)),
            sub_mod(Mux(negates, mask, 0), Mux(negates, 0, mask)),
        )
        for n, term in enumerate(terms):
            m.d.comb += self.terms[n].eq(share_register(m, term, n, name=f"term{n}", enable=valid))
        return m
