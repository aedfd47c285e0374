"""Failures that the command line shows as one message, without a traceback."""

import re
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from typing import Literal

Problem = Literal["failed", "timed out", "too large"]
REASON_LENGTH = 300
MAX_CHOICES = 30
ABSOLUTE_PATH = re.compile(r"(?<![\w./])(?:[A-Za-z]:)?(?:[/\\][^\s/\\:'\"]+)+[/\\]")


class InputError(Exception):
    """Bad usage or a bad input file. The command exits with status 2."""


class MachineFault(InputError):
    """The machine is at fault, not the design: a full disk, a killed tool or a missing one.

    It is never cached, and never becomes a record. The user has to mend it, as with bad input.
    """


class ToolError(Exception):
    """An outside tool failed."""


class ToolTimeout(ToolError):
    """An outside tool was stopped at its time limit."""


class JobFailure(Exception):
    """A job gave no result. The first line of `detail` is the reason that a table shows.

    `limit` is the time limit, in seconds, of a job that timed out. `checks` says how far a design
    that failed the gate had got.
    """

    def __init__(
        self,
        problem: Problem,
        detail: str,
        limit: float | None = None,
        *,
        checks: dict[str, str] | None = None,
    ) -> None:
        super().__init__(problem, detail)
        self.problem, self.detail, self.limit, self.checks = problem, detail, limit, checks

    @property
    def reason(self) -> str:
        """One line, without this machine's folders."""
        line = self.detail.partition("\n")[0].rstrip(":")
        return ABSOLUTE_PATH.sub("", line)[:REASON_LENGTH]


def suggestion(name: str, known: Iterable[str]) -> str:
    """Offers the nearest of `known`, whatever the case of its letters. Empty if none is near."""
    spelt = {each.lower(): each for each in known}
    nearest = get_close_matches(name.lower(), spelt, n=1)
    return f"did you mean {spelt[nearest[0]]!r}?" if nearest else ""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    """The message for a name that isn't among `known`, with the nearest that is."""
    known = list(known)
    hint = f"{suggestion(name, known)} (choose from {', '.join(known) or 'nothing'})"
    return f"unknown {kind} {name!r}: {hint.lstrip()}"


def not_in_design(kind: str, name: str, known: Collection[str]) -> str:
    """Like `unknown_name`, for the user's own names, which may be many."""
    choices = f"choose from {', '.join([*known][:MAX_CHOICES]) or 'nothing'}"
    return f"unknown {kind} {name!r}: {suggestion(name, known) or choices}"


def proper_name(kind: str, typed: str, known: Collection[str]) -> str:
    """The one of `known` that was meant, whatever the case of its letters."""
    for name in known:
        if name.lower() == typed.lower():
            return name
    raise InputError(unknown_name(kind, typed, known))
