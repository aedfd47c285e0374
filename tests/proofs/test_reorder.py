import pytest

from kyberbench.archs.ddf import DDF
from kyberbench.archs.mdc import MDC
from kyberbench.common.kem.dataflow.reorder import PortFormat, Reorder
from kyberbench.common.params import SCHEMES
from tests.proofs.internals import parts
from tests.proofs.mutants import mutant
from tests.proofs.reorder_specification import specify, starts_early
from tests.proofs.sby import broken_rules, prove, reach_covers

pytestmark = pytest.mark.proof


@pytest.mark.parametrize("gapless", [False, True], ids=["before", "after"])
@pytest.mark.parametrize("design", [MDC, DDF], ids=lambda design: design.name)
def test_the_reorders_around_a_transform_keep_their_rules_for_ever(design, gapless, tmp_path):
    used = parts(design.kem(SCHEMES["ml-kem-768"]), Reorder)
    chosen = {repr((r.source, r.sink, r.slots)): r for r in used if starts_early(r) == gapless}
    assert chosen
    for number, each in enumerate(chosen.values()):
        fresh = Reorder(each.source, each.sink, each.slots, each.style, gapless_input=gapless)
        prove(specify(fresh), tmp_path / str(number), depth=4)


@pytest.fixture
def small(monkeypatch):
    """Specifies a `Reorder` for polynomials of eight coefficients, which a short run can fill."""

    def build(variant, *, gapless):
        for each in (Reorder, variant):
            monkeypatch.setitem(each.elaborate.__globals__, "N", 8)
        natural, interleaved = list(range(8)), [0, 4, 1, 5, 2, 6, 3, 7]
        source, sink = PortFormat(2, [natural, interleaved]), PortFormat(4, [natural, natural])
        if not gapless:
            source, sink = sink, source
        return specify(variant(source, sink, 2, "block", gapless_input=gapless))

    return build


@pytest.mark.parametrize("gapless", [False, True])
def test_data_flows_through_the_reorder(gapless, small, tmp_path):
    reach_covers(small(Reorder, gapless=gapless), tmp_path, depth=14)


def test_a_reorder_that_reads_a_cycle_early_fails(small, tmp_path):
    spec = small(mutant(Reorder, "return 1 + max(", "return max("), gapless=True)
    assert broken_rules(spec, tmp_path, depth=12) == {"data_leaves_intact_and_in_order"}


def test_a_reorder_that_overwrites_a_slot_fails(small, tmp_path):
    spec = small(mutant(Reorder, "self.i.ready.eq(~full)", "self.i.ready.eq(1)"), gapless=False)
    assert broken_rules(spec, tmp_path, depth=14) == {"data_leaves_intact_and_in_order"}
