"""A command with its expected answer, and the comparison of the two."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum

from kyberbench.common.interfaces import Command, ParameterSetStatus, Status
from kyberbench.common.params import COEFF_BITS, SEED_BYTES, Scheme, poly_bytes


def label(member: Enum) -> str:
    return member.name.lower().replace("_", " ")


def wrong_output(
    output: bytes, fields: Iterable[tuple[str, int, bytes]], length: int, *, is_whole: bool
) -> str | None:
    """Each field has its name, its offset and its value, which is compared as far as both go."""
    for name, offset, expected in fields:
        for index, (got, wanted) in enumerate(zip(output[offset:], expected, strict=False)):
            if got != wanted:
                return f"{name} differs at byte {index}: got {got:02x}, expected {wanted:02x}"
    if len(output) > length or (is_whole and len(output) < length):
        return f"the core wrote {len(output)} bytes, expected {length}"
    return None


def ek_span(scheme: Scheme) -> slice:
    """Where dk holds ek."""
    start = scheme.k * poly_bytes(COEFF_BITS)
    return slice(start, start + scheme.ek_bytes)


def output_fields(scheme: Scheme, command: Command) -> dict[str, slice]:
    """Where a successful command's output holds each value."""
    if command is Command.KEYGEN:
        return {"ek": ek_span(scheme), "dk": slice(0, scheme.dk_bytes)}
    if command is Command.ENCAPS:
        end = scheme.ct_bytes
        return {"c": slice(0, end), "K": slice(end, end + SEED_BYTES)}
    return {"K": slice(0, SEED_BYTES)}


@dataclass(frozen=True)
class Step:
    """One command of a case. Output fields that `expected` leaves out may have any value."""

    case: str
    command: Command
    data: bytes
    status: Status | ParameterSetStatus = Status.OK
    expected: Mapping[str, bytes] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return f"{self.case}, {label(self.command)}"

    def mismatch(self, scheme: Scheme, status: Status | None, output: bytes) -> str | None:
        """What is wrong with an answer. Without a status, reset cut the answer short."""
        if status not in (None, self.status):
            return f"status is '{label(status)}', expected '{label(self.status)}'"
        spans = output_fields(scheme, self.command) if self.status is Status.OK else {}
        fields = [(name, span.start, self.expected.get(name, b"")) for name, span in spans.items()]
        length = max((span.stop for span in spans.values()), default=0)
        return wrong_output(output, fields, length, is_whole=status is not None)
