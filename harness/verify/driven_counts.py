"""The cycles of a core with a driver, as far as `work_span` can establish them."""

from collections.abc import Mapping, Sequence
from random import Random
from typing import Any

from kyberbench.common.interfaces import Command, Operation
from kyberbench.harness.model.evidence import HEADLINE_LEVEL, Cycles, MultiplierEvidence
from kyberbench.harness.sim.driven import DrivenKemSimulator, DrivenSimulator
from kyberbench.harness.sim.kem import Reply, Request
from kyberbench.harness.sim.replay import Call, Outcome
from kyberbench.harness.sim.timeline import total_cycles
from kyberbench.harness.vectors.kat import known_answers
from kyberbench.harness.vectors.oracle import Oracle
from kyberbench.harness.verify import polynomials
from kyberbench.harness.verify.work_span import FED_BACK, RUNS, UNCLAIMED, Finding, Probe, WorkCheck


def kem_counts(
    simulator: DrivenKemSimulator, replies: Mapping[Command, Sequence[Reply]]
) -> dict[str, Any]:
    """The fields of `KemEvidence` that the `replies` to the known answers give without I/O."""
    fields: dict[str, Any] = {"activity": {}, "timeline": {}}
    if simulator.core.scheme.has_several_parameter_sets and simulator.scheme.name != HEADLINE_LEVEL:
        return fields  # A record has these figures of one parameter set only.
    check, counts, findings = WorkCheck(simulator.replayer), {}, []
    for command, own in replies.items():
        claims = [reply.busy["core"] for reply in own]
        findings.append(found := check.check(_kem_runs(simulator, command), is_claimed=all(claims)))
        if not found.refusal:
            pairs = zip(claims, own, strict=True)
            counted = [min(claim + found.missing_cycles, reply.cycles) for claim, reply in pairs]
            counts[command.name.lower()] = Cycles.of(counted)
    return fields | {
        "core_cycles": counts or None,
        "busy_output": simulator.core.busy if counts else None,
        **_refusals([each for each in findings if each.refusal != UNCLAIMED]),
    }


def _kem_runs(simulator: DrivenKemSimulator, command: Command) -> list[Probe]:
    scheme = simulator.scheme
    *records, other = known_answers(scheme)[: RUNS + 1]

    def call(command: Command, data: bytes) -> Call:
        return simulator.call_of(Request(command, data, level=scheme.level))

    def before(number: int) -> Call:
        if command is not Command.DECAPS_RESIDENT:
            return call(command, other.steps()[command.value].data)
        # With the record's own ciphertext, the answer would be in the core already.
        kat = records[number]
        return call(Command.DECAPS, kat.dk + Oracle(scheme).encaps(kat.z, kat.ek)[0])

    return [
        Probe(before(number), call(command, kat.steps()[command.value].data))
        for number, kat in enumerate(records)
    ]


def multiplier_evidence(
    simulator: DrivenSimulator, outcomes: Mapping[Operation, Sequence[Outcome]]
) -> MultiplierEvidence:
    """From those of the known answers. If one operation has no count without I/O, none has."""
    check, counts, findings = WorkCheck(simulator.replayer), {}, []
    for operation, own in outcomes.items():
        claims = [total_cycles(each.timeline.claimed_work()) for each in own]
        findings.append(found := check.check(_multiplier_runs(operation), is_claimed=all(claims)))
        counts[operation] = max(claims) + found.missing_cycles
    with_io = {operation: max(each.cycles for each in own) for operation, own in outcomes.items()}
    if any(each.refusal for each in findings):
        counts = with_io
    counts = {operation: min(count, with_io[operation]) for operation, count in counts.items()}
    cases = sum(map(len, outcomes.values()))
    evidence = MultiplierEvidence.of("driver", cases, counts, with_io.get(Operation.NTT))
    return evidence.model_copy(update=_refusals(findings))


def _multiplier_runs(operation: Operation) -> list[Probe]:
    random = Random(7)

    def call() -> Call:
        operands = polynomials.random_operands(operation, random)
        return Call(operation.name.lower(), polynomials.to_number(operands))

    before = call()
    return [Probe(before, call()) for _ in range(RUNS)]


def _refusals(findings: Sequence[Finding]) -> dict[str, Any]:
    reasons = list(dict.fromkeys(each.refusal for each in findings if each.refusal))
    return {
        "only_with_io": "; ".join(reasons) or None,
        "host_is_memory": FED_BACK in reasons or None,
    }
