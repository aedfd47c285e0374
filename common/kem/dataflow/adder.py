"""The unit that adds up the terms of a polynomial before it is encoded."""

from typing import Any

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.common.arith.modular import add_mod
from kyberbench.common.interfaces import coefficients
from kyberbench.common.kem.control.counters import count_words, sink_is_waiting
from kyberbench.common.kem.control.sequencer import step_signature
from kyberbench.common.kem.dataflow.producers import NOISE_BITS, expand_noise
from kyberbench.common.params import N
from kyberbench.common.streams.join import join
from kyberbench.common.streams.pipeline import delay, one_of, register


class Adder(wiring.Component):
    """Adds up to three polynomials: a stage's result, noise, and a product row or decoded one.

    The encoder can't be stalled, so a step first waits for a pulse on `encoder_awaits`.
    """

    def __init__(self, stages: int, lanes: int) -> None:
        self.lanes = lanes
        step = data.StructLayout({"stage": stages, "noise": 1, "row": 1, "decoded": 1})
        words = stream.Signature(coefficients(lanes))
        super().__init__(
            {
                "control": In(step_signature(step)),
                "stages": In(words).array(stages),
                "noise": In(stream.Signature(data.ArrayLayout(NOISE_BITS, lanes))),
                "row": In(words),
                "decoded": In(words),
                "encoder_awaits": In(1),
                "o": Out(stream.Signature(coefficients(lanes), always_ready=True)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        step = self.control.step
        results = list(zip(step.stage, self.stages, strict=True))
        others = [(step.row, self.row), (step.decoded, self.decoded)]
        allowed = self.control.active & sink_is_waiting(m, self.encoder_awaits, self.control.finish)
        adds = join(m, allowed, [*results, *others, (step.noise, self.noise)])
        count_words(m, self.control, N // self.lanes, adds)

        x, y = (Signal(coefficients(self.lanes), name=name, reset_less=True) for name in "xy")
        noise = Signal.like(self.noise.payload, reset_less=True)
        m.d.sync += [
            x.eq(one_of((used, each.payload) for used, each in results)),
            y.eq(one_of((used, each.payload) for used, each in others)),
            noise.eq(Mux(step.noise, self.noise.payload, 0)),
        ]
        for lane, total in enumerate(self.o.payload):
            partial = register(m, add_mod(x[lane], y[lane]), name="partial")
            small = register(m, expand_noise(m, noise[lane]), name="small")
            m.d.comb += total.eq(register(m, add_mod(partial, small), name="total"))
        m.d.comb += self.o.valid.eq(delay(m, adds, 3, reset=True))
        return m
