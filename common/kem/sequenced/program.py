"""K-PKE as loads, operations and unloads on in-place multipliers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from kyberbench.common.interfaces import Command, Convention, Operation
from kyberbench.common.kem.control.tasks import Step
from kyberbench.common.kem.front_end.layout import Region
from kyberbench.common.kem.front_end.program import KemProgram, Source
from kyberbench.common.kem.sequenced.addresses import AddressMap
from kyberbench.common.kem.sequenced.operands import MAX_CODEC_LANES, decoder_specs
from kyberbench.common.params import N, Q, Scheme

NTT, INTT, PWM = Operation


@dataclass(frozen=True)
class EngineSpec:
    """What the schedule needs to know about the multipliers. `cycles` are estimates."""

    engines: int
    convention: Convention
    background_io: bool
    cycles: Mapping[Operation, int]

    def correction(self, operation: Operation) -> int:
        """The constant that cancels the factor in an operation's result.

        One operand of a product comes straight from the NTT, so it carries the NTT's factor too.
        """
        factor = self.convention.factor
        return pow(factor(operation) * (factor(NTT) if operation is PWM else 1), -1, Q)

    @property
    def scales(self) -> list[int]:
        return list(dict.fromkeys([1, *map(self.correction, Operation)]))


@dataclass(frozen=True)
class Slot:
    engine: int
    number: int


@dataclass(frozen=True)
class Sum:
    """A polynomial in the unloader's memory."""

    number: int


@dataclass(frozen=True)
class Result:
    """What an operation left in a slot."""

    slot: Slot
    operation: Operation


class SequencedProgram(KemProgram):
    """K-PKE for the sequenced KEM, with matrix products computed column by column.

    An engine keeps one transformed entry of the vector in its slot 1, while the entries of that
    matrix column pass through its slot 0. Row i accumulates in `Sum(i)`.
    """

    def __init__(self, scheme: Scheme, command: Command, spec: EngineSpec) -> None:
        self.spec = spec
        self._last_read_in: dict[Slot, dict[str, int]] = {}
        super().__init__(scheme, command)

    def generate(self) -> None:
        """K-PKE.KeyGen (FIPS 203, algorithm 13)."""
        k, eta = self.scheme.k, self.scheme.eta1
        rows, engines = range(k), self.spec.engines
        # Lines 12-15 and 17: each row's sum starts as NTT(e[i]).
        for i in rows:
            # Slots alternate, so that one loads while the other is transformed; slot 0 is last.
            slot = Slot(i % engines, (k - 1 - i) // engines % 2)
            self._unload(self._transform(self.noise(eta, k + i), slot), to=Sum(i))
        # Lines 3-11, 16 and 18-20: sample and transform s, then t = A s + e.
        for i, product in self._multiply(
            rows, self.matrix, lambda j: self.noise(eta, j), onto_sums=True, keep=self.at.s
        ):
            self._export(product, Sum(i), to=self.at.t[i], through=Sum(i))

    def encrypt(self) -> None:
        """K-PKE.Encrypt (FIPS 203, algorithm 14). Rows below k give u, and row k gives v."""
        k, at, engines = self.scheme.k, self.at, self.spec.engines

        def entry(i: int, j: int) -> Source:
            return self.stored(at.t[j]) if i == k else self.matrix(j, i)

        # Lines 2-12 and 18, and the products of lines 19 and 21. v's row comes first: it needs no
        # hashing, and it checks the key before any output.
        products = self._multiply(
            [k, *range(k)], entry, lambda j: self.noise(self.scheme.eta1, j), entry_first=True
        )
        # An INTT would hold up its engine's column, so most wait until the matrix is done. With
        # several engines, v's runs while A is still being sampled, and the last row's at once.
        inverses: dict[int, Result | None] = {}
        for i, product in products:
            if engines > 1 and i == k:
                self._unload(self._invert(product, Sum(i), product.slot), to=Sum(i))
                inverses[i] = None
            elif engines == k and i == k - 1:
                inverses[i] = self._invert(product, Sum(i), product.slot)
            else:
                self._unload(product, Sum(i), to=Sum(i))
        for i in range(k + 1):
            if i not in inverses:
                inverses[i] = self._invert(None, Sum(i), Slot(i % engines, 1 - i // engines % 2))
            self._add_noise(i, inverses[i])

    def _add_noise(self, i: int, inverse: Result | None) -> None:
        """Adds the noise to u[i] (line 19), or the noise and the message to v (line 21).

        If `inverse` is None, v's INTT is already in its sum.
        """
        k, total = self.scheme.k, Sum(i)
        noise, c = self.noise(self.scheme.eta2, k + i), self.at.c[i]
        if i < k:
            self._unload(inverse, noise, to=c)
        elif inverse:
            self._unload(None, noise, to=total)
            self._unload(total, self.stored(self.at.message), to=total)
            self._unload(inverse, total, to=c)
        else:
            self._unload(total, noise, to=total)
            self._unload(total, self.stored(self.at.message), to=c)

    def decrypt(self) -> None:
        """K-PKE.Decrypt (FIPS 203, algorithm 15)."""
        at = self.at
        # Lines 3, 5 and 6: the product of s with the transformed u.
        for _, product in self._multiply(
            [0], lambda _, j: self.stored(at.s[j]), lambda j: self.stored(at.u[j])
        ):
            inverse = self._invert(product, Sum(0), product.slot)
            # Lines 4-7, with w negated: s u - v. Compress_1 ignores the sign.
            self._unload(inverse, self.stored(at.v), to=at.message)

    def _multiply(
        self,
        rows: Sequence[int],
        entry: Callable[[int, int], Source],
        vector: Callable[[int], Source],
        *,
        onto_sums: bool = False,
        entry_first: bool = False,
        keep: Sequence[Region] = (),
    ) -> Iterator[tuple[int, Result]]:
        """Schedules matrix x NTT(vector), and yields each row's last product.

        The row's other products are in its sum. `keep` names regions for the transformed vector.
        `entry_first` loads the first row before the vector, for when that row is available sooner.
        """
        k, engines = self.scheme.k, self.spec.engines
        for first in range(0, k, engines):
            columns = range(first, min(first + engines, k))
            preloaded = {(rows[0], j) for j in columns if entry_first and not first}
            for i, j in sorted(preloaded):
                self._load(entry(i, j), Slot(j % engines, 0))
            for j in columns:
                transformed = self._transform(vector(j), Slot(j % engines, 1))
                if keep:
                    self._export(transformed, None, to=keep[j], through=Sum(k))
            for i in rows:
                for j in columns:
                    slot = Slot(j % engines, 0)
                    if (i, j) not in preloaded:
                        self._load(entry(i, j), slot)
                    product = self._run(PWM, slot)
                    if j == k - 1:
                        yield i, product
                    else:
                        self._unload(product, Sum(i) if j or onto_sums else None, to=Sum(i))

    def _transform(self, source: Source, slot: Slot) -> Result:
        self._load(source, slot, transformed=False)
        return self._run(NTT, slot)

    def _invert(self, product: Result | None, total: Sum, slot: Slot) -> Result:
        self._unload(product, total, to=slot)
        return self._run(INTT, slot)

    def _export(self, x: Result, y: Sum | None, *, to: Region, through: Sum) -> None:
        """Stores x + y. If the encoder is narrower than the port, the slot doesn't wait for it."""
        if self._words < self._codec_cycles:
            self._unload(x, y, to=through)
            self._unload(through, to=to)
        else:
            self._unload(x, y, to=to)

    def _run(self, operation: Operation, slot: Slot) -> Result:
        alone = self.spec.background_io and operation is not PWM
        busy = [slot] if alone else [Slot(slot.engine, number) for number in (0, 1)]
        fields = {"op": operation, "slot": slot.number}
        self.add(Step(f"engine{slot.engine}", fields, self.spec.cycles[operation], writes=busy))
        return Result(slot, operation)

    def _decode(self, source: Source) -> list[Step]:
        specs = decoder_specs(self.scheme, self.spec.convention.lanes)
        decoder = next(spec for spec in specs if source.format in spec.formats)
        fields = {
            "decoder": specs.index(decoder),
            "format": decoder.formats.index(source.format),
            "sampled": int(source.is_sampled),
        }
        return [source.step, Step("operands", fields, N // decoder.lanes, writes=source.claims)]

    def _order(self, transformed: bool) -> dict[str, int]:
        """The fields that choose a step's address table, if there are two."""
        return dict.fromkeys(AddressMap(self.spec.convention).step_fields, int(transformed))

    def _load(self, source: Source, slot: Slot, *, transformed: bool = True) -> None:
        order = self._order(transformed)
        fields = {"engine": slot.engine, "slot": slot.number, **order}
        # Trail the unloader only in the same order, or unread words would be overwritten.
        trailed = slot if self._last_read_in.get(slot) == order else None
        load = Step("loader", fields, self._words, writes=[slot, "operand"], overwrites=trailed)
        self.add(*self._decode(source), load)

    def _unload(
        self, x: Result | Sum | None, y: Sum | Source | None = None, *, to: Sum | Slot | Region
    ) -> None:
        """Schedules one unloader pass: x + y goes to a sum, to a slot, or encoded to the store."""
        fields: dict[str, int] = {}
        before: list[Step] = []
        after: list[Step] = []
        reads: list[object] = []
        writes: list[object] = []
        if isinstance(x, Result):
            scale = self.spec.scales.index(self.spec.correction(x.operation))
            order = self._last_read_in[x.slot] = self._order(x.operation is not INTT)
            fields |= {
                "x_slot": 1,
                "engine": x.slot.engine,
                "slot": x.slot.number,
                "scale": scale,
                **order,
            }
            reads.append(x.slot)
        if isinstance(y, Source):
            fields["y_operand"] = 1
            before, writes = self._decode(y), ["operand"]
        for name, term in (("x_sum", x), ("y_sum", y)):
            if isinstance(term, Sum):
                fields |= {name: 1, "sum": term.number}
                reads.append(term)
        if isinstance(to, Sum):
            fields |= {"to_sum": 1, "sum": to.number}
            writes.append(to)
        elif isinstance(to, Slot):
            fields["to_loader"] = 1
            target = {"engine": to.engine, "slot": to.number, "result": 1, **self._order(True)}
            after = [Step("loader", target, self._words, writes=[to])]
        else:
            fields["to_encoder"] = 1
            after = [self.encoded(to)]
        cycles = self._codec_cycles if isinstance(to, Region) else self._words
        unload = Step("unloader", fields, cycles, reads, writes)
        self.add(*before, unload, *after, lockstep=bool(after))

    @property
    def _words(self) -> int:
        return self.spec.convention.words

    @property
    def _codec_cycles(self) -> int:
        return max(self._words, N // MAX_CODEC_LANES)
