"""A netlist of a library's cells and of memory macros, with its area and the load on each net."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from math import fsum
from typing import Any

from kyberbench.harness.model.errors import ToolError
from kyberbench.harness.targets.asic.library import Cell, Library
from kyberbench.harness.targets.asic.synthesis import MACRO
from kyberbench.harness.targets.fpga.mapped_cell import nets_of
from kyberbench.harness.targets.fpga.netlist import Netlist


@dataclass(frozen=True)
class Instance:
    """`inputs` and `outputs` give the net on each connected pin. The nets 0 and 1 are constants."""

    type: str
    cell: Cell
    inputs: dict[str, int]
    outputs: dict[str, int]


class CellNetlist:
    def __init__(self, netlist: Netlist, library: Library) -> None:
        self.netlist, self.library = netlist, library
        self.clock: int = netlist.ports.get("clk", {"bits": [0]})["bits"][0]
        self.macros = {n: cell for n, cell in netlist.cells.items() if cell["type"] == MACRO}
        self.instances = [
            self._instance(cell) for cell in netlist.cells.values() if cell["type"] != MACRO
        ]

    def _instance(self, content: dict[str, Any]) -> Instance:
        if content["type"].startswith("$"):
            raise ToolError(f"the library has no cell for Yosys's {content['type']}")
        cell = self.library.cell(content["type"])
        nets = {pin: nets_of(bits)[0] for pin, bits in content["connections"].items() if bits}
        outputs = {pin: nets.pop(pin) for pin in list(nets) if cell.pins[pin].is_output}
        return Instance(content["type"], cell, nets, outputs)

    def kge(self, *, only_registers: bool = False) -> float:
        cells = (each.cell for each in self.instances if each.cell.flip_flop or not only_registers)
        return fsum(cell.area for cell in cells) / self.library.nand_area / 1000

    @property
    def memory_bits(self) -> int:
        sizes = (macro["parameters"] for macro in self.macros.values())
        return sum(int(each["WIDTH"], 2) * int(each["SIZE"], 2) for each in sizes)

    @cached_property
    def loads(self) -> dict[int, list[float]]:
        """Each net's capacitance as it rises and as it falls. The clock's wires are left out."""
        loads: dict[int, list[float]] = defaultdict(lambda: [0.0, 0.0])
        fanouts: Counter[int] = Counter()
        for instance in self.instances:
            for pin, net in instance.inputs.items():
                load, (rise, fall) = loads[net], instance.cell.pins[pin].capacitance
                load[:] = load[0] + rise, load[1] + fall
                fanouts[net] += net != self.clock
        for net, fanout in fanouts.items():
            loads[net] = [pins + self.library.wire_load(fanout) for pins in loads[net]]
        return loads
