"""A simulation of many copies of a core, each with its own data, which native/simulator.h runs."""

import ctypes
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kyberbench.harness.leakage.library import Array, aligned_rows, load_library, read_vector
from kyberbench.harness.leakage.schedule import Schedule

_CYCLES_A_CALL = 512  # Between calls, the time limit and Ctrl-C take effect.
_HIGH_SLOT = 1

# What to call after each of some cycles of a trace.
Watchers = Mapping[int, Sequence[Callable[[], None]]]


class Condition(NamedTuple):
    """Holds when the bits of an output from `offset` on, under `mask`, equal `value`."""

    port: str
    offset: int
    mask: int
    value: int


class CopiesDiffer(Exception):
    """Not every trace has done the same thing in the same cycle."""


class PublicRows(NamedTuple):
    """Bits that a core may hold in the clear: `outputs` always, and `inputs` until they are split.

    public_bits.h has the rule, which needs to know when the input ends and the output starts.
    """

    outputs: Array
    inputs: Array
    input_ends: int = 0
    output_starts: int = 0


@dataclass
class Trace:
    """What the first copy did: the value of the labels in each cycle, and the entropy it took."""

    labels: Array
    entropy_bits: int = 0


def to_rows(data: Array) -> Array:
    """From the bytes of each copy to a row for each bit, with that bit of every copy."""
    columns = np.ascontiguousarray(data.T)
    rows = [np.packbits(columns >> place & 1, axis=1, bitorder="little") for place in range(8)]
    return np.stack(rows, axis=1).reshape(-1, len(data) // 8)


class ParallelSimulation:
    """`write` gives a value to every copy, and `read` that of the first.

    `copies` is a power of two. `check` is called now and then, and can end a wait by raising. The
    outputs in `labels` are recorded in each cycle of a trace, the first in the lowest bits.
    """

    def __init__(
        self,
        schedule: Schedule,
        copies: int,
        check: Callable[[], object],
        *,
        labels: Sequence[str] = (),
        compares_twins: bool = False,
    ) -> None:
        self.cycle, self.row_bytes, self.library = 0, copies // 8, load_library(copies)
        self._schedule, self._check = schedule, check
        self._outputs = {name: np.array(bus, np.uint32) for name, bus in schedule.outputs.items()}
        slots = np.array([slot for port in labels for slot in schedule.outputs[port]], np.uint32)
        self._self = ctypes.c_void_p(
            self.library.new_simulator(schedule.words, slots.ctypes, len(slots), compares_twins)
        )
        self._entropy_width, self._watchers = 0, dict[int, Sequence[Callable[[], None]]]()

    def close(self) -> None:
        self.library.delete_simulator(self._self)

    def feed_entropy(self, port: str, taken: str | None, rng: np.random.Generator) -> None:
        """Gives each copy new random bits after each cycle in which the output `taken` is high."""
        slots, source = self._schedule.inputs[port], self._schedule.source_of[port]
        strobe = self._schedule.outputs[taken][0] if taken else _HIGH_SLOT
        seed, self._entropy_width = rng.bytes(4 * self.row_bytes), len(slots)
        self.library.feed_entropy(self._self, source, slots[0], len(slots), strobe, seed)

    @contextmanager
    def tracing(
        self, tests: Sequence[ctypes.c_void_p], sets: Array, public: PublicRows, watchers: Watchers
    ) -> Iterator[Trace]:
        """The `tests` see the probes in every cycle. The trace is filled in at the end."""
        parts = sets, public.outputs, public.inputs
        rows = np.concatenate(parts, out=aligned_rows(sum(map(len, parts)), self.row_bytes))
        sizes = len(public.outputs), len(public.inputs), public.input_ends, public.output_starts
        pointers = (ctypes.c_void_p * len(tests))(*tests)
        self.library.start_trace(self._self, pointers, len(tests), rows.ctypes, *sizes)
        self._watchers = {self.cycle + cycle + 1: own for cycle, own in watchers.items()}
        trace = Trace(np.empty(0))
        try:
            yield trace
        finally:
            self._watchers = {}
            trace.entropy_bits = self._entropy_width * self.library.end_trace(self._self)
            trace.labels = read_vector(self.library.read_labels, np.uint64, self._self)

    def parity(self, terms: Sequence[int]) -> Array:
        """In each copy, the XOR of some probed bits. probes.h says what a term is."""
        row, listed = aligned_rows(1, self.row_bytes), np.array(terms, np.uint32)
        self.library.read_parity(self._self, listed.ctypes, len(listed), row.ctypes)
        return np.unpackbits(row[0], bitorder="little")

    def toggles(self) -> Array:
        """A row for each probed bit, with the copies in which it has just changed."""
        rows = aligned_rows(len(self._schedule.bits), self.row_bytes)
        self.library.read_toggles(self._self, rows.ctypes)
        return rows

    def width(self, port: str) -> int:
        return len(self._schedule.inputs[port])

    def in_every_copy(self, value: int, width: int) -> Array:
        bits = np.array([value >> place & 1 for place in range(width)], np.uint8)
        return np.repeat(255 * bits[:, None], self.row_bytes, axis=1)

    def write(self, port: str, value: int) -> None:
        if port in self._schedule.inputs:
            self.write_copies(port, self.in_every_copy(value, self.width(port)))

    def write_copies(self, port: str, rows: Array) -> None:
        slots, source = self._schedule.inputs[port], self._schedule.source_of[port]
        rows = np.ascontiguousarray(rows).reshape(len(slots), self.row_bytes)
        if slots:
            self.library.write_input(self._self, source, slots[0], len(slots), rows.ctypes)

    def read(self, port: str) -> int:
        bits = np.packbits(self.read_copies(port)[:, 0] & 1, bitorder="little")
        return int.from_bytes(bits.tobytes(), "little")

    def read_copies(self, port: str) -> Array:
        slots = self._outputs[port]
        rows = np.empty((len(slots), self.row_bytes), np.uint8)
        self.library.read_output(self._self, slots.ctypes, len(slots), rows.ctypes)
        return rows

    def reset(self, cycles: int) -> None:
        self.write("rst", 1)
        self.wait_for_any([], cycles)
        self.write("rst", 0)

    def wait_for_any(self, conditions: Sequence[Condition], limit: int) -> None:
        """Raises `CopiesDiffer` if a condition holds in only some copies."""
        terms = list(map(self._terms, conditions))
        encoded = np.array([word for each in terms for word in (len(each), *each)], np.uint32)
        end = self.cycle + limit
        while self.cycle < end:
            self._check()
            most = min(end, self.cycle + _CYCLES_A_CALL, *self._watchers) - self.cycle
            taken = self.library.advance(self._self, most, encoded.ctypes, len(encoded))
            if taken < 0:
                raise CopiesDiffer
            self.cycle += taken
            for watch in self._watchers.pop(self.cycle, ()):
                watch()
            if any(self.read(port) >> at & mask == value for port, at, mask, value in conditions):
                break

    def _terms(self, condition: Condition) -> list[int]:
        slots = self._schedule.outputs[condition.port][condition.offset :]
        places = (place for place in range(len(slots)) if condition.mask >> place & 1)
        return [2 * slots[place] + (condition.value >> place & 1) for place in places]
