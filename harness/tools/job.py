"""A job is work that runs in a process of its own, and whose result the cache keeps."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Protocol, TypeVar

from pydantic import BaseModel

from kyberbench.harness.model.errors import JobFailure, MachineFault, ToolError
from kyberbench.harness.tools.cache_folder import SUMMARY_PREFIX, read_checked, write_checked
from kyberbench.harness.tools.cache_keys import code_digest, content_key, digest_of, forget_code
from kyberbench.harness.tools.yowasp import tool_versions

Summary = TypeVar("Summary", bound=BaseModel)


class Stage(IntEnum):
    """Waiting jobs start in this order, so that cycles come first and then area."""

    ELABORATION = 0
    GATE = 1
    AREA = 2
    SYNTHESIS_FOR_PLACEMENT = 3
    PLACEMENT = 4


@dataclass(frozen=True)
class FinishedJob:
    """`folder` holds the files that the job left, and `seconds` is how long it ran."""

    folder: Path
    result: dict[str, Any]
    seconds: float
    cached: bool

    def summary(self, model: type[Summary], read: Callable[[], Summary]) -> Summary:
        """What `read` makes of the job's files, kept until the code of `read` changes."""
        path = self.folder / f"{SUMMARY_PREFIX}{digest_of(read)[:12]}.json"
        if stored := read_checked(path):
            return model.model_validate_json(stored["summary"])
        summary = read()
        with suppress(OSError):  # Keeping it only saves time.
            write_checked(path, {"summary": summary.model_dump_json()})
        return summary


class Job(ABC):
    """A pure function of its fields, which must be picklable. It reads no other job's files."""

    kind: ClassVar[str] = "job"  # The cache's folder for its entries.
    action: ClassVar[str] = "run"  # Starts the job's line of progress.
    tools: ClassVar[tuple[str, ...]] = ()  # YoWASP packages to prepare before the clock starts
    # Whether a failure on a cluster's worker is tried again here, where more may be installed.
    retry_locally: ClassVar[bool] = False
    # False if the key does not cover all inputs, so that `is_current` must check a stored result.
    key_is_complete: ClassVar[bool] = True

    @abstractmethod
    def run(self, folder: Path) -> dict[str, Any]:
        """Works in the empty `folder`. What it leaves there is kept, with the JSON it returns."""

    @property
    def inputs(self) -> object:
        """All that decides the result, beside the code and the versions of `tools`."""
        return self

    @property
    def code(self) -> str:
        return code_digest(type(self).__module__)

    def check_code(self, keyed_code: str) -> None:
        """A result must not be filed under code that did not make it."""
        forget_code()
        if self.code != keyed_code:
            raise MachineFault(f"the code of the job `{self.action}` was changed during the run")

    @cached_property
    def key(self) -> str:
        versions = [tool_versions()[package] for package in ("amaranth", *self.tools)]
        return content_key(self.kind, type(self).__name__, self.code, versions, self.inputs)

    @property
    def portable(self) -> bool:
        """Whether a cluster's worker can run it."""
        return False

    @property
    def stage(self) -> Stage:
        return Stage.AREA

    @property
    def size(self) -> int:
        """Grows with the time that the job will take. Within a stage, the largest starts first."""
        return 0

    def is_current(self, result: dict[str, Any]) -> bool:
        return True

    def read(self, finished: FinishedJob) -> Any:
        """What the job gives its caller. This runs in the caller's process."""
        return finished.result

    def label(self, subject: str) -> str:
        return f"{self.action} {subject}"

    def remark(self, value: Any, finished: FinishedJob) -> str | None:
        """The end of the job's line of progress. With None, only a failure gets a line."""
        return f"\n    {finished.folder}"


def tool_failure(error: ToolError, log: Path | None = None) -> JobFailure:
    """Puts the tool's own error line first: the first in `log`, if that is given."""
    text = log.read_text(encoding="utf-8", errors="replace") if log else str(error)
    own = re.search(r"^ERROR: (.*)" if log else r"ERROR: (.*)", text, re.MULTILINE)
    return JobFailure("failed", f"{own[1]}\n{error}" if own else str(error))


class JobRunner(Protocol):
    def run(self, job: Job) -> Any:
        """What `job.read` gives, from the cache if possible. Raises `JobFailure`.

        A `MachineFault` must be left to pass, so that the point keeps its earlier record.
        """

    def run_together(self, jobs: Sequence[Job]) -> list[Any | JobFailure | None]:
        """Runs jobs that are of use only if all succeed, side by side.

        Once one has failed, those that have not started are skipped, and give None.
        """
