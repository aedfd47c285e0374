"""The job that synthesises a core for an FPGA family."""

import gzip
import json
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from kyberbench.harness.designs.core import BuiltCore
from kyberbench.harness.hdl.primitives import used_primitives
from kyberbench.harness.model.errors import JobFailure, ToolError
from kyberbench.harness.model.implementation import Synthesis
from kyberbench.harness.targets.fpga.flow import Flow
from kyberbench.harness.targets.fpga.netlist import Netlist, top_module
from kyberbench.harness.targets.fpga.prepare import PREPARE_REVISION
from kyberbench.harness.targets.fpga.synthesis import NETLIST_FILE, synthesise
from kyberbench.harness.targets.fpga.wrapper import WRAPPER, WRAPPER_REVISION, wrap
from kyberbench.harness.tools.cache_folder import code_digest, content_key
from kyberbench.harness.tools.job import FinishedJob, Job, Stage
from kyberbench.harness.tools.yowasp import YOSYS, tool_versions

NETLIST = "netlist.json.gz"


def synthesis_options(flow: Flow) -> dict[str, str | int]:
    wrapper = {"wrapper_revision": WRAPPER_REVISION} if flow.wrapped else {}
    preadders = {"preadders": "only those that never wrap"} if flow.is_xilinx else {}
    packing = {"packing": flow.packing.description} if flow.packing else {}
    options: dict[str, str | int] = {**wrapper, **preadders, **packing}
    return {"yosys": flow.yosys, "prepare_revision": PREPARE_REVISION, **options}


def tool_failure(error: ToolError, log: Path | None = None) -> JobFailure:
    """Puts the tool's own error line first: the first in `log`, if that is given."""
    text = log.read_text(encoding="utf-8", errors="replace") if log else str(error)
    own = re.search(r"^ERROR: (.*)" if log else r"ERROR: (.*)", text, re.MULTILINE)
    return JobFailure("failed", f"{own[1]}\n{error}" if own else str(error))


def packed(netlist: bytes, flow: Flow) -> bytes:
    if not flow.packing:
        return netlist
    design = json.loads(netlist)
    flow.packing.edit(top_module(design))
    return json.dumps(design).encode()


class Synthesised(NamedTuple):
    summary: Synthesis
    netlist: bytes  # Yosys's JSON, compressed


@dataclass(frozen=True)
class Synthesise(Job):
    core: BuiltCore
    flow: Flow

    action, tools, portable = "synthesise", (YOSYS,), True

    @property
    def stage(self) -> Stage:
        return Stage.SYNTHESIS_FOR_PLACEMENT if self.flow.wrapped else Stage.AREA

    @property
    def key(self) -> str:
        options = synthesis_options(self.flow)
        models = [code_digest("hdl/primitives")] if self.modelled_cells else []
        inputs = [*models, *self.core.preparation]
        return content_key(
            "synthesis", self.core.rtl_hash, options, tool_versions()[YOSYS], *inputs
        )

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
        (folder / NETLIST).write_bytes(gzip.compress(packed(netlist.read_bytes(), self.flow), 3))
        netlist.unlink()
        return {"plain_names": True} if plain_names else {}

    def read(self, finished: FinishedJob) -> Synthesised:
        netlist = (finished.folder / NETLIST).read_bytes()

        def count() -> Synthesis:
            return Netlist(netlist).summary(self.flow).model_copy(update=finished.result)

        code = code_digest("targets/fpga/netlist.py", f"targets/{self.flow.name}")
        return Synthesised(finished.summary(code, Synthesis, count), netlist)
