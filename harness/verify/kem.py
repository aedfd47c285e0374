"""The gate of a KEM core: the 100 known answers, which also give its cycles, and the checks."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from kyberbench.common.interfaces import Command, KemCore
from kyberbench.common.params import SEED_BYTES, Scheme
from kyberbench.harness.designs.core import has_driver
from kyberbench.harness.model.conformance import FEATURES, KEM_CHECKS, KEM_COMMANDS, KNOWN_ANSWERS
from kyberbench.harness.model.evidence import (
    HEADLINE_PARAMETER_SET,
    Activity,
    Cycles,
    KemEvidence,
    run_lengths,
)
from kyberbench.harness.sim.builders import Builder, from_rtl
from kyberbench.harness.sim.driven import DrivenKemSimulator
from kyberbench.harness.sim.kem import UNITS, KemProgram, KemSimulator, Reply
from kyberbench.harness.tools.process import Deadline
from kyberbench.harness.vectors.hashing import ROUNDS, permutations
from kyberbench.harness.vectors.kat import DIGESTS, KnownAnswer, known_answers
from kyberbench.harness.verify.driven_counts import kem_counts
from kyberbench.harness.verify.failure import GateFailure
from kyberbench.harness.verify.kem_cases import CHECKS, netlist_cases
from kyberbench.harness.verify.mixed_parameter_sets import mixed_parameter_sets
from kyberbench.harness.verify.needless_lacks import without_needless_lacks
from kyberbench.harness.verify.script import (
    Abilities,
    AnyKemProgram,
    Script,
    StepFailure,
    Trial,
    at_each_parameter_set,
    play,
)
from kyberbench.harness.verify.tally import Tally
from kyberbench.harness.verify.undefined import power_ups

# Short runs fail early, and are quick to repeat for a waveform.
RECORDS_A_RUN = 11
QUIET_PAYLOAD = "quiet_payload"

_PassedTrials = list[Sequence[Trial]]
_log = logging.getLogger(__name__)


def check_kem(core: KemCore, *, timeout: float, waveform: Path | None = None) -> KemEvidence:
    """Raises `GateFailure` at the first wrong case, after writing its `waveform` if asked to."""
    abilities = Abilities.of(core)
    return check_declared(simulate_kem(core, Deadline(timeout)), waveform, abilities)


def check_declared(
    program: AnyKemProgram, waveform: Path | None, abilities: Abilities
) -> KemEvidence:
    """The gate as the core has declared it, and then without each declaration."""
    has_several = program.scheme.has_several_parameter_sets
    check, passed = _check_parameter_sets if has_several else check_program, _PassedTrials()
    evidence = check(program, waveform, abilities, passed)
    if not abilities.lacks:
        return evidence
    features = set(abilities.lacks)
    if isinstance(program, DrivenKemSimulator) and not program.has_resident_command:
        features.discard("resident-key")
    return without_needless_lacks(
        evidence, features, lambda lacks: check(program, None, abilities.lacking(lacks), passed)
    )


def _check_parameter_sets(
    program: AnyKemProgram, waveform: Path | None, abilities: Abilities, passed: _PassedTrials
) -> KemEvidence:
    """The whole gate at each parameter set, and then commands of all of them in turn."""
    found = {}
    for view in at_each_parameter_set(program):
        try:
            found[view.scheme.name] = check_program(view, waveform, abilities, passed)
        except GateFailure as failure:
            failure.args = (f"at {view.scheme.name}: {failure}",)
            raise
    failed = sorted({name for each in found.values() for name in each.failed_checks or ()})
    tally = Tally(())
    tally.passed = {
        name: sum(each.checks.get(name, 0) for each in found.values())
        for name in found[HEADLINE_PARAMETER_SET].checks
        if name not in failed
    }
    trials = mixed_parameter_sets(
        program.scheme, abilities, has_streams=isinstance(program, KemProgram)
    )
    with tally.required("mixed_levels"):
        replies = play(program, trials, waveform)
    if QUIET_PAYLOAD in tally.passed and any(reply.shows_payload for reply in replies):
        del tally.passed[QUIET_PAYLOAD]
        failed = sorted([*failed, QUIET_PAYLOAD])
    entropy = [each.entropy_bits or {} for each in found.values()]
    most_entropy = {name: max(own[name] for own in entropy) for name in entropy[0]}
    return found[HEADLINE_PARAMETER_SET].model_copy(
        update={
            "kat_cases": sum(each.kat_cases for each in found.values()),
            "checks": tally.passed | {"mixed_levels": len(trials)},
            "failed_checks": failed or None,
            "needs_zero": program.noise.needs_zero,
            "levels": {name: each.cycles for name, each in found.items()},
            "entropy_bits": most_entropy or None,
        }
    )


def simulate_kem(core: Any, deadline: Deadline, builder: Builder = from_rtl) -> AnyKemProgram:
    return (DrivenKemSimulator if has_driver(core) else KemSimulator)(core, deadline, builder)


def sample_kem(core: Any, evidence: KemEvidence, deadline: Deadline, builder: Builder) -> int:
    """Runs a few commands of a core that has passed the gate, and gives their number."""
    program, longest, count = simulate_kem(core, deadline, builder), evidence.most_cycles, 0
    program.expect_at_most(2 * longest + 1000)
    for view in at_each_parameter_set(program):
        script = Script(view.scheme, dict.fromkeys(Command, longest), Abilities.of(core))
        netlist_cases(script, known_answers(view.scheme)[0])
        count += len(play(view, script.trials))
    return count


def check_program(
    program: AnyKemProgram,
    waveform: Path | None = None,
    abilities: Abilities | None = None,
    passed: _PassedTrials | None = None,
) -> KemEvidence:
    """`passed` collects each check's trials, so that a later call can leave them out."""
    passed = [] if passed is None else passed
    scheme, abilities = program.scheme, abilities or Abilities()
    records = known_answers(scheme)
    tally = Tally([name for name in FEATURES if name in abilities.lacks])
    replies: dict[Command, list[Reply]] = {
        each: [] for each in Command if each in abilities.commands
    }
    shows_payload = False

    def run(trials: Sequence[Trial], waveform: Path | None) -> list[Reply]:
        nonlocal shows_payload
        found = play(program, trials, waveform)
        shows_payload |= any(reply.shows_payload for reply in found)
        return found

    def run_once(trials: Sequence[Trial], waveform: Path | None) -> None:
        if trials not in passed or not trials:
            run(trials, waveform)
            passed.append(trials)

    def run_records(start: int, count: int) -> None:
        _log.info("Checking KAT records: %d of %d done", start, len(records))
        batch = records[start : start + count]
        steps = [step for kat in batch for step in abilities.runnable(kat.steps())]
        with tally.required(KNOWN_ANSWERS, partial(_feature_of_record, start)):
            found = run([Trial(step, profile=start == 0) for step in steps], waveform)
        for step, reply in zip(steps, found, strict=True):
            replies[step.command].append(reply)

    run_records(0, 1)
    longest = max(own[0].cycles for own in replies.values())
    cycles = dict.fromkeys(Command, longest) | {
        each: own[0].cycles for each, own in replies.items()
    }
    timed = {each: own[0].timed_cycles for each, own in replies.items()}

    def trials_of(check: Callable[[Script, KnownAnswer], None], abilities: Abilities) -> Script:
        check(script := Script(scheme, cycles, abilities, timed), records[0])
        return script

    for check in CHECKS:
        if _can_take_part(check.__name__, program, abilities):
            script_for = partial(trials_of, check)
            _run_check(check.__name__, script_for, run_once, abilities, tally, waveform)
    first_steps = abilities.runnable(records[0].steps())
    for number in power_ups(program.noise):
        step = first_steps[number % len(first_steps)]
        if step.command is not Command.DECAPS_RESIDENT:
            with tally.required(KNOWN_ANSWERS):
                run([Trial(step)], waveform)
    for start in range(1, len(records), RECORDS_A_RUN):
        run_records(start, RECORDS_A_RUN)
    # It fails no core. With a driver, the harness does not know which port is the payload.
    if shows_payload:
        tally.failed.append(QUIET_PAYLOAD)
    elif isinstance(program, KemProgram):
        tally.passed[QUIET_PAYLOAD] = 1

    named = {command.name.lower(): own for command, own in replies.items()}
    missing = [name for name in KEM_COMMANDS if name not in named]
    entropy_bits = {
        name: program.entropy_width * max(reply.entropy_words for reply in own)
        for name, own in named.items()
    }
    return KemEvidence(
        kat_cases=len(records),
        kat_digest=DIGESTS[scheme.name],
        checks=tally.passed,
        needs_zero=program.noise.needs_zero,
        cycles={name: Cycles.of([reply.cycles for reply in own]) for name, own in named.items()},
        entropy_bits=entropy_bits if program.entropy_width else None,
        **tally.declarations(missing),
        **_profile(replies, records, scheme)
        if isinstance(program, KemProgram)
        else kem_counts(program, replies),
    )


def _feature_of_record(number: int, failure: GateFailure) -> str | None:
    """Only a core that fails its first resident decapsulation can be said to keep no key."""
    command = failure.step.command if isinstance(failure, StepFailure) else None
    return "resident-key" if number == 0 and command is Command.DECAPS_RESIDENT else None


def _run_check(
    name: str,
    script_for: Callable[[Abilities], Script],
    run: Callable[[Sequence[Trial], Path | None], object],
    abilities: Abilities,
    tally: Tally,
    waveform: Path | None,
) -> None:
    """What needs nothing that the core lacks must pass. The whole check then gives the result."""
    tested, required = frozenset(KEM_CHECKS[name]), script_for(abilities)

    def feature(failure: GateFailure) -> str | None:
        """A wrong answer to a plain valid command shows no feature that could be declared."""
        shown = set(getattr(failure, "needs", ())) | {"stalls", "reset", "resident-key"}
        if " cycles, but " in str(failure):
            shown.add("constant-time")
        return min(shown & tested - abilities.lacks, default=None)

    with tally.required(name, feature):
        run(required.trials, waveform)
    whole = required
    if tested & abilities.lacks:
        whole = script_for(replace(abilities, lacks=abilities.lacks - tested))
    if whole.trials != required.trials:
        tally.excused(name, len(whole.cases), lambda: run(whole.trials, None))
    elif required.trials:
        tally.passed[name] = len(required.cases)


def _can_take_part(check: str, program: AnyKemProgram, abilities: Abilities) -> bool:
    if check == "resident_key":
        return Command.DECAPS_RESIDENT in abilities.commands
    if isinstance(program, DrivenKemSimulator) and check in ("random_stalls", "long_stalls"):
        return any(each.can_stall for each in program.core.programs.values())
    return check != "back_to_back" or isinstance(program, KemProgram)


def _profile(
    replies: Mapping[Command, Sequence[Reply]], records: Sequence[KnownAnswer], scheme: Scheme
) -> dict[str, Any]:
    needed = [permutations(scheme, kat.ek[-SEED_BYTES:]) for kat in records]
    activity, timeline = {}, {}
    for command, own in replies.items():
        busy = {unit: fmean(reply.busy[unit] for reply in own) for unit in UNITS}
        floor = fmean(ROUNDS * each[command] for each in needed)
        activity[command.name.lower()] = Activity(**busy, keccak_floor=floor)
        timeline[command.name.lower()] = {
            unit: run_lengths(bool(units >> bit & 1) for units in own[0].timeline)
            for bit, unit in enumerate(UNITS)
        }
    return {"activity": activity, "timeline": timeline}
