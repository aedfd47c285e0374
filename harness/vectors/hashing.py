"""How much hashing the standards ask for, counted from the algorithms."""

import hashlib
from math import ceil

import numpy as np
from numpy.typing import NDArray

from kyberbench.common.interfaces import Command
from kyberbench.common.params import COEFF_BITS, SEED_BYTES, N, Q, Scheme, poly_bytes

ROUNDS = 24
SHAKE128_RATE = 168
RATE_256 = 136  # SHA3-256 and SHAKE-256
BLOCK_CANDIDATES = SHAKE128_RATE * 8 // COEFF_BITS
# Three bytes make one number, which holds two values.
_BYTE_WEIGHTS, _SHIFTS = np.array([[1], [1 << 8], [1 << 16]]), np.array([0, COEFF_BITS])


def _below_q(rho: bytes, row: int, column: int, blocks: int) -> NDArray[np.intp]:
    """The places of the 12-bit values that are accepted in the first blocks of one matrix entry."""
    data = hashlib.shake_128(rho + bytes((column, row))).digest(blocks * SHAKE128_RATE)
    pairs = np.frombuffer(data, np.uint8).reshape(-1, 3) @ _BYTE_WEIGHTS
    return np.flatnonzero((pairs >> _SHIFTS) % (1 << COEFF_BITS) < Q)


def accepted_in(rho: bytes, row: int, column: int, blocks: int) -> int:
    """How many values below q the first blocks of one matrix entry hold."""
    return len(_below_q(rho, row, column, blocks))


def candidates_needed(rho: bytes, row: int, column: int) -> int:
    """How many 12-bit values rejection sampling reads for one matrix entry."""
    blocks = ceil(N / BLOCK_CANDIDATES)
    while len(places := _below_q(rho, row, column, blocks)) < N:
        blocks += 1
    return int(places[N - 1]) + 1


def permutations(scheme: Scheme, rho: bytes) -> dict[Command, int]:
    """The Keccak-f permutations of each command, for a key with the public seed `rho`."""

    def absorb(length: int) -> int:
        return length // RATE_256 + 1

    def noise(eta: int) -> int:
        return ceil(poly_bytes(2 * eta) / RATE_256)

    k, short = scheme.k, 1  # G, H(m) and the KDF each fit one block
    matrix = sum(
        ceil(candidates_needed(rho, row, column) / BLOCK_CANDIDATES)
        for row in range(k)
        for column in range(k)
    )
    hash_ek = absorb(scheme.ek_bytes)
    keygen = short + matrix + 2 * k * noise(scheme.eta1) + hash_ek
    encrypt = short + matrix + k * noise(scheme.eta1) + (k + 1) * noise(scheme.eta2)
    if scheme.fips:
        encaps = hash_ek + encrypt
        resident = encrypt + absorb(SEED_BYTES + scheme.ct_bytes)
        decaps = hash_ek + resident
    else:
        decaps = resident = encrypt + absorb(scheme.ct_bytes) + short
        encaps = short + hash_ek + resident
    return dict(zip(Command, (keygen, encaps, decaps, resident), strict=True))
