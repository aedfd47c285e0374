"""ML-DSA's rounding and norm checks (FIPS 204, section 7.4), in 24 bits and with no branch."""

from collections.abc import Callable
from dataclasses import dataclass

from kyberbench.archs.jpau.assembler import Operand
from kyberbench.archs.jpau.program import Constant, Program
from kyberbench.archs.jpau.units import Opcode
from kyberbench.common.signatures import ML_DSA_Q, MlDsa

DROPPED_BITS = 13


def gamma2(scheme: MlDsa) -> int:
    return (ML_DSA_Q - 1) // (2 * scheme.high_values)


@dataclass(frozen=True)
class Division:
    """r / 2 gamma2, rounded, is ((r + `bias`) >> `before`) x `factor` mod 2^24 >> `after`."""

    bias: int
    before: int
    factor: int
    after: int


def division(scheme: MlDsa) -> Division:
    """2 gamma2 is an odd number times 2^`before`, and `factor` is that number's reciprocal.

    A reciprocal that is rounded down needs one more in the dividend.
    """
    divisor = 2 * gamma2(scheme)
    before, after = (
        (divisor & -divisor).bit_length() - 1,
        24 - (scheme.high_values - 1).bit_length(),
    )
    odd = divisor >> before
    factor = round((1 << after) / odd)
    rounded_down = factor * odd < 1 << after
    return Division(gamma2(scheme) - 1 + (rounded_down << before), before, factor, after)


class Rounding:
    """Emits the rounding routines. Any of them may overwrite the polynomial `scratch`."""

    def __init__(self, p: Program, scratch: int) -> None:
        self.p, self.scratch = p, scratch

    def _constant(self, of: Callable[[MlDsa], int]) -> Constant:
        return Constant(self.p.parameter(of))

    def power2round(self, high: int, low: int, t: int) -> None:
        """t1, and t0 as sk encodes it, which is 2^12 - t0."""
        p, ones = self.p, (1 << DROPPED_BITS) - 1
        p.apply(Opcode.ADD, low, t, Constant(ones >> 1), plain=1)
        p.apply(Opcode.SHIFT, high, low, Constant(DROPPED_BITS), upper=1)
        p.apply(Opcode.XOR, low, low, Constant(ones))

    def high_bits(self, high: int, r: Operand) -> None:
        p = self.p
        p.apply(Opcode.ADD, high, r, self._constant(lambda s: division(s).bias), plain=1)
        p.apply(Opcode.SHIFT, high, high, self._constant(lambda s: division(s).before), upper=1)
        p.apply(Opcode.MULT, high, high, self._constant(lambda s: division(s).factor))
        p.apply(Opcode.SHIFT, high, high, self._constant(lambda s: division(s).after), upper=1)
        self._wrap(high)

    def low_bits(self, low: int, r: Operand, high: int) -> None:
        """r0 modulo q."""
        self.p.apply(Opcode.MULT, low, high, self._constant(lambda s: 2 * gamma2(s)))
        self.p.apply(Opcode.SUB, low, r, low)

    def use_hint(self, high: int, low: int, r: int, hint: int) -> None:
        """Moves the high bits by the hint: up if r0 is positive, or else down."""
        p, values = self.p, self._constant(lambda s: s.high_values)
        self.high_bits(high, r)
        self.low_bits(low, r, high)
        p.apply(Opcode.SUB, low, low, Constant(1), plain=1)
        p.apply(Opcode.COMP, low, self._constant(lambda s: gamma2(s) - 1), low)
        p.apply(Opcode.OR, low, low, Constant(1))
        p.apply(Opcode.MULT, low, low, hint)
        p.apply(Opcode.ADD, high, high, low, plain=1)
        p.apply(Opcode.COMP, low, values, high)  # Only -1 is larger.
        p.apply(Opcode.AND, low, low, values)
        p.apply(Opcode.ADD, high, high, low, plain=1)
        self._wrap(high)

    def check_norm(
        self,
        slot: Operand,
        bound: Callable[[MlDsa], int],
        centre: Callable[[MlDsa], int] = lambda _: 0,
    ) -> None:
        """Raises the flag unless every coefficient is nearer to `centre` than the bound."""
        p, scratch = self.p, self.scratch
        p.apply(
            Opcode.ADD,
            scratch,
            slot,
            self._constant(lambda s: (bound(s) - 1 - centre(s)) % ML_DSA_Q),
        )
        p.apply(Opcode.COMP, scratch, self._constant(lambda s: 2 * bound(s) - 2), scratch, raises=1)

    def _wrap(self, high: int) -> None:
        """Wraps `high` to zero if it is one past the largest value."""
        self.p.apply(Opcode.COMP, self.scratch, high, self._constant(lambda s: s.high_values))
        self.p.apply(Opcode.AND, high, high, self.scratch)
