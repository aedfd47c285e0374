"""A sponge that absorbs into the state itself, with a choice of three states."""

from typing import Any

from amaranth.hdl import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.common.keccak.functions import (
    MAX_RATE_WORDS,
    MESSAGE_WORD,
    UNBOUNDED,
    last_state_word,
    padded,
)
from kyberbench.common.keccak.permutation import ROUNDS, STATE_WORD_BITS
from kyberbench.common.keccak.states import STATES
from kyberbench.common.streams.pipeline import delay, register, select


class Sponge(wiring.Component):
    """Computes SHA3-256, SHA3-512, SHAKE128 and SHAKE256, one message after another.

    Latency: a block takes 24 rounds of `round_cycles` (1, 6 or 30), and a cycle for each word in.
    A message takes two more. A block of output waits in a buffer, so the next permutation runs
    while the consumer reads it.

    `stop` ends an unbounded output and drops the rest. `permuting` is high during rounds.

    With `only_stop`, every output is unbounded. `o.ready` then doesn't reach the state machine.
    """

    i: In(stream.Signature(MESSAGE_WORD))
    o: Out(stream.Signature(STATE_WORD_BITS))
    stop: In(1)
    permuting: Out(1)

    def __init__(self, round_cycles: int = 1, *, only_stop: bool = False) -> None:
        if round_cycles not in STATES:
            raise ValueError(f"round_cycles must be one of {list(STATES)}, not {round_cycles}")
        self.round_cycles, self.only_stop = round_cycles, only_stop
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.state = state = STATES[self.round_cycles]()
        word, lane = self.i.payload, Signal(range(MAX_RATE_WORDS))
        rate_end, wanted = Signal.like(lane), Signal.like(word.squeeze)
        block_ends, squeezing, captures = Signal(), Signal(), Signal()
        is_full, stops = self._output(m, state.rate, captures, rate_end, wanted)

        m.d.comb += [state.lane.eq(lane), state.word.eq(padded(word))]
        with m.FSM():
            with m.State("clear"):
                m.d.comb += state.clear.eq(1)
                m.d.sync += [s.eq(0) for s in (lane, block_ends, squeezing, state.round)]
                m.next = "absorb"
            with m.State("absorb"):
                m.d.comb += [self.i.ready.eq(1), state.absorb.eq(self.i.valid)]
                with m.If(self.i.valid):
                    m.d.sync += [
                        rate_end.eq(last_state_word(word.function)),
                        wanted.eq(word.squeeze),
                    ]
                    m.d.sync += [lane.eq(lane + 1), block_ends.eq(lane + 1 == rate_end)]
                    with m.If(word.last):
                        m.d.sync += lane.eq(last_state_word(word.function))
                        m.next = "pad"
                    with m.Elif(block_ends):
                        m.next = "permute"
            with m.State("pad"):
                m.d.comb += [state.absorb.eq(1), state.word.eq(1 << STATE_WORD_BITS - 1)]
                m.d.sync += squeezing.eq(1)
                m.next = "permute"
            with m.State("permute"):
                m.d.comb += [state.permute.eq(1), self.permuting.eq(1)]
                m.d.sync += [lane.eq(0), block_ends.eq(0)]
                m.d.sync += state.round.eq(state.round + state.round_ends)
                with m.If(stops):
                    m.next = "clear"
                with m.Elif(state.round_ends & (state.round == ROUNDS - 1)):
                    m.d.sync += state.round.eq(0)
                    with m.If(squeezing):
                        m.next = "squeeze"
                    with m.Else():
                        m.next = "absorb"
            with m.State("squeeze"):
                with m.If(stops):
                    m.next = "clear"
                with m.Elif(~is_full):
                    m.d.comb += captures.eq(1)
                    m.next = "permute"
        return m

    def _output(
        self, m: Module, rate: Any, captures: Any, rate_end: Any, wanted: Any
    ) -> tuple[Any, Any]:
        """Drives `o`. Returns whether the buffer has words, and whether the output has ended."""
        loads = delay(m, captures, 1, name="loads", reset=True)
        block = register(m, rate, name="block", enable=loads)
        lane, is_full, stops = Signal.like(rate_end), Signal(), Signal()
        offers = ~self.o.valid | self.o.ready
        reads = is_full & offers
        m.d.comb += [
            self.o.payload.eq(register(m, select(lane, list(block)), name="word", enable=offers)),
            stops.eq(self.stop if self.only_stop else self.stop | (reads & (wanted == 1))),
        ]
        with m.If(offers):
            m.d.sync += self.o.valid.eq(is_full)
        with m.If(reads):
            m.d.sync += [lane.eq(lane + 1), is_full.eq(lane != rate_end)]
            m.d.sync += wanted.eq(wanted - (wanted != UNBOUNDED))
        with m.If(loads):
            m.d.sync += [lane.eq(0), is_full.eq(1)]
        with m.If(stops):
            m.d.sync += is_full.eq(0)
        with m.If(self.stop):
            m.d.sync += self.o.valid.eq(0)
        return is_full, stops
