"""The stage: all the cores, their twiddles, and the multiplexers around them."""

from collections.abc import Sequence
from itertools import product
from typing import Any

from amaranth.hdl import Cat, Const, Elaboratable, Module, Mux, Signal, Value
from amaranth.lib import data

from kyberbench.archs.scalable.butterfly_core import ButterflyCore
from kyberbench.archs.scalable.fanout import copies
from kyberbench.archs.scalable.geometry import Geometry
from kyberbench.archs.scalable.schedule import Schedule
from kyberbench.common.arith.twiddles import LAYERS
from kyberbench.common.interfaces import coefficients
from kyberbench.common.params import COEFF_BITS
from kyberbench.common.streams.pipeline import delay, register, wire
from kyberbench.common.streams.rom import rom

CORES_A_SELECT = 2


class Stage(Elaboratable):
    """The array of butterfly cores, which transforms one row of a bank in each cycle.

        operands | order the blocks, pair the columns, cores, spread | order by side, results

    Ports:
        `schedule` starts a transform and addresses the banks. `operands` and `results` are rows,
        laid out as a bank's row port is.

    Latency:
        The results come `geometry.latency` - 1 cycles after their operands. The cycles that the
        cores don't need go to registers at the bars above.
    """

    def __init__(self, geometry: Geometry) -> None:
        self.geometry, self.schedule = geometry, Schedule(geometry)
        columns = range(2 * geometry.cores)
        self.operands = [Signal(COEFF_BITS, name="operand") for _ in columns]
        self.results = [Signal(COEFF_BITS, name="result") for _ in columns]

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.schedule = schedule = self.schedule
        geometry, width = self.geometry, self.geometry.width
        cores = [ButterflyCore(pipelined=geometry.latency > 2) for _ in range(geometry.cores)]
        spare = geometry.latency - 1 - cores[0].latency
        before = min(spare, 1)

        step = delay(m, schedule.step, before, name="step")
        twiddles = self._twiddles(m, register(m, step, name="step"))
        groups = width // CORES_A_SELECT
        inverse = copies(m, step.inverse, groups, name="inverse")
        was_inverse = [delay(m, each, cores[0].latency, name="was_inverse") for each in inverse]
        swaps_in = copies(m, delay(m, schedule.fetch.swapped, before), groups, name="swaps_in")
        swaps_out = copies(m, schedule.store.swapped, groups, name="swaps_out")

        for team in range(geometry.teams):
            columns = slice(2 * width * team, 2 * width * (team + 1))
            row = [delay(m, each, before, name="fetched") for each in self.operands[columns]]
            row = self._swap(m, row, swaps_in)
            forward: dict[int, Value] = {}  # by column
            backward: dict[int, Value] = {}
            for n, core in enumerate(cores[width * team :][:width]):
                m.submodules[f"core{width * team + n}"] = core
                adjacent, apart = geometry.columns(True, n), geometry.columns(False, n)
                direction = inverse[n // CORES_A_SELECT]
                m.d.comb += [core.inverse.eq(direction), core.w.eq(twiddles[n])]
                for port, gs, ct in zip((core.a, core.b), adjacent, apart, strict=True):
                    m.d.comb += port.eq(Mux(direction, row[gs], row[ct]))
                forward.update(zip(adjacent, core.result, strict=True))
                backward.update(zip(apart, core.result, strict=True))
            row = [
                Mux(was_inverse[n // 2 // CORES_A_SELECT], backward[n], forward[n])
                for n in range(2 * width)
            ]
            row = [delay(m, each, spare - before, name="spread") for each in row]
            row = self._swap(m, row, swaps_out)
            m.d.comb += [a.eq(b) for a, b in zip(self.results[columns], row, strict=True)]
        return m

    def _swap(self, m: Module, row: list[Value], selects: Sequence[Value]) -> list[Value]:
        """Exchanges a row's two blocks while `selects` are high. A single row never needs that."""
        width = self.geometry.width
        if self.geometry.depth == 1:
            return row
        return [
            wire(m, Mux(selects[n % width // CORES_A_SELECT], row[n ^ width], own), name="ordered")
            for n, own in enumerate(row)
        ]

    def _twiddles(self, m: Module, step: data.View) -> data.View:
        geometry, word = self.geometry, coefficients(self.geometry.width)
        table = [
            Const.cast(word.const(geometry.twiddles(inverse, layer, row))).value
            for layer, row, inverse in product(range(LAYERS), range(geometry.depth), (False, True))
        ]
        return word(rom(m, Cat(step.inverse, step.row, step.layer), table, word.size))
