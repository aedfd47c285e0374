"""The catalogue of flaws in `masked` is as broad as it must be, and each flaw reaches the RTL."""

import re
from collections import Counter

import pytest

from kyberbench.archs.masked.kem import MaskedKem
from kyberbench.common.masking import shares
from kyberbench.common.params import SCHEMES
from kyberbench.harness.netlist.emit import emit, rtl_hash
from tests.strength.flaw_planting import edit_core
from tests.strength.masking_flaws import FLAWS, KINDS, TESTS

SCHEME = SCHEMES["ml-kem-512"]


def test_the_catalogue_covers_every_kind_and_test():
    names, kinds = {flaw.name for flaw in FLAWS}, Counter(flaw.kind for flaw in FLAWS)
    assert len(names) == len(FLAWS) == 44
    assert all(re.fullmatch(r"[a-z]+(-[a-z]+)+", name) for name in names)
    assert set(kinds) == set(KINDS) and len(kinds) >= 8 and min(kinds.values()) >= 4
    assert {flaw.test for flaw in FLAWS} == set(TESTS)
    assert all(flaw.units and flaw.reason for flaw in FLAWS)
    assert sum(flaw.needs_glitches for flaw in FLAWS) <= 12  # Each of those costs a synthesis.


@pytest.mark.parametrize(
    "edit",
    [
        lambda core: core.unit("mover.absent"),
        lambda core: core.unit("key").signal("absent"),
        lambda core: core.unit("key").feed("absent", None),
        lambda core: core.unit("mover.verdict").replace(shares, "and_share", "absent", None),
        lambda core: core.during("absent"),
        lambda core: core.edit_instructions(lambda each: False, absent=0),
    ],
)
def test_an_edit_that_matches_nothing_raises(monkeypatch, edit):
    edit_core(monkeypatch, edit)
    with pytest.raises((LookupError, AttributeError), match="absent"):
        MaskedKem(SCHEME).elaborate(None)


@pytest.mark.slow(seconds=90)
def test_each_flaw_changes_the_rtl_in_its_own_way(monkeypatch):
    def current_hash():
        return rtl_hash(emit(MaskedKem(SCHEME), name="masked"))

    seen = {current_hash(): "no flaw"}
    with monkeypatch.context() as patch:
        # Merely reaching the units must change nothing, or any flaw would pass.
        units = {unit for flaw in FLAWS for unit in flaw.units}
        edit_core(patch, lambda core: [core.unit(unit).m for unit in sorted(units)])
        assert current_hash() in seen
    for flaw in FLAWS:
        with monkeypatch.context() as patch:
            flaw.plant(patch)
            assert seen.setdefault(current_hash(), flaw.name) == flaw.name
