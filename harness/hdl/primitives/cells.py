"""Finds the instances of primitives in RTLIL text, and reads their parameters."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Self

from kyberbench.harness.hdl.primitives.catalogue import (
    CATALOGUE,
    PRIMITIVES,
    Bits,
    Parameter,
    literal,
)
from kyberbench.harness.model.errors import InputError, unknown_name

CELL_TYPE = re.compile(r"\n *cell \\(\w+) ")
MODULE_NAME = re.compile(r"^module \\(\w+)$", re.MULTILINE)
PARAMETER = re.compile(r"^ *parameter (?:\w+ )*\\(\S+) (.*)$", re.MULTILINE)
CONNECTION = re.compile(r"^ *connect (\S+) (.*)$", re.MULTILINE)
UNDRIVEN = re.compile(r"(?:[{} ]|\d+'[xz]*(?!\S))*")
VECTOR = re.compile(r"\d+'s?([01xz]*)")
UNDEFINED_AS_ZERO = str.maketrans("xz", "00")


def used_primitives(rtlil: str) -> list[str]:
    """The primitives that the text instantiates and does not define."""
    used = PRIMITIVES.intersection(CELL_TYPE.findall(rtlil))
    return sorted(used.difference(MODULE_NAME.findall(rtlil))) if used else []


def cell_pattern(types: Collection[str]) -> re.Pattern[str]:
    """Matches a whole cell of one of these types, for `Cell.parse`."""
    head = rf"^ *cell \\(?P<type>{'|'.join(types)}) (?P<name>\S+)\n"
    return re.compile(head + r"(?P<body>(?:.*\n)*?) *end$", re.MULTILINE)


@dataclass(frozen=True)
class Cell:
    """`parameters` includes the defaults. `connections` leaves out the ports that are open."""

    type: str
    name: str
    parameters: dict[str, Parameter]
    connections: dict[str, str]

    @classmethod
    def of(cls, kind: str, name: str, parameters: Iterable[tuple[str, str]]) -> Self:
        """Without connections. The parameters' values are as RTLIL writes them."""
        primitive = CATALOGUE[kind]
        cell = cls(kind, name, dict(primitive.parameters), {})
        for key, text in parameters:
            if key not in primitive.parameters:
                raise cell.error(unknown_name("parameter", key, primitive.parameters))
            try:
                cell.parameters[key] = _value(text, primitive.parameters[key])
            except ValueError:
                raise cell.error(f"{key} can't be {text}") from None
        return cell

    @classmethod
    def parse(cls, match: re.Match[str]) -> Self:
        cell = cls.of(match["type"], match["name"], PARAMETER.findall(match["body"]))
        primitive = CATALOGUE[cell.type]
        ports = primitive.outputs | primitive.inputs
        for identifier, signal in CONNECTION.findall(match["body"]):
            if (port := identifier.removeprefix("\\")) not in ports:
                raise cell.error(unknown_name("port", port, ports))
            if not UNDRIVEN.fullmatch(signal):
                cell.connections[port] = signal
        return cell

    def number(self, parameter: str) -> int:
        value = self.parameters[parameter]
        return value.value if isinstance(value, Bits) else int(value)

    def constant(self, port: str) -> int | None:
        """The value that an input is tied to, or `None` if a wire drives it."""
        signal = self.connections.get(port, "0")
        parts = signal.strip("{ }").split()
        if signal.isdecimal():
            return int(signal)
        if not all(VECTOR.fullmatch(part) for part in parts):
            return None
        value = 0
        for part in parts:
            value = value << int(part.partition("'")[0]) | _number(part)
        return value

    def require(self, parameter: str, *modelled: int | str) -> None:
        value = self.parameters[parameter]
        value = value.value if isinstance(value, Bits) else value
        if value not in modelled:
            choices = " or ".join(map(literal, modelled))
            raise self.error(f"{parameter} = {literal(value)} is not modelled; use {choices}")

    def error(self, problem: str) -> InputError:
        name = self.name.removeprefix("\\")
        return InputError(f"the {self.type} {name!r}: {problem}")


def _value(text: str, default: Parameter) -> Parameter:
    if not isinstance(default, str):
        number = _number(text)
        return Bits(default.width, number % 2**default.width) if type(default) is Bits else number
    if text.startswith('"'):
        word = re.sub(r"^(?:\\000)+", "", text[1:-1])
    else:  # A string that has been through an expression comes as its bits.
        number = _number(text)
        word = number.to_bytes((number.bit_length() + 7) // 8, "big").decode("ascii")
    # The vendor's tools take these words in either case.
    return word.upper()


def _number(text: str) -> int:
    if vector := VECTOR.fullmatch(text):
        return int("0" + vector[1].translate(UNDEFINED_AS_ZERO), 2)
    return int(text)
