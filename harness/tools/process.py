"""Runs outside tools: each in its own folder, with a log and a time limit."""

import os
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any

from kyberbench.harness.model.errors import ToolTimeout
from kyberbench.harness.tools import lifeline
from kyberbench.harness.tools.machine import check_room, tool_error

DEFAULT_TIMEOUT = 3600
MAX_TIMEOUT = 7 * 24 * 3600
LOG_TAIL_LINES = 12
POLL_SECONDS = 0.2
VERSION_SECONDS = 300

# A tool gets a process group of its own, so that Ctrl-C reaches the harness alone.
if sys.platform == "win32":
    _OWN_GROUP: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
else:  # Not a new session, where Linux would not heed `nice`.
    _OWN_GROUP: dict[str, Any] = {"process_group": 0}


class Cancelled(Exception):
    """The run was interrupted."""


class Deadline:
    """One time limit, shared by several tools that run in turn."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._end = time.monotonic() + seconds

    def left(self) -> float:
        left = self._end - time.monotonic()
        if left <= 0:
            raise self.expired()
        return left

    def expired(self) -> ToolTimeout:
        return ToolTimeout(f"simulation timed out after {self.seconds:g} s")


def run_tool(
    argv: Sequence[str | Path],
    *,
    cwd: Path,
    log: str | Path,
    timeout: float | None,
    name: str | None = None,
    env: Mapping[str, str] | None = None,
    cancel: Event | None = None,
    stdout: Path | None = None,
    watch: Callable[[], None] | None = None,
) -> None:
    """Runs `argv` in `cwd`, with its outputs in `log`, or its standard output in `stdout`.

    Raises `ToolTimeout` after `timeout` seconds, and `ToolError`, with the end of the log, if the
    tool fails. If the machine is to blame, it raises `MachineFault` instead. The tool and its
    children never outlive the calling process. `watch` is called while the tool runs, and ends it
    by raising an exception.
    """
    name, log = name or Path(argv[0]).name, cwd / log
    with log.open("wb") as output, stdout.open("wb") if stdout else nullcontext(output) as result:
        guard = subprocess.Popen(
            [sys.executable, "-I", "-S", lifeline.__file__, *argv],
            cwd=cwd,
            env={**os.environ, **(env or {})},
            stdin=subprocess.PIPE,
            stdout=result,
            stderr=output,
            **_OWN_GROUP,
        )
    started = time.monotonic()
    try:
        while (status := guard.poll()) is None:
            if cancel and cancel.is_set():
                raise Cancelled
            if watch:
                watch()
            if timeout is not None and time.monotonic() - started > timeout:
                raise ToolTimeout(f"{name} did not finish within its time limit")
            with suppress(subprocess.TimeoutExpired):
                guard.wait(POLL_SECONDS)
    finally:
        guard.communicate()  # Closes the lifeline.
    check_room(name, cwd)
    if status:
        raise tool_error(name, status, cwd, log_tail(log))


@cache
def program_version(*command: str) -> str:
    """The first line that an installed program gives for `--version`."""
    with TemporaryDirectory(prefix="kyberbench-") as scratch:
        log = Path(scratch) / "version.log"
        run_tool([*command, "--version"], cwd=log.parent, log=log, timeout=VERSION_SECONDS)
        return log.read_text("utf-8", errors="replace").partition("\n")[0]


def log_tail(log: Path) -> str:
    with log.open(encoding="utf-8", errors="replace") as lines:
        return "".join(deque(lines, LOG_TAIL_LINES)).rstrip()
