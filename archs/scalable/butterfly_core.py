"""The butterfly core."""

from typing import Any

from amaranth.hdl import Module, Mux, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from kyberbench.archs.scalable.residues import correct, fold, split, unsplit
from kyberbench.common.interfaces import coefficients
from kyberbench.common.params import COEFF_BITS, Q
from kyberbench.common.streams.pipeline import delay, register, wire


class ButterflyCore(wiring.Component):
    """A butterfly on one DSP, which takes new operands in every cycle.

        subtract | multiply, look up residues | add up, look up residues | correct

    Ports:
        `result` is Cooley-Tukey's (a + bw, a - bw) or, with `inverse`, Gentleman-Sande's
        ((a + b) / 2, (a - b) w). It is fully reduced, and does not come from a register.

    Latency:
        A `pipelined` core takes three cycles, with registers at the bars above. Any other keeps
        only the middle ones, and takes one cycle.

    Limits:
        The operands must be below q.
    """

    inverse: In(1)
    a: In(COEFF_BITS)
    b: In(COEFF_BITS)
    w: In(COEFF_BITS)
    result: Out(coefficients(2))

    def __init__(self, *, pipelined: bool) -> None:
        self.pipelined = pipelined
        self.latency = 3 if pipelined else 1
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()

        def cut(value: Value, name: str) -> Any:
            return (register if self.pipelined else wire)(m, value, name=name)

        # The factor is -b or a - b. It stays signed, as only the two results need reducing.
        factor = cut(Mux(self.inverse, self.a, 0) - self.b, "factor")
        a, w = cut(self.a, "a"), cut(self.w, "w")
        inverse = delay(m, self.inverse, int(self.pipelined), name="inverse")

        product = wire(m, factor * w, name="product")
        terms = [register(m, term, name="term") for term in fold(m, product)]
        addend = register(m, Mux(inverse, 0, a), name="addend")
        a_plus_b = register(m, ((a << 1) - factor)[: COEFF_BITS + 1], name="a_plus_b")
        inverse = register(m, inverse, name="inverse")

        folded = wire(m, (terms[0] + terms[1]) + (terms[2] + terms[3]), name="folded")
        halved = wire(m, a_plus_b[1:] + Mux(a_plus_b[0], (Q + 1) // 2, 0), name="halved")
        first = [
            Mux(inverse, of_sum, of_product)
            for of_sum, of_product in zip(unsplit(halved), split(m, addend - folded), strict=True)
        ]
        for result, parts in zip(self.result, (first, split(m, addend + folded)), strict=True):
            m.d.comb += result.eq(correct(m, *(cut(part, "part") for part in parts)))
        return m
