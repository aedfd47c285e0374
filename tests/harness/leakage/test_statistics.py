import numpy as np
import pytest

from kyberbench.common.params import SCHEMES
from kyberbench.harness.leakage.assessment import run_test
from kyberbench.harness.leakage.bench import Traces
from kyberbench.harness.leakage.parallel import COPIES, Snapshot
from kyberbench.harness.leakage.statistics import threshold
from kyberbench.harness.leakage.stimuli import SET_SIZE, Stimuli
from kyberbench.harness.vectors.oracle import Oracle

SCHEME, SAMPLES, LEAKING = SCHEMES["ml-kem-512"], 300, 123


class Synthetic:
    """Three noisy registers. `change` gives the second set's middle one, in one sample."""

    scheme, first_cycle, registers = SCHEME, 1000, ["first", "middle", "last"]

    def __init__(self, change, *, again=True):
        self.change, self.again = change, again

    def traces(self, batches, rng, watched=()):
        while True:
            toggles = rng.binomial(16, 0.5, (3, COPIES, SAMPLES))
            if self.again or not watched:
                own = toggles[1, SET_SIZE:, LEAKING]
                own[:] = self.change(own)
            snapshots = {sample: Snapshot(toggles[:, :, sample], {}) for sample in watched}
            yield Traces(toggles.sum(0).astype(np.int16), snapshots)

    def step(self, sample, snapshot):
        return f"step {sample}"


def test_the_threshold_grows_with_the_number_of_samples():
    assert threshold(1) == 4.5
    assert [round(threshold(samples), 1) for samples in (1000, 10**6)] == [5.7, 6.8]


def test_a_shift_of_the_mean_is_a_first_order_leak_with_its_place_and_count():
    first, second = run_test(Synthetic(lambda own: own + 1), "key", 2000, seed=1)
    found = first.finding
    assert (found.cycle, found.step, found.source) == (1000 + LEAKING, "step 123", "middle")
    # t = 1 / sqrt(2 x 12 / n), which is 9.1 at the end and reaches the threshold near 730.
    assert 6 < first.max_t < 12 and 256 <= found.traces_to_leak <= 1536
    assert (first.traces, first.samples, max(first.curve)) == (2000, SAMPLES, round(first.max_t, 1))
    assert second.finding is None


def test_a_change_of_the_variance_is_a_second_order_leak_only():
    first, second = run_test(Synthetic(lambda own: 2 * own - 8), "key", 1000, seed=1)
    assert first.finding is None and second.finding.source == "middle"


def test_a_peak_that_fresh_traces_do_not_show_is_no_leak():
    first, _ = run_test(Synthetic(lambda own: own + 3, again=False), "key", 300, seed=1)
    assert first.max_t > first.threshold and first.finding is None


@pytest.mark.parametrize("name", ["ml-kem-512", "kyber-768"])
@pytest.mark.parametrize("test", ["key", "message"])
def test_the_sets_have_the_same_public_data_and_the_oracle_s_answers(name, test):
    scheme = SCHEMES[name]
    batch, oracle = next(getattr(Stimuli(scheme, np.random.default_rng(3)), test)()), Oracle(scheme)
    assert len({dk[384 * scheme.k :] for dk in batch.keys}) == 1
    assert len(set(batch.keys)) == (SET_SIZE + 1 if test == "key" else 1)
    sets = np.frombuffer(b"".join(batch.ciphertexts), np.uint8).reshape(2, SET_SIZE, -1)
    assert np.array_equal(*np.sort(sets, axis=1))
    for copy in (0, SET_SIZE - 1, SET_SIZE, COPIES - 1):
        dk, c = batch.keys[copy], batch.ciphertexts[copy]
        assert (key := oracle.decaps(dk, c)) == batch.shared_keys[copy]
        assert (key != oracle.rejection_key(dk, c)) == (test == "message" and copy < SET_SIZE)
