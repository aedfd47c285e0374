"""The multiplier of Yaman, Mert, Öztürk and Savaş: 1, 4 or 16 butterflies on block RAM.

    banks -> trade -> butterflies -> trade back -> banks
                         ^
                    twiddle ROM

With B butterflies a transform takes 7 x 128 / B cycles and a pointwise product 5 x 128 / B, plus
the pipeline's depth. A butterfly costs one DSP and four RAMs.

Sixteen butterflies finish a layer in eight cycles, so each stage of their pipeline makes the next
layer wait. They get a short pipeline; the smaller sizes get a longer one and a faster clock.
"""

from typing import Any

from amaranth.hdl import Module, Mux, Value

from kyberbench.archs.serial_bram.banks import Banks
from kyberbench.archs.serial_bram.layout import Layout
from kyberbench.archs.serial_bram.schedule import POINTWISE, Schedule
from kyberbench.common.arith.butterfly import Butterfly, Mode
from kyberbench.common.arith.dadda import DaddaReducer
from kyberbench.common.interfaces import Convention, InPlaceMultiplier, Operation, coefficients
from kyberbench.common.streams.pipeline import delay, register
from kyberbench.common.streams.rom import block_rom

SIZES = (1, 4, 16)


class SerialBramMultiplier(InPlaceMultiplier):
    """An in-place multiplier whose butterflies work through block RAM, one layer at a time."""

    def __init__(self, butterflies: int) -> None:
        if butterflies not in SIZES:
            raise ValueError(f"butterflies must be one of {SIZES}, not {butterflies!r}")
        self.butterflies = butterflies
        self.expected_cycles = {
            op: (5 if op is Operation.PWM else 7) * 128 // butterflies + 12 for op in Operation
        }
        super().__init__(
            Convention(lanes=max(butterflies, 2)),
            read_latency=Banks.read_latency,
            background_io=True,
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        layout = Layout(self.butterflies)
        deep, trading = self.butterflies < 16, self.butterflies > 1
        m.submodules.banks = banks = Banks(
            layout, self.convention.lanes, register_rams=deep, register_operands=trading
        )
        reducer = DaddaReducer(latency=2 if deep else 1)
        units = [Butterfly(reducer, split_adders=deep) for _ in range(self.butterflies)]

        # These count from the cycle in which the schedule issues a step. RAMs are read in cycle 1.
        operands_at = banks.fetch_latency
        results_at = operands_at + units[0].latency
        written_at = results_at + (deep and trading)
        m.submodules.schedule = schedule = Schedule(layout, layout.waits(turnaround=written_at))

        def control(value: Any, cycles: int) -> Any:
            return delay(m, value, cycles, name="control", reset=True)

        for port in ("load_en", "load_slot", "load_addr", "load_data", "read_slot", "read_addr"):
            m.d.comb += getattr(banks, port).eq(getattr(self, port))
        m.d.comb += [
            self.read_data.eq(banks.read_data),
            schedule.start.eq(self.start),
            schedule.op.eq(self.op),
            schedule.slot.eq(self.slot),
            banks.fetch.eq(schedule.pair),
            banks.fetch_slots.eq(schedule.fetch_slots),
            banks.fetch_rams.eq(schedule.fetch_rams),
            banks.store.eq(delay(m, schedule.pair, written_at - 1, name="store")),
            banks.store_rams.eq(control(schedule.store_rams, written_at - 1)),
            # Port accesses after `done` are registered, so they reach the RAMs after the last
            # write.
            self.done.eq(control(schedule.last, written_at - 1)),
        ]

        m.submodules.twiddles = rom = block_rom(coefficients(layout.columns), layout.twiddle_rom())
        lookup = rom.read_port()
        m.d.comb += lookup.addr.eq(delay(m, schedule.twiddle_addr, operands_at - 2))
        twiddles = register(m, lookup.data, name="twiddles")

        pointwise, inverse = (schedule.operation == op for op in (Operation.PWM, Operation.INTT))
        by_gamma = control(schedule.by_gamma, operands_at)
        by_operand = control(pointwise & ~schedule.by_gamma, operands_at)
        trades = control(schedule.trades, operands_at)
        operands = trade(banks.operands, trades)
        for column, (unit, (first, second)) in enumerate(zip(units, operands, strict=True)):
            m.submodules[f"butterfly{column}"] = unit
            first_product = delay(m, unit.product, len(POINTWISE) - 1 - unit.product_latency)
            m.d.comb += [
                unit.mode.eq(Mux(pointwise, Mode.PAIR_SUM, Mux(inverse, Mode.GS, Mode.CT))),
                unit.a.eq(first),
                unit.b.eq(Mux(by_gamma, first_product, second)),
                unit.w.eq(Mux(by_operand, banks.operands[column][0], twiddles[column])),
            ]

        results = [(unit.even, unit.odd) for unit in units]
        for column, pair in enumerate(trade(results, control(trades, units[0].latency))):
            for port, result in zip(banks.results[column], pair, strict=True):
                m.d.comb += port.eq(delay(m, result, written_at - results_at, name="result"))
        return m


def trade(pairs: Any, trades: Value) -> list[list[Value]]:
    """Swap coefficients between the columns that differ in the one bit set in `trades`, if any.

    The lower column gives its second for the upper one's first. Doing so twice undoes it.
    """
    traded = [list(pair) for pair in pairs]
    for column, pair in enumerate(traded):
        for bit in range(len(trades)):
            upper = column >> bit & 1
            pair[1 - upper] = Mux(trades[bit], pairs[column ^ 1 << bit][upper], pair[1 - upper])
    return traded
