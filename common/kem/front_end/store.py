"""The memory for byte strings: keys, ciphertext and seeds."""

from functools import reduce
from operator import or_
from typing import Any

from amaranth.hdl import Cat, Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from kyberbench.common.params import WORD_BITS
from kyberbench.common.streams.pipeline import register
from kyberbench.common.streams.storage import Style, memory

READ_LATENCY = 2

_PAGE_WORDS = 64


def read_signature(words: int) -> wiring.Signature:
    """A word is on `data` `READ_LATENCY` cycles after both `request` and `granted` were high."""
    return wiring.Signature(
        {"request": Out(1), "addr": Out(range(words)), "granted": In(1), "data": In(WORD_BITS)}
    )


def write_signature(words: int) -> wiring.Signature:
    return wiring.Signature({"en": Out(1), "addr": Out(range(words)), "data": Out(WORD_BITS)})


class Store(wiring.Component):
    """A RAM with one write port and one read port, which the first requester in `readers` gets."""

    def __init__(self, words: int, readers: int, style: Style) -> None:
        self.words = words
        self.block = memory(WORD_BITS, words, "block") if style == "block" else None
        super().__init__(
            {
                "write": In(write_signature(words)),
                "readers": In(read_signature(words)).array(readers),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        address = self.readers[-1].addr
        for reader in reversed(self.readers[:-1]):
            address = Mux(reader.request, reader.addr, address)
        fetched = (
            self._block(m, self.block, address) if self.block else self._distributed(m, address)
        )
        for n, reader in enumerate(self.readers):
            m.d.comb += [
                reader.granted.eq(~Cat(other.request for other in self.readers[:n]).any()),
                reader.data.eq(fetched),
            ]
        return m

    def _block(self, m: Module, words: Any, address: Any) -> Any:
        m.submodules.words = words
        write, read = words.write_port(), words.read_port()
        m.d.comb += [
            read.addr.eq(address),
            write.en.eq(self.write.en),
            write.addr.eq(self.write.addr),
            write.data.eq(self.write.data),
        ]
        return register(m, read.data, name="fetched")

    def _distributed(self, m: Module, address: Any) -> Any:
        """Builds pages with their own address registers, as one can't drive so many LUTs."""
        page_bits = (_PAGE_WORDS - 1).bit_length()
        word, pages = register(m, self.write.data, name="word"), []
        for page, base in enumerate(range(0, self.words, _PAGE_WORDS)):
            words = memory(WORD_BITS, min(_PAGE_WORDS, self.words - base), "distributed")
            m.submodules[f"page{page}"] = words
            write, read = words.write_port(), words.read_port(domain="comb")
            is_written = self.write.en & (self.write.addr[page_bits:] == page)
            is_read = address[page_bits:] == page
            m.d.comb += [
                write.en.eq(register(m, is_written, name="is_written")),
                write.addr.eq(register(m, self.write.addr[:page_bits], enable=is_written)),
                write.data.eq(word),
                read.addr.eq(register(m, address[:page_bits], enable=is_read)),
            ]
            chosen = Mux(register(m, is_read, name="is_read"), read.data, 0)
            pages.append(register(m, chosen, name="fetched"))
        return reduce(or_, pages)
