import sys

import pytest

from kyberbench.harness.model.errors import ToolError
from kyberbench.harness.targets.ecp5.placer import place_and_route
from kyberbench.harness.tools import yowasp

# The lines have the form of nextpnr's. A seed below the first argument never ends.
NEXTPNR = """
import sys, time
is_stuck = int(sys.argv[-1]) < int(sys.argv[1])
print("Info: overlap: COMB=49.4%, FF=5.7%, RAM=46.8%, MUL=54.5%\\n" * 500)
print("Info: overlap: COMB=2.6%, FF=0.5%, RAM=27.8%, MUL=0.0%\\n" * (101 if is_stuck else 35))
sys.stdout.flush()
time.sleep(600 if is_stuck else 0.5)
"""


@pytest.fixture
def place(monkeypatch, tmp_path):
    monkeypatch.setattr(yowasp, "warm_up", lambda package: None)
    monkeypatch.setattr(yowasp, "yowasp_command", lambda package: [sys.executable, "-c", NEXTPNR])
    return lambda least_seed: place_and_route(
        [str(least_seed)], 2, cwd=tmp_path, log="nextpnr.log", timeout=60
    )


@pytest.mark.parametrize(("least_seed", "used"), [(0, 2), (2000, 2002)])
def test_only_a_stuck_placer_gets_another_seed(place, least_seed, used):
    assert place(least_seed) == used


def test_it_gives_up_and_names_the_cause(place):
    with pytest.raises(ToolError, match="could not spread the block RAMs or DSPs with any of 5"):
        place(10**6)
