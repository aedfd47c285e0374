"""Loads what packages register by entry point: designs, targets and boards."""

import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from importlib import metadata
from typing import Any, TypeVar

from kyberbench.harness.model.errors import InputError

Plugin = TypeVar("Plugin")


def entry_points(group: str) -> metadata.EntryPoints:
    return _installed(group, *sys.path)


@cache
def _installed(group: str, *search_path: str) -> metadata.EntryPoints:
    """Each search reads a file of every installed package."""
    return metadata.entry_points(group=group)


def installed_version(package: str) -> str | None:
    return next((each.version for each in metadata.distributions(name=package)), None)


def only_entry(kind: str, group: str, name: str) -> metadata.EntryPoint:
    entries = {entry.value: entry for entry in entry_points(group).select(name=name)}
    if len(entries) > 1:
        sources = " and ".join(sorted(entries))
        raise InputError(f"{kind} {name!r} is registered by {sources}: rename one")
    return next(iter(entries.values()))


def load_plugin(
    name: str, entry: Any, base: type[Plugin], describe: Callable[[Exception], str] = str
) -> Plugin:
    """The object that an entry point names, which must be an instance of `base`."""
    title = f"{base.__name__.lower()} {name!r}"
    try:
        plugin = entry.load()
    except Exception as error:  # It may be another package's code.
        raise InputError(f"{title} does not load from {entry.value}: {describe(error)}") from error
    if not isinstance(plugin, base):
        raise InputError(f"{title}: {entry.value} is not a kyberbench {base.__name__}")
    return plugin


def those_that_load(names: Iterable[str], find: Callable[[str], Plugin]) -> dict[str, Plugin]:
    found = {}
    for name in names:
        with suppress(InputError):
            found[name] = find(name)
    return found
