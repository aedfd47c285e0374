"""The adapter of an in-place multiplier that is too wide, or whose orders mix lanes."""

from amaranth.hdl import Module, Signal

from kyberbench.common.adapters.adapter import PWM, Adapter, RunningOperation
from kyberbench.common.adapters.slot import READ_LATENCY
from kyberbench.common.interfaces import InPlaceMultiplier, Operation
from kyberbench.common.streams.pipeline import delay, select


def copying_cycles(inner: InPlaceMultiplier, operation: Operation) -> int:
    """What the adapter adds to an operation: each operand goes in, and the result comes out."""
    passes = 3 if operation is PWM else 2
    return passes * inner.convention.words + inner.read_latency + READ_LATENCY + 2


class InPlaceAdapter(Adapter):
    """Transforms run in the inner slot 0."""

    def __init__(self, inner: InPlaceMultiplier) -> None:
        self._inner = inner
        super().__init__(inner.convention, inner.convention)
        self.expected_cycles = {
            op: inner.expected_cycles.get(op, 0) + copying_cycles(inner, op) for op in Operation
        }

    def _drive(self, m: Module, running: RunningOperation) -> None:
        m.submodules.inner = inner = self._inner
        index, second, fetches, fetched = running.fetch_index, Signal(), Signal(), Signal()
        is_last = index == running.last_index
        with m.If(fetches | inner.read_en):
            m.d.sync += index.eq(index + 1)
        with m.FSM():
            with m.State("idle"), m.If(self.start):
                m.d.sync += second.eq(0)
                m.next = "copy in"
            with m.State("copy in"):
                m.d.comb += fetches.eq(1)
                with m.If(is_last & (running.op == PWM) & ~second):
                    m.d.sync += second.eq(1)
                with m.Elif(is_last):
                    m.d.comb += fetched.eq(1)
                    m.next = "run"
            with m.State("run"), m.If(inner.done):
                m.next = "copy out"
            with m.State("copy out"):
                m.d.comb += inner.read_en.eq(1)
                with m.If(is_last):
                    m.next = "idle"
        m.d.comb += [
            inner.load_en.eq(delay(m, fetches, READ_LATENCY, reset=True)),
            inner.load_slot.eq(delay(m, second, READ_LATENCY)),
            inner.load_addr.eq(delay(m, index, READ_LATENCY)),
            inner.load_data.eq(select(running.slot | inner.load_slot, running.operands)),
            inner.start.eq(delay(m, fetched, READ_LATENCY + 1, reset=True)),
            inner.op.eq(running.op),
            inner.read_addr.eq(index),
            running.result_valid.eq(delay(m, inner.read_en, inner.read_latency, reset=True)),
            running.result.eq(inner.read_data),
        ]
