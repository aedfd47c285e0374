"""One flattened module of RTLIL without processes, as Yosys writes it, to read and to edit."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import PureWindowsPath

# A bit is a constant, such as "0" or "x", or a wire's name and an index.
Bit = str | tuple[str, int]
MULTIPLEXERS = ("$mux", "$pmux")

_ITEM = re.compile(r"^((?:  attribute .*\n)*)  (wire|cell|connect) (.*)\n((?:    .*\n)*)", re.M)
_ATTRIBUTE = re.compile(r"  attribute \\(\S+) (.*)")
_SETTING = re.compile(r"    (parameter|connect) ((?:\w+ )*)\\(\S+) (.*)")
_CHUNK = re.compile(r"(\d+)'s?(\S*)|([\\$]\S+)(?: \[(\d+)(?::(\d+))?\])?|(-?\d+)")
_FIRST_SIGNAL = re.compile(r"(\{.*?\}|\S+(?: \[[\d:]+\])?) (.*)")
# The harness's own modules, in which a design's top sits.
_WRAPPERS = re.compile(r"^(?:design\.)?(?:core\.)?")


@dataclass
class Wire:
    width: int
    declaration: str
    attributes: dict[str, str]


@dataclass
class Cell:
    """Parameters, ports and attributes keep their values as text."""

    type: str
    name: str
    parameters: dict[str, str]
    ports: dict[str, str]
    attributes: dict[str, str] = field(default_factory=dict)

    @property
    def result(self) -> str:
        """The signal that it drives or, for a memory, its name."""
        return self.ports.get("Y") or self.ports.get("Q") or self.name

    def number(self, parameter: str) -> int:
        width, is_vector, digits = self.parameters[parameter].partition("'")
        return int("0" + digits.lstrip("s"), 2) if is_vector else int(width)


class FlatModule:
    def __init__(self, rtlil: str) -> None:
        self.wires: dict[str, Wire] = {}
        self.cells: list[Cell] = []
        self.connections: list[list[str]] = []
        self.untimed: Cell | None = None  # A flip-flop that data sets or resets asynchronously.
        for head, kind, line, body in _ITEM.findall(rtlil):
            attributes = dict(_ATTRIBUTE.findall(head))
            if kind == "wire":
                width = re.match(r"width (\d+)", line)
                self.wires[line.split()[-1]] = Wire(int(width[1]) if width else 1, line, attributes)
            elif kind == "cell":
                settings = _SETTING.findall(body)
                parameters = {name: value for key, _, name, value in settings if key != "connect"}
                ports = {name: value for key, _, name, value in settings if key == "connect"}
                cell_type, name = line.split()
                self.cells.append(Cell(cell_type, name, parameters, ports, attributes))
            else:
                self.connections += map(list, _FIRST_SIGNAL.findall(line))

    def bits(self, signal: str) -> list[Bit]:
        """The lowest first."""
        bits: list[Bit] = []
        for width, digits, name, high, low, integer in reversed(_CHUNK.findall(signal)):
            if name and high:
                bits += ((name, index) for index in range(int(low or high), int(high) + 1))
            elif name:
                bits += wire_bits(name, self.wires[name].width)
            elif integer:
                bits += reversed(f"{int(integer) % 2**32:032b}")
            elif int(width):
                bits += reversed(digits.rjust(int(width), "x" if digits[0] in "xz" else "0"))
        return bits

    def initial_values(self, outputs: Sequence[Bit]) -> list[Bit]:
        """Of bits that registers drive. One that has none gets "x"."""
        initial = {
            name: self.bits(self.wires[name].attributes.get("init", ""))
            for name in {bit[0] for bit in outputs}
        }
        return [(initial[bit[0]][int(bit[1]) :] or ["x"])[0] for bit in outputs]

    def add_wire(self, width: int, **attributes: str) -> list[Bit]:
        name = f"$added${len(self.wires)}"
        self.wires[name] = Wire(width, f"width {width} {name}", attributes)
        return wire_bits(name, width)

    def add_cell(self, kind: str, parameters: dict[str, object], **ports: Sequence[Bit]) -> None:
        settings = {name: str(value) for name, value in parameters.items()}
        signals = {name: signal_text(bits) for name, bits in ports.items()}
        self.cells.append(Cell(kind, f"$added$cell{len(self.cells)}", settings, signals))

    def binary(self, kind: str, a: Sequence[Bit], b: Sequence[Bit], width: int = 0) -> list[Bit]:
        """Adds an unsigned operator, whose result is as wide as `a` by default."""
        y = self.add_wire(width or len(a))
        widths = {"A_WIDTH": len(a), "B_WIDTH": len(b), "Y_WIDTH": len(y)}
        self.add_cell(kind, {"A_SIGNED": 0, "B_SIGNED": 0, **widths}, A=a, B=b, Y=y)
        return y

    def mux(self, select: Sequence[Bit], high: Sequence[Bit], low: Sequence[Bit]) -> list[Bit]:
        y = self.add_wire(len(low))
        self.add_cell("$mux", {"WIDTH": len(y)}, S=select, B=high, A=low, Y=y)
        return y

    def connect(self, driven: Sequence[Bit], value: Sequence[Bit]) -> None:
        self.connections.append([signal_text(driven), signal_text(value)])

    def text(self, name: str) -> str:
        lines = [f"module \\{name}"]
        for wire in self.wires.values():
            lines += [*_attribute_lines(wire.attributes), f"  wire {wire.declaration}"]
        for cell in self.cells:
            lines += [*_attribute_lines(cell.attributes), f"  cell {cell.type} {cell.name}"]
            lines += (f"    parameter \\{key} {value}" for key, value in cell.parameters.items())
            lines += (f"    connect \\{port} {signal}" for port, signal in cell.ports.items())
            lines.append("  end")
        lines += (f"  connect {driven} {value}" for driven, value in self.connections)
        return "\n".join([*lines, "end\n"])


def _attribute_lines(attributes: dict[str, str]) -> Iterable[str]:
    return (f"  attribute \\{name} {value}" for name, value in attributes.items())


def wire_bits(name: str, width: int, first: int = 0) -> list[Bit]:
    return [(name, index) for index in range(first, first + width)]


def constant(value: int, width: int) -> list[Bit]:
    return list(reversed(f"{value:0{width}b}"))


def signal_text(bits: Sequence[Bit]) -> str:
    def run_of(item: tuple[int, Bit]) -> tuple[str, int] | None:
        position, bit = item
        return None if isinstance(bit, str) else (bit[0], bit[1] - position)

    chunks = []
    for run, items in groupby(enumerate(bits), run_of):
        own = [bit for _, bit in items]
        if run:
            chunks.append(f"{run[0]} [{own[-1][1]}:{own[0][1]}]")
        else:
            chunks.append(f"{len(own)}'{''.join(map(str, reversed(own)))}")
    return f"{{ {' '.join(reversed(chunks))} }}"


def own_name(signal: str) -> str | None:
    """The name that the design gave to the first named wire of a signal."""
    found = re.search(r"(?<!\S)\\(\S+)", signal)
    return _WRAPPERS.sub("", found[1]) if found else None


def source_line(attributes: dict[str, str]) -> str:
    """Such as " (core.v:12)", or nothing. It has no folder, since a record may keep it."""
    found = re.match(r'"([^|]+?):(\d+)(?:[.|"])', attributes.get("src", ""))
    return f" ({PureWindowsPath(found[1]).name}:{found[2]})" if found else ""
