"""The catalogue of flaws in `masked` is broad, and the leakage tests find and name each one."""

import re
from collections import Counter
from itertools import compress

import pytest

from kyberbench.archs.masked.kem import MaskedKem
from kyberbench.common.masking import shares
from kyberbench.common.params import SCHEMES
from kyberbench.harness.designs.core import Core
from kyberbench.harness.leakage.assessment import Subject
from kyberbench.harness.leakage.bit_tests import run_bit_test
from kyberbench.harness.leakage.glitch_tests import run_glitch_test
from kyberbench.harness.leakage.settings import Settings
from kyberbench.harness.netlist.emit import emit, rtl_hash
from tests.strength.flaw_planting import edit_core
from tests.strength.masking_flaws import FLAWS, KINDS, TESTS

SCHEME = SCHEMES["ml-kem-512"]
# The arithmetic copies the share that the last command left, just before the key's unit reads one.
NAMED_SECOND = ("narrow-key-mask",)
COLUMNS = "Planted", "Found", "Through glitches only", "Earliest signal in the right unit"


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


def search(flaw):
    """The kind of probe that shows the flaw, and whether each finding is in one of its units.

    The settings are the default ones, but only the test that should show the flaw is run.
    """
    settings, probes = Settings(), "bits"
    subject = Subject(Core("masked", "kem", SCHEME.name), settings)
    (outcome, *_), timeline = run_bit_test(subject.gateware, subject.schedule, flaw.test, settings)
    if not outcome.findings:
        probes = "glitches"
        outcome = run_glitch_test(subject.gateware, subject.probed(), settings, flaw.test, timeline)
    print(flaw.name, probes, outcome.max_t, *outcome.findings[:3], sep="\n  ", flush=True)
    units = tuple(f"{unit}." for unit in flaw.units)
    return probes, [each.source.startswith(units) for each in outcome.findings]


@pytest.mark.slow(seconds=170)
def test_each_flaw_is_found_and_its_earliest_leak_is_in_the_right_unit(monkeypatch, turn, publish):
    counts, wrong = {kind: Counter() for kind in KINDS}, []
    for flaw in [turn.choice(FLAWS)] if turn else FLAWS:
        with monkeypatch.context() as patch:
            flaw.plant(patch)
            probes, in_unit = search(flaw)
        through_glitches = bool(in_unit) and probes == "glitches"
        counted = True, bool(in_unit), through_glitches, any(in_unit[:1])
        counts[flaw.kind].update(compress(COLUMNS, counted))
        place = 1 if flaw.name in NAMED_SECOND else 0
        is_named = len(in_unit) > place and in_unit[place]
        if not is_named or through_glitches != flaw.needs_glitches:
            wrong.append(flaw.name)
    publish(
        "docs/leakage.md",
        "masking flaws",
        f"| Kind of flaw | {' | '.join(COLUMNS)} |",
        "|---|" + "---:|" * len(COLUMNS),
        *(
            f"| {kind.capitalize()} | {' | '.join(str(count[each]) for each in COLUMNS)} |"
            for kind, count in counts.items()
        ),
    )
    assert not wrong
