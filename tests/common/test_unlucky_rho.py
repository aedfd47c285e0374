"""No known rho needs more than four SHAKE blocks, so a sponge is made to waste many more."""

import random
from functools import partial

import pytest
from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.fifo import SyncFIFO

from kyberbench.archs import ddf, mdc
from kyberbench.common.keccak.functions import UNBOUNDED
from kyberbench.common.params import SCHEMES
from kyberbench.harness.sim.kem import KemSimulator, Pacing
from kyberbench.harness.tools.process import Deadline
from kyberbench.harness.vectors.kat import known_answers
from kyberbench.harness.verify.script import Trial, play

WASTED_WORDS = 20 * 21


class UnluckySponge(wiring.Component):
    """Puts twenty blocks of ones, all rejected, before each unbounded output."""

    def __init__(self, build):
        self.inner = build()
        super().__init__(self.inner.signature)

    def elaborate(self, platform):
        m = Module()
        m.submodules.inner = inner = self.inner
        m.submodules.lengths = lengths = SyncFIFO(width=len(self.i.payload.squeeze), depth=8)
        wiring.connect(m, wiring.flipped(self.i), inner.i)
        given = Signal(16)
        wastes = lengths.r_rdy & (lengths.r_data == UNBOUNDED) & (given < WASTED_WORDS)
        moves = self.o.valid & self.o.ready
        m.d.comb += [
            lengths.w_data.eq(self.i.payload.squeeze),
            lengths.w_en.eq(self.i.valid & self.i.ready & self.i.payload.last),
            lengths.r_en.eq(self.stop | (moves & (given + 1 == lengths.r_data))),
            self.o.valid.eq(inner.o.valid),
            self.o.payload.eq(Mux(wastes, -1, inner.o.payload)),
            inner.o.ready.eq(self.o.ready & ~wastes),
            inner.stop.eq(self.stop),
        ]
        m.d.sync += given.eq(Mux(lengths.r_en, 0, given + moves))
        return m


@pytest.mark.parametrize(
    ("module", "design", "sponge"),
    [
        pytest.param(mdc, mdc.MDC, "BufferedSponge", marks=pytest.mark.end_to_end),
        pytest.param(ddf, ddf.DDF, "CountingSponge", marks=pytest.mark.slow(seconds=45)),
    ],
    ids=["mdc", "ddf"],
)
def test_long_sampling_under_stalls_only_takes_longer(monkeypatch, module, design, sponge):
    scheme, rng = SCHEMES["ml-kem-1024"], random.Random(0)
    monkeypatch.setattr(module, sponge, partial(UnluckySponge, getattr(module, sponge)))
    simulator = KemSimulator(design.kem(scheme), Deadline(600))
    steps = known_answers(scheme)[0].steps()

    def pauses():
        return [rng.choice([0, 0, 0, 3, 200]) for _ in range(600)]

    trials = [Trial(step) for step in steps]
    trials += [Trial(step, pacing=Pacing(i=pauses(), o=pauses())) for step in steps]
    replies = play(simulator, trials, None)  # Raises at a wrong byte.
    assert min(reply.cycles for reply in replies) > scheme.k**2 * WASTED_WORDS
