"""Runs stored rows again, from source and without the cache."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import ValidationError

from kyberbench.harness.designs.registry import design_names, resolve_designs
from kyberbench.harness.engine.runner import open_runner
from kyberbench.harness.model.errors import InputError, unknown_name
from kyberbench.harness.model.files import invalid
from kyberbench.harness.model.leakage_records import LeakageRecord, read_leakage_records
from kyberbench.harness.model.names import scheme_name
from kyberbench.harness.model.points import LEVELS, Point
from kyberbench.harness.model.records import RECORDS_FOLDER, Record, read_records
from kyberbench.harness.study.comparison import Comparison, compare
from kyberbench.harness.study.jobs import installation
from kyberbench.harness.study.plan import MAX_POINTS, Choice, Plan, PointOptions, left_out
from kyberbench.harness.study.suites import MAX_SEEDS
from kyberbench.harness.study.sweep import sweep
from kyberbench.harness.targets.registry import find_target, target_name
from kyberbench.harness.tools.process import DEFAULT_TIMEOUT

LEAKAGE = "leakage"
FINISHED_TIMEOUT = 24 * 3600  # For a row that once finished, perhaps on a faster machine.


def choose_records(
    folder: Path, choice: Choice, note: Callable[[str], None]
) -> tuple[list[Record], list[LeakageRecord]]:
    """`note` is told of each chosen name that none of the records has.

    Leakage records are chosen as if their target were `leakage`.
    """
    leakage = read_leakage_records(folder)
    records = [] if leakage and not (folder / RECORDS_FOLDER).exists() else read_records(folder)
    recorded = dict.fromkeys(each.design for rows in (records, leakage) for each in rows)
    designs: list[str] = []
    for argument in choice.designs:
        is_file = argument not in recorded and Path(argument).suffix
        names = resolve_designs(argument) if is_file else [argument]
        if not recorded.keys() & names:
            raise InputError(f"{folder}: {unknown_name('design', names[0], recorded)}")
        designs += names
    schemes = list(map(scheme_name, choice.schemes))
    targets = [LEAKAGE if name.lower() == LEAKAGE else target_name(name) for name in choice.targets]

    def is_chosen(point: Point) -> bool:
        workload = point.workload
        return (
            workload.design in (designs or recorded)
            and workload.level in (choice.levels or LEVELS)
            and (not schemes or workload.scheme in (None, *schemes))
            and (not targets or point.target in targets)
        )

    records = [each for each in records if is_chosen(each.point)]
    leakage = [each for each in leakage if is_chosen(Point(each.workload, LEAKAGE))]
    points = [each.point for each in records] + [Point(each.workload, LEAKAGE) for each in leakage]
    if not points:
        raise InputError(f"{folder}: no record matches the flags")
    if len(points) > MAX_POINTS:
        raise InputError(f"{folder}: more than {MAX_POINTS} points: choose some with --design")
    for name in left_out(Choice(designs, choice.levels, schemes, targets), points):
        note(f"Note: left out the {name}: {folder} has no such row that matches the flags")
    return records, leakage


def reproduce(
    records: Sequence[Record],
    show: Callable[[Record, Comparison], None],
    *,
    out: Path | None,
    timeout: int | None,
    jobs: int,
    scheduler: str | None,
    target_options: Mapping[str, Any] | None = None,
) -> None:
    """Calls `show` for every row or, if the run is interrupted, for those that had finished."""
    plan, stored, known = Plan(), {}, design_names()
    for record in records:
        try:
            point = Point(record.workload, target_name(record.target))
            plan[point] = _recorded_options(record, known, timeout, target_options or {})
            stored[point] = record
        except InputError as error:
            show(record, Comparison("not checked", notes=[str(error)]))

    fresh: dict[Point, Record] = {}
    try:
        # Jobs take the cache's folder for their simulators too, so those are built afresh.
        with (
            TemporaryDirectory(prefix="kyberbench-") as scratch,
            open_runner(
                Path(scratch) / "cache",
                jobs=jobs,
                scheduler=scheduler,
                installation=installation,
                fresh=True,
            ) as runner,
        ):
            faults = sweep(
                runner,
                plan,
                out or Path(scratch),
                on_record=lambda new: fresh.update({new.point: new}),
                keep_imports=False,
            )
    finally:
        for point in filter(fresh.__contains__, stored):
            show(stored[point], compare(stored[point], fresh[point]))
    for point in filter(faults.__contains__, stored):
        show(stored[point], Comparison("not checked", notes=[str(faults[point])]))


def require_design(name: str, known: Sequence[str]) -> None:
    if name not in known:
        raise InputError(
            f"the design {name!r} is not installed: install its package, or give its"
            " file with `--design FILE.py` or `--design FILE.toml`"
        )


def _recorded_options(
    record: Record, known: Sequence[str], timeout: int | None, given: Mapping[str, Any]
) -> PointOptions:
    """Raises `InputError`, with what to do, for a row that can't be run here."""
    require_design(record.design, known)
    if record.scheme:
        scheme_name(record.scheme)
    if len(record.seeds) > MAX_SEEDS:
        raise InputError(f"seeds: more than the limit of {MAX_SEEDS}")
    if timeout is None:
        timed_out = record.status == "timed out"
        timeout = round(record.timeout or DEFAULT_TIMEOUT) if timed_out else FINISHED_TIMEOUT
    target = find_target(record.target)
    try:
        options = target.options_to_reproduce(record, given)
    except ValidationError as error:
        raise invalid("options", error) from error
    return PointOptions(target, options, len(record.seeds) or 1, timeout)
