"""The operations that the schemes' programs are written in. Addresses and lengths are in bytes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from kyberbench.archs.jpau.assembler import Assembler, Label, Operand, Value
from kyberbench.archs.jpau.isa import Kind, Sense, Sink, Source
from kyberbench.archs.jpau.rings import RINGS, Ring
from kyberbench.archs.jpau.units import Opcode
from kyberbench.common.keccak.functions import Function
from kyberbench.common.signatures import SIGNATURE_COMMAND, SignatureStatus

Span = tuple[Operand, Operand]  # address and length


@dataclass(frozen=True)
class Constant:
    """An operand with the same value in every element, for use in place of a polynomial."""

    value: Operand


Polynomial = Operand | Constant


class Program(Assembler):
    """The firmware of all schemes. It first waits for a command, and `finish` returns there."""

    def __init__(self) -> None:
        super().__init__()
        self._entries = [Label() for _ in range(1 << SIGNATURE_COMMAND["scheme"].width)]
        self._schemes: Mapping[Any, int] = {}
        self._parameters: dict[tuple[int, ...], Value] = {}
        # One more than the code of the KEM whose key is in memory, or zero.
        self.resident = self.variable(0)
        self._idle = self.here()
        self.emit(Kind.ACCEPT)
        self.was_resident, self.scheme = self.variable(self.resident), self.sense(Sense.SCHEME)
        self.resident.set(0)
        self.switch(self.scheme, self._entries)
        self.unsupported = self.here()
        for label in self._entries:
            self.here(label)
        self.finish(SignatureStatus.UNSUPPORTED)

    @contextmanager
    def family(self, codes: Mapping[Any, int]) -> Iterator[Label]:
        """Opens one program for several parameter sets. The caller must place the start label."""
        self._schemes, self._parameters = codes, {}
        yield (start := Label())
        for number, code in enumerate(codes.values()):
            self.here(self._entries[code])
            for values, variable in self._parameters.items():
                variable.set(values[number])
            self.goto(start)

    def select_by_operation(self, code: int, codes: Sequence[int]) -> None:
        """Starts a command with the scheme code `code` at the scheme `codes[its operation]`."""
        self.here(self._entries[code])
        self.dispatch([self._entries[each] for each in codes])

    def parameter(self, of: Callable[[Any], int]) -> Any:
        """Returns `of(parameter set in use)`: an integer if all sets agree, or else a `Value`."""
        first, *_ = values = [int(of(scheme)) for scheme in self._schemes]
        differences = tuple(value - first for value in values)
        if not any(differences):
            return first
        return self._parameters.setdefault(differences, self.variable()) + first

    def dispatch(self, operations: Sequence[Label | None]) -> None:
        """Goes to the label of the command's operation."""
        labels = [*operations, *[None] * (4 - len(operations))]
        self.switch(self.sense(Sense.OPERATION), [each or self.unsupported for each in labels])

    def finish(self, status: Any) -> None:
        self.emit(Kind.REPORT, status.value)
        self.goto(self._idle)

    def sense(self, what: Sense) -> Value:
        return self.compute(Kind.SENSE, what.value)

    def use_ring(self, ring: Ring, layers: Operand | None = None) -> None:
        """Selects the ring, and clears the flag, which an earlier command may have left set."""
        self.emit(Kind.RING, RINGS.index(ring), ring.layers if layers is None else layers)
        self.sense(Sense.FLAG)

    def byte(self, address: Operand) -> Value:
        return self.compute(Kind.LOAD_BYTE, address)

    def word(self, address: Operand) -> Value:
        return self.compute(Kind.LOAD_WORD, address)

    def lowest_bit(self, value: Value) -> Value:
        return self.compute(Kind.LOWEST_BIT, value)

    def clear_lowest_bit(self, value: Value) -> None:
        self.emit(Kind.AND, value, value - 1, result=value)

    def set_bytes(self, address: Operand, *values: Operand) -> None:
        for n, value in enumerate(values):
            self.emit(Kind.STORE_BYTE, address + n, value)

    def _transfer(
        self, source: Source, sink: Sink, x: Operand, y: Operand, z: Operand, **options: Any
    ) -> None:
        detail = {"transfer": {"source": source, "sink": sink, **options}}
        self.emit(Kind.TRANSFER, x, y, z, detail=detail)

    def receive(self, address: Operand, length: Operand) -> None:
        self._transfer(Source.HOST, Sink.MEMORY, 0, address, length)

    def send(self, address: Operand, length: Operand) -> None:
        self._transfer(Source.MEMORY, Sink.HOST, address, 0, length)

    def copy(self, source: Operand, target: Operand, length: Operand) -> None:
        self._transfer(Source.MEMORY, Sink.MEMORY, source, target, length)

    def clear(self, address: Operand, length: Operand) -> None:
        self._transfer(Source.ZERO, Sink.MEMORY, 0, address, length)

    def absorb(self, function: Function, *parts: Span, ends: bool = True) -> None:
        """Absorbs `parts`. All but a message's last part must be whole words."""
        for n, (address, length) in enumerate(parts):
            last = ends and n == len(parts) - 1
            self._transfer(Source.MEMORY, Sink.SPONGE, address, 0, length, hash=function, ends=last)

    def absorb_message(self, function: Function, buffer: int, size: int) -> None:
        """Absorbs the host's message through a buffer, and ends the sponge's input."""
        left, end = self.sense(Sense.MESSAGE_BYTES), Label()
        top = self.here()
        self.goto(end, left < size)
        self.receive(buffer, size)
        self.absorb(function, (buffer, size), ends=False)
        left.set(left - size)
        self.goto(top)
        self.here(end)
        self.receive(buffer, left)
        self.absorb(function, (buffer, left))

    def squeeze(self, *parts: Span, ends: bool = True, compare: bool = False) -> None:
        """Squeezes into `parts`. With `compare` it only compares, and a mismatch sets the flag."""
        sink = Sink.COMPARISON if compare else Sink.MEMORY
        for n, (address, length) in enumerate(parts):
            last = ends and n == len(parts) - 1
            self._transfer(Source.SPONGE, sink, 0, address, length, ends=last)

    def sample(self, slot: Operand, format: Operand, *, background: bool = False) -> None:
        self._transfer(
            Source.SPONGE, Sink.POLYNOMIAL, 0, slot, format, ends=True, background=background
        )

    def load(self, slot: Operand, address: Operand, format: Operand) -> None:
        self._transfer(Source.MEMORY, Sink.POLYNOMIAL, address, slot, format)

    def store(
        self,
        slot: Operand,
        address: Operand,
        format: Operand,
        compare: bool = False,
        *,
        background: bool = False,
    ) -> None:
        sink = Sink.COMPARISON if compare else Sink.MEMORY
        self._transfer(Source.POLYNOMIAL, sink, slot, address, format, background=background)

    def apply(
        self, opcode: Opcode, to: Operand, a: Polynomial, b: Polynomial, **options: Any
    ) -> None:
        """Slot `to` gets a op b. The options are fields of `FUNCTION`."""
        if isinstance(a, Constant):
            a, b, options["reversed"] = b, a, True
        if isinstance(b, Constant):
            b, options["constant"] = b.value, True
        assert not isinstance(a, Constant)
        self.emit(Kind.FUNCTION, a, b, to, detail={"function": {"opcode": opcode, **options}})

    def zero(self, slot: Operand) -> None:
        self.apply(Opcode.AND, slot, slot, Constant(0))

    def multiply(self, to: Operand, a: Operand, b: Polynomial, **options: Any) -> None:
        """The Montgomery product, which divides by the ring's radix."""
        self.apply(Opcode.REDUCE, to, a, b, **options)

    def ntt(self, slot: Operand, other: Operand, count: Operand = 1) -> None:
        """The result is in `other` if the ring has an odd number of layers, or else in place."""
        self.apply(Opcode.NTT_BUTTERFLY, other, slot, count)

    def intt(self, slot: Operand, other: Operand, count: Operand = 1) -> None:
        self.apply(Opcode.INTT_BUTTERFLY, other, slot, count)


def lay_out(*sizes: int, start: int = 0) -> list[int]:
    """Returns consecutive, word-aligned addresses for buffers of these sizes."""
    addresses = []
    for size in sizes:
        addresses.append(start)
        start += -(-size // 8) * 8
    return addresses
