"""Reads and writes the top module of a flattened netlist in Yosys's JSON.

A net is a number, and a bus a list of nets with the lowest first. The nets 0 and 1 are those
constants. Synthesis does not care about a bit that it has left undefined, so that reads as 0.
"""

import gzip
import json
import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

from kyberbench.harness.netlist.emit import rare_collections
from kyberbench.harness.netlist.memory import Memory, read_memory

UNDEFINED = -1
_CONSTANTS = {0: "0", 1: "1", UNDEFINED: "x"}

Bus = Sequence[int]


def _nets(bits: Iterable[int | str]) -> list[int]:
    return [bit if isinstance(bit, int) else int(bit == "1") for bit in bits]


class Wire(NamedTuple):
    """A named signal. `offset` is the index that its source gives to its lowest net."""

    name: str
    nets: Bus
    attributes: dict[str, str]
    offset: int


class Cell:
    """`cell[PORT]` gives the nets on a port. An edit of its `parameters` edits the netlist."""

    def __init__(self, name: str, content: dict[str, Any]) -> None:
        self.name, self._content, self._port_bits = name, content, content["connections"]
        self.type: str = content["type"]
        self.parameters: dict[str, str] = content["parameters"]
        self.attributes: dict[str, str] = content["attributes"]

    def __getitem__(self, port: str) -> Bus:
        return _nets(self._port_bits.get(port, ()))

    @property
    def ports(self) -> list[str]:
        """Those that are connected."""
        return [port for port, bits in self._port_bits.items() if bits]

    def nets(self, direction: str) -> list[int]:
        """On all its ports that are an "input" or an "output", without the constants."""
        directions = self._content.get("port_directions", {})
        return [
            bit
            for port, bits in self._port_bits.items()
            if directions.get(port) == direction
            for bit in bits
            if isinstance(bit, int)
        ]

    def pin(self, port: str, default: int = 0) -> int:
        """`default` is the level of a pin that is left open."""
        (bit,) = self._port_bits.get(port) or ["x"]
        return default if bit in ("x", "z") else int(bit)

    def number(self, parameter: str, default: int = 0) -> int:
        """Undefined bits are zero, as a bitstream has them."""
        digits = self.parameters.get(parameter)
        return int(digits.replace("x", "0"), 2) if digits else default

    def word(self, parameter: str, default: str) -> str:
        """Yosys writes a string that has been through an expression as its bits."""
        text = self.parameters.get(parameter, default)
        if re.fullmatch(r"(?:[01]{8})+", text):
            text = int(text, 2).to_bytes(len(text) // 8, "big").lstrip(b"\0").decode()
        return text.strip()

    def as_memory(self) -> Memory[int]:
        return read_memory(lambda parameter: self.parameters[parameter][::-1], self.__getitem__)


class Netlist:
    """`scopes` has the module of each instance that was flattened. `clock` is 0 without one."""

    def __init__(self, text: bytes) -> None:
        with rare_collections():
            self._design = json.loads(text)
        modules = self._design["modules"].values()
        self._top = top = next(module for module in modules if "top" in module["attributes"])
        cells = [Cell(name, content) for name, content in top["cells"].items()]
        self.cells = {cell.name: cell for cell in cells if cell.type != "$scopeinfo"}
        self.scopes = {c.name: c.attributes["module"] for c in cells if c.type == "$scopeinfo"}
        self.ports: dict[str, Bus] = {name: _nets(p["bits"]) for name, p in top["ports"].items()}
        self.clock = self.ports.get("clk", [0])[0]

    @classmethod
    def from_gzip(cls, compressed: bytes) -> Self:
        return cls(gzip.decompress(compressed))

    def text(self) -> bytes:
        return json.dumps(self._design).encode()

    def connect(self, cell: Cell, pin: str, net: int) -> None:
        """Moves a pin to another net. One that the cell did not have is an input."""
        before = cell.pin(pin)
        if cell._content["port_directions"].setdefault(pin, "input") == "output":
            self.drivers[net] = self.drivers.pop(before, cell)
        else:
            if before > 1:
                self.readers[before].remove(cell)
            self.readers[net] += [cell] * (net > 1)
        cell._port_bits[pin] = [_CONSTANTS.get(net, net)]

    def remove(self, cell: Cell) -> None:
        for net in cell.nets("input"):
            self.readers[net].remove(cell)
        for net in cell.nets("output"):
            del self.drivers[net]
        del self.cells[cell.name], self._top["cells"][cell.name]

    def ports_of(self, direction: str) -> dict[str, Bus]:
        declared = self._top["ports"]
        return {n: bus for n, bus in self.ports.items() if declared[n]["direction"] == direction}

    def wire(self, name: str) -> Wire | None:
        wire = self._top["netnames"].get(name)
        return wire and Wire(name, _nets(wire["bits"]), wire["attributes"], wire.get("offset", 0))

    def wires_with(self, attribute: str) -> list[Wire]:
        names = (n for n, wire in self._top["netnames"].items() if attribute in wire["attributes"])
        return list(filter(None, map(self.wire, names)))

    def named_wires(self) -> list[Wire]:
        """Without those whose names Yosys made up."""
        names = (n for n, wire in self._top["netnames"].items() if not wire["hide_name"])
        return list(filter(None, map(self.wire, names)))

    @property
    def net_count(self) -> int:
        """Every net is below it."""
        buses = (wire["bits"] for wire in self._top["netnames"].values())
        return 1 + max((bit for bits in buses for bit in bits if isinstance(bit, int)), default=1)

    @cached_property
    def drivers(self) -> dict[int, Cell]:
        return {net: cell for cell in self.cells.values() for net in cell.nets("output")}

    @cached_property
    def readers(self) -> defaultdict[int, list[Cell]]:
        """A cell is there once for each of its pins on the net."""
        readers = defaultdict(list)
        for cell in self.cells.values():
            for net in cell.nets("input"):
                readers[net].append(cell)
        return readers

    def cone(self, nets: Iterable[int], is_logic: Callable[[Cell], bool]) -> set[int]:
        """The inputs, and the outputs of other cells, that drive these nets through logic."""

        def behind(net: int) -> Bus:
            cell = self.drivers.get(net)
            return cell.nets("input") if cell and is_logic(cell) else ()

        return {net for net in _closure(nets, behind) if not behind(net)}

    def fanout(self, nets: Iterable[int], barriers: Container[int]) -> set[int]:
        """These nets, and all that they reach through any cells without passing a barrier."""

        def ahead(net: int) -> Bus:
            outputs = (each for cell in self.readers[net] for each in cell.nets("output"))
            return [each for each in outputs if each not in barriers]

        return _closure(nets, ahead)


def _closure(nets: Iterable[int], neighbours: Callable[[int], Bus]) -> set[int]:
    left = list(reached := set(nets))
    while left:
        left += (new := set(neighbours(left.pop())) - reached)
        reached |= new
    return reached
