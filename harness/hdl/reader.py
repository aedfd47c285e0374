"""Reads a manifest's Verilog, SystemVerilog and VHDL into RTLIL that needs no other file."""

import hashlib
import logging
import re
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from kyberbench.harness.hdl import primitives
from kyberbench.harness.hdl.front_ends import (
    Parameters,
    Reading,
    read_with_slang,
    read_with_yosys,
)
from kyberbench.harness.hdl.memories import memory_module
from kyberbench.harness.hdl.memory_loads import check_memory_loads
from kyberbench.harness.hdl.project import FieldError
from kyberbench.harness.hdl.source_lines import with_own_sources
from kyberbench.harness.hdl.sources import OWN, Sources
from kyberbench.harness.hdl.vhdl import Vhdl
from kyberbench.harness.model.errors import InputError
from kyberbench.harness.netlist.emit import HDL_PREFIX, embed
from kyberbench.harness.netlist.rtlil import Design, Port, edit_identifiers
from kyberbench.harness.netlist.rtlil_values import identifier
from kyberbench.harness.tools.cache_folder import cached_folder
from kyberbench.harness.tools.process import program_version
from kyberbench.harness.tools.yowasp import tool_versions

SOURCE_PLACE = re.compile(r"\$[^\s$]+:\d+(?:\.\d+-\d+\.\d+)?(?=\$)")  # within a name
MAX_LANGUAGE_CHANGES = 8  # on the way down from the top

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class HdlModule:
    """`type` is that of an `Instance` of it."""

    type: str
    ports: dict[str, Port]


def read_hdl(sources: Sources, top: str, parameters: Parameters) -> HdlModule:
    """Goes through the cache, since each process of a run needs the result."""
    name = HDL_PREFIX + top

    def elaborate(entry: Path) -> None:
        _log.info("Reading the sources of %s", top)
        with TemporaryDirectory(prefix="kyberbench-") as scratch:
            folder = sources.write(Path(scratch))
            rtlil, derived = _elaborate(sources, folder, top, parameters)
            rtlil = with_own_sources(rtlil, sources, folder)
        (entry / "design.il").write_bytes(_tidy(rtlil, derived, name).encode())

    entry = cached_folder("hdl", (top, dict(parameters), _inputs(sources)), elaborate)
    rtlil = (entry / "design.il").read_bytes().decode()
    return HdlModule(embed(name, rtlil), Design(rtlil).module(name).ports)


def _inputs(sources: Sources) -> list[object]:
    """All that decides how the sources are read."""
    project, ghdl = sources.project, sources.vhdl and shutil.which("ghdl")
    contents = [sources.folder / each.init for each in project.memories if each.init]
    return [
        {name: hashlib.sha256(content).hexdigest() for name, content in sources.files.items()},
        list(sources.defines.items()),
        project.model_dump(include={"frontend", "slang_options", "ghdl_options", "memories"}),
        contents,
        [tool_versions(), ghdl and program_version(ghdl)],
    ]


def _elaborate(sources: Sources, folder: Path, top: str, parameters: Parameters) -> tuple[str, str]:
    """Adds what the sources use but don't define: memories, vendor cells and VHDL's Verilog."""
    defined = sources.names(r"\bmodule\s+(\w+)")
    mentioned = {word.lower() for word in sources.names(r"\w+")} - set(map(str.lower, defined))
    cells = sorted(name for name in primitives.PRIMITIVES if name.lower() in mentioned)
    supplied = primitives.xpm_source() if mentioned & primitives.XPM_MEMORIES else ""
    for number, spec in enumerate(sources.project.memories, 1):
        try:
            supplied += memory_module(spec, sources.folder) if spec.module else ""
        except InputError as error:
            raise FieldError(f"memories.{number}", str(error)) from error
    reading = Reading(sources, folder, list(sources.verilog), "", top, parameters)
    if supplied:
        reading = replace(reading, files=[*reading.files, reading.write(f"{OWN}_ip.v", supplied)])
    if sources.vhdl:
        modules = [*defined, *cells, *re.findall(r"\bmodule\s+(\w+)", supplied)]
        return _read_mixed(reading, Vhdl(sources, folder, modules), cells)
    return _read(replace(reading, black_boxes=primitives.declarations(cells)))


def _read_mixed(reading: Reading, vhdl: Vhdl, cells: list[str]) -> tuple[str, str]:
    """Verilog's parameters decide a VHDL entity's generics, so it is read until all are known."""
    translated = ""
    if entity := vhdl.entities.get(reading.top.lower()):
        top, translated = vhdl.top(entity, reading.parameters)
        reading = replace(reading, top=top, parameters={})
    used = reading.sources.verilog_words()
    wanted = [e for name, e in vhdl.entities.items() if name in used and e is not entity]
    cells = [name for name in cells if name.lower() not in vhdl.entities]
    black_boxes = primitives.declarations(cells) + "".join(map(vhdl.request_module, wanted))
    for _ in range(MAX_LANGUAGE_CHANGES):
        file = reading.write(f"{OWN}_vhdl.v", translated, *map(vhdl.for_verilog, wanted))
        rtlil, derived = _read(
            replace(reading, files=[*reading.files, file], black_boxes=black_boxes)
        )
        if not vhdl.add_variants(Design(rtlil)):
            return rtlil, derived
    raise FieldError("sources", "Verilog and VHDL instantiate each other too deeply")


def _read(reading: Reading) -> tuple[str, str]:
    check_memory_loads(reading, _read_with_either)
    return _read_with_either(reading)


def _read_with_either(reading: Reading) -> tuple[str, str]:
    """Yosys's own reader keeps the hierarchy, so it has the first try. slang reads more."""
    project = reading.sources.project
    needs_slang = project.slang_options or reading.sources.names(r"\bendinterface\b")
    if (project.frontend or ("slang" if needs_slang else None)) == "slang":
        return read_with_slang(reading)
    try:
        return read_with_yosys(reading)
    except FieldError as first:
        if project.frontend or first.field != "sources":
            raise
        try:
            return read_with_slang(reading)
        except FieldError as second:
            raise (
                second if any(name.endswith(".sv") for name in reading.files) else first
            ) from None


def _tidy(rtlil: str, top: str, top_name: str) -> str:
    """Gives modules names that clash with none of ours, and drops line numbers from names."""
    design, names = Design(rtlil), {top: identifier(top_name)}
    for module in (each.name for each in design.modules if each.name != top):
        name = f"{names[top]}." + module.split("\\")[1]  # As in $paramod\name\WIDTH=...
        names[module] = f"{name}${len(names)}" if name in names.values() else name
    design.rename_modules(names)
    design.banner = ""
    return edit_identifiers(design.text, lambda name: SOURCE_PLACE.sub("", name))
