"""A cell of a mapped netlist, as a family's cell models see it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from kyberbench.harness.model.errors import ToolError
from kyberbench.harness.netlist.circuit import Bus, Circuit


def nets_of(bits: list[int | str]) -> list[int]:
    """A bit that synthesis has left undefined is one that it does not care about."""
    return [bit if isinstance(bit, int) else int(bit == "1") for bit in bits]


class MappedCell:
    """`cell[PORT]` gives the nets on a port, and `cell[PORT] = nets` drives them."""

    def __init__(self, circuit: Circuit, name: str, content: dict[str, Any], clock: int) -> None:
        self.circuit, self.name, self.type = circuit, name, content["type"]
        self.parameters: dict[str, str] = content["parameters"]
        self._connections, self._clock = content["connections"], clock

    def __getitem__(self, port: str) -> Bus:
        return nets_of(self._connections.get(port, []))

    def __setitem__(self, port: str, nets: Bus) -> None:
        self.circuit.connect(self[port], nets)

    def pin(self, port: str, default: int = 0) -> int:
        """`default` is the level of a pin that is left open."""
        (bit,) = self._connections.get(port) or ["x"]
        return default if bit in ("x", "z") else int(bit)

    def bus(self, port: str, width: int) -> list[int]:
        return [*self[port], *[0] * width][:width]

    def pins(self, stem: str, count: int) -> list[int]:
        """A bus that has a port for each bit."""
        return [self.pin(f"{stem}{index}") for index in range(count)]

    def drive_pins(self, stem: str, nets: Bus) -> None:
        for index, net in enumerate(nets):
            self[f"{stem}{index}"] = [net]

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

    def ticks(self, port: str, *, inverted: bool = False) -> int:
        """1 for a port on the core's clock, and 0 for one that is tied off."""
        net = self.pin(port)
        if net > 1 and (net != self._clock or inverted):
            raise self.error("it does not take the rising edge of the core's clock")
        return int(net > 1)

    def error(self, problem: str) -> ToolError:
        return ToolError(f"the netlist's {self.type} {self.name} can't be simulated: {problem}")


CellModels = Mapping[str, Callable[[MappedCell], None]]


@dataclass(frozen=True)
class Multiplexer:
    """The model of one, from the names of its pins."""

    output: str
    select: str
    high: str
    low: str

    def __call__(self, cell: MappedCell) -> None:
        select, high, low = map(cell.pin, (self.select, self.high, self.low))
        cell[self.output] = cell.circuit.mux(select, [high], [low])
