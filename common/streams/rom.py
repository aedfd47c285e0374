"""Constant tables, made of logic or of block RAM."""

from collections.abc import Callable, Sequence
from typing import Any

from amaranth.hdl import Module
from amaranth.lib.memory import Memory

# Vivado calls a ROM of LUTs "distributed", which Yosys takes for LUT RAM. But Yosys reads
# `rom_block` first, and Vivado doesn't know that attribute.
_IN_LOGIC = {"rom_block": "logic", "rom_style": "distributed"}


def block_rom(shape: Any, words: Sequence[Any]) -> Memory:
    return Memory(shape=shape, depth=len(words), init=words, attrs={"rom_style": "block"})


def rom(m: Module, index: Any, table: Sequence[int], width: int) -> Any:
    """Returns `table[index]` combinationally. It is a memory so that it simulates in one step.

    Call it outside `m.If`, or the condition masks the index and has to pass through the table.
    """
    contents = Memory(shape=width, depth=len(table), init=table, attrs=_IN_LOGIC)
    m.submodules += contents
    port = contents.read_port(domain="comb")
    m.d.comb += port.addr.eq(index)
    return port.data


def tabulate(m: Module, function: Callable[[int], int], argument: Any) -> Any:
    """`function(argument)` for an argument of a few bits, as a table."""
    table = [function(value) for value in range(1 << len(argument))]
    return rom(m, argument, table, max(table).bit_length())
