"""Finds the rows whose RTL is not what their design gives today.

Elaborating every design takes minutes. So a result folder keeps each core's RTL hash with a digest
of the source that gave it, and a core is elaborated only when that source has changed.
"""

import json
import os
import sysconfig
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

from pydantic import TypeAdapter, ValidationError

from kyberbench.harness.designs.core import Core
from kyberbench.harness.designs.registry import design_entry, design_names
from kyberbench.harness.engine.cache import Cache, Outcome
from kyberbench.harness.engine.runner import Runner
from kyberbench.harness.model.errors import InputError, JobFailure
from kyberbench.harness.model.files import read_text, write_text
from kyberbench.harness.model.records import Record
from kyberbench.harness.model.report_settings import MAX_SETTINGS_BYTES, stale_key
from kyberbench.harness.model.rows import AnyRecord
from kyberbench.harness.study.elaboration import Elaborate, Elaborated
from kyberbench.harness.tools.cache_folder import cache_root
from kyberbench.harness.tools.cache_keys import digest_of, place_of, source_digest
from kyberbench.harness.tools.job import Job

HASHES_FILE = "rtl-hashes.json"
HARNESS = Path(__file__).parents[1]
COMMON = HARNESS.parent / "common"
# RTL hashes by core, and within that by the digest of its source.
KnownHashes = dict[str, dict[str, str]]


class _NotCached(Exception):
    pass


class _CachedOnly(Cache):
    """Gives what is known already, and starts no job."""

    def execute(self, job: Job, folder: Path) -> NoReturn:
        raise _NotCached


@dataclass(frozen=True)
class StaleRows:
    """`marks` holds the `stale_key` of each stale row. `unknown` are cores that did not build."""

    marks: list[str]
    hashes: KnownHashes
    unknown: list[Core]

    def save_hashes(self, folder: Path) -> None:
        """A file of that name which holds anything else is the user's, and stays."""
        known = _read_hashes(folder)
        is_ours = known or not os.path.lexists(folder / HASHES_FILE)
        if self.hashes and self.hashes != known and is_ours:
            text = json.dumps(self.hashes, indent=1, sort_keys=True)
            write_text(folder / HASHES_FILE, text + "\n")


def find_stale(
    folder: Path,
    records: Sequence[AnyRecord],
    marked: Sequence[str],
    *,
    timeout: float,
    jobs: int,
    fresh: Sequence[Record] = (),
    only_files: bool = False,
) -> StaleRows:
    """Where today's RTL is unknown, a mark stays. The records `fresh` were made from today's.

    With no `jobs`, nothing is elaborated, and with `only_files`, no installed design is.
    """
    cached_only = _CachedOnly(cache_root(), timeout=timeout)
    runner = Runner(Cache(cache_root(), timeout=timeout, jobs=jobs) if jobs else cached_only)
    just_built = {Core.of(record.workload): record.rtl_hash for record in fresh}
    installed, known = set(design_names()), _read_hashes(folder)
    rows = [(row, Core.of(row.workload)) for row in records if row.rtl_hash]
    source_of, unknown = cache(_source_digest), []

    def announced(label: str, execute: Callable[[], Outcome]) -> Outcome:
        with runner.progress.running(label):
            return execute()

    def present_hash(core: Core) -> str | None:
        if core.source and core in just_built:
            return just_built[core]
        job_cache = cached_only if only_files and not core.source else runner.cache
        try:
            source = source_of(core.design)
            if source not in known.get(str(core), {}):
                job = Elaborate(core)
                elaborated, _ = job_cache.read(job, partial(announced, job.label(str(core))))
                if not source or not _is_self_contained(core.design, elaborated):
                    return elaborated.built.rtl_hash
                known[str(core)] = {source: elaborated.built.rtl_hash}
            return known[str(core)][source]
        except (JobFailure, InputError) as error:
            reason = error.reason if isinstance(error, JobFailure) else error
            runner.progress.say(f"Can't tell whether {core} is stale: {reason}")
            unknown.append(core)
        except _NotCached:
            pass
        return just_built.get(core)

    cores = list(dict.fromkeys(core for _, core in rows if core.design in installed))
    with runner.threads() as pool:
        present = dict(zip(cores, pool.map(present_hash, cores), strict=True))
    marks = {
        stale_key(row)
        for row, core in rows
        if (row.rtl_hash != present[core] if present.get(core) else stale_key(row) in marked)
    }
    names = {str(core) for _, core in rows}
    return StaleRows(sorted(marks), {name: known[name] for name in names & known.keys()}, unknown)


def _read_hashes(folder: Path) -> KnownHashes:
    with suppress(InputError, ValidationError):  # Without the file, the check only takes longer.
        text = read_text(folder / HASHES_FILE, MAX_SETTINGS_BYTES)
        return TypeAdapter(KnownHashes).validate_json(text)
    return {}


def _design_sources(design: str) -> list[Path]:
    """An installed design's package or lone module, and the `__init__.py` of each one above."""
    module = design_entry(design).module
    above = [place_of(module.rsplit(".", depth)[0]) for depth in range(1, module.count(".") + 1)]
    own = place_of(module)
    own = above[0] if above and not own.is_dir() else own
    files = [own, *(package / "__init__.py" for package in above)]
    return list(filter(Path.exists, files)) if own.is_absolute() else []


def _source_digest(design: str) -> str:
    """The same on every machine. It is empty for a design that is not installed as a package."""
    if not (own := _design_sources(design)):
        return ""
    code = source_digest(*own, COMMON, HARNESS / "netlist" / "emit.py")
    return digest_of(code, design_entry(design).value, version("amaranth"))[:24]


def _is_self_contained(design: str, elaborated: Elaborated) -> bool:
    """Whether the build read only what `_source_digest` covers, and the harness's own libraries."""
    if elaborated.files is None:
        return False
    libraries = (sysconfig.get_path(name) for name in ("purelib", "platlib"))
    allowed = [*_design_sources(design), COMMON, HARNESS, *map(Path, libraries)]
    files = filter(Path.is_file, elaborated.files)
    return all(any(map(file.is_relative_to, allowed)) for file in files) and all(
        name.startswith("AMARANTH_") for name in elaborated.variables
    )
