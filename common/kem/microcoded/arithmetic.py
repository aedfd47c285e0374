"""The polynomials, and the one multiplier that does everything to them."""

from typing import Any

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.common.arith.barrett import corrected, estimate_division
from kyberbench.common.kem.microcoded.instructions import OPERATION, SLOT_BITS, Factor, Result
from kyberbench.common.kem.microcoded.step_counter import StepCounter
from kyberbench.common.params import COEFF_BITS, ZETA, N, Q
from kyberbench.common.streams.pipeline import delay, register, select
from kyberbench.common.streams.rom import tabulate
from kyberbench.common.streams.storage import memory

# From a word's address to the write that replaces it.
LATENCY = 8


class Arithmetic(wiring.Component):
    """Runs an operation on `slots` polynomials: a multiplication, an addition and a division by q.

    That is all the arithmetic of ML-KEM. The remainder serves butterflies and products, the
    quotient is Compress, and the upper half of a multiple of q is Decompress.

    Ports:
    - `run` is high from the start until `done`, which comes with the last result. Keep `operation`,
      `x` and `y` stable from the cycle before the start.
    - `fields` brings the decoder's values, which may be any twelve bits. `quotients` go to the
      encoder.

    Latency: a step takes two cycles, in which it reads x and y. A butterfly writes both, and other
    steps only y. So a transform takes 1,792 cycles, a product 1,024 and most others 512.
    """

    def __init__(self, slots: int) -> None:
        self.slots = slots
        super().__init__(
            {
                "run": In(1),
                "operation": In(OPERATION),
                "x": In(SLOT_BITS),
                "y": In(SLOT_BITS),
                "fields": In(stream.Signature(COEFF_BITS)),
                "quotients": Out(stream.Signature(COEFF_BITS, always_ready=True)),
                "done": Out(1),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        operation = self.operation
        m.submodules.walk = steps = StepCounter()
        m.submodules.polynomials = polynomials = memory(COEFF_BITS, self.slots * N, "block")
        write, read = polynomials.write_port(), polynomials.read_port()
        m.d.comb += [
            steps.run.eq(self.run),
            steps.walk.eq(operation.walk),
            steps.x.eq(self.x),
            steps.y.eq(self.y),
            read.addr.eq(steps.address),
        ]
        has_result, field = self._issue(m, steps)

        # Two cycles after its address, x is in `word`. y follows it.
        word = register(m, read.data, name="word")
        twiddle = register(
            m, tabulate(m, lambda n: pow(ZETA, n, Q), steps.exponent), name="twiddle"
        )
        factors = {
            Factor.CONSTANT: operation.constant,
            Factor.TWIDDLE: register(m, twiddle, name="twiddle"),
            Factor.FIELD: register(m, field, name="field", enable=~steps.second),
        }
        addends = {
            Result.PRODUCT: 0,
            Result.SUM: word,
            Result.QUOTIENT: Q // 2,
            Result.UPPER_HALF: 1 << COEFF_BITS - 1,
        }
        multiplicand = Mux(operation.reads_x, word, operation.constant)
        multiplicand = register(m, multiplicand, name="multiplicand", enable=steps.second)
        factor = register(m, _chosen(operation.factor, factors), name="factor")
        addend = register(
            m, _chosen(operation.result, addends), name="addend", enable=~steps.second
        )
        product = register(m, multiplicand * factor, name="product")
        total = register(m, (product + addend)[: 2 * COEFF_BITS], name="total")

        quotient, remainder = estimate_division(m, total)
        upper_half = delay(m, total[COEFF_BITS:], 2, name="upper_half")
        kept = Mux(operation.result == Result.UPPER_HALF, upper_half, corrected(remainder))
        encodes = operation.result == Result.QUOTIENT
        arrives = delay(m, has_result, LATENCY - 1, name="arrives", reset=True)
        m.d.comb += [
            write.addr.eq(delay(m, steps.address, LATENCY, name="write_address")),
            write.data.eq(register(m, kept, name="result")),
            write.en.eq(register(m, arrives & ~encodes, name="writes")),
            self.quotients.payload.eq(register(m, register(m, quotient) - remainder[-1])),
        ]
        m.d.sync += self.quotients.valid.eq(arrives & encodes)
        return m

    def _issue(self, m: Module, steps: StepCounter) -> tuple[Any, Any]:
        """Starts the steps. Returns whether `steps.address` gets a result, and the step's field."""
        operation, ended = self.operation, Signal()
        pause = Signal.like(operation.pause, reset_less=True)
        may_start = self.busy & ~steps.second & (pause == 0)
        takes_field = (operation.factor == Factor.FIELD) & ~steps.repeats_field
        starts = may_start & (self.fields.valid | ~takes_field)
        ends = steps.advance & steps.is_last
        m.d.comb += [
            self.busy.eq(self.run & ~ended),
            self.fields.ready.eq(may_start & takes_field),
            self.done.eq(delay(m, ends, 1 + LATENCY, name="ends", reset=True)),
        ]
        m.d.sync += [steps.advance.eq(starts), ended.eq(self.run & (ended | ends))]
        with m.If(~self.run):
            m.d.sync += pause.eq(0)
        with m.Elif(steps.second):
            m.d.sync += pause.eq(Mux(steps.advance, operation.pause, pause - pause.any()))

        has_result = Signal()
        m.d.sync += has_result.eq(steps.advance | (starts & operation.walk.butterflies))
        return has_result, register(m, self.fields.payload, name="field", enable=self.fields.ready)


def _chosen(choice: Any, options: dict[Any, Any]) -> Any:
    return select(choice.as_value(), [options[each] for each in choice.shape()])
