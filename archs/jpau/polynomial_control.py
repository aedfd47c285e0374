"""The polynomial control unit, which expands a function into operations on rows."""

from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from kyberbench.archs.jpau.isa import FUNCTION, RING, request
from kyberbench.archs.jpau.polynomials import (
    SLOT_ELEMENTS,
    SLOTS,
    PolynomialDatapath,
    banked,
    codec_access,
    rows_of_polynomial,
)
from kyberbench.archs.jpau.rings import ELEMENT_BITS, MAX_LAYERS, RINGS
from kyberbench.archs.jpau.units import Opcode
from kyberbench.common.streams.join import decouple
from kyberbench.common.streams.pipeline import register, wire
from kyberbench.common.streams.rom import rom

_TRANSFORMS = Opcode.NTT_BUTTERFLY, Opcode.INTT_BUTTERFLY
_LAYER_BITS = MAX_LAYERS.bit_length()

# The order of the rows in a layer of a polynomial that has 16. No row stands more than four places
# after one that needs it in the next layer, which is the least possible. In their natural order it
# is eight, and the pipeline is too deep for that.
NTT_ORDER = (0, 1, 2, 3, 8, 4, 9, 5, 12, 10, 6, 7, 14, 13, 11, 15)
INTT_ORDER = tuple(15 - row for row in reversed(NTT_ORDER))


class PolynomialControl(wiring.Component):
    """Computes slot z = function(slot x, slot y), one row a cycle unless a row is still in flight.

    - REDUCE means a modular product, which alternates MULT and REDUCE.
    - A butterfly opcode means the transform of y polynomials, starting at slot x. The layers
      alternate between slots x and z, so an odd number of layers leaves the result in z.
    - Any other opcode is applied once to each row.

    Two operands in the same half of the memory share a bank, so each row of y is fetched in a cycle
    of its own. `issued` is high once all rows have been read, and `idle` once all are written.
    `compare_hit` pulses when a COMP with `raises` is true in any lane.
    """

    def __init__(self, units: int) -> None:
        self._polynomials = PolynomialDatapath(units)
        super().__init__(
            {
                "ring": In(RING),
                "i": In(stream.Signature(request(FUNCTION))),
                "codec": In(codec_access(2 * units)),
                "issued": Out(1),
                "idle": Out(1),
                "compare_hit": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.polynomials = polynomials = self._polynomials
        wiring.connect(m, wiring.flipped(self.codec), polynomials.codec)
        # One function can wait, so that the main unit's other work leaves the units no gap.
        waiting = decouple(m, self.i)
        width, asked = polynomials.width, waiting.payload
        rows = rows_of_polynomial(m, self.ring, width)
        last_row, half_rows = register(m, rows - 1, name="last_row"), rows[1:]

        function, constant = (
            Signal(FUNCTION, reset_less=True),
            Signal(ELEMENT_BITS, reset_less=True),
        )
        a, b, d, base = (Signal(range(polynomials.rows), name=n, reset_less=True) for n in "abdo")
        row = Signal(len(half_rows), reset_less=True)
        count, left, layer = (Signal(_LAYER_BITS, name=n, reset_less=True) for n in "cnl")
        running, fetching, reducing, staged, shares_bank = (
            Signal(),
            Signal(),
            Signal(),
            Signal(),
            Signal(),
        )
        starts = Signal()
        forward, inverse, product = (
            register(m, asked.function.opcode == opcode, name=opcode.name.lower(), enable=starts)
            for opcode in (*_TRANSFORMS, Opcode.REDUCE)
        )
        transform = forward | inverse
        next_row = Mux(transform & rows[4], _reordered(m, row[:4], inverse), row + 1)
        moves = ~staged | ~polynomials.blocked
        on_last_row = ~transform & ~fetching & (~product | reducing) & (row == last_row)
        m.d.comb += starts.eq(~running | (moves & on_last_row))

        with m.If(starts):
            slot_rows, opcode = SLOT_ELEMENTS // width, asked.function.opcode
            amount = Mux(asked.function.upper, ELEMENT_BITS - asked.y[:5], asked.y[:5])[:5]
            differing = (asked.x ^ asked.y)[: exact_log2(SLOTS)]
            is_transform = opcode.as_value().matches(*(each.value for each in _TRANSFORMS))
            has_two = ~asked.function.constant & ~is_transform & differing.any()
            m.d.sync += [
                running.eq(waiting.valid),
                *(each.eq(has_two & ~differing[-1]) for each in (shares_bank, fetching)),
                function.eq(asked.function),
                constant.eq(Mux(opcode == Opcode.SHIFT, Const(1) << amount, asked.y)),
                a.eq(asked.x * slot_rows),
                b.eq(Mux(asked.function.constant, asked.x, asked.y[: len(asked.x)]) * slot_rows),
                d.eq(asked.z * slot_rows),
                *(each.eq(asked.y) for each in (count, left)),
                *(each.eq(0) for each in (base, row, reducing)),
                layer.eq(Mux(opcode == Opcode.INTT_BUTTERFLY, self.ring.layers - 1, 0)),
            ]
        with m.Elif(moves & fetching):
            m.d.sync += fetching.eq(0)
        with m.Elif(moves & product & ~reducing):
            m.d.sync += reducing.eq(1)
        with m.Elif(moves & (row != last_row)):
            m.d.sync += [fetching.eq(shares_bank), reducing.eq(0), row.eq(next_row)]
        with m.Elif(moves & (left != 1)):
            m.d.sync += [row.eq(0), base.eq(base + rows), left.eq(left - 1)]
        with m.Elif(moves):
            ends = layer == Mux(inverse, 0, self.ring.layers - 1)
            m.d.sync += [row.eq(0), base.eq(0), left.eq(count), a.eq(d), d.eq(a)]
            m.d.sync += [layer.eq(layer + Mux(inverse, -1, 1)), running.eq(~ends)]

        # A polynomial is aligned to its size, so an OR adds the row to its base.
        differences = (row & half_rows).any()
        first = Mux(forward, row[1:], Mux(inverse, Cat(0, row) & last_row, row))
        second = first | Mux(forward, half_rows, inverse)
        span = self._twiddles(m, layer, forward, inverse, differences)
        micro, other = Signal.like(polynomials.micro), Mux(reducing, d, b)

        def address(number: Any) -> Any:
            return banked(wire(m, number[: len(a)], name="number"), rows)

        m.d.comb += [
            micro.operation.opcode.eq(Mux(product & ~reducing, Opcode.MULT, function.opcode)),
            micro.operation.plain.eq(function.plain),
            micro.operation.upper.eq(function.upper),
            micro.operation.twiddled.eq(function.gammas),
            micro.a.eq(address(Mux(fetching | reducing, other, a + base) | first)),
            micro.b.eq(address(Mux(transform, a + base, other) | second)),
            micro.d.eq(address((d + base) | row)),
            micro.keeps_b.eq(shares_bank & ~fetching & ~reducing),
            micro.twiddles.eq(span.first),
            micro.twiddle_offset.eq(row & span.mask),
            micro.halves.eq(function.halves),
            micro.half.eq(Mux(forward, row[0], differences)),
            micro.constant_x.eq(function.constant & function.reversed),
            micro.constant_y.eq(
                Mux(reducing, ~function.accumulates, function.constant & ~function.reversed)
            ),
            micro.constant.eq(Mux(reducing, 0, constant)),
            micro.writes.eq(~fetching & (~product | reducing)),
            micro.raises.eq(function.raises & ~fetching),
        ]
        with m.If(moves):
            m.d.sync += staged.eq(running)
        m.d.comb += [
            polynomials.ring.eq(self.ring.number),
            polynomials.micro.eq(register(m, micro, name="staged_micro", enable=moves)),
            polynomials.valid.eq(staged),
            waiting.ready.eq(starts),
            self.compare_hit.eq(polynomials.compare_hit),
        ]
        reads = waiting.valid | running | staged
        writes = register(m, self.codec.writes | ~polynomials.empty, name="writes")
        m.d.comb += [
            self.issued.eq(~register(m, reads, name="reads")),
            self.idle.eq(self.issued & ~writes & ~self.codec.writes),
        ]
        return m

    def _twiddles(self, m: Module, layer: Any, forward: Any, inverse: Any, differences: Any) -> Any:
        """Returns the (first, mask) of the ROM rows for a layer's twiddles, or Kyber's gammas."""
        rows = self._polynomials.twiddles
        bits = len(self._polynomials.micro.twiddles)
        layout = data.StructLayout({"first": bits, "mask": bits})
        table = []
        for ring in [*RINGS, RINGS[0]]:
            for at in range(1 << _LAYER_BITS):
                halving = rows.halving[ring], 0
                own = (each.get((ring, at), halving) for each in (rows.forward, rows.inverse))
                table += [first | mask << bits for first, mask in (rows.gammas, *own, halving)]
        kind = Cat(forward | (inverse & ~differences), inverse)
        return layout(rom(m, Cat(kind, layer, self.ring.number), table, layout.size))


def _reordered(m: Module, row: Any, inverse: Any) -> Any:
    """The row after `row`."""
    table = [
        order[(order.index(each) + 1) % 16]
        for order in (NTT_ORDER, INTT_ORDER)
        for each in range(16)
    ]
    return rom(m, Cat(row, inverse), table, len(row))
