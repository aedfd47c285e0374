"""Measures the check of edge operands on multipliers whose arithmetic is wrong only rarely."""

import re

import numpy as np
import pytest

from kyberbench.harness.gate import GateFailure, check_multiplier
from kyberbench.harness.verify import edge_cases
from tests.strength.rare_fault_core import Core
from tests.strength.rare_faults import FAULTS

RAREST = 2000


def failing_case(path):
    """The title of the case at which the whole gate stops, if it does."""
    core = Core(path)
    try:
        check_multiplier(core, timeout=3600)
    except GateFailure as failure:
        assert f"{path.operation.name} " in f"{failure}".replace(",", " ")
        if edge := re.match(r"\w+ edge case (\d+)", f"{failure}"):
            # The arrays must go wrong where the gateware did, or their rate is another fault's.
            *_, batch = edge_cases.batches({path.operation: core.convention}, int(edge[1]) + 1)
            modelled = path.on_arrays(*(each.T for each in batch.operands)).T
            assert np.flatnonzero((modelled != batch.expected).any(axis=1))[0] == len(batch) - 1
            return edge[0]
        return "a known answer"
    return None


@pytest.mark.slow(seconds=40)
def test_the_core_passes_without_a_fault():
    evidence = check_multiplier(Core(), timeout=3600)
    assert evidence.checks["edge_operands"] == edge_cases.MOST_OPERATIONS


@pytest.mark.slow(seconds=80)
def test_the_gate_catches_rare_faults(turn, publish):
    """The few faults that are rarer than the bound are counted apart, and need not be caught."""
    caught, rarer = [], []
    for name, path in turn.sample(list(FAULTS.items()), 6) if turn else FAULTS.items():
        products, case = path.products_for_each_failure(), failing_case(path)
        print(f"{name}: spoils 1 product in {products:.0f}; caught by {case}", flush=True)
        assert products >= 50
        (caught if products <= RAREST else rarer).append(case is not None)
    publish(
        "docs/verification.md",
        "rare faults",
        "| Random polynomial products that the fault spoils | Planted | Caught |",
        "|---|---:|---:|",
        f"| At least 1 in {RAREST:,} | {len(caught)} | {sum(caught)} |",
        f"| Fewer | {len(rarer)} | {sum(rarer)} |",
    )
    assert len(caught) >= (1 if turn else 20) and sum(caught) >= 0.95 * len(caught)
