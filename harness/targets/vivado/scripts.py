"""What Vivado is given: the options, the constraints and the script."""

import hashlib
import os
import re
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from kyberbench.harness.model.errors import ToolError
from kyberbench.harness.tools.process import VERSION_SECONDS, run_tool

DEFAULT_PART = "xc7a200tfbg676-2"
DEFAULT_CLOCK_MHZ = 200
MIN_CLOCK_MHZ, MAX_CLOCK_MHZ = 1, 1000
PART = re.compile(r"x[acq]7[a-z][0-9][a-z0-9-]{3,24}")  # Also keeps it one word in Tcl.

VERILOG, CONSTRAINTS, SCRIPT = "design.v", "design.xdc", "run.tcl"
UTILIZATION, TIMING = "utilization.rpt", "timing.rpt"
ARGUMENTS = ("-mode", "batch", "-source", SCRIPT)

TCL = """\
# Run in this folder: vivado {arguments}
# Then bring back the .rpt files, and run: kyberbench import RESULT_FOLDER
cd [file dirname [file normalize [info script]]]
file delete {utilization} {timing}

read_verilog {verilog}
read_xdc {constraints}
synth_design -top {top} -part {part}
opt_design
place_design
phys_opt_design
route_design
if {{![report_route_status -boolean_check ROUTED_FULLY]
    || [report_route_status -boolean_check ERRORS_IN_ROUTES]}} {{
    error "ERROR: the design did not route"
}}
report_utilization -file {utilization}
report_timing_summary -file {timing}
"""


def part_name(text: str) -> str:
    if not PART.fullmatch(text.lower()):
        raise ValueError(f"{text!r} is not a 7-series part; write it like {DEFAULT_PART}")
    return text.lower()


@dataclass(frozen=True)
class Vivado:
    part: str = DEFAULT_PART
    period_ps: int = 1_000_000 // DEFAULT_CLOCK_MHZ

    @classmethod
    def at(cls, part: str, clock_mhz: float) -> "Vivado":
        return cls(part, round(1e6 / clock_mhz))

    def top(self, rtl_hash: str) -> str:
        """Vivado prints the top module's name in each report, which ties it to these inputs."""
        inputs = f"{rtl_hash} {self.part} {self.period_ps}"
        return f"kyberbench_{hashlib.sha256(inputs.encode()).hexdigest()[:16]}"

    def scripts(self, rtl_hash: str) -> dict[str, str]:
        """The files that go with the Verilog, by name."""
        clock = f"create_clock -name clk -period {self.period_ps / 1000:.3f} [get_ports clk]\n"
        script = TCL.format(
            arguments=" ".join(ARGUMENTS),
            top=self.top(rtl_hash),
            part=part_name(self.part),
            verilog=VERILOG,
            constraints=CONSTRAINTS,
            utilization=UTILIZATION,
            timing=TIMING,
        )
        return {CONSTRAINTS: clock, SCRIPT: script}


def find_vivado() -> str | None:
    """The program that `VIVADO` names, or else `vivado` on the path."""
    found = shutil.which(os.environ.get("VIVADO") or "vivado")
    return found and os.path.abspath(found)


@cache
def vivado_version(program: str) -> str:
    with TemporaryDirectory(prefix="kyberbench-") as scratch:
        log = Path(scratch) / "version.log"
        run_tool([program, "-version"], cwd=log.parent, log=log, timeout=VERSION_SECONDS)
        version = re.search(r"(?i)vivado v\.?(\S+)", log.read_text("utf-8", errors="replace"))
    if not version:
        raise ToolError(f"`{program} -version` names no version of Vivado")
    return version[1]
