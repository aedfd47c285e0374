"""The adapter of a streaming multiplier."""

from typing import Any

from amaranth.hdl import Module, Mux, Signal

from kyberbench.common.adapters.adapter import INTT, NTT, PWM, Adapter, RunningOperation
from kyberbench.common.adapters.slot import READ_LATENCY
from kyberbench.common.interfaces import StreamingMultiplier
from kyberbench.common.streams.pipeline import select

# A pipeline may hesitate when it changes direction. Up to this many cycles are always spent, so
# that a KEM command takes the same time whichever came before it.
GRACE = 4


class StreamingAdapter(Adapter):
    """Streams one polynomial at a time, so an operation takes the pipeline's whole latency.

    A result may overwrite its operand as it comes, because coefficient i of a result depends on
    coefficient i of the operand, which has therefore been read.
    """

    def __init__(self, inner: StreamingMultiplier) -> None:
        self._inner = inner
        super().__init__(inner.convention, inner.pointwise)
        transform = 2 * inner.convention.words
        self.expected_cycles = {NTT: transform, INTT: transform, PWM: inner.pointwise.words}

    def _end(self, m: Module, running: RunningOperation, stored: Any) -> Any:
        unspent, waits = Signal(range(GRACE + 1)), Signal()
        is_due = stored | waits
        m.d.sync += waits.eq(is_due & (unspent != 0))
        with m.If(self.start):
            m.d.sync += unspent.eq(GRACE)
        with m.Elif((is_due | ~running.advance) & (unspent != 0)):
            m.d.sync += unspent.eq(unspent - 1)
        return is_due & (unspent == 0)

    def _drive(self, m: Module, running: RunningOperation) -> None:
        m.submodules.inner = inner = self._inner
        transform, pointwise, is_pwm = inner.transform_i, inner.pointwise_i, running.op == PWM
        fetches, in_flight = Signal(), Signal(READ_LATENCY)
        with m.If(self.start):
            m.d.sync += [fetches.eq(1), running.fetch_index.eq(0)]
        with m.Elif(running.advance):
            m.d.sync += [
                fetches.eq(fetches & (running.fetch_index != running.last_index)),
                running.fetch_index.eq(running.fetch_index + 1),
                in_flight.eq(in_flight << 1 | fetches),
            ]
        offers = in_flight[-1]
        m.d.comb += [
            running.advance.eq(~offers | Mux(is_pwm, pointwise.ready, transform.ready)),
            transform.valid.eq(offers & ~is_pwm),
            transform.payload.a.eq(select(running.slot, running.operands)),
            transform.payload.inverse.eq(running.op == INTT),
            pointwise.valid.eq(offers & is_pwm),
            pointwise.payload.a.eq(running.operands[0]),
            pointwise.payload.b.eq(running.operands[1]),
            running.result_valid.eq(inner.transform_o.valid | inner.pointwise_o.valid),
            running.result.eq(
                select(is_pwm, [inner.transform_o.payload, inner.pointwise_o.payload])
            ),
        ]
