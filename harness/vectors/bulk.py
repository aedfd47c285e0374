"""Thousands of encapsulations to one key at once, which would take kyber-py several seconds.

With the key fixed, encryption is a product with one matrix. Each array has a row for each case.
"""

import hashlib
from collections.abc import Callable
from typing import Any

import numpy as np
from kyber_py.ml_kem.default_parameters import DEFAULT_PARAMETERS
from kyber_py.ml_kem.ml_kem import ML_KEM

from kyberbench.common.params import COEFF_BITS, SEED_BYTES, N, Q, Scheme

Array = np.ndarray[Any, Any]


def each_row(function: Callable[[bytes], bytes], *parts: Array) -> Array:
    """The function of each case's bytes, which are those of its `parts` in turn."""
    results = b"".join(function(row.tobytes()) for row in np.hstack(parts))
    return np.frombuffer(results, np.uint8).reshape(len(parts[0]), -1)


def repeated(data: bytes, cases: int) -> Array:
    return np.tile(np.frombuffer(data, np.uint8), (cases, 1))


def encoded(coefficients: Array, bits: int) -> Array:
    """ByteEncode (FIPS 203, algorithm 5)."""
    low_first = coefficients.astype("<u2")[..., None].view(np.uint8)
    digits = np.unpackbits(low_first, axis=-1, count=bits, bitorder="little")
    return np.packbits(digits.reshape(len(coefficients), -1), axis=1, bitorder="little")


class BulkEncapsulation:
    """`scales`, where a method takes them, give each case a key of its own with the same matrix.

    That key has each polynomial of t multiplied by one of the case's k scales.
    """

    def __init__(self, scheme: Scheme, ek: bytes) -> None:
        self._scheme, self._rho, k = scheme, ek[-SEED_BYTES:], scheme.k
        kem = ML_KEM(DEFAULT_PARAMETERS[f"ML{N * k}"])
        matrix = kem._generate_matrix_from_seed(self._rho).from_ntt()
        t = kem.M.decode_vector(ek[:-SEED_BYTES], k, COEFF_BITS, is_ntt=True)
        self._t_hat = np.array([t[j, 0].coeffs for j in range(k)])
        t = t.from_ntt()
        self._for_u = np.block([[_product_with(matrix[j, i]) for i in range(k)] for j in range(k)])
        self._for_v = np.vstack([_product_with(t[j, 0]) for j in range(k)])

    def keys(self, scales: Array) -> Array:
        t_hat = (scales[:, :, None] * self._t_hat % Q).reshape(len(scales), -1)
        return np.hstack([encoded(t_hat, COEFF_BITS), repeated(self._rho, len(scales))])

    def encaps(self, messages: Array, scales: Array) -> tuple[Array, Array]:
        """(c, K)."""
        if not self._scheme.fips:
            messages = each_row(_sha3_256, messages)
        key_hashes = each_row(_sha3_256, self.keys(scales))
        seeds = each_row(lambda data: hashlib.sha3_512(data).digest(), messages, key_hashes)
        keys, c = seeds[:, :SEED_BYTES], self.encrypt(messages, seeds[:, SEED_BYTES:], scales)
        if not self._scheme.fips:
            keys = each_row(_shake_256(SEED_BYTES), keys, each_row(_sha3_256, c))
        return c, keys

    def encrypt(self, messages: Array, coins: Array, scales: Array) -> Array:
        """K-PKE.Encrypt (FIPS 203, algorithm 14). Floats hold all of these sums exactly."""
        scheme, k = self._scheme, self._scheme.k
        y = np.hstack([_noise(coins, n, scheme.eta1) for n in range(k)]).astype(float)
        errors = [_noise(coins, k + n, scheme.eta2) for n in range(k + 1)]
        bits = np.unpackbits(messages, axis=1, bitorder="little").astype(int)
        u = y @ self._for_u + np.hstack(errors[:k])
        v = (y * np.repeat(scales, N, axis=1)) @ self._for_v + errors[k] + bits * (Q + 1) // 2
        return np.hstack([_compressed(u, scheme.du), _compressed(v, scheme.dv)])


def _sha3_256(data: bytes) -> bytes:
    return hashlib.sha3_256(data).digest()


def _shake_256(size: int) -> Callable[[bytes], bytes]:
    return lambda data: hashlib.shake_256(data).digest(size)


def _product_with(polynomial: Any) -> Array:
    """The matrix that multiplies a row of coefficients by it, modulo x^N + 1."""
    gap = np.arange(N) - np.arange(N)[:, None]
    return np.array(polynomial.coeffs, float)[gap] * np.where(gap < 0, -1, 1)


def _noise(coins: Array, nonce: int, eta: int) -> Array:
    data = each_row(_shake_256(N * eta // 4), coins, repeated(bytes([nonce]), len(coins)))
    bits = np.unpackbits(data, axis=1, bitorder="little").view(np.int8)
    return np.sum([bits[:, n :: 2 * eta] - bits[:, eta + n :: 2 * eta] for n in range(eta)], 0)


def _compressed(values: Array, bits: int) -> Array:
    return encoded(((values.astype(np.int64) % Q << bits) + Q // 2) // Q, bits)
