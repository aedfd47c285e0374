"""The simulation of many traces, against Amaranth's own of one."""

from functools import partial

import numpy as np
import pytest
from amaranth.hdl import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from kyberbench.harness.leakage.bit_tests import MOMENTS
from kyberbench.harness.leakage.library import native_test, read_vector
from kyberbench.harness.leakage.net_probes import probe_every_net
from kyberbench.harness.leakage.parallel import (
    Condition,
    CopiesDiffer,
    ParallelSimulation,
    PublicRows,
    to_rows,
)
from kyberbench.harness.leakage.reader import TOP, logic_netlist
from kyberbench.harness.leakage.schedule import Schedule
from kyberbench.harness.leakage.sets import Sets
from kyberbench.harness.leakage.statistics import power_sums
from kyberbench.harness.netlist.emit import emit
from kyberbench.harness.tools.process import Deadline
from tests.harness.leakage.gadgets import mapped

CYCLES, COPIES = 60, 512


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

    def probed(self):
        """Beside these, the stored bits that a write changes count in the cycle of that write."""
        lines = [
            self.write.addr,
            self.write.en,
            self.write.data,
            self.direct.addr,
            self.direct.data,
        ]
        lines += [each for port in self.reads for each in (port.addr, port.en, port.data)]
        return [self.total, self.copy, *lines]


@pytest.fixture(scope="module")
def schedule():
    return Schedule(logic_netlist(emit(Mixed(), name=TOP), Deadline(300)))


@pytest.fixture(scope="module")
def inputs():
    """In some cycles, some bits are the same in all copies, which the simulator treats apart."""
    rng = np.random.default_rng(1)
    own = rng.integers(256, size=(CYCLES, COPIES, 2), dtype=np.uint8)
    is_shared = rng.choice(np.array([0, 0x1F, 0xF8, 0xFF], np.uint8), size=(CYCLES, 1, 2))
    return own & ~is_shared | own[:, :1] & is_shared


def run(schedule, inputs):
    """For each cycle and copy, the output and the toggles. Then the sets, and the sums' moments."""
    copies, outputs, toggles = ParallelSimulation(schedule, COPIES, lambda: None), [], []
    sets, nothing = Sets.drawn(COPIES, 200, np.random.default_rng(2)), to_rows(inputs[0, :, :0])
    with native_test(copies.library, "summed_trace") as summed:
        with copies.tracing([summed], sets.rows(), PublicRows(nothing, nothing), {}):
            for words in inputs:
                copies.write_copies("i", to_rows(words))
                copies.wait_for_any([], 1)
                bits = np.unpackbits(copies.read_copies("o"), axis=1, bitorder="little")
                outputs.append(2 ** np.arange(16) @ bits)
                toggles.append(np.unpackbits(copies.toggles(), axis=1, bitorder="little").sum(0))
        moments = read_vector(copies.library.read_moments, MOMENTS, summed)
    return np.array(outputs), np.array(toggles, int), sets, moments


def test_each_copy_has_the_outputs_and_toggles_of_a_simulation_of_its_own(
    schedule, inputs, simulate
):
    outputs, toggles, _, _ = run(schedule, inputs)
    expected = {}

    async def bench(single, copy, ctx):
        before, expected[copy] = None, []
        for cycle, words in enumerate(inputs):
            ctx.set(single.i, int.from_bytes(words[copy].tobytes(), "little"))
            assert ctx.get(single.o) == outputs[cycle, copy]
            now, stored = (
                list(map(ctx.get, single.probed())),
                list(map(ctx.get, single.memory.data)),
            )
            await ctx.tick()
            if before:
                pairs = zip(
                    [*before, *stored], [*now, *map(ctx.get, single.memory.data)], strict=True
                )
                expected[copy].append(sum((old ^ new).bit_count() for old, new in pairs))
            before = now

    for copy in (0, 77, COPIES - 1):
        simulate(single := Mixed(), partial(bench, single, copy))
    # A toggle that all copies have alike is not counted.
    for copy in (77, COPIES - 1):
        assert list(toggles[1:, copy] - toggles[1:, 0]) == list(
            np.subtract(expected[copy], expected[0])
        )


def test_the_summed_trace_has_the_moments_of_those_toggles(schedule, inputs):
    _, toggles, sets, moments = run(schedule, inputs)
    samples = sets.split(toggles) - moments["centre"][:, None, None]
    assert np.array_equal(moments["sums"], power_sums(samples))


@pytest.mark.end_to_end
@pytest.mark.parametrize("target", ["xc7", "ecp5", "asic"])
def test_a_mapped_netlist_has_the_outputs_of_its_rtl(schedule, inputs, target):
    netlist = probe_every_net(mapped(Mixed(), target), lambda name: False)
    # An ASIC's registers and memories start at random, so the first words fill them.
    filling = np.full((10, COPIES, 2), 0xC0, np.uint8)
    filling[:, :, 0] = 0b11000 + np.arange(10)[:, None] % 8
    outputs = []
    for each in (schedule, netlist.schedule):
        copies = ParallelSimulation(each, COPIES, lambda: None)
        outputs.append([])
        for cycle, words in enumerate([*filling, *inputs]):
            copies.write("rst", cycle < len(filling))
            copies.write_copies("i", to_rows(words))
            copies.wait_for_any([], 1)
            outputs[-1].append(copies.read_copies("o"))
    assert np.array_equal(*(each[len(filling) :] for each in outputs))


def test_copies_that_part_ways_are_noticed(schedule):
    copies = ParallelSimulation(schedule, COPIES, lambda: None)
    words = np.random.default_rng(2).integers(256, size=(COPIES, 2), dtype=np.uint8)
    copies.write_copies("i", to_rows(words))
    with pytest.raises(CopiesDiffer):
        copies.wait_for_any([Condition("o", 15, 1, 1)], 20)


def test_registers_and_ports_have_the_names_of_the_design(schedule):
    names = {probe.name for probe, _ in schedule.bits}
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

    probes = dict(
        each[:2] for each in logic_netlist(emit(Clocked(), name=TOP), Deadline(300)).probes
    )
    assert all(probes["words (read address)"]) and not any(probes["words (read port)"])
