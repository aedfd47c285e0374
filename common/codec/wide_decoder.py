"""A decoder for arithmetic that would otherwise wait for the matrix."""

from typing import Any

from amaranth.hdl import Module, Mux

from kyberbench.common.codec.decoder import UNIFORM, Decoder
from kyberbench.common.sampling.wide import LANES, WideSampler
from kyberbench.common.streams.pipeline import register


class WideDecoder(Decoder):
    """A `Decoder` of four lanes that leaves its first format, UNIFORM, to a `WideSampler`."""

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        assert (self.lanes, self.formats[0]) == (LANES, UNIFORM)
        m.submodules.uniform = uniform = WideSampler()
        m.submodules.others = others = Decoder(LANES, self.formats[1:])
        is_uniform = register(m, self.format == 0, name="is_uniform")
        for part, chosen in ((uniform, is_uniform), (others, ~is_uniform)):
            m.d.comb += [
                part.enable.eq(self.enable & chosen),
                part.i.valid.eq(self.i.valid),
                part.i.payload.eq(self.i.payload),
            ]
        sampled, decoded = uniform.o, others.o
        m.d.comb += [
            others.format.eq(self.format - 1),
            self.i.ready.eq(uniform.i.ready | others.i.ready),
            self.done.eq(uniform.done | others.done),
            self.surplus.eq(uniform.surplus),
            self.unreduced.eq(others.unreduced),
            self.working.eq(sampled.valid | others.working),
            self.o.valid.eq(sampled.valid | decoded.valid),
            self.o.payload.eq(Mux(sampled.valid, sampled.payload, decoded.payload)),
        ]
        return m
