"""The order in which a transform visits its rows."""

from itertools import product
from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.archs.scalable.geometry import Geometry
from kyberbench.common.arith.twiddles import LAYERS
from kyberbench.common.streams.pipeline import delay, select


class Schedule(wiring.Component):
    """Counts a transform's cycles, and names the row that is read in each.

    In a layer's first half the even rows are read and then the odd ones. In its second half the
    pipeline drains.

    Ports:
        `start` begins a transform, with `slot` and `inverse`. `step` describes the next cycle's
        read. `fetch` names its blocks, and `store` those that the next cycle writes.

    Latency:
        The first row is read in the cycle after `start`. `done` comes `cycles` after `start`.

    Limits:
        A `start` must wait for the cycle after `done`. The last rows are still under way then.
    """

    def __init__(self, geometry: Geometry) -> None:
        self.geometry = geometry
        self.cycles = LAYERS * geometry.period - 1
        flags = {"valid": 1, "slot": 1, "odd": 1}
        step = {"inverse": 1, "layer": range(LAYERS), "row": range(geometry.depth)}
        blocks = data.ArrayLayout(range(2 * geometry.depth), 2)  # by side
        access = data.StructLayout({**flags, "blocks": blocks, "swapped": 1})
        super().__init__(
            {
                "start": In(1),
                "slot": In(1),
                "inverse": In(1),
                "done": Out(1),
                "step": Out(data.StructLayout({**flags, **step})),
                "fetch": Out(access),
                "store": Out(access),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        step, geometry = self.step, self.geometry
        # `count` is the number of the next cycle's read, from zero.
        count, running = Signal(range(self.cycles + 1)), Signal()
        with m.If(self.done):
            m.d.sync += [count.eq(0), running.eq(0)]
        with m.Elif(self.start | running):
            m.d.sync += [count.eq(count + 1), running.eq(1)]
        m.d.sync += self.done.eq(count == self.cycles - 1)

        before = delay(m, step, 1, name="before", reset=True)
        drains = Signal()
        odd = step.odd if geometry.teams == 1 else Cat()
        m.d.comb += [
            Cat(step.row, odd, drains, step.layer).eq(count),
            step.valid.eq((self.start | running) & ~drains),
            step.slot.eq(Mux(self.start, self.slot, before.slot)),
            step.inverse.eq(Mux(self.start, self.inverse, before.inverse)),
        ]
        landing = delay(m, before, geometry.latency - 2, name="landing", reset=True)
        self._locate(m, self.fetch, step, adjacent=step.inverse)
        self._locate(m, self.store, landing, adjacent=~landing.inverse)
        return m

    def _locate(self, m: Module, access: data.View, step: data.View, *, adjacent: Value) -> None:
        """Drives `access`. A row is `swapped` if its first block is of side 1."""
        geometry, table = self.geometry, []
        for is_adjacent, row in product((False, True), range(geometry.depth)):
            blocks = geometry.blocks(is_adjacent, row)
            by_side = access.blocks.shape().const(sorted(blocks, key=geometry.side))
            table.append(Cat(by_side, Const(geometry.side(blocks[0]), 1)))
        m.d.comb += [
            access.valid.eq(step.valid),
            access.slot.eq(step.slot),
            access.odd.eq(step.odd),
            Cat(access.blocks, access.swapped).eq(select(Cat(step.row, adjacent), table)),
        ]
