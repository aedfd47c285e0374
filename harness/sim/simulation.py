"""A running simulation that Python steers: write, step, wait and read."""

import shutil
import struct
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Timer
from typing import Self

from amaranth.lib import data, wiring

from kyberbench.harness.model.errors import unknown_name
from kyberbench.harness.sim.builders import Builder, from_rtl
from kyberbench.harness.sim.packed import packed_layouts, port_bytes
from kyberbench.harness.sim.program import Program
from kyberbench.harness.tools.machine import tool_error
from kyberbench.harness.tools.process import Deadline

__all__ = ["Simulation"]

MAX_CONDITION_BITS = 32
_RESET, _REPLY = 1, 2
_NEVER = 0, 0, 1
_REQUEST, _REPLY_HEAD = struct.Struct("<5I"), struct.Struct("<I")


@dataclass(frozen=True)
class CompiledModel:
    """A component as a program. Each `Simulation` of it starts from power-up."""

    program: Program
    inputs: data.StructLayout
    outputs: data.StructLayout
    deadline: Deadline

    @classmethod
    def of(
        cls, component: wiring.Component, deadline: Deadline, builder: Builder = from_rtl
    ) -> Self:
        program = builder(component, "steered_main.cc", deadline)
        return cls(program, *packed_layouts(component), deadline)


class Simulation:
    """Simulates a component with one clock, in a process that lives as long as the `with` block.

    Ports have their names in RTL, such as `i__valid`. Inputs start at zero, and keep what was last
    written. `read` gives an output as a register would have taken it at the last clock edge.
    `cycle` counts the edges so far. `timeout` is in seconds, and covers compiling too.
    """

    def __init__(
        self,
        component: wiring.Component | CompiledModel,
        *,
        timeout: float = 3600,
        waveform: Path | None = None,
    ) -> None:
        if not isinstance(component, CompiledModel):
            component = CompiledModel.of(component, Deadline(timeout))
        self._model, self._waveform, self.cycle = component, waveform, 0
        self._inputs, self._outputs = dict(component.inputs), dict(component.outputs)
        self._input_bytes = port_bytes(component.inputs)
        self._output_bytes = port_bytes(component.outputs)
        self._driven = 0
        self._sampled: int | None = None

    def __enter__(self) -> Self:
        self._folder = TemporaryDirectory(prefix="kyberbench-")
        program = self._model.program.prepare(Path(self._folder.name), self._waveform)
        seconds = self._model.deadline.left()
        self._process = subprocess.Popen(
            [program],
            cwd=self._folder.name,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
        assert self._process.stdin and self._process.stderr
        self._requests, self._replies = self._process.stdin, self._process.stderr
        self._watchdog = Timer(seconds, self._process.kill)
        self._watchdog.daemon = True
        self._watchdog.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._folder:
            if not self._waveform:
                self._process.kill()
            self._process.communicate()
            self._watchdog.cancel()
            if self._waveform:
                with suppress(FileNotFoundError):  # No cycle was recorded.
                    shutil.copyfile(Path(self._folder.name, "waveform.vcd"), self._waveform)

    def write(self, port: str, value: int) -> None:
        offset, width = _field("input", port, self._inputs)
        if not 0 <= value < 1 << width:
            raise ValueError(f"{port} has {width} bits, so it can't take {value}")
        self._driven = self._driven & ~((1 << width) - 1 << offset) | value << offset

    def read(self, port: str) -> int:
        offset, width = _field("output", port, self._outputs)
        if self._sampled is None:
            self._request(_REPLY, 0)
        assert self._sampled is not None
        return self._sampled >> offset & (1 << width) - 1

    def step(self, cycles: int = 1, *, reset: bool = False) -> None:
        """Takes that many clock edges. With `reset`, the reset is active for them."""
        self._request(_RESET * reset, cycles)

    def wait(self, port: str, value: int = 1, *, limit: int = 1_000_000) -> int:
        """Steps up to the first edge at which the output has the value, and gives the steps taken.

        Raises `TimeoutError` after `limit` cycles.
        """
        offset, width = _field("output", port, self._outputs)
        if width > MAX_CONDITION_BITS or not 0 <= value < 1 << width:
            raise ValueError(f"can't wait for {value} on {port}, which has {width} bits")
        before = self.cycle
        self._request(_REPLY, limit, until=(offset, (1 << width) - 1, value))
        if self.read(port) != value:
            raise TimeoutError(f"{port} is not {value} within {limit} cycles")
        return self.cycle - before

    def _request(self, flags: int, cycles: int, until: tuple[int, int, int] = _NEVER) -> None:
        """A request that needs no reply waits in the pipe's buffer, which saves a round trip."""
        request = _REQUEST.pack(flags, cycles, *until)
        request += self._driven.to_bytes(self._input_bytes, "little")
        self._sampled = None
        try:
            self._requests.write(request)
            if flags & _REPLY:
                self._requests.flush()
                reply = self._replies.read(_REPLY_HEAD.size + self._output_bytes)
                if len(reply) < _REPLY_HEAD.size + self._output_bytes:
                    raise BrokenPipeError
                (cycles,) = _REPLY_HEAD.unpack_from(reply)
                self._sampled = int.from_bytes(reply[_REPLY_HEAD.size :], "little")
        except OSError:
            self._model.deadline.left()  # Raises if the watchdog ended it.
            status = self._process.wait()
            raise tool_error("the simulator", status, Path(self._folder.name)) from None
        self.cycle += cycles


def _field(kind: str, port: str, fields: dict[str, data.Field]) -> tuple[int, int]:
    if port not in fields:
        raise ValueError(unknown_name(kind, port, fields))
    return fields[port].offset, fields[port].width
