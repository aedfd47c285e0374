"""The plain sponge, for consumers whose `ready` comes late in the cycle."""

from typing import Any

from amaranth.hdl import Module, ResetInserter
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.common.keccak.functions import MESSAGE_WORD
from kyberbench.common.keccak.permutation import STATE_WORD_BITS
from kyberbench.common.keccak.sponge import Sponge
from kyberbench.common.streams.join import decouple


class DecoupledSponge(wiring.Component):
    """A `Sponge` of one round a cycle, with a skid buffer on its output. It adds no latency.

    In a `Sponge`, `o.ready` reaches the state machine within the cycle. Behind a decoder, that path
    is longer than a round of Keccak, and so would set the clock.
    """

    i: In(stream.Signature(MESSAGE_WORD))
    o: Out(stream.Signature(STATE_WORD_BITS))
    stop: In(1)
    permuting: Out(1)

    def elaborate(self, platform: Any) -> Module:
        m, skid = Module(), Module()
        m.submodules.plain = plain = Sponge()
        wiring.connect(m, wiring.flipped(self.i), plain.i)
        wiring.connect(m, decouple(skid, plain.o), wiring.flipped(self.o))
        m.submodules.skid = ResetInserter(self.stop)(skid)
        m.d.comb += [plain.stop.eq(self.stop), self.permuting.eq(plain.permuting)]
        return m
