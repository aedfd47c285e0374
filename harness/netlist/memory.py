"""Yosys's memory cell, `$mem_v2`, as its words and ports, from either format of netlist.

A bit is whatever the format has for one. Digits are "0", "1" or "x". The lowest of either is first.
A port that is several words wide appears as one port for each word.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

MEMORY = "$mem_v2"

Bit = TypeVar("Bit")


@dataclass
class WritePort(Generic[Bit]):
    """Each bit of the data has an enable. It `overrides` these other write ports at one address."""

    address: Sequence[Bit]
    data: Sequence[Bit]
    enables: Sequence[Bit]
    clock: Bit
    is_clocked: bool = True
    is_rising: bool = True
    overrides: Sequence[int] = ()


@dataclass
class ReadRegister(Generic[Bit]):
    """`clear` is its asynchronous reset, and `reset` the synchronous one.

    A word that a write port changes at the same edge reads as it was before, unless that port's
    number is in `transparent_for`, which gives the new word, or in `undefined_for`.
    """

    enable: Bit
    reset: Bit
    clear: Bit
    reset_needs_enable: bool
    reset_value: str
    clear_value: str
    initial_value: str
    transparent_for: Sequence[int]
    undefined_for: Sequence[int]


@dataclass
class ReadPort(Generic[Bit]):
    """Without a register, the data follows the address at once."""

    address: Sequence[Bit]
    data: Sequence[Bit]
    register: ReadRegister[Bit] | None = None


@dataclass
class Memory(Generic[Bit]):
    """It has `size` words, the first at the address `offset`, and `contents` has their digits."""

    width: int
    size: int
    offset: int
    address_bits: int
    contents: str
    reads: list[ReadPort[Bit]] = field(default_factory=list)
    writes: list[WritePort[Bit]] = field(default_factory=list)


def value_of(digits: str) -> int:
    """An undefined digit counts as zero."""
    return int("0" + digits[::-1].replace("x", "0").replace("z", "0"), 2)


def read_memory(digits: Callable[[str], str], port: Callable[[str], Sequence[Bit]]) -> Memory[Bit]:
    """From two functions that give, by name, the digits of a parameter and the bits on a port."""
    numbers = ("WIDTH", "SIZE", "OFFSET", "ABITS", "RD_PORTS", "WR_PORTS")
    width, size, offset, address_bits, reads, writes = (value_of(digits(n)) for n in numbers)

    def bus(name: str, n: int, bits: int) -> Sequence[Bit]:
        return port(name)[n * bits : (n + 1) * bits]

    def flag(name: str, n: int) -> bool:
        return digits(name)[n] == "1"

    def word(name: str, n: int) -> str:
        return digits(name)[n * width : (n + 1) * width]

    def marked(name: str, n: int) -> list[int]:
        return [other for other in range(writes) if flag(name, n * writes + other)]

    def read_port(n: int) -> ReadPort[Bit]:
        register = ReadRegister(
            enable=port("RD_EN")[n],
            reset=port("RD_SRST")[n],
            clear=port("RD_ARST")[n],
            reset_needs_enable=flag("RD_CE_OVER_SRST", n),
            reset_value=word("RD_SRST_VALUE", n),
            clear_value=word("RD_ARST_VALUE", n),
            initial_value=word("RD_INIT_VALUE", n),
            transparent_for=marked("RD_TRANSPARENCY_MASK", n),
            undefined_for=marked("RD_COLLISION_X_MASK", n),
        )
        address, data = bus("RD_ADDR", n, address_bits), bus("RD_DATA", n, width)
        return ReadPort(address, data, register if flag("RD_CLK_ENABLE", n) else None)

    def write_port(n: int) -> WritePort[Bit]:
        return WritePort(
            address=bus("WR_ADDR", n, address_bits),
            data=bus("WR_DATA", n, width),
            enables=bus("WR_EN", n, width),
            clock=port("WR_CLK")[n],
            is_clocked=flag("WR_CLK_ENABLE", n),
            is_rising=flag("WR_CLK_POLARITY", n),
            overrides=marked("WR_PRIORITY_MASK", n),
        )

    ports = list(map(read_port, range(reads))), list(map(write_port, range(writes)))
    return Memory(width, size, offset, address_bits, digits("INIT"), *ports)


def memory_cell(memory: Memory[Bit]) -> tuple[dict[str, str], dict[str, Sequence[Bit | str]]]:
    """The digits of each parameter but MEMID, and the bits on each port.

    No read port may have a register, as after Yosys's `memory_nordff`.
    """
    reads, writes = memory.reads, memory.writes
    assert not any(port.register for port in reads)

    numbers = {"WIDTH": memory.width, "SIZE": memory.size, "OFFSET": memory.offset}
    numbers |= {"ABITS": memory.address_bits, "RD_PORTS": len(reads), "WR_PORTS": len(writes)}
    read_flags = ("CLK_ENABLE", "CLK_POLARITY", "CE_OVER_SRST", "WIDE_CONTINUATION")
    flags = {
        **{f"RD_{name}": [False] * len(reads) for name in read_flags},
        "RD_TRANSPARENCY_MASK": [False] * len(reads) * len(writes),
        "RD_COLLISION_X_MASK": [False] * len(reads) * len(writes),
        "WR_CLK_ENABLE": [port.is_clocked for port in writes],
        "WR_CLK_POLARITY": [port.is_rising for port in writes],
        "WR_WIDE_CONTINUATION": [False] * len(writes),
        "WR_PRIORITY_MASK": [n in port.overrides for port in writes for n in range(len(writes))],
    }
    parameters = {
        **{name: f"{number:032b}"[::-1] for name, number in numbers.items()},
        **{name: "".join("01"[flag] for flag in own) or "0" for name, own in flags.items()},
        **{f"RD_{n}_VALUE": "x" * memory.width * len(reads) for n in ("SRST", "ARST", "INIT")},
        "INIT": memory.contents,
    }
    return parameters, {
        **dict.fromkeys(("RD_CLK", "RD_SRST", "RD_ARST"), "0" * len(reads)),
        "RD_EN": "1" * len(reads),
        "RD_ADDR": [bit for port in reads for bit in port.address],
        "RD_DATA": [bit for port in reads for bit in port.data],
        "WR_CLK": [port.clock for port in writes],
        "WR_EN": [bit for port in writes for bit in port.enables],
        "WR_ADDR": [bit for port in writes for bit in port.address],
        "WR_DATA": [bit for port in writes for bit in port.data],
    }
