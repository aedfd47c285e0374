"""Takes the traces of a KEM's decapsulations, a batch at a time, and checks every answer."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from kyberbench.common.interfaces import ACTIVITY, Command
from kyberbench.common.params import SCHEMES
from kyberbench.harness.designs.core import has_driver
from kyberbench.harness.leakage.hosts import Answer, DriverHost, StreamHost
from kyberbench.harness.leakage.parallel import (
    COPIES,
    Array,
    CopiesDiffer,
    ParallelSimulation,
    Snapshot,
    to_rows,
)
from kyberbench.harness.leakage.reader import TOP, logic_netlist
from kyberbench.harness.leakage.schedule import Schedule
from kyberbench.harness.leakage.stimuli import Batch
from kyberbench.harness.model.errors import InputError
from kyberbench.harness.model.evidence import HEADLINE_PARAMETER_SET
from kyberbench.harness.netlist.emit import emit
from kyberbench.harness.tools.process import Deadline
from kyberbench.harness.verify.failure import GateFailure

_UNITS = {"keccak": "Keccak", "sampler": "sampling", "multiplier": "multiplication"}


@dataclass(frozen=True)
class Traces:
    """A row for each copy, and a sample for each cycle. The next batch overwrites them."""

    samples: Array
    snapshots: dict[int, Snapshot]


class Bench:
    """`first_cycle` is that of the first sample, and `registers` names each row of a snapshot.

    A core with no resident key gets dk with every ciphertext. Its trace starts after that input.
    `timeout` is in seconds, for building the simulator and for each batch.
    """

    def __init__(self, core: Any, timeout: float, *, constant_entropy: bool = False) -> None:
        if "decaps" not in core.commands:
            raise InputError("this core does not decapsulate, so it has nothing to test")
        if "implicit-rejection" in core.lacks:
            raise InputError("the tests need implicit rejection, without which K would differ")
        self._core, self._timeout = core, timeout
        self.scheme = (
            SCHEMES[HEADLINE_PARAMETER_SET]
            if core.scheme.has_several_parameter_sets
            else core.scheme
        )
        self.keeps_key = "resident-key" not in core.lacks
        probes = {} if has_driver(core) else {"activity": core.activity, "step": core.step}
        probes = {name: signal for name, signal in probes.items() if signal is not None}
        self._schedule = Schedule(
            logic_netlist(emit(core, name=TOP, extra_ports=probes), Deadline(timeout))
        )
        self.registers = [name for name, _ in self._schedule.counted]
        entropy = core.entropy if has_driver(core) else "entropy"
        self._entropy = (
            entropy if entropy in self._schedule.inputs and not constant_entropy else None
        )
        self._timing: Answer | None = None

    @property
    def first_cycle(self) -> int:
        assert self._timing
        return 0 if self.keeps_key else self._timing.loaded

    def traces(
        self, batches: Iterable[Batch], rng: np.random.Generator, watched: Sequence[int] = ()
    ) -> Iterator[Traces]:
        """From power-up. Each of the `watched` samples also gets a snapshot."""
        with closing(ParallelSimulation(self._schedule, Deadline(self._timeout))) as simulation:
            if self._entropy:
                simulation.feed_entropy(self._entropy, rng)
            if has_driver(self._core):
                run = DriverHost(simulation, self._core, self.scheme).answer
            else:
                run = StreamHost(simulation, self.scheme).run
            command = Command.DECAPS_RESIDENT if self.keeps_key else Command.DECAPS
            samples = None
            for batch in batches:
                simulation.deadline = Deadline(self._timeout)
                simulation.record(None)
                if batch.has_new_keys and (self.keeps_key or samples is None):
                    _checked(run, Command.DECAPS, batch)
                # The first command after a reset may have to wait, so it is never the one timed.
                self._timing = self._timing or _checked(run, command, batch)
                if samples is None:
                    samples = np.zeros((COPIES, self._timing.cycles), np.int16)
                first = self.first_cycle
                simulation.record(samples, [first + sample for sample in watched])
                _checked(run, command, batch)
                yield Traces(
                    samples[:, first:], {n: simulation.snapshots[first + n] for n in watched}
                )

    def step(self, sample: int, snapshot: Snapshot) -> str:
        """What the core is doing, as far as it says."""
        assert self._timing
        cycle, names = self.first_cycle + sample, getattr(self._core, "step_names", ())
        if snapshot.outputs.get("step", len(names)) < len(names):
            return str(names[snapshot.outputs["step"]])
        activity = ACTIVITY.from_bits(snapshot.outputs.get("activity", 0))
        doing = ["input"] * (cycle < self._timing.loaded)
        doing += (text for unit, text in _UNITS.items() if activity[unit])
        doing += ["output"] * (cycle >= self._timing.answered)
        return ", ".join(doing) or "between input and output"


def _checked(run: Callable[[Command, Array], Answer], command: Command, batch: Batch) -> Answer:
    def rows(data: list[bytes]) -> Array:
        return to_rows(np.frombuffer(b"".join(data), np.uint8).reshape(COPIES, -1))

    parts = [batch.keys] * (command is Command.DECAPS) + [batch.ciphertexts]
    try:
        answer = run(command, np.concatenate(list(map(rows, parts))))
    except CopiesDiffer as error:
        raise GateFailure(
            "its timing depends on the key or the ciphertext, which is a leak"
        ) from error
    if not np.array_equal(answer.output, rows(batch.shared_keys)):
        raise GateFailure("it decapsulates wrongly; `kyberbench verify` says more")
    return answer
