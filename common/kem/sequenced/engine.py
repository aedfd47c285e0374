"""Wraps an in-place multiplier so that a sequencer can drive it."""

from typing import Any

from amaranth.hdl import Module
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In

from kyberbench.common.interfaces import InPlaceMultiplier, Operation
from kyberbench.common.kem.control.sequencer import step_signature


class Engine(wiring.Component):
    """Runs one multiplier operation in each step. The loader and unloader drive the data ports."""

    control: In(step_signature(data.StructLayout({"op": Operation, "slot": 1})))

    def __init__(self, multiplier: InPlaceMultiplier) -> None:
        self.multiplier = multiplier
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.multiplier = multiplier = self.multiplier
        m.d.comb += [
            multiplier.start.eq(self.control.started),
            multiplier.op.eq(self.control.step.op),
            multiplier.slot.eq(self.control.step.slot),
            self.control.finish.eq(multiplier.done & self.control.active),
        ]
        return m
