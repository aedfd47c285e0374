"""Reads Yosys's flattened netlist: cell counts, the module of each cell, the names of nets."""

import gzip
import json
import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from kyberbench.harness.model.implementation import Synthesis
from kyberbench.harness.netlist.passes import MODULE_TAG
from kyberbench.harness.targets.fpga.flow import Flow
from kyberbench.harness.targets.fpga.wrapper import CORE

UNATTRIBUTED = "(unattributed)"


def bits(cell: dict[str, Any], direction: str) -> Iterator[int]:
    """The nets on a cell's inputs or outputs. Constants, which are strings, are left out."""
    for port, connected in cell["connections"].items():
        if cell.get("port_directions", {}).get(port) == direction:
            yield from (bit for bit in connected if isinstance(bit, int))


def top_module(design: dict[str, Any]) -> dict[str, Any]:
    return next(module for module in design["modules"].values() if "top" in module["attributes"])


class Netlist:
    def __init__(self, compressed: bytes) -> None:
        top = top_module(json.loads(gzip.decompress(compressed)))
        self.nets: dict[str, Any] = top["netnames"]
        self.ports: dict[str, Any] = top.get("ports", {})
        self.cells: dict[str, Any] = {
            name: cell for name, cell in top["cells"].items() if cell["type"] != "$scopeinfo"
        }
        self.scopes: dict[str, str] = {
            name: cell["attributes"]["module"]
            for name, cell in top["cells"].items()
            if cell["type"] == "$scopeinfo"
        }

    def summary(self, flow: Flow) -> Synthesis:
        by_module: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for name, cell in self.cells.items():
            by_module[self.owners.get(name, UNATTRIBUTED)][cell["type"]] += 1
        return Synthesis(
            cells=dict(sorted(sum(by_module.values(), Counter()).items())),
            approximate_area_by_module={
                module: flow.area(cells) for module, cells in sorted(by_module.items())
            },
        )

    @cached_property
    def owners(self) -> dict[str, str]:
        """The module of each cell.

        Registers, carry chains, memories and DSPs remember theirs. Logic mapping forgets, so a
        LUT goes to the module of the nearest cell that it feeds or, failing that, that feeds it.
        """
        owners = {
            name: owner for name, cell in self.cells.items() if (owner := self.origin(name, cell))
        }
        for near, far in (("input", "output"), ("output", "input")):
            neighbours = defaultdict(list)
            for name, cell in self.cells.items():
                if name not in owners:
                    for bit in bits(cell, far):
                        neighbours[bit].append(name)
            frontier = deque(owners)
            while frontier:
                name = frontier.popleft()
                for bit in bits(self.cells[name], near):
                    for neighbour in neighbours.pop(bit, ()):
                        if neighbour not in owners:
                            owners[neighbour] = owners[name]
                            frontier.append(neighbour)
        return owners

    def origin(self, name: str, cell: dict[str, Any]) -> str | None:
        sources = cell["attributes"].get("src", "").split("|")
        if tags := [source for source in sources if source.startswith(MODULE_TAG)]:
            return min(tags).removeprefix(MODULE_TAG)
        if memory := re.fullmatch(r"(.*)\.[^.]+\.\d+\.\d+", name):
            return self.scopes.get(memory[1])
        return None

    @cached_property
    def signal_names(self) -> dict[int, str]:
        """For each net that the design named, the name deepest in the hierarchy."""
        declared = [name for name, net in self.nets.items() if "hdlname" in net["attributes"]]
        names = {}
        for name in sorted(declared, key=lambda name: (name.count("."), -len(name), name)):
            connected = self.nets[name]["bits"]
            for index, bit in enumerate(connected):
                suffix = f"[{index}]" if len(connected) > 1 else ""
                names[bit] = name.removeprefix(f"{CORE}.") + suffix
        return names

    def net_name(self, placed: str) -> str | None:
        """The design's own name for a net of nextpnr's, if it has one."""
        name, index = placed, 0
        if name not in self.nets and (indexed := re.fullmatch(r"(.*)\[(\d+)\]", placed)):
            name, index = indexed[1], int(indexed[2])
        if name not in self.nets:
            return None
        net = self.nets[name]
        return self.signal_names.get(net["bits"][index - net.get("offset", 0)])

    def source_cell(self, placed: str) -> str:
        """The cell that nextpnr split into `placed`, among others."""
        return placed if placed in self.cells else placed.rpartition("$")[0] or placed

    def cell_name(self, placed: str) -> str:
        """A flip-flop by the signal that it holds, and any other cell by its type and module."""
        name = self.source_cell(placed)
        if name not in self.cells:
            return placed
        cell = self.cells[name]
        held = self.signal_names.get(cell["connections"].get("Q", [None])[0])
        return held or f"{cell['type']} in {self.owners.get(name, UNATTRIBUTED)}"
