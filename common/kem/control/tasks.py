"""An algorithm as a list of tasks, and the dependencies that follow from the buffers they name."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, eq=False)
class Step:
    """One instruction of one unit.

    `reads` and `writes` name the buffers that it uses. `overwrites` names a buffer that it may
    write word by word behind the step that last reads it, instead of waiting for that step to end.

    `cycles` and `latency` (the cycles before its first output) are estimates. They affect the order
    of tasks, and never correctness.
    """

    unit: str
    fields: Mapping[str, Any]
    cycles: int = 0
    reads: Collection[Hashable] = ()
    writes: Collection[Hashable] = ()
    overwrites: Hashable | None = None
    latency: int = 4


@dataclass(frozen=True, eq=False)
class Task:
    """Steps connected by streams, producers first. `lockstep` means that no stream is buffered."""

    steps: tuple[Step, ...]
    lockstep: bool = False


@dataclass
class Dependencies:
    """A step starts `after` some steps have ended, and may trail word by word `behind` another."""

    after: list[Step] = field(default_factory=list)
    behind: Step | None = None

    @property
    def all(self) -> list[Step]:
        return [*self.after, self.behind] if self.behind else self.after


def find_dependencies(tasks: Iterable[Task]) -> dict[Step, Dependencies]:
    """Finds the dependencies that make overlapped tasks give the same result as serial ones."""
    writer: dict[Hashable, Step] = {}
    readers: dict[Hashable, list[Step]] = defaultdict(list)
    found = {}
    for task in tasks:
        for step in task.steps:
            needs = found[step] = Dependencies()
            needs.after += [writer[name] for name in (*step.reads, *step.writes) if name in writer]
            for name in step.writes:
                if name == step.overwrites and len(readers[name]) == 1:
                    needs.behind = readers[name][0]
                else:
                    needs.after += readers[name]
        for step in task.steps:
            for name in step.reads:
                readers[name].append(step)
        for step in task.steps:
            for name in step.writes:
                writer[name], readers[name] = step, []
    return found
