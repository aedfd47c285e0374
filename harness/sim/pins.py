"""Drives any component's ports from scripts that are written beforehand."""

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from amaranth.lib import data, wiring
from numpy.typing import ArrayLike, NDArray

from kyberbench.harness.sim.builders import Builder, from_rtl
from kyberbench.harness.sim.packed import packed_layouts, port_bytes
from kyberbench.harness.sim.program import read_lists
from kyberbench.harness.tools.process import Deadline

HANG_CYCLES = 100_000  # A run ends when no track has moved for this long.
_NO_WAIT = 2**32 - 1
_WORD, _WORD_BITS = np.dtype("<u4"), 32
# The words of a drive in pins_main.cc. The packed inputs start at the last.
_UNTIL, _CYCLES, _RESET, _INPUTS = range(4)


@dataclass(frozen=True)
class Drive:
    """Values of input ports, for some cycles, and on up to one in which output `until` is high."""

    values: Mapping[str, int]
    until: str | None = None
    cycles: int = 1
    reset: bool = False


@dataclass(frozen=True)
class DriveTable:
    """A track that is too long for a `Drive` each. Its drives run row by row.

    An index gives a part of the table, and values are broadcast over that part as numpy does.
    """

    words: NDArray[np.uint32]
    inputs: data.StructLayout
    outputs: data.StructLayout

    def __getitem__(self, index: Any) -> "DriveTable":
        return DriveTable(self.words[index], self.inputs, self.outputs)

    def set(self, **values: ArrayLike) -> None:
        """Of ports of up to 32 bits, each of which may be set once."""
        for name, value in values.items():
            self._put(self.inputs[name].offset, self.inputs[name].width, value)

    def set_lanes(self, name: str, values: NDArray[np.int32], lane_bits: int) -> None:
        """The last axis of `values` has the lanes of the port, the lowest first."""
        field = self.inputs[name]
        for lane in range(values.shape[-1]):
            width = min(lane_bits, field.width - lane * lane_bits)
            self._put(field.offset + lane * lane_bits, width, values[..., lane])

    def wait_for(self, output: str) -> None:
        self.words[..., _UNTIL] = self.outputs[output].offset

    def hold(self, cycles: int) -> None:
        self.words[..., _CYCLES] = cycles

    def _put(self, offset: int, width: int, values: ArrayLike) -> None:
        word, shift = divmod(offset, _WORD_BITS)
        bits = np.asarray(values).astype(_WORD)
        if width:
            self.words[..., _INPUTS + word] |= bits << shift
        if shift + width > _WORD_BITS:
            self.words[..., _INPUTS + word + 1] |= bits >> _WORD_BITS - shift


Track = Sequence[Drive] | DriveTable


@dataclass(frozen=True)
class Trace:
    """`ends[track][n]` is the last cycle of that drive; a track that got stuck has fewer.

    `words` has a row of packed outputs for each cycle.
    """

    ends: list[NDArray[np.int32]]
    words: NDArray[np.uint32]
    layout: data.StructLayout

    @cached_property
    def times(self) -> list[list[int]]:
        """`ends` as lists."""
        return [each.tolist() for each in self.ends]

    @cached_property
    def outputs(self) -> list[int]:
        """The packed outputs of every cycle."""
        raw, size = self.words.tobytes(), port_bytes(self.layout)
        return [int.from_bytes(raw[at : at + size], "little") for at in range(0, len(raw), size)]

    def port(self, name: str) -> list[int]:
        """An output's value in every cycle."""
        field = self.layout[name]
        offset, mask = field.offset, (1 << field.width) - 1
        return [bits >> offset & mask for bits in self.outputs]

    def lanes(self, name: str, cycles: NDArray[np.int32], lane_bits: int) -> NDArray[np.int32]:
        """An output in those cycles, with a further axis for its lanes."""
        field, rows, lanes = self.layout[name], self.words[cycles], []
        for offset in range(field.offset, field.offset + field.width, lane_bits):
            word, shift = divmod(offset, _WORD_BITS)
            bits = rows[..., word] >> shift
            if shift + lane_bits > _WORD_BITS:
                bits |= rows[..., word + 1] << _WORD_BITS - shift
            lanes.append(bits & (1 << lane_bits) - 1)
        return np.stack(lanes, axis=-1).astype(np.int32)


class PinSimulator:
    """Tracks run side by side, each on inputs of its own. An input that none drives is zero."""

    def __init__(
        self, component: wiring.Component, deadline: Deadline, builder: Builder = from_rtl
    ) -> None:
        self.inputs, self._outputs = packed_layouts(component)
        self._deadline, self._program = deadline, builder(component, "pins_main.cc", deadline)
        self.noise = self._program.noise

    def table(self, rows: int, columns: int) -> DriveTable:
        """Of drives that last one cycle, with all inputs at zero."""
        size = _INPUTS + port_bytes(self.inputs) // _WORD.itemsize
        words = np.zeros((rows, columns, size), _WORD)
        words[..., _UNTIL], words[..., _CYCLES] = _NO_WAIT, 1
        return DriveTable(words, self.inputs, self._outputs)

    def run(self, tracks: Sequence[Track]) -> Trace:
        """Resets the component, and runs until every track has ended or none moves any more."""
        with self._program.execute(self._job(tracks, range(_NO_WAIT)), self._deadline) as folder:
            words = np.fromfile(folder / "outputs.bin", _WORD)
            ends = list(read_lists(folder / "times.bin", "<i4"))
        row = port_bytes(self._outputs) // _WORD.itemsize
        return Trace(ends, words.reshape(-1, row), self._outputs)

    def write_waveform(
        self, tracks: Sequence[Track], path: Path, cycles: range = range(_NO_WAIT)
    ) -> None:
        with self._program.execute(self._job(tracks, cycles), self._deadline, path):
            pass

    def _job(self, tracks: Sequence[Track], recorded: range) -> bytes:
        parts = [struct.pack("<IIII", HANG_CYCLES, recorded.start, recorded.stop, len(tracks))]
        for track in tracks:
            drives = track.words.tobytes() if isinstance(track, DriveTable) else self._pack(track)
            parts += [struct.pack("<I", len(drives) // _WORD.itemsize), drives]
        return b"".join(parts)

    def _pack(self, track: Sequence[Drive]) -> bytes:
        offsets = {name: field.offset for name, field in self.inputs}
        size, packed = port_bytes(self.inputs), bytearray()
        for drive in track:
            until = self._outputs[drive.until].offset if drive.until else _NO_WAIT
            bits = sum(value << offsets[name] for name, value in drive.values.items())
            packed += struct.pack("<III", until, drive.cycles, drive.reset)
            packed += bits.to_bytes(size, "little")
        return bytes(packed)
