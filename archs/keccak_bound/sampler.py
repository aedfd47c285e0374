"""The unit that receives the sponge's output for matrix entries and noise."""

from typing import Any

from amaranth.hdl import Cat, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.archs.keccak_bound.memories import port
from kyberbench.archs.keccak_bound.multiplier import LANES, WORDS
from kyberbench.archs.keccak_bound.operands import OPERAND_WORDS
from kyberbench.archs.keccak_bound.products import MATRIX_SLOTS, polynomial_port
from kyberbench.common.codec.decoder import UNIFORM, Decoder
from kyberbench.common.control.sequencer import step_signature
from kyberbench.common.front_end.walk import span_layout, walk
from kyberbench.common.params import WORD_BITS
from kyberbench.common.streams.pipeline import delay, register

_STEP = data.StructLayout({**span_layout(OPERAND_WORDS), "uniform": 1, "slot": range(MATRIX_SLOTS)})


class Sampler(wiring.Component):
    """Samples a `uniform` polynomial into a `slot` of the matrix, or stores the bytes of noise.

    Noise stays in bytes because those leave the sponge in 16 cycles. Decoding would stall it for
    64.

    Ports: `i` and `stop` go to the sponge. `matrix` and `noise` are write ports of the memories of
    `Products` and `Operands`.

    Latency: noise takes a cycle a word, and a matrix entry a cycle for four candidates. The last
    word is written two cycles after the step's end at most.

    Limits: none on the number of candidates. `i` may pause at any time.
    """

    control: In(step_signature(_STEP))
    i: In(stream.Signature(WORD_BITS))
    stop: Out(1)
    noise: Out(port(OPERAND_WORDS, WORD_BITS))
    matrix: Out(polynomial_port(MATRIX_SLOTS))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.decoder = decoder = Decoder(LANES, [UNIFORM])
        step, active = self.control.step, self.control.active

        copies = active & ~step.uniform
        address, is_last = walk(m, self.control, copies & self.i.valid)
        m.d.sync += self.noise.en.eq(copies & self.i.valid)
        m.d.comb += [
            self.noise.addr.eq(register(m, address, name="address")),
            self.noise.data.eq(register(m, self.i.payload, name="word")),
        ]

        m.d.comb += [
            decoder.enable.eq(active & step.uniform),
            decoder.i.valid.eq(self.i.valid),
            decoder.i.payload.eq(self.i.payload),
            self.i.ready.eq(copies | decoder.i.ready),
            self.stop.eq(decoder.surplus),
            self.control.finish.eq((copies & self.i.valid & is_last) | decoder.surplus),
        ]

        index = Signal(range(WORDS))
        m.d.sync += index.eq(index + decoder.o.valid)
        m.d.comb += [
            self.matrix.en.eq(decoder.o.valid),
            self.matrix.addr.eq(Cat(index, delay(m, step.slot, 2, name="slot"))),
            self.matrix.data.eq(decoder.o.payload),
        ]
        return m
