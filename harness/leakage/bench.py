"""Takes the traces of a KEM's commands, a batch at a time, and checks every answer."""

import ctypes
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np

from kyberbench.common.interfaces import ACTIVITY, Command
from kyberbench.common.params import SCHEMES
from kyberbench.harness.designs.core import has_driver
from kyberbench.harness.leakage.hosts import Answer, DriverHost, StreamHost
from kyberbench.harness.leakage.library import Array
from kyberbench.harness.leakage.parallel import (
    CopiesDiffer,
    ParallelSimulation,
    PublicRows,
    Trace,
    to_rows,
)
from kyberbench.harness.leakage.schedule import Schedule
from kyberbench.harness.leakage.sets import MOST_TRACES_WITH_TWINS, Sets
from kyberbench.harness.leakage.settings import Settings
from kyberbench.harness.leakage.stimuli import Exchange, Stimuli
from kyberbench.harness.model.evidence import HEADLINE_PARAMETER_SET
from kyberbench.harness.tools.process import Cancelled, Deadline
from kyberbench.harness.verify.failure import GateFailure

# Outputs that say what a core is doing, if it has them.
LABELS = ("activity", "step")
_UNITS = {"keccak": "Keccak", "sampler": "sampling", "multiplier": "multiplication"}

_log = logging.getLogger(__name__)


class Watcher(Protocol):
    cycle: int

    def watch(self, simulation: ParallelSimulation, sets: Sets) -> None:
        """Is called after that cycle of a trace."""


@dataclass(frozen=True)
class Timeline:
    """What the core did in one trace."""

    answer: Answer
    trace: Trace
    step_names: Sequence[str]

    def step(self, cycle: int) -> str:
        """As far as the core says."""
        label = int(self.trace.labels[min(cycle, len(self.trace.labels) - 1)])
        if (step := label >> ACTIVITY.size) < len(self.step_names):
            return str(self.step_names[step])
        activity = ACTIVITY.from_bits(label % 2**ACTIVITY.size)
        doing = ["input"] * (cycle < self.answer.loaded)
        doing += (text for unit, text in _UNITS.items() if activity[unit])
        doing += ["output"] * (cycle >= self.answer.answered)
        return ", ".join(doing) or "between input and output"


class Acquisition:
    """The traces of one test, from power-up. Each batch has a trace in each of the copies."""

    def __init__(
        self, core: Any, schedule: Schedule, test: str, copies: int, settings: Settings
    ) -> None:
        self._core, self._copies, self._settings = core, copies, settings
        self._rng = np.random.default_rng([settings.seed, copies, *test.encode()])
        self._deadline, self._timing = Deadline(settings.timeout), (0, 0)
        self._test, self._doing, self._start = test, "starting", 0
        scheme = core.scheme
        if scheme.has_several_parameter_sets:
            scheme = SCHEMES[HEADLINE_PARAMETER_SET]
        self._stimuli = Stimuli(scheme, test, copies, "resident-key" not in core.lacks, self._rng)
        self.simulation = simulation = ParallelSimulation(
            schedule,
            copies,
            self._check,
            labels=[name for name in LABELS if name in schedule.outputs and not has_driver(core)],
            compares_twins=settings.traces <= MOST_TRACES_WITH_TWINS and not settings.is_control,
        )
        entropy, taken = "entropy", "entropy_taken"
        if has_driver(core):
            entropy, taken = core.entropy, core.entropy_taken
        if entropy in schedule.inputs:
            simulation.feed_entropy(
                entropy, taken if taken in schedule.outputs else None, self._rng
            )
        self._run: Callable[[Command, Array], Answer]
        with _in_constant_time():
            if has_driver(core):
                self._run = DriverHost(simulation, core, scheme).answer
            else:
                self._run = StreamHost(simulation, scheme).run

    def close(self) -> None:
        self.simulation.close()

    def batch(
        self,
        doing: str,
        size: int,
        tests: Sequence[ctypes.c_void_p] = (),
        watchers: Iterable[Watcher] = (),
    ) -> Timeline:
        """Shows `size` traces of each set to the tests and watchers. The log says `doing`."""
        self._doing = doing
        self._deadline = Deadline(self._settings.timeout)
        sets = Sets.drawn(self._copies, size, self._rng)
        batch = self._stimuli.batch(sets.is_fixed | self._settings.is_control)
        if batch.before:
            self._exchange(batch.before)
        by_cycle = defaultdict[int, list[Callable[[], None]]](list)
        for each in watchers:
            by_cycle[each.cycle].append(partial(each.watch, self.simulation, sets))
        outputs, inputs = to_rows(batch.public_outputs), to_rows(batch.secret_inputs)
        public = PublicRows(outputs, inputs, *self._timing)
        with self.simulation.tracing(tests, sets.rows(), public, by_cycle) as trace:
            answer = self._exchange(batch.traced)
        return Timeline(answer, trace, getattr(self._core, "step_names", ()))

    def _exchange(self, exchange: Exchange) -> Answer:
        self._start = self.simulation.cycle
        with _in_constant_time():
            answer = self._run(exchange.command, to_rows(exchange.input))
        if not np.array_equal(answer.output, to_rows(exchange.output)):
            verb = "encapsulates" if exchange.command is Command.ENCAPS else "decapsulates"
            raise GateFailure(f"it {verb} wrongly; `kyberbench verify` says more")
        self._timing = answer.loaded, answer.answered
        return answer

    def _check(self) -> None:
        cycle = self.simulation.cycle - self._start
        _log.info("Test %s, %s: cycle %d", self._test, self._doing, cycle)
        self._deadline.left()
        if self._settings.stop.is_set():
            raise Cancelled


@contextmanager
def _in_constant_time() -> Iterator[None]:
    try:
        yield
    except CopiesDiffer as error:
        raise GateFailure(
            "its timing depends on the key, the message, the ciphertext or the entropy"
        ) from error
