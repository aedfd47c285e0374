"""The comparison and the choice of the Fujisaki-Okamoto transform, whose verdict stays masked."""

from typing import Any

from amaranth.hdl import Cat, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from kyberbench.common.masking.shares import SHARES, masked_and
from kyberbench.common.streams.pipeline import delay, register


class Verdict(wiring.Component):
    """Holds, in two shares, whether every word of `differences` has been zero since `restart`.

    Ports:
    - `candidates` come in pairs: a word of the rejection key, and then that of the real key.
      `chosen` is the second if no difference was found, and otherwise the first.
    - `fresh` needs new random bits in each cycle in which it is `busy`.

    Latency: two cycles from a pair to `chosen`.

    Limits: each bit of a difference needs a mask of its own.
    """

    def __init__(self, width: int) -> None:
        self.width = width
        words = stream.Signature(data.ArrayLayout(width, 2), always_ready=True)
        super().__init__(
            {
                "restart": In(1),
                "differences": In(words),
                "candidates": In(words),
                "fresh": In(2 * width + 1),
                "chosen": Out(words),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        accepted, comparing = self._compare(m, self.fresh[: self.width], self.fresh[-1])
        choosing = self._choose(m, accepted, self.fresh[self.width : -1])
        m.d.comb += self.busy.eq(Cat(comparing, choosing).any())
        return m

    def _compare(self, m: Module, fresh: Any, inner_mask: Any) -> tuple[list[Any], list[Any]]:
        """A tree of AND gates, whose root also takes its own last result."""
        words, valid = self.differences.payload, self.differences.valid
        # Inverting one share inverts the secret.
        equal = [
            register(m, word, name=f"equal{n}", enable=valid)
            for n, word in enumerate((~words[0], words[1]))
        ]
        stages = [valid := delay(m, valid, 1, name="comparing", reset=True)]
        for layer in reversed(range(exact_log2(self.width))):
            half = 1 << layer
            low, high = [each[:half] for each in equal], [each[half:] for each in equal]
            equal = masked_and(
                m, low, high, fresh[half : 2 * half], name="tree", enable=valid, mixes=2
            )
            stages.append(valid := delay(m, valid, 1, name="comparing", reset=True))

        accepted = [Signal(name=f"accepted{n}") for n in SHARES]
        restart = self.restart
        so_far = [each & ~restart for each in accepted]
        # A term within one share comes back into the AND beside the other share of its operand.
        # Without a mask of its own, a glitch would join the two.
        result = masked_and(
            m,
            so_far,
            equal,
            fresh[0],
            name="verdict",
            addend=(restart ^ inner_mask, inner_mask),
            enable=valid | restart,
            mixes=2,
        )
        m.d.comb += Cat(accepted).eq(Cat(result))
        return accepted, stages

    def _choose(self, m: Module, accepted: list[Any], fresh: Any) -> list[Any]:
        """The rejection key XOR (accepted AND (the rejection key XOR the real key))."""
        words, valid, is_second = self.candidates.payload, self.candidates.valid, Signal()
        m.d.sync += is_second.eq(is_second ^ valid)
        pairs = valid & is_second
        first = [register(m, words[n], name=f"first{n}", enable=valid & ~is_second) for n in SHARES]
        gap = [register(m, words[n] ^ first[n], name=f"gap{n}", enable=pairs) for n in SHARES]
        choosing = delay(m, pairs, 1, name="choosing", reset=True)
        spread = [each.replicate(self.width) for each in accepted]
        chosen = masked_and(
            m, spread, gap, fresh, name="chosen", addend=first, enable=choosing, mixes=2
        )
        m.d.comb += self.chosen.payload.eq(Cat(chosen))
        m.d.sync += self.chosen.valid.eq(choosing)
        return [choosing, self.chosen.valid]
