"""The addresses and twiddle factors of an operation's steps."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from kyberbench.common.arith.twiddles import LAYERS
from kyberbench.common.kem.microcoded.instructions import SLOT_BITS, STEP_ORDER
from kyberbench.common.params import N
from kyberbench.common.streams.pipeline import register

STEP_CYCLES = 2
INDEX_BITS = LAYERS + 1


class StepCounter(wiring.Component):
    """Counts an operation's steps. A step has two cycles: one to read x, and one to read y.

    Ports:
    - `walk` is the order in which the steps visit the coefficients, as the flags of `STEP_ORDER`.
      `x` and `y` are the slots of the two polynomials.
    - While `run` is low, it returns to the first step. `walk`, `x` and `y` must be right by then.
    - `second` marks a step's second cycle. `advance` in that cycle goes on to the next step, and
      otherwise the step comes again. `is_last` holds in the second cycle of the last step.
    - `address` is the word to read, and zeta^`exponent` the factor of the result that replaces it.
    - `repeats_field` marks a step that multiplies by the same decoded value as the one before.

    Latency: `address` and `exponent` follow a cycle later.

    A layer of butterflies follows the one before with no pause, since it starts with coefficients
    that were written long ago.
    """

    run: In(1)
    walk: In(STEP_ORDER)
    x: In(SLOT_BITS)
    y: In(SLOT_BITS)
    advance: In(1)
    second: Out(1)
    is_last: Out(1)
    repeats_field: Out(1)
    address: Out(INDEX_BITS + SLOT_BITS)
    exponent: Out(range(N))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        order = self.walk
        # Products take both coefficients of a pair once for each `part` of the sum.
        odd, part, pair = Signal(reset_less=True), Signal(reset_less=True), _counter("pair")
        # One bit of `distance` tells a butterfly's pairs apart. `block` numbers the twiddles.
        distance, block = _counter("distance"), _counter("block")

        # The count carries straight through the bits that this order leaves out.
        position, skipped = Cat(odd, part, pair), Cat(0, ~order.pairs, distance)
        following = register(m, (position | skipped) + 1, name="following")
        layer_ends = following[-1]
        block_ends = Mux(order.butterflies, (distance & ~following[2:-1]).any(), odd)
        m.d.comb += [
            self.is_last.eq(layer_ends & (distance[0] | ~order.butterflies)),
            self.repeats_field.eq(order.pairs & odd),
        ]
        m.d.sync += self.second.eq(self.run & ~self.second)
        with m.If(~self.run):
            m.d.sync += [
                position.eq(0),
                distance.eq(order.butterflies << LAYERS - 1),
                block.eq(order.butterflies & ~order.inverse),
            ]
        with m.Elif(self.advance):
            m.d.sync += [position.eq(following & ~skipped), block.eq(block + block_ends)]
            with m.If(layer_ends):
                m.d.sync += distance.eq(distance[1:])
                with m.If(order.inverse):
                    m.d.sync += block.eq(0)

        # The inverse takes the same steps as the NTT, on the pairs in bit-reversed order.
        first = ~self.second
        chosen = pair | Mux(first, distance, 0)
        index = Cat(odd ^ (first & order.folds), Mux(order.inverse, chosen[::-1], chosen))
        power = block[::-1]
        signed = Mux(order.inverse, -power, power)[:INDEX_BITS]
        # zeta^128 = -1, which makes a butterfly's first result the difference.
        exponent = Mux(order.folds, Mux(odd, 0, Cat(1, power)), signed ^ first << LAYERS)
        address = Cat(index, Mux(first, self.x, self.y | part))
        m.d.comb += [
            self.address.eq(register(m, address, name="address")),
            self.exponent.eq(register(m, exponent, name="exponent")),
        ]
        return m


def _counter(name: str) -> Signal:
    return Signal(LAYERS, name=name, reset_less=True)
