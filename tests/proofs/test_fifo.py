import pytest
from amaranth.hdl import Mux, Signal

from kyberbench.common.streams.fifo import Fifo
from tests.proofs.fifo_contents import FifoContents
from tests.proofs.mutants import mutant
from tests.proofs.sby import broken_rules, prove, reach_covers
from tests.proofs.scoreboard import Scoreboard, offer_is_kept
from tests.proofs.specification import Specification

pytestmark = pytest.mark.proof


def specify(width, depth, in_flight, build=Fifo):
    fifo = build(width, depth, in_flight=in_flight, style="block")
    spec = Specification(fifo)
    board = Scoreboard(
        spec,
        item_bits=width,
        capacity=depth + 1,
        word_in=fifo.i.payload,
        entering=fifo.i.valid,
        word_out=fifo.o.payload,
        offered=fifo.o.valid,
        taken=fifo.o.ready,
        flush=fifo.flush,
    )
    held = board.held

    # Most producers heed `room`. Those of the vector and the running sum count their words instead.
    grace = Signal(range(in_flight + 1))
    allowed = Mux(fifo.room, in_flight + 1, grace)
    spec.m.d.sync += grace.eq(Mux(allowed, allowed - 1, 0))
    spec.assume("the_producer_stops_in_time", (allowed != 0) | (held < depth), when=fifo.i.valid)

    offer_is_kept(spec, fifo.o, fifo.flush)
    spec.rule("empty_is_true", fifo.empty == (held == 0))
    withholds = (held != 0) & ~fifo.o.valid
    spec.rule("a_word_is_offered_in_time", ~withholds, when=spec.previous(withholds, "withheld"))
    had_room = spec.previous(held < depth - in_flight - 1, "had_room")
    spec.rule("room_returns", fifo.room, when=had_room)

    words = FifoContents(spec, spec.inside, depth, fifo.o.valid, still_to_come=allowed)
    spec.invariant("level_counts_the_words", words.level + fifo.o.valid == held)
    spec.invariant(
        "the_followed_word_is_stored",
        words.at(board.ahead) == board.value,
        when=board.following & (board.ahead >= fifo.o.valid),
    )

    was_full = Signal()
    spec.m.d.sync += was_full.eq((was_full | (held == depth + 1)) & ~fifo.flush)
    spec.cover("it_fills_and_drains", was_full & fifo.empty)
    spec.cover("a_flush_drops_words", fifo.flush & fifo.i.valid & (held > 1))
    return spec


SMALL = [(4, 3, 0), (4, 4, 1), (4, 5, 2)]
# Pairs of `depth` and `in_flight` in the designs, each with its widest word. docs/proofs.md lists
# those that are left out.
USED = [
    (76, 16, 2),
    (48, 16, 6),
    (24, 32, 12),
    (48, 32, 13),
    (48, 64, 0),
    (192, 64, 7),
    (48, 128, 0),
    (48, 192, 0),
    (12, 192, 6),
    (48, 256, 0),
    (48, 256, 6),
    (24, 384, 0),
    (6, 384, 6),
    (24, 512, 0),
    (48, 512, 6),
    (96, 512, 7),
]


@pytest.mark.parametrize(("width", "depth", "in_flight"), SMALL + USED)
def test_the_fifo_keeps_its_rules_for_ever(width, depth, in_flight, tmp_path):
    prove(specify(width, depth, in_flight), tmp_path, depth=1)


def test_data_flows_through_the_fifo(tmp_path):
    reach_covers(specify(4, 5, 2), tmp_path, depth=16)


FAULTS = {
    "room_falls_late": (
        "self.in_flight - 1)",
        "self.in_flight)",
        "data_leaves_intact_and_in_order",
    ),
    "room_never_rises": ("level < self.depth - self.in_flight - 1", "0", "room_returns"),
    "a_stall_is_ignored": (
        "stored | (self.o.valid & ~self.o.ready)",
        "stored",
        "an_offer_is_kept_until_taken",
    ),
    "the_head_leaves_the_ring": (
        "next_index(read.addr, self.depth)",
        "read.addr + 1",
        "data_leaves_intact_and_in_order",
    ),
    "a_flush_keeps_the_output": ("stored, self.o.valid)]", "stored)]", "reset_and_flush_empty_it"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_broken_fifo_fails(fault, tmp_path):
    correct, broken, rule = FAULTS[fault]
    spec = specify(4, 3, 0, mutant(Fifo, correct, broken))
    assert rule in broken_rules(spec, tmp_path, depth=12)


def test_a_fifo_that_needs_the_old_word_of_a_collision_fails_only_if_that_is_undefined(tmp_path):
    # While it is full, this one rewrites its oldest word with itself, even as it reads that word.
    rewrites = mutant(
        Fifo,
        "write.en.eq(push),\n            write.data.eq(self.i.payload),",
        "write.en.eq(push | (level == self.depth)),"
        "write.data.eq(Mux(push, self.i.payload, (old := words.read_port(domain='comb')).data)),"
        "old.addr.eq(write.addr),",
    )
    defined = specify(4, 3, 0, rewrites)
    assert not broken_rules(defined, tmp_path / "defined", depth=8, undefined_collisions=False)
    undefined = specify(4, 3, 0, rewrites)
    assert broken_rules(undefined, tmp_path, depth=8) == {"data_leaves_intact_and_in_order"}
