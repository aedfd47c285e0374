"""The tests of single bits and of their sum, on small circuits whose leaks are known."""

import numpy as np
import pytest
from amaranth.hdl import Cat, Mux, Signal

from kyberbench.common.streams.storage import memory
from kyberbench.harness.leakage import bit_tests
from kyberbench.harness.leakage.bench import Acquisition
from kyberbench.harness.leakage.bit_tests import run_bit_test
from kyberbench.harness.leakage.settings import Settings
from tests.harness.leakage.gadgets import CLAIMS, CYCLES, Gadgets, scheduled, use_gadgets


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    use_gadgets(monkeypatch)
    monkeypatch.setattr(bit_tests, "MOST_COPIES", 1024)


def run(build, traces=256, **settings):
    return run_bit_test(CLAIMS, scheduled(Gadgets(build)), "key", Settings(traces, **settings))


def found(outcome):
    return [(each.source, each.cycle, each.detail) for each in outcome.findings]


def sound(g):
    """The shares move side by side, with new masks in every cycle."""
    for name, share in (("c", g.a), ("d", g.b)):
        g.hold(name, Mux(g.cycle > 100, share ^ g.fresh[:16], 0))


def broken(g):
    joined = g.a ^ g.b
    g.hold("noise", g.fresh[0].replicate(1000))
    g.hold("held", Cat(g.fresh[1], joined[0] ^ joined[1]), g.at(100))
    g.hold("in_turns", Mux(g.at(110), g.a[2], g.b[2]))
    g.m.submodules.words = words = memory(1, 4, "distributed")
    write, read = words.write_port(), words.read_port()
    data = Mux(g.at(120), g.a[3], g.at(130) & g.b[3])
    g.m.d.comb += [write.en.eq(g.at(120) | g.at(130)), write.data.eq(data), read.addr.eq(1)]
    g.hold("word", read.data)
    g.hold("joined_again", joined[4], g.at(140))


BROKEN = [
    ("held", 101, "the value of bit 1"),
    ("in_turns", 111, "the transition of bit 0"),
    ("words (contents)", 130, "the transition of bit 0"),
    ("joined_again", 141, "the value of bit 0"),
]


def test_each_kind_of_leak_is_named_with_its_cycle_however_much_else_switches():
    bits, summed, _ = run(broken, 10_000).outcomes
    assert found(bits) == BROKEN
    assert not summed.findings
    assert bits.traces == 512 and all(each.traces_to_leak <= 256 for each in bits.findings)


def test_cycles_that_do_not_fit_the_table_are_traced_again(monkeypatch):
    monkeypatch.setattr(bit_tests, "TABLE_MEBIBYTES", 0)  # It then holds one cycle at a time.
    assert found(run(broken).outcomes[0]) == BROKEN[:1]
    bits = run(sound, 512).outcomes[0]
    assert bits.traces == 512 and not bits.findings and min(bits.curve[90:]) > 0


@pytest.mark.parametrize("seed", range(5))
def test_a_sound_circuit_leaks_at_the_second_order_only(seed):
    bits, first, second = run(sound, 1000, seed=seed).outcomes
    assert not bits.findings and not first.findings
    assert 3 < bits.max_t < bits.threshold and bits.samples == CYCLES
    assert second.findings[0].source in "abcd"


@pytest.mark.parametrize("seed", range(5))
def test_fixed_against_fixed_shows_nothing_even_of_a_broken_circuit(seed):
    outcomes = run(broken, 512, seed=seed, is_control=True).outcomes
    assert not any(each.findings for each in outcomes) and outcomes[0].max_t > 2


def test_the_smallest_bias_is_found_and_a_third_of_it_is_not():
    def biased(g):
        """One in 1/2 + 1/16 of the fixed traces."""
        joined, is_unmasked = g.a[0] ^ g.b[0], g.fresh[1:4].all()
        g.hold("biased", Mux(is_unmasked, joined, g.fresh[0]), g.at(100))

    few, enough = (run(biased, traces).outcomes[0] for traces in (900, 12000))
    assert few.smallest_bias > 3 / 16 and not few.findings
    assert found(enough) == [("biased", 101, "the value of bit 0")]
    assert 1000 < enough.traces < 12000


def test_a_peak_that_fresh_traces_do_not_show_is_no_leak(monkeypatch):
    batch = Acquisition.batch

    def without_a_leak_when_confirming(self, doing, size, tests=(), watchers=()):
        self._settings = Settings(is_control=bool(watchers))
        return batch(self, doing, size, tests, watchers)

    monkeypatch.setattr(Acquisition, "batch", without_a_leak_when_confirming)
    bits = run(broken).outcomes[0]
    assert bits.max_t > bits.threshold and not bits.findings


def moves(g):
    """The secret passes two registers on its way in, and part of it waits in a buffer."""
    g.hold("second", g.hold("first", g.secret))
    buffer = g.hold("buffer", g.secret[8:12], g.starts | g.at(210))
    read = g.hold("read", Mux(g.at(200), buffer[1:], 0))
    share = Signal(3, name="share", attrs={"keep": 1})
    g.m.d.sync += share.eq(Mux(g.starts, g.fresh, share ^ read))


def moves_too_often(g):
    moves(g)
    joined = g.a ^ g.b
    g.hold("joined_during_input", Mux(g.at(80), ~joined[0], 0))
    g.hold("read_again", Mux(g.at(290), joined[9], 0))
    g.hold("never_erased", g.secret[12], g.starts)


@pytest.fixture
def long_input(monkeypatch):
    monkeypatch.setattr("tests.harness.leakage.gadgets.LOADED", 90)
    monkeypatch.setattr("tests.harness.leakage.gadgets.CYCLES", 400)


def places(build):
    return [each[:2] for each in found(run(build).outcomes[0])]


def test_a_secret_input_is_left_out_until_it_has_been_split(long_input):
    assert places(moves) == []
    leaks = [("joined_during_input", 81), ("read_again", 291), ("never_erased", 383)]
    assert places(moves_too_often) == leaks


def test_a_public_output_is_left_out_wherever_it_is(monkeypatch, long_input):
    use_gadgets(monkeypatch, outputs=slice(1))
    assert [name for name, _ in places(moves_too_often)] == ["read_again", "never_erased"]


def test_a_core_gets_new_entropy_only_when_it_says_that_it_takes_it():
    def understates(g):
        g.m.d.comb += g.entropy_taken.eq(g.at(200))
        g.hold("remasked", g.a[0] ^ g.entropy[0], g.at(100))

    (bits, *_), timeline = run(understates)
    assert found(bits)[0][:2] == ("remasked", 101) and timeline.trace.entropy_bits == 64


def test_the_same_seed_gives_the_same_outcomes():
    first, again, other = (run(sound, seed=seed).outcomes for seed in (1, 1, 2))
    assert first == again and not np.array_equal(first[0].curve, other[0].curve)
