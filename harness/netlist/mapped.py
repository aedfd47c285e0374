"""Turns a mapped netlist into a circuit, through a model of each type of cell."""

from collections.abc import Callable, Mapping

from kyberbench.harness.model.errors import ToolError
from kyberbench.harness.netlist.cells import Bus, Cell, Netlist
from kyberbench.harness.netlist.circuit import Circuit, Function


class MappedCell(Cell):
    """A cell as its model sees it. `cell[PORT] = nets` drives a port."""

    def __init__(self, cell: Cell, circuit: Circuit, clock: int) -> None:
        super().__init__(cell.name, cell._content)
        self.circuit, self._clock = circuit, clock

    def __setitem__(self, port: str, nets: Bus) -> None:
        self.circuit.connect(self[port], nets)

    def bus(self, port: str, width: int) -> list[int]:
        return [*self[port], *[0] * width][:width]

    def pins(self, stem: str, count: int) -> list[int]:
        """A bus that has a port for each bit."""
        return [self.pin(f"{stem}{index}") for index in range(count)]

    def drive_pins(self, stem: str, nets: Bus) -> None:
        for index, net in enumerate(nets):
            self[f"{stem}{index}"] = [net]

    def ticks(self, port: str, *, inverted: bool = False) -> int:
        """1 for a port on the core's clock, and 0 for one that is tied off."""
        net = self.pin(port)
        if net > 1 and (net != self._clock or inverted):
            raise self.error("it does not take the rising edge of the core's clock")
        return int(net > 1)

    def error(self, problem: str) -> ToolError:
        return ToolError(f"the netlist's {self.type} {self.name} can't be simulated: {problem}")


CellModels = Mapping[str, Callable[[MappedCell], None]]


def logic_cell(function: Function, output: str, inputs: str, cell: MappedCell) -> None:
    """The model of a cell whose output is that function of the pins which `inputs` lists."""
    cell[output] = [cell.circuit.logic(function, *map(cell.pin, inputs.split()))]


def circuit_of(netlist: Netlist, models: CellModels) -> Circuit:
    """It has the netlist's ports, and each net keeps its number."""
    circuit = Circuit(netlist.net_count)
    circuit.inputs, circuit.outputs = netlist.ports_of("input"), netlist.ports_of("output")
    for cell in netlist.cells.values():
        if cell.type not in models:
            raise ToolError(f"the netlist has a {cell.type}, which can't be simulated")
        models[cell.type](MappedCell(cell, circuit, netlist.clock))
    return circuit
