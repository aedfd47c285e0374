"""Where the byte strings of a scheme lie in the store."""

from dataclasses import dataclass

from kyberbench.common.params import COEFF_BITS, SEED_BYTES, WORD_BYTES, Scheme, poly_bytes


@dataclass(frozen=True)
class Region:
    """Consecutive 64-bit words. `bits` is the coefficient size of an encoded polynomial."""

    base: int
    words: int
    bits: int = 0

    @property
    def end(self) -> int:
        return self.base + self.words


def encoded_widths(scheme: Scheme) -> list[int]:
    """Each size of coefficient that the core encodes: of keys, u, v and the message."""
    members = scheme.family.members
    compressed = *(each.du for each in members), *(each.dv for each in members)
    return [COEFF_BITS, *dict.fromkeys(compressed), 1]


class Layout:
    """The store's memory map, with the names of FIPS 203.

    Each polynomial has its own region, so that it can be used as soon as it has arrived.
    `random_seed` is d in key generation, and the seed of the message in round-3 encapsulation.
    In a core for several parameter sets, dk and c end at the same addresses for each of them, so
    that every seed has one place.
    """

    def __init__(self, scheme: Scheme) -> None:
        self.scheme, largest = scheme, scheme.family
        self.words = (largest.dk_bytes - scheme.dk_bytes) // WORD_BYTES
        self.s = [self._polynomial(COEFF_BITS) for _ in range(scheme.k)]
        self.t = [self._polynomial(COEFF_BITS) for _ in range(scheme.k)]
        self.rho, self.ek_hash, self.z = self._seed(), self._seed(), self._seed()
        self.words += (largest.ct_bytes - scheme.ct_bytes) // WORD_BYTES
        self.u = [self._polynomial(scheme.du) for _ in range(scheme.k)]
        self.v = self._polynomial(scheme.dv)
        self.message = self._polynomial(1)
        self.random_seed, self.noise_seed = self._seed(), self._seed()
        self.key, self.c_hash, self.derived_key = self._seed(), self._seed(), self._seed()

        self.ek = [*self.t, self.rho]
        self.dk = [*self.s, *self.ek, self.ek_hash, self.z]
        self.c = [*self.u, self.v]
        # What takes the place of `key` when a ciphertext is rejected.
        self.rejection = self.derived_key if scheme.fips else self.z

    def _take(self, size: int, bits: int) -> Region:
        region = Region(self.words, size // WORD_BYTES, bits)
        self.words = region.end
        return region

    def _seed(self) -> Region:
        return self._take(SEED_BYTES, 0)

    def _polynomial(self, bits: int) -> Region:
        return self._take(poly_bytes(bits), bits)
