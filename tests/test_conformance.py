"""Every registered design through its gate. A new design inherits these tests by registering."""

import pytest

from kyberbench.common.params import SCHEMES
from kyberbench.harness.designs.registry import design_entry, design_names, find_design
from kyberbench.harness.gate import check_kem, check_multiplier
from kyberbench.harness.model.evidence import busy_intervals

TIMEOUT = 3600
DESIGNS = [design for design in map(find_design, design_names()) if not design.variant_of]
VARIANTS = [name for name in design_names() if find_design(name).variant_of]
KEMS = [design for design in DESIGNS if design.kem]
# The default run takes the smallest of each package's designs, and `-m slow` the others.
FAMILIES = {design_entry(design.name).module: design.name for design in reversed(DESIGNS)}
QUICK = {*FAMILIES.values(), "jpau-s", "twin-sponge"} - {"jpau-baseline"}
# Each KEM gets one scheme in the default run. Neighbours differ in both standard and level.
ROTATION = ["ml-kem-512", "kyber-768", "ml-kem-1024", "kyber-512", "ml-kem-768", "kyber-1024"]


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
        case(design.name, scheme, quick=scheme == ROTATION[number % len(ROTATION)])
        for number, design in enumerate(sorted(KEMS, key=lambda design: design.name not in QUICK))
        for scheme in SCHEMES
    ]
    + [case(name, "ml-kem-768") for name in VARIANTS],
)
def test_kem_passes_the_gate(name, scheme):
    evidence = check_kem(find_design(name).kem(SCHEMES[scheme]), timeout=TIMEOUT)
    assert evidence.kat_cases == 100
    assert all(evidence.checks.values())
    for command, cycles in evidence.cycles.items():
        activity = evidence.activity[command]
        for unit, timeline in evidence.timeline[command].items():
            assert 0 < getattr(activity, unit) <= cycles.mean, f"{unit} in {command}"
            assert busy_intervals(timeline)[-1][1] <= cycles.max
