"""Runs nextpnr, and starts again with another seed where its static placer would never end.

That placer spreads the cells until they hardly overlap, and has no limit on its iterations. If it
has drawn more block RAMs into one row of the part than the row holds, they can't get out again.
"""

import gzip
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from kyberbench.harness.model.errors import ToolError
from kyberbench.harness.tools.cache_keys import statements_digest
from kyberbench.harness.tools.job import Job, Stage, tool_failure
from kyberbench.harness.tools.yowasp import NEXTPNR, run_yowasp

REPORT = "report.json"
# Above every seed that a user can ask for, so no two placements of a point get the same one.
SEED_STEP = 1000
ATTEMPTS = 5
# With the logic's overlap below 10%, the placer waits only for the block RAMs and DSPs. In
# placements that end, we have seen at most 35 such iterations.
_LOGIC_IS_SPREAD = re.compile(rb"overlap: COMB=\d\.\d%, FF=\d\.\d%")
_MOST_WAITING_ITERATIONS = 100


class _Stuck(Exception):
    pass


@dataclass(frozen=True)
class RunNextpnr(Job):
    """`netlist` is Yosys's JSON, compressed. Leaves `REPORT`, for a subclass to read.

    Placements take most of a study's time, so they must outlive a refactoring. Their key therefore
    has the statements of this file alone, which must hold all that can change nextpnr's result.
    """

    netlist: bytes
    options: str
    seed: int

    kind, stage, tools, portable = "placement", Stage.PLACEMENT, (NEXTPNR,), True

    @property
    def inputs(self) -> object:
        return gzip.decompress(self.netlist), self.options, self.seed

    @property
    def code(self) -> str:
        return statements_digest(Path(__file__))

    @property
    def size(self) -> int:
        return len(self.netlist)

    def run(self, folder: Path) -> dict[str, Any]:
        netlist = folder / "netlist.json"
        netlist.write_bytes(gzip.decompress(self.netlist))
        arguments = f"{self.options} --json {netlist.name} --report {REPORT}"
        try:
            seed = place_and_route(
                arguments.split(), self.seed, cwd=folder, log="nextpnr.log", timeout=None
            )
        except ToolError as error:
            raise tool_failure(error) from error
        finally:
            netlist.unlink()
        return {} if seed == self.seed else {"other_seed": seed}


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
