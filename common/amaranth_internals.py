"""Every private name of Amaranth's that the product uses. Check these when its pin moves."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Const, MemoryInstance, Signal
from amaranth.hdl._ast import Assign, Switch
from amaranth.hdl._ir import PortDirection
from amaranth.hdl._xfrm import LHSMaskCollector

INPUT, OUTPUT = PortDirection.Input, PortDirection.Output


def nextpnr_part_options(platform: Any) -> list[str]:
    """The options that name an ECP5 platform's part to nextpnr."""
    package = platform._nextpnr_package_options[platform.package].upper()
    device = platform._nextpnr_device_options[platform.device]
    return [device, "--package", package, "--speed", platform.speed]


def fragments(top: Any) -> Iterator[Any]:
    """An elaborated module, and all below it."""
    yield top
    for inner, *_ in top.subfragments:
        yield from fragments(inner)


def registers_copying(fragment: Any, source: Any) -> list[Signal]:
    """The module's registers that take `source` in every cycle."""
    plain = (each for each in fragment.statements.get("sync", ()) if isinstance(each, Assign))
    return [each.lhs for each in plain if each.rhs is source]


def add_reset(fragment: Any, reset: Any, spared: Callable[[Signal], bool]) -> None:
    """Resets the module's own registers, those without a reset too, unless they are `spared`."""
    driven = LHSMaskCollector()
    driven.visit_stmt(fragment.statements["sync"])
    resets = [
        signal[start:stop].eq(Const(signal.init, signal.shape())[start:stop])
        for signal, start, stop in driven.chunks()
        if not spared(signal)
    ]
    fragment.add_statements("sync", Switch(reset, [(1, resets, None)]))


@dataclass(frozen=True)
class MemoryPort:
    """A port of an elaborated memory."""

    _port: Any

    @property
    def data(self) -> Any:
        return self._port._data

    def rewire(self, change: Callable[[Any, Any], tuple[Any, Any]]) -> None:
        """`change` takes the enable and the address, and gives those that replace them."""
        enable, address = change(self._port._en, self._port._addr)
        self._port._en, self._port._addr = enable, address[: len(self._port._addr)]


@dataclass(frozen=True)
class ElaboratedMemory:
    """`contents` is the `data` of the `Memory`. `reads` leaves out ports with no register."""

    contents: Any
    attrs: dict[str, Any]
    writes: list[MemoryPort]
    reads: list[MemoryPort]


def memories(top: Any) -> Iterator[ElaboratedMemory]:
    for each in fragments(top):
        if isinstance(each, MemoryInstance):
            reads = [MemoryPort(port) for port in each._read_ports if port._domain != "comb"]
            writes = list(map(MemoryPort, each._write_ports))
            yield ElaboratedMemory(each._data, each._attrs, writes, reads)
