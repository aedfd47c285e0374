"""Wires a RAMB18E1 or a RAMB36E1 to memory.v, after the memory resources guide (UG473).

A port of 9 bits or more has a parity bit for each byte, and a narrower port sees the data bits
alone. So the parity bits get a memory of their own if any port is narrow.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from kyberbench.harness.hdl.primitives.catalogue import (
    CATALOGUE,
    Bits,
    Parameter,
    concatenation,
    instance,
)
from kyberbench.harness.hdl.primitives.cells import Cell
from kyberbench.harness.netlist.emit import rtl_hash
from kyberbench.harness.netlist.memory import value_of

WIDTHS = (0, 1, 2, 4, 9, 18, 36, 72)
WRITE_MODES = ("WRITE_FIRST", "READ_FIRST", "NO_CHANGE")  # In the order that memory.v numbers them.
ROW_BITS = 256  # Of each INIT_xx and INITP_xx.

T = TypeVar("T")


class Pins(NamedTuple):
    clock: str
    enable: str
    address: str
    write: str
    latch_reset: str
    register_enable: str
    register_reset: str


PINS = {
    "A": Pins(
        "CLKARDCLK",
        "ENARDEN",
        "ADDRARDADDR",
        "WEA",
        "RSTRAMARSTRAM",
        "REGCEAREGCE",
        "RSTREGARSTREG",
    ),
    "B": Pins("CLKBWRCLK", "ENBWREN", "ADDRBWRADDR", "WEBWE", "RSTRAMB", "REGCEB", "RSTREGB"),
}


@dataclass(frozen=True)
class Plane:
    """The bits that one memory holds: the data bits, the parity bits, or both."""

    name: str
    has_data: bool
    has_parity: bool

    def pick(self, data: Sequence[T], parity: Sequence[T]) -> list[T]:
        """Its bits, lowest first, with each parity bit after its byte."""
        if not (self.has_data and self.has_parity):
            return list(data if self.has_data else parity)
        groups = ((*data[8 * at : 8 * at + 8], ninth) for at, ninth in enumerate(parity))
        return [bit for group in groups for bit in group]

    def width(self, port_width: int) -> int:
        data, parity = _split(port_width)
        return data * self.has_data + parity * self.has_parity


def block_ram(cell: Cell, files: dict[str, str]) -> str:
    """The Verilog inside the cell's model. Its initial contents are added to `files`."""
    check_block_ram(cell)
    if cell.type == "RAMB36E1":
        cell.require("RAM_EXTENSION_A", "NONE")
        cell.require("RAM_EXTENSION_B", "NONE")
    widths = [width for port in PINS for width in port_widths(cell, port) if width]
    planes = [Plane("data", True, False), Plane("parity", False, True)]
    if min(widths, default=0) >= 9:
        planes = [Plane("bytes", True, True)]
    read = [pin for port in PINS for pins in data_pins(cell, "O", port) for pin in pins]
    outputs = [
        f"{name}[{bit}]" if width > 1 else name
        for name, width in CATALOGUE[cell.type].outputs.items()
        for bit in range(width)
    ]
    idle = "".join(f"  assign {pin} = 1'b0;\n" for pin in outputs if pin not in read)
    used = [plane for plane in planes if any(map(plane.width, widths))]
    return idle + "".join(_memory(cell, plane, widths, files) for plane in used)


def check_block_ram(cell: Cell) -> None:
    cell.require("RAM_MODE", "TDP", "SDP")
    cell.require("INIT_FILE", "NONE")
    if cell.type == "RAMB36E1":
        cell.require("EN_ECC_READ", "FALSE")
        cell.require("EN_ECC_WRITE", "FALSE")
    widest = _port_width(cell) * (2 if _is_simple(cell) else 1)
    for port in PINS:
        cell.require(f"READ_WIDTH_{port}", *(width for width in WIDTHS if width <= widest))
        cell.require(f"WRITE_WIDTH_{port}", *(width for width in WIDTHS if width <= widest))
        cell.require(f"WRITE_MODE_{port}", *WRITE_MODES)
        cell.require(f"DO{port}_REG", 0, 1)
        cell.require(f"RSTREG_PRIORITY_{port}", "RSTREG", "REGCE")


def _is_simple(cell: Cell) -> bool:
    return cell.parameters["RAM_MODE"] == "SDP"


def _port_width(cell: Cell) -> int:
    """How many data and parity pins a port has."""
    return 18 if cell.type == "RAMB18E1" else 36


def _split(width: int) -> tuple[int, int]:
    """The numbers of data bits and of parity bits in a width."""
    return width - width // 9, width // 9


def port_widths(cell: Cell, port: str) -> tuple[int, int]:
    """The widths at which a port reads and writes. In SDP mode, A only reads and B only writes."""
    read, write = cell.number(f"READ_WIDTH_{port}"), cell.number(f"WRITE_WIDTH_{port}")
    if _is_simple(cell):
        return (read, 0) if port == "A" else (0, write)
    return read, write


def _halves(cell: Cell, port: str, width: int) -> list[tuple[str, int, int]]:
    """Whose pins carry a word, with how many data and parity bits. The widest takes both ports'."""
    if width > _port_width(cell):
        return [(half, *_split(width // 2)) for half in PINS]
    return [(port, *_split(width))]


def data_pins(cell: Cell, way: str, port: str) -> tuple[list[str], list[str]]:
    """The data pins and the parity pins that a port uses. `way` is I or O."""
    read, write = port_widths(cell, port)
    halves = _halves(cell, port, read if way == "O" else write)
    return (
        [f"D{way}{half}D{way}[{bit}]" for half, count, _ in halves for bit in range(count)],
        [f"D{way}P{half}D{way}P[{bit}]" for half, _, count in halves for bit in range(count)],
    )


def output_value(cell: Cell, plane: Plane, stem: str, port: str) -> Bits:
    """INIT_x or SRVAL_x, in which the parity bits lie just above the data bits that are in use."""
    data = parity = ""
    for half, data_bits, parity_bits in _halves(cell, port, port_widths(cell, port)[0]):
        bits = _bits(cell.number(f"{stem}_{half}"), _port_width(cell))
        data += bits[:data_bits]
        parity += bits[data_bits:][:parity_bits]
    picked = plane.pick(data, parity)
    return Bits(max(len(picked), 1), value_of("".join(picked)))


def contents(cell: Cell, plane: Plane) -> list[str]:
    data, parity = (
        "".join(
            _bits(cell.number(name), ROW_BITS)
            for name in cell.parameters
            if re.fullmatch(rf"{stem}_[0-9A-F]{{2}}", name)
        )
        for stem in ("INIT", "INITP")
    )
    return plane.pick(data, parity)


def _memory(cell: Cell, plane: Plane, widths: list[int], files: dict[str, str]) -> str:
    narrowest = min(filter(plane.width, widths))
    width = plane.width(narrowest)
    bits_per_enable = min(width, plane.width(9))
    bits = "".join(contents(cell, plane))
    words = "".join(f"{value_of(bits[at : at + width]):x}\n" for at in range(0, len(bits), width))
    file = f"{rtl_hash(words)}.hex"
    files[file] = words
    parameters: dict[str, Parameter] = {
        "WIDTH": width,
        "DEPTH": len(bits) // width,
        "LANE": bits_per_enable,
        "HAS_FILE": 1,
        "INIT_FILE": file,
        "NO_RW_CHECK": int(_leaves_collisions_open(cell)),
    }
    # The address pins count data bits. The top pin of a RAMB36E1 serves only the cascade.
    highest = 13 if cell.type == "RAMB18E1" else 14
    lowest = _split(narrowest)[0].bit_length() - 1
    ports: dict[str, str] = {}
    for port in PINS:
        parameters |= _port_parameters(cell, plane, port)
        signals = _controls(cell, port) | _data_signals(cell, plane, port, bits_per_enable)
        signals["address"] = f"32'b0 | {PINS[port].address}[{highest}:{lowest}]"
        ports |= {f"{name}_{port.lower()}": signal for name, signal in signals.items()}
    return instance("kyberbench_memory", plane.name, parameters, ports)


def _port_parameters(cell: Cell, plane: Plane, port: str) -> dict[str, Parameter]:
    read, write = port_widths(cell, port)
    return {
        f"READ_WIDTH_{port}": plane.width(read),
        f"WRITE_WIDTH_{port}": plane.width(write),
        f"WRITE_MODE_{port}": WRITE_MODES.index(str(cell.parameters[f"WRITE_MODE_{port}"])),
        f"LATENCY_{port}": 1 + cell.number(f"DO{port}_REG"),
        f"LATCH_INIT_{port}": output_value(cell, plane, "INIT", port),
        f"REGISTER_INIT_{port}": output_value(cell, plane, "INIT", port),
        f"RESET_VALUE_{port}": output_value(cell, plane, "SRVAL", port),
    }


def _controls(cell: Cell, port: str) -> dict[str, str]:
    def active(pin: str) -> str:
        return "!" * cell.number(f"IS_{pin}_INVERTED") + pin

    pins = PINS[port]
    register_reset = active(pins.register_reset)
    if cell.parameters[f"RSTREG_PRIORITY_{port}"] == "REGCE":
        register_reset += f" && {pins.register_enable}"
    return {
        "clock": pins.clock,
        "enable": active(pins.enable),
        "latch_reset": f"{active(pins.latch_reset)} && {active(pins.enable)}",
        "register_enable": pins.register_enable,
        "register_reset": register_reset,
    }


def _data_signals(cell: Cell, plane: Plane, port: str, bits_per_enable: int) -> dict[str, str]:
    written = plane.pick(*data_pins(cell, "I", port))
    read = plane.pick(*data_pins(cell, "O", port))
    starts = range(0, len(written), bits_per_enable)
    enables = [f"{PINS[port].write}[{at // plane.width(9)}]" for at in starts]
    # A narrow write holds the parity outputs too, although it writes no parity bit.
    no_change = cell.parameters[f"WRITE_MODE_{port}"] == "NO_CHANGE"
    narrow_write = bool(port_widths(cell, port)[1]) and not written
    signals = {
        "write": concatenation(enables or ["1'b0"]),
        "write_data": concatenation(written or ["1'b0"]),
        "read_data": concatenation(read) if read else "",
    }
    if no_change and narrow_write:
        signals["enable"] = f"{_controls(cell, port)['enable']} && !{PINS[port].write}[0]"
    return signals


def _leaves_collisions_open(cell: Cell) -> bool:
    """Whether synthesis may give any word to a read that meets a write.

    A read-first writer promises the old word to the other port. Yosys can add that to a block RAM
    that lacks it only if the writer does not also read; otherwise it falls back on flip-flops.
    """
    used = {port: port_widths(cell, port) for port in PINS if _is_in_use(cell, port)}
    return any(
        cell.parameters[f"WRITE_MODE_{port}"] != "READ_FIRST" or (read and len(used) > 1)
        for port, (read, write) in used.items()
        if write
    )


def _is_in_use(cell: Cell, port: str) -> bool:
    pins = PINS[port]
    disabled = cell.constant(pins.enable) == cell.number(f"IS_{pins.enable}_INVERTED")
    return any(port_widths(cell, port)) and cell.constant(pins.clock) is None and not disabled


def _bits(value: int, width: int) -> str:
    """The digits of a value, lowest first."""
    return f"{value:0{width}b}"[::-1]
