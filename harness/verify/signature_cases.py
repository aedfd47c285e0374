"""The gate's cases for each family of signatures. A library gives every expected answer."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from random import Random

from kyberbench.common.signatures import (
    FALCON_NONCE_BYTES,
    FALCON_Q,
    MAX_MESSAGE_BYTES,
    MAX_SIGNATURE_BYTES,
    RANDOM_BYTES,
    Falcon,
    MlDsa,
    SignatureOperation,
    SignatureScheme,
    SignatureStatus,
)
from kyberbench.harness.vectors.falcon_keys import KeyFitter, compressed, packed
from kyberbench.harness.vectors.signature_steps import SignatureStep, verification
from kyberbench.harness.vectors.signers import reference
from kyberbench.harness.verify.kem_cases import flip

KEYGEN, SIGN, VERIFY, VERIFY_MU = SignatureOperation
TIMED = "timed"
MESSAGE_BYTES = 32
# Round the ends of words, of SHAKE256 blocks and of buffers of 1 KiB.
MESSAGE_LENGTHS = (0, 1, 7, 8, 71, 72, 96, 1023, 1024, 2144, MAX_MESSAGE_BYTES)
SIGNATURES_A_KEY = 10

Signed = tuple[bytes, bytes, bytes]  # pk, signature, message


class Cases:
    """`steps` are by check. Those of `TIMED` give the cycles, from `samples` signatures.

    SLH-DSA's signing takes over 10^8 cycles, so it is among them only `with_long_signing`.
    """

    def __init__(
        self, scheme: SignatureScheme, samples: int, *, with_long_signing: bool = False
    ) -> None:
        self.scheme, self.reference, self.random = scheme, reference(scheme), Random(scheme.code)
        self._steps: dict[str, list[SignatureStep]] = defaultdict(list)
        if isinstance(scheme, MlDsa):
            signed = self._ml_dsa(scheme, samples)
        elif isinstance(scheme, Falcon):
            signed = self._falcon(scheme, samples)
        else:
            signed = self._slh_dsa(with_long_signing)
        self._alter(*signed)

    def steps(
        self, operations: Collection[SignatureOperation], signs_mu: bool = False
    ) -> dict[str, list[SignatureStep]]:
        def is_offered(step: SignatureStep) -> bool:
            return signs_mu if step.signs_mu else step.operation in operations

        kept = ((check, list(filter(is_offered, steps))) for check, steps in self._steps.items())
        return {check: steps for check, steps in kept if steps}

    def _verify(self, check: str, name: str, pk: bytes, signature: bytes, message: bytes) -> None:
        valid = self.reference.verify(pk, signature, message)
        self._steps[check].append(verification(name, self.scheme, (pk, signature, message), valid))

    def _keygen(self, name: str) -> tuple[bytes, bytes]:
        seed = self.random.randbytes(self.scheme.seed_bytes)
        pk, sk = self.reference.keygen(seed)
        step = SignatureStep(name, self.scheme, KEYGEN, [seed], {"pk": pk, "sk": sk})
        self._steps[TIMED].append(step)
        return pk, sk

    def _alter(self, pk: bytes, signature: bytes, message: bytes) -> None:
        bits = 8 * len(signature)
        for bit in (0, 255, *sorted(self.random.sample(range(bits), 3)), bits - 1):
            self._verify(
                "altered", f"signature bit {bit} flipped", pk, flip(signature, bit), message
            )
        for bit in (0, 8 * len(pk) - 1):
            self._verify("altered", f"pk bit {bit} flipped", flip(pk, bit), signature, message)
        self._verify("altered", "another message", pk, signature, flip(message, 0))
        self._verify("altered", "a longer message", pk, signature, message + b"\0")
        for length in (0, 1, len(signature) - 1, len(signature) + 1, MAX_SIGNATURE_BYTES):
            resized = signature[:length].ljust(length, b"\1")
            self._verify("wrong length", f"a signature of {length} bytes", pk, resized, message)
        for byte in (0, 255):
            same = signature[:1] + bytes([byte]) * (len(signature) - 1)
            self._verify("malformed", f"a signature of bytes {byte}", pk, same, message)
        self._verify("malformed", "a valid signature after them", pk, signature, message)

    def _ml_dsa(self, scheme: MlDsa, samples: int) -> Signed:
        def sign(check: str, name: str, message: bytes) -> Signed:
            inputs = [sk, self.random.randbytes(RANDOM_BYTES), message]
            signature = self.reference.sign(*inputs)
            self._steps[check].append(
                SignatureStep(name, scheme, SIGN, inputs, {"signature": signature})
            )
            self._verify(check, name, pk, signature, message)
            return pk, signature, message

        for number in range(samples):
            if number % SIGNATURES_A_KEY == 0:
                pk, sk = self._keygen(f"key {number // SIGNATURES_A_KEY}")
            signed = sign(TIMED, f"message {number}", self.random.randbytes(MESSAGE_BYTES))
        for length in MESSAGE_LENGTHS[:: 1 if samples >= len(MESSAGE_LENGTHS) else 5]:
            sign("message lengths", f"a message of {length} bytes", self.random.randbytes(length))

        _, signature, message = signed
        for name, hints in _wrong_hints(scheme, signature[-scheme.omega - scheme.k :]):
            self._verify("malformed", name, pk, signature[: -len(hints)] + hints, message)
        mu = hashlib.shake_256(hashlib.shake_256(pk).digest(64) + message).digest(64)
        for name, given in (("mu", mu), ("another mu", flip(mu, 511)), ("a short mu", mu[:56])):
            step = verification(name, scheme, (pk, signature, given), given == mu, VERIFY_MU)
            self._steps["external mu"].append(step)
        randomness = self.random.randbytes(RANDOM_BYTES)
        answer = {"signature": self.reference.sign(sk, randomness, message)}
        step = SignatureStep("mu", scheme, SIGN, [sk, randomness, mu], answer, signs_mu=True)
        short = replace(step, case="a short mu", inputs=[sk, randomness, mu[:56]], expected={})
        self._steps["external mu"] += [step, replace(short, status=SignatureStatus.REJECTED)]
        return signed

    def _slh_dsa(self, signs: bool) -> Signed:
        pk, sk = self._keygen("key 0")
        message = self.random.randbytes(MESSAGE_BYTES)
        signature = self.reference.sign(sk, message)
        if signs:
            inputs, answer = [sk, pk[:RANDOM_BYTES], message], {"signature": signature}
            self._steps[TIMED].append(SignatureStep("message 0", self.scheme, SIGN, inputs, answer))
        self._verify(TIMED, "message 0", pk, signature, message)
        return pk, signature, message

    def _falcon(self, scheme: Falcon, samples: int) -> Signed:
        keys = KeyFitter(scheme, self.random)

        def fit(
            check: str, name: str, length: int = MESSAGE_BYTES, norm: int | None = None
        ) -> Signed:
            message = self.random.randbytes(length)
            signed = (*keys.fit(message, keys.invertible(), norm), message)
            self._verify(check, name, *signed)
            return signed

        for number in range(samples):
            signed = fit(TIMED, f"message {number}")
        for length in MESSAGE_LENGTHS:
            fit("message lengths", f"a message of {length} bytes", length)
        for excess in (0, 1):
            fit("norm", f"a norm of the bound + {excess}", norm=scheme.bound + excess)

        # Each of these is as short as a valid signature, so only its encoding can be wrong.
        message, start = signed[2], 1 + FALCON_NONCE_BYTES
        for first in (2047, -2047, 2048):
            pk, signature = keys.fit(message, keys.invertible([first]), scheme.bound)
            self._verify("encoding", f"a coefficient of {first}", pk, signature, message)
        while len(bits := compressed(s2 := keys.invertible([0]))) % 8 == 0:
            pass
        pk, signature = keys.fit(message, s2)
        padded = signature.ljust(scheme.signature_bytes, b"\0")
        for name, changed in {
            "a zero": signature,
            "a negative zero": signature[:start] + packed("1" + bits[1:]),
            "a bit set after the end": flip(signature, 8 * len(signature) - 8),
            "padding": padded,
            "too little padding": padded[:-1],
            "padding that is not zero": padded[:-1] + b"\1",
        }.items():
            self._verify("encoding", name, pk, changed, message)
        h = f"{int.from_bytes(pk[1:], 'big'):0{8 * len(pk) - 8}b}"
        at = next(at for at in range(0, len(h), 14) if int(h[at : at + 14], 2) < 2**14 - FALCON_Q)
        lifted = packed(f"{h[:at]}{int(h[at : at + 14], 2) + FALCON_Q:014b}{h[at + 14 :]}")
        self._verify("encoding", "q added in the key", pk[:1] + lifted, signature, message)
        return signed


def _wrong_hints(scheme: MlDsa, hints: bytes) -> Iterator[tuple[str, bytes]]:
    """Other encodings of the same hints, where there is one, so that only their form is wrong."""
    places, ends = hints[: scheme.omega], hints[scheme.omega :]
    starts = [0, *ends[:-1]]
    at = next(start for start, end in zip(starts, ends, strict=True) if end - start > 1)
    yield "hints out of order", places[:at] + places[at : at + 2][::-1] + places[at + 2 :] + ends
    if ends[-1] < scheme.omega:
        longer = bytes(end + (end > at) for end in ends)
        yield "a hint twice", places[: at + 1] + places[at:-1] + longer
        yield "a byte set after the hints", places[:-1] + b"\1" + ends
    yield "more hints than omega", places + ends[:-1] + bytes([scheme.omega + 1])
    yield "a count that falls", places + ends[:-1] + bytes([ends[-2] - 1])
