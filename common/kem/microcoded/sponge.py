"""The four SHA-3 functions on the sliced state, a nibble at a time."""

from typing import Any

from amaranth.hdl import Const, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.common.keccak.functions import Function, domain_byte, last_state_word
from kyberbench.common.keccak.permutation import ROUNDS
from kyberbench.common.kem.microcoded.state import (
    NIBBLE_BITS,
    PASS_CYCLES,
    STATE_WORD_NIBBLES,
    Action,
    SlicedState,
)
from kyberbench.common.streams.fifo import Fifo
from kyberbench.common.streams.pipeline import delay, register

_OUTPUT_NIBBLES = 8


class SlicedSponge(wiring.Component):
    """Hashes one message after another, and squeezes each until the next begins.

    Ports:
    - A message begins when `absorbing` rises, which drops all output. It ends when that falls.
    - `function` is taken in the `PASS_CYCLES` cycles after the rise, and must be right in the last.
    - `i` and `o` carry the low nibble of each byte first. `permuting` is high during rounds.

    Latency: a permutation is 25 passes, or 500 cycles. A message first takes a pass to clear the
    state, and each nibble in or out takes a cycle.

    Limits: a message is whole bytes, and may not end exactly one byte short of a block.
    """

    absorbing: In(1)
    function: In(Function)
    i: In(stream.Signature(NIBBLE_BITS))
    o: Out(stream.Signature(NIBBLE_BITS))
    permuting: Out(1)

    def __init__(self, state: SlicedState | None = None, *, pads: bool = True) -> None:
        """Of two sponges that each hash a share of a message, only one `pads` it."""
        self._state, self._pads = state or SlicedState(), pads
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.state = state = self._state
        m.submodules.output = output = Fifo(
            NIBBLE_BITS, _OUTPUT_NIBBLES, in_flight=state.latency, style="distributed"
        )
        wiring.connect(m, output.o, wiring.flipped(self.o))

        cycle, index = Signal(range(PASS_CYCLES)), Signal.like(state.index)
        function, is_open, squeezes, steps = Signal(Function), Signal(), Signal(), Signal()
        pass_ends = delay(m, cycle == PASS_CYCLES - 2, 1, name="pass_ends", reset=True)
        state_word_ends = state.nibble == STATE_WORD_NIBBLES - 1
        # A state word takes many cycles, so this can be one late.
        is_last_state_word = register(
            m, index == last_state_word(function.as_value()), name="is_last_lane"
        )
        domain = domain_byte(function) if self._pads else Const(0, 2 * NIBBLE_BITS)
        last_nibble = self._pads << NIBBLE_BITS - 1
        m.d.comb += [
            state.nibble.eq(cycle),
            state.index.eq(index),
            output.i.valid.eq(delay(m, squeezes, state.latency, name="squeezed", reset=True)),
            output.i.payload.eq(state.squeezed),
            output.flush.eq(is_open),
        ]

        with m.If(steps):
            m.d.sync += cycle.eq((cycle + 1)[: len(state.nibble)])
            with m.If(state_word_ends):
                m.d.sync += index.eq(Mux(is_last_state_word, 0, index + 1))

        def runs_pass(action: Any) -> None:
            m.d.comb += state.action.eq(action)
            m.d.sync += cycle.eq(Mux(pass_ends, 0, cycle + 1))

        def starts_next_message() -> None:
            with m.If(self.absorbing & ~is_open):
                m.d.sync += [cycle.eq(0), index.eq(0), is_open.eq(1)]
                m.next = "restart"

        with m.FSM():
            with m.State("squeeze"):
                m.d.comb += [squeezes.eq(output.room), steps.eq(output.room)]
                with m.If(steps & state_word_ends & is_last_state_word):
                    m.next = "theta"
                starts_next_message()
            with m.State("restart"):  # Lets `pass_ends` of an abandoned pass go by.
                m.next = "clear"
            with m.State("clear"):
                runs_pass(Action.CLEAR)
                m.d.sync += function.eq(self.function)
                with m.If(pass_ends):
                    m.next = "absorb"
            with m.State("absorb"):
                m.d.comb += [
                    self.i.ready.eq(1),
                    steps.eq(self.i.valid),
                    state.action.eq(Mux(self.i.valid, Action.ABSORB, Action.KEEP)),
                    state.data.eq(self.i.payload),
                ]
                with m.If(steps & state_word_ends & is_last_state_word):
                    m.next = "theta"
                with m.Elif(~self.absorbing):
                    m.next = "domain"
            with m.State("domain"):
                m.d.comb += [
                    steps.eq(1),
                    state.action.eq(Action.ABSORB),
                    state.data.eq(domain.word_select(cycle[0], NIBBLE_BITS)),
                ]
                with m.If(cycle[0]):
                    m.d.sync += [
                        cycle.eq(STATE_WORD_NIBBLES - 1),
                        index.eq(last_state_word(function.as_value())),
                    ]
                    m.next = "pad"
            with m.State("pad"):
                m.d.comb += [state.action.eq(Action.ABSORB), state.data.eq(last_nibble)]
                m.d.sync += [cycle.eq(0), index.eq(0), is_open.eq(0)]
                m.next = "theta"
            with m.State("theta"):
                runs_pass(Action.THETA)
                m.d.comb += [self.permuting.eq(1), state.ends_pass.eq(pass_ends)]
                with m.If(pass_ends):
                    m.next = "rounds"
                starts_next_message()
            with m.State("rounds"):
                is_last = index == ROUNDS - 1
                runs_pass(Mux(is_last, Action.LAST_ROUND, Action.ROUND))
                m.d.comb += [self.permuting.eq(1), state.ends_pass.eq(pass_ends)]
                with m.If(pass_ends):
                    m.d.sync += index.eq(Mux(is_last, 0, index + 1))
                    with m.If(is_last & is_open):
                        m.next = "absorb"
                    with m.Elif(is_last):
                        m.next = "squeeze"
                starts_next_message()
        return m
