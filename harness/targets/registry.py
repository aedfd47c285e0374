"""Finds targets by name."""

from typing import Any

from kyberbench.harness.model.errors import InputError, proper_name
from kyberbench.harness.model.figures import is_taken
from kyberbench.harness.model.names import listed_first
from kyberbench.harness.model.plugins import entry_points, load_plugin, only_entry, those_that_load
from kyberbench.harness.model.points import TARGET_ORDER
from kyberbench.harness.targets.interface import Target

TARGET_GROUP = "kyberbench.targets"


def target_names() -> list[str]:
    names = entry_points(TARGET_GROUP).names
    return sorted(names, key=lambda name: listed_first(name, TARGET_ORDER))


def target_name(typed: str) -> str:
    return proper_name("target", typed, target_names())


def find_target(typed: str) -> Target:
    name = target_name(typed)
    base: Any = Target
    target: Target = load_plugin(name, only_entry("target", TARGET_GROUP, name), base)
    for figure in target.figures:
        if is_taken(figure.name):
            raise InputError(f"target {name!r}: tables have a column {figure.name!r}: rename yours")
    return target


def targets() -> dict[str, Target]:
    """The targets that load, by name. `find_target` says what is wrong with any other."""
    return those_that_load(target_names(), find_target)
