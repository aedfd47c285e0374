"""The leakage test must find what is there, and nothing else."""

import pytest
from amaranth.hdl import Signal

from kyberbench.archs.masked import kem as masked
from kyberbench.common.params import SCHEMES
from kyberbench.harness.designs.core import Core
from kyberbench.harness.designs.registry import designs
from kyberbench.harness.leakage.assessment import run_test
from kyberbench.harness.leakage.bench import Bench

SCHEME = "ml-kem-512"
UNMASKED = [n for n, each in designs().items() if each.kem and n != "masked"]


def findings(core, test, traces, **options):
    """Of the first order, and of the second."""
    bench = Bench(core, 3600, **options)
    return [outcome.finding for outcome in run_test(bench, test, traces, seed=1)]


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=pytest.mark.slow(seconds=240 if "scalable" in name else 80))
        for name in UNMASKED
    ],
)
def test_every_unmasked_design_leaks_within_one_batch(name):
    first, _ = findings(Core(name, "kem", SCHEME).build(), "key", 256)
    assert first.traces_to_leak <= 256


@pytest.mark.end_to_end
def test_the_masked_core_leaks_at_second_order_only():
    first, second = findings(masked.MaskedKem(SCHEMES[SCHEME]), "key", 1000)
    assert first is None and second


@pytest.mark.end_to_end
@pytest.mark.parametrize("name", ["masked", "compact"])
def test_fixed_against_fixed_shows_nothing(name):
    assert findings(Core(name, "kem", SCHEME).build(), "control", 256) == [None, None]


@pytest.mark.end_to_end
def test_the_masked_core_leaks_if_its_entropy_is_constant():
    first, _ = findings(masked.MaskedKem(SCHEMES[SCHEME]), "key", 256, constant_entropy=True)
    assert first


@pytest.mark.end_to_end
def test_a_planted_register_that_joins_two_shares_is_found_by_name(monkeypatch):
    class Planted(masked.SharedMover):
        def elaborate(self, platform):
            m, shares = super().elaborate(platform), self.to_sponge.payload
            m.d.sync += Signal(4, name="planted", attrs={"keep": 1}).eq(shares[0] ^ shares[1])
            return m

    monkeypatch.setattr(masked, "SharedMover", Planted)
    first, _ = findings(masked.MaskedKem(SCHEMES[SCHEME]), "key", 1000)
    assert first.source == "mover.planted"
