"""The data of each test. The lower half of the copies is one set, and the upper half the other.

Public data must not tell the sets apart, or it would show as a leak. Nor may K, which is output.
"""

from collections.abc import Callable, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from kyberbench.common.params import COEFF_BITS, SEED_BYTES, N, Q, Scheme, poly_bytes
from kyberbench.harness.leakage.parallel import COPIES
from kyberbench.harness.vectors.oracle import Oracle

SET_SIZE = COPIES // 2
# Loading a key takes longer than a trace. While the mean of a sample does not depend on the key,
# traces that share one are still uncorrelated, so this does not raise false alarms.
TRACES_A_KEY = 8


class Batch(NamedTuple):
    """For each copy: dk, c and the right K. `has_new_keys` is set unless dk is as before."""

    keys: list[bytes]
    ciphertexts: list[bytes]
    shared_keys: list[bytes]
    has_new_keys: bool


class Stimuli:
    """Each method starts an endless series of batches. All have the same fixed dk and c."""

    def __init__(self, scheme: Scheme, rng: np.random.Generator) -> None:
        self._scheme, self._rng, self._oracle = scheme, rng, Oracle(scheme)
        self._dk = self._oracle.keygen(rng.bytes(SEED_BYTES), rng.bytes(SEED_BYTES))
        self._s_bytes = scheme.k * poly_bytes(COEFF_BITS)
        self._c = rng.bytes(scheme.ct_bytes)

    def key(self) -> Iterator[Batch]:
        """A fixed s against random ones, with the same ek, z and c. Every key rejects that c."""
        return self._with_fixed_ciphertext(lambda: self._random_s() + self._dk[self._s_bytes :])

    def control(self) -> Iterator[Batch]:
        """The fixed key in both sets, so that any finding is a false alarm."""
        return self._with_fixed_ciphertext(lambda: self._dk)

    def message(self) -> Iterator[Batch]:
        """Valid ciphertexts against rejected ones, which pair the same u and v differently."""
        ek = self._dk[self._s_bytes :][: self._scheme.ek_bytes]
        u_bytes = self._scheme.k * poly_bytes(self._scheme.du)
        for number in count():
            made = [self._oracle.encaps(self._rng.bytes(SEED_BYTES), ek) for _ in range(SET_SIZE)]
            valid, shared_keys = [c for c, _ in made], [key for _, key in made]
            rejected = [c[:u_bytes] + valid[n - 1][u_bytes:] for n, c in enumerate(valid)]
            shared_keys += (self._oracle.rejection_key(self._dk, c) for c in rejected)
            yield Batch([self._dk] * COPIES, valid + rejected, shared_keys, number == 0)

    def _with_fixed_ciphertext(self, other_key: Callable[[], bytes]) -> Iterator[Batch]:
        shared_keys = [self._oracle.rejection_key(self._dk, self._c)] * COPIES
        while True:
            keys = [self._dk] * SET_SIZE + [other_key() for _ in range(SET_SIZE)]
            for number in range(TRACES_A_KEY):
                yield Batch(keys, [self._c] * COPIES, shared_keys, number == 0)

    def _random_s(self) -> bytes:
        coefficients = self._rng.integers(Q, size=(self._scheme.k * N, 1))
        bits = coefficients >> np.arange(COEFF_BITS) & 1
        return np.packbits(bits, bitorder="little").tobytes()
