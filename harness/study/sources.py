"""Notes what a build reads, so that its RTL can be reused until one of those things changes."""

import hashlib
import os
import re
import sys
import sysconfig
from collections import UserDict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import dropwhile
from pathlib import Path
from typing import Any

from kyberbench.harness.designs.python_file import MODULE, NEIGHBOURS
from kyberbench.harness.tools.cache_keys import place_of


def file_digest(path: Path) -> str | None:
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError:
        return None


def variable_digest(name: str) -> str | None:
    value = os.environ.get(name)
    return None if value is None else hashlib.sha256(os.fsencode(value)).hexdigest()


def unchanged(sources: dict[str, Any], place: Path) -> bool:
    """Whether the design at `place` would read today what `sources` lists.

    Elsewhere than before, it must be the same file of another copy of its package, and must have
    read nothing outside the packages.
    """
    is_portable = not any(map(os.path.isabs, sources["files"]))
    return (
        sources["reusable"]
        and (sources["place"] == str(place) or (is_portable and locate(sources["name"]) == place))
        and all(file_digest(locate(name)) == digest for name, digest in sources["files"].items())
        and all(variable_digest(name) == digest for name, digest in sources["variables"].items())
    )


def locate(name: str) -> Path:
    """Where this installation has a file that `watch_sources` has listed."""
    if os.path.isabs(name):
        return Path(name)
    module, _, inner = name.partition("/")
    return place_of(module) / inner


def _portable_names(paths: Iterable[Path]) -> dict[str, Path]:
    """A file of an imported package is named from that package, so that any copy can check it."""
    tops = {".".join(name.split(".")[: 1 + name.startswith("kyberbench.")]) for name in sys.modules}
    users = {MODULE, *NEIGHBOURS.imported}
    modules = {place_of(name): name for name in tops - users}

    def name_of(path: Path) -> str:
        for place in filter(modules.__contains__, (path, *path.parents)):
            return "/".join((modules[place], *path.relative_to(place).parts))
        return str(path)

    return {name_of(path): path for path in paths}


class WatchedEnvironment(UserDict[str, str]):
    def __init__(self) -> None:
        self.data, self.asked = dict(os.environ), set[str]()

    def __getitem__(self, name: str) -> str:
        self.asked.add(name)
        return self.data[name]

    def __contains__(self, name: object) -> bool:
        self.asked.add(str(name))
        return name in self.data


@contextmanager
def files_read() -> Iterator[tuple[set[str], list[str]]]:
    """Fills a set with the path of each file that is opened, and of each module that is loaded.

    A design's own Python may read anything, so no list of its sources would be complete. Each
    event that may have hidden a source from the set goes into the list.
    """
    paths, unseen = set[str](), list[str]()
    is_watching = True  # An audit hook can't be removed.

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if not is_watching:
            return
        if event == "open" and not isinstance(arguments[0], int):
            paths.add(os.path.join(os.getcwd(), os.fsdecode(arguments[0])))
        elif event in ("subprocess.Popen", "os.system"):
            unseen.append(event)  # What another program reads can't be seen.
        elif event in ("os.listdir", "os.scandir"):
            if "importlib" not in sys._getframe(1).f_globals.get("__name__", ""):
                unseen.append(event)  # Nor can a file that is added to a folder later.

    sys.addaudithook(audit)
    try:
        yield paths, unseen
    finally:
        is_watching = False
    # What comes before `site` was loaded at start-up, and only says where things are installed.
    loaded = dropwhile(lambda name: name != "site", list(sys.modules))
    paths.update(filter(None, (getattr(sys.modules[name], "__file__", None) for name in loaded)))


@contextmanager
def watch_sources(place: Path, started: float) -> Iterator[dict[str, Any]]:
    """Fills a dictionary with digests of the modules, files and environment variables used.

    A file changed since `started` may differ from what was read, so nothing is reused then.
    """
    sources: dict[str, Any] = {"place": str(place)}
    real, environment = os.environ, WatchedEnvironment()
    vars(os)["environ"] = environment
    try:
        with files_read() as (read, unseen):
            yield sources
    finally:
        vars(os)["environ"] = real
    paths = sorted(map(Path, filter(is_source, map(os.path.abspath, read))))
    sources["files"] = {name: file_digest(path) for name, path in _portable_names(paths).items()}
    (sources["name"],) = _portable_names([place])
    sources["variables"] = {name: variable_digest(name) for name in sorted(environment.asked)}
    sources["reusable"] = not unseen and all(
        os.path.getmtime(path) < started for path in paths if os.path.exists(path)
    )


def is_source(path: str) -> bool:
    standard = path.startswith(sysconfig.get_path("stdlib")) and "-packages" not in path
    return not standard and not re.search(r"\.pyc(\.\d+)?$|entry_points\.txt$", path)
