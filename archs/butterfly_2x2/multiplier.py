"""The 2x2 butterfly multiplier: two layers a pass, on words of four coefficients.

    NTT:      slot -> transposer -> two columns -> slot
    inverse:  slot -> two columns -> transposer -> slot
    product:  both slots -> two columns -> slot 0

A transform takes four passes of 64 cycles, with a pause between them, and a pointwise product 128
cycles, each plus the pipeline's depth. It costs four DSPs, two RAMs and a ROM.

The product of two pairs takes four multiplications, one on each butterfly. With p = (a0 - a1) b0,

    c0 = p + (b0 + b1 gamma) a1        c1 = -p + (b0 + b1) a0
"""

from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Value

from kyberbench.archs.butterfly_2x2 import passes
from kyberbench.archs.butterfly_2x2.butterfly_array import ButterflyArray
from kyberbench.archs.butterfly_2x2.passes import LANES, PASSES, WORDS
from kyberbench.archs.butterfly_2x2.schedule import Schedule
from kyberbench.archs.butterfly_2x2.slots import Slots
from kyberbench.archs.butterfly_2x2.transposer import Transposer
from kyberbench.common.arith.k2red import K2Reducer
from kyberbench.common.arith.modular import at_least, sub_mod
from kyberbench.common.interfaces import Convention, InPlaceMultiplier, Operation, coefficients
from kyberbench.common.params import COEFF_BITS, Q
from kyberbench.common.streams.pipeline import delay, register, select
from kyberbench.common.streams.rom import block_rom

NTT, INTT, PWM = Operation
REDUCER = K2Reducer()

# These latencies count from the cycle in which the schedule issues a step.
SOURCE_AT = Slots.fetch_latency + 1
OPERANDS_AT = {NTT: SOURCE_AT + Transposer.latency + 1, INTT: SOURCE_AT + 1, PWM: SOURCE_AT + 2}
# Cycles from counting a step to its twiddles. There are registers on the address, in the ROM, after
# the ROM and after the multiplexers.
TWIDDLE_LATENCY = 4
# A pass's 4th read needs the previous pass's 49th write, or its 16th read the 61st write. So passes
# can run back to back if a word is written within this many cycles of its step.
MAX_GAPLESS_DEPTH = 19


class Butterfly2x2Multiplier(InPlaceMultiplier):
    """An in-place multiplier with four butterflies, which does two NTT layers in each pass."""

    def __init__(self) -> None:
        self._square = ButterflyArray(REDUCER)
        column = self._square.column_latency
        depth = {op: at + 2 * column + 1 for op, at in OPERANDS_AT.items()}
        depth[INTT] += Transposer.latency
        # The gap also keeps words that bypass a column from catching up with the previous pass.
        gap = max(depth[NTT] - MAX_GAPLESS_DEPTH, depth[INTT] - MAX_GAPLESS_DEPTH, column)
        self._schedule = Schedule(gap)
        transform = PASSES * WORDS + (PASSES - 1) * gap
        self.expected_cycles = {
            NTT: transform + depth[NTT] - column,
            INTT: transform + depth[INTT],
            PWM: 2 * WORDS + depth[PWM],
        }
        super().__init__(
            Convention(lanes=LANES, factors={PWM: REDUCER.factor}),
            read_latency=Slots.read_latency,
            background_io=True,
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.schedule = schedule = self._schedule
        m.submodules.square = square = self._square
        m.submodules.slots = slots = Slots()
        m.submodules.transposer = transposer = Transposer()
        forward, inverse, pointwise = schedule.forward, schedule.inverse, schedule.pointwise

        for port in ("load_en", "load_slot", "load_addr", "load_data", "read_slot", "read_addr"):
            m.d.comb += getattr(slots, port).eq(getattr(self, port))
        target = Cat(~schedule.target, schedule.target)
        m.d.comb += [
            self.read_data.eq(slots.read_data),
            schedule.start.eq(self.start),
            schedule.op.eq(self.op),
            schedule.slot.eq(self.slot),
            square.inverse.eq(inverse),
            square.pointwise.eq(pointwise),
            slots.fetch_slots.eq(Mux(schedule.valid, target | pointwise << 1, 0)),
            slots.fetch_addr.eq(
                passes.address(schedule.step, strided=forward, pointwise=pointwise, writing=False)
            ),
        ]

        source = self._source(m, slots.fetched)
        pairs = register(m, source, name="pairs")
        self._feed_operands(m, source, pairs, transposer.o)
        self._feed_twiddles(m, pairs)
        result, result_is_next = self._result(m)

        fetched = delay_control(m, schedule.valid, SOURCE_AT)
        storing = Mux(inverse, transposer.leaving, result_is_next)
        stored, last = schedule.count(m, storing)
        m.d.comb += [
            transposer.i.eq(Mux(inverse, result, source)),
            transposer.valid.eq(
                Mux(inverse, delay_control(m, result_is_next, 1), fetched & forward)
            ),
            slots.result.eq(Mux(inverse, transposer.o, result)),
            slots.store_slots.eq(Mux(storing, target, 0)),
            slots.store_addr.eq(
                passes.address(stored, strided=inverse, pointwise=pointwise, writing=True)
            ),
        ]
        m.d.sync += self.done.eq(last)
        return m

    def _source(self, m: Module, fetched: Any) -> Any:
        """Returns the fetched word or, in a product, one pair from each slot: a0, a1, b0, b1."""
        schedule = self._schedule
        second_pair = delay_control(m, schedule.step[0], Slots.fetch_latency - 1)
        halves = []
        for half in (0, 1):
            slot = Mux(schedule.pointwise, half, schedule.target)
            crossed = schedule.pointwise & (second_pair != half)
            own = select(register(m, slot), [word[2 * half :][:2] for word in fetched])
            halves.append(Mux(register(m, crossed), fetched[half][2 - 2 * half :][:2], own))
        return coefficients(LANES)(register(m, Cat(halves), name="source"))

    def _feed_operands(self, m: Module, source: Any, pairs: Any, transposed: Any) -> None:
        """Drives the butterflies' operands. `pairs` is `source` delayed to line up with a0 - a1."""
        schedule, square = self._schedule, self._square
        a0, a1, b0, b1 = source
        difference = register(m, sub_mod(a0, a1), name="difference")
        total = register(m, b0 + b1, name="total")
        total = (total + Mux(at_least(total, Q), (1 << COEFF_BITS) - Q, 0))[:COEFF_BITS]

        # The inverse takes the lower layer first, unless there is none.
        crossed = schedule.inverse & ~delay_control(m, schedule.bypass, SOURCE_AT - 1)
        choice = register(m, Cat(crossed | schedule.pointwise, ~schedule.inverse), name="choice")
        pointwise = Cat(Const(0, COEFF_BITS), pairs[2], difference, pairs[3])
        operands = select(choice, [source, swap_middle_lanes(source), transposed, pointwise])
        m.d.comb += [
            square.i.eq(register(m, operands, name="operands")),
            square.factor.eq(register(m, total, name="total")),
        ]

    def _feed_twiddles(self, m: Module, pairs: Any) -> None:
        schedule, square = self._schedule, self._square
        inverse, pointwise = schedule.inverse, schedule.pointwise
        table = [[REDUCER.prescale(w) for w in word] for word in passes.twiddle_table()]
        m.submodules.twiddles = rom = block_rom(coefficients(3), table)
        lookup = rom.read_port()

        needed_at = {**OPERANDS_AT, INTT: OPERANDS_AT[INTT] + square.twiddle_lag}
        step, _ = schedule.count(m, self._ahead(m, schedule.valid, needed_at, TWIDDLE_LATENCY))
        address = passes.twiddle_address(step, inverse=inverse, pointwise=pointwise)
        m.d.comb += lookup.addr.eq(register(m, address, name="twiddle_addr"))

        first, second, third = register(m, lookup.data, name="constants")
        second_pair = pointwise & delay_control(m, step[0], TWIDDLE_LATENCY - 2)
        a0, a1, b0, _ = pairs
        w = Cat(
            Mux(pointwise, b0, first),
            Mux(register(m, inverse | second_pair), second, first),
            Mux(pointwise, a1, Mux(inverse, third, second)),
            Mux(pointwise, a0, third),
        )
        m.d.comb += square.w.eq(register(m, w, name="w"))

    def _result(self, m: Module) -> tuple[Any, Value]:
        """Returns the result word in natural lane order, and its valid flag, a cycle early."""
        schedule, square = self._schedule, self._square
        column = square.column_latency
        kinds = Cat(schedule.bypass, schedule.valid & ~schedule.bypass)
        bypasses, continues = delay_control(m, self._ahead(m, kinds, OPERANDS_AT, 1), column)
        finishes = delay_control(m, continues, column)

        # A word of products is complete in its second step, which overwrites what the first wrote.
        pair = Cat(square.o[0], square.o[2])
        products = Cat(register(m, pair, name="first_pair"), pair)
        choice = Cat(schedule.inverse | bypasses, schedule.pointwise | bypasses)
        words = [square.o, swap_middle_lanes(square.o), products, square.halfway]
        result = register(m, select(register(m, choice, name="choice"), words), name="result")
        return result, delay_control(m, bypasses | finishes, 1)

    def _ahead(self, m: Module, value: Value, times: dict[Operation, int], lead: int) -> Any:
        """Delays the schedule's `value` to `lead` cycles before `times[running operation]`."""
        taps = {op: delay_control(m, value, at - lead - 1) for op, at in times.items()}
        schedule = self._schedule
        tap = Mux(schedule.pointwise, taps[PWM], Mux(schedule.inverse, taps[INTT], taps[NTT]))
        return delay_control(m, tap, 1)


def delay_control(m: Module, value: Any, cycles: int) -> Any:
    return delay(m, value, cycles, name="control", reset=True)


def swap_middle_lanes(word: Any) -> Value:
    """Swap lanes 1 and 2, and with them the layers that the columns work on."""
    return Cat(word[0], word[2], word[1], word[3])
