"""An output register that shows nothing between words."""

from typing import Any

from amaranth.hdl import Module


def connect_blanked(m: Module, source: Any, sink: Any) -> None:
    """Connects two streams through a register that is zero while `sink` is not valid.

    It adds a cycle of latency. The zero is the flip-flops' own reset, so it takes no LUT.
    """
    m.d.comb += source.ready.eq(sink.ready | ~sink.valid)
    with m.If(source.ready):
        m.d.sync += [sink.valid.eq(source.valid), sink.payload.eq(source.payload)]
    with m.If(source.ready & ~source.valid):
        m.d.sync += sink.payload.eq(0)
