"""Converters between the host's 64-bit words and nibbles."""

from typing import Any

from amaranth.hdl import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.common.kem.microcoded.state import NIBBLE_BITS, WORD_NIBBLES
from kyberbench.common.params import WORD_BITS
from kyberbench.common.streams.pipeline import register, select


class WordSplitter(wiring.Component):
    """Gives each word as 16 nibbles, low first. It takes a word only while `enable` is high.

    The word stays where it is, since a selector is a third the size of a shift register that loads.
    """

    enable: In(1)
    i: In(stream.Signature(WORD_BITS))
    o: Out(stream.Signature(NIBBLE_BITS))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        word = register(m, self.i.payload, name="word", enable=~self.o.valid)
        place = Signal(range(WORD_NIBBLES))
        nibbles = [word.word_select(n, NIBBLE_BITS) for n in range(WORD_NIBBLES)]
        m.d.comb += [
            self.i.ready.eq(self.enable & ~self.o.valid),
            self.o.payload.eq(select(place, nibbles)),
        ]
        with m.If(~self.o.valid):
            m.d.sync += self.o.valid.eq(self.enable & self.i.valid)
        with m.Elif(self.o.ready):
            m.d.sync += [place.eq(place + 1), self.o.valid.eq(~place.all())]
        return m


class WordJoiner(wiring.Component):
    """Joins 16 nibbles into a word, low first. While `silent` is high, it drops the words.

    If it `forgets`, a word does not stay in its register after it has been taken.
    """

    silent: In(1)
    i: In(stream.Signature(NIBBLE_BITS))
    o: Out(stream.Signature(WORD_BITS))

    def __init__(self, *, forgets: bool = False) -> None:
        self._forgets = forgets
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        word, place = Signal(WORD_BITS, reset_less=True), Signal(range(WORD_NIBBLES))
        m.d.comb += [self.o.payload.eq(word), self.i.ready.eq(~self.o.valid)]
        with m.If(self.o.valid):
            m.d.sync += self.o.valid.eq(~self.o.ready)
        with m.Elif(self.i.valid):
            m.d.sync += [
                word.eq(Cat(word[NIBBLE_BITS:], self.i.payload)),
                place.eq(place + 1),
                self.o.valid.eq(place.all() & ~self.silent),
            ]
        if self._forgets:
            with m.If(self.o.valid & self.o.ready):
                m.d.sync += word.eq(0)
        return m
