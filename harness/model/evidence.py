"""What the gate saw of a design that passed. Records hold these models as they are."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, groupby
from statistics import fmean
from typing import ClassVar, Literal, Self

from pydantic import model_validator

from kyberbench.common.interfaces import Operation
from kyberbench.harness.model.conformance import (
    KEM_CHECKS,
    MULTIPLIER_CHECKS,
    checks_of,
    lacks_in_words,
)
from kyberbench.harness.model.implementation import Count, Model

# Records name it. Raise it when the gate's cases or its way of counting change, so that `reproduce`
# can tell that from a changed figure. The cache doesn't need it: its keys follow the gate's code.
GATE_VERSION = 2
# The parameter set whose figures stand for a core that runs all three.
HEADLINE_PARAMETER_SET = "ml-kem-768"

Kind = Literal["in-place", "streaming", "driver"]


class Cycles(Model):
    mean: float
    min: Count
    max: Count

    @classmethod
    def of(cls, counts: Sequence[int]) -> "Cycles":
        return Cycles(mean=fmean(counts), min=min(counts), max=max(counts))


class Activity(Model):
    """Mean busy cycles. `keccak_floor` is 24 for each permutation that the standard needs."""

    keccak: float
    sampler: float
    multiplier: float
    io: float
    keccak_floor: float


class Evidence(Model):
    """`needs_zero` names a register or memory without an initial value that must start at zero."""

    needs_zero: str | None = None


class Declarations(Evidence):
    """`lacks` has the commands and features that a core declares it lacks, if there are any.

    `failed_checks` are those that it failed without failing the gate. `needless_lacks` are the
    features without whose declaration it passes too. Where a record has no such list, those are the
    features whose checks all passed.

    The other two are for a core with a driver. `only_with_io` says why a count without I/O could
    not be established, and `host_is_memory` that the driver holds results for the core.
    """

    lacks: list[str] | None = None
    failed_checks: list[str] | None = None
    needless_lacks: list[str] | None = None
    only_with_io: str | None = None
    host_is_memory: bool | None = None

    CHECKS: ClassVar[Mapping[str, tuple[str, ...]]] = {}

    @property
    def declared_needlessly(self) -> list[str]:
        if self.needless_lacks is not None:
            return self.needless_lacks
        passed = getattr(self, "checks", None) or {}
        return [
            feature
            for feature in self.lacks or ()
            if (own := checks_of(feature, self.CHECKS)) and own <= passed.keys()
        ]

    @property
    def lacking(self) -> list[str]:
        """What the core declares that it lacks, and has not been seen to have."""
        return [name for name in self.lacks or () if name not in self.declared_needlessly]

    @property
    def deviations(self) -> str | None:
        """Why the core is not ranked, as the end of a sentence that starts with "It"."""
        found = [lacks_in_words(self.lacking)] if self.lacking else []
        return (
            ", and ".join(found + ["uses its driver as memory"] * bool(self.host_is_memory)) or None
        )


class KemEvidence(Declarations):
    """`cycles`, `activity` and `timeline` are keyed by keygen, encaps, decaps, decaps_resident.

    `timeline` gives KAT record 0 by command and unit, in the form that `busy_intervals` reads.
    `checks` has the cases of each check that passed. A core with a driver has no `activity` or
    `timeline`, but may have `core_cycles`: those from start to done or, if it has a
    `busy_output`, those in which that is high. Where `core_cycles` is None, the timeline gives the
    cycles without I/O. `entropy_bits` has the most that each command took in the known answers,
    for a core with that input.

    A core for several parameter sets has the cycles of each in `levels`. Its counts of cases are
    sums over them, its `entropy_bits` the most of any, and the rest is that of
    `HEADLINE_PARAMETER_SET`.
    """

    CHECKS = KEM_CHECKS

    kat_cases: Count
    kat_digest: str
    checks: dict[str, Count]
    cycles: dict[str, Cycles]
    activity: dict[str, Activity]
    timeline: dict[str, dict[str, str]]
    core_cycles: dict[str, Cycles] | None = None
    busy_output: str | None = None
    levels: dict[str, dict[str, Cycles]] | None = None
    entropy_bits: dict[str, Count] | None = None

    @property
    def most_cycles(self) -> int:
        tables = [self.cycles, *(self.levels or {}).values()]
        return max(cycles.max for table in tables for cycles in table.values())


class Distribution(Cycles):
    median: float
    samples: Count


class SignatureEvidence(Evidence):
    """`reference` is the library that gave the answers. `cycles` are of keygen, sign and verify.

    `core_cycles` leave out those in which a word moves while no unit works. A core whose units
    don't show their work has none.
    """

    reference: str
    checks: dict[str, Count]
    cycles: dict[str, Distribution]
    core_cycles: dict[str, Cycles] | None = None


class MultiplierEvidence(Declarations):
    """Only a core with a driver can lack a count of cycles. Older records have no `checks`.

    With `only_with_io`, every count includes I/O.
    """

    CHECKS = MULTIPLIER_CHECKS

    kind: Kind
    cases: Count
    ntt_cycles: Count | None = None
    intt_cycles: Count | None = None
    pwm_cycles: Count | None = None
    polymul_cycles: Count | None = None
    ntt_latency: Count | None = None
    checks: dict[str, Count] | None = None

    @model_validator(mode="after")
    def complete(self) -> Self:
        counts = (self.ntt_cycles, self.intt_cycles, self.pwm_cycles, self.polymul_cycles)
        if self.kind != "driver" and None in (*counts, self.ntt_latency):
            raise ValueError("a count of cycles is missing")
        return self

    @classmethod
    def of(
        cls, kind: Kind, cases: int, cycles: Mapping[Operation, int], latency: int | None
    ) -> Self:
        ntt, intt, pwm = map(cycles.get, Operation)
        return cls(
            kind=kind,
            cases=cases,
            ntt_cycles=ntt,
            intt_cycles=intt,
            pwm_cycles=pwm,
            polymul_cycles=2 * ntt + pwm + intt if ntt and intt and pwm else None,
            ntt_latency=latency,
        )


def run_lengths(busy: Iterable[bool]) -> str:
    """The lengths of a unit's idle and busy spells in turn, an idle one first."""
    spells = [(state, len(list(cycles))) for state, cycles in groupby(busy)]
    lead = [0] if spells and spells[0][0] else []
    return " ".join(map(str, lead + [length for _, length in spells]))


def busy_intervals(timeline: str) -> list[tuple[int, int]]:
    """(first busy cycle, first idle cycle after it), counted from the one that accepts `cmd`."""
    edges = list(accumulate(map(int, timeline.split())))
    return list(zip(edges[::2], edges[1::2], strict=False))


def cycles_of_io_alone(timelines: Mapping[str, str]) -> int | None:
    """The cycles in which a word moves while no unit works. None if no unit shows its work."""
    work = sorted(
        span for unit in timelines.keys() - {"io"} for span in busy_intervals(timelines[unit])
    )
    if not work or "io" not in timelines:
        return None

    def covered(spans: Iterable[tuple[int, int]]) -> int:
        total = reached = 0
        for start, end in spans:
            total, reached = total + max(end - max(start, reached), 0), max(reached, end)
        return total

    return covered(sorted(work + busy_intervals(timelines["io"]))) - covered(work)


AnyEvidence = KemEvidence | MultiplierEvidence | SignatureEvidence
EVIDENCE: dict[str, type[AnyEvidence]] = {
    "kem": KemEvidence,
    "multiplier": MultiplierEvidence,
    "signature": SignatureEvidence,
}
