"""What the adapters share: two slots of their own, behind natural-order in-place ports."""

from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Module, Mux, Signal

from kyberbench.common.adapters.slot import READ_LATENCY, Cut, Slot
from kyberbench.common.interfaces import NATURAL_ORDER, Convention, InPlaceMultiplier, Operation
from kyberbench.common.kem.sequenced.addresses import MAX_LANES
from kyberbench.common.streams.pipeline import delay, register, select

NTT, INTT, PWM = Operation


@dataclass(frozen=True)
class RunningOperation:
    """The operation in hand, from the cycle after `start`. A subclass drives the last four."""

    op: Any
    slot: Any  # 0 in PWM
    operands: list[Any]  # by slot: the word at `fetch_index`, `READ_LATENCY` advances later
    last_index: Any
    fetch_index: Signal
    advance: Signal
    result_valid: Signal
    result: Signal


class Adapter(InPlaceMultiplier):
    """Passes a slot through another multiplier for each operation, a word of that one's a cycle.

    Factors are not corrected but declared, because the KEM removes them as it unloads.
    """

    def __init__(self, transform: Convention, pointwise: Convention) -> None:
        lanes = min(max(transform.lanes, pointwise.lanes), MAX_LANES)
        plain, transformed = (
            Cut(transform.lanes, order) for order in (transform.order, transform.ntt_order)
        )
        paired = Cut(pointwise.lanes, pointwise.ntt_order)
        # By operation.
        self._sources, self._results = [plain, transformed, paired], [transformed, plain, paired]
        self._cuts = list(dict.fromkeys([Cut(lanes, NATURAL_ORDER), *self._sources]))
        factors = {op: (pointwise if op is PWM else transform).factor(op) for op in Operation}
        super().__init__(
            Convention(lanes, factors=factors), read_latency=READ_LATENCY, background_io=True
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        slots = m.submodules.slot0, m.submodules.slot1 = Slot(self._cuts), Slot(self._cuts)
        op = register(m, self.op, name="job_op", enable=self.start)
        longest = max(len(cut.words) for cut in self._sources)
        running = RunningOperation(
            op=op,
            slot=register(m, self.slot & (self.op != PWM), name="job_slot", enable=self.start),
            operands=[slot.read_data.as_value() for slot in slots],
            last_index=select(op, [len(cut.words) - 1 for cut in self._sources]),
            fetch_index=Signal(range(longest), name="fetch_index"),
            advance=Signal(init=1, name="advance"),
            result_valid=Signal(name="result_valid"),
            result=Signal(slots[0].write_data.shape().size, name="result"),
        )
        self._drive(m, running)

        busy, store_index = Signal(), Signal(range(longest))
        stores = busy & running.result_valid
        stored = Signal()
        m.d.sync += stored.eq(0)
        m.d.comb += self.done.eq(self._end(m, running, stored))
        with m.If(self.start):
            m.d.sync += [busy.eq(1), store_index.eq(0)]
        with m.Elif(stores):
            m.d.sync += store_index.eq(store_index + 1)
            with m.If(store_index == running.last_index):
                m.d.sync += [busy.eq(0), stored.eq(1)]

        source_cut, result_cut = (
            select(op, [self._cuts.index(cut) for cut in cuts])
            for cuts in (self._sources, self._results)
        )
        for number, slot in enumerate(slots):
            with m.If(busy & ((running.slot == number) | (op == PWM))):
                m.d.comb += [
                    slot.advance.eq(running.advance),
                    slot.read_place.cut.eq(source_cut),
                    slot.read_place.index.eq(running.fetch_index),
                    slot.write_en.eq(stores & (running.slot == number)),
                    slot.write_place.cut.eq(result_cut),
                    slot.write_place.index.eq(store_index),
                    slot.write_data.eq(running.result),
                ]
            with m.Else():
                m.d.comb += [
                    slot.advance.eq(1),
                    slot.read_place.index.eq(self.read_addr),
                    slot.write_en.eq(self.load_en & (self.load_slot == number)),
                    slot.write_place.index.eq(self.load_addr),
                    slot.write_data.eq(self.load_data.as_value()),
                ]
        read_slot = delay(m, self.read_slot, READ_LATENCY, name="read_slot")
        m.d.comb += self.read_data.eq(Mux(read_slot, running.operands[1], running.operands[0]))
        return m

    def _end(self, m: Module, running: RunningOperation, stored: Any) -> Any:
        """`done`, from the pulse that follows the result's last word."""
        return stored

    def _drive(self, m: Module, running: RunningOperation) -> None:
        """Feeds the operands to the multiplier, and gives the words of its result in turn."""
        raise NotImplementedError
