"""Finds a flip-flop whose asynchronous set, reset or load anything but the reset can move.

Timing analysis ends a path at such a pin, and starts the next at the clock. Data that goes through
the pin within a cycle is therefore timed by no target, and the clock would be too high.

The logic before those pins is simulated with the values 0, 1 and unknown. Every input but the reset
is unknown. If the pins still have known values once the reset has ended, no data reaches them.
"""

from collections import deque
from collections.abc import Iterator
from graphlib import TopologicalSorter
from itertools import count
from typing import NamedTuple

from kyberbench.harness.netlist.flat_module import FlatModule
from kyberbench.harness.netlist.rtlil import Cell
from kyberbench.harness.netlist.rtlil_values import Bit, identifier

RESET: Bit = (identifier("rst"), 0)
# The registers that delay the reset may hold anything for this long.
RELEASE_CYCLES = 16
# A counter that stretches the reset must have stopped by then. Whatever still changes is unknown.
SETTLING_CYCLES = 300

Ternary = bool | None
_CONSTANTS: dict[Bit, Ternary] = {"0": False, "1": True}


class _Control(NamedTuple):
    """While `pin` equals `active`, the flip-flop takes `value`."""

    pin: Bit
    active: bool
    value: Bit


class _FlipFlop(NamedTuple):
    cell: Cell
    data: Bit
    controls: list[_Control]


def driven_by_data(module: FlatModule) -> Cell | None:
    """The module holds ANDs, inverters and flip-flops with no enable. Any other cell is unknown.

    It has no combinational loop.
    """
    logic = _ResetLogic(module)
    # Whatever resets came before, and however long they were, the last has a last cycle.
    (running,) = deque(logic.run(logic.initial_state(), reset=None), maxlen=1)
    released = logic.next_state(logic.evaluate(running, reset=True))
    for cycle, state in enumerate(logic.run(released, reset=False)):
        if cycle >= RELEASE_CYCLES and (cell := logic.first_unknown(state)):
            return cell
    return logic.first_unknown(state)


class _ResetLogic:
    """The logic and flip-flops on which the asynchronous controls depend."""

    def __init__(self, module: FlatModule) -> None:
        self._module = module
        flip_flops = dict(each for cell in module.cells for each in _flip_flops(module, cell))
        self._controls = {c: each.cell for each in flip_flops.values() for c in each.controls}
        operands = {
            module.bits(cell.ports["Y"])[0]: [
                module.bits(signal)[0] for port, signal in cell.ports.items() if port != "Y"
            ]
            for cell in module.cells
            if cell.type in ("$_AND_", "$_NOT_")
        }
        self._operands: dict[Bit, list[Bit]] = {}
        self._flip_flops: dict[Bit, _FlipFlop] = {}
        pending = [control.pin for control in self._controls]
        while pending:
            if (bit := pending.pop()) in operands:
                self._operands[bit] = operands.pop(bit)
                pending += self._operands[bit]
            elif bit in flip_flops:
                self._flip_flops[bit] = flip_flops.pop(bit)
                pending.append(self._flip_flops[bit].data)
        order = TopologicalSorter(self._operands).static_order()
        self._operands = {bit: self._operands[bit] for bit in order if bit in self._operands}

    def initial_state(self) -> dict[Bit, Ternary]:
        values = self._module.initial_values(outputs := list(self._flip_flops))
        return dict(zip(outputs, map(_CONSTANTS.get, values), strict=True))

    def run(self, state: dict[Bit, Ternary], *, reset: Ternary) -> Iterator[dict[Bit, Ternary]]:
        """The state in each cycle. The last one covers all later cycles."""
        for cycle in count():
            yield state
            following = self.next_state(self.evaluate(state, reset=reset))
            if cycle >= SETTLING_CYCLES:
                following = {bit: _agreed(state[bit], value) for bit, value in following.items()}
            if following == state:
                return
            state = following

    def first_unknown(self, state: dict[Bit, Ternary]) -> Cell | None:
        """A flip-flop whose control, or the value that it is loading, is unknown out of reset."""
        values = self.evaluate(state, reset=False)
        for control, cell in self._controls.items():
            is_active = _is_active(control, values)
            if is_active is None or (is_active and values.get(control.value) is None):
                return cell
        return None

    def evaluate(self, state: dict[Bit, Ternary], *, reset: Ternary) -> dict[Bit, Ternary]:
        values = {**_CONSTANTS, **state, RESET: reset}
        for output, inputs in self._operands.items():
            known = [values.get(bit) for bit in inputs]
            if len(known) == 1:
                values[output] = None if known[0] is None else not known[0]
            else:
                values[output] = False if False in known else _agreed(*known)
        return values

    def next_state(self, values: dict[Bit, Ternary]) -> dict[Bit, Ternary]:
        state = {}
        for output, flip_flop in self._flip_flops.items():
            value = values.get(flip_flop.data)
            for control in flip_flop.controls:
                if (is_active := _is_active(control, values)) is not False:
                    forced = values.get(control.value)
                    value = forced if is_active else _agreed(value, forced)
            state[output] = value
        return state


def _flip_flops(module: FlatModule, cell: Cell) -> Iterator[tuple[Bit, _FlipFlop]]:
    """Each bit of a register, by its output. Of two active controls, the later one wins."""
    if cell.type not in ("$dff", "$adff", "$aldff", "$dffsr"):
        return
    ports = {name: module.bits(signal) for name, signal in cell.ports.items()}
    width = len(ports["Q"])
    values: dict[str, list[Bit]] = {
        "ARST": module.bits(cell.parameters.get("ARST_VALUE", "")),
        "ALOAD": ports.get("AD", []),
        "SET": ["1"] * width,
        "CLR": ["0"] * width,
    }
    for n, output in enumerate(ports["Q"]):
        controls = [
            _Control(pins[n % len(pins)], bool(cell.number(f"{name}_POLARITY")), value[n])
            for name, value in values.items()
            if (pins := ports.get(name))
        ]
        yield output, _FlipFlop(cell, ports["D"][n], controls)


def _is_active(control: _Control, values: dict[Bit, Ternary]) -> Ternary:
    value = values.get(control.pin)
    return None if value is None else value == control.active


def _agreed(one: Ternary, other: Ternary) -> Ternary:
    return one if one == other else None
