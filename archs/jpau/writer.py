"""The unit that encodes polynomials into bytes, or sums their squares for Falcon's norm."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.archs.jpau.formats import FIELDS_WRITTEN, KYBER_WRITTEN, Codec, fields_a_cycle
from kyberbench.archs.jpau.isa import REGISTER_BITS
from kyberbench.archs.jpau.mover import CODEC_CONTROL
from kyberbench.archs.jpau.rings import FALCON
from kyberbench.archs.jpau.row_buffer import GROUP_READ_LATENCY, group_port
from kyberbench.common.arith.modular import at_least
from kyberbench.common.codec.encoder import Encoder
from kyberbench.common.codec.packing import Packer
from kyberbench.common.params import WORD_BITS
from kyberbench.common.streams.pipeline import delay, register, select


class Writer(wiring.Component):
    """Encodes a polynomial from the row buffer. A field is its element's low bits.

    Narrow fields go `lanes` elements a cycle, and the rest a pair a cycle.
    """

    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(
            {
                "control": In(CODEC_CONTROL),
                "i": Out(group_port(lanes, In)),
                "o": Out(stream.Signature(WORD_BITS, always_ready=True)),
                "norm": Out(REGISTER_BITS),
                "norm_read": In(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.kyber = kyber = Encoder(4, KYBER_WRITTEN)
        group, counts = (
            list(self.i.group),
            {n: fields_a_cycle(n, self.lanes) for n in FIELDS_WRITTEN},
        )
        chunks = [Cat(each[:bits] for each in group[:count]) for bits, count in counts.items()]
        m.submodules.packer = packer = Packer(list(map(len, chunks)))
        format, last, ended = self.control.format, self.i.last, Signal()
        narrow = sum(count > 2 for count in counts.values())
        m.d.sync += ended.eq(self.control.active & (ended | last))

        def arrives(codec: Codec, later: int = 0) -> Any:
            reads = self.i.advance & (format.codec == codec)
            return delay(m, reads, GROUP_READ_LATENCY + later, name="arrives", reset=True)

        m.d.comb += [
            self.i.advance.eq(self.control.active & ~ended),
            self.i.whole.eq((format.codec == Codec.FIELDS) & (format.index < narrow)),
            kyber.width.eq(format.index),
            kyber.i.valid.eq(arrives(Codec.KYBER)),
            kyber.i.payload.eq(Cat(group[:2])),
            packer.size.eq(format.index),
            packer.i.valid.eq(arrives(Codec.FIELDS, 1)),
            packer.i.payload.eq(register(m, select(format.index[:3], chunks), name="chunk")),
            self.o.valid.eq(kyber.o.valid | packer.o.valid),
            self.o.payload.eq(Mux(kyber.o.valid, kyber.o.payload, packer.o.payload)),
            self.control.done.eq(
                delay(m, self.i.advance & last, GROUP_READ_LATENCY + Encoder.latency, reset=True)
            ),
        ]

        squares = []
        for element in group[:2]:
            value = element[: FALCON.q.bit_length()]
            centred = Mux(at_least(value, FALCON.q // 2 + 1), FALCON.q - value, value)
            size = register(m, centred[: len(value) - 1], name="size")
            squares.append(register(m, size * size, name="square"))
        both, sums = register(m, sum(squares), name="squares"), arrives(Codec.FALCON, 3)
        with m.If(self.norm_read):
            m.d.sync += self.norm.eq(0)
        with m.Elif(sums & ~self.norm[-1]):
            m.d.sync += self.norm.eq(self.norm + both)
        return m
