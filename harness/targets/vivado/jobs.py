"""The jobs of the `vivado` target: writing its Verilog, and running it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kyberbench.harness.designs.core import BuiltCore
from kyberbench.harness.model.errors import ToolError
from kyberbench.harness.model.files import write_tool_input
from kyberbench.harness.netlist.emit import emit
from kyberbench.harness.targets.fpga.jobs import tool_failure
from kyberbench.harness.targets.fpga.wrapper import WRAPPER_REVISION, Ports, Wrapper
from kyberbench.harness.targets.vivado import scripts as vivado
from kyberbench.harness.targets.vivado.reports import Implementation, read_reports
from kyberbench.harness.targets.vivado.scripts import VERILOG, VIVADO_REVISION, Vivado
from kyberbench.harness.tools.cache_folder import content_key
from kyberbench.harness.tools.job import FinishedJob, Job, Stage
from kyberbench.harness.tools.process import run_tool
from kyberbench.harness.tools.yowasp import YOSYS, run_yosys, tool_versions

SCRIPT = f"""\
read_rtlil design.il
delete t:$print t:$check
{{}}
proc -nomux -norom
memory_collect
write_verilog -norename {VERILOG}
"""


def vivado_options(options: Vivado) -> dict[str, str | int]:
    revisions = {"vivado_revision": VIVADO_REVISION, "wrapper_revision": WRAPPER_REVISION}
    return {"period_ps": options.period_ps, **revisions}


@dataclass(frozen=True)
class WriteVerilog(Job):
    """Gives all that Vivado needs, by file name."""

    core: BuiltCore
    options: Vivado

    action, tools = "export", (YOSYS,)

    @property
    def key(self) -> str:
        top = self.options.top(self.core.rtl_hash)
        options = vivado_options(self.options), *self.core.preparation
        return content_key("verilog", top, *options, tool_versions()[YOSYS])

    def read(self, finished: FinishedJob) -> dict[str, str]:
        verilog = (finished.folder / VERILOG).read_text(encoding="utf-8")
        return {VERILOG: verilog, **self.options.scripts(self.core.rtl_hash)}

    def run(self, folder: Path) -> dict[str, Any]:
        rtlil, top = self.core.rtlil, self.options.top(self.core.rtl_hash)
        wrapper = emit(Wrapper(Ports.parse(rtlil, self.core.top)), name=top)
        wrapper = wrapper.replace("attribute \\keep 1\n", 'attribute \\keep "true"\n')  # For Vivado
        source = folder / "design.il"
        write_tool_input(source, f"{rtlil}\n{wrapper}")
        try:
            run_yosys(
                SCRIPT.format("; ".join(self.core.preparation)),
                cwd=folder,
                log="yosys.log",
                timeout=None,
            )
        except ToolError as error:
            raise tool_failure(error) from error
        source.unlink()
        return {}


@dataclass(frozen=True)
class RunVivado(Job):
    program: str
    version: str
    files: dict[str, str]
    top: str

    action, stage = "implement", Stage.PLACEMENT

    @property
    def key(self) -> str:
        return content_key("vivado", self.files, self.version)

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
