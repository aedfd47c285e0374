"""The block RAMs between the units."""

from collections.abc import Sequence
from typing import Any

from amaranth.hdl import Assert, Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import Out

from kyberbench.common.streams.pipeline import delay, register, select
from kyberbench.common.streams.storage import memory

READ_LATENCY = 2


def port(depth: int, bits: int) -> wiring.Signature:
    """A write port, as the writer sees it."""
    return wiring.Signature({"en": Out(1), "addr": Out(range(depth)), "data": Out(bits)})


def ram(m: Module, name: str, address: Any, first: Any, second: Any = None) -> Any:
    """Builds a block RAM, and returns the word at `address` a cycle later. Register it before use.

    The `first` and `second` write ports must never write in the same cycle.
    """
    words = m.submodules[name] = memory(len(first.data), 1 << len(first.addr), "block")
    write, read = words.write_port(), words.read_port()
    for field in ("en", "addr", "data"):
        value = getattr(first, field)
        if second:
            value = Mux(first.en, value, getattr(second, field))
        m.d.comb += getattr(write, field).eq(value)
    m.d.comb += read.addr.eq(address)
    if second:
        m.d.sync += Assert(~(first.en & second.en), f"the RAM `{name}` has one writer at a time")
    return read.data


def fetch(m: Module, name: str, address: Any, first: Any, second: Any = None) -> Any:
    """Builds a `ram` with an output register, so that a read takes `READ_LATENCY` cycles."""
    return register(m, ram(m, name, address, first, second), name=name)


def fetch_from_banks(m: Module, name: str, address: Any, banks: Sequence[Sequence[Any]]) -> Any:
    """Builds a `fetch` for each bank's write ports. The top bits of `address` choose the bank."""
    bits = len(banks[0][0].addr)
    words = [fetch(m, f"{name}{n}", address[:bits], *ports) for n, ports in enumerate(banks)]
    return select(delay(m, address[bits:], READ_LATENCY, name="bank"), words)
