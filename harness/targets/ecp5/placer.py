"""Runs nextpnr, and starts again with another seed where its static placer would never end.

That placer spreads the cells until they hardly overlap, and has no limit on its iterations. If it
has drawn more block RAMs into one row of the part than the row holds, they can't get out again.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from kyberbench.harness.model.errors import ToolError
from kyberbench.harness.tools.yowasp import NEXTPNR, run_yowasp

# Above every seed that a user can ask for, so no two placements of a point get the same one.
SEED_STEP = 1000
ATTEMPTS = 5
# With the logic's overlap below 10%, the placer waits only for the block RAMs and DSPs. In
# placements that end, we have seen at most 35 such iterations.
_LOGIC_IS_SPREAD = re.compile(rb"overlap: COMB=\d\.\d%, FF=\d\.\d%")
_MOST_WAITING_ITERATIONS = 100


class _Stuck(Exception):
    pass


def place_and_route(
    arguments: Sequence[str], seed: int, *, cwd: Path, log: str, timeout: float | None
) -> int:
    """Returns the seed that gave the result. It depends on the log alone, and not on any clock."""
    watch = partial(_check_progress, cwd / log)
    for attempt in range(seed, seed + ATTEMPTS * SEED_STEP, SEED_STEP):
        with suppress(_Stuck):
            seeded = [*arguments, "--seed", str(attempt)]
            run_yowasp(NEXTPNR, seeded, cwd=cwd, log=log, timeout=timeout, watch=watch)
            return attempt
    raise ToolError(
        f"nextpnr's placer could not spread the block RAMs or DSPs with any of {ATTEMPTS} seeds:"
        f" see {cwd / log}"
    )


def _check_progress(log: Path) -> None:
    if len(_LOGIC_IS_SPREAD.findall(log.read_bytes())) > _MOST_WAITING_ITERATIONS:
        raise _Stuck
