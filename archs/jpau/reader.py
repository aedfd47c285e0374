"""The unit that decodes and samples polynomials from bytes."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.archs.jpau.ball import BallSampler
from kyberbench.archs.jpau.falcon_reader import FalconReader
from kyberbench.archs.jpau.formats import FIELDS_READ, KYBER_READ, Codec, Sampled, fields_a_cycle
from kyberbench.archs.jpau.isa import MEMORY_BYTES, RING
from kyberbench.archs.jpau.mover import CODEC_CONTROL
from kyberbench.archs.jpau.rings import DILITHIUM, ELEMENT_BITS, FALCON
from kyberbench.archs.jpau.row_buffer import group_port
from kyberbench.archs.jpau.units import elements
from kyberbench.common.arith.modular import at_least
from kyberbench.common.codec.decoder import Decoder
from kyberbench.common.codec.packing import Unpacker
from kyberbench.common.params import WORD_BITS
from kyberbench.common.streams.pipeline import delay, register, select
from kyberbench.common.streams.rom import tabulate

_SAMPLED_BITS = {Sampled.UNIFORM: 24, Sampled.ETA_2: 4, Sampled.ETA_4: 4, Sampled.POINT: 16}


class Reader(wiring.Component):
    """Decodes or samples a polynomial for the row buffer.

    Narrow fields and the challenge go `lanes` elements a cycle. The rest go a pair a cycle: but for
    the secrets' nibbles, that is all that a word of the bus holds.

    `malformed` pulses for an invalid field. Only Kyber's decoder stops exactly at a polynomial's
    last word. The others may consume a few more.
    """

    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(
            {
                "ring": In(RING),
                "control": In(CODEC_CONTROL),
                "i": In(stream.Signature(WORD_BITS)),
                "o": Out(group_port(lanes, Out)),
                "malformed": Out(1),
                "falcon_end": Out(range(MEMORY_BYTES)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        format = self.control.format
        sizes = [fields_a_cycle(bits, self.lanes) * bits for bits in FIELDS_READ]
        sizes += [2 * bits for bits in _SAMPLED_BITS.values()]
        m.submodules.kyber = kyber = Decoder(4, KYBER_READ)
        m.submodules.unpacker = unpacker = Unpacker(sizes)
        m.submodules.falcon = falcon = FalconReader()
        m.submodules.ball = ball = BallSampler(self.lanes)
        decoded = Signal()
        runs = self.control.active & ~self.control.done

        def chosen(*codecs: Codec) -> Any:
            is_chosen = format.codec.as_value().matches(*(each.value for each in codecs))
            return delay(m, runs & is_chosen, 1, name="chosen", reset=True)

        by_kyber, by_fields = chosen(Codec.KYBER), chosen(Codec.FIELDS, Codec.SAMPLED)
        rejects = register(m, format.codec == Codec.SAMPLED, name="rejects")
        m.d.sync += decoded.eq(by_kyber & (decoded | kyber.done))
        for part in (kyber, unpacker, falcon, ball):
            m.d.comb += [part.i.valid.eq(self.i.valid), part.i.payload.eq(self.i.payload)]
        m.d.comb += [
            self.i.ready.eq(kyber.i.ready | unpacker.i.ready | falcon.i.ready | ball.i.ready),
            kyber.format.eq(format.index),
            kyber.enable.eq(by_kyber & ~decoded),
            unpacker.size.eq(
                format.index + Mux(format.codec == Codec.SAMPLED, len(FIELDS_READ), 0)
            ),
            unpacker.take.eq(by_fields),
            unpacker.flush.eq(~by_fields),
            ball.active.eq(chosen(Codec.BALL)),
            ball.scheme.eq(format.index),
            falcon.active.eq(chosen(Codec.FALCON)),
            falcon.compressed.eq(format.index[0]),
            falcon.layers.eq(self.ring.layers),
            falcon.address.eq(self.control.address),
            self.falcon_end.eq(falcon.end),
            self.malformed.eq(kyber.unreduced | falcon.malformed),
        ]

        values, accepted = Signal(elements(self.lanes), reset_less=True), Signal(2)
        for n in range(2):
            value, allowed = _candidate(m, unpacker.o.payload, n, format.index, rejects)
            m.d.sync += [
                values[n].eq(value),
                accepted[n].eq(unpacker.o.valid & allowed & by_fields),
            ]
        narrow = [bits for bits in FIELDS_READ if fields_a_cycle(bits, self.lanes) > 2]
        for n in range(2, self.lanes):
            fields = [unpacker.o.payload.word_select(n, bits) for bits in narrow]
            m.d.sync += values[n].eq(select(format.index[:3], fields))
        is_narrow = (format.codec == Codec.FIELDS) & (format.index < len(narrow))
        m.d.sync += self.o.whole.eq(is_narrow | (format.codec == Codec.BALL))
        with m.If(ball.o.valid & ball.active):
            m.d.sync += [values.eq(ball.o.payload), accepted.eq(0b11)]
        with m.If(falcon.o.valid):
            m.d.sync += [values[0].eq(falcon.o.payload), accepted.eq(1)]

        # Packs the accepted elements into pairs. An odd one waits for the next.
        waiting, waits = Signal(ELEMENT_BITS, reset_less=True), Signal()
        arrived, count = Mux(accepted[0], values[0], values[1]), waits + accepted[0] + accepted[1]
        pair = Cat(Mux(waits, waiting, arrived), Mux(waits, arrived, values[1]))
        with m.If(accepted.any()):
            m.d.sync += waiting.eq(Mux(accepted[1], values[1], values[0]))
        m.d.sync += [
            waits.eq(count[0] & runs),
            self.o.advance.eq((count[1] | kyber.o.valid) & runs),
        ]
        group = Cat(Mux(by_kyber, kyber.o.payload, pair), *list(values)[2:])
        m.d.comb += [
            self.o.group.eq(register(m, group, name="group")),
            self.control.done.eq(self.o.advance & self.o.last),
        ]
        return m


def _candidate(m: Module, chunk: Any, n: int, index: Any, rejects: Any) -> tuple[Any, Any]:
    """Field `n` of a chunk as an element, and whether it is accepted."""
    fields = {kind: chunk.word_select(n, bits) for kind, bits in _SAMPLED_BITS.items()}
    uniform, nibble = fields[Sampled.UNIFORM][: DILITHIUM.q.bit_length()], fields[Sampled.ETA_2]
    point = Cat(fields[Sampled.POINT][8:], fields[Sampled.POINT][:8])
    sampled = [uniform, tabulate(m, lambda value: value % 5, nibble), nibble, point]
    limits = [(uniform, DILITHIUM.q), (nibble, 15), (nibble, 9), (point, 5 * FALCON.q)]
    plain = select(index[:3], [chunk.word_select(n, bits) for bits in FIELDS_READ])
    refused = select(index[:2], [at_least(*limit) for limit in limits])
    return Mux(rejects, select(index[:2], sampled), plain), ~(rejects & refused)
