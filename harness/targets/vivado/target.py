"""The target `vivado`: it runs the user's Vivado, or leaves a folder to run elsewhere."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field

from kyberbench.harness.model.points import VIVADO
from kyberbench.harness.model.records import Record
from kyberbench.harness.targets import BuiltCore, Measurement, Request, Target
from kyberbench.harness.targets.fpga.wrapper import Ports, wrapper_cost
from kyberbench.harness.targets.interface import Setup
from kyberbench.harness.targets.vivado import scripts
from kyberbench.harness.targets.vivado.folder import measurement_of, recorded_inputs, write_folder
from kyberbench.harness.targets.vivado.jobs import RunVivado, WriteVerilog, vivado_options
from kyberbench.harness.targets.vivado.scripts import Vivado

WAITING = "run its folder in Vivado, then import it"


class VivadoOptions(BaseModel):
    part: Annotated[str, AfterValidator(scripts.part_name)] = scripts.DEFAULT_PART
    clock_mhz: float = Field(
        scripts.DEFAULT_CLOCK_MHZ, ge=scripts.MIN_CLOCK_MHZ, le=scripts.MAX_CLOCK_MHZ
    )


class VivadoImplementation(Target):
    summary = "your own Vivado, for Artix-7: area, slices and routed fmax"
    Options = VivadoOptions

    def setup(self, request: Request) -> Setup:
        inputs = Vivado.at(**dict(request.options))
        return Setup(inputs.part, vivado_options(inputs), [1])

    def options_to_reproduce(self, record: Record, given: Mapping[str, Any]) -> VivadoOptions:
        inputs = recorded_inputs(record)
        return VivadoOptions(part=inputs.part, clock_mhz=1e6 / max(inputs.period_ps, 1))

    def measure(self, core: BuiltCore, request: Request) -> Measurement:
        inputs = Vivado.at(**dict(request.options))
        files, top = request.jobs.run(WriteVerilog(core, inputs)), inputs.top(core.rtl_hash)
        wrapper = wrapper_cost(Ports.parse(core.rtlil, core.top))
        if program := scripts.find_vivado():
            job = RunVivado(program, scripts.vivado_version(program), files, top)
            return replace(measurement_of(request.jobs.run(job)), wrapper=wrapper)
        write_folder(request.results, request.point.workload, top, files)
        return self._imported(core, request) or Measurement(waiting_for=WAITING, wrapper=wrapper)

    def _imported(self, core: BuiltCore, request: Request) -> Measurement | None:
        """A run without Vivado must not undo the import of the very same inputs."""
        earlier, setup = request.earlier, self.setup(request)
        if not earlier or earlier.status != "ok" or earlier.part != setup.part:
            return None
        same_rtl = (earlier.shared_rtl_hash or earlier.rtl_hash) == core.rtl_hash
        if not same_rtl or not setup.options.items() <= earlier.options.items():
            return None
        kept = ("area", "wrapper", "slices", "slack_ns", "placements")
        tools = {name: version for name, version in earlier.tools.items() if name == VIVADO}
        return Measurement(tools=tools, **{name: getattr(earlier, name) for name in kept})


TARGET = VivadoImplementation()
