"""The fresh random bits of the gadgets, from two ciphers that each command seeds anew."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.archs.masked.compressor import FRACTION_BITS
from kyberbench.common.keccak.permutation import STATE_WORDS
from kyberbench.common.kem.microcoded.state import NIBBLE_BITS
from kyberbench.common.masking.trivium import SEED_WORDS, Trivium
from kyberbench.common.params import COEFF_BITS, ENTROPY_BITS, Q
from kyberbench.common.streams.pipeline import register

# So many bits, scaled to [0, q), give each value its probability to within 2^-20 of itself.
_UNIFORM_BITS = 32
_UNIFORM_CYCLES = 2

# No two gadgets have a bit in common.
FRESH = data.StructLayout(
    {
        "uniform": _UNIFORM_BITS,
        "masks": FRACTION_BITS,
        "carries": FRACTION_BITS - 1,
        "verdict": 2 * NIBBLE_BITS + 1,
        "mover": NIBBLE_BITS,
    }
)


class Randomness(wiring.Component):
    """Each cipher rests unless its bits are used, since a permutation runs beside other work.

    The first bit of each key is the cipher's number, so that the keys differ even if the source
    repeats its words.

    Ports:
    - `reseed` takes `entropy` in the next six cycles, in which `entropy_taken` is high. `ready` is
      low until the ciphers have warmed up.
    - `for_sponge` is new after each cycle of `sponge_draws`.
    - `fresh`, and `uniform`, which is below q, are new after each cycle of `draws`.
    """

    entropy: In(ENTROPY_BITS)
    entropy_taken: Out(1)
    reseed: In(1)
    ready: Out(1)
    sponge_draws: In(1)
    for_sponge: Out(STATE_WORDS * NIBBLE_BITS)
    draws: In(1)
    fresh: Out(FRESH)
    uniform: Out(COEFF_BITS)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.sponge_cipher = sponge_cipher = Trivium(len(self.for_sponge))
        m.submodules.cipher = cipher = Trivium(FRESH.size)
        loads = Signal(2 * SEED_WORDS)
        cycles = max(sponge_cipher.warm_up, cipher.warm_up) + 1 + _UNIFORM_CYCLES
        left, warms_up = Signal(range(cycles + 1)), Signal()
        m.d.sync += [loads.eq(loads << 1 | self.reseed), left.eq(left - warms_up)]
        with m.If(loads[-1]):
            m.d.sync += [left.eq(cycles), warms_up.eq(1)]
        with m.Elif(left == 1):
            m.d.sync += [warms_up.eq(0), self.ready.eq(1)]
        with m.If(self.reseed):
            m.d.sync += self.ready.eq(0)

        for n, (each, draws) in enumerate(
            [(sponge_cipher, self.sponge_draws), (cipher, self.draws)]
        ):
            first_bit = Mux(each.loads[0], n, self.entropy[0])
            m.d.comb += [
                each.entropy.eq(Cat(first_bit, self.entropy[1:])),
                each.loads.eq(loads.word_select(n, SEED_WORDS)),
                each.advance.eq(draws | warms_up),
            ]
        m.d.comb += [
            self.entropy_taken.eq(loads.any()),
            self.for_sponge.eq(sponge_cipher.bits),
            self.fresh.eq(cipher.bits),
            self.uniform.eq(_scaled(m, self.fresh.uniform, cipher.advance)),
        ]
        return m


def _scaled(m: Module, fraction: Any, enable: Any) -> Any:
    """The whole part of q x `fraction`, in `_UNIFORM_CYCLES`. Rejection would vary in time."""
    terms = [fraction.shift_left(place) for place in range(COEFF_BITS) if Q >> place & 1]
    low, high = (
        register(m, sum(pair), name="partial", enable=enable) for pair in (terms[:2], terms[2:])
    )
    return register(m, (low + high)[len(fraction) :][:COEFF_BITS], name="uniform", enable=enable)
