"""The unit that encodes finished polynomials."""

from typing import Any

from amaranth.hdl import Assert, Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.archs.keccak_bound.operands import HALF_LANES
from kyberbench.archs.keccak_bound.segments import LANES, SEGMENT_WORD_BITS
from kyberbench.common.arith.modular import add_mod
from kyberbench.common.codec.encoder import Encoder
from kyberbench.common.interfaces import coefficients
from kyberbench.common.kem.front_end.layout import encoded_widths
from kyberbench.common.params import WORD_BITS, Scheme
from kyberbench.common.streams.pipeline import delay, one_of, register, select


def compressed_widths(scheme: Scheme) -> list[int]:
    return encoded_widths(scheme)[1:]


class Encoders(wiring.Component):
    """Packs a `key` polynomial uncompressed, or compresses `inverted` + `addend` to `width`.

    Ports: `inverted` and `width` count while `addend` is valid. Both halves of such a polynomial
    arrive side by side, and their encoded words alternate on `o`.

    Latency: two cycles from the key word that completes an output word. A compressed word takes
    `Encoder.latency` + 2, and one more in the high half.

    Limits: `o` can't stall, a key has no gap, and only one polynomial may be leaving at a time.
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
        sources = [self._pack_key(m)]
        sums = list(map(add_mod, self.inverted, self.addend.payload))
        for half, name in enumerate(("low", "high")):
            encoder = m.submodules[name] = Encoder(HALF_LANES, self.widths)
            word = Cat(sums[half * HALF_LANES :][:HALF_LANES])
            m.d.comb += [
                encoder.width.eq(delay(m, self.width, 1 + half, name="width")),
                encoder.i.valid.eq(delay(m, self.addend.valid, 1 + half, reset=True)),
                encoder.i.payload.eq(delay(m, word, 1 + half, name="sum")),
            ]
            sources.append((encoder.o.valid, encoder.o.payload))
        valid = Cat(valid for valid, _ in sources)
        m.d.sync += [
            self.o.valid.eq(valid.any()),
            Assert(sum(valid) <= 1, "the encoders take turns"),
        ]
        m.d.comb += self.o.payload.eq(register(m, one_of(sources), name="word"))
        return m

    def _pack_key(self, m: Module) -> tuple[Any, Any]:
        """Returns a valid flag and a word. The last three of every four inputs complete one."""
        phase, completes = Signal(2), Signal()
        m.d.sync += [phase.eq(phase + self.key.valid), completes.eq(self.key.valid & phase.any())]
        latest = register(m, self.key.payload, name="latest")
        window = Cat(register(m, latest, name="previous"), latest)
        words = [window[n * (WORD_BITS - SEGMENT_WORD_BITS) :][:WORD_BITS] for n in range(3)]
        return completes, select(register(m, (phase - 1)[:2], name="place"), words)
