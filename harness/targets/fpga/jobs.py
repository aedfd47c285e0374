"""The job that synthesises a core for an FPGA family."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from kyberbench.harness.hdl.primitives import used_primitives
from kyberbench.harness.model.errors import ToolError
from kyberbench.harness.model.implementation import FLOW_CODE, Synthesis
from kyberbench.harness.netlist.built_core import BuiltCore
from kyberbench.harness.netlist.cells import NETLIST, Netlist, compress
from kyberbench.harness.targets.fpga.flow import Flow
from kyberbench.harness.targets.fpga.netlist import FpgaNetlist
from kyberbench.harness.targets.fpga.synthesis import NETLIST_FILE, synthesise
from kyberbench.harness.targets.fpga.wrapper import WRAPPER, wrap
from kyberbench.harness.tools.cache_keys import digest_of
from kyberbench.harness.tools.job import FinishedJob, Job, Stage, tool_failure
from kyberbench.harness.tools.yowasp import YOSYS


def synthesis_options(flow: Flow) -> dict[str, str | int]:
    preadders = {"preadders": "only those that never wrap"} if flow.is_xilinx else {}
    packing = {"packing": flow.packing.description} if flow.packing else {}
    return {
        "yosys": flow.yosys,
        **preadders,
        **packing,
        FLOW_CODE: digest_of(Synthesise, flow)[:12],
    }


def packed(text: bytes, flow: Flow) -> bytes:
    if not flow.packing:
        return text
    flow.packing.edit(netlist := Netlist(text))
    return netlist.text()


class Synthesised(NamedTuple):
    summary: Synthesis
    netlist: bytes  # Yosys's JSON, compressed


@dataclass(frozen=True)
class Synthesise(Job):
    core: BuiltCore
    flow: Flow

    kind, action, tools, portable = "synthesis", "synthesise", (YOSYS,), True

    @property
    def stage(self) -> Stage:
        return Stage.SYNTHESIS_FOR_PLACEMENT if self.flow.wrapped else Stage.AREA

    @cached_property
    def modelled_cells(self) -> list[str]:
        return [] if self.flow.is_xilinx else used_primitives(self.core.rtlil)

    @property
    def size(self) -> int:
        return len(self.core.compressed)

    def run(self, folder: Path) -> dict[str, Any]:
        rtlil, top = self.core.rtlil, self.core.top
        if self.flow.wrapped:
            rtlil, top = wrap(rtlil, top), WRAPPER
        try:
            plain_names = synthesise(rtlil, top, self.flow, folder, None, self.core.preparation)
        except ToolError as error:
            raise tool_failure(error) from error
        netlist = folder / NETLIST_FILE
        netlist.write_bytes(packed(netlist.read_bytes(), self.flow))
        compress(netlist)
        return {"plain_names": True} if plain_names else {}

    def read(self, finished: FinishedJob) -> Synthesised:
        netlist = (finished.folder / NETLIST).read_bytes()

        def count() -> Synthesis:
            return (
                FpgaNetlist.from_gzip(netlist).summary(self.flow).model_copy(update=finished.result)
            )

        return Synthesised(finished.summary(Synthesis, count), netlist)
