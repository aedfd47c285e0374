"""Refuses what a simulator that takes one rising clock edge at a time would get wrong."""

import re
from graphlib import CycleError, TopologicalSorter

from kyberbench.harness.hdl.vhdl_latches import IS_A_LATCH
from kyberbench.harness.model.errors import InputError
from kyberbench.harness.netlist.flat_module import MULTIPLEXERS, FlatModule
from kyberbench.harness.netlist.memory import MEMORY
from kyberbench.harness.netlist.rtlil import Cell
from kyberbench.harness.netlist.rtlil_values import Bit, identifier, own_name, source_line, wires_in
from kyberbench.harness.sim.names import Names

CLOCK = identifier("clk")
LATCHES = ("$dlatch", "$adlatch", "$dlatchsr", "$sr")
_ONE_CLOCK = "a core's registers must all take the rising edge of its one clock"
_CLOCK_PORTS = ("CLK", "WR_CLK", "RD_CLK", "TRG")


def check_structure(module: FlatModule, report: str) -> None:
    """`report` is what Yosys's `check` has said of the module."""
    for cell in module.cells:
        if cell.type in LATCHES:
            raise InputError(f"{_subject(module, cell)} {IS_A_LATCH}")
        if cell.type == "$dff":
            (clock,) = module.bits(cell.ports["CLK"])
            _check_clock(module, cell, clock, bool(cell.number("CLK_POLARITY")))
        elif cell.type == MEMORY:
            for port in module.memory(cell).writes:
                _check_clock(module, cell, port.clock, port.is_rising)
    for cell in module.cells:
        operands = (signal for port, signal in cell.ports.items() if port not in _CLOCK_PORTS)
        if any(CLOCK in wires_in(signal) for signal in operands):
            raise InputError(f"logic{source_line(cell.attributes)} reads the clock; {_ONE_CLOCK}")
    if loop := re.search(r"found logic loop.*\n((?: +.*\n)+)", report):
        if latch := _holding_multiplexer(module):
            raise InputError(f"{_subject(module, latch)} {IS_A_LATCH}")
        raise InputError(f"{_signal(module, loop[1])} is in a combinational loop: add a register")
    if conflict := re.search(r"multiple conflicting drivers for \w+\.(.*):\n", report):
        raise InputError(f"{_signal(module, conflict[1])} has more than one driver")


def untimed_refusal(module: FlatModule) -> str:
    assert module.untimed
    return (
        f"{_subject(module, module.untimed)} has an asynchronous set, reset or load that data"
        " drives, and no target can time a path through it: make it synchronous, or drive it from"
        " the reset `rst` alone"
    )


def _holding_multiplexer(module: FlatModule) -> Cell | None:
    """One that can select its own output, through nothing but multiplexers: a latch."""
    owners: dict[Bit, Cell] = {}
    choices: dict[Bit, list[Bit]] = {}
    for cell in module.cells:
        if cell.type in MULTIPLEXERS:
            output = module.bits(cell.ports["Y"])
            inputs = module.bits(cell.ports["A"]) + module.bits(cell.ports["B"])
            for n, bit in enumerate(output):
                owners[bit], choices[bit] = cell, inputs[n :: len(output)]
    try:
        TopologicalSorter(choices).prepare()
    except CycleError as cycle:
        return owners[cycle.args[1][0]]
    return None


def _check_clock(module: FlatModule, cell: Cell, clock: Bit, is_rising: bool) -> None:
    if isinstance(clock, str):
        return  # It never ticks, like the unused port of a block RAM.
    if clock[0] != CLOCK:
        other = f"`{name}`" if (name := own_name(clock[0])) else "a derived clock"
        raise InputError(
            f"{_subject(module, cell)} is clocked by {other}; {_ONE_CLOCK}: use an enable"
        )
    if not is_rising:
        raise InputError(f"{_subject(module, cell)} takes a falling clock edge; {_ONE_CLOCK}")


def _subject(module: FlatModule, cell: Cell) -> str:
    name = Names(module).of_result(cell)
    return (f"`{name}`" if name else "a register") + source_line(cell.attributes)


def _signal(module: FlatModule, lines: str) -> str:
    """The first named wire in some lines of the report or, without one, a cell's source line."""
    words = lines.split()
    for word in words:
        if word in module.wires and (name := own_name(word)):
            return f"`{name}`{source_line(module.wires[word].attributes)}"
    places = (source_line(cell.attributes) for cell in module.cells if cell.name in words)
    return f"a signal{next(filter(None, places), '')}"
