"""What a user chooses of the leakage tests."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from threading import Event

from kyberbench.harness.tools.process import DEFAULT_TIMEOUT

DEFAULT_TRACES = 8192
MAPPED_TARGETS = ("xc7", "ecp5", "asic")


@dataclass(frozen=True)
class Settings:
    """`traces` are those of each set. `timeout` is in seconds, for each tool and each batch.

    `public` has patterns of the signals to leave out. A run that `is_control` gives the fixed
    secret to both sets, so that any finding is a false alarm. `stop` ends all work.
    """

    traces: int = DEFAULT_TRACES
    seed: int = 1
    target: str = MAPPED_TARGETS[0]
    public: Sequence[str] = ()
    is_control: bool = False
    timeout: float = DEFAULT_TIMEOUT
    stop: Event = field(default_factory=Event, init=False, compare=False)

    def is_public(self, name: str) -> bool:
        return any(matches(name, pattern) for pattern in self.public)


def matches(name: str, pattern: str) -> bool:
    """A memory's name stands for all of its ports. A name may have brackets of its own."""
    names = name, name.partition(" (")[0]
    return any(fnmatchcase(each, pattern.replace("[", "[[]")) for each in names)
