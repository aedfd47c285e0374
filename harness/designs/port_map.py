"""Connects a Verilog module to an interface, and checks its manifest's port map on the way."""

from collections.abc import Mapping
from typing import Any

from amaranth.hdl import Const, Instance, Module, Signal

from kyberbench.common.streams.pipeline import select
from kyberbench.harness.designs.signals import Signals
from kyberbench.harness.hdl.memories import attach_memory, external_memories
from kyberbench.harness.hdl.project import FieldError, one_of
from kyberbench.harness.hdl.reader import HdlModule
from kyberbench.harness.hdl.sources import Sources
from kyberbench.harness.model.errors import InputError, not_in_design, unknown_name
from kyberbench.harness.netlist.rtlil import Port

Connections = Mapping[str, str | int | dict[str, int]]
UNUSED = "unused"
ENTROPY_TAKEN = "entropy_taken"


def connect(
    signals: Signals, module: HdlModule, connections: Connections, wired: Mapping[str, Any]
) -> None:
    """A port that the map leaves out takes the signal of its own name. An output may have none.

    `wired` has the values of the ports that are connected already.
    """
    for name in connections:
        if name not in module.ports:
            unknown = not_in_design("port", name, module.ports)
            raise FieldError(f".ports.{name}", unknown)
    wiring = _Wiring(signals)
    arguments = []
    for name, port in module.ports.items():
        implied = name if name in signals.offers else None
        try:
            value = wired.get(name)
            if value is None:
                value = wiring.attach(name, port, connections.get(name, implied))
        except ValueError as error:
            raise FieldError(f".ports.{name}", str(error)) from error
        arguments.append((port.direction[0], name, value))
    if missing := [name for name in signals.required if name not in wiring.covered]:
        # The largest signal that is wholly missing: a word rather than its first lane.
        whole = {name: offer.covers for name, offer in signals.offers.items()}
        fitting = [name for name in whole if missing[0] in whole[name] <= set(missing)]
        name = max(fitting, key=lambda name: len(whole[name]))
        raise FieldError(".ports", f'no port is connected to {name}; add `PORT = "{name}"`')
    signals.m.submodules.core = Instance(module.type, *arguments)


def signal_of(connection: object) -> str:
    """The signal that a line of the map names, whether or not it is inverted."""
    return str(connection).lstrip("!~").strip().lower()


def is_inverted(connection: object) -> bool:
    return sum(map(str(connection).count, "!~")) % 2 == 1


def entropy_taken_output(
    module: HdlModule, connections: Connections, *, has_entropy: bool
) -> str | None:
    """The output that the map connects to `entropy_taken`, or the bit of that name with no line."""
    has_own = has_entropy and module.ports.get(ENTROPY_TAKEN) == ("output", 1)
    found = ENTROPY_TAKEN if has_own and ENTROPY_TAKEN not in connections else None
    for name, port in module.ports.items():
        if port.direction != "output" or signal_of(connections.get(name)) != ENTROPY_TAKEN:
            continue
        field = f".ports.{name}"
        if not has_entropy:
            raise FieldError(field, 'no input takes the entropy; add `PORT = "entropy"`')
        if port.width != 1:
            raise FieldError(field, f"has {port.width} bits, but {ENTROPY_TAKEN} has 1")
        if found:
            advice = f'set one of them to "{UNUSED}"'
            raise FieldError(field, f"{found} drives {ENTROPY_TAKEN} too; {advice}")
        found = name
    return found


class _Wiring:
    def __init__(self, signals: Signals) -> None:
        self._signals = signals
        self.covered: dict[str, str] = {}  # The port of each signal.

    def attach(self, name: str, port: Port, connection: str | int | dict[str, int] | None) -> Any:
        """The value for a port of the instance."""
        if port.direction == "inout":
            raise ValueError("is an inout; wrap the module in one with inputs and outputs only")
        if port.direction == "output" and connection in (None, UNUSED):
            return Signal(port.width, name=name)
        if connection is None:
            raise ValueError(f"this input is not connected; give it a signal, or add `{name} = 0`")
        if isinstance(connection, str):
            return self._signal(name, port, connection)
        if port.direction == "output":
            raise ValueError(f'is an output, so it takes no value; give a signal or "{UNUSED}"')
        if isinstance(connection, dict):
            return self._codes(name, port, connection)
        return _constant(connection, port)

    def _signal(self, name: str, port: Port, connection: str) -> Any:
        signal, inverted = signal_of(connection), is_inverted(connection)
        offers = self._signals.offers
        if signal not in offers:
            known = [n for n in offers if offers[n].direction == port.direction and "[" not in n]
            raise ValueError(unknown_name("signal", signal, known))
        offer = offers[signal]
        if offer.direction != port.direction:
            raise ValueError(f"is an {port.direction}, but {signal} is for an {offer.direction}")
        if offer.width != port.width:
            raise ValueError(
                f"has {port.width} bits, but {signal} has {offer.width};"
                " check the signal, `lanes`, `lane_bits` and `parameters`"
            )
        if signal == "clk" and inverted:
            raise ValueError("the clock can't be inverted; remove the `!`")
        rivals = sorted(self.covered[each] for each in offer.covers & self.covered.keys())
        self.covered |= dict.fromkeys(offer.covers, name)
        if port.direction == "input":
            return ~offer.make() if inverted else offer.make()
        if rivals:
            raise ValueError(f'{rivals[0]} drives {signal} too; set one of them to "{UNUSED}"')
        value = Signal(port.width, name=name)
        offer.make(~value if inverted else value)
        return value

    def _codes(self, name: str, port: Port, table: dict[str, int]) -> Any:
        signals = self._signals
        can_hold = f"{signals.selector}_held" in signals.offers
        table = {key.lower(): code for key, code in table.items()}
        for key in table:
            one_of("operation", key, [*signals.codes, *["held"] * can_hold])
        if missing := [key for key in signals.codes if key not in table]:
            raise ValueError(f"has no code for {missing[0]}; add `{missing[0]} = ...`")
        self.covered[signals.selector] = name
        selector = signals.offers[signals.selector + "_held" * bool(table.get("held"))]
        return select(selector.make(), [_constant(table[key], port) for key in signals.codes])


def _constant(value: int, port: Port) -> Const:
    if not 0 <= value < 1 << port.width:
        raise ValueError(f"has {port.width} bits; give a value from 0 to {2**port.width - 1}")
    return Const(int(value), port.width)


def wire_memories(m: Module, module: HdlModule, sources: Sources) -> dict[str, Any]:
    """Builds the memories outside the top module. Gives the signal of each port that they use."""
    wired: dict[str, Any] = {}
    found = external_memories(sources.project.memories, module.ports)
    for number, (field, spec, depth, ports) in enumerate(found):
        for port in ports.values():
            wired.setdefault(port, Signal(module.ports[port].width, name=port))
        m.submodules[f"memory{number}"] = inner = Module()
        try:
            signals = {name: wired[port] for name, port in ports.items()}
            attach_memory(inner, spec, depth, signals, sources.folder)
        except InputError as error:
            raise FieldError(field, str(error)) from error
    return wired
