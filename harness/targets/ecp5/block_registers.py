"""Moves flip-flops into the registers inside multipliers and block RAMs.

A vendor's flow does this, and nextpnr can time the result, but Yosys leaves them in the fabric.
Only flip-flops with no enable and no reset are moved, and only a whole register's at a time.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from kyberbench.harness.targets.fpga.netlist import bits

Cell = dict[str, Any]
Net = int | str  # A string is a constant.

_PLAIN = {"CEMUX": "1", "CLKMUX": "CLK", "LSRMUX": "LSR", "REGSET": "RESET"}


class _Editor:
    """The top module of Yosys's JSON netlist, with each net's readers and flip-flop."""

    def __init__(self, module: dict[str, Any]) -> None:
        self.cells: dict[str, Cell] = module["cells"]
        self.readers: dict[Net, list[str | None]] = defaultdict(list)
        for name, cell in self.cells.items():
            for net in bits(cell, "input"):
                self.readers[net].append(name)
        for port in module["ports"].values():
            for net in port["bits"]:
                self.readers[net].append(None)
        self.plain = {name: cell for name, cell in self.cells.items() if _is_plain(cell)}
        self.holder = {_net(cell, "Q"): name for name, cell in self.plain.items()}

    def absorb_following(self, name: str, pins: Iterable[str]) -> Net | None:
        """Takes in the flip-flops after these outputs, if nothing else reads them.

        Returns their clock.
        """
        cell = self.cells[name]
        used = {pin: found for pin in pins if (found := self.readers[_net(cell, pin)])}
        following = {pin: self.plain.get(found[0] or "") for pin, found in used.items()}
        if not used or any(
            len(used[pin]) > 1 or not each or _net(each, "DI") != _net(cell, pin)
            for pin, each in following.items()
        ):
            return None
        for pin, (flip_flop,) in used.items():
            assert flip_flop
            cell["connections"][pin] = self.cells[flip_flop]["connections"]["Q"]
            clock = self._remove(flip_flop)
        return clock

    def absorb_preceding(self, name: str, pins: Iterable[str]) -> Net | None:
        """Takes in the flip-flops before these inputs. One that has other readers stays too.

        Returns their clock.
        """
        cell, clock = self.cells[name], None
        driven = {pin: net for pin in pins if isinstance(net := _net(cell, pin), int)}
        if not all(net in self.holder for net in driven.values()):
            return None
        for pin, net in driven.items():
            flip_flop = self.plain[self.holder[net]]
            source, clock = _net(flip_flop, "DI"), _net(flip_flop, "CLK")
            cell["connections"][pin] = [source]
            self.readers[source].append(name)
            self.readers[net].remove(name)
            if not self.readers[net]:
                self.readers[source].remove(self.holder[net])
                self._remove(self.holder[net])
        return clock

    def _remove(self, name: str) -> Net:
        flip_flop = self.plain.pop(name)
        del self.cells[name], self.holder[_net(flip_flop, "Q")]
        return _net(flip_flop, "CLK")


def use_block_registers(module: dict[str, Any]) -> None:
    editor = _Editor(module)
    for kind, pack in (("DP16KD", _pack_ram), ("MULT18X18D", _pack_multiplier)):
        for name in [name for name, cell in editor.cells.items() if cell["type"] == kind]:
            pack(editor, name)


def _pack_ram(editor: _Editor, name: str) -> None:
    """At 36 bits, port B reads on the pins of both. A port's reset would clear its register too."""
    cell = editor.cells[name]
    is_wide = int(cell["parameters"]["DATA_WIDTH_A"], 2) == 36
    for sides in ["AB"] if is_wide else ["A", "B"]:
        pins = [f"DO{side}{n}" for side in sides for n in range(18)]
        never_reset = all(_net(cell, f"RST{side}") == "0" for side in sides)
        if never_reset and editor.absorb_following(name, pins):
            for side in sides:
                cell["parameters"][f"REGMODE_{side}"] = "OUTREG"
                _connect(cell, f"OCE{side}", "1")


def _pack_multiplier(editor: _Editor, name: str) -> None:
    """Uses the input registers, which nextpnr times only as a pair, or else the output register.

    With both in use, the wires to and from the block would each lengthen a path through logic.
    """
    cell = editor.cells[name]
    a, b = ([f"{side}{n}" for n in range(18)] for side in "AB")
    # A register starts at zero even where its input is a constant one.
    starts_alike = any(all(_net(cell, pin) != "1" for pin in operand) for operand in (a, b))
    if starts_alike and (clock := editor.absorb_preceding(name, a + b)):
        registers = ["INPUTA", "INPUTB"]
    elif clock := editor.absorb_following(name, (f"P{n}" for n in range(36))):
        registers = ["OUTPUT"]
    else:
        return
    cell["parameters"] |= {f"REG_{register}_CLK": "CLK0" for register in registers}
    for pin, net in (("CLK0", clock), ("CE0", "1"), ("RST0", "0")):
        _connect(cell, pin, net)


def _is_plain(cell: Cell) -> bool:
    if cell["type"] != "TRELLIS_FF" or _net(cell, "LSR") not in ("0", "x"):
        return False
    return all(cell["parameters"].get(name, "").strip() == each for name, each in _PLAIN.items())


def _net(cell: Cell, pin: str) -> Net:
    net: Net = (cell["connections"].get(pin) or ["x"])[0]
    return net


def _connect(cell: Cell, pin: str, net: Net) -> None:
    cell["connections"][pin], cell["port_directions"][pin] = [net], "input"
