"""The ring's constants and the parameter sets."""

from dataclasses import astuple, dataclass

__all__ = ["COEFF_BITS", "ML_KEM_ANY", "SCHEMES", "N", "Q", "Scheme"]

N = 256
Q = 3329
ZETA = 17
COEFF_BITS = 12

SEED_BYTES = 32
WORD_BITS = 64
WORD_BYTES = WORD_BITS // 8
ENTROPY_BITS = 64


@dataclass(frozen=True)
class Scheme:
    """A parameter set of round-3 Kyber or, with `fips`, of ML-KEM (FIPS 203, table 2)."""

    name: str
    fips: bool
    k: int
    eta1: int
    eta2: int
    du: int
    dv: int

    @property
    def level(self) -> int:
        """The value of the port `level` that chooses this parameter set."""
        return self.k - 2

    @property
    def members(self) -> tuple["Scheme", ...]:
        """The parameter sets that a core for this scheme runs, by `level`."""
        return (self,)

    @property
    def has_several_parameter_sets(self) -> bool:
        """Whether a core for this scheme has the port `level`, to choose among its `members`."""
        return len(self.members) > 1

    @property
    def family(self) -> "Scheme":
        """The scheme that the core is built for, whose memories and formats this one shares."""
        return self

    @property
    def ek_bytes(self) -> int:
        return self.k * poly_bytes(COEFF_BITS) + SEED_BYTES

    @property
    def dk_bytes(self) -> int:
        return self.k * poly_bytes(COEFF_BITS) + self.ek_bytes + 2 * SEED_BYTES

    @property
    def ct_bytes(self) -> int:
        return self.k * poly_bytes(self.du) + poly_bytes(self.dv)


def poly_bytes(bits: int) -> int:
    """Length of a polynomial encoded with `bits` bits a coefficient."""
    return N * bits // 8


SCHEMES: dict[str, Scheme] = {
    f"{family}-{N * k}": Scheme(f"{family}-{N * k}", fips, k, eta1, 2, du, dv)
    for family, fips in (("kyber", False), ("ml-kem", True))
    for k, eta1, du, dv in ((2, 3, 10, 4), (3, 2, 10, 4), (4, 2, 11, 5))
}


class _Member(Scheme):
    @property
    def family(self) -> Scheme:
        return ML_KEM_ANY


class _AnyParameterSet(Scheme):
    @property
    def members(self) -> tuple[Scheme, ...]:
        return tuple(_Member(*astuple(each)) for each in SCHEMES.values() if each.fips)


# All three parameter sets of ML-KEM in one core. Its own sizes are those of the largest.
ML_KEM_ANY: Scheme = _AnyParameterSet("ml-kem-any", *astuple(SCHEMES["ml-kem-1024"])[1:])
PARAMETER_SET_BITS = 2
NO_PARAMETER_SET = 3  # The value of `level` that chooses no parameter set.
