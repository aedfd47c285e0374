"""Counters for steps that process a polynomial one word at a time."""

from typing import Any

from amaranth.hdl import Module, Signal


def count_to(m: Module, words: int, advance: Any) -> tuple[Signal, Any]:
    """Counts to `words`, a power of two. Returns the index and a pulse for the last word."""
    index, is_last = Signal(range(words)), Signal()
    with m.If(advance):
        m.d.sync += [index.eq(index + 1), is_last.eq(index == words - 2)]
    return index, advance & is_last


def count_words(m: Module, control: Any, words: int, advance: Any) -> Signal:
    """Returns the index of the current word, and finishes the step on the last one."""
    index, ends = count_to(m, words, advance)
    m.d.comb += control.finish.eq(ends)
    return index


def sink_is_waiting(m: Module, awaits: Any, served: Any) -> Signal:
    """Returns a flag that a sink's ready pulse (`awaits`) sets and `served` clears.

    It is for sinks that can't stall, and so must be ready before a polynomial starts.
    """
    waiting = Signal()
    m.d.sync += waiting.eq(awaits | (waiting & ~served))
    return waiting
