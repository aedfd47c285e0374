"""Memories that state the FPGA resource they are meant for, so that synthesis doesn't guess."""

from typing import Any, Literal

from amaranth.lib.memory import Memory

Style = Literal["block", "distributed"]


def memory(shape: Any, depth: int, style: Style) -> Memory:
    """A RAM. The caller must not rely on reading a word in the cycle that writes it."""
    return Memory(shape=shape, depth=depth, init=(), attrs={"ram_style": style, "no_rw_check": 1})
