"""The units that encode finished polynomials and write them to the store."""

from typing import Any

from amaranth.hdl import Assert, Cat, Const, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.archs.keccak_bound.multiplier import LANES
from kyberbench.archs.keccak_bound.operands import HALF_LANES, half_words
from kyberbench.common.arith.modular import add_mod
from kyberbench.common.codec.encoder import Encoder
from kyberbench.common.codec.packing import Packer
from kyberbench.common.front_end.layout import Layout
from kyberbench.common.front_end.writer import Writer
from kyberbench.common.interfaces import coefficients
from kyberbench.common.params import COEFF_BITS, WORD_BITS, Scheme
from kyberbench.common.streams.pipeline import delay, one_of, register, select


def compressed_widths(scheme: Scheme) -> list[int]:
    return [scheme.du, scheme.dv, 1]


class Encoders(wiring.Component):
    """Packs a `key` polynomial uncompressed, or compresses `inverted` + `addend` to `width`.

    Ports: `inverted` and `width` count while `addend` is valid. Both halves of such a polynomial
    arrive side by side, and their encoded words alternate on `o`.

    Latency: three cycles from the key word that completes an output word. A compressed word takes
    `Encoder.latency` + 2, and one more in the high half.

    Limits: `o` can't stall, and only one polynomial may be leaving at a time.
    """

    def __init__(self, scheme: Scheme) -> None:
        self.widths = compressed_widths(scheme)
        words = stream.Signature(coefficients(LANES), always_ready=True)
        super().__init__(
            {
                "key": In(words),
                "inverted": In(coefficients(LANES)),
                "addend": In(words),
                "width": In(range(len(self.widths))),
                "o": Out(stream.Signature(WORD_BITS, always_ready=True)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.packer = packer = Packer([LANES * COEFF_BITS])
        m.d.comb += [packer.i.valid.eq(self.key.valid), packer.i.payload.eq(self.key.payload)]
        sources = [packer.o]
        sums = list(map(add_mod, self.inverted, self.addend.payload))
        for half, name in enumerate(("low", "high")):
            encoder = m.submodules[name] = Encoder(HALF_LANES, self.widths)
            word = Cat(sums[half * HALF_LANES :][:HALF_LANES])
            m.d.comb += [
                encoder.width.eq(delay(m, self.width, 1 + half, name="width")),
                encoder.i.valid.eq(delay(m, self.addend.valid, 1 + half, reset=True)),
                encoder.i.payload.eq(delay(m, word, 1 + half, name="sum")),
            ]
            sources.append(encoder.o)
        m.d.sync += self.o.valid.eq(Cat(each.valid for each in sources).any())
        m.d.sync += Assert(sum(each.valid for each in sources) <= 1, "the encoders take turns")
        word = one_of((each.valid, each.payload) for each in sources)
        m.d.comb += self.o.payload.eq(register(m, word, name="word"))
        return m


class HalvesWriter(Writer):
    """A `Writer` for `Encoders`, which alternates between the halves of a compressed polynomial.

    For such a polynomial, `before_last` is the low half's last word.
    """

    def __init__(self, layout: Layout) -> None:
        compressed = layout.u[0], layout.v, layout.message
        self._distances = [1, *(half_words(region.bits) for region in compressed)]
        super().__init__(layout)

    def _address(self, m: Module, arrives: Any) -> Signal:
        step = self.control.step
        address, following = (Signal.like(step.first, reset_less=True) for _ in range(2))
        is_last = Signal(reset_less=True)
        distance = select(step.width, list(map(Const, self._distances)))
        with m.If(~self.control.active):
            m.d.sync += [address.eq(step.first), following.eq(step.first + distance), is_last.eq(0)]
        with m.Elif(arrives):
            m.d.sync += [
                address.eq(following),
                following.eq(address + Mux(step.width.any(), 1, 2)),
                is_last.eq(address == step.before_last),
            ]
        m.d.comb += self.control.finish.eq(arrives & is_last)
        return address
