"""Runs a user's Python file, and finds the designs in it."""

import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from amaranth.hdl import UnusedElaboratable

from kyberbench.common.design import Design
from kyberbench.harness.model.errors import InputError, ToolError
from kyberbench.harness.model.files import read_text

MAX_PYTHON_BYTES = 1024 * 1024
MODULE = "kyberbench_design_file"


class _Neighbours:
    """Imports the modules beside the file in hand. Two folders may each have a `helpers.py`."""

    def __init__(self) -> None:
        self._folder: Path | None = None
        self.imported: set[str] = set()

    def move_to(self, folder: Path) -> None:
        if self not in sys.meta_path:
            sys.meta_path.append(self)
        if folder != self._folder:
            for name in [name for name in sys.modules if name.split(".")[0] in self.imported]:
                del sys.modules[name]
            self._folder, self.imported = folder, set()

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec = None if path else PathFinder.find_spec(name, [str(self._folder)])
        if spec:
            self.imported.add(name)
        return spec


NEIGHBOURS = _Neighbours()


def run_python(path: Path) -> ModuleType:
    text = read_text(path, MAX_PYTHON_BYTES)
    module = sys.modules[MODULE] = ModuleType(MODULE)
    module.__file__ = str(path.resolve())
    NEIGHBOURS.move_to(path.resolve().parent)
    with design_errors(f"{path}: does not load"):
        exec(compile(text, module.__file__, "exec"), vars(module))
    return module


def load_python(path: Path) -> dict[str, Design]:
    """The designs in the file's variables, by variable. A list of them counts too."""
    found = {}
    for variable, value in vars(run_python(path)).items():
        if isinstance(value, Design):
            found[variable] = value
        elif isinstance(value, list | tuple):
            listed = {f"{variable}[{n}]": item for n, item in enumerate(value)}
            found |= {name: item for name, item in listed.items() if isinstance(item, Design)}
    return found


@contextmanager
def design_errors(context: str, *, but: tuple[type[Exception], ...] = ()) -> Iterator[None]:
    """Turns whatever a design's code raises into one message."""
    try:
        yield
    except (Exception, SystemExit) as error:
        if isinstance(error, (InputError, ToolError, *but)):
            raise
        warnings.simplefilter("ignore", UnusedElaboratable)  # Half-built gateware would add noise.
        raise InputError(f"{context}: {describe(error)}") from error


def describe(error: BaseException) -> str:
    """An error of a design's code, with the last line of that code that it passed through."""
    places = [
        f" ({Path(frame.f_code.co_filename).name}, line {line})"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not _is_library(frame.f_globals.get("__name__", ""))
    ]
    return f"{type(error).__name__}: {error}{places[-1] if places else ''}"


def _is_library(module: str) -> bool:
    return module.split(".")[0] in {"amaranth", "kyberbench", *sys.stdlib_module_names}
