"""A leakage record in words: what leaks, what could have been found, and what was left out."""

from collections.abc import Iterator

from kyberbench.common.params import ML_KEM_ANY, SCHEMES
from kyberbench.harness.model.evidence import HEADLINE_PARAMETER_SET
from kyberbench.harness.model.leakage_records import (
    JOINT_BITS,
    TESTS,
    Finding,
    LeakageRecord,
    Outcome,
)
from kyberbench.harness.reports.columns import printable

_SHOWN_SIGNALS = 12


def verdict(record: LeakageRecord) -> list[str]:
    """The last line is the verdict itself."""
    leaks = [each for each in record.outcomes if each.order == 1 and each.findings]
    # The sum only says which signal adds most to it, so the other probes name the cause better.
    leaks = [each for each in leaks if each.probes != "sum"] or leaks
    lines = []
    for outcome in leaks:
        first, *others = outcome.findings
        lines.append(f"The {outcome.test} test finds {_place(first)}.")
        lines += [f"  Then: {', '.join(each.source for each in others)}."] * bool(others)
    lines += [*_reach(record), *_left_out(record)]
    if record.entropy_bits:
        lines.append(f"Entropy: a command takes up to {record.entropy_bits} bits.")
    if leaks:
        finding = leaks[0].findings[0]
        lines.append(f"LEAKS {record.workload}: at first order, in simulation: {_place(finding)}")
    else:
        passed = f"no first-order leak found in {record.traces} simulated traces a set"
        but = f", apart from {' '.join(record.public_patterns)}" * bool(record.public_patterns)
        lines.append(f"{record.workload}: {passed}{but}")
    return list(map(printable, lines))


def _place(finding: Finding) -> str:
    return f"{finding.source}, in cycle {finding.cycle} ({finding.step}): {finding.detail}"


def _reach(record: LeakageRecord) -> Iterator[str]:
    def smallest_bias(outcomes: list[Outcome]) -> str:
        return f"a bias of {max(each.smallest_bias or 0 for each in outcomes):.3g} or more"

    bits = [each for each in record.outcomes if each.probes == "bits"]
    yield (
        f"Bits: these traces would have found {smallest_bias(bits)} in any value or transition."
        " A bias is the gap between the sets in how often a bit is one."
    )
    glitches = [each for each in record.outcomes if each.coverage]
    if not glitches:
        yield "Glitches: not tested, since the registers leak already."
        return
    coverages = (each.coverage.shares() for each in glitches if each.coverage)
    shares = min(coverages, key=lambda each: (-each["in_pieces"], each["joint"]))
    yield (
        f"Glitches, on the {record.target} netlist with {glitches[0].traces} traces a set:"
        f" {shares['joint']:.1%} of the nets had their joint distribution tested, for"
        f" {smallest_bias(glitches)} in any XOR of what they see. {shares['linear']:.1%} see more"
        f" than {JOINT_BITS} bits, and were tested in parts and for constant XORs."
        f" {shares['in_pieces']:.1%} were too wide for that, and were tested only in parts."
    )


def _left_out(record: LeakageRecord) -> Iterator[str]:
    tested = {each.test for each in record.outcomes}
    scheme = SCHEMES.get(record.scheme, ML_KEM_ANY)
    public = ["in a decapsulation, ek, c and K, and all that follows from those alone"]
    if "encaps" in tested:
        public.append("in an encapsulation, plain copies of c and K, and of m until it is split")
    if not record.keeps_key:
        public.append("plain copies of dk until it is split")
    yield f"Left out as public: {'; '.join(public)}. --public names more."
    if signals := list(record.public_signals):
        if others := signals[_SHOWN_SIGNALS:]:
            signals[_SHOWN_SIGNALS:] = [f"and {len(others)} more, which the record lists"]
        yield f"Left out by --public: {', '.join(signals)}."
    untested = ["encapsulation, which it lacks"] * (tested != set(TESTS))
    untested += ["the coins and noise of an encapsulation"] * (not scheme.fips and not untested)
    if scheme.has_several_parameter_sets:
        untested.append(f"any level but {HEADLINE_PARAMETER_SET}")
    untested += ["key generation", *["the loading of dk"] * record.keeps_key]
    yield f"Not tested: {', '.join(untested)}, coupling between wires, and faults."
