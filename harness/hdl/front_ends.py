"""The two ways in which the pinned Yosys reads Verilog: its own reader, and slang."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from kyberbench.harness.hdl.memory_contents import in_source_order
from kyberbench.harness.hdl.project import FieldError
from kyberbench.harness.hdl.sources import OWN, Sources
from kyberbench.harness.model.errors import ToolError, ToolTimeout, not_in_design
from kyberbench.harness.model.files import write_tool_input
from kyberbench.harness.netlist.emit import CONVERT_SECONDS
from kyberbench.harness.netlist.rtlil import Design
from kyberbench.harness.netlist.rtlil_values import identifier, quoted
from kyberbench.harness.tools.yowasp import run_yosys

Parameters = Mapping[str, int | str]

LOG = f"{OWN}.log"
# Yosys's reader takes the parameters from an instance, which gives them Verilog's own types.
HOLDER = f"{OWN}_holder"
FINISH = f"""\
proc
delete t:$print t:$check
opt_clean
setattr -unset keep_hierarchy
setattr -mod -unset src -unset keep_hierarchy -unset top
write_rtlil -readable {OWN}.il
"""
# As lenient as the vendors' tools, for which most cores are written.
SLANG_OPTIONS = """
    -j 1 --single-unit -I . --ignore-assertions --ignore-timing --allow-use-before-declare
    --relax-enum-conversions --allow-toplevel-iface-ports --timescale 1ns/1ps
    --relax-string-conversions --unroll-limit 100000 --error-limit 3 -Wnone
"""


@dataclass(frozen=True)
class Reading:
    """What to read, in the `folder` that holds it. `black_boxes` declares cells to keep as such.

    `before_finish` holds further commands for Yosys, to run on the design as it was read.
    """

    sources: Sources
    folder: Path
    files: Sequence[str]
    black_boxes: str
    top: str
    parameters: Parameters
    before_finish: str = ""

    def write(self, name: str, *lines: str) -> str:
        write_tool_input(self.folder / name, "\n".join([*lines, ""]))
        return name

    def defines(self) -> str:
        lines = (f"`define {name} {value}" for name, value in self.sources.defines.items())
        return self.write(f"{OWN}_defines.v", *lines)

    def run(self, script: str) -> tuple[str, str]:
        """The RTLIL, which is empty if Yosys has failed, and the log."""
        try:
            script += self.before_finish + FINISH
            run_yosys(script, cwd=self.folder, log=LOG, timeout=CONVERT_SECONDS)
            rtlil = self.read(f"{OWN}.il")
        except ToolTimeout:
            raise
        except ToolError:
            if "ERROR" not in self.read(LOG):
                raise
            rtlil = ""
        return rtlil, self.read(LOG)

    def read(self, name: str) -> str:
        return (self.folder / name).read_text(encoding="utf-8", errors="replace")

    def unknown_module(self, name: str, field: str) -> FieldError:
        known = self.sources.names(r"(?i)\b(?:module|entity)\s+(\w+)")
        advice = "add its file to `sources`" + " or, for a memory, declare it" * (field != ".top")
        return FieldError(field, f"{not_in_design('module', name, known)} (or {advice})")

    def unknown_parameter(self, name: str) -> FieldError:
        declarations = self.sources.names(r"\bparameter\b[^;]*")
        known = re.findall(r"(\w+)\s*=(?!=)", " ".join(declarations))
        return FieldError(".parameters", not_in_design("parameter", name, known))

    def fault(self, line: str) -> FieldError:
        if re.search(r"Can ?(?:not|'t) open|No such file|failed to open", line):
            line += " List the file in `data`, or its folder in `include_dirs`."
        return FieldError("sources", self.sources.own_names(line))


def read_with_yosys(reading: Reading) -> tuple[str, str]:
    """The RTLIL, and the name of its top module. No text of the user's enters the script."""
    top = reading.top
    settings = ", ".join(
        f".{name}({_literal(value)})" for name, value in reading.parameters.items()
    )
    instance = f"\\{top} {f'#({settings})' if settings else ''} core()"
    holder = reading.write(f"{HOLDER}.v", f"module {HOLDER}; {instance}; endmodule")
    script = "".join(
        f"read_verilog -defer -noblackbox {'-sv ' * name.endswith('.sv')}{name}\n"
        for name in (reading.defines(), *reading.files, holder)
    )
    check = "-simcheck"
    if reading.black_boxes:
        script += f"read_verilog -lib {reading.write(f'{OWN}_cells.v', reading.black_boxes)}\n"
        check = "-check"
    script += f"hierarchy {check} -top {HOLDER}\ndump -readable -o {OWN}.top {HOLDER}\n"
    rtlil, log = reading.run(f"{script}delete {HOLDER} =A:blackbox\n")
    # This reader takes a name that reaches into another scope for a new wire.
    dotted = re.search(r"^(\S+) Warning: Identifier `\\(\S+\.\S+)' is implicitly", log, re.M)
    if rtlil and dotted:
        raise reading.fault(f"{dotted[1]} Yosys's own reader can't follow the name {dotted[2]}")
    if rtlil:
        (core,) = Design(reading.read(f"{OWN}.top")).cells
        return in_source_order(rtlil), core.type

    line = re.sub("ERROR: *", "", re.findall(r"^.*ERROR:.*", log, re.MULTILINE)[0])
    if missing := re.search(r"Module `\\(\S+)' referenced in module `(\S+)'", line):
        raise reading.unknown_module(missing[1], ".top" if HOLDER in missing[2] else "sources")
    parameter = re.search(r"(?:defparam `|parameter named ')\\?([\w$]+)", line)
    if parameter and (top in line or "defparam" in line):
        raise reading.unknown_parameter(parameter[1])
    raise reading.fault(line)


def read_with_slang(reading: Reading) -> tuple[str, str]:
    """The RTLIL, and the name of its top module."""
    declared = " ".join(reading.sources.names(r"\bparameter\b[^;]*"))
    for name in reading.parameters:
        if not re.search(rf"\b{re.escape(name)}\b", declared):  # slang would only pass over it.
            raise reading.unknown_parameter(name)
    cells = re.findall(r"\bmodule\s+(\w+)", reading.black_boxes)
    arguments = reading.write(
        f"{OWN}.f",
        SLANG_OPTIONS,
        f"--top {quoted(reading.top)}",
        *(f"-G {quoted(f'{n}={_literal(value)}')}" for n, value in reading.parameters.items()),
        *(f"--blackboxed-module {name}" for name in cells),
        *reading.sources.project.slang_options,
        reading.defines(),
        *reading.files,
        reading.write(f"{OWN}_cells.v", reading.black_boxes),
    )
    # Neither simulator has the bitwise multiplexers that slang makes.
    rtlil, log = reading.run(f"read_slang -f {arguments}\nbwmuxmap\ndelete =A:blackbox\n")
    if rtlil:
        return rtlil, identifier(reading.top)

    line = re.findall(r"^.*(?:error|ERROR):.*", log, re.MULTILINE)[0]
    if "not a valid top-level module" in line:
        raise reading.unknown_module(reading.top, ".top")
    if missing := re.search(r"unknown module '(\S+)'", line):
        raise reading.unknown_module(missing[1], "sources")
    raise reading.fault(re.sub("(error|ERROR): *", "", line))


def _literal(value: int | str) -> str:
    if isinstance(value, str):
        return quoted(value)
    if abs(value) < 2**31:
        return str(value)
    return f"{'-' * (value < 0)}{abs(value).bit_length() + 1}'sd{abs(value)}"
