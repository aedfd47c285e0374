"""The simulation of many traces, against Amaranth's own of one."""

import numpy as np
import pytest
from amaranth.hdl import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from kyberbench.harness.leakage.parallel import (
    COPIES,
    Condition,
    CopiesDiffer,
    ParallelSimulation,
    to_rows,
)
from kyberbench.harness.leakage.reader import TOP, logic_netlist
from kyberbench.harness.leakage.schedule import Schedule
from kyberbench.harness.netlist.emit import emit
from kyberbench.harness.tools.process import Deadline

CYCLES = 60


class Mixed(wiring.Component):
    """Has each kind of memory port, and an address that differs from copy to copy."""

    i: In(16)
    o: Out(16)

    def __init__(self):
        super().__init__()
        self.memory = Memory(shape=6, depth=8, init=[5, 9, 63])
        self.write = self.memory.write_port(granularity=3)
        self.reads = self.memory.read_port(), self.memory.read_port(transparent_for=[self.write])
        self.direct = self.memory.read_port(domain="comb")
        self.total, self.copy = Signal(16, init=77, name="total"), Signal(16, name="copy")

    def elaborate(self, platform):
        m, i = Module(), self.i
        m.submodules.words = self.memory
        m.d.comb += [self.write.addr.eq(i), self.write.en.eq(i[3:]), self.write.data.eq(i[5:])]
        for n, port in enumerate(self.reads):
            m.d.comb += [port.addr.eq(i[11 + n :]), port.en.eq(i[15 - n])]
        m.d.comb += [self.direct.addr.eq(self.total), self.o.eq(self.copy ^ self.direct.data)]
        with m.If(i[0] | i[7]):
            m.d.sync += self.total.eq(self.total - self.reads[0].data * self.reads[1].data)
        m.d.sync += self.copy.eq(self.total)
        return m

    def counted(self):
        """What toggles at an edge, and what is counted as it was just before the edge."""
        state = [self.total, self.copy, *(port.data for port in self.reads), *self.memory.data]
        ports = [
            self.write.addr,
            self.write.en,
            self.write.data,
            self.direct.addr,
            self.direct.data,
        ]
        return state, ports + [each for port in self.reads for each in (port.addr, port.en)]


@pytest.fixture(scope="module")
def schedule():
    return Schedule(logic_netlist(emit(Mixed(), name=TOP), Deadline(300)))


@pytest.mark.parametrize("copy", [0, 77, COPIES - 1])
def test_a_copy_has_the_outputs_and_toggles_of_a_simulation_of_its_own(schedule, simulate, copy):
    inputs = np.random.default_rng(1).integers(256, size=(CYCLES, COPIES, 2), dtype=np.uint8)
    copies, traces = (
        ParallelSimulation(schedule, Deadline(300)),
        np.zeros((COPIES, CYCLES), np.int16),
    )
    copies.record(traces, watched=[20])
    outputs = []
    for words in inputs:
        copies.write_copies("i", to_rows(words))
        copies.wait_for_any([], 1)
        bits = copies.read_copies("o")[:, copy // 8] >> copy % 8 & 1
        outputs.append(sum(int(bit) << n for n, bit in enumerate(bits)))
    assert np.array_equal(copies.snapshots[20].toggles.sum(0), traces[:, 20])

    async def bench(ctx):
        state, ports = single.counted()
        before = [*map(ctx.get, state), *[0] * len(ports)]
        for cycle, words in enumerate(inputs):
            ctx.set(single.i, int.from_bytes(words[copy].tobytes(), "little"))
            assert ctx.get(single.o) == outputs[cycle]
            at_ports = list(map(ctx.get, ports))
            await ctx.tick()
            after = [*map(ctx.get, state), *at_ports]
            toggles = sum((old ^ new).bit_count() for old, new in zip(before, after, strict=True))
            assert traces[copy, cycle] == toggles
            before = after

    simulate(single := Mixed(), bench)


def test_copies_that_part_ways_are_noticed(schedule):
    copies = ParallelSimulation(schedule, Deadline(300))
    words = np.random.default_rng(2).integers(256, size=(COPIES, 2), dtype=np.uint8)
    copies.write_copies("i", to_rows(words))
    with pytest.raises(CopiesDiffer):
        copies.wait_for_any([Condition("o", 15, 1, 1)], 20)


def test_registers_and_ports_have_the_names_of_the_design(schedule):
    names = {name for name, _ in schedule.counted}
    assert {"total", "copy", "words (write port)", "words (read port)", "words (contents)"} <= names


def test_a_read_that_only_feeds_a_register_shows_no_word_while_that_is_disabled():
    class Clocked(Mixed):
        def elaborate(self, platform):
            m = Module()
            m.submodules.words = self.memory
            m.d.comb += [self.direct.addr.eq(self.i), self.o.eq(self.copy)]
            m.d.comb += self.write.en.eq(self.i[14])
            with m.If(self.i[15]):
                m.d.sync += self.copy.eq(self.direct.data)
            return m

    registers = logic_netlist(emit(Clocked(), name=TOP), Deadline(300)).registers
    (port,) = (each for each in registers if each.is_probe and each.name == "words (read port)")
    assert len(port.state) == 3  # Its address.
