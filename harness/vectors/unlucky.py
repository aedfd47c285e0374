"""Seeds for which rejection sampling reads far more candidates than the usual 315."""

import hashlib
from collections.abc import Iterator
from functools import cache
from itertools import count, product
from typing import NamedTuple

from kyberbench.common.params import SEED_BYTES, Scheme
from kyberbench.harness.vectors.hashing import BLOCK_CANDIDATES, candidates_needed

ROUND_3 = "round 3"  # It hashes d without k, so its three parameter sets share their seeds.

# These two tables come from a search. Each number is a d, read as a little-endian integer.
# The entries (1, 0), (0, 1) and (1, 1) need 344, 352 and 360 candidates.
STEPS = {
    ROUND_3: (9741, 18104, 8131961),
    "ml-kem-512": (34437, 89549, 2424968),
    "ml-kem-768": (47429, 212046, 520508),
    "ml-kem-1024": (12499, 412170, 227842),
}
# By row and column, a d for which that entry needs 366 candidates or more.
FOR_EACH_ENTRY = {
    ROUND_3: (
        (29868100, 62024806, 20981106, 44530941),
        (35719389, 17933270, 70920481, 68984682),
        (25098737, 67474136, 48988047, 47659919),
        (39910129, 28022405, 49608884, 71631537),
    ),
    "ml-kem-512": (
        (11023160, 43051655),
        (30477612, 63339710),
    ),
    "ml-kem-768": (
        (22835937, 32037154, 69871178),
        (13084526, 21244144, 30277613),
        (39333784, 34691232, 66411636),
    ),
    "ml-kem-1024": (
        (21227581, 3982522, 29252973, 37386813),
        (62110186, 26001008, 14992830, 64693421),
        (54100548, 25952178, 17270409, 13935406),
        (2717609, 13950978, 67354611, 47047895),
    ),
}
# From the unlucky vectors of C2SP/CCTV (CC0): each d, and what is hashed after it to give rho. The
# entry (0, 0) needs 380, 381, 384, 384, 386 and 387 candidates.
PUBLISHED = (
    ("518aa157193090c8bb464f8f645ed3ea4e0bbfe6cda70f86f9768782321f1f2d", b""),
    ("851cf0ee43b802c538e5b4ee4d1991a28af90eeb87fe34d54095332821e65730", b""),
    ("8c7238e1965ddd73b1114b897e1bf4b308c0d9cc710d0482ab8b9e737405354a", b""),
    ("2d391adbf4f7e004b09449c48dca574e590c59bd1c8e8095c942b7dd99f7b5da", b"\x02"),
    ("9526e27d918ae2379c067c81c59eca33fcd7045ea098c6ea6ed7d8aaea511cb6", b"\x04"),
    ("82c4a361586b9715c2375a45fb85c32d04be7fe6e26acd820ec5d4080093afe1", b"\x03"),
)


class UnluckyMatrix(NamedTuple):
    """One entry of the matrix of `rho` needs `candidates`. `d`, if known, generates that rho."""

    entry: tuple[int, int]
    candidates: int
    rho: bytes
    d: bytes | None


def seeds_and_rhos(scheme: Scheme) -> Iterator[tuple[bytes, bytes]]:
    for number in count():
        d = number.to_bytes(SEED_BYTES, "little")
        yield d, _rho(d, _suffix(scheme))


@cache
def unlucky_matrices(scheme: Scheme) -> list[UnluckyMatrix]:
    """Those around the end of the third block and those of the tables, the shortest first."""
    last, three_blocks, suffix = scheme.k - 1, 3 * BLOCK_CANDIDATES, _suffix(scheme)

    def matrix(entry: tuple[int, int], d: bytes, hashed: bytes = suffix) -> UnluckyMatrix:
        rho = _rho(d, hashed)
        return UnluckyMatrix(
            entry, candidates_needed(rho, *entry), rho, d if hashed == suffix else None
        )

    def first_needing(entry: tuple[int, int], candidates: range) -> UnluckyMatrix:
        matrices = (matrix(entry, d) for d, _ in seeds_and_rhos(scheme))
        return next(each for each in matrices if each.candidates in candidates)

    family = scheme.name if scheme.fips else ROUND_3
    numbers = [*zip(((1, 0), (0, 1), (1, 1)), STEPS[family], strict=True)]
    entries = product(range(scheme.k), repeat=2)
    numbers += [((row, column), FOR_EACH_ENTRY[family][row][column]) for row, column in entries]
    found = [
        first_needing((0, last), range(three_blocks, three_blocks + 1)),
        first_needing((0, 0), range(three_blocks + 1, three_blocks + 2)),
        first_needing((last, last), range(three_blocks + 3, 2 * three_blocks)),
        *(matrix(entry, number.to_bytes(SEED_BYTES, "little")) for entry, number in numbers),
        *(matrix((0, 0), bytes.fromhex(d), hashed) for d, hashed in PUBLISHED),
    ]
    return sorted(found, key=lambda each: each.candidates)


def _suffix(scheme: Scheme) -> bytes:
    return bytes([scheme.k]) if scheme.fips else b""


def _rho(d: bytes, suffix: bytes) -> bytes:
    return hashlib.sha3_512(d + suffix).digest()[:SEED_BYTES]
