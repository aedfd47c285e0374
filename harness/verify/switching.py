"""Runs each command of a core on known answers, to find the switching that it alone causes.

A command's share is the difference between two runs, one with it and one without. That leaves out
the reset, the host's idle cycles, and the clearing out of the values from power-up.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from kyberbench.common.interfaces import Command, InPlaceMultiplier, Operation
from kyberbench.common.signatures import SIGNATURE_SCHEMES
from kyberbench.harness.designs.driven import DrivenMultiplier
from kyberbench.harness.model.evidence import HEADLINE_PARAMETER_SET
from kyberbench.harness.model.points import Workload
from kyberbench.harness.netlist.circuit import SwitchingMeter
from kyberbench.harness.sim.builders import Builder
from kyberbench.harness.sim.kem import SignatureSimulator
from kyberbench.harness.sim.pins import PinSimulator
from kyberbench.harness.tools.process import Deadline
from kyberbench.harness.vectors.kat import known_answers
from kyberbench.harness.verify.driven_multiplier import repeat_driven
from kyberbench.harness.verify.in_place import repeat_in_place
from kyberbench.harness.verify.kem import simulate_kem
from kyberbench.harness.verify.script import Abilities, Trial, at_each_parameter_set, play
from kyberbench.harness.verify.signature import check_steps, supported
from kyberbench.harness.verify.signature_cases import TIMED, Cases
from kyberbench.harness.verify.streaming import repeat_streaming

Run = Callable[[], object]
LONGEST_OPERATION = 500_000  # Cycles. A netlist simulates a few thousand a second.


def switching_of_commands(
    gateware: Any,
    workload: Workload,
    evidence: Any,
    deadline: Deadline,
    builder: Builder,
    meter: SwitchingMeter,
) -> Iterator[tuple[str, tuple[int, int]]]:
    """Each command's name, with its cycles and the weight of its transitions."""
    readings: dict[Run | None, tuple[int, int]] = {None: (0, 0)}
    for name, *runs in _runs(gateware, workload, evidence, deadline, builder):
        for run in runs:
            if run and run not in readings:
                run()
                readings[run] = meter.read()
        without, including = (readings[run] for run in runs)
        yield name, (including[0] - without[0], including[1] - without[1])


def _runs(
    core: Any, workload: Workload, evidence: Any, deadline: Deadline, builder: Builder
) -> Iterator[tuple[str, Run | None, Run]]:
    if scheme := SIGNATURE_SCHEMES.get(workload.scheme or ""):
        # These take so long that power-up does not matter.
        signer = SignatureSimulator(core, deadline, builder)
        for step in Cases(scheme, 1).steps(supported(core, scheme))[TIMED]:
            if evidence.cycles[name := step.operation.name.lower()].min <= LONGEST_OPERATION:
                yield name, None, partial(check_steps, signer, [step])
    elif workload.scheme:
        yield from _kem_runs(core, deadline, builder)
    else:
        operations = list(Operation)
        if isinstance(core, DrivenMultiplier):
            operations = [Operation[name.upper()] for name in core.commands]
            repeat = partial(repeat_driven, core, deadline, builder)
        elif isinstance(core, InPlaceMultiplier):
            repeat = partial(repeat_in_place, core, PinSimulator(core, deadline, builder))
        else:
            repeat = partial(repeat_streaming, core, PinSimulator(core, deadline, builder))
        for each in operations:
            yield each.name.lower(), partial(repeat, each, 2), partial(repeat, each, 3)


def _kem_runs(core: Any, deadline: Deadline, builder: Builder) -> Iterator[tuple[str, Run, Run]]:
    """Each follows a command that leaves the key of the first record resident, if any does."""
    views = {v.scheme.name: v for v in at_each_parameter_set(simulate_kem(core, deadline, builder))}
    program = views.get(core.scheme.name) or views[HEADLINE_PARAMETER_SET]
    abilities = Abilities.of(core)
    first, second = (abilities.runnable(kat.steps()) for kat in known_answers(program.scheme)[:2])
    before = Trial(next((s for s in first if s.command is not Command.ENCAPS), first[0]))
    without = partial(play, program, [before])
    for own, other in zip(first, second, strict=True):
        step = own if own.command is Command.DECAPS_RESIDENT else other
        yield step.command.name.lower(), without, partial(play, program, [before, Trial(step)])
