"""SamplePolyCBD (FIPS 203, algorithm 8), from Boolean shares to arithmetic shares."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.archs.masked.compressor import COEFFICIENTS
from kyberbench.archs.masked.mover import NIBBLES
from kyberbench.common.arith.modular import add_mod
from kyberbench.common.kem.microcoded.state import NIBBLE_BITS
from kyberbench.common.masking.bit_converter import BitConverter
from kyberbench.common.masking.shares import SHARES
from kyberbench.common.params import COEFF_BITS
from kyberbench.common.streams.pipeline import delay, register


class NoiseSampler(wiring.Component):
    """Converts one bit in a cycle, and adds up the 2 `eta` terms of a coefficient in each share.

    With an `eta` of zero, each bit is a coefficient. That is how the message is decoded.

    Ports: while `run` is low, it drops all that it holds. `uniform` must be new in every cycle.

    Limits: `o` can't stall for more than a cycle.
    """

    run: In(1)
    eta: In(2)
    uniform: In(COEFF_BITS)
    i: In(stream.Signature(NIBBLES))
    o: Out(stream.Signature(COEFFICIENTS))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.converter = converter = BitConverter()
        place, count, rests = Signal(range(NIBBLE_BITS)), Signal(3), Signal()
        is_message = self.eta == 0
        steps = self.run & self.i.valid & ~rests
        is_last = is_message | (count + 1 == self.eta << 1)
        m.d.comb += self.i.ready.eq(~rests & place.all())
        # The arithmetic takes a coefficient only in every other cycle.
        m.d.sync += rests.eq(steps & is_message)
        with m.If(steps):
            m.d.sync += [place.eq(place + 1), count.eq(Mux(is_last, 0, count + 1))]
        with m.If(~self.run):
            m.d.sync += Cat(place, count).eq(0)

        bits = Cat(each.bit_select(place, 1) for each in self.i.payload)
        m.d.comb += [
            converter.valid.eq(delay(m, steps, 1, name="steps", reset=True)),
            converter.bit.eq(register(m, bits, name="bits", enable=steps)),
            converter.subtracts.eq(
                register(m, ~is_message & (count >= self.eta), name="subtracts")
            ),
            converter.uniform.eq(self.uniform),
        ]
        adds = delay(m, converter.valid, converter.latency, name="adds", reset=True)
        ends = delay(m, steps & is_last, 1 + converter.latency, name="ends", reset=True)
        for n in SHARES:
            so_far = Signal(COEFF_BITS, name=f"so_far{n}", reset_less=True)
            total = add_mod(so_far, converter.terms[n])
            with m.If(ends | ~self.run):
                m.d.sync += so_far.eq(0)
            with m.Elif(adds):
                m.d.sync += so_far.eq(total)
            m.d.comb += self.o.payload[n].eq(register(m, total, name=f"noise{n}", enable=ends))
        m.d.sync += self.o.valid.eq(self.run & (ends | (self.o.valid & ~self.o.ready)))
        return m
