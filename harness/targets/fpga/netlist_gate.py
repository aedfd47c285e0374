"""The job that runs known answers on a mapped netlist, before its area is believed."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kyberbench.harness.model.errors import JobFailure
from kyberbench.harness.targets.fpga.jobs import Synthesise
from kyberbench.harness.targets.fpga.netlist import Netlist
from kyberbench.harness.targets.fpga.shares import share_faults
from kyberbench.harness.targets.fpga.wrapper import Ports
from kyberbench.harness.targets.interface import VerifiedCore
from kyberbench.harness.tools.job import FinishedJob, Job, Stage
from kyberbench.harness.tools.process import MAX_TIMEOUT, Deadline


def netlist_failure(target: str, failure: Exception) -> JobFailure:
    reason = f"its RTL passes the gate, but its {target} netlist does not: {failure}"
    return JobFailure("failed", reason)


@dataclass(frozen=True)
class NetlistGate(Job):
    """Gives the number of cases that have passed. `netlist` is what `synthesis` has made."""

    verified: VerifiedCore
    synthesis: Synthesise
    netlist: bytes

    kind, action, retry_locally = "netlist", "simulate netlist", True

    @property
    def stage(self) -> Stage:
        return self.synthesis.stage

    @property
    def size(self) -> int:
        return len(self.netlist)

    @property
    def portable(self) -> bool:
        return self.verified.core.source is None

    def run(self, folder: Path) -> dict[str, Any]:
        from kyberbench.harness.sim.builders import FromCircuit
        from kyberbench.harness.targets.fpga.mapped_circuit import circuit_of, wire_shared_core
        from kyberbench.harness.verify.failure import GateFailure
        from kyberbench.harness.verify.workload_gate import sample_workload

        flow, built, verified = self.synthesis.flow, self.synthesis.core, self.verified
        wrapped = Ports.parse(built.rtlil, built.top) if flow.wrapped else None
        netlist = Netlist(self.netlist)
        if fault := next(share_faults(netlist), None):
            raise JobFailure("failed", f"its {flow.name} netlist mixes the shares: {fault}")
        circuit, gateware = circuit_of(netlist, flow.cell_models, wrapped), verified.core.build()
        if built.top != verified.core.level:
            wire_shared_core(circuit, gateware)
        builder, deadline = FromCircuit(circuit), Deadline(MAX_TIMEOUT)
        try:
            return {
                "cases": sample_workload(
                    gateware, verified.workload, verified.evidence, deadline, builder
                )
            }
        except GateFailure as failure:
            raise netlist_failure(flow.name, failure) from failure

    def read(self, finished: FinishedJob) -> int:
        return int(finished.result["cases"])

    def remark(self, value: int, finished: FinishedJob) -> str:
        return ""
