"""Key generation, encapsulation and decapsulation as lists of tasks. Subclasses add K-PKE."""

from collections.abc import Sequence
from dataclasses import dataclass

from kyberbench.common.codec.decoder import MESSAGE, PLAIN, UNIFORM, FieldKind, Format, noise
from kyberbench.common.interfaces import Command
from kyberbench.common.keccak.functions import RATE_WORDS, UNBOUNDED, Function
from kyberbench.common.keccak.permutation import ROUNDS
from kyberbench.common.kem.control.planner import Programs, plan
from kyberbench.common.kem.control.tasks import Step, Task
from kyberbench.common.kem.front_end.algorithms import KemAlgorithm
from kyberbench.common.kem.front_end.layout import Region, encoded_widths
from kyberbench.common.kem.front_end.word_counter import span
from kyberbench.common.params import WORD_BYTES, Scheme, poly_bytes

# Words of SHAKE128 that a uniform polynomial needs on average.
_UNIFORM_WORDS = 60


def sampled_formats(scheme: Scheme) -> list[Format]:
    return list(dict.fromkeys([UNIFORM, noise(scheme.eta1), noise(scheme.eta2)]))


def stored_formats(scheme: Scheme) -> list[Format]:
    """The formats of keys, u, v and the message. v is negated, as decryption only needs -v."""
    return [
        PLAIN,
        Format(FieldKind.COMPRESSED, scheme.du),
        Format(FieldKind.NEGATED, scheme.dv),
        MESSAGE,
    ]


@dataclass(frozen=True)
class Source:
    """A polynomial still in byte form: the step that streams the bytes, and their format.

    The step that decodes them must list `claims` among its writes.
    """

    step: Step
    format: Format
    claims: tuple[str, ...]

    @property
    def is_sampled(self) -> bool:
        return self.step.unit == "hasher"


class KemProgram(KemAlgorithm):
    """The tasks of one command. A subclass supplies K-PKE for its arithmetic.

    Besides the store's regions, steps read and write some names that only keep them in order:
    "input" and "output" (the ports), "message" and "squeezed" (the sponge's input and output), and
    the flags "bad key" and "rejected".
    """

    def __init__(self, scheme: Scheme, command: Command) -> None:
        self.tasks: list[Task] = []
        super().__init__(scheme, command)

    def plan(self) -> Programs:
        return plan(self.tasks)

    def add(self, *steps: Step, lockstep: bool = False) -> None:
        self.tasks.append(Task(steps, lockstep))

    def matrix(self, i: int, j: int) -> Source:
        """Entry (i, j) of A, sampled from rho by SampleNTT (algorithm 7)."""
        step = self._absorb(Function.SHAKE128, self.at.rho, (j, i), UNBOUNDED)
        return Source(step, UNIFORM, ("squeezed",))

    def noise(self, eta: int, nonce: int) -> Source:
        """A noise polynomial: SamplePolyCBD (algorithm 8) of PRF(seed, nonce)."""
        words = poly_bytes(2 * eta) // WORD_BYTES
        step = self._absorb(Function.SHAKE256, self.at.noise_seed, (nonce,), words)
        return Source(step, noise(eta), ("squeezed",))

    def stored(self, region: Region) -> Source:
        format = next(each for each in stored_formats(self.scheme) if each.bits == region.bits)
        checked = self.scheme.fips and self.command is Command.ENCAPS and format == PLAIN
        step = Step("fetcher", span(region), region.words, reads=[region])
        return Source(step, format, ("bad key",) if checked else ())

    def encoded(self, region: Region) -> Step:
        """The step that takes a polynomial from the encoder. Re-encryption only compares it."""
        compare = self._is_compared(region)
        width = encoded_widths(self.scheme).index(region.bits)
        return self._write(
            region, {"encoder": 1, "width": width}, [], "rejected" if compare else ""
        )

    def _write(self, region: Region, source: dict[str, int], claims: list[str], flag: str) -> Step:
        """Returns a step that stores a region or, given a `flag` to raise, compares it."""
        fields = {**span(region), **source, "compare": int(bool(flag))}
        reads = [region] if flag else []
        return Step("writer", fields, region.words, reads, writes=[flag or region, *claims])

    def _receive(self, *regions: Region) -> None:
        for region in regions:
            self.add(self._write(region, {"host": 1}, ["input"], ""))

    def _send(self, *regions: Region) -> None:
        for region in regions:
            choice, reads = self._key_selection(region)
            fields = {**span(region), **choice, "to_host": 1}
            self.add(Step("fetcher", fields, region.words, [*reads, "bad key"], ["output"]))

    def _key_selection(self, region: Region) -> tuple[dict[str, int], list[Region | str]]:
        """Returns the fields and reads of a step. In decapsulation, K may be the rejection key."""
        if self._is_rejectable(region):
            return {"rejectable": 1}, [region, self.at.rejection, "rejected"]
        return {}, [region]

    def _hash(
        self,
        function: Function,
        parts: Sequence[Region],
        digest: Sequence[Region],
        *,
        suffix: tuple[int, ...] = (),
        compare: bool = False,
    ) -> None:
        for part in parts[:-1]:
            self.add(self._absorb(function, part))
        self.add(
            self._absorb(function, parts[-1], suffix, sum(region.words for region in digest)),
            *(
                self._write(region, {"digest": 1}, ["squeezed"], "bad key" if compare else "")
                for region in digest
            ),
        )

    def _absorb(
        self,
        function: Function,
        region: Region,
        suffix: tuple[int, ...] = (),
        squeeze: int | None = None,
    ) -> Step:
        """Returns a step that absorbs part of a message. `squeeze` makes it the last part."""
        choice, reads = self._key_selection(region)
        rate, ends = RATE_WORDS[function], squeeze is not None
        fields = {**span(region, ends), **choice, "function": function}
        latency = cycles = region.words * (ROUNDS + rate) // rate
        if squeeze is not None:
            fields |= {
                "ends": 1,
                "suffix": suffix,
                "suffix_length": len(suffix),
                "squeeze": squeeze,
            }
            words = squeeze or _UNIFORM_WORDS
            latency += ROUNDS
            cycles += -(-words // rate) * ROUNDS + words
        return Step("hasher", fields, cycles, reads, ["message"], latency=latency)
