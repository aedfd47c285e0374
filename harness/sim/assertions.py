"""Turns a design's assertions into one output, which the KEM's host watches."""

import re

from kyberbench.harness.netlist.flat_module import FlatModule
from kyberbench.harness.netlist.rtlil import Cell
from kyberbench.harness.netlist.rtlil_values import constant, source_line, string

PORT, PORT_BITS = "assertion", 32


def describe_assertions(module: FlatModule) -> list[str]:
    return [_message(cell) + source_line(cell.attributes) for cell in _assertions(module)]


def expose_assertions(module: FlatModule) -> None:
    """The output is zero, or the number of an assertion that fails, counted from 1."""
    number = constant(0, PORT_BITS)
    for index, cell in enumerate(_assertions(module), 1):
        enabled, holds = (module.bits(cell.ports[name]) for name in ("EN", "A"))
        fails = module.mux(holds, ["0"], enabled)
        number = module.mux(fails, constant(index, PORT_BITS), number)
    module.cells = [cell for cell in module.cells if cell.type != "$check"]
    module.connect(module.add_port("output", PORT, PORT_BITS), number)


def _assertions(module: FlatModule) -> list[Cell]:
    checks = (cell for cell in module.cells if cell.type == "$check")
    return [cell for cell in checks if string(cell.parameters["FLAVOR"]) == "assert"]


def _message(cell: Cell) -> str:
    """Its text on one line, without the values that it would print."""
    return re.sub(r"\{.*?\}|[\0-\x1f]", " ", string(cell.parameters["FORMAT"])).strip()
