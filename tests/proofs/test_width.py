import pytest
from amaranth.hdl import Mux, Signal

from kyberbench.common.params import COEFF_BITS
from kyberbench.common.streams.width import Narrower, Widener
from tests.proofs.mutants import mutant
from tests.proofs.sby import broken_rules, prove, reach_covers
from tests.proofs.scoreboard import Scoreboard
from tests.proofs.specification import Specification

pytestmark = pytest.mark.proof

NARROW_LANES = 4


def specify_widener(ratio, build=Widener):
    widener = build(NARROW_LANES, NARROW_LANES * ratio)
    spec = Specification(widener)
    board = Scoreboard(
        spec,
        item_bits=NARROW_LANES * COEFF_BITS,
        capacity=ratio * widener.latency,
        word_in=widener.i.payload,
        entering=widener.i.valid,
        word_out=widener.o.payload,
        offered=Mux(widener.o.valid, ratio, 0),
    )
    spec.rule("a_whole_word_leaves_at_once", widener.o.valid, when=board.held == ratio)
    if ratio > 1:
        counted = spec.inside["count"] + Mux(widener.o.valid, ratio, 0)
        spec.invariant("count_follows_the_words", counted == board.held)
        stored = board.item(widener.o.payload, ratio - board.held + board.ahead)
        spec.invariant("the_followed_word_is_stored", stored == board.value, when=board.following)
    return spec


def specify_narrower(ratio, build=Narrower):
    narrower = build(NARROW_LANES * ratio, NARROW_LANES)
    spec = Specification(narrower)
    board = Scoreboard(
        spec,
        item_bits=NARROW_LANES * COEFF_BITS,
        capacity=ratio * narrower.latency,
        word_in=narrower.i.payload,
        entering=Mux(narrower.i.valid, ratio, 0),
        word_out=narrower.o.payload,
        offered=narrower.o.valid,
    )
    pause = Signal(range(ratio))
    spec.m.d.sync += pause.eq(Mux(narrower.i.valid, ratio - 1, Mux(pause, pause - 1, 0)))
    spec.assume("words_come_far_enough_apart", pause == 0, when=narrower.i.valid)
    spec.rule("parts_leave_without_a_gap", narrower.o.valid, when=board.held != 0)
    if ratio > 1:
        spec.invariant("the_pause_lets_it_drain", board.held <= pause + 1)
        spec.invariant("pending_marks_the_parts", spec.inside["pending"] == (1 << board.held) - 1)
        stored = board.item(spec.inside["rest"], board.ahead)
        spec.invariant("the_followed_part_is_stored", stored == board.value, when=board.following)
        spec.cover("words_come_back_to_back", narrower.i.valid & narrower.o.valid)
    return spec


SPECIFY = {Widener: specify_widener, Narrower: specify_narrower}


@pytest.mark.parametrize("ratio", [1, 2, 4])
@pytest.mark.parametrize("converter", SPECIFY)
def test_a_converter_keeps_its_rules_for_ever(converter, ratio, tmp_path):
    prove(SPECIFY[converter](ratio), tmp_path, depth=1)


@pytest.mark.parametrize("converter", SPECIFY)
def test_data_flows_through_a_converter(converter, tmp_path):
    reach_covers(SPECIFY[converter](4), tmp_path, depth=6)


FAULTS = {
    "the_order_is_reversed": (
        Widener,
        "Cat(joined[len(word) :], word)",
        "Cat(word, joined)",
        "data_leaves_intact_and_in_order",
    ),
    "a_word_leaves_early": (
        Widener,
        "self.i.valid & count.all()",
        "count.all()",
        "only_input_is_output",
    ),
    "the_last_part_is_lost": (
        Narrower,
        "-1, pending[1:]",
        "-1, pending[2:]",
        "parts_leave_without_a_gap",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_broken_converter_fails(fault, tmp_path):
    converter, correct, broken, rule = FAULTS[fault]
    spec = SPECIFY[converter](4, mutant(converter, correct, broken))
    assert rule in broken_rules(spec, tmp_path, depth=8)
