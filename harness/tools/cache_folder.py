"""The one cache on disk. Jobs, simulators and known answers are all entries of it.

An entry is the folder `KIND/DIGEST`, with a lock file beside it. It is complete once it holds
`entry.json`, whose modification time says when the entry was last used. That file lists a
checksum of each of the others, so a damaged entry counts as absent and is built again.
"""

import json
import os
import shutil
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any
from uuid import uuid4

import platformdirs
from filelock import FileLock, Timeout

from kyberbench.harness.model.files import write_text
from kyberbench.harness.tools.cache_keys import content_key
from kyberbench.harness.tools.machine import working_in
from kyberbench.harness.tools.process import POLL_SECONDS

ENTRY_FILE = "entry.json"
SUMMARY_PREFIX = "summary-"
USERS_FOLDER = "in-use"


def cache_root() -> Path:
    """`KYBERBENCH_CACHE`, or else the user's cache folder."""
    chosen = os.environ.get("KYBERBENCH_CACHE")
    return Path(chosen or platformdirs.user_cache_dir("kyberbench", appauthor=False)).absolute()


@cache
def _announce_use(root: Path) -> FileLock:
    """Holds a lock until this process ends, so that pruning spares the entries that it uses."""
    started = int(time.time()) - 1  # File times may be coarser than the clock.
    lock = FileLock(root / USERS_FOLDER / f"{started}-{uuid4().hex}.lock", thread_local=False)
    lock.acquire()
    return lock


@contextmanager
def locked(entry: Path, while_waiting: Callable[[], object] = lambda: None) -> Iterator[None]:
    """Gives one thread of one process the entry. `while_waiting` can end the wait by raising."""
    entry.parent.mkdir(parents=True, exist_ok=True)
    _announce_use(entry.parents[1])
    lock = FileLock(entry.with_suffix(".lock"))
    while not lock.is_locked:
        while_waiting()
        with suppress(Timeout):
            lock.acquire(timeout=POLL_SECONDS)
    try:
        yield
    finally:
        lock.release()


def write_checked(path: Path, content: dict[str, Any]) -> None:
    """Writes JSON that carries its own checksum."""
    write_text(path, json.dumps({**content, "checksum": _checksum(content)}))


def read_checked(path: Path) -> dict[str, Any] | None:
    """What `write_checked` stored, or None if the file is missing or damaged."""
    with suppress(FileNotFoundError, ValueError):
        content = json.loads(path.read_bytes())
        if isinstance(content, dict) and content.pop("checksum", None) == _checksum(content):
            return content
    return None


def peek_entry(entry: Path) -> dict[str, Any]:
    """What an entry holds, without its lock and without checking its files."""
    return read_checked(entry / ENTRY_FILE) or {}


def read_entry(entry: Path) -> dict[str, Any] | None:
    """What `finish_entry` stored, or None if the entry is incomplete or damaged.

    Marks it as used. The caller holds its lock.
    """
    if (content := read_checked(entry / ENTRY_FILE)) is not None:
        listed = content.pop("files", {})
        if any(_file_checksum(entry / name) != checksum for name, checksum in listed.items()):
            return None
        with suppress(OSError):  # In a shared cache, the entry may be another user's.
            os.utime(entry / ENTRY_FILE)
    return content


def empty_entry(entry: Path) -> None:
    (entry / ENTRY_FILE).unlink(missing_ok=True)
    shutil.rmtree(entry, ignore_errors=True)
    entry.mkdir(exist_ok=True)


def finish_entry(entry: Path, content: dict[str, Any]) -> None:
    files = {path.relative_to(entry).as_posix(): _file_checksum(path) for path in _products(entry)}
    write_checked(entry / ENTRY_FILE, {**content, "files": files})


def cached_folder(
    kind: str,
    inputs: object,
    fill: Callable[[Path], object],
    while_waiting: Callable[[], object] = lambda: None,
) -> Path:
    """The entry that the code of `fill` makes from `inputs`, in this process if it is not there."""
    entry = cache_root() / content_key(kind, fill, inputs)
    with working_in(entry), locked(entry, while_waiting):
        if read_entry(entry) is None or not _products(entry):
            empty_entry(entry)
            fill(entry)
            finish_entry(entry, {})
    return entry


def _products(entry: Path) -> list[Path]:
    """The files to check. A lost log is not worth an hour's work, and a summary checks itself."""
    files = (path for path in entry.rglob("*") if path.is_file() and path != entry / ENTRY_FILE)
    return sorted(
        path for path in files if path.suffix != ".log" and not path.name.startswith(SUMMARY_PREFIX)
    )


def _checksum(content: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(content).encode())


def _file_checksum(path: Path) -> int | None:
    with suppress(FileNotFoundError, IsADirectoryError):
        return zlib.crc32(path.read_bytes())
    return None
