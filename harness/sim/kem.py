"""Runs commands on a simulated KEM or signature core, through the host in kem_host.h."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from kyberbench.common.interfaces import ACTIVITY, Command, KemCore, ParameterSetStatus, Status
from kyberbench.common.params import WORD_BYTES, Scheme
from kyberbench.harness.sim.builders import STREAM_HOST, Builder, from_rtl
from kyberbench.harness.sim.program import Program, read_lists
from kyberbench.harness.tools.process import Deadline

UNITS = (*ACTIVITY.members, "io")
HANG_CYCLES = 1_000_000  # A core that makes no transfer for this long has hung.
_NEVER = 2**64 - 1
_STATUSES: list[Any] = [*Status, *ParameterSetStatus]


@dataclass(frozen=True)
class Pacing:
    """How the host behaves during a command. By default it never stalls.

    A pause is the cycles for which the host holds back a word, or lets one wait; `i` and `o` have
    one for each word. An `eager` command and its input are offered while the command before it
    runs. Reset comes for one cycle, `reset_at` cycles after the command is first offered.
    """

    cmd: int = 0
    i: Sequence[int] = ()
    o: Sequence[int] = ()
    status: int = 0
    eager: bool = False
    reset_at: int | None = None


@dataclass(frozen=True)
class Request:
    """`command` may also be the bits of any core's `cmd`."""

    command: Command | int
    data: bytes
    pacing: Pacing = Pacing()
    profile: bool = False
    level: int = 0


@dataclass(frozen=True)
class Reply:
    """`status` is None after a reset or a `fault`, which names a broken port rule.

    With `Request.profile`, `timeline` has a number for each cycle, with a bit for each of `UNITS`.
    `entropy_words` are those taken since the command before ended. For a core that takes one in
    every cycle, as any without `entropy_taken` does, they are its `cycles`.
    """

    status: Status | None
    output: bytes
    cycles: int
    busy: dict[str, int]
    timeline: Sequence[int]
    fault: str | None
    core_cycles: int | None = None  # From start to done, for a core with a driver.
    io_alone: int = 0  # The cycles in which a word moves while no unit works.
    shows_payload: bool = False  # Whether `o__payload` was ever not zero while `o__valid` was low.
    entropy_words: int = 0

    @property
    def timed_cycles(self) -> int:
        """The cycles that must not depend on secrets. A driver's own waits are not among them."""
        return self.core_cycles or self.cycles


class HostProgram:
    """A program made of kem_host.h and a core, under any simulator."""

    def __init__(self, program: Program, deadline: Deadline) -> None:
        self._program, self.noise, self.deadline = program, program.noise, deadline
        self._hang_cycles = HANG_CYCLES

    def expect_at_most(self, cycles: int) -> None:
        """A core that makes no transfer for this long has hung."""
        self._hang_cycles = cycles

    def run(self, requests: Sequence[Request]) -> list[Reply]:
        """Powers the core up and gives it the commands. The replies end at the first fault."""
        with self._program.execute(self._job(requests), self.deadline) as folder:
            lists = read_lists(folder / "replies.bin", "<u8")
        return [self._reply(head, *islice(lists, 4)) for head in lists]

    def write_waveform(self, requests: Sequence[Request], first: int, path: Path) -> None:
        """Runs the commands again, and writes a VCD file of those from index `first` on."""
        with self._program.execute(self._job(requests, first), self.deadline, path):
            pass

    def _job(self, requests: Sequence[Request], record_from: int = _NEVER) -> bytes:
        words = [self._hang_cycles, len(requests)]
        for index, request in enumerate(requests):
            pacing = request.pacing
            reset_at = _NEVER if pacing.reset_at is None else pacing.reset_at
            code = request.command if isinstance(request.command, int) else request.command.value
            words += [code, request.level, pacing.eager, request.profile, index >= record_from]
            words += [reset_at, pacing.cmd, pacing.status]
            data = struct.unpack(f"<{len(request.data) // WORD_BYTES}Q", request.data)
            for values in (data, pacing.i, pacing.o):
                words += [len(values), *values]
        return struct.pack(f"={len(words)}Q", *words)

    def _reply(self, *lists: Any) -> Reply:
        head, output, busy, timeline, letters = lists
        status, cycles, io_alone, shows_payload, words_read, assertion, entropy = head.tolist()
        fault = bytes(letters.tolist()).decode()
        if assertion:
            fault += f": {self._program.assertions[assertion - 1].strip()}"
        return Reply(
            status=None if status == _NEVER else _STATUSES[status],
            output=output.tobytes(),
            cycles=cycles,
            busy=dict(zip(UNITS, busy.tolist(), strict=True)),
            timeline=timeline.tolist(),
            io_alone=io_alone,
            shows_payload=bool(shows_payload),
            entropy_words=entropy,
            fault=f"{fault} ({words_read} words read, {len(output)} written)" if fault else None,
        )


class KemProgram(HostProgram):
    entropy_width = 0  # Of the core's port, if it has one.

    def __init__(self, scheme: Scheme, program: Program, deadline: Deadline) -> None:
        super().__init__(program, deadline)
        self.scheme = scheme


class KemSimulator(KemProgram):
    def __init__(self, core: KemCore, deadline: Deadline, builder: Builder = from_rtl) -> None:
        super().__init__(core.scheme, builder(core, STREAM_HOST, deadline), deadline)
        if "entropy" in core.signature.members:
            self.entropy_width = len(core.entropy)


class SignatureSimulator(HostProgram):
    def __init__(self, core: Any, deadline: Deadline, builder: Builder = from_rtl) -> None:
        super().__init__(builder(core, STREAM_HOST, deadline), deadline)
