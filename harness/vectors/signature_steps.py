"""A signature command with its expected answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from kyberbench.common.params import WORD_BYTES
from kyberbench.common.signatures import (
    SIGN_MU_CODE,
    SIGNATURE_COMMAND,
    SignatureOperation,
    SignatureScheme,
    SignatureStatus,
)
from kyberbench.harness.vectors.steps import label, wrong_output


def in_words(data: bytes, filler: bytes = b"\0") -> bytes:
    return data + filler * (-len(data) % WORD_BYTES)


@dataclass(frozen=True)
class SignatureStep:
    """`inputs` and `expected` are in the order of the ports. A message is the last input.

    With `signs_mu`, the message to sign is ML-DSA's mu.
    """

    case: str
    scheme: SignatureScheme
    operation: SignatureOperation
    inputs: Sequence[bytes]
    expected: Mapping[str, bytes] = field(default_factory=dict)
    status: SignatureStatus = SignatureStatus.OK
    signs_mu: bool = False

    @property
    def title(self) -> str:
        return f"{self.case}, {label(self.operation)}"

    @property
    def command(self) -> int:
        fields = {"scheme": self.scheme.code, "operation": self.operation.value}
        if self.signs_mu:
            fields = {"scheme": SIGN_MU_CODE, "operation": self.scheme.code}
        if self.inputs and self.operation is not SignatureOperation.KEYGEN:
            fields["message_bytes"] = len(self.inputs[-1])
            if self.operation is not SignatureOperation.SIGN:
                fields["signature_bytes"] = len(self.inputs[1])
        return int(SIGNATURE_COMMAND.const(fields).as_bits())

    @property
    def data(self) -> bytes:
        """The rest of a last word is not zeros, so that a core can't rely on that."""
        return b"".join(in_words(each, b"\xa5") for each in self.inputs)

    def mismatch(self, status: int | None, output: bytes) -> str | None:
        """What is wrong with an answer. Without a status, reset cut the answer short."""
        if status is not None and status != self.status.value:
            return f"status is '{label(SignatureStatus(status))}', expected '{label(self.status)}'"
        values = list(map(in_words, self.expected.values()))
        *offsets, length = accumulate(map(len, values), initial=0)
        fields = zip(self.expected, offsets, values, strict=True)
        return wrong_output(output, fields, length, is_whole=status is not None)


def verification(
    case: str,
    scheme: SignatureScheme,
    inputs: tuple[bytes, bytes, bytes],
    valid: bool,
    operation: SignatureOperation = SignatureOperation.VERIFY,
) -> SignatureStep:
    """`inputs` are pk, the signature and the message."""
    status = SignatureStatus.OK if valid else SignatureStatus.REJECTED
    return SignatureStep(case, scheme, operation, inputs, status=status)
