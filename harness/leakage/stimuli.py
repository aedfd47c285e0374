"""The data of each test: a fixed secret in one set of copies, and random ones in the other.

What is public must not tell the sets apart, or it would show as a leak. So c and K are the same in
both sets, or random in both. Only an encapsulation can't have that, and it lists them as public.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kyberbench.common.interfaces import Command
from kyberbench.common.params import COEFF_BITS, SEED_BYTES, N, Q, Scheme, poly_bytes
from kyberbench.harness.leakage.library import Array
from kyberbench.harness.vectors.bulk import BulkEncapsulation, each_row, encoded, repeated
from kyberbench.harness.vectors.oracle import Oracle


class Exchange(NamedTuple):
    """A command, with a row of bytes for each copy in its input and in the right output."""

    command: Command
    input: Array
    output: Array


class Batch(NamedTuple):
    """`before` runs untraced. The core may hold the last two in the clear, as `PublicRows` says."""

    before: Exchange | None
    traced: Exchange
    public_outputs: Array
    secret_inputs: Array


class Stimuli:
    """`batch` is given the copies that get the fixed secret. Each test has a method of its name."""

    def __init__(
        self, scheme: Scheme, test: str, copies: int, keeps_key: bool, rng: np.random.Generator
    ) -> None:
        self._scheme, self._copies, self._keeps_key, self._rng = scheme, copies, keeps_key, rng
        self._oracle, self._s_bytes = Oracle(scheme), scheme.k * poly_bytes(COEFF_BITS)
        dk = self._oracle.keygen(rng.bytes(SEED_BYTES), rng.bytes(SEED_BYTES))
        self._dk, self._ek = repeated(dk, copies), dk[self._s_bytes :][: scheme.ek_bytes]
        self._bulk = BulkEncapsulation(scheme, self._ek)
        self._unscaled = np.ones((copies, scheme.k), int)
        self._m, self._invalid_c = rng.bytes(SEED_BYTES), rng.bytes(scheme.ct_bytes)
        self._is_first = True
        self.batch: Callable[[Array], Batch] = getattr(self, f"_{test}")

    def _key(self, is_fixed: Array) -> Batch:
        """Every s rejects this c, with the same K. All that follows from s differs too."""
        s = encoded(self._rng.integers(Q, size=(self._copies, self._scheme.k * N)), COEFF_BITS)
        dk = self._with(slice(self._s_bytes), s, is_fixed)
        c = repeated(self._invalid_c, self._copies)
        return self._decapsulation(dk, c, self._rejection_keys(dk, c), has_new_keys=True)

    def _z(self, is_fixed: Array) -> Batch:
        """This c is valid, so the key that z gives must stay secret."""
        dk = self._with(slice(-SEED_BYTES, None), self._random(SEED_BYTES), is_fixed)
        c, key = (repeated(each, self._copies) for each in self._oracle.encaps(self._m, self._ek))
        return self._decapsulation(dk, c, key, has_new_keys=True)

    def _message(self, is_fixed: Array) -> Batch:
        """With random coins, every c is rejected, and looks the same whatever it decrypts to."""
        c = self._bulk.encrypt(self._messages(is_fixed), self._random(SEED_BYTES), self._unscaled)
        return self._decapsulation(self._dk, c, self._rejection_keys(self._dk, c))

    def _reject(self, is_fixed: Array) -> Batch:
        """The fixed set has valid ciphertexts. In the other, each has the v of its neighbour."""
        c, keys = self._bulk.encaps(self._random(SEED_BYTES), self._unscaled)
        v = c[:, -poly_bytes(self._scheme.dv) :]
        v[~is_fixed] = np.roll(v[~is_fixed], 1, axis=0)
        keys = np.where(is_fixed[:, None], keys, self._rejection_keys(self._dk, c))
        return self._decapsulation(self._dk, c, keys)

    def _encaps(self, is_fixed: Array) -> Batch:
        """Round 3 hashes c, in states that nobody could list. So it gets random keys too."""

        def exchange(messages: Array) -> Exchange:
            scales = self._unscaled
            if not self._scheme.fips:
                scales = self._rng.integers(1, Q, size=scales.shape)
            output = np.hstack(self._bulk.encaps(messages, scales))
            return Exchange(Command.ENCAPS, np.hstack([messages, self._bulk.keys(scales)]), output)

        before = exchange(self._random(SEED_BYTES)) if self._starts() else None
        traced = exchange(messages := self._messages(is_fixed))
        return Batch(before, traced, traced.output, messages)

    def _decapsulation(self, dk: Array, c: Array, keys: Array, has_new_keys: bool = False) -> Batch:
        """A key is loaded with another c, or what a command writes once would never change."""
        before, nothing = None, c[:, :0]
        if self._starts() or (has_new_keys and self._keeps_key):
            other = self._random(self._scheme.ct_bytes)
            loaded = dk if self._keeps_key else self._dk
            answer = self._rejection_keys(loaded, other)
            before = Exchange(Command.DECAPS, np.hstack([loaded, other]), answer)
        if self._keeps_key:
            return Batch(before, Exchange(Command.DECAPS_RESIDENT, c, keys), nothing, nothing)
        return Batch(before, Exchange(Command.DECAPS, np.hstack([dk, c]), keys), nothing, dk)

    def _starts(self) -> bool:
        """The first command after a reset may have to wait, so it is never the one traced."""
        is_first, self._is_first = self._is_first, False
        return is_first

    def _with(self, part: slice, random: Array, is_fixed: Array) -> Array:
        dk = self._dk.copy()
        dk[~is_fixed, part] = random[~is_fixed]
        return dk

    def _messages(self, is_fixed: Array) -> Array:
        return np.where(is_fixed[:, None], repeated(self._m, 1), self._random(SEED_BYTES))

    def _rejection_keys(self, dk: Array, c: Array) -> Array:
        def key(z_and_c: bytes) -> bytes:
            return self._oracle.rejection_key(z_and_c[:SEED_BYTES], z_and_c[SEED_BYTES:])

        return each_row(key, dk[:, -SEED_BYTES:], c)

    def _random(self, size: int) -> Array:
        return self._rng.integers(256, size=(self._copies, size), dtype=np.uint8)
