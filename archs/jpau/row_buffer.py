"""The buffer between the codecs, which take a few elements a cycle, and the memory's rows."""

from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from kyberbench.archs.jpau.isa import RING
from kyberbench.archs.jpau.polynomials import (
    SLOT_ELEMENTS,
    SLOTS,
    banked,
    codec_access,
    rows_of_polynomial,
)
from kyberbench.archs.jpau.rings import MAX_LAYERS
from kyberbench.archs.jpau.units import elements
from kyberbench.common.streams.pipeline import delay, register, select

PAIR = elements(2)
GROUP_READ_LATENCY = 4


def group_port(lanes: int, direction: wiring.Flow) -> wiring.Signature:
    """A codec's port. With `advance`, the next elements of the polynomial move.

    They are a `whole` group of `lanes`, or else a pair. `last` marks the polynomial's last ones.
    """
    group = direction(elements(lanes))
    return wiring.Signature({"advance": Out(1), "whole": Out(1), "last": In(1), "group": group})


class RowBuffer(wiring.Component):
    """Joins the reader's groups into the rows at `slot`, or splits those rows for the writer.

    So a codec needs the memory for one cycle a row, and a function can have the others. A group is
    a quarter of a row, and reaches the writer `GROUP_READ_LATENCY` cycles after its `advance`.
    `active` must be low between polynomials.
    """

    def __init__(self, units: int) -> None:
        if units not in (4, 8):
            raise ValueError(f"units must be 4 or 8, not {units}")
        self.units, self.lanes = units, units // 2
        super().__init__(
            {
                "ring": In(RING),
                "active": In(1),
                "slot": In(range(SLOTS)),
                "reader": In(group_port(self.lanes, Out)),
                "writer": In(group_port(self.lanes, In)),
                "memory": Out(codec_access(2 * units)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        reader, writer, memory = self.reader, self.writer, self.memory
        whole = Mux(reader.advance, reader.whole, writer.whole) & (self.lanes > 2)
        pair, is_last = Signal(MAX_LAYERS - 1, reset_less=True), Signal()
        before_last = register(m, ((Const(1) << self.ring.layers)[1:] - 2)[: len(pair)])
        with m.If(~self.active):
            m.d.sync += [pair.eq(0), is_last.eq(0)]
        with m.Elif(reader.advance | writer.advance):
            m.d.sync += [pair.eq(pair + 1 + whole), is_last.eq(pair == before_last ^ whole << 1)]
        m.d.comb += [reader.last.eq(is_last), writer.last.eq(is_last)]

        # A polynomial is aligned to its size, so an OR adds the row to its base.
        width, unit = 2 * self.units, pair[: exact_log2(self.units)]
        row = Cat(Const(0, exact_log2(SLOT_ELEMENTS // width)), self.slot) | pair[len(unit) :]
        m.d.comb += memory.row.eq(register(m, banked(row, rows_of_polynomial(m, self.ring, width))))
        m.d.sync += [
            memory.writes.eq(reader.advance & (unit | whole).all()),
            memory.reads.eq(writer.advance & (unit == 0)),
        ]

        given = reader.group.as_value()
        given = register(m, Mux(whole, given, given[: PAIR.size].replicate(self.lanes // 2)))
        arrives, held = delay(m, memory.reads, 1, name="arrives", reset=True), []
        for n in range(self.units):
            fills = register(m, reader.advance & ((unit | whole) == (n | whole)), name="fills")
            own = given.word_select(n % (self.lanes // 2), PAIR.size)
            value = Mux(arrives, memory.fetched.word_select(n, PAIR.size), own)
            held.append(register(m, value, name="held", enable=fills | arrives))
        m.d.comb += memory.written.eq(Cat(held))

        unit = delay(m, unit, GROUP_READ_LATENCY - 1, name="unit")
        group = [select(unit, held), *[select(unit[1:], held[1::2])] * (self.lanes > 2)]
        m.d.comb += writer.group.eq(register(m, Cat(group), name="group"))
        return m
