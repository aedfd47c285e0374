"""A simulation of many copies of a core, each with its own data, which parallel.cc runs."""

import ctypes
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from platform import node
from typing import Any, NamedTuple

import numpy as np

from kyberbench.harness.leakage.schedule import Schedule
from kyberbench.harness.tools.cache_folder import cached_folder
from kyberbench.harness.tools.compiler import compiler, compiler_identity
from kyberbench.harness.tools.process import Deadline, run_tool

COPIES = 512
ROW_BYTES = COPIES // 8
_SOURCE = Path(__file__).with_suffix(".cc")
_FLAGS = "-std=c++17", "-O3", "-march=native", "-w", "-shared", "-fPIC"
_COMPILE_SECONDS = 600
_CYCLES_A_CALL = 4096  # Between calls, the time limit and Ctrl-C take effect.

Array = np.ndarray[Any, Any]


class Condition(NamedTuple):
    """Holds when the bits of an output from `offset` on, under `mask`, equal `value`."""

    port: str
    offset: int
    mask: int
    value: int


class CopiesDiffer(Exception):
    """Not every trace has done the same thing in the same cycle."""


def to_rows(data: Array) -> Array:
    """From the bytes of each copy to a row for each bit, with that bit of every copy."""
    bits = np.unpackbits(data, axis=1, bitorder="little")
    return np.packbits(bits.T, axis=1, bitorder="little")


def in_every_copy(value: int, width: int) -> Array:
    bits = np.array([value >> place & 1 for place in range(width)], np.uint8)
    return np.repeat(255 * bits[:, None], ROW_BYTES, axis=1)


@cache
def _library() -> Any:
    def fill(folder: Path) -> None:
        argv = [*compiler(), *_FLAGS, str(_SOURCE), "-o", "parallel.dll"]
        run_tool(argv, cwd=folder, log="c++.log", timeout=_COMPILE_SECONDS)

    # It is built for this processor, and several machines may share a cache.
    folder = cached_folder("sim", (compiler_identity(), node()), fill)
    library = ctypes.CDLL(str(folder / "parallel.dll"))
    library.create.restype = ctypes.c_void_p
    return library


@dataclass(frozen=True)
class Snapshot:
    """One cycle: the toggles in each copy of each of `Schedule.counted`, and the outputs."""

    toggles: Array
    outputs: Mapping[str, int]


class ParallelSimulation:
    """`write` gives a value to every copy, and `read` that of the first.

    `record` starts a trace: the number of toggles in each copy and cycle.
    """

    def __init__(self, schedule: Schedule, deadline: Deadline) -> None:
        self.cycle, self.snapshots = 0, dict[int, Snapshot]()
        self._schedule, self.deadline, self._library = schedule, deadline, _library()
        room = np.zeros((schedule.slots + 1) * ROW_BYTES, np.uint8)
        aligned = room[-room.ctypes.data % ROW_BYTES :][: schedule.slots * ROW_BYTES]
        self._values = aligned.reshape(-1, ROW_BYTES)
        self._values[schedule.high] = 255
        self._self = ctypes.c_void_p(self._library.create(schedule.words, self._values.ctypes))
        self._first_traced, self._watched = 0, list[int]()

    def close(self) -> None:
        self._library.destroy(self._self)

    def feed_entropy(self, port: str, rng: np.random.Generator) -> None:
        """Gives the port new random bits in every copy and cycle."""
        slots, source = self._schedule.inputs[port], self._schedule.source_of[port]
        self._library.feed_entropy(
            self._self, source, slots[0], len(slots), rng.bytes(4 * ROW_BYTES)
        )

    def record(self, traces: Array | None, watched: Sequence[int] = ()) -> None:
        """Fills the rows of `traces`. Each `watched` cycle of the trace gets one of `snapshots`."""
        self._traces = traces = np.empty((COPIES, 0), np.int16) if traces is None else traces
        self._library.record(self._self, traces.ctypes, traces.shape[1])
        self._first_traced, self._watched = self.cycle, sorted(set(watched))

    def width(self, port: str) -> int:
        return len(self._schedule.inputs[port])

    def write(self, port: str, value: int) -> None:
        if port in self._schedule.inputs:
            self.write_copies(port, in_every_copy(value, self.width(port)))

    def write_copies(self, port: str, rows: Array) -> None:
        self._values[self._schedule.inputs[port]] = rows
        self._library.wake(self._self, self._schedule.source_of[port])

    def read(self, port: str) -> int:
        bits = np.packbits(self.read_copies(port)[:, 0] & 1, bitorder="little")
        return int.from_bytes(bits.tobytes(), "little")

    def read_copies(self, port: str) -> Array:
        return self._values[self._schedule.outputs[port]]

    def reset(self, cycles: int) -> None:
        self.write("rst", 1)
        self.wait_for_any([], cycles)
        self.write("rst", 0)

    def wait_for_any(self, conditions: Sequence[Condition], limit: int) -> None:
        """Raises `CopiesDiffer` if a condition holds in only some copies."""
        terms = list(map(self._terms, conditions))
        encoded = np.array([word for each in terms for word in (len(each), *each)], np.uint32)
        start = self.cycle
        while left := limit - (self.cycle - start):
            self.deadline.left()
            ahead = self._watched[0] - (self.cycle - self._first_traced) if self._watched else left
            before = self._values.copy() if ahead == 0 else None
            most = min(left, max(ahead, 1), _CYCLES_A_CALL)
            taken = self._library.advance(self._self, most, encoded.ctypes, len(encoded))
            self.cycle += abs(taken)
            if taken < 0:
                raise CopiesDiffer
            if before is not None:
                self.snapshots[self._watched.pop(0)] = self._snapshot(before)
            if any(self.read(port) >> at & mask == value for port, at, mask, value in conditions):
                break

    def _terms(self, condition: Condition) -> list[int]:
        slots = self._schedule.outputs[condition.port][condition.offset :]
        places = (place for place in range(len(slots)) if condition.mask >> place & 1)
        return [2 * slots[place] + (condition.value >> place & 1) for place in places]

    def _snapshot(self, before: Array) -> Snapshot:
        toggles = [
            np.unpackbits(before[slots] ^ self._values[slots], axis=1, bitorder="little").sum(0)
            for _, slots in self._schedule.counted
        ]
        return Snapshot(
            np.array(toggles), {port: self.read(port) for port in self._schedule.outputs}
        )
