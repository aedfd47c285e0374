"""Puts the initial values of a memory in the order in which its source gives them."""

from bisect import bisect
from collections import defaultdict

from kyberbench.harness.netlist.rtlil import Cell, Design
from kyberbench.harness.netlist.rtlil_values import source_place

_STEP = 1 << 22  # More than any priority that Yosys gives.


def in_source_order(rtlil: str) -> str:
    """Yosys's own reader lets any assignment override a `$readmemh`, even an earlier one."""
    design = Design(rtlil)
    memories = defaultdict[tuple[str, str], list[tuple[Cell, tuple[int, int]]]](list)
    for module in design.modules:
        for cell in module.cells:
            if cell.type.startswith("$meminit") and (found := source_place(cell.attributes)):
                memories[module.name, cell.parameters["MEMID"]].append((cell, found[1:]))
    for values in memories.values():
        files = sorted(place for cell, place in values if cell.number("WORDS") != 1)
        for cell, place in values if 0 < len(files) < len(values) else ():
            rank = 2 * bisect(files, place) - (cell.number("WORDS") != 1)
            cell.parameters["PRIORITY"] = str(rank * _STEP + cell.number("PRIORITY"))
    return design.text
