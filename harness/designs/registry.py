"""Finds designs by name. A design is installed with an entry point, or is a file."""

import re
from dataclasses import dataclass
from importlib.metadata import EntryPoint
from pathlib import Path
from typing import Any

from kyberbench.common.design import Design
from kyberbench.common.params import ML_KEM_ANY
from kyberbench.harness.designs.python_file import NEIGHBOURS, describe, load_python
from kyberbench.harness.model.errors import InputError, unknown_name
from kyberbench.harness.model.names import natural_key
from kyberbench.harness.model.plugins import entry_points, load_plugin, only_entry, those_that_load
from kyberbench.harness.model.points import LEVELS, Level
from kyberbench.harness.model.records import Variant

DESIGN_GROUP = "kyberbench.archs"
FILE_ARGUMENT = re.compile(r"(.*?\.(?:py|toml))(?::(.+))?", re.IGNORECASE | re.DOTALL)
HDL_SUFFIXES = (".v", ".sv", ".vhd", ".vhdl")


@dataclass(frozen=True)
class FileEntry:
    """Stands for an entry point, for a design that came from a file."""

    path: Path
    design: Design
    module = ""

    @property
    def value(self) -> str:
        return str(self.path)

    def load(self) -> Design:
        NEIGHBOURS.move_to(self.path.parent)  # Its builders may import, too.
        return self.design


_from_files: dict[str, FileEntry] = {}


def design_names() -> list[str]:
    """Every name that is installed or came from a file, without loading any."""
    return sorted({*entry_points(DESIGN_GROUP).names, *_from_files}, key=natural_key)


def resolve_designs(argument: str, base: Path = Path()) -> list[str]:
    """The designs that a name, `file.py`, `file.py:name` or `manifest.toml` stands for.

    A file is relative to `base`. This process knows its designs by name from then on.
    """
    file = FILE_ARGUMENT.fullmatch(argument)
    if file and argument not in design_names():
        return load_design_file(base / file[1], file[2])
    if argument.lower().endswith(HDL_SUFFIXES) and argument not in design_names():
        raise InputError(f"{argument}: give a .toml manifest, such as `kyberbench init` writes")
    design_entry(argument)
    return [argument]


def load_design_file(path: Path, only: str | None = None) -> list[str]:
    """Makes a file's designs known, or `only` the one of that name or variable."""
    if path.suffix.lower() == ".toml":
        from kyberbench.harness.designs.manifest import load_manifest

        found = {"": load_manifest(path)}
    else:
        found = load_python(path)
    installed = entry_points(DESIGN_GROUP).names
    own: dict[str, Design] = {}
    for variable, design in found.items():
        if only is not None and only not in (variable, design.name):
            continue
        if design.name in installed and _if_it_loads(design.name) is design:
            continue  # The file has only imported it.
        if design.name in installed or own.setdefault(design.name, design) is not design:
            raise InputError(f"{path}: name: another design is called {design.name!r}; rename one")
        earlier = _from_files.get(design.name)
        if earlier and earlier.path != path.resolve():
            raise InputError(f"{path}: name: {earlier.path} has {design.name!r} too; rename one")
    if not own and only is not None:
        names = [design.name for design in found.values() if design.name not in installed]
        raise InputError(f"{path}: {unknown_name('design', only, dict.fromkeys(names))}")
    if not own:
        raise InputError(f"{path}: has no design of its own; add `DESIGN = Design(name=...)`")
    _from_files.update({name: FileEntry(path.resolve(), design) for name, design in own.items()})
    return list(own)


def _if_it_loads(name: str) -> Design | None:
    return those_that_load([name], find_design).get(name)


def forget_design_files() -> None:
    _from_files.clear()


def design_source(name: str) -> Path | None:
    """The absolute path of the file that a design came from. An installed design has none."""
    return _from_files[name].path if name in _from_files else None


def design_entry(name: str) -> EntryPoint | FileEntry:
    if name in _from_files:
        return _from_files[name]
    if name not in entry_points(DESIGN_GROUP).names:
        unknown = unknown_name("design", name, design_names())
        raise InputError(f"{unknown}, or give a .py or .toml file")
    return only_entry("design", DESIGN_GROUP, name)


def find_design(name: str) -> Design:
    entry = design_entry(name)
    design = load_plugin(name, entry, Design, describe)
    if design.name != name:
        raise InputError(f"design {name!r}: {entry.value} calls itself {design.name!r}")
    return design


def resolve_one_design(argument: str) -> str:
    name, *others = resolve_designs(argument)
    if others:
        names = ", ".join([name, *others])
        raise InputError(f"{argument} has several designs ({names}): choose as {argument}:{name}")
    return name


def designs() -> dict[str, Design]:
    """The designs that load, by name. `find_design` says what is wrong with any other."""
    return those_that_load(design_names(), find_design)


def levels_of(name: str) -> list[Level]:
    """A design that doesn't load gets all, so that each of its points shows the reason."""
    design = _if_it_loads(name)
    return [level for level in LEVELS if not design or getattr(design, level)]


def check_scheme(name: str, scheme: str) -> None:
    """Raises `InputError` if the design loads, but has no core for all the sets of `scheme`."""
    if scheme == ML_KEM_ANY.name and (design := _if_it_loads(name)) and not design.any_level:
        able = ", ".join(each.name for each in designs().values() if each.any_level)
        raise InputError(f"design {name!r} has one parameter set a core; for {scheme}, try {able}")


def provenance(name: str) -> dict[str, Any]:
    """The fields of a record that say whose design it is, and of which it is a variant."""
    if not (design := _if_it_loads(name)):
        return {}
    variant = Variant(of=design.variant_of, change=design.summary) if design.variant_of else None
    return {"origin": design.origin, "variant": variant}
