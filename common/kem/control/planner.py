"""Compiles a list of tasks into one program for each unit, synchronised by tokens.

A token is a pulse that one unit sends to another when it has finished a step.

The planner first puts all tasks in one order that overlaps the units well. Each unit runs its steps
in that order, and waits only for earlier tasks. So the earliest unfinished task always has all its
units and can proceed: no stall and no FIFO size can cause a deadlock.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from kyberbench.common.kem.control.tasks import Dependencies, Step, Task, find_dependencies

# Estimated cycles from one unit's last cycle to the first cycle of a unit that waits for it.
_HANDOVER = 4


@dataclass
class Instruction:
    """A step's fields, the units whose tokens it `waits` for, and those it `signals` at its end."""

    fields: dict[str, Any]
    waits: set[str] = field(default_factory=set)
    signals: set[str] = field(default_factory=set)


Programs = Mapping[str, Sequence[Instruction]]
_Span = tuple[int, int]


def plan(tasks: Sequence[Task], *, reorder: bool = True) -> Programs:
    """Returns each unit's program. Pass `reorder=False` if tasks hand on data through FIFOs."""
    dependencies = find_dependencies(tasks)
    return _synchronise(_order(tasks, dependencies) if reorder else tasks, dependencies)


def _order(tasks: Sequence[Task], dependencies: Mapping[Step, Dependencies]) -> list[Task]:
    """List scheduling: always picks the task whose last step can start first."""
    spans: dict[Step, _Span] = {}
    free: dict[str, int] = defaultdict(int)

    def estimate(task: Task) -> dict[Step, _Span]:
        def earliest(step: Step) -> int:
            needs = dependencies[step]
            times = [spans[other][1] for other in needs.after]
            times += [spans[needs.behind][0]] if needs.behind else []
            return max([free[step.unit], *(time + _HANDOVER for time in times)])

        start = max(map(earliest, task.steps)) if task.lockstep else 0
        end, result = 0, {}
        for step in task.steps:
            start = max(start, earliest(step))
            end = max(start + step.cycles, end + _HANDOVER)
            result[step] = start, end
            start += step.latency
        return result

    def is_ready(task: Task) -> bool:
        return all(other in spans for step in task.steps for other in dependencies[step].all)

    ordered, left = [], list(tasks)
    while left:
        task = min(filter(is_ready, left), key=lambda task: estimate(task)[task.steps[-1]][0])
        for step, span in estimate(task).items():
            spans[step], free[step.unit] = span, span[1]
        ordered.append(task)
        left.remove(task)
    return ordered


def _synchronise(tasks: Sequence[Task], dependencies: Mapping[Step, Dependencies]) -> Programs:
    """Places a token for each dependency that earlier tokens don't already imply."""
    programs: dict[str, list[Instruction]] = defaultdict(list)
    position: dict[Step, int] = {}
    sequence: dict[Step, int] = {}
    # How many steps of each unit are known to have ended when a step starts, and when it ends.
    at_start: dict[Step, Counter[str]] = {}
    at_end: dict[Step, Counter[str]] = {}
    known: dict[str, Counter[str]] = defaultdict(Counter)
    last_leader = -1

    for task in tasks:
        for step in task.steps:
            instruction, needs = Instruction(dict(step.fields)), dependencies[step]
            after, ended = list(needs.after), known[step.unit].copy()
            if leader := needs.behind:
                # The hardware counts freed words without their addresses, so both units must run
                # their leading and trailing steps in the same order.
                if position[leader] > last_leader:
                    last_leader = position[leader]
                    programs[leader.unit][last_leader].fields["reports_vacated"] = 1
                    instruction.fields["fills_vacated"] = 1
                    ended |= at_start[leader]
                else:
                    after.append(leader)
            for other in sorted(after, key=sequence.__getitem__, reverse=True):
                if ended[other.unit] <= position[other]:
                    programs[other.unit][position[other]].signals.add(step.unit)
                    instruction.waits.add(other.unit)
                    ended |= at_end[other]
            position[step], sequence[step] = len(programs[step.unit]), len(sequence)
            programs[step.unit].append(instruction)
            at_start[step] = ended
            known[step.unit] = at_end[step] = ended | Counter({step.unit: position[step] + 1})
    return dict(programs)
