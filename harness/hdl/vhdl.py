"""Turns VHDL entities into Verilog with GHDL, so that one front end reads a whole design."""

import re
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from kyberbench.harness.hdl import ghdl_repairs as repairs
from kyberbench.harness.hdl.project import FieldError
from kyberbench.harness.hdl.sources import OWN, Sources, without_comments
from kyberbench.harness.hdl.vhdl_latches import (
    IS_A_LATCH,
    WITHOUT_INFERENCE,
    WITHOUT_MEMORIES,
    Latch,
    array_of_latches,
    dropped_latch,
    reported_latch,
)
from kyberbench.harness.model.errors import MachineFault, ToolError, ToolTimeout, not_in_design
from kyberbench.harness.model.files import write_tool_input
from kyberbench.harness.netlist.emit import CONVERT_SECONDS
from kyberbench.harness.netlist.rtlil import Design
from kyberbench.harness.netlist.rtlil_values import digits, identifier
from kyberbench.harness.tools.process import program_version, run_tool

# An instance of this module asks for an entity with the generics that Verilog has given it.
REQUEST = f"{OWN}_request"
UNSET = "32'h8badf00d"
_UNISIM = f"{OWN}_unisim.vhd"
_OPTIONS = ("-fsynopsys", "-frelaxed", "--no-formal")
_ENTITY = re.compile(r"\bentity\s+(\w+)\s+is\b(.*?)\bend\b", re.IGNORECASE | re.DOTALL)
_MODULE = re.compile(r"^module (\S+)\s.*?^endmodule$", re.MULTILINE | re.DOTALL)
_INSTANCE_TYPE = re.compile(r"(?<=\n  )\w+(?= (?:#|\S+ +)\()")
_PORT = re.compile(
    r"^  [ (](input|output|inout) +(?:wire +)?(?:\[(\d+):0\] )?(\S+?) ?(?:,|\);)$", re.M
)


@dataclass(frozen=True)
class Entity:
    """`generics` has the type of each, and `ports` the direction of each."""

    name: str
    generics: dict[str, str]
    ports: dict[str, str]


def entities(code: str) -> dict[str, Entity]:
    """By name in lower case. `code` has no comments."""
    return {
        name.lower(): Entity(name, *(dict(_interface(kind, body)) for kind in ("generic", "port")))
        for name, body in _ENTITY.findall(code)
    }


def _interface(kind: str, body: str) -> Iterator[tuple[str, str]]:
    """Each name in an entity's generic or port list, with the first word after its colon."""
    while (
        flat := re.sub(r"(?i)(?<!generic)(?<!port)\([^()]*\)", " ", re.sub(r"\s+\(", "(", body))
    ) != body:
        body = flat
    listed = re.search(rf"(?i)\b{kind}\((.*?)\)", body, re.DOTALL)
    for names, word in re.findall(r"([\w\s,]+):\s*(\w+)[^;]*", listed[1] if listed else ""):
        yield from ((name.split()[-1], word.lower()) for name in names.split(","))


class Vhdl:
    """The VHDL of a design, in the folder where its sources have been written."""

    def __init__(self, sources: Sources, folder: Path, verilog_modules: Collection[str]) -> None:
        if not (ghdl := shutil.which("ghdl")):
            raise MachineFault("VHDL needs GHDL on the PATH; it is the package `ghdl`")
        self._release = repairs.known_release(program_version(ghdl))
        self._sources, self._folder = sources, folder
        self._modules = {name.lower(): name for name in verilog_modules}
        code = "\n".join(without_comments(name, sources.files[name]) for name in sources.vhdl)
        self.entities = entities(code)
        self._variants: dict[str, list[tuple[dict[str, str], str]]] = {}
        libraries = {name.lower() for name in re.findall(r"(?i)\blibrary\s+(\w+)", code)}
        self._work = min(libraries - {"ieee", "std", "work", "unisim"}, default="work")
        for name in sources.vhdl:
            text = repairs.hide_keywords(sources.files[name].decode("latin-1"))
            if self._release < repairs.TAKES_SHARED_VARIABLES:
                text = repairs.initialise_shared_variables(text)
            (folder / name).write_bytes(text.encode("latin-1"))
        # Vivado's templates name this package, whether or not they use it.
        write_tool_input(folder / _UNISIM, "package vcomponents is end;\n")

    def top(self, entity: Entity, generics: Mapping[str, int | str]) -> tuple[str, str]:
        """The name of the top module, and the Verilog of all that it holds."""
        types = {name.lower(): kind for name, kind in entity.generics.items()}
        for name in generics:
            if name.lower() not in types:
                raise FieldError(".parameters", not_in_design("generic", name, entity.generics))
        values = {name: _typed(types[name.lower()], value) for name, value in generics.items()}
        verilog = self._synthesise(entity, values)
        return _MODULE.findall(verilog)[-1].lstrip("\\"), verilog

    def add_variants(self, design: Design) -> bool:
        """Synthesises what each `REQUEST` in the design asks for. Says whether there were any."""
        entities = {identifier(f"{REQUEST}_{each.name}"): each for each in self.entities.values()}
        requests = dict.fromkeys(
            (cell.type, frozenset(cell.parameters.items()))
            for cell in design.cells
            if cell.type in entities
        )
        for request, parameters in requests:
            self._add_variant(entities[request], dict(parameters))
        return bool(requests)

    def _add_variant(self, entity: Entity, constants: Mapping[str, str]) -> None:
        bits = {g: digits(constants[f"P{n}"])[::-1] or "0" for n, g in enumerate(entity.generics)}
        given = {name: each for name, each in bits.items() if int(each, 2) != 0x8BADF00D}
        values = {name: _decode(entity.generics[name], each) for name, each in given.items()}
        variants = self._variants.setdefault(entity.name, [])
        verilog = self._synthesise(entity, values)
        for module in _MODULE.findall(verilog):
            unique = f"{OWN}_{entity.name}_{len(variants)}_{module.lstrip(chr(92))}"
            verilog = re.sub(
                rf"(?m)^(module |  ){re.escape(module)}(?=\s)", rf"\1{unique}", verilog
            )
        variants.append((bits, verilog))

    def for_verilog(self, entity: Entity) -> str:
        """A Verilog module in the entity's place, which picks a variant by its parameters.

        For any other parameters it holds a `REQUEST`, from which `add_variants` makes one more.
        """
        branches, widths = [], dict.fromkeys(entity.ports, "0")
        variants = self._variants.get(entity.name, [])
        for bits, verilog in variants:
            test = " && ".join(f"{n} == {len(b)}'b{b}" for n, b in bits.items()) or "1"
            top = list(_MODULE.finditer(verilog))[-1]
            ports = {
                name.lstrip("\\").lower(): (name, high) for _, high, name in _PORT.findall(top[0])
            }
            links = ", ".join(f".{ports[name.lower()][0]} (\\{name} )" for name in entity.ports)
            branches.append(f"if ({test}) {top[1]} vhdl({links}); else")
            widths = {n: f"{test} ? {ports[n.lower()][1] or 0} : {w}" for n, w in widths.items()}
        request = f"{REQUEST}_{entity.name}"
        asked = ", ".join(f".P{n}({name})" for n, name in enumerate(entity.generics))
        ways = {
            name: "output" if way in ("out", "buffer") else "input"
            for name, way in entity.ports.items()
        }
        lines = [
            f"module \\{entity.name} ({', '.join(f'{chr(92)}{name} ' for name in entity.ports)});",
            *(f"parameter {name} = {UNSET};" for name in entity.generics),
            *(f"{way} [({widths[name]}):0] \\{name} ;" for name, way in ways.items()),
            "generate",
            *branches,
            f"(* keep *) {request} {f'#({asked})' if asked else ''} request();",
            "endgenerate endmodule",
        ]
        return "\n".join([*(verilog for _, verilog in variants), *lines, ""])

    @staticmethod
    def request_module(entity: Entity) -> str:
        parameters = "".join(f"parameter P{n} = 0; " for n in range(len(entity.generics)))
        return f"(* blackbox *) module {REQUEST}_{entity.name}; {parameters}endmodule\n"

    def _synthesise(self, entity: Entity, generics: Mapping[str, str]) -> str:
        options = self._sources.project.ghdl_options
        chosen = any(option.startswith("--std=") for option in options)
        errors: list[str] = []
        for standard in [[]] if chosen else [["--std=08"], ["--std=93c"]]:
            argv = ["ghdl", "--synth", *standard, *_OPTIONS, *options]
            argv += [f"-g{repairs.hide_keywords(name)}={value}" for name, value in generics.items()]
            inputs = ["--work=unisim", _UNISIM, f"--work={self._work}", *self._sources.vhdl]
            inputs += ["-e", repairs.hide_keywords(entity.name)]
            if verilog := self._translate(partial(self._run, argv, inputs, errors)):
                return self._bind_verilog(repairs.repair(verilog, self._release))
        raise FieldError("sources", errors[0])

    def _translate(self, run: Callable[..., str]) -> str:
        """The Verilog, or nothing if GHDL fails. Further runs show what early releases omit."""
        if not (verilog := run("verilog")):
            is_hidden = self._release < repairs.REPORTS_LATCH_ARRAYS
            unmapped = run("verilog", *WITHOUT_MEMORIES) if is_hidden else ""
            self._refuse(reported_latch(self._log()) or array_of_latches(unmapped, self._folder))
        elif self._release < repairs.REPORTS_LATCHES:
            uninferred = partial(run, "verilog", *WITHOUT_INFERENCE)
            self._refuse(dropped_latch(verilog, uninferred, self._folder))
        if verilog and self._release < repairs.KEEPS_OTHERS:
            return (netlist := run("raw-vhdl")) and repairs.with_case_defaults(verilog, netlist)
        return verilog

    def _run(
        self, argv: list[str], inputs: list[str], errors: list[str], form: str, *more: str
    ) -> str:
        """GHDL's output in that form. If it fails, there is none, and `errors` gets one more."""
        output, argv = self._folder / f"{OWN}.netlist", [*argv, *more, f"--out={form}", *inputs]
        try:
            run_tool(argv, cwd=self._folder, log="ghdl.log", stdout=output, timeout=CONVERT_SECONDS)
        except ToolTimeout:
            raise
        except ToolError:
            errors.append(self._first_error())
            return ""
        return output.read_text(encoding="latin-1")

    def _log(self) -> str:
        return (self._folder / "ghdl.log").read_text(encoding="latin-1")

    def _refuse(self, latch: Latch | None) -> None:
        if latch:
            place = f"{self._sources.own_names(latch.file)}:{latch.line}"
            raise FieldError(
                "sources", f"`{repairs.show_keywords(latch.name)}` ({place}) {IS_A_LATCH}"
            )

    def _first_error(self) -> str:
        lines = self._log().splitlines()
        if crash := next((line for line in lines if line.startswith("raised ")), None):
            return f"GHDL has crashed on this VHDL, which a later release may read: {crash}"
        errors = (line for line in lines if re.match(r"(?!.*(warning|note):)\S+:", line))
        error = self._sources.own_names(repairs.show_keywords(next(errors, "GHDL has failed")))
        error = error.replace(":error:", ":", 1)
        return error + " (this release of GHDL can't synthesise that)" * ("unhandled" in error)

    def _bind_verilog(self, verilog: str) -> str:
        """A component that has no entity is the Verilog module of its name, in whatever case."""
        for module in list(_MODULE.finditer(verilog))[:-1]:
            is_empty = module[0].rpartition(");")[2].strip() == "endmodule"
            # GHDL 2 writes an empty module for such a component.
            if is_empty and "\n  assign" not in module[0]:
                verilog = verilog.replace(module[0], "")
        entities = set(_MODULE.findall(verilog))

        def bound(name: re.Match[str]) -> str:
            return name[0] if name[0] in entities else self._modules.get(name[0].lower(), name[0])

        return _INSTANCE_TYPE.sub(bound, verilog)


def _typed(kind: str, value: int | str) -> str:
    if isinstance(value, int) and kind == "boolean":
        return str(bool(value)).lower()
    return f"'{value}'" if kind in ("std_logic", "std_ulogic", "bit") else str(value)


def _decode(kind: str, bits: str) -> str:
    number = int(bits, 2)
    if kind == "string":
        return number.to_bytes(-(-len(bits) // 8), "big").lstrip(b"\0").decode()
    if kind in ("std_logic_vector", "std_ulogic_vector", "bit_vector", "unsigned", "signed"):
        return bits
    return _typed(kind, number - 2**32 * (kind == "integer" and number >= 2**31))
