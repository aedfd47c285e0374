"""What a correct core answers, according to kyber-py."""

import hashlib
from functools import lru_cache
from typing import Any

from kyber_py.kyber.kyber import Kyber
from kyber_py.ml_kem.ml_kem import ML_KEM

from kyberbench.common.interfaces import Command, Status
from kyberbench.common.params import COEFF_BITS, SEED_BYTES, Scheme
from kyberbench.harness.vectors.steps import Step, output_fields


class _ReducingMlKem(ML_KEM):
    """kyber-py has the modulus check inside K-PKE.Encrypt, where FIPS 203 only reduces."""

    def _k_pke_encrypt(self, ek_pke: bytes, m: bytes, r: bytes) -> Any:
        t_hat = self.M.decode_vector(ek_pke[:-SEED_BYTES], self.k, COEFF_BITS, is_ntt=True)
        return super()._k_pke_encrypt(t_hat.encode(COEFF_BITS) + ek_pke[-SEED_BYTES:], m, r)


@lru_cache(1024)  # Most checks repeat the commands of one KAT record.
def _kyber_py(
    scheme: Scheme, method: str, *inputs: bytes, draws: tuple[bytes, ...] = (), check: bool = True
) -> Any:
    """Calls a method of the library, whose random generator gives the `draws` in turn."""
    kind: Any = (ML_KEM if check else _ReducingMlKem) if scheme.fips else Kyber
    kem = kind(dict(k=scheme.k, eta_1=scheme.eta1, eta_2=scheme.eta2, du=scheme.du, dv=scheme.dv))
    left = iter(draws)
    kem.random_bytes = lambda _: next(left)
    return getattr(kem, method)(*inputs)


class Oracle:
    """A KEM core in software: the four commands, the input checks and the resident key."""

    def __init__(self, scheme: Scheme) -> None:
        self.scheme = scheme
        self.resident: bytes | None = None
        self.has_rejected = False  # Whether the last command got the implicit-rejection key.

    def keygen(self, d: bytes, z: bytes) -> bytes:
        """dk."""
        return bytes(_kyber_py(self.scheme, "keygen", draws=(d, z))[1])

    def encaps(self, m: bytes, ek: bytes, *, check: bool = True) -> tuple[bytes, bytes]:
        """(c, K). Raises ValueError for a key that fails the modulus check."""
        key, c = _kyber_py(self.scheme, "encaps", ek, draws=(m,), check=check)
        return c, key

    def decaps(self, dk: bytes, c: bytes) -> bytes:
        """K. Raises ValueError for a key that fails the hash check."""
        return bytes(_kyber_py(self.scheme, "decaps", dk, c, check=False))

    def rejection_key(self, dk: bytes, c: bytes) -> bytes:
        hashed = c if self.scheme.fips else hashlib.sha3_256(c).digest()
        return hashlib.shake_256(dk[-SEED_BYTES:] + hashed).digest(SEED_BYTES)

    def reset(self) -> None:
        self.resident = None

    def respond(
        self, command: Command, data: bytes, *, is_altered: bool = False
    ) -> tuple[Status, bytes]:
        """The status and output of the next command.

        A ciphertext that `is_altered` is not the valid one of its message, and its key is good. So
        the answer is one hash, which is far quicker than a decapsulation.
        """
        dk, self.resident, self.has_rejected = self.resident, None, False
        if command is Command.KEYGEN:
            self.resident = self.keygen(data[:SEED_BYTES], data[SEED_BYTES:])
            return Status.OK, self.resident
        if command is Command.DECAPS:
            dk, data = data[: self.scheme.dk_bytes], data[self.scheme.dk_bytes :]
        try:
            if command is Command.ENCAPS:
                return Status.OK, b"".join(self.encaps(data[:SEED_BYTES], data[SEED_BYTES:]))
            if dk is None:
                return Status.NO_KEY, b""
            key = self.rejection_key(dk, data) if is_altered else self.decaps(dk, data)
        except ValueError:
            return Status.BAD_KEY, b""
        self.resident, self.has_rejected = dk, key == self.rejection_key(dk, data)
        return Status.OK, key

    def step(self, case: str, command: Command, data: bytes, *, is_altered: bool = False) -> Step:
        """The next command, with the answer that it must get."""
        status, output = self.respond(command, data, is_altered=is_altered)
        fields = output_fields(self.scheme, command).items() if output else ()
        return Step(case, command, data, status, {name: output[span] for name, span in fields})
