"""Runs a plan into a result folder."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path
from typing import Any

from kyberbench.harness.engine.runner import Runner
from kyberbench.harness.model.errors import MachineFault
from kyberbench.harness.model.points import Point, Workload
from kyberbench.harness.model.records import RECORDS_FOLDER, Record, has_records, read_records
from kyberbench.harness.study.measure import measure_point, pass_gate
from kyberbench.harness.study.plan import Plan
from kyberbench.harness.targets.vivado.rows import store_record
from kyberbench.harness.tools.machine import machine_fault

# If no job ends for this long, the rest of the run is not simply coming from the cache.
LULL_SECONDS = 2


def sweep(
    runner: Runner,
    plan: Plan,
    out: Path,
    *,
    on_record: Callable[[Record], None],
    on_cycles: Callable[[list[Record]], None] = lambda records: None,
    on_target_done: Callable[[], None] = lambda: None,
    keep_imports: bool = True,
) -> dict[Point, MachineFault]:
    """Writes each point's record as it ends, and returns the points that the machine failed.

    Those get no new record, so an earlier one stays.

    `on_cycles` is called when the last gate has ended. `on_target_done` is called when all the
    points of a target have ended, if those of another will take a while yet.
    """
    # A folder that can't be written or read should be known before hours of work.
    (out / RECORDS_FOLDER).mkdir(parents=True, exist_ok=True)
    stored = read_records(out) if has_records(out) else []
    earlier = {record.point: record for record in stored if keep_imports}
    points_of: dict[Workload, list[Point]] = {}
    for point in plan:
        points_of.setdefault(point.workload, []).append(point)
    unfinished = Counter(point.target for point in plan)
    target_done = False
    faults: dict[Point, MachineFault] = {}
    simulated: dict[Workload, Record] = {}

    def end(point: Point, outcome: str) -> None:
        nonlocal target_done
        unfinished[point.target] -= 1
        target_done |= not unfinished[point.target]
        runner.progress.say(f"[{len(plan) - unfinished.total()}/{len(plan)}] {point}: {outcome}")

    with runner.threads() as pool:
        pending: dict[Future[Any], list[Point]] = {}
        for workload, points in points_of.items():
            timeout = max(plan[point].timeout for point in points)
            pending[pool.submit(pass_gate, runner, workload, timeout)] = points
        gates = set(pending)
        while pending:
            ended, _ = wait(pending, LULL_SECONDS, FIRST_COMPLETED)
            if not ended and target_done:
                target_done = False
                on_target_done()
            for future in ended:
                points = pending.pop(future)
                if fault := machine_fault(future.exception(), runner.cache.root):
                    for point in points:
                        faults[point] = fault
                        end(point, f"not measured: {fault}")
                elif future in gates:
                    simulated[points[0].workload] = future.result().record()
                else:
                    store_record(out, record := future.result())
                    on_record(record)
                    end(record.point, record.outcome)
                if future not in gates:
                    continue
                gates.remove(future)
                if not gates and simulated:
                    on_cycles([simulated[each] for each in points_of if each in simulated])
                for point in () if fault else points:
                    inputs = (future.result(), point, plan[point], out, earlier.get(point))
                    pending[pool.submit(measure_point, runner, *inputs)] = [point]
    return faults
