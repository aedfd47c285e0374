"""The keccak-bound KEM.

              .-> sponge -> sampler -> matrix ------------.
              |                '-> operands -> transform -+-> vector -> products <-> sums
    i -> store -- c, m ------------^   |        |    ^-------------------'  ^ |
          | ^ '-- s, t ----------------|--------|---------------------------' |
    o <---' '--------- encoders <------+--------+-----------------------------'

After the sampler there is no handshake and no FIFO. A step starts when all its inputs are ready,
and then moves four coefficients in each of 64 cycles.
"""

from typing import Any

from amaranth.hdl import Assert, Cat, Module, Mux, Signal
from amaranth.lib import wiring

from kyberbench.archs.keccak_bound.ideas import ALL_IDEAS, Ideas
from kyberbench.archs.keccak_bound.multiplier import WORDS, swap_middle, transform
from kyberbench.archs.keccak_bound.ntt_writeback import NttWriteback
from kyberbench.archs.keccak_bound.operands import Operands
from kyberbench.archs.keccak_bound.products import Products
from kyberbench.archs.keccak_bound.program import KeccakBoundProgram
from kyberbench.archs.keccak_bound.results import Encoders, HalvesWriter
from kyberbench.archs.keccak_bound.sampler import Sampler
from kyberbench.common.control.sequencer import TOKEN_CYCLES
from kyberbench.common.front_end.core import FrontEnd
from kyberbench.common.front_end.layout import Layout
from kyberbench.common.interfaces import Command, KemCore
from kyberbench.common.params import Scheme
from kyberbench.common.pipelined.cursor import Cursor
from kyberbench.common.streams.pipeline import register


class KeccakBoundKem(KemCore):
    """The units of the diagram above. The assertions are the rules that they rely on."""

    def __init__(self, scheme: Scheme, ideas: Ideas = ALL_IDEAS) -> None:
        self.ideas = ideas
        super().__init__(scheme)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        scheme, ideas = self.scheme, self.ideas
        sampler, operands = Sampler(), Operands(scheme)
        writeback = NttWriteback(finishes_early=ideas.chains_steps)
        products = Products(Layout(scheme), ideas.product)
        m.submodules.transform = pipeline = transform(ideas.product)
        m.submodules.encoders = encoders = Encoders(scheme)
        front_end = FrontEnd(
            m, self, ideas.sponge(), "block", writer=HalvesWriter, ports=[products.store]
        )
        front_end.run(
            {
                "sampler": sampler,
                "operands": operands,
                "writeback": writeback,
                "products": products,
            },
            lambda command: KeccakBoundProgram(scheme, command, ideas),
        )
        wiring.connect(m, front_end.squeezed, sampler.i)
        wiring.connect(m, sampler.noise, operands.noise)
        wiring.connect(m, sampler.matrix, products.matrix)
        wiring.connect(m, front_end.writer.write, operands.stored)
        wiring.connect(m, writeback.vector, products.vector)
        wiring.connect(m, writeback.sums, products.sums)
        wiring.connect(m, operands.addend, encoders.addend)
        wiring.connect(m, encoders.o, front_end.writer.encoder)

        # A row can't stall, so the transform must be able to change direction before it arrives.
        soonest_row = pipeline.latency - writeback.notice_cycles + TOKEN_CYCLES + products.latency
        assert soonest_row >= WORDS + pipeline.turnaround

        generates = register(m, front_end.command == Command.KEYGEN, name="generates")
        forward, row, inverts = operands.forward, products.o, Signal()
        results = swap_middle(pipeline.o.payload.as_value())
        m.d.comb += [
            front_end.stop.eq(sampler.stop),
            front_end.unreduced.eq(products.unreduced),
            operands.copies_ciphertext.eq(register(m, front_end.decapsulates, name="decapsulates")),
            inverts.eq(row.valid & ~generates),
            pipeline.i.valid.eq(forward.valid | inverts),
            pipeline.i.payload.inverse.eq(inverts),
            pipeline.i.payload.a.eq(swap_middle(Mux(forward.valid, forward.payload, row.payload))),
            writeback.i.eq(results),
            writeback.announced.eq(
                _delay_valid(m, forward.valid, pipeline.latency - writeback.notice_cycles)
            ),
            operands.reads_addend.eq(
                _delay_valid(m, inverts, pipeline.latency - operands.addend_latency)
            ),
            encoders.inverted.eq(results),
            encoders.width.eq(operands.width),
            encoders.key.valid.eq(writeback.o.valid | (row.valid & generates)),
            encoders.key.payload.eq(Mux(writeback.o.valid, writeback.o.payload, row.payload)),
        ]
        is_inverted = pipeline.o.valid & pipeline.inverted
        m.d.sync += [
            Assert(~(forward.valid & inverts), "the transform gets one polynomial at a time"),
            Assert(pipeline.i.ready | ~pipeline.i.valid, "the transform has turned round in time"),
            Assert(operands.addend.valid == is_inverted, "an inverse NTT meets its addend"),
            Assert(~(writeback.o.valid & row.valid & generates), "s and t take turns to be packed"),
        ]

        inside = _delay_valid(m, pipeline.i.valid, WORDS)
        working = products.control.active, pipeline.i.valid, inside, pipeline.o.valid
        m.d.comb += [
            self.activity.sampler.eq(sampler.i.valid & sampler.control.active),
            self.activity.multiplier.eq(Cat(working).any()),
        ]
        return m


def _delay_valid(m: Module, valid: Any, cycles: int) -> Any:
    """Delays `valid` by `cycles`. It must be high for a whole polynomial at a time."""
    cursor = Cursor(m, valid, WORDS)
    for left in range(cycles, 0, -WORDS):
        cursor = cursor.later(min(left, WORDS))
    return cursor.valid
