"""The K-PKE schedule of the dataflow KEM, in which polynomials stream from unit to unit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from kyberbench.common.interfaces import Command, Operation
from kyberbench.common.kem.control.planner import Programs, plan
from kyberbench.common.kem.control.tasks import Step
from kyberbench.common.kem.front_end.layout import Region
from kyberbench.common.kem.front_end.program import (
    KemProgram,
    Source,
    sampled_formats,
    stored_formats,
)
from kyberbench.common.params import Scheme


class Role(Enum):
    """What a transform is used for. Decryption's inverse NTT uses the INVERSE_V transform."""

    FORWARD = auto()
    INVERSE_U = auto()
    INVERSE_V = auto()

    @property
    def operation(self) -> Operation:
        return Operation.NTT if self is Role.FORWARD else Operation.INTT


@dataclass(frozen=True)
class StageConfig:
    """The roles of one transform stage."""

    roles: frozenset[Role]

    @property
    def operations(self) -> list[Operation]:
        return [op for op in Operation if any(role.operation is op for role in self.roles)]

    @property
    def sources(self) -> list[str]:
        """The names of the FIFOs that feed the stage."""
        forward = ["sampled", "decoded"] if Operation.NTT in self.operations else []
        return forward + (["row"] if Operation.INTT in self.operations else [])


class DataflowProgram(KemProgram):
    """K-PKE for the dataflow KEM, with matrix products computed row by row.

    A step that reads a FIFO lists the FIFO's name among its writes, so that its consumers take
    turns in task order. If the tasks run one at a time, at most k polynomials are left in flight
    between them, all in the forward stage.
    """

    def __init__(self, scheme: Scheme, command: Command, configs: Sequence[StageConfig]) -> None:
        self.configs = configs
        super().__init__(scheme, command)

    def plan(self) -> Programs:
        return plan(self.tasks, reorder=False)

    def generate(self) -> None:
        """K-PKE.KeyGen (FIPS 203, algorithm 13)."""
        k, eta, forward = self.scheme.k, self.scheme.eta1, self._stage(Role.FORWARD)
        # Lines 8-11, 16 and 20: sample s, transform it and store it.
        for j in range(k):
            self._transform(self.noise(eta, j))
        for j in range(k):
            copy = self._product({"fresh": 1, "keep": 1, "ends": 1})
            self.add(copy, *self._add_and_store(self.at.s[j], "row"))
        # Lines 3-7, 12-15 and 17-19, a row at a time: t = A s + e. The noise is a row ahead.
        self._transform(self.noise(eta, k))
        for i in range(k):
            if i < k - 1:
                self._transform(self.noise(eta, k + i + 1))
            row = self._row([self.matrix(i, j) for j in range(k)], fresh=False, keep=i < k - 1)
            self.add(*row, *self._add_and_store(self.at.t[i], "row", stage=forward))

    def encrypt(self) -> None:
        """K-PKE.Encrypt (FIPS 203, algorithm 14)."""
        k, at = self.scheme.k, self.at
        # Lines 9-12 and 18: sample y and transform it.
        for j in range(k):
            self._transform(self.noise(self.scheme.eta1, j))
        # Lines 2, 17, 20, 21 and 23: v comes first, as its row needs no hashing and checks the key
        # before any output.
        row = self._row(list(map(self.stored, at.t)), fresh=True, keep=True)
        self._invert(row, Role.INVERSE_V, at.v, noise=2 * k, plus=at.message)
        # Lines 4-8, 13-16, 19 and 22: u, a row at a time.
        for i in range(k):
            row = self._row([self.matrix(j, i) for j in range(k)], fresh=False, keep=i < k - 1)
            self._invert(row, Role.INVERSE_U, at.u[i], noise=k + i)

    def decrypt(self) -> None:
        """K-PKE.Decrypt (FIPS 203, algorithm 15)."""
        at = self.at
        # Lines 3 and 6: decode u and transform it.
        for u in at.u:
            self._transform(self.stored(u))
        row = self._row(list(map(self.stored, at.s)), fresh=True, keep=False)
        # Lines 4-7, with w negated: s u - v. Compress_1 ignores the sign.
        self._invert(row, Role.INVERSE_V, at.message, plus=at.v)

    def _stage(self, role: Role) -> int:
        return next(n for n, config in enumerate(self.configs) if role in config.roles)

    def _produce(self, source: Source, **fields: int) -> list[Step]:
        unit, formats = (
            ("sampler", sampled_formats) if source.is_sampled else ("decoder", stored_formats)
        )
        fields["format"] = formats(self.scheme).index(source.format)
        return [source.step, Step(unit, fields, writes=source.claims)]

    def _feed(self, role: Role, fifo: str) -> Step:
        stage = self._stage(role)
        config = self.configs[stage]
        fields = {
            "source": 1 << config.sources.index(fifo),
            "operation": config.operations.index(role.operation),
        }
        return Step(f"stage{stage}", fields, writes=[fifo])

    def _transform(self, source: Source) -> None:
        self.add(*self._produce(source), self._feed(Role.FORWARD, _fifo(source)))

    def _product(self, fields: Mapping[str, int]) -> Step:
        fifos = [name for name in ("sampled", "decoded") if name in fields]
        fifos += [f"result{self._stage(Role.FORWARD)}"] if fields["fresh"] else []
        return Step("products", fields, writes=fifos)

    def _row(self, entries: Sequence[Source], *, fresh: bool, keep: bool) -> list[Step]:
        """Schedules all but a row's last product, whose steps it returns for the next task."""
        for j, entry in enumerate(entries):
            fields = {"fresh": fresh, "keep": keep, "adds": j > 0, "ends": j == len(entries) - 1}
            steps = [*self._produce(entry), self._product({_fifo(entry): 1, **fields})]
            if not fields["ends"]:
                self.add(*steps)
        return steps

    def _invert(
        self,
        row: list[Step],
        role: Role,
        to: Region,
        *,
        noise: int | None = None,
        plus: Region | None = None,
    ) -> None:
        """Stores INTT(row), plus the noise with nonce `noise` and the polynomial `plus`."""
        self.add(*row, self._feed(role, "row"))
        steps, terms = [], []
        if noise is not None:
            steps += self._produce(self.noise(self.scheme.eta2, noise), to_noise=1)
            terms.append("noise")
        if plus:
            steps += self._produce(self.stored(plus))
            terms.append("decoded")
        self.add(*steps, *self._add_and_store(to, *terms, stage=self._stage(role)))

    def _add_and_store(self, region: Region, *fifos: str, stage: int | None = None) -> list[Step]:
        fields, claims = dict.fromkeys(fifos, 1), list(fifos)
        if stage is not None:
            fields["stage"] = 1 << stage
            claims.append(f"result{stage}")
        return [Step("adder", fields, writes=claims), self.encoded(region)]


def _fifo(source: Source) -> str:
    return "sampled" if source.is_sampled else "decoded"
