"""The unit that fills the multipliers' slots."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.common.interfaces import coefficients
from kyberbench.common.kem.control.counters import count_words
from kyberbench.common.kem.control.sequencer import step_signature
from kyberbench.common.kem.sequenced.addresses import AddressMap
from kyberbench.common.streams.pipeline import register


class Loader(wiring.Component):
    """Fills a multiplier's slot from the operand FIFO or, with `result`, from the unloader.

    A step with `fills_vacated` refills a slot that is still being read: it takes one word for each
    that the unloader reports as `vacated`. `awaits_result` tells the unloader that it may begin.
    """

    def __init__(self, engines: int, addresses: AddressMap) -> None:
        self.engines, self.addresses, self.words = engines, addresses, addresses.convention.words
        fields = {"engine": range(engines), "slot": 1, "result": 1, "fills_vacated": 1}
        step = data.StructLayout(fields | addresses.step_fields)
        word = coefficients(addresses.convention.lanes)
        super().__init__(
            {
                "control": In(step_signature(step)),
                "operand": In(stream.Signature(word)),
                "result": In(stream.Signature(word, always_ready=True)),
                "awaits_result": Out(1),
                "vacated": In(1),
                "en": Out(engines),
                "slot": Out(1),
                "addr": Out(range(self.words)),
                "data": Out(word),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        step = self.control.step
        vacant, has_vacant = Signal(range(2 * self.engines * self.words + 1)), Signal()
        takes = self.operand.ready & self.operand.valid
        fills = takes & step.fills_vacated
        with m.If(self.vacated != fills):
            m.d.sync += vacant.eq(vacant + Mux(self.vacated, 1, -1))
        m.d.sync += has_vacant.eq(self.vacated | (vacant[1:] != 0) | (has_vacant & ~fills))

        arrives = takes | self.result.valid
        index = count_words(m, self.control, self.words, arrives)
        word = Mux(self.result.valid, self.result.payload, self.operand.payload)
        m.d.sync += self.en.eq(Cat(arrives & (step.engine == n) for n in range(self.engines)))
        m.d.comb += [
            self.operand.ready.eq(
                self.control.active & ~step.result & (has_vacant | ~step.fills_vacated)
            ),
            self.awaits_result.eq(self.control.started & step.result),
            self.slot.eq(register(m, step.slot, name="slot")),
            self.addr.eq(register(m, self.addresses.lookup(m, index, step), name="addr")),
            self.data.eq(register(m, word, name="data")),
        ]
        return m
