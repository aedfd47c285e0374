"""The K-PKE schedule of the keccak-bound KEM, whose pipelines never stall.

A task's first step sends a polynomial down a pipeline, and its other steps must be ready when
the polynomial arrives. So the first step takes on their dependencies, and waits in their place.
"""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from kyberbench.archs.keccak_bound.ideas import ALL_IDEAS, Ideas
from kyberbench.archs.keccak_bound.operands import (
    ciphertext_copy,
    half_words,
    noise_region,
    operand_formats,
)
from kyberbench.archs.keccak_bound.products import MATRIX_SLOTS
from kyberbench.archs.keccak_bound.results import compressed_widths
from kyberbench.common.codec.decoder import Format
from kyberbench.common.control.planner import Programs, plan
from kyberbench.common.control.tasks import Step
from kyberbench.common.front_end.algorithms import H
from kyberbench.common.front_end.layout import Region
from kyberbench.common.front_end.program import KemProgram
from kyberbench.common.front_end.walk import span
from kyberbench.common.interfaces import Command
from kyberbench.common.keccak.functions import RATE_WORDS
from kyberbench.common.params import COEFF_BITS, Scheme

# Matrix entries that Keccak has time for while decryption runs.
EARLY_ENTRIES = 5

Entry = tuple[int, int]


class KeccakBoundProgram(KemProgram):
    def __init__(self, scheme: Scheme, command: Command, ideas: Ideas = ALL_IDEAS) -> None:
        self._overlaps_hashing = self.hashes_ciphertext_last = ideas.overlaps_hashing
        self._slots: dict[Entry, int] = {}
        super().__init__(scheme, command)

    def plan(self) -> Programs:
        return plan(self.tasks, reorder=False)

    def generate(self) -> None:
        """K-PKE.KeyGen (FIPS 203, algorithm 13)."""
        k, eta, at = self.scheme.k, self.scheme.eta1, self.at
        # Lines 12-15 and 17: each row's sum starts as NTT(e[i]). No product runs meanwhile, since
        # all of them wait for s.
        for i in range(k):
            self._transform(self._sample_noise(eta, k + i), i, to_sums=True)
        # Lines 8-11, 16 and 20: sample s, transform it and store it.
        for j in range(k):
            self._transform(self._sample_noise(eta, j), j, export=at.s[j])
        # Lines 3-7, 18 and 19: t = A s + e.
        for i in range(k):
            # s and t share a packer, so the first row must end one product after s does.
            columns = [*range(1, k), 0] if i == 0 else range(k)
            self._add_without_stalls(
                self._row([((i, j), j) for j in columns], i), self.encoded(at.t[i])
            )

    def encrypt(self) -> None:
        """K-PKE.Encrypt (FIPS 203, algorithm 14)."""
        k, eta2, at = self.scheme.k, self.scheme.eta2, self.at
        # Lines 9-12 and 18: sample y and transform it.
        for j in range(k):
            self._transform(self._sample_noise(self.scheme.eta1, j), j)
        # Lines 2, 17, 20, 21 and 23: v is first, as it needs no matrix and reads t before the
        # writer compares.
        noise = self._sample_noise(eta2, 2 * k)
        self._invert(self._row(list(zip(at.t, range(k), strict=True))), noise, at.v)
        # Lines 4-8, 13-16, 19 and 22: u, a row at a time.
        for i in range(k):
            row = self._row([((j, i), j) for j in range(k)])
            self._invert(row, self._sample_noise(eta2, k + i), at.u[i])

    def decrypt(self) -> None:
        """K-PKE.Decrypt (FIPS 203, algorithm 15). Keccak meanwhile samples for re-encryption."""
        k, at = self.scheme.k, self.at
        for n in range(min(EARLY_ENTRIES, k * k) if self._overlaps_hashing else 0):
            self._sample_entry((n % k, n // k))
        # Lines 3 and 6: decode u and transform it.
        for j, u in enumerate(at.u):
            self._transform(self._ciphertext(u), j)
        # Lines 4-7, with w negated: s u - v. Compression to one bit ignores the sign.
        row = self._row(list(zip(at.s, range(k), strict=True)))
        self._invert(row, self._ciphertext(at.v), at.message)

    def encoded(self, region: Region) -> Step:
        step = super().encoded(region)
        if region.bits == COEFF_BITS:
            return step
        before_last = region.base + half_words(region.bits) - 1
        return replace(step, fields={**step.fields, "before_last": before_last})

    def pieces(self, region: Region) -> list[Region]:
        """Splits t[0] into blocks, so that H(ek), which encapsulation waits for, starts early."""
        if not (
            self._overlaps_hashing and self.command is Command.ENCAPS and region == self.at.t[0]
        ):
            return [region]
        rate = RATE_WORDS[H]
        return [
            Region(at, min(rate, region.end - at)) for at in range(region.base, region.end, rate)
        ]

    def _sample_noise(self, eta: int, nonce: int) -> Step:
        """Schedules the PRF's bytes to be stored, and returns the step that decodes them."""
        source, name = self.noise(eta, nonce), ("noise", nonce)
        region = noise_region(nonce, source.format.bits)
        self.add(source.step, Step("sampler", span(region), writes=[name, *source.claims]))
        return self._decode(region, source.format, name)

    def _sample_entry(self, entry: Entry) -> int:
        """Samples an entry of A, unless that has been done, and returns its slot."""
        if entry not in self._slots:
            slot = self._slots[entry] = len(self._slots) % MATRIX_SLOTS
            source, fields = self.matrix(*entry), {"uniform": 1, "slot": slot}
            self.add(
                source.step, Step("sampler", fields, writes=[("matrix", slot), *source.claims])
            )
        return self._slots[entry]

    def _ciphertext(self, region: Region) -> Step:
        return self._decode(ciphertext_copy(self.at, region), self.stored(region).format, region)

    def _decode(self, region: Region, format: Format, name: Hashable) -> Step:
        fields = {"first": region.base, "format": operand_formats(self.scheme).index(format)}
        return Step("operands", fields, reads=[name])

    def _transform(
        self, operand: Step, slot: int, *, to_sums: bool = False, export: Region | None = None
    ) -> None:
        fields = {"slot": slot, "to_sums": to_sums, "exports": export is not None}
        writeback = Step("writeback", fields, writes=[("sum" if to_sums else "vector", slot)])
        self._add_without_stalls(operand, writeback, *([self.encoded(export)] if export else []))

    def _row(self, factors: Sequence[tuple[Entry | Region, int]], sum: int | None = None) -> Step:
        """Schedules all but a row's last product, which it returns. `sum` is a sum to add to."""
        for n, (factor, column) in enumerate(factors):
            ends, adds = n == len(factors) - 1, n > 0 or sum is not None
            fields = {"vector": column, "row": sum or 0, "adds": adds, "ends": ends}
            reads: list[Hashable] = [("vector", column)]
            writes: list[Hashable] = [("sum", sum or 0)]
            if isinstance(factor, Region):
                fields |= {"key": 1, "first": factor.base}
                # Wait for the hash check, which occupies the store's read port while it compares.
                reads += [*self.pieces(factor), "bad key"]
                writes += self.stored(factor).claims
            else:
                fields["slot"] = self._sample_entry(factor)
                reads.append(("matrix", fields["slot"]))
            step = Step("products", fields, reads=reads, writes=writes)
            if not ends:
                self.add(step)
        return step

    def _invert(self, row: Step, addend: Step, to: Region) -> None:
        """Stores INTT(row) + addend. For v, it adds the message too."""
        message = [self.at.message] if to == self.at.v else []
        width = compressed_widths(self.scheme).index(to.bits)
        fields = {**addend.fields, "addend": 1, "message": len(message), "width": width}
        addend = replace(addend, fields=fields, reads=[*addend.reads, *message])
        self._add_without_stalls(row, addend, self.encoded(to))

    def _add_without_stalls(self, first: Step, *followers: Step) -> None:
        """Adds a task whose first step also waits for all that its `followers` depend on."""
        reads, writes = list(first.reads), list(first.writes)
        for step in followers:
            if step.unit == "writer":
                reads.append(self._last_written())
            else:
                reads += step.reads
                writes += step.writes
        self.add(replace(first, reads=reads, writes=writes), *followers)

    def _last_written(self) -> Hashable:
        """The last thing written from the host or sponge. After it, nothing delays the writer."""
        steps = [step for task in self.tasks for step in task.steps if step.unit == "writer"]
        return next(iter([step for step in steps if not step.fields.get("encoder")][-1].writes))
