"""The jobs of the `vivado` target: writing its Verilog, and running it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kyberbench.harness.model.errors import ToolError
from kyberbench.harness.model.files import write_tool_input
from kyberbench.harness.netlist.built_core import BuiltCore
from kyberbench.harness.netlist.emit import emit, rtl_hash
from kyberbench.harness.netlist.rtlil import Design
from kyberbench.harness.netlist.rtlil_values import quoted
from kyberbench.harness.netlist.synthesis import run_script
from kyberbench.harness.targets.fpga.wrapper import Ports, Wrapper
from kyberbench.harness.targets.vivado import scripts as vivado
from kyberbench.harness.targets.vivado.reports import Implementation, read_reports
from kyberbench.harness.targets.vivado.scripts import VERILOG, Vivado
from kyberbench.harness.tools.job import FinishedJob, Job, Stage, tool_failure
from kyberbench.harness.tools.process import run_tool
from kyberbench.harness.tools.yowasp import YOSYS

SCRIPT = f"""\
read_rtlil design.il
delete t:$print t:$check
{{}}
proc -nomux -norom
memory_collect
write_verilog -norename {VERILOG}
"""


def vivado_options(options: Vivado) -> dict[str, str | int]:
    """`scripts_sha256` follows all that Vivado is given around a core, whichever core that is."""
    any_ports = Ports("core", {"clk": 1, "rst": 1, "a": 4}, {"b": 7})
    scripts = rtl_hash(SCRIPT + vivado.TCL + _wrapper(any_ports, "top"))
    return {"period_ps": options.period_ps, "scripts_sha256": scripts}


def _wrapper(ports: Ports, name: str) -> str:
    design = Design(emit(Wrapper(ports), name=name))
    for item in design.module(name).items:
        if "keep" in item.attributes:
            item.attributes["keep"] = quoted("true")  # For Vivado
    return design.text


@dataclass(frozen=True)
class WriteVerilog(Job):
    """Gives all that Vivado needs, by file name."""

    core: BuiltCore
    options: Vivado

    kind, action, tools = "verilog", "export", (YOSYS,)

    def read(self, finished: FinishedJob) -> dict[str, str]:
        verilog = (finished.folder / VERILOG).read_text(encoding="utf-8")
        return {VERILOG: verilog, **self.options.scripts(self.core.rtl_hash)}

    def run(self, folder: Path) -> dict[str, Any]:
        rtlil, top = self.core.rtlil, self.options.top(self.core.rtl_hash)
        wrapper = _wrapper(Ports.parse(rtlil, self.core.top), top)
        run_script(SCRIPT.format("; ".join(self.core.preparation)), f"{rtlil}\n{wrapper}", folder)
        return {}


@dataclass(frozen=True)
class RunVivado(Job):
    program: str = field(compare=False)  # Its `version` stands for it in the key.
    version: str
    files: dict[str, str]
    top: str

    kind, action, stage = "vivado", "implement", Stage.PLACEMENT

    def read(self, finished: FinishedJob) -> Implementation:
        return Implementation.model_validate(finished.result)

    def run(self, folder: Path) -> dict[str, Any]:
        for name, text in self.files.items():
            write_tool_input(folder / name, text)
        try:
            run_tool([self.program, *vivado.ARGUMENTS], cwd=folder, log="run.log", timeout=None)
        except ToolError as error:
            raise tool_failure(error, folder / "run.log") from error
        found = read_reports(folder / vivado.UTILIZATION, folder / vivado.TIMING, top=self.top)
        return found.model_dump(mode="json")
