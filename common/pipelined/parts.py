"""The two parts of a streaming multiplier, which a dataflow KEM also uses on their own."""

from collections.abc import Sequence
from typing import Any

from amaranth.hdl import Cat, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.common.arith.basecase import DSP, BaseCase, Product
from kyberbench.common.arith.reducer import Reducer
from kyberbench.common.arith.twiddles import gamma
from kyberbench.common.interfaces import Convention, coefficients
from kyberbench.common.params import COEFF_BITS
from kyberbench.common.streams.pipeline import delay
from kyberbench.common.streams.rom import rom


class Transform(wiring.Component):
    """A pipelined NTT or inverse NTT, with fully reduced results and no constant factor.

    `convention` gives the coefficient order. A polynomial enters on consecutive cycles, with
    `inverse` constant, and each input word has an output word on `o` `latency` cycles later.
    `i.ready` can be low only before a polynomial's first word. Polynomials may follow each other at
    once or after any gap, and the last one needs no flushing. One cycle of reset empties the
    pipeline. In a bidirectional transform, `inverted` gives the direction of the word on `o`.
    """

    latency: int

    def __init__(self, convention: Convention) -> None:
        self.convention = convention
        word = coefficients(convention.lanes)
        super().__init__(
            {
                "i": In(stream.Signature(data.StructLayout({"a": word, "inverse": 1}))),
                "o": Out(stream.Signature(word, always_ready=True)),
                "inverted": Out(1),
            }
        )


class Pointwise(wiring.Component):
    """A pipelined MultiplyNTTs (FIPS 203, algorithm 11), on polynomials in natural order.

    A word takes `latency` cycles, and the input may pause in any cycle. Words are counted from
    reset, so only whole polynomials may be sent. `reducer` and `products` configure each of the
    `lanes` / 2 base-case units.
    """

    def __init__(
        self, lanes: int, reducer: Reducer, products: Sequence[Product] = (DSP,) * 4
    ) -> None:
        if lanes % 2:
            raise ValueError(f"lanes must be a multiple of 2, not {lanes}")
        if reducer.factor != 1:
            raise ValueError(f"the reducer must leave no factor, but leaves {reducer.factor}")
        self.lanes = lanes
        self.convention = Convention(lanes)
        self._units = [BaseCase(reducer, products) for _ in range(lanes // 2)]
        self.latency = self._units[0].latency
        word = coefficients(lanes)
        operands = data.StructLayout({"a": word, "b": word})
        super().__init__(
            {
                "i": In(stream.Signature(operands, always_ready=True)),
                "o": Out(stream.Signature(word, always_ready=True)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        units, words = self._units, self.convention.words
        gamma_at = units[0].gamma_at
        needs_gamma = delay(m, self.i.valid, gamma_at, name="valid", reset=True)
        word = Signal(range(words))
        m.d.sync += word.eq(word + needs_gamma)

        for n, unit in enumerate(units):
            m.submodules[f"unit{n}"] = unit
            gammas = [gamma(at * len(units) + n) for at in range(words)]
            m.d.comb += [
                unit.f.eq(self.i.payload.a[2 * n : 2 * n + 2]),
                unit.g.eq(self.i.payload.b[2 * n : 2 * n + 2]),
                unit.gamma.eq(rom(m, word, gammas, COEFF_BITS)),
            ]
        done = delay(m, needs_gamma, self.latency - gamma_at, name="valid", reset=True)
        m.d.comb += [self.o.valid.eq(done), self.o.payload.eq(Cat(unit.h for unit in units))]
        return m
