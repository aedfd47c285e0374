"""The decoder of Falcon's encodings, which are MSB first (its specification, section 3.11)."""

from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.archs.jpau.isa import MEMORY_BYTES
from kyberbench.archs.jpau.rings import ELEMENT_BITS, FALCON, MAX_LAYERS
from kyberbench.common.arith.modular import at_least
from kyberbench.common.params import WORD_BITS
from kyberbench.common.streams.pipeline import register

_LOW_BITS = 7
_HIGH_BITS = 4  # The reference code refuses a coefficient above 2047.


class FalconReader(wiring.Component):
    """Decodes the 2^`layers` coefficients of a key or `compressed` signature at `address`.

    A key's coefficients have 14 bits. A signature's have a sign, seven low bits, and the rest in
    unary. No input makes a coefficient longer than 24 bits.

    `malformed` pulses for a coefficient that is too large, a negative zero, or a set bit in the
    rest of the last byte. `end` is the address after the last byte used.
    """

    active: In(1)
    compressed: In(1)
    layers: In(range(MAX_LAYERS + 1))
    address: In(range(MEMORY_BYTES))
    i: In(stream.Signature(WORD_BITS))
    o: Out(stream.Signature(signed(ELEMENT_BITS), always_ready=True))
    malformed: Out(1)
    end: Out(range(MEMORY_BYTES))

    def __init__(self) -> None:
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        # `window` holds two bytes, with `used` bits consumed. `at` is the next byte's address.
        window, used, at = Signal(16), Signal(3), Signal.like(self.address)
        ahead, takes = (window << used)[8:16], Signal(range(9))
        after = used + takes
        moves = self.active & self.i.valid
        m.d.comb += self.i.ready.eq(self.active & after[3] & at[:3].all())
        with m.If(moves):
            m.d.sync += used.eq(after)
        with m.If(moves & after[3]):
            m.d.sync += [
                window.eq(Cat(self.i.payload.word_select(at[:3], 8), window)),
                at.eq(at + 1),
            ]

        first, high, left = Signal(8), Signal(_HIGH_BITS), Signal(range((1 << MAX_LAYERS) + 1))
        value, negative, gives, faulty = Signal(14), Signal(), Signal(), Signal()
        m.d.sync += [gives.eq(0), faulty.eq(0)]

        def give(magnitude: Any, sign: Any) -> None:
            m.d.sync += [value.eq(magnitude), negative.eq(sign), gives.eq(1), left.eq(left - 1)]
            m.next = "first"

        with m.FSM():
            with m.State("idle"):
                m.d.sync += [used.eq(0), at.eq(self.address), left.eq(Const(1) << self.layers)]
                with m.If(self.active):
                    m.next = "fill"
            for state, following in (("fill", "fill more"), ("fill more", "first")):
                with m.State(state):
                    m.d.comb += takes.eq(8)
                    with m.If(moves):
                        m.next = following
            with m.State("first"):
                m.d.comb += takes.eq(Mux(self.compressed, 1 + _LOW_BITS, _LOW_BITS))
                m.d.sync += [first.eq(ahead), high.eq(0)]
                with m.If(left == 0):
                    rest = (window[8:] << used)[:8]
                    m.d.sync += [
                        faulty.eq(used.any() & rest.any()),
                        self.end.eq(at - 2 + used.any()),
                    ]
                    m.next = "ended"
                with m.Elif(moves):
                    m.next = "second"
            with m.State("second"):
                m.d.comb += takes.eq(Mux(self.compressed, 1, _LOW_BITS))
                with m.If(moves & ~self.compressed):
                    give(Cat(ahead[1:], first[1:]), 0)
                with m.Elif(moves & (ahead[-1] | high.all())):
                    give(Cat(first[:_LOW_BITS], high), first[-1])
                    m.d.sync += faulty.eq(~ahead[-1])
                with m.Elif(moves):
                    m.d.sync += high.eq(high + 1)
            with m.State("ended"), m.If(~self.active):
                m.next = "idle"

        refused = at_least(value, FALCON.q) | (negative & (value == 0))
        m.d.sync += [self.o.valid.eq(gives), self.malformed.eq(faulty | (gives & refused))]
        m.d.comb += self.o.payload.eq(register(m, Mux(negative, -value, value), name="signed"))
        return m
