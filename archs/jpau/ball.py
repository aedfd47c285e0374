"""The sampler of ML-DSA's challenge."""

from typing import Any

from amaranth.hdl import Cat, Const, Module, ResetInserter, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from kyberbench.archs.jpau.rings import DILITHIUM, ELEMENT_BITS
from kyberbench.archs.jpau.units import elements
from kyberbench.common.params import WORD_BITS, WORD_BYTES, N
from kyberbench.common.signatures import ML_DSA
from kyberbench.common.streams.pipeline import select
from kyberbench.common.streams.storage import memory

# A stored coefficient has a bit for being non-zero, and then its sign.
_VALUES = [Const(DILITHIUM.factor(value), ELEMENT_BITS) for value in (0, 1, 0, -1)]


class BallSampler(wiring.Component):
    """SampleInBall (FIPS 204, algorithm 29), for the parameter set `ML_DSA[scheme]`.

    While `active`, it clears its memory, takes two cycles for each byte that it draws,
    and then gives `lanes` coefficients a cycle, in Montgomery form.
    """

    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(
            {
                "active": In(1),
                "scheme": In(range(len(ML_DSA))),
                "i": In(stream.Signature(WORD_BITS)),
                "o": Out(stream.Signature(elements(lanes), always_ready=True)),
            }
        )

    def elaborate(self, platform: Any) -> Any:
        m = Module()
        m.submodules.ball = ball = memory(2 * self.lanes, N // self.lanes, "distributed")
        read, write = ball.read_port(domain="comb"), ball.write_port(granularity=2)
        lane_bits = exact_log2(self.lanes)
        i, j, byte = Signal(range(N)), Signal(range(N)), Signal(range(WORD_BYTES))
        signs = Signal(WORD_BITS, reset_less=True)
        stored = [read.data.word_select(lane, 2) for lane in range(self.lanes)]
        m.d.comb += [
            read.addr.eq(j[lane_bits:]),
            self.o.payload.eq(Cat(select(each, _VALUES) for each in stored)),
        ]

        def store(index: Any, value: Any) -> None:
            m.d.comb += [
                write.addr.eq(index[lane_bits:]),
                write.en.eq(Const(1) << index[:lane_bits]),
                write.data.eq(value.replicate(self.lanes)),
            ]

        def draw() -> None:  # Lines 7 to 10.
            m.next = "draw"
            # Outside the test of `valid`, which would otherwise reach the sponge within the cycle.
            m.d.comb += self.i.ready.eq(byte.all())
            with m.If(self.i.valid):
                m.d.sync += [j.eq(self.i.payload.word_select(byte, 8)), byte.eq(byte + 1)]
                m.next = "move"

        with m.FSM():
            with m.State("clear"):
                m.d.comb += [write.addr.eq(j[lane_bits:]), write.en.eq(-1)]
                m.d.sync += j.eq(j + self.lanes)
                with m.If(j[lane_bits:].all()):
                    m.next = "signs"
            with m.State("signs"):
                first = select(self.scheme, [Const(N - each.tau) for each in ML_DSA])
                m.d.comb += self.i.ready.eq(1)
                m.d.sync += [signs.eq(self.i.payload), i.eq(first)]
                with m.If(self.i.valid):
                    m.next = "draw"
            with m.State("draw"):
                draw()
            with m.State("move"):  # Line 11. If j is refused, a later one writes c[i] again.
                store(i, select(j[:lane_bits], stored))
                m.next = "draw"
                with m.If(j <= i):
                    m.next = "sign"
            with m.State("sign"):  # Line 12.
                store(j, Cat(1, signs[0]))
                m.d.sync += [signs.eq(signs >> 1), i.eq(i + 1)]
                with m.If(i.all()):
                    m.d.sync += j.eq(0)
                    m.next = "give"
                with m.Else():
                    draw()
            with m.State("give"):
                m.d.comb += self.o.valid.eq(1)
                m.d.sync += j.eq(j + self.lanes)
        return ResetInserter(~self.active)(m)
