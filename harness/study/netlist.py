"""Checks one workload's mapped netlist, without measuring it."""

from kyberbench.harness.designs.core import Core
from kyberbench.harness.engine.runner import Runner
from kyberbench.harness.model.errors import InputError
from kyberbench.harness.model.evidence import Evidence
from kyberbench.harness.model.points import Workload
from kyberbench.harness.study.jobs import Elaborate, Gate, core_to_synthesise
from kyberbench.harness.targets.fpga.flow import Flow
from kyberbench.harness.targets.fpga.jobs import Synthesise
from kyberbench.harness.targets.fpga.netlist_gate import NetlistGate
from kyberbench.harness.targets.interface import VerifiedCore
from kyberbench.harness.targets.registry import find_target, target_name


def flow_of(target: str) -> Flow:
    flow = getattr(find_target(target_name(target)), "flow", None)
    if not isinstance(flow, Flow):
        raise InputError(f"--netlist: the target {target} has no netlist to run; try xc7 or ecp5")
    return flow


def check_netlist(jobs: Runner, workload: Workload, evidence: Evidence, flow: Flow) -> int:
    """Shares its jobs with `run`. Gives the number of cases, or raises `JobFailure`."""
    core = Core.of(workload)
    elaborated = jobs.run(Elaborate(core))
    key = Gate(workload, core, elaborated.built.rtl_hash, elaborated.claims).key
    synthesis = Synthesise(core_to_synthesise(jobs, core, elaborated, evidence), flow)
    netlist = jobs.run(synthesis).netlist
    return int(
        jobs.run(NetlistGate(VerifiedCore(workload, core, evidence, key), synthesis, netlist))
    )
