"""A core that keeps its own ports, through which a driver moves the data."""

import json
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from amaranth.hdl import Module
from amaranth.lib import wiring

from kyberbench.common.params import Scheme
from kyberbench.harness.designs.port_map import (
    connect,
    entropy_taken_output,
    is_inverted,
    wire_memories,
)
from kyberbench.harness.designs.python_file import describe, run_python
from kyberbench.harness.designs.schema import Driven, DrivenKemTable, DrivenMultiplierTable
from kyberbench.harness.designs.signals import Signals
from kyberbench.harness.drivers.base import (
    RESIDENT,
    Driver,
    KemDriver,
    MultiplierDriver,
    record_for_scheme,
)
from kyberbench.harness.drivers.program import Program
from kyberbench.harness.hdl.memories import external_memories
from kyberbench.harness.hdl.project import FieldError
from kyberbench.harness.hdl.reader import HdlModule
from kyberbench.harness.hdl.sources import Sources
from kyberbench.harness.model.errors import InputError, not_in_design
from kyberbench.harness.netlist.rtlil import port_widths

_INVERSE = "takes_entropy"


class DrivenCore(wiring.Component):
    """The module as it is, but for its clock, its reset, tied inputs and external memories.

    `inputs` and `outputs` have the width of each port that is left to the driver, and `rtl_names`
    the name that it has on this component. `entropy` is that name of the input which the harness
    gives random bits, and `entropy_taken` that of the output which is high when the core takes
    them. Each is None if the core has no such port.
    """

    driver_base: type[Driver]
    commands: list[str]
    lacks: list[str]
    busy: str | None = None

    def __init__(self, table: Driven, module: HdlModule, sources: Sources) -> None:
        self._table, self._module, self._sources = table, module, sources
        self.reset_cycles, self.max_cycles = table.reset_cycles, table.max_cycles
        memories = external_memories(sources.project.memories, module.ports)
        entropy = _entropy_input(table, module)
        self._takes = entropy_taken_output(module, table.ports, has_entropy=bool(entropy))
        mapped = (name for name in table.ports if name not in (entropy, self._takes))
        taken = {"clk", "rst", *mapped, *(p for *_, ports in memories for p in ports.values())}
        free = {name: port for name, port in module.ports.items() if name not in taken}
        self.inputs, self.outputs = port_widths(free)
        self.rtl_names: dict[str, str] = {}
        for name in self.inputs | self.outputs:
            plain = "core__" + re.sub(r"\W", "_", name)  # The prefix keeps it from any attribute.
            is_taken = plain in self.rtl_names.values()
            self.rtl_names[name] = plain + str(len(self.rtl_names)) * is_taken
        self.entropy = self.rtl_names.get(entropy or "")
        flows = {name: wiring.In if name in self.inputs else wiring.Out for name in self.rtl_names}
        members = {self.rtl_names[n]: flow(free[n].width) for n, flow in flows.items()}
        self.entropy_taken = self.rtl_names.get(self._takes or "")
        if is_inverted(table.ports.get(self._takes or "")):
            # The driver still reads the port as it is, so the inverse needs a port of its own.
            self.entropy_taken, members[_INVERSE] = _INVERSE, wiring.Out(1)
        super().__init__(members)

    def elaborate(self, platform: Any) -> Module:
        m, ports = Module(), self._module.ports
        wired = wire_memories(m, self._module, self._sources)
        wired |= {name: getattr(self, own) for name, own in self.rtl_names.items()}
        if self._takes and self.entropy_taken == _INVERSE:
            m.d.comb += getattr(self, _INVERSE).eq(~wired[self._takes])
        for name, source in self._table.ports.items():  # An input may follow one of the outputs.
            if name == self._takes:
                continue
            if isinstance(source, str) and source in self.outputs and name in ports:
                if ports[name] != ("input", self.outputs[source]):
                    raise FieldError(f".ports.{name}", f"is not an input as wide as {source}")
                wired[name] = wired[source]
        connect(Signals(m), self._module, self._table.ports, wired)
        return m

    @property
    def driver_methods(self) -> list[str]:
        return self.commands

    @cached_property
    def programs(self) -> dict[str, Program]:
        """What the driver does after a reset, and for each command."""
        file, name, *_ = *re.split(r":(?=\w+$)", self._table.driver), None
        try:
            driver_class = _find_driver(self._sources.folder / str(file), name, self.driver_base)
        except InputError as error:
            raise FieldError(".driver", str(error)) from error
        for method in self.driver_methods:
            if getattr(driver_class, method) is getattr(self.driver_base, method):
                advice = f"add it, or declare {self._without(method)}"
                raise FieldError(".driver", f"{file} has no `{method}`: {advice}")
        scheme, methods = getattr(self, "scheme", None), self.driver_methods
        if "decaps" in methods and RESIDENT not in methods:
            # The gate tries a command that the driver has, although the core is said to lack it.
            with suppress(Exception):
                return record_for_scheme(driver_class, self, scheme, [*methods, RESIDENT])
        try:
            return record_for_scheme(driver_class, self, scheme, methods)
        except Exception as error:  # It is the user's code.
            raise FieldError(".driver", describe(error)) from error

    def _without(self, method: str) -> str:
        if method == RESIDENT:
            return f"`lacks = {json.dumps([*self.lacks, 'resident-key'])}`"
        return f"`commands = {json.dumps([each for each in self.commands if each != method])}`"


class DrivenKem(DrivenCore):
    driver_base = KemDriver

    def __init__(
        self, table: DrivenKemTable, module: HdlModule, sources: Sources, scheme: Scheme
    ) -> None:
        self.scheme, self.commands, self.lacks = scheme, table.commands, table.lacks
        super().__init__(table, module, sources)
        self.busy = table.busy
        flags = [name for name, width in self.outputs.items() if width == 1]
        if self.busy is not None and self.busy not in flags:
            raise FieldError(".busy", not_in_design("output of one bit", self.busy, flags))

    @property
    def driver_methods(self) -> list[str]:
        keeps_key = "decaps" in self.commands and "resident-key" not in self.lacks
        return [*self.commands, *[RESIDENT] * keeps_key]


class DrivenMultiplier(DrivenCore):
    driver_base = MultiplierDriver

    def __init__(self, table: DrivenMultiplierTable, module: HdlModule, sources: Sources) -> None:
        self.convention, self.signed = table.convention, table.signed
        self.commands, self.lacks = table.commands, table.lacks
        super().__init__(table, module, sources)


def _entropy_input(table: Driven, module: HdlModule) -> str | None:
    """The input that the manifest connects to `entropy`, or that has that name and no line."""
    sources = {name: table.ports.get(name, name) for name in module.ports}
    found = [
        name
        for name, source in sources.items()
        if module.ports[name].direction == "input" and str(source).strip().lower() == "entropy"
        if source == name or source not in module.ports or module.ports[source].direction == "input"
    ]
    if len(found) > 1:
        raise FieldError(f".ports.{found[1]}", f"{found[0]} takes the entropy: one input can")
    return found[0] if found else None


def _find_driver(path: Path, name: str | None, base: type[Driver]) -> type[Driver]:
    found = {
        variable: value
        for variable, value in vars(run_python(path)).items()
        if isinstance(value, type) and issubclass(value, base) and value is not base
        if name in (None, variable)
    }
    if len(found) > 1:
        raise InputError(f"{path} has {' and '.join(found)}: choose as {path.name}:{min(found)}")
    if not found:
        raise InputError(
            f"{path} has no class {name + ' ' if name else ''}derived from {base.__name__}"
        )
    return next(iter(found.values()))
