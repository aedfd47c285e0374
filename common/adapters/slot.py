"""One polynomial in banks, so that it can be written and read in several orders."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

from amaranth.hdl import Cat, Const, Module
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.common.interfaces import coefficients
from kyberbench.common.kem.dataflow.reorder import conflict_free_banks
from kyberbench.common.params import COEFF_BITS, N
from kyberbench.common.streams.pipeline import delay, register, select
from kyberbench.common.streams.rom import rom
from kyberbench.common.streams.storage import memory

READ_LATENCY = 3


@dataclass(frozen=True)
class Cut:
    """A way to cut a polynomial into words."""

    lanes: int
    order: tuple[int, ...]

    @property
    def words(self) -> list[Sequence[int]]:
        return [self.order[first : first + self.lanes] for first in range(0, N, self.lanes)]


def choose_banks(cuts: Sequence[Cut]) -> list[int]:
    """A bank for each coefficient, such that no word of any cut needs one bank twice."""
    words = [word for cut in cuts for word in cut.words]
    try:
        return conflict_free_banks(max(cut.lanes for cut in cuts), words)
    except ValueError:
        # Irregular orders get the first bank that is free, which takes more banks than lanes.
        bank_of: list[int] = []
        for index in range(N):
            taken = {bank_of[n] for word in words if index in word for n in word if n < index}
            bank_of.append(next(bank for bank in count() if bank not in taken))
        return bank_of


class Slot(wiring.Component):
    """Writes a word and reads a word in each cycle, each named by its `cut` and its `index`.

    A read takes `READ_LATENCY` cycles in which `advance` is high, and sees every earlier write.
    """

    def __init__(self, cuts: Sequence[Cut]) -> None:
        self._bank_of = choose_banks(cuts)
        self._lanes = max(cut.lanes for cut in cuts)
        length = max(len(cut.words) for cut in cuts)
        place = data.StructLayout({"index": range(length), "cut": range(len(cuts))})
        # The word at every value of a place. Spare values repeat others, which keeps tables small.
        words = [cut.words * (length // len(cut.words)) for cut in cuts]
        self._words = [words[n // length % len(cuts)][n % length] for n in range(1 << place.size)]
        super().__init__(
            {
                "write_en": In(1),
                "write_place": In(place),
                "write_data": In(coefficients(self._lanes)),
                "advance": In(1),
                "read_place": In(place),
                "read_data": Out(coefficients(self._lanes)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        writing, reading = _Tables(m, self.write_place), _Tables(m, self.read_place)
        fetched = []
        for bank in range(max(self._bank_of) + 1):
            held = [index for index in range(N) if self._bank_of[index] == bank]
            hits = [next((index for index in word if index in held), None) for word in self._words]
            rows = [0 if hit is None else held.index(hit) for hit in hits]
            lanes = [
                None if hit is None else word.index(hit)
                for word, hit in zip(self._words, hits, strict=True)
            ]
            ram = m.submodules[f"bank{bank}"] = memory(COEFF_BITS, len(held), "distributed")
            write, read = ram.write_port(), ram.read_port()
            is_hit = writing.lookup([int(hit is not None) for hit in hits])
            choice, options = writing.choose(lanes, self.write_data)
            m.d.comb += [
                write.en.eq(delay(m, self.write_en & is_hit, 1, reset=True)),
                write.addr.eq(register(m, writing.lookup(rows), name="row")),
                write.data.eq(register(m, select(choice, options), name="value")),
                read.addr.eq(self._stage(m, reading.lookup(rows))),
                read.en.eq(self.advance),
            ]
            fetched.append(read.data)
        for lane, coefficient in enumerate(self.read_data):
            banks = [self._bank_of[word[lane]] if word[lane:] else None for word in self._words]
            choice, options = reading.choose(banks, fetched)
            chosen = select(self._stage(m, self._stage(m, choice)), options)
            m.d.comb += coefficient.eq(self._stage(m, chosen))
        return m

    def _stage(self, m: Module, value: Any) -> Any:
        return register(m, value, enable=self.advance)


class _Tables:
    """Functions of a place. Banks mostly have the same ones, and share them."""

    def __init__(self, m: Module, place: Any) -> None:
        self._m, self._place = m, Cat(place)
        self._built: dict[tuple[int, ...], Any] = {}

    def lookup(self, table: Sequence[int]) -> Any:
        if len(set(table)) == 1:
            return Const(table[0])
        if tuple(table) not in self._built:
            self._built[tuple(table)] = rom(self._m, self._place, table, max(table).bit_length())
        return self._built[tuple(table)]

    def choose(self, table: Sequence[int | None], sources: Any) -> tuple[Any, list[Any]]:
        """The select and inputs of a multiplexer of just the sources that `table` names."""
        used = sorted({source for source in table if source is not None})
        choices = [0 if source is None else used.index(source) for source in table]
        return self.lookup(choices), [sources[source] for source in used]
