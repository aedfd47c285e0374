"""Compress (FIPS 203, equation 4.7), from arithmetic shares to Boolean shares."""

from functools import partial
from typing import Any

from amaranth.hdl import Module, Mux
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.common.arith.modular import add_mod
from kyberbench.common.kem.microcoded import operations
from kyberbench.common.kem.microcoded.instructions import FORMAT
from kyberbench.common.masking.adder import MaskedAdder
from kyberbench.common.masking.shares import SHARES, reveal
from kyberbench.common.params import COEFF_BITS, Q
from kyberbench.common.streams.pipeline import delay, one_of, register
from kyberbench.common.streams.rom import tabulate

# Compress to d bits is exact with d + 13, and d is at most 11.
FRACTION_BITS = 24
GUARD_BITS = 4
HALF_BITS = COEFF_BITS // 2
COEFFICIENTS = data.ArrayLayout(COEFF_BITS, 2)


def fraction(half: int, value: int) -> int:
    """The lower or upper `half` of a coefficient over q, with `GUARD_BITS` more than are kept."""
    scaled = value << half * HALF_BITS + FRACTION_BITS + GUARD_BITS
    rounding = 0 if half else 1 << GUARD_BITS - 1
    return ((scaled + Q // 2) // Q + rounding) % (1 << FRACTION_BITS + GUARD_BITS)


class Compressor(wiring.Component):
    """Turns each share into a fraction of q. The top d bits of their sum are Compress to d bits.

    Ports:
    - `format` is that of the encoder, for one of `widths`. With 12 bits, the coefficient is part of
      a key that leaves the core. It is joined, and leaves as share 0.
    - `masks` and `fresh` need new random bits in each cycle until the last result.

    Latency: 28 cycles, or two with 12 bits.
    """

    def __init__(self, widths: set[int]) -> None:
        self.widths = sorted(widths - {COEFF_BITS})
        values = stream.Signature(COEFFICIENTS, always_ready=True)
        super().__init__(
            {
                "format": In(FORMAT),
                "i": In(values),
                "masks": In(FRACTION_BITS),
                "fresh": In(FRACTION_BITS - 1),
                "o": Out(values),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.adder = adder = MaskedAdder(FRACTION_BITS, kept=max(self.widths))
        m.d.comb += [adder.masks.eq(self.masks), adder.fresh.eq(self.fresh)]
        is_width = {
            bits: register(
                m, self.format.mask == operations.encode(bits).format.mask, name="is_width"
            )
            for bits in (*self.widths, COEFF_BITS)
        }
        joins, compresses = (
            self.i.valid & is_width[COEFF_BITS],
            self.i.valid & ~is_width[COEFF_BITS],
        )

        half = one_of((is_width[bits], 1 << FRACTION_BITS - 1 - bits) for bits in self.widths)
        for n in SHARES:
            # Between coefficients the adder gets zeros, so it holds no secret when it rests.
            share = register(m, Mux(compresses, self.i.payload[n], 0), name=f"share{n}")
            parts = [
                register(m, tabulate(m, partial(fraction, h), part), name=f"part{n}")
                for h, part in enumerate((share[:HALF_BITS], share[HALF_BITS:]))
            ]
            scaled = (parts[0] + parts[1])[GUARD_BITS:] + (0 if n else half)
            m.d.comb += adder.addends[n].eq(register(m, scaled[:FRACTION_BITS], name=f"scaled{n}"))
        arrives = delay(m, compresses, 3 + adder.latency, name="arrives", reset=True)

        whole = register(m, add_mod(*reveal(m, self.i.payload, joins, name="joined")), name="whole")
        for n in SHARES:
            compressed = one_of((is_width[bits], adder.sum[n][-bits:]) for bits in self.widths)
            m.d.comb += self.o.payload[n].eq(compressed if n else compressed | whole)
        m.d.comb += self.o.valid.eq(arrives | delay(m, joins, 2, name="joins", reset=True))
        return m
