"""Polynomials as a multiplier's ports carry them: test inputs, right results, and what is wrong."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

from kyber_py.polynomials.polynomials import PolynomialRing

from kyberbench.common.interfaces import Convention, Operation
from kyberbench.common.params import COEFF_BITS, N, Q
from kyberbench.harness.designs.orders import ORDERS

# Values by position at the port, which `Convention` relates to the standard's coefficients.
Poly = list[int]

_RING = PolynomialRing()
# Below this many different values, a reordering or a factor could fit by chance.
_MIN_DISTINCT = N // 4


def input_order(convention: Convention, operation: Operation) -> Sequence[int]:
    return convention.order if operation is Operation.NTT else convention.ntt_order


def output_order(convention: Convention, operation: Operation) -> Sequence[int]:
    return convention.order if operation is Operation.INTT else convention.ntt_order


def result(convention: Convention, operation: Operation, *operands: Poly) -> Poly:
    """What the multiplier must give."""
    order = input_order(convention, operation)
    a, *others = (
        _RING([x for _, x in sorted(zip(order, poly, strict=True))], operation is not Operation.NTT)
        for poly in operands
    )
    if operation is Operation.PWM:
        standard = a * others[0]
    else:
        standard = a.to_ntt() if operation is Operation.NTT else a.from_ntt()
    factor = convention.factor(operation)
    return [standard.coeffs[index] * factor % Q for index in output_order(convention, operation)]


def random_poly(random: Random) -> Poly:
    return [random.randrange(Q) for _ in range(N)]


def random_operands(operation: Operation, random: Random) -> list[Poly]:
    return [random_poly(random) for _ in range(2 if operation is Operation.PWM else 1)]


def operands(convention: Convention, operation: Operation, random: Random) -> list[list[Poly]]:
    """The operands of each case. Random ones come first, since their failures tell the most."""
    top = [Q - 1] * N
    polys = [random_poly(random) for _ in range(12)]
    polys += [top, [0] * N, [1] * N, [Q // 2] * N, [Q - 1] + [0] * (N - 1), [0] * (N - 1) + [1]]
    polys += [[(Q - 1) * (n >> bit & 1) for n in range(N)] for bit in (0, 1, 4, 7)]
    polys += [[random.choice((0, 1, Q // 2, Q - 2, Q - 1)) for _ in range(N)] for _ in range(4)]
    if operation is Operation.PWM:
        return [[a, b] for a, b in zip(polys, polys[1:], strict=False)] + [[top, top]]
    # This one makes the result extreme.
    opposite = Operation.INTT if operation is Operation.NTT else Operation.NTT
    return [[poly] for poly in (*polys, result(convention, opposite, top))]


def to_words(poly: Poly, lanes: int) -> list[int]:
    return [
        sum(x << lane * COEFF_BITS for lane, x in enumerate(poly[at : at + lanes]))
        for at in range(0, len(poly), lanes)
    ]


def from_words(words: Sequence[int], lanes: int, lane_bits: int = COEFF_BITS) -> Poly:
    mask = (1 << lane_bits) - 1
    return [word >> lane * lane_bits & mask for word in words for lane in range(lanes)]


def difference(got: Poly, expected: Poly, order: Sequence[int], lanes: int | None) -> str | None:
    """The first wrong coefficient, and the simple relation between the two if there is one."""
    wrong = [position for position in range(N) if got[position] != expected[position]]
    if not wrong:
        return None
    first = min(wrong, key=order.__getitem__)
    place = f"word {first // lanes}, lane {first % lanes}" if lanes else f"position {first}"
    return (
        f"coefficient {order[first]} ({place}) is {got[first]},"
        f" expected {expected[first]}; {relation(got, expected) or f'{len(wrong)} of {N} differ'}"
    )


def misread_input(convention: Convention, operand: Poly, got: Poly) -> str:
    """A remark, if a wrong NTT is explained by another order of its input, which scrambles all."""
    for name, order in ORDERS.items():
        if order != convention.order:
            expected = result(replace(convention, order=order), Operation.NTT, operand)
            if len(set(expected)) >= _MIN_DISTINCT and relation(got, expected):
                return f"; it fits an input in {name} order: check the declared `order`"
    return ""


def relation(got: Poly, expected: Poly) -> str | None:
    if [x % Q for x in got] == expected:
        return f"the result is right modulo {Q}, but not fully reduced"
    if len(set(expected)) < _MIN_DISTINCT:
        return None
    if sorted(got) == sorted(expected):
        return "the result is right up to a reordering: check the declared orders"
    anchor = max(expected)
    for factor in sorted({x * pow(anchor, -1, Q) % Q for x in got} - {0}):
        scaled = [x * factor % Q for x in expected]
        if sorted(scaled) == sorted(got):
            reordering = "" if scaled == got else "a reordering and "
            change = f"{reordering}a factor of {factor}"
            return f"the result is right up to {change}: check the declared factors"
    return None
