"""Measures the cache, and deletes entries that no running command uses."""

import re
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from kyberbench.harness.tools.cache_folder import ENTRY_FILE, USERS_FOLDER

# Only such names are deleted, in case the cache was pointed at a folder with other files.
ENTRY_NAME = re.compile("[0-9a-f]{24}")
SECONDS_A_DAY = 24 * 3600


@dataclass(frozen=True)
class Entry:
    path: Path
    size: int
    last_used: float


def entries(root: Path) -> list[Entry]:
    """The least recently used first. A cluster's worker keeps its entries one folder deeper."""
    found = []
    for path in (*root.glob("*/*"), *root.glob("worker/*/*")):
        if ENTRY_NAME.fullmatch(path.name) and path.is_dir():
            with suppress(FileNotFoundError):  # A running job may replace its files.
                files = [each for each in path.rglob("*") if each.is_file()]
                size = sum(file.stat().st_size for file in files)
                found.append(Entry(path, size, _last_used(path)))
    return sorted(found, key=lambda entry: entry.last_used)


def prune(root: Path, *, older_than_days: float | None, max_bytes: int | None) -> list[Entry]:
    """Deletes the entries past either limit or, with neither, all. Returns those deleted."""
    stored, deleted = entries(root), []
    if older_than_days is None and max_bytes is None:
        max_bytes = 0
    total = sum(entry.size for entry in stored)
    in_use_since = min(_starts_of_running_commands(root), default=float("inf"))
    for entry in stored:
        days = (time.time() - entry.last_used) / SECONDS_A_DAY
        too_old = older_than_days is not None and days > older_than_days
        too_much = max_bytes is not None and (total > max_bytes or not max_bytes)
        if (too_old or too_much) and _delete(entry.path, in_use_since):
            total -= entry.size
            deleted.append(entry)
    return deleted


def _last_used(path: Path) -> float:
    marker = path / ENTRY_FILE
    return (marker if marker.exists() else path).stat().st_mtime


def _starts_of_running_commands(root: Path) -> Iterator[float]:
    for path in (*root.glob(f"{USERS_FOLDER}/*.lock"), *root.glob(f"worker/{USERS_FOLDER}/*.lock")):
        try:
            with FileLock(path, timeout=0):
                pass
            path.unlink(missing_ok=True)
        except Timeout:
            # Not the file's time, which each attempt to take the lock may renew.
            yield float(path.stem.partition("-")[0])


def _delete(path: Path, in_use_since: float) -> bool:
    with suppress(Timeout, FileNotFoundError), FileLock(path.with_suffix(".lock"), timeout=0):
        if _last_used(path) < in_use_since:
            (path / ENTRY_FILE).unlink(missing_ok=True)
            shutil.rmtree(path)
            return True
    return False
