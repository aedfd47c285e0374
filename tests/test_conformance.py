"""Every registered design through its gate. A new design inherits these tests by registering."""

import pytest
from amaranth.hdl import Assert

from kyberbench.common.params import ML_KEM_ANY, SCHEMES
from kyberbench.harness.designs.core import Core
from kyberbench.harness.designs.registry import design_entry, design_names, find_design
from kyberbench.harness.gate import check_kem, check_multiplier
from kyberbench.harness.model.evidence import busy_intervals

TIMEOUT = 3600
DESIGNS = [design for design in map(find_design, design_names()) if not design.variant_of]
IP_BUILDS = [design.name for design in DESIGNS if design.bus]
DESIGNS = [design for design in DESIGNS if not design.bus]
VARIANTS = [name for name in design_names() if find_design(name).variant_of]
KEMS = [design for design in DESIGNS if design.kem]
# The default run takes the smallest of each package's designs, and `-m slow` the others.
FAMILIES = {design_entry(design.name).module: design.name for design in reversed(DESIGNS)}
QUICK = {*FAMILIES.values(), "jpau-s", "twin-sponge"} - {"jpau-baseline"}
# Each KEM gets one scheme in the default run. Neighbours differ in both standard and level.
ROTATION = ["ml-kem-512", "kyber-768", "ml-kem-1024", "kyber-512", "ml-kem-768", "kyber-1024"]
QUICK_SCHEMES = {
    design.name: ROTATION[number % len(ROTATION)]
    for number, design in enumerate(sorted(KEMS, key=lambda design: design.name not in QUICK))
} | {"masked": "kyber-512"}  # Its gate takes minutes at the other levels.
BLANKED = ("keccak-bound", "twin-sponge", "compact", "masked")


def assert_blank_between_words(core):
    """The gate then checks it in every cycle."""
    elaborate = core.elaborate

    def with_assertion(platform):
        m = elaborate(platform)
        m.d.sync += Assert(core.o.valid | (core.o.payload == 0), "o is zero between words")
        return m

    core.elaborate = with_assertion


def case(name, *others, quick=True):
    return pytest.param(name, *others, marks=() if quick and name in QUICK else pytest.mark.slow)


@pytest.mark.parametrize("name", [case(design.name) for design in DESIGNS if design.multiplier])
def test_multiplier_passes_the_gate(name):
    evidence = check_multiplier(find_design(name).multiplier(), timeout=TIMEOUT)
    assert min(evidence.ntt_cycles, evidence.intt_cycles, evidence.pwm_cycles) > 0
    assert evidence.cases > 80


@pytest.mark.parametrize(
    ("name", "scheme"),
    [
        case(design.name, scheme, quick=scheme == QUICK_SCHEMES[design.name])
        for design in KEMS
        for scheme in SCHEMES
    ]
    + [case(name, "ml-kem-768") for name in VARIANTS],
)
def test_kem_passes_the_gate(name, scheme):
    core = find_design(name).kem(SCHEMES[scheme])
    if name in BLANKED:
        assert_blank_between_words(core)
    evidence = check_kem(core, timeout=TIMEOUT)
    assert evidence.kat_cases == 100
    assert all(evidence.checks.values())
    for command, cycles in evidence.cycles.items():
        activity = evidence.activity[command]
        for unit, timeline in evidence.timeline[command].items():
            assert 0 < getattr(activity, unit) <= cycles.mean, f"{unit} in {command}"
            assert busy_intervals(timeline)[-1][1] <= cycles.max


@pytest.mark.slow
@pytest.mark.parametrize("name", [design.name for design in KEMS if design.any_level])
def test_a_core_for_all_levels_passes_the_gate(name):
    assert_blank_between_words(core := find_design(name).kem(ML_KEM_ANY))
    evidence = check_kem(core, timeout=TIMEOUT)
    assert evidence.kat_cases == 300 and evidence.checks["mixed_levels"] > 50


@pytest.mark.slow
@pytest.mark.parametrize("name", IP_BUILDS)
def test_an_ip_build_passes_the_gate(name):
    assert check_kem(Core(name, "kem", "ml-kem-512").build(), timeout=TIMEOUT).kat_cases == 100
