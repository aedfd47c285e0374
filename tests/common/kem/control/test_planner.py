"""Whatever the units' real speeds, a plan must mean what its tasks mean one at a time."""

import random
from collections import Counter

import pytest

from kyberbench.common.kem.control.planner import plan
from kyberbench.common.kem.control.tasks import Step, Task


def random_steps(rng):
    return [
        Step(
            rng.choice("abcd"),
            {"number": number},
            rng.randrange(1, 100),
            reads=rng.sample("uvwxyz", rng.randrange(3)),
            writes=rng.sample("uvwxyz", rng.randrange(2)),
        )
        for number in range(40)
    ]


def conflict(a, b):
    return set(a.writes) & {*b.reads, *b.writes} or set(a.reads) & set(b.writes)


@pytest.mark.parametrize("seed", range(30))
def test_any_timing_keeps_conflicting_steps_in_order(seed):
    rng = random.Random(seed)
    steps = random_steps(rng)
    programs = {unit: list(p) for unit, p in plan([Task((step,)) for step in steps]).items()}
    tokens, running, ended = Counter(), {}, set()
    while len(ended) < len(steps):
        startable = [
            unit
            for unit, left in programs.items()
            if left and unit not in running and all(tokens[s, unit] for s in left[0].waits)
        ]
        unit = rng.choice([*startable, *running])  # No choice would be a deadlock.
        if unit in running:
            instruction = running.pop(unit)
            ended.add(instruction.fields["number"])
            tokens.update((unit, receiver) for receiver in instruction.signals)
        else:
            instruction = running[unit] = programs[unit].pop(0)
            tokens.subtract((sender, unit) for sender in instruction.waits)
            number = instruction.fields["number"]
            assert {n for n in range(number) if conflict(steps[n], steps[number])} <= ended
    assert not any(tokens.values())


def test_independent_work_moves_ahead_of_a_long_wait():
    slow = Step("a", {}, 1000, writes=["x"])
    waiting = Step("b", {"name": "waiting"}, 10, reads=["x"])
    free = Step("b", {"name": "free"}, 10)
    program = plan([Task((step,)) for step in (slow, waiting, free)])["b"]
    assert [(each.fields["name"], each.waits) for each in program] == [
        ("free", set()),
        ("waiting", {"a"}),
    ]


def test_an_overwrite_trails_the_only_reader_without_a_token():
    read = Step("a", {}, 64, reads=["x"])
    write = Step("b", {}, 64, writes=["x"], overwrites="x")
    programs = plan([Task((read,)), Task((write,))])
    assert programs["a"][0].fields == {"reports_vacated": 1}
    assert (programs["b"][0].fields, programs["b"][0].waits) == ({"fills_vacated": 1}, set())
