"""The program in ROM: K-PKE, one instruction after another."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from kyberbench.archs.compact import operations
from kyberbench.archs.compact.instructions import (
    EVEN,
    INSTRUCTION,
    ODD,
    OPERATION,
    VECTOR,
    Sink,
    Source,
)
from kyberbench.archs.compact.state import NIBBLE_BITS
from kyberbench.common.front_end.algorithms import KemAlgorithm
from kyberbench.common.front_end.layout import Region
from kyberbench.common.front_end.resident import program_order
from kyberbench.common.interfaces import Command
from kyberbench.common.keccak.functions import Function
from kyberbench.common.params import WORD_BYTES, N, Q, Scheme

# The inverse NTT leaves out this factor, so one of the polynomials before it takes it instead.
INVERSE_SCALE = pow(N // 2, -1, Q)


@dataclass(frozen=True)
class Instruction:
    """The fields of `INSTRUCTION`, with the operation itself in place of its index."""

    source: Source
    sink: Sink
    address: int = 0
    length: int = 0
    operation: Any = None
    x: int = 0
    y: int = 0

    @property
    def moves_nothing(self) -> bool:
        return self.source is Source.ARITHMETIC and self.sink is Sink.ARITHMETIC


END = Instruction(Source.STORE, Sink.STATUS)


class CompactProgram(KemAlgorithm):
    """The `instructions` of one command. Comments give the lines of FIPS 203's algorithms."""

    # Resident decapsulation is then the end of the other, and needs no room in the ROM.
    checks_key_first = True

    def __init__(self, scheme: Scheme, command: Command) -> None:
        self.instructions: list[Instruction] = []
        super().__init__(scheme, command)
        self.instructions.append(END)

    def generate(self) -> None:
        k, noise = self.scheme.k, operations.noise(self.scheme.eta1)
        for j, s in enumerate(self.at.s):  # Lines 8-11, 16 and 20.
            self._sample(j, noise, VECTOR + j)
            self._compute(operations.NTT, VECTOR + j)
            self._encode(VECTOR + j, s)
        for i, t in enumerate(self.at.t):
            self._times_vector([(j, i) for j in range(k)])  # Lines 3-7 and 18.
            self._sample(k + i, noise, ODD)  # Lines 12-15 and 17.
            self._compute(operations.NTT, ODD)
            self._compute(operations.add(1), EVEN, ODD)
            self._encode(EVEN, t)  # Line 19.

    def encrypt(self) -> None:
        k, at = self.scheme.k, self.at
        error = operations.noise(self.scheme.eta2, adds=True)
        for j in range(k):  # Lines 9-12 and 18.
            self._sample(j, operations.noise(self.scheme.eta1, times=INVERSE_SCALE), VECTOR + j)
            self._compute(operations.NTT, VECTOR + j)
        for i, u in enumerate(at.u):  # Lines 4-8, 13-16, 19 and 22.
            self._times_vector([(i, j) for j in range(k)])
            self._invert()
            self._sample(k + i, error, EVEN)
            self._encode(EVEN, u)
        self._times_vector(at.t)  # Lines 17, 20, 21 and 23.
        self._invert()
        self._sample(2 * k, error, EVEN)
        self._decode(at.message, operations.add_message(), y=EVEN)
        self._encode(EVEN, at.v)

    def decrypt(self) -> None:
        at = self.at
        for j, u in enumerate(at.u):  # Line 3.
            self._decode(u, operations.decompress(u.bits), y=VECTOR + j)
            self._compute(operations.NTT, VECTOR + j)
        self._times_vector(at.s)  # Lines 4-6.
        self._invert()
        self._decode(at.v, operations.decompress(at.v.bits), y=ODD)
        self._compute(operations.add(-INVERSE_SCALE), ODD, EVEN)
        self._encode(ODD, at.message)  # Line 7.

    def _times_vector(self, row: Sequence[Region | tuple[int, int]]) -> None:
        """Slot `EVEN` = row x vector. An entry is stored, or is sampled from rho and two bytes."""
        checked = self.scheme.fips and self.command is Command.ENCAPS
        for j, entry in enumerate(row):
            if isinstance(entry, Region):
                product = operations.multiply(adds=j > 0, checked=checked)
                self._decode(entry, product, x=VECTOR + j, y=EVEN)
            else:
                self._absorb(Function.SHAKE128, [self.at.rho], entry)
                self._squeeze(operations.multiply(adds=j > 0, sampled=True), x=VECTOR + j, y=EVEN)
        self._compute(operations.FOLD, EVEN, ODD)

    def _invert(self) -> None:
        self._compute(operations.CYCLIC_INVERSE, EVEN)
        self._compute(operations.TWIST, EVEN)

    def _sample(self, nonce: int, operation: Any, slot: int) -> None:
        self._absorb(Function.SHAKE256, [self.at.noise_seed], (nonce,))
        self._squeeze(operation, y=slot)

    def _compute(self, operation: Any, y: int, x: int | None = None) -> None:
        x = y if x is None else x
        self._add(Source.ARITHMETIC, Sink.ARITHMETIC, operation=operation, x=x, y=y)

    def _squeeze(self, operation: Any, **slots: int) -> None:
        self._add(Source.SPONGE, Sink.ARITHMETIC, operation=operation, **slots)

    def _decode(self, region: Region, operation: Any, **slots: int) -> None:
        self._add(Source.STORE, Sink.ARITHMETIC, *_span(region), operation=operation, **slots)

    def _encode(self, slot: int, region: Region) -> None:
        sink = Sink.CIPHERTEXT_CHECK if self._is_compared(region) else Sink.STORE
        operation = operations.encode(region.bits)
        self._add(Source.ARITHMETIC, sink, *_span(region), operation=operation, x=slot)

    def _receive(self, *regions: Region) -> None:
        for region in regions:
            self._add(Source.HOST, Sink.STORE, *_span(region))

    def _send(self, *regions: Region) -> None:
        for region in regions:
            self._add(self._stored(region), Sink.HOST, *_span(region))

    def _hash(
        self,
        function: Function,
        parts: Sequence[Region],
        digest: Sequence[Region],
        *,
        suffix: tuple[int, ...] = (),
        compare: bool = False,
    ) -> None:
        self._absorb(function, parts, suffix)
        for region in digest:
            self._add(Source.SPONGE, Sink.KEY_CHECK if compare else Sink.STORE, *_span(region))

    def _absorb(self, function: Function, parts: Sequence[Region], suffix: Sequence[int]) -> None:
        """Gives the sponge a message, before any arithmetic that the permutation can run beside."""
        moves = [(self._stored(part), *_span(part)) for part in parts]
        if suffix:
            nibbles = sum(byte << n * NIBBLE_BITS for n, byte in enumerate(suffix))
            moves.append((Source.IMMEDIATE, nibbles, len(suffix)))
        place = len(self.instructions)
        while self.instructions[place - 1].moves_nothing:
            place -= 1
        operation = OPERATION.const({"function": function})
        self.instructions[place:place] = [
            Instruction(source, Sink.SPONGE, address, length, operation)
            for source, address, length in moves
        ]

    def _stored(self, region: Region) -> Source:
        return Source.SHARED_KEY if self._is_rejectable(region) else Source.STORE

    def _add(self, *fields: Any, **named: Any) -> None:
        self.instructions.append(Instruction(*fields, **named))


def _span(region: Region) -> tuple[int, int]:
    return region.base, region.words * WORD_BYTES


@dataclass(frozen=True)
class Rom:
    """The words of the ROM, the address of each command's first, and the table of operations."""

    words: list[int]
    entries: list[int]
    operations: list[int]


def assemble(scheme: Scheme) -> Rom:
    words: list[int] = []
    entries: list[int] = []
    indices: dict[int, int] = {}

    def encoded(instruction: Instruction) -> int:
        index = 0
        if instruction.operation is not None:
            index = indices.setdefault(instruction.operation.as_bits(), len(indices))
        return int(INSTRUCTION.const({**vars(instruction), "operation": index}).as_bits())

    for each in program_order(scheme):
        program = list(map(encoded, CompactProgram(*each).instructions if each else [END]))
        if words[-len(program) :] != program:
            words += program
        entries.append(len(words) - len(program))
    assert len(indices) <= 1 << INSTRUCTION["operation"].width
    return Rom(words, entries, list(indices))
