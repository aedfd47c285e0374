"""How a design fails the gate."""

from pathlib import Path


class GateFailure(Exception):
    """The design gave a wrong answer or broke a port rule. The message is one line.

    `waveform` is the file that shows it, if one was written. `checks` has the result of each check
    that had ended. `check` is the one that it fails, if that is not the one being run.
    """

    def __init__(self, reason: str, waveform: Path | None = None, check: str = "") -> None:
        super().__init__(reason)
        self.waveform, self.check = waveform, check
        self.checks: dict[str, str] = {}
