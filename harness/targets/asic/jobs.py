"""The jobs that check a core from random power-ups, and that measure its mapped netlist."""

from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from kyberbench.harness.model.errors import JobFailure
from kyberbench.harness.targets.asic.cells import CellNetlist
from kyberbench.harness.targets.asic.energy import leakage_mw, transition_energies
from kyberbench.harness.targets.asic.liberty import LibertyError
from kyberbench.harness.targets.asic.library import Library
from kyberbench.harness.targets.asic.sources import GENERIC
from kyberbench.harness.targets.asic.synthesis import MapToCells
from kyberbench.harness.targets.asic.timing import Timing
from kyberbench.harness.targets.fpga.netlist import Netlist
from kyberbench.harness.targets.fpga.netlist_gate import netlist_failure
from kyberbench.harness.targets.interface import VerifiedCore
from kyberbench.harness.tools.job import FinishedJob, Job
from kyberbench.harness.tools.process import MAX_TIMEOUT, Deadline
from kyberbench.harness.tools.yowasp import YOSYS

# The simulator adds whole numbers, so that its sum is the same on every machine.
_STEPS_A_PICOJOULE = 10**5


@dataclass(frozen=True)
class _OfVerifiedCore(Job):
    verified: VerifiedCore

    kind, retry_locally = "netlist", True

    @property
    def portable(self) -> bool:
        return self.verified.core.source is None

    def remark(self, value: Any, finished: FinishedJob) -> str:
        return ""


@dataclass(frozen=True)
class RandomPowerUps(_OfVerifiedCore):
    """On the RTL, where it is quick and a failure can name its register."""

    action, tools = "power up at random", (YOSYS,)

    def run(self, folder: Path) -> dict[str, Any]:
        from kyberbench.harness.verify.failure import GateFailure
        from kyberbench.harness.verify.workload_gate import check_random_power_ups

        verified, deadline = self.verified, Deadline(MAX_TIMEOUT)
        try:
            check_random_power_ups(
                verified.core.build(), verified.workload, verified.evidence, deadline
            )
        except GateFailure as failure:
            raise JobFailure("failed", str(failure)) from failure
        return {}


@dataclass(frozen=True)
class MeasureCells(_OfVerifiedCore):
    """Gives the netlist's figures by name, once it has given known answers."""

    synthesis: MapToCells
    netlist: bytes

    action = "simulate and time netlist"

    @property
    def size(self) -> int:
        return len(self.netlist)

    def run(self, folder: Path) -> dict[str, Any]:
        from kyberbench.harness.verify.failure import GateFailure

        try:
            cells = CellNetlist(Netlist(self.netlist), Library(self.synthesis.library.text))
            return self._measure(cells, folder)
        except GateFailure as failure:
            raise netlist_failure("asic", failure) from failure
        except LibertyError as error:
            raise JobFailure("failed", f"the library is broken: {error}") from error

    def _measure(self, cells: CellNetlist, folder: Path) -> dict[str, Any]:
        from kyberbench.harness.netlist.circuit import SwitchingMeter
        from kyberbench.harness.sim.builders import FromCircuit
        from kyberbench.harness.targets.asic.cell_models import cell_models
        from kyberbench.harness.targets.fpga.mapped_circuit import circuit_of, wire_shared_core
        from kyberbench.harness.verify.switching import switching_of_commands
        from kyberbench.harness.verify.workload_gate import sample_workload

        verified, gateware = self.verified, self.verified.core.build()
        circuit = circuit_of(cells.netlist, cell_models(cells, Random(0)))
        if self.synthesis.core.top != verified.core.level:
            wire_shared_core(circuit, gateware)
        bench = (
            gateware,
            verified.workload,
            verified.evidence,
            Deadline(MAX_TIMEOUT),
            FromCircuit(circuit),
        )
        found: dict[str, Any] = {
            "cases": sample_workload(*bench),
            "kge": cells.kge(),
            "register_kge": cells.kge(only_registers=True),
            "memory_bits": cells.memory_bits,
        }
        if self.synthesis.library.name == GENERIC:
            return found
        timing = Timing(cells)
        found["period_ns"] = period = timing.period_ns
        if cells.library.has_power:
            energies = transition_energies(cells, timing)
            clock = 2 * energies.pop(cells.clock, 0)
            weights = {net: round(each * _STEPS_A_PICOJOULE) for net, each in energies.items()}
            circuit.meter = SwitchingMeter(weights, folder.absolute() / "switching.bin")
            found["picojoules"] = {
                command: {
                    "switching": switched / _STEPS_A_PICOJOULE,
                    "clock": clock * cycles,
                    "leakage": leakage_mw(cells) * period * cycles,
                }
                for command, (cycles, switched) in switching_of_commands(*bench, circuit.meter)
            }
        return found
