"""Builds and loads the C++ in native/, which simulates copies of a core and tests their bits."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from platform import node
from typing import Any

import numpy as np

from kyberbench.harness.tools.cache_folder import cached_folder
from kyberbench.harness.tools.compiler import compiler, compiler_identity
from kyberbench.harness.tools.process import run_tool

_SOURCE = Path(__file__).with_name("native") / "library.cc"
_FLAGS = "-std=c++17", "-O3", "-march=native", "-fno-math-errno", "-w", "-shared", "-fPIC"
_COMPILE_SECONDS = 600

Array = np.ndarray[Any, Any]
# The `Peaks` of probes.h are two of these: the first, and the largest. Its cycles count from one.
PEAK = np.dtype([("score", np.float32), ("cycle", np.uint32)])


@cache
def load_library(copies: int) -> Any:
    def fill(folder: Path) -> None:
        argv = [*compiler(), *_FLAGS, f"-DCOPIES={copies}", str(_SOURCE), "-o", "leakage.dll"]
        run_tool(argv, cwd=folder, log="c++.log", timeout=_COMPILE_SECONDS)

    # It is built for this processor, and several machines may share a cache.
    folder = cached_folder("sim", (compiler_identity(), node(), copies), fill)
    library = ctypes.CDLL(str(folder / "leakage.dll"))
    for kind in ("simulator", "summed_trace", "bit_test", "glitch_test"):
        getattr(library, f"new_{kind}").restype = ctypes.c_void_p
    return library


@contextmanager
def native_test(library: Any, kind: str, *arguments: Any) -> Iterator[ctypes.c_void_p]:
    test = ctypes.c_void_p(getattr(library, f"new_{kind}")(*arguments))
    try:
        yield test
    finally:
        library.delete_test(test)


def read_vector(function: Any, item: Any, *arguments: Any) -> Array:
    """What one of the library's `read_` functions gives, as an array of that type of `item`."""
    items = np.empty(function(*arguments, None), item)
    function(*arguments, items.ctypes)
    return items


def aligned_rows(count: int, row_bytes: int) -> Array:
    """Zeros, placed as the processor's vectors need them."""
    room = np.zeros((count + 1) * row_bytes, np.uint8)
    return room[-room.ctypes.data % 64 :][: count * row_bytes].reshape(count, row_bytes)
