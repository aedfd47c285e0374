import gc
from pathlib import Path
from random import Random
from runpy import run_path

import pytest
from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib.memory import Memory

from kyberbench.common.adapters import adapt, kem_around
from kyberbench.common.adapters.in_place import InPlaceAdapter, copying_cycles
from kyberbench.common.adapters.slot import Cut, choose_banks
from kyberbench.common.interfaces import Convention, InPlaceMultiplier, Operation
from kyberbench.common.kem.sequenced.kem import SequencedKem
from kyberbench.common.params import COEFF_BITS, SCHEMES, N
from kyberbench.common.streams.pipeline import delay
from kyberbench.common.streams.rom import rom
from kyberbench.harness.designs.orders import ORDERS
from kyberbench.harness.designs.registry import find_design
from kyberbench.harness.gate import check_kem, check_multiplier
from kyberbench.harness.sim.kem import KemSimulator
from kyberbench.harness.sim.pins import PinSimulator
from kyberbench.harness.tools.process import Deadline
from kyberbench.harness.vectors.kat import known_answers
from kyberbench.harness.verify.in_place_session import Session
from kyberbench.harness.verify.polynomials import random_poly
from kyberbench.harness.verify.script import Trial, play

NTT, INTT, PWM = Operation
NATURAL, REVERSED, PAIRS, EVEN_ODD = ORDERS.values()
TIMEOUT = 1800
OneMac = run_path(Path(__file__).parents[3] / "examples/amaranth/one_mac.py")["OneMac"]


def shuffled(seed):
    return tuple(Random(seed).sample(range(N), N))


class Reordered(InPlaceMultiplier):
    """The example behind any lanes and orders. It copies a coefficient a cycle."""

    def __init__(self, lanes, order, ntt_order):
        super().__init__(Convention(lanes, order, ntt_order, {INTT: 128}), read_latency=1)
        self.expected_cycles = OneMac.expected_cycles

    def elaborate(self, platform):
        m, convention = Module(), self.convention
        m.submodules.inner = inner = OneMac()
        m.submodules.words = words = Memory(
            shape=convention.lanes * COEFF_BITS, depth=2 * convention.words, init=[]
        )
        write, read = words.write_port(granularity=COEFF_BITS), words.read_port(domain="comb")
        op, slot, place, copies_out = Signal(2), Signal(), Signal(9), Signal()
        bits = convention.lanes.bit_length() - 1
        plain = Mux(copies_out, op == INTT.value, op == NTT.value)
        index = rom(m, Cat(place[:8], plain), convention.ntt_order + convention.order, 8)
        stored = delay(m, Cat(place[:8], slot), 1)
        m.d.sync += [self.read_data.eq(read.data), self.done.eq(0)]
        m.d.comb += [
            read.addr.eq(Cat(self.read_addr, self.read_slot)),
            write.en.eq(self.load_en.replicate(convention.lanes)),
            write.addr.eq(Cat(self.load_addr, self.load_slot)),
            write.data.eq(self.load_data),
            inner.load_addr.eq(index),
            inner.load_slot.eq(place[8]),
            inner.load_data.eq(read.data.word_select(place[:bits], COEFF_BITS)),
            inner.read_addr.eq(index),
            inner.read_slot.eq(slot),
            inner.op.eq(op),
            inner.slot.eq(slot),
        ]
        with m.If(delay(m, copies_out, 1, reset=True)):
            m.d.comb += [
                write.en.eq(1 << stored[:bits]),
                write.addr.eq(stored[bits:]),
                write.data.eq(inner.read_data.as_value().replicate(convention.lanes)),
            ]
        with m.FSM():
            with m.State("idle"), m.If(self.start):
                m.d.sync += [op.eq(self.op), slot.eq(self.slot & (self.op != PWM)), place.eq(0)]
                m.next = "in"
            with m.State("in"):
                m.d.comb += [read.addr.eq(place[bits:]), inner.load_en.eq(1)]
                m.d.sync += place.eq(place + 1)
                with m.If(place.all()):
                    m.next = "start"
            with m.State("start"):
                m.d.comb += inner.start.eq(1)
                m.next = "run"
            with m.State("run"), m.If(inner.done):
                m.next = "out"
            with m.State("out"):
                m.d.comb += copies_out.eq(1)
                m.d.sync += place.eq(place + 1)
                with m.If(place == N - 1):
                    m.d.sync += self.done.eq(1)
                    m.next = "idle"
        return m


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow(seconds=90))


def built_in(name):
    return lambda: find_design(name).multiplier()


MULTIPLIERS = {
    "two word orders": lambda: Reordered(2, PAIRS, NATURAL),
    "one word order": lambda: Reordered(1, REVERSED, REVERSED),
    "mixed lanes": lambda: Reordered(4, NATURAL, REVERSED),
    "irregular": lambda: Reordered(2, shuffled(1), shuffled(2)),
    "64 lanes": lambda: Reordered(64, NATURAL, NATURAL),
    "256 lanes": lambda: Reordered(256, NATURAL, NATURAL),
    "mdc": built_in("mdc"),
    "ddf": built_in("ddf"),
}


@pytest.mark.parametrize("lanes", [1, 2, 8, 32, 128])
def test_no_word_needs_a_bank_twice(lanes):
    for orders in ([NATURAL], [NATURAL, REVERSED], [EVEN_ODD, PAIRS], [shuffled(3), shuffled(4)]):
        cuts = [Cut(min(lanes, 32), NATURAL), *(Cut(lanes, order) for order in orders)]
        bank_of = choose_banks(cuts)
        for cut in cuts:
            assert all(len({bank_of[n] for n in word}) == cut.lanes for word in cut.words)
        if orders[0] == NATURAL and lanes <= 8:
            assert max(bank_of) + 1 == lanes


@pytest.mark.filterwarnings("ignore::amaranth.hdl.UnusedElaboratable")
@pytest.mark.parametrize("name", MULTIPLIERS)
def test_only_orders_that_keep_words_whole_go_without_an_adapter(name):
    multiplier = MULTIPLIERS[name]()
    assert (adapt(multiplier) is multiplier) == ("word order" in name)
    if "word order" not in name:
        with pytest.raises(ValueError, match="kem_around takes any other"):
            SequencedKem(SCHEMES["kyber-512"], MULTIPLIERS[name])
    del multiplier
    gc.collect()


@pytest.mark.parametrize("name", ["irregular", slow("mixed lanes"), slow("64 lanes")])
def test_in_place_adapter_passes_the_gate_in_the_stated_cycles(name):
    inner = MULTIPLIERS[name]()
    adapted = check_multiplier(InPlaceAdapter(inner), timeout=TIMEOUT)
    copying = 3 * N + 2  # Within `Reordered`.
    assert adapted.ntt_cycles == 3585 + copying + copying_cycles(inner, NTT)
    assert adapted.pwm_cycles == 897 + copying + copying_cycles(inner, PWM)


@pytest.mark.slow(seconds=60)
def test_a_polynomial_in_one_word_is_adapted():
    """One product, because the whole gate takes minutes at this width."""
    adapter = adapt(MULTIPLIERS["256 lanes"]())
    session = Session(adapter, PinSimulator(adapter, Deadline(TIMEOUT)), seed=1)
    for slot in (0, 1):
        session.load(slot, random_poly(session.random))
    for operation, slot in ((NTT, 1), (PWM, 0), (INTT, 0)):
        session.run(operation, slot)
        session.read(slot, operation.name, operation)
    assert len(session.run_and_check(None)) == 3


@pytest.mark.parametrize("name", [pytest.param("mdc", marks=pytest.mark.end_to_end), slow("ddf")])
def test_streaming_adapter_passes_the_gate_in_the_stated_cycles(name):
    adapted = check_multiplier(adapt(MULTIPLIERS[name]()), timeout=TIMEOUT)
    alone = check_multiplier(MULTIPLIERS[name](), timeout=TIMEOUT)
    assert adapted.ntt_cycles - alone.ntt_latency == 9


@pytest.mark.parametrize(
    "name",
    [
        pytest.param("two word orders", marks=pytest.mark.end_to_end),
        *map(slow, ["one word order", "mixed lanes", "64 lanes", "ddf"]),
    ],
)
def test_kem_around_it_gives_the_known_answers(name):
    scheme = SCHEMES["ml-kem-512"]
    core = kem_around(MULTIPLIERS[name])(scheme)
    trials = [Trial(step) for kat in known_answers(scheme)[:2] for step in kat.steps()]
    assert len(play(KemSimulator(core, Deadline(TIMEOUT)), trials)) == 8


@pytest.mark.slow(seconds=120)
def test_kem_with_several_adapted_engines_passes_the_gate():
    core = kem_around(MULTIPLIERS["mdc"], engines=4)(SCHEMES["kyber-512"])
    assert check_kem(core, timeout=TIMEOUT).kat_cases == 100
