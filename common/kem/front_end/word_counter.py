"""The address counter for steps that process a region of the store one word at a time."""

from typing import Any

from amaranth.hdl import Module, Signal

from kyberbench.common.kem.front_end.layout import Region


def span_layout(words: int) -> dict[str, Any]:
    return {"first": range(words), "before_last": range(words)}


def span(region: Region, extra_words: int = 0) -> dict[str, int]:
    return {"first": region.base, "before_last": region.end + extra_words - 2}


def count_addresses(m: Module, control: Any, advance: Any) -> tuple[Signal, Signal]:
    """Returns the current address and a last-word flag, and finishes the step on that word."""
    address = Signal.like(control.step.first, name="address", reset_less=True)
    is_last = Signal(reset_less=True)
    with m.If(~control.active):
        m.d.sync += [address.eq(control.step.first), is_last.eq(0)]
    with m.Elif(advance):
        m.d.sync += [address.eq(address + 1), is_last.eq(address == control.step.before_last)]
    m.d.comb += control.finish.eq(advance & is_last)
    return address, is_last
