"""The arithmetic of keccak-bound, from the samplers to the encoders.

It has no handshake and no FIFO. A step starts when all its inputs are ready, and then each segment
moves four coefficients in every cycle.
"""

from collections.abc import Sequence
from typing import Any

from amaranth.hdl import Assert, Cat, Module, Mux, Signal
from amaranth.lib import wiring

from kyberbench.archs.keccak_bound.encoders import Encoders
from kyberbench.archs.keccak_bound.layout import KeccakBoundLayout
from kyberbench.archs.keccak_bound.multiplier import swap_middle
from kyberbench.archs.keccak_bound.ntt_writeback import NttWriteback
from kyberbench.archs.keccak_bound.operands import Operands
from kyberbench.archs.keccak_bound.optimisations import Optimisations
from kyberbench.archs.keccak_bound.products import Products, matrix_slots
from kyberbench.archs.keccak_bound.sampler import Sampler
from kyberbench.archs.keccak_bound.segments import SEGMENT_WORD_BITS, Lockstep, split
from kyberbench.common.interfaces import Command
from kyberbench.common.kem.control.sequencer import TOKEN_CYCLES
from kyberbench.common.kem.front_end.core import FrontEnd
from kyberbench.common.params import Scheme
from kyberbench.common.pipelined.cursor import Cursor
from kyberbench.common.streams.pipeline import register

SAMPLERS = "sampler", "second_sampler"


class Datapath:
    """Builds the arithmetic into `m`, with as many samplers and segments as there are `copies`.

    The KEM runs `units`, feeds `samplers` from its sponges, lets `key_readers` read the store, and
    takes the words of `encoded`. The assertions are the rules that the units rely on.
    """

    def __init__(
        self, m: Module, scheme: Scheme, optimisations: Optimisations, copies: int = 1
    ) -> None:
        self._m, segments = m, split(copies)
        self._words = segments[0].words
        self.samplers = [Sampler(optimisations.uniform(), matrix_slots(copies)) for _ in segments]
        self._operands = [Operands(scheme, segment) for segment in segments]
        self._writebacks = [
            NttWriteback(each, finishes_early=optimisations.chains_steps) for each in segments
        ]
        self._products = [
            Products(KeccakBoundLayout(scheme), optimisations.product, each) for each in segments
        ]
        self._encoders = [Encoders(scheme) for _ in segments]
        m.submodules.transform = self._transform = optimisations.transform(
            optimisations.product, copies
        )
        for n, encoders in enumerate(self._encoders):
            m.submodules[f"encoders{n}"] = encoders

        self.key_readers = [each.store for each in self._products]
        self.encoded = [each.o for each in self._encoders]
        self.units = {
            **dict(zip(SAMPLERS, self.samplers, strict=False)),
            "operands": Lockstep(self._operands),
            "writeback": Lockstep(self._writebacks),
            "products": Lockstep(self._products),
        }

    def connect(self, front_end: FrontEnd, activity: Any) -> None:
        m, pipeline = self._m, self._transform
        operands, writeback, products = self._operands[0], self._writebacks[0], self._products[0]
        # A row can't stall, so the transform must be able to change direction before it arrives.
        soonest_row = pipeline.latency - writeback.notice_cycles + TOKEN_CYCLES + products.latency
        assert soonest_row >= self._words + pipeline.turnaround

        generates = register(m, front_end.command == Command.KEYGEN, name="generates")
        decapsulates = register(m, front_end.decapsulates, name="decapsulates")
        transforms, inverts = operands.forward.valid, Signal()
        announced = self._later(transforms, pipeline.latency - writeback.notice_cycles)
        reads_addend = self._later(inverts, pipeline.latency - operands.addend_latency)
        m.d.comb += [
            inverts.eq(products.o.valid & ~generates),
            pipeline.i.valid.eq(transforms | inverts),
            pipeline.i.payload.inverse.eq(inverts),
            front_end.unreduced.eq(Cat(each.unreduced for each in self._products).any()),
        ]
        for each in self._operands:
            wiring.connect(m, front_end.writer.write, each.stored)
            m.d.comb += [
                each.copies_ciphertext.eq(decapsulates),
                each.reads_addend.eq(reads_addend),
            ]
        m.d.comb += [each.announced.eq(announced) for each in self._writebacks]
        for segment in range(len(self._operands)):
            self._connect_segment(segment, generates)

        is_inverted = pipeline.o.valid & pipeline.inverted
        packs_both = writeback.o.valid & products.o.valid & generates
        m.d.sync += [
            Assert(~(transforms & inverts), "the transform gets one polynomial at a time"),
            Assert(pipeline.i.ready | ~pipeline.i.valid, "the transform has turned round in time"),
            Assert(operands.addend.valid == is_inverted, "an inverse NTT meets its addend"),
            Assert(~packs_both, "s and t take turns to be packed"),
        ]

        inside = self._later(pipeline.i.valid, self._words)
        working = products.control.active, pipeline.i.valid, inside, pipeline.o.valid
        m.d.comb += [
            activity.sampler.eq(Cat(s.i.valid & s.control.active for s in self.samplers).any()),
            activity.multiplier.eq(Cat(working).any()),
        ]

    def _connect_segment(self, n: int, generates: Any) -> None:
        m, pipeline = self._m, self._transform
        units: Sequence[Any] = self._operands, self._writebacks, self._products, self._encoders
        operands, writeback, products, encoders = (copies[n] for copies in units)
        for sampler, noise, matrix in zip(
            self.samplers, operands.noise, products.matrix, strict=True
        ):
            wiring.connect(m, sampler.noise, noise)
            wiring.connect(m, sampler.matrix, matrix)
        wiring.connect(m, writeback.vector, products.vector)
        wiring.connect(m, writeback.sums, products.sums)
        wiring.connect(m, operands.addend, encoders.addend)

        forward, row = operands.forward, products.o
        entering = swap_middle(Mux(forward.valid, forward.payload, row.payload))
        results = swap_middle(pipeline.o.payload.as_value().word_select(n, SEGMENT_WORD_BITS))
        m.d.comb += [
            pipeline.i.payload.a.as_value().word_select(n, SEGMENT_WORD_BITS).eq(entering),
            writeback.i.eq(results),
            encoders.inverted.eq(results),
            encoders.width.eq(operands.width),
            encoders.key.valid.eq(writeback.o.valid | (row.valid & generates)),
            encoders.key.payload.eq(Mux(writeback.o.valid, writeback.o.payload, row.payload)),
        ]

    def _later(self, valid: Any, cycles: int) -> Any:
        """Delays `valid` by `cycles`. It must be high for a whole polynomial at a time."""
        cursor = Cursor(self._m, valid, self._words)
        for left in range(cycles, 0, -self._words):
            cursor = cursor.later(min(left, self._words))
        return cursor.valid
