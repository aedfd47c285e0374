"""The unit that decodes and samples polynomials from bytes."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.archs.jpau.falcon_reader import FalconReader
from kyberbench.archs.jpau.formats import FIELDS_READ, KYBER_READ, Codec, Sampled
from kyberbench.archs.jpau.isa import MEMORY_BYTES, RING
from kyberbench.archs.jpau.mover import CODEC_CONTROL
from kyberbench.archs.jpau.polynomials import PAIR, PAIRS
from kyberbench.archs.jpau.rings import DILITHIUM, ELEMENT_BITS, FALCON
from kyberbench.archs.jpau.walk import walk_pairs
from kyberbench.common.arith.modular import at_least
from kyberbench.common.codec.decoder import Decoder
from kyberbench.common.codec.packing import Unpacker
from kyberbench.common.params import WORD_BITS
from kyberbench.common.streams.pipeline import delay, register, select
from kyberbench.common.streams.rom import tabulate

_SAMPLED_BITS = {Sampled.UNIFORM: 24, Sampled.ETA_2: 4, Sampled.ETA_4: 4, Sampled.POINT: 16}


class Reader(wiring.Component):
    """Decodes or samples a polynomial into memory, at most one pair of elements a cycle.

    `malformed` pulses for an invalid field. Only Kyber's decoder stops exactly at a polynomial's
    last word. The others may consume a few more.
    """

    ring: In(RING)
    control: In(CODEC_CONTROL)
    i: In(stream.Signature(WORD_BITS))
    write: Out(1)
    write_at: Out(range(PAIRS))
    written: Out(PAIR)
    malformed: Out(1)
    falcon_end: Out(range(MEMORY_BYTES))

    def __init__(self) -> None:
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        format = self.control.format
        sizes = [2 * bits for bits in (*FIELDS_READ, *_SAMPLED_BITS.values())]
        m.submodules.kyber = kyber = Decoder(4, KYBER_READ)
        m.submodules.unpacker = unpacker = Unpacker(sizes)
        m.submodules.falcon = falcon = FalconReader()
        last, decoded = Signal(), Signal()
        runs = self.control.active & ~self.control.done

        def chosen(*codecs: Codec) -> Any:
            is_chosen = format.codec.as_value().matches(*(each.value for each in codecs))
            return delay(m, runs & is_chosen, 1, name="chosen", reset=True)

        by_kyber, by_fields = chosen(Codec.KYBER), chosen(Codec.FIELDS, Codec.SAMPLED)
        rejects = register(m, format.codec == Codec.SAMPLED, name="rejects")
        m.d.sync += decoded.eq(by_kyber & (decoded | kyber.done))
        for part in (kyber, unpacker, falcon):
            m.d.comb += [part.i.valid.eq(self.i.valid), part.i.payload.eq(self.i.payload)]
        m.d.comb += [
            self.i.ready.eq(kyber.i.ready | unpacker.i.ready | falcon.i.ready),
            kyber.format.eq(format.index),
            kyber.enable.eq(by_kyber & ~decoded),
            unpacker.size.eq(
                format.index + Mux(format.codec == Codec.SAMPLED, len(FIELDS_READ), 0)
            ),
            unpacker.take.eq(by_fields),
            unpacker.flush.eq(~by_fields),
            falcon.active.eq(chosen(Codec.FALCON)),
            falcon.compressed.eq(format.index[0]),
            falcon.layers.eq(self.ring.layers),
            falcon.address.eq(self.control.address),
            self.falcon_end.eq(falcon.end),
            self.malformed.eq(kyber.unreduced | falcon.malformed),
        ]

        values, accepted = Signal(PAIR, reset_less=True), Signal(2)
        for n in range(2):
            value, allowed = _candidate(m, unpacker.o.payload, n, format.index, rejects)
            m.d.sync += [
                values[n].eq(value),
                accepted[n].eq(unpacker.o.valid & allowed & by_fields),
            ]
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
            self.write.eq((count[1] | kyber.o.valid) & runs),
        ]
        address = walk_pairs(m, self.ring, self.control, self.write, last)
        m.d.comb += [
            self.written.eq(register(m, Mux(by_kyber, kyber.o.payload, pair), name="pair")),
            self.write_at.eq(address),
            self.control.done.eq(self.write & last),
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
