"""A mapped netlist as a graph of its cell models' nodes, with the names that the design gave."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from functools import partial

from kyberbench.harness.netlist.cells import Bus, Cell, Netlist
from kyberbench.harness.netlist.circuit import Kind, Node
from kyberbench.harness.netlist.mapped import CellModels, MappedCell, circuit_of
from kyberbench.harness.netlist.rtlil_values import own_name

_FACTOR_BITS = 32  # Of each factor of a `Circuit`'s product.


class MappedCore:
    """Each net here is a constant, an input or a node's output. `source` gives it for any other.

    Of the names that a register has after synthesis, one of the RTL's `registers` is preferred.
    """

    def __init__(self, netlist: Netlist, models: CellModels, registers: Container[str]) -> None:
        self._netlist, self._registers, owners = netlist, registers, list[Cell]()

        def note_owner(model: CellModels, cell: MappedCell) -> None:
            model[cell.type](cell)
            owners.extend([cell] * (len(cell.circuit.nodes) - len(owners)))

        self.circuit = circuit_of(netlist, dict.fromkeys(models, partial(note_owner, models)))
        self.inputs = {name: bus for name, bus in self.circuit.inputs.items() if name != "clk"}
        self._input_nets = {net for bus in self.inputs.values() for net in bus}
        self.node_of = {net: node for node in self.circuit.nodes for net in node.outputs}
        nodes = list(zip(self.circuit.nodes, owners, strict=True))
        self._cell_of = {net: cell for node, cell in nodes for net in node.outputs}
        self.writes = [(node, cell) for node, cell in nodes if node.kind is Kind.WRITE]
        self._memory_cells = {cell.name for node, cell in nodes if node.kind is Kind.READ}
        self._sources: dict[int, int] = {}
        self._aliases = defaultdict[int, list[tuple[str, int]]](list)
        for wire in netlist.named_wires():
            for place, net in enumerate(wire.nets):
                self._aliases[self.source(net)].append((_plain(wire.name), place))

    def source(self, net: int) -> int:
        """A register that can never change is a constant, as unused bits inside a DSP are."""
        while net in self.circuit.drivers:
            net = self.circuit.drivers[net]
        if net not in self._sources:
            node = self.node_of.get(net)
            is_driven = net < 2 or net in self._input_nets or (node and node.kind is not Kind.NOISE)
            self._sources[net] = net if is_driven else 0
            if node and node.kind is Kind.REGISTER and self._is_stuck(node):
                self._sources[net] = node.initial
        return self._sources[net]

    def sources(self, nets: Iterable[int]) -> Bus:
        return list(map(self.source, nets))

    def kind(self, net: int) -> Kind | None:
        return self.node_of[net].kind if net in self.node_of else None

    def _is_stuck(self, register: Node) -> bool:
        data = register.inputs[1]
        while data in self.circuit.drivers:
            data = self.circuit.drivers[data]
        reset_value = (
            register.setting >> 0b1000 & 1
        )  # The row of its table with only the reset high.
        return data == register.initial == reset_value

    def behind(self, net: int) -> Bus:
        """The nets that drive it within a cycle."""
        node = self.node_of.get(net)
        if not node or node.kind is Kind.REGISTER:
            return ()
        inputs = node.inputs
        if node.kind is Kind.PRODUCT:
            bits = min(net - node.outputs.start + 1, _FACTOR_BITS)
            inputs = [*inputs[:bits], *inputs[_FACTOR_BITS:][:bits]]
        return self.sources(inputs)

    def pins(self, register: int) -> Bus:
        """Its data, enable and reset."""
        return self.sources(self.node_of[register].inputs[1:])

    def written(self) -> Bus:
        """The nets on all write ports."""
        return self.sources(net for node, _ in self.writes for net in node.inputs)

    def reached(self, nets: Iterable[int]) -> Bus:
        """These nets, and all that drive them in any cycle."""
        reached = list(known := dict.fromkeys(nets))
        for net in reached:
            for each in self.pins(net) if self.kind(net) is Kind.REGISTER else self.behind(net):
                if each not in known:
                    known[each] = None
                    reached.append(each)
        return reached

    def in_order(self, nets: Iterable[int], done: Container[int]) -> Iterator[int]:
        """These nets and all behind them, drivers first. The caller puts each into `done`."""
        waiting = list(nets)
        while waiting:
            if (net := waiting[-1]) in done:
                waiting.pop()
            elif missing := [each for each in self.behind(net) if each not in done]:
                waiting += missing
            else:
                yield waiting.pop()

    def wires(self) -> list[int]:
        """The nets between the cells."""
        return list(dict.fromkeys(map(self.source, [*self._netlist.drivers, *self._input_nets])))

    def is_inside_memory(self, net: int) -> bool:
        return net in self._cell_of and self._cell_of[net].name in self._memory_cells

    def aliases(self, net: int) -> list[str]:
        """Its name, and the RTL's registers that were merged into it. Other wires only read it."""
        names = (name for name, _ in self._aliases.get(net, ()))
        return [self.name(net)[0], *(name for name in names if name in self._registers)]

    def name(self, net: int) -> tuple[str, int]:
        """A signal, and the net's place in it."""
        cell, aliases = self._cell_of.get(net), self._aliases.get(net, [])
        if ours := [each for each in aliases if each[0] in self._registers]:
            return min(ours)
        if cell and self.is_inside_memory(net):
            place = self._best(aliases)[1] if aliases else 0
            return f"{self.cell_name(cell)} (read port)", place
        if aliases:
            return self._best(aliases)
        return self.cell_name(cell) if cell else "", 0

    def cell_name(self, cell: Cell) -> str:
        """Yosys makes up the names of most cells, and numbers the blocks of a memory."""
        if not cell.name.startswith("$"):
            return re.sub(r"(?:\.\d+)+$", "", _plain(cell.name))
        driven = (self._aliases.get(self.source(net), []) for net in cell.nets("output"))
        if aliases := next(filter(None, driven), None):
            return self._best(aliases)[0]
        scope = re.match(r"\$flatten(.*?)\.\$", cell.name.replace("\\", ""))
        return f"{_plain(scope[1])} ({cell.type})" if scope else cell.name

    @staticmethod
    def _best(aliases: list[tuple[str, int]]) -> tuple[str, int]:
        """The innermost, since a signal is made there and then passed outwards."""
        return min(aliases, key=lambda alias: (-alias[0].count("."), "$" in alias[0], alias))


def _plain(name: str) -> str:
    return own_name(f"\\{name}") or name
