"""A core as one kind of logic operation, with its registers and memories as they were written.

Unlike a `Circuit`'s tables, that operation works on many copies at once. Nets are as in cells.py.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from kyberbench.harness.netlist.cells import Bus
from kyberbench.harness.netlist.memory import Memory, WritePort


class AndXor(NamedTuple):
    """(a AND (b XOR c)) XOR d. With constants for some inputs, it is any logic of two, or a mux."""

    a: int
    b: int
    c: int
    d: int


class Register(NamedTuple):
    """`state` takes `following` at each edge."""

    following: Bus
    state: Bus
    initial: int = 0


class Probe(NamedTuple):
    """Nets that a test watches. On a memory's contents, it compares them with the `old` word."""

    name: str
    nets: Bus
    old: Bus = ()


class Read(NamedTuple):
    memory: int
    address: Bus
    data: Bus


class Write(NamedTuple):
    memory: int
    port: WritePort[int]


@dataclass
class LogicNetlist:
    unused_nets: Iterator[int]
    inputs: dict[str, Bus]
    outputs: dict[str, Bus]
    logic: dict[int, AndXor] = field(default_factory=dict)
    registers: list[Register] = field(default_factory=list)
    memories: list[Memory[int]] = field(default_factory=list)
    reads: list[Read] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)
    probes: list[Probe] = field(default_factory=list)

    def wires(self, width: int) -> Bus:
        return [next(self.unused_nets) for _ in range(width)]

    def add(self, *inputs: int) -> int:
        self.logic[net := next(self.unused_nets)] = AndXor(*inputs)
        return net

    def mux(self, select: int, high: Bus, low: Bus) -> Bus:
        if select <= 1:
            return high if select else low
        return [self.add(select, one, zero, zero) for one, zero in zip(high, low, strict=True)]

    def ends(self) -> Iterator[int]:
        """Each net that an output, a register, a memory or a probe reads, once for each reader."""
        for bus in (
            *self.outputs.values(),
            *(each.following for each in self.registers),
            *(each.address for each in self.reads),
            *([*port.address, *port.data, *port.enables] for _, port in self.writes),
            *([*each.nets, *each.old] for each in self.probes),
        ):
            yield from bus


def places_of_ones(number: int) -> Iterator[int]:
    while number:
        yield (lowest := number & -number).bit_length() - 1
        number ^= lowest
