"""Shift registers between nibbles and the fields of a polynomial."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.common.kem.microcoded.instructions import FORMAT
from kyberbench.common.kem.microcoded.state import NIBBLE_BITS
from kyberbench.common.params import COEFF_BITS
from kyberbench.common.sampling.cbd import centred_binomial
from kyberbench.common.sampling.rejection import is_reduced
from kyberbench.common.streams.pipeline import one_of


class NibbleDecoder(wiring.Component):
    """Cuts nibbles into fields, and samples noise or uniform coefficients from them.

    Ports:
    - While `run` is low, it drops all that it holds. `format` must be right by then.
    - `o` has a field in its top bits, or a coefficient of noise.
    - `unreduced` marks a field of q or more that has been taken, if the format asks for that.

    Latency: a field takes a cycle for each nibble, or for each bit if it is not whole nibbles.
    """

    def __init__(self, etas: set[int]) -> None:
        self.etas = sorted(etas)
        super().__init__(
            {
                "run": In(1),
                "format": In(FORMAT),
                "i": In(stream.Signature(NIBBLE_BITS)),
                "o": Out(stream.Signature(COEFF_BITS)),
                "unreduced": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        format, nibble = self.format, self.i.payload
        field, value = (
            Signal(COEFF_BITS, name=name, reset_less=True) for name in ("field", "value")
        )
        place, shifts = Signal(range(NIBBLE_BITS)), Signal.like(format.last_shift)
        is_whole, is_wrong = Signal(), Signal(reset_less=True)

        has_room = ~is_whole | ~self.o.valid
        m.d.comb += [
            self.i.ready.eq(has_room & (format.by_nibble | place.all())),
            self.o.payload.eq(value),
        ]
        m.d.sync += self.unreduced.eq(self.o.valid & self.o.ready & is_wrong)
        noise = one_of((format.eta == n, centred_binomial(m, field[-2 * n :])) for n in self.etas)
        with m.If(~self.o.valid):
            m.d.sync += [
                value.eq(field & format.mask | noise),
                is_wrong.eq(format.reports_unreduced & ~is_reduced(field)),
                self.o.valid.eq(is_whole & (is_reduced(field) | ~format.skips_unreduced)),
                is_whole.eq(0),
            ]
        with m.Elif(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        with m.If(self.i.valid & has_room):
            by_bit = Cat(field[1:], nibble.bit_select(place, 1))
            is_last = shifts == format.last_shift
            m.d.sync += [
                field.eq(Mux(format.by_nibble, Cat(field[NIBBLE_BITS:], nibble), by_bit)),
                place.eq(place + 1),
                shifts.eq(Mux(is_last, 0, shifts + 1)),
                is_whole.eq(is_last),
            ]
        with m.If(~self.run):
            m.d.sync += Cat(place, shifts, is_whole, self.o.valid).eq(0)
        return m


class NibbleEncoder(wiring.Component):
    """Joins the low bits of values into nibbles. It can't stall.

    Limits: values come no closer together than their shifts take, which is a cycle for each nibble,
    or for each bit if they are not whole nibbles. While `run` is low, it drops all that it holds.
    """

    run: In(1)
    format: In(FORMAT)
    i: In(stream.Signature(COEFF_BITS, always_ready=True))
    o: Out(stream.Signature(NIBBLE_BITS, always_ready=True))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        format = self.format
        rest = Signal(COEFF_BITS, reset_less=True)
        nibble = Signal(NIBBLE_BITS, reset_less=True)
        shifts_left = Signal.like(format.last_shift, reset_less=True)
        place, shifting = Signal(range(NIBBLE_BITS)), Signal()

        m.d.comb += self.o.payload.eq(nibble)
        m.d.sync += [
            rest.eq(Mux(format.by_nibble, rest[NIBBLE_BITS:], rest[1:])),
            shifts_left.eq(shifts_left - 1),
            shifting.eq(shifting & shifts_left.any()),
            self.o.valid.eq(shifting & (format.by_nibble | place.all())),
        ]
        with m.If(shifting):
            m.d.sync += [
                nibble.eq(Mux(format.by_nibble, rest, Cat(nibble[1:], rest[0]))),
                place.eq(place + 1),
            ]
        with m.If(self.i.valid):
            m.d.sync += [rest.eq(self.i.payload), shifts_left.eq(format.last_shift), shifting.eq(1)]
        with m.If(~self.run):
            m.d.sync += Cat(place, shifting).eq(0)
        return m
