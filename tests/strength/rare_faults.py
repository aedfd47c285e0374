"""A catalogue of multipliers' arithmetic that is wrong only rarely.

Each fault is written once, in operators that numpy and Amaranth share. On arrays it gives the share
of random polynomial products that it spoils. On signals it is the datapath of a core for the gate.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from amaranth.hdl import Const, Mux, Value, signed

from kyberbench.common.interfaces import Operation
from kyberbench.common.params import N, Q
from kyberbench.harness.verify import batch_arithmetic
from kyberbench.harness.verify.batch_arithmetic import GAMMAS, INVERSES, LAYERS, halves, twiddles

NTT, INTT, PWM = Operation
PAIRS = N // 2


def mux(condition, yes, no):
    return (Mux if isinstance(condition, Value) else np.where)(condition, yes, no)


def wrap(x, bits):
    return (x + Const(0, signed(bits)))[:bits] if isinstance(x, Value) else x & (1 << bits) - 1


def wrap_signed(x, bits):
    return wrap(x + (1 << bits - 1), bits) - (1 << bits - 1)


def fold(x, modulus=Q):
    return mux(x >= modulus, x - modulus, x)


def lift(x):
    return mux(x < 0, x + Q, x)


def centre(x):
    return mux(x > Q // 2, x - Q, x)


def remainder(x, constant, shift, dropped=0):
    """Barrett's, before its correction. The estimate ignores the `dropped` low bits."""
    return wrap_signed(x - ((x >> dropped) * constant >> shift - dropped) * Q, 16)


def exact(x):
    """Modulo q, for a magnitude below 2^25."""
    return wrap(fold(remainder(wrap(x + (Q << 14), 27), 2**28 // Q, 28)), 12)


def montgomery(x, bits):
    """x / 2^bits, before its correction."""
    return x + wrap(wrap(x, bits) * (-pow(Q, -1, 2**bits) % 2**bits), bits) * Q >> bits


def signed_montgomery(x, bits):
    return x - wrap_signed(wrap(x, bits) * pow(Q, -1, 2**bits), bits) * Q >> bits


def k_red(x):
    """13 x."""
    return 13 * wrap(x, 8) - (x >> 8)


@dataclass(frozen=True)
class Datapath:
    """One operation. `step` is a butterfly, or the product of two pairs.

    The twiddles or gammas are stored times `constants`, and the result is times `factor`.
    """

    operation: Operation
    step: Callable
    finish: Callable = field(default=lambda x: x)
    constants: int = 1
    factor: int = 1

    def on_arrays(self, *operands):
        a, *others = (each.astype(np.int64) for each in operands)
        if self.operation is PWM:
            pairs = a[::2], a[1::2], others[0][::2], others[0][1::2]
            a = batch_arithmetic.from_pairs(*self.step(*pairs, GAMMAS * self.constants % Q))
        for layer in {NTT: LAYERS[::-1], INTT: LAYERS, PWM: ()}[self.operation]:
            w = twiddles(layer) if self.operation is NTT else INVERSES[twiddles(layer)]
            ends = self.step(*halves(a, layer), w * self.constants % Q, layer)
            a = np.stack(ends, axis=1).reshape(N, -1)
        return wrap(self.finish(a), 12)

    def products_for_each_failure(self):
        """Of random polynomials. Every operand of a product is uniform, and it has two NTTs."""
        random, failures, tried = np.random.default_rng(1), 0, 0
        while failures < 50 and tried < 200_000:
            operands = random.integers(Q, size=(1 + (self.operation is PWM), N, 200), dtype="i4")
            right = batch_arithmetic.result(self.operation, *operands) * self.factor % Q
            failures += (self.on_arrays(*operands) != right).any(axis=0).sum()
            tried += 200
        return tried / max(failures, 1) / (2 if self.operation is NTT else 1)


def forward(multiply=lambda b, w: exact(b * w), **others):
    def step(a, b, w, layer):
        t = wrap(multiply(b, w), 12)
        return fold(a + t), lift(a - t)

    return Datapath(NTT, step, **others)


def inverse(multiply=lambda a, b, w: exact((a - b) * w), **others):
    def step(a, b, w, layer):
        return fold(a + b), wrap(multiply(a, b, w), 12)

    return Datapath(INTT, step, **{"factor": PAIRS} | others)


def products_summed(reduce, **others):
    """It reduces each sum of two products once."""

    def step(a0, a1, b0, b1, g):
        return reduce(a0 * b0 + exact(a1 * b1) * g), reduce(a0 * b1 + a1 * b0)

    return Datapath(PWM, step, **others)


def products_reduced(reduce, add=lambda x, y: fold(x + y), factor=1):
    """It reduces each product, and multiplies by gamma before b1."""

    def step(a0, a1, b0, b1, g):
        p00, p11, p01, p10 = (
            wrap(reduce(x * y), 12) for x, y in ((a0, b0), (exact(a1 * g), b1), (a0, b1), (a1, b0))
        )
        return add(p00, p11), add(p01, p10)

    return Datapath(PWM, step, factor=factor)


def karatsuba(middle):
    def step(a0, a1, b0, b1, g):
        low, high = exact(a0 * b0), exact(a1 * b1)
        return exact(low + high * g), exact(middle(a0 + a1, b0 + b1) - low - high)

    return Datapath(PWM, step)


def lazy_forward(finish=exact, multiply=lambda b, w: exact(exact(b) * w), offset=Q, **others):
    """It never reduces a sum or a difference."""

    def step(a, b, w, layer):
        t = multiply(b, w)
        return a + t, a - t + offset

    return Datapath(NTT, step, finish, **others)


def lazy_inverse(reduce, layers):
    """It reduces its sums only in those layers."""

    def step(a, b, w, layer):
        total = a + b
        for each in layers:
            total = mux(layer == each, reduce(a + b), total)
        return total, exact(exact(a - b) * w)

    return Datapath(INTT, step, exact, factor=PAIRS)


RIGHT = {NTT: forward(), INTT: inverse(), PWM: products_summed(exact)}


def corrected(x, lowest=-(2**16), limit=2**16):
    """A correction that only covers the range that its designer saw in tests."""
    return mux((x < lowest) | (x >= limit), x, exact(x))


def off_by_one_subtraction(x):
    return fold(mux(x > 2 * Q, x - 2 * Q, x))


def spoilt(x, condition):
    return exact(x + condition)


def spoilt_sum(a, b, w, layer):
    t = exact(b * w)
    return spoilt(a + t, (a == 1234) & (t >> 2 == 500)), lift(a - t)


def spoilt_difference(a, b, w, layer):
    t = exact(b * w)
    return fold(a + t), spoilt(a - t, t - a >= Q - 3)


def wrong_even_barrett(a0, a1, b0, b1, g):
    even = a0 * b0 + a1 * exact(b1 * g)
    return fold(remainder(even, 322486, 30)), exact(a0 * b1 + a1 * b0)


def centred_sums(a0, a1, b0, b1, g):
    a0, a1, b0, b1, by_gamma = map(centre, (a0, a1, b0, b1, exact(b1 * g)))
    sums = a0 * b0 + a1 * by_gamma, a0 * b1 + a1 * b0
    return [corrected(signed_montgomery(x, 13), lowest=-2230) for x in sums]


def spoilt_gamma_term(a0, a1, b0, b1, g):
    high = exact(a1 * b1)
    is_hit = (high == 1500) & ((g == 17) | (g == Q - 17))
    return spoilt(a0 * b0 + high * g, is_hit), exact(a0 * b1 + a1 * b0)


R12, R14 = pow(2, -12, Q), pow(2, -14, Q)
FAULTS = {
    "pwm, Barrett constant too small": products_summed(lambda x: fold(remainder(x, 322487, 30))),
    "pwm, Barrett constant rounded up": products_summed(lambda x: remainder(x, 20642680, 36)),
    "pwm, Barrett on a truncated sum": products_summed(lambda x: fold(remainder(x, 5039, 24, 10))),
    "pwm, Barrett on a truncated product": products_reduced(
        lambda x: fold(remainder(x, 5039, 24, 11))
    ),
    "pwm, Montgomery a bit too narrow": products_summed(
        lambda x: fold(fold(wrap(montgomery(x, 12), 13), 2 * Q)), factor=R12
    ),
    "pwm, subtraction of 2q off by one": products_summed(
        lambda x: off_by_one_subtraction(montgomery(x, 12)), factor=R12
    ),
    "pwm, Montgomery's largest results": products_summed(
        lambda x: corrected(montgomery(x, 14), limit=4480), factor=R14
    ),
    "pwm, K2-RED's smallest result": products_reduced(
        lambda x: corrected(k_red(k_red(x)), lowest=-11), factor=169
    ),
    "pwm, K2-RED's largest results": products_reduced(
        lambda x: corrected(k_red(k_red(x)), limit=3480), factor=169
    ),
    "pwm, largest sums of residues": products_reduced(
        exact, lambda x, y: corrected(x + y, 0, 6648)
    ),
    "pwm, Karatsuba's product saturates": karatsuba(
        lambda x, y: exact(mux(x * y >= 40 << 20, 40 << 20, x * y) - (Q << 13))
    ),
    "pwm, one pattern in the middle of a sum": products_summed(
        lambda x: spoilt(x, x >> 4 == 0x2A5C7)
    ),
    "ntt, Barrett on a truncated product": forward(
        lambda b, w: fold(remainder(b * w, 5039, 24, 11))
    ),
    "ntt, Barrett constant rounded up": forward(lambda b, w: remainder(b * w, 2**38 // Q + 9, 38)),
    "ntt, Montgomery's largest results": forward(
        lambda b, w: corrected(montgomery(b * w, 12), limit=5920), constants=2**12 % Q
    ),
    "ntt, K2-RED's smallest result": forward(
        lambda b, w: corrected(k_red(k_red(b * w)), lowest=-11), constants=pow(169, -1, Q)
    ),
    "ntt, lazy sums past the last reduction": lazy_forward(lambda x: corrected(x, limit=24064)),
    "ntt, signed lazy sums past the last reduction": lazy_forward(
        lambda x: corrected(x, limit=12288), lambda b, w: centre(exact(exact(b) * w)), offset=0
    ),
    "ntt, one value with one twiddle": forward(lambda b, w: spoilt(b * w, (b == 777) & (w == 17))),
    "ntt, one pattern in the terms of a sum": Datapath(NTT, spoilt_sum),
    "intt, signed Montgomery a bit too narrow": inverse(
        lambda a, b, w: exact(wrap_signed(signed_montgomery((a - b) * w, 12), 13)),
        constants=2**12 % Q,
    ),
    "intt, Montgomery's largest results": inverse(
        lambda a, b, w: corrected(montgomery((a + Q - b) * w, 13), limit=5888), constants=2**13 % Q
    ),
    "intt, lazy sums of 8 overflow": lazy_inverse(lambda x: spoilt(x, x >= 7 * Q), (3, 6)),
    "intt, lazy sums of 16 overflow": lazy_inverse(lambda x: spoilt(x, x >= 40960), (4,)),
    "intt, lazy sums of 64 overflow 17 bits": lazy_inverse(lambda x: exact(wrap(x, 17)), (6,)),
    "intt, one value with one twiddle": inverse(
        lambda a, b, w: spoilt((a - b) * w, (lift(a - b) == 2024) & (w == pow(17, -1, Q)))
    ),
    "pwm, Barrett constant too small for gamma's sum": Datapath(PWM, wrong_even_barrett),
    "pwm, signed Montgomery's smallest results": Datapath(PWM, centred_sums, factor=pow(2, -13, Q)),
    "pwm, one value with two gammas": Datapath(PWM, spoilt_gamma_term),
    "pwm, sum saturates": products_summed(lambda x: exact(mux(x > 20_750_000, 20_750_000, x))),
    "ntt, difference of the extremes": Datapath(NTT, spoilt_difference),
    "ntt, lazy sum of six layers overflows": lazy_forward(
        multiply=lambda b, w: exact(spoilt(b, b >= 21_500) * w)
    ),
    "intt, largest differences": inverse(lambda a, b, w: spoilt((a - b) * w, b - a >= Q - 4)),
}
