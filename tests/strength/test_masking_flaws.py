"""The catalogue of flaws in `masked` is broad, and the leakage tests find and name each one."""

import re
from collections import Counter

import pytest

from kyberbench.archs.masked.kem import MaskedKem
from kyberbench.common.masking import shares
from kyberbench.common.params import SCHEMES
from kyberbench.harness.designs.core import Core
from kyberbench.harness.leakage.assessment import Subject
from kyberbench.harness.leakage.bit_tests import run_bit_test
from kyberbench.harness.leakage.glitch_tests import run_glitch_test
from kyberbench.harness.leakage.settings import Settings
from kyberbench.harness.model.leakage_records import MIN_TRACES
from kyberbench.harness.netlist.emit import emit, rtl_hash
from tests.strength.flaw_planting import edit_core
from tests.strength.masking_flaws import FLAWS, KINDS, TESTS

SCHEME = SCHEMES["ml-kem-512"]
# The arithmetic copies the share that the last command left, just before the key's unit reads one.
NAMED_SECOND = ("narrow-key-mask",)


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


@pytest.mark.parametrize(
    "flaw",
    [
        pytest.param(
            each, id=each.name, marks=pytest.mark.slow(seconds=150 if each.needs_glitches else 50)
        )
        for each in FLAWS
    ],
)
def test_a_flaw_is_found_and_its_earliest_leak_is_in_the_right_unit(monkeypatch, flaw):
    """With the default settings, but only the one test and kind of probe that should show it."""
    flaw.plant(monkeypatch)
    settings = Settings()
    subject = Subject(Core("masked", "kem", SCHEME.name), settings)
    for_bits = Settings(MIN_TRACES) if flaw.needs_glitches else settings
    (outcome, *_), timeline = run_bit_test(subject.gateware, subject.schedule, flaw.test, for_bits)
    if flaw.needs_glitches:
        outcome = run_glitch_test(subject.gateware, subject.probed(), settings, flaw.test, timeline)
    print(flaw.name, outcome.traces, outcome.max_t, *outcome.findings[:3], sep="\n  ")
    units = tuple(f"{unit}." for unit in flaw.units)
    is_right = [each.source.startswith(units) for each in outcome.findings]
    assert is_right[1 if flaw.name in NAMED_SECOND else 0]
