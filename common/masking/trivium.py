"""The stream cipher Trivium (ISO/IEC 29192-3), unrolled, as a source of fresh random bits."""

from math import ceil
from typing import Any

from amaranth.hdl import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from kyberbench.common.params import ENTROPY_BITS
from kyberbench.common.streams.pipeline import register, wire

SEED_BITS = 80  # Of the key, and of the initial value.
SEED_WORDS = ceil(2 * SEED_BITS / ENTROPY_BITS)
WARM_UP_STEPS = 4 * 288
_LENGTHS = 93, 84, 111
# The first tap of each register, and the tap that its feedback takes from the next register.
_TAPS = (66, 78), (69, 87), (66, 69)
# No tap is nearer the input than this, so as many steps can be taken at once.
_INDEPENDENT_STEPS = 66


class Trivium(wiring.Component):
    """Gives `width` bits of keystream in `bits`, the earliest highest, and more on each `advance`.

    Ports: bit n of `loads` takes `entropy` as word n of the seed, which is the key and then the
    initial value. Each of them restarts the cipher, and overrides `advance`.

    Latency: after a seed, `warm_up` advances give the bits that the cipher discards.
    """

    def __init__(self, width: int) -> None:
        self.width, self.warm_up = width, ceil(WARM_UP_STEPS / width)
        super().__init__(
            {
                "entropy": In(ENTROPY_BITS),
                "loads": In(SEED_WORDS),
                "advance": In(1),
                "bits": Out(width),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        # Bit 0 of a register is the standard's s1, s94 or s178.
        state = [
            Signal(n, name=name, reset_less=True) for n, name in zip(_LENGTHS, "abc", strict=True)
        ]
        following, keystream = list(state), list[Any]()
        for done in range(0, self.width, _INDEPENDENT_STEPS):
            following, bits = _steps(m, following, min(_INDEPENDENT_STEPS, self.width - done))
            keystream.insert(0, bits)
        m.d.comb += self.bits.eq(register(m, Cat(keystream), name="keystream", enable=self.advance))

        a, b, c = state
        seed = Cat(a[:SEED_BITS], b[:SEED_BITS])
        with m.If(self.loads.any()):
            m.d.sync += [a[SEED_BITS:].eq(0), b[SEED_BITS:].eq(0), c.eq(0b111 << len(c) - 3)]
            for n, loads in enumerate(self.loads):
                with m.If(loads):
                    m.d.sync += seed[n * ENTROPY_BITS :][:ENTROPY_BITS].eq(self.entropy)
        with m.Elif(self.advance):
            m.d.sync += Cat(state).eq(Cat(following))
        return m


def _steps(m: Module, state: list[Any], count: int) -> tuple[list[Any], Any]:
    """The registers after `count` steps, and the keystream of those steps."""

    def tap(index: int, place: int) -> Any:
        return state[index % 3][place - count : place]

    outputs, feedback = [], []
    for n, (length, (first, ahead)) in enumerate(zip(_LENGTHS, _TAPS, strict=True)):
        outputs.append(wire(m, tap(n, first) ^ tap(n, length), name="output"))
        product = tap(n, length - 2) & tap(n, length - 1)
        feedback.append(outputs[n] ^ product ^ tap(n + 1, ahead))
    shifted = [wire(m, Cat(feedback[n - 1], state[n][:-count]), name="shifted") for n in range(3)]
    return shifted, outputs[0] ^ outputs[1] ^ outputs[2]
