"""Finds the instances of primitives in RTLIL, and reads their parameters."""

from collections.abc import Iterable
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
from kyberbench.harness.netlist import rtlil
from kyberbench.harness.netlist.memory import value_of
from kyberbench.harness.netlist.rtlil_values import fixed_digits, number, plain_name, string


def used_primitives(text: str) -> list[str]:
    """The primitives that the RTLIL instantiates and does not define."""
    design = rtlil.Design(text)
    undefined = set(design.cell_types) - {module.name for module in design.modules}
    return sorted(PRIMITIVES.intersection(map(plain_name, undefined)))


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
    def read(cls, instance: rtlil.Cell) -> Self:
        cell = cls.of(plain_name(instance.type), instance.name, instance.parameters.items())
        primitive = CATALOGUE[cell.type]
        ports = primitive.outputs | primitive.inputs
        for port, signal in instance.ports.items():
            if port not in ports:
                raise cell.error(unknown_name("port", port, ports))
            if (fixed := fixed_digits(signal)) is None or fixed.strip("xz"):
                cell.connections[port] = signal
        return cell

    def number(self, parameter: str) -> int:
        value = self.parameters[parameter]
        return value.value if isinstance(value, Bits) else int(value)

    def constant(self, port: str) -> int | None:
        """The value that an input is tied to, or `None` if a wire drives it."""
        fixed = fixed_digits(self.connections.get(port, "0"))
        return None if fixed is None else value_of(fixed)

    def require(self, parameter: str, *modelled: int | str) -> None:
        value = self.parameters[parameter]
        value = value.value if isinstance(value, Bits) else value
        if value not in modelled:
            choices = " or ".join(map(literal, modelled))
            raise self.error(f"{parameter} = {literal(value)} is not modelled; use {choices}")

    def error(self, problem: str) -> InputError:
        return InputError(f"the {self.type} {plain_name(self.name)!r}: {problem}")


def _value(text: str, default: Parameter) -> Parameter:
    if isinstance(default, str):
        return string(text).upper()  # The vendor's tools take these words in either case.
    value = number(text)
    return Bits(default.width, value % 2**default.width) if type(default) is Bits else value
