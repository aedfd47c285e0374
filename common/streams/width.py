"""Converters between narrow and wide words of coefficients."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.common.interfaces import coefficients


class _Converter(wiring.Component):
    def __init__(self, lanes_in: int, lanes_out: int) -> None:
        self.ratio, uneven = divmod(max(lanes_in, lanes_out), min(lanes_in, lanes_out))
        if uneven or self.ratio & (self.ratio - 1):
            raise ValueError(f"{lanes_in} and {lanes_out} lanes differ by no power of two")
        self.latency = int(self.ratio > 1)
        super().__init__(
            {
                "i": In(stream.Signature(coefficients(lanes_in), always_ready=True)),
                "o": Out(stream.Signature(coefficients(lanes_out), always_ready=True)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        if self.ratio == 1:
            m.d.comb += [self.o.valid.eq(self.i.valid), self.o.payload.eq(self.i.payload)]
        else:
            self._convert(m, self.i.payload.as_value())
        return m

    def _convert(self, m: Module, word: Any) -> None:
        raise NotImplementedError


class Widener(_Converter):
    """Joins consecutive words, the first in the low lanes."""

    def _convert(self, m: Module, word: Any) -> None:
        joined = Signal(len(word) * self.ratio, reset_less=True)
        count = Signal(range(self.ratio))
        with m.If(self.i.valid):
            m.d.sync += [joined.eq(Cat(joined[len(word) :], word)), count.eq(count + 1)]
        m.d.sync += self.o.valid.eq(self.i.valid & count.all())
        m.d.comb += self.o.payload.eq(joined)


class Narrower(_Converter):
    """Splits each word, low lanes first. Words must come at least `ratio` cycles apart."""

    def _convert(self, m: Module, word: Any) -> None:
        rest = Signal(len(word), reset_less=True)
        pending = Signal(self.ratio)
        m.d.sync += [
            rest.eq(Mux(self.i.valid, word, rest[len(word) // self.ratio :])),
            pending.eq(Mux(self.i.valid, -1, pending[1:])),
        ]
        m.d.comb += [self.o.valid.eq(pending[0]), self.o.payload.eq(rest)]


def split_words(m: Module, source: Any, lanes: int) -> Any:
    """Returns a stream of `source`'s words in parts of `lanes`, low lanes first. It can stall.

    Unless the words have that size already, it adds a cycle of latency.
    """
    layout = source.payload.shape()
    if layout.length == lanes:
        return source
    parts = stream.Signature(data.ArrayLayout(layout.elem_shape, lanes)).create(path=("part",))
    rest, pending = Signal(layout.size, reset_less=True), Signal(layout.length // lanes)
    advances = parts.ready | ~parts.valid
    m.d.comb += [
        parts.valid.eq(pending[0]),
        parts.payload.eq(rest),
        source.ready.eq(advances & ~pending[1]),
    ]
    with m.If(advances):
        m.d.sync += [
            rest.eq(Mux(pending[1], rest[parts.payload.shape().size :], source.payload)),
            pending.eq(Mux(pending[1], pending[1:], source.valid.replicate(len(pending)))),
        ]
    return parts
