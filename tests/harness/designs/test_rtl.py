import os
import subprocess
import sys

import pytest

from kyberbench.harness.designs.registry import design_entry, designs

PROGRAM = """
import sys
from kyberbench.harness.designs.core import Core
from kyberbench.harness.model.points import Workload
from kyberbench.harness.designs.registry import find_design
from kyberbench.harness.netlist.emit import emit, rtl_hash

design = find_design(sys.argv[1])
workload = Workload(design.name, "ml-kem-512" if design.kem else None)
for _ in range(int(sys.argv[2])):
    rtl = emit(Core.of(workload).build(), name=workload.level)
    assert ".py" not in rtl
    print(rtl_hash(rtl))
"""


def whole_designs():
    """CI takes the first of each package for every commit. The default run takes the smallest."""
    whole = [name for name, x in reversed(designs().items()) if not (x.variant_of or x.bus)]
    first = {design_entry(name).module: name for name in whole}.values()
    marks = dict.fromkeys(first, pytest.mark.end_to_end) | {"compact": ()}
    return [
        pytest.param(name, marks=marks.get(name, pytest.mark.slow(seconds=60))) for name in whole
    ]


@pytest.mark.parametrize("design", whole_designs())
def test_rtl_is_the_same_across_builds_and_hash_seeds(design):
    hashes = []
    for seed, builds in (("1", "2"), ("2", "1")):
        argv = [sys.executable, "-c", PROGRAM, design, builds]
        env = {**os.environ, "PYTHONHASHSEED": seed}
        hashes += subprocess.check_output(argv, env=env).split()
    assert len(hashes) == 3 and len(set(hashes)) == 1
