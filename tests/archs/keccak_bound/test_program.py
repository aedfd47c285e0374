"""The premise of passes that never stall: a task's later steps have nothing left to wait for."""

import pytest

from kyberbench.archs.keccak_bound.program import KeccakBoundProgram
from kyberbench.common.control.tasks import find_dependencies
from kyberbench.common.interfaces import Command
from kyberbench.common.params import SCHEMES


@pytest.mark.parametrize("scheme", SCHEMES.values(), ids=SCHEMES)
@pytest.mark.parametrize("command", Command)
def test_a_first_step_waits_for_all_that_could_delay_its_followers(scheme, command):
    tasks = KeccakBoundProgram(scheme, command).tasks
    needs, latest, ended, checked = find_dependencies(tasks), {}, {}, 0
    for task in tasks:
        first, *followers = task.steps
        for step in task.steps:
            earlier = [*needs[step].all, *([latest[step.unit]] if step.unit in latest else [])]
            ended[step] = set(earlier).union(*(ended[other] for other in earlier))
        if first.unit in ("operands", "products") and followers:
            checked += 1
            for step in followers:
                # Passes of its own unit are ahead of it in the same pipeline.
                foreign = {other for other in needs[step].all if other.unit != step.unit}
                others = [other for other in ended[step] if other.unit == step.unit == "writer"]
                hosts = {other for other in others if not other.fields.get("encoder")}
                assert foreign | hosts <= ended[first], step
        latest |= {step.unit: step for step in task.steps}
    assert checked > 2 * scheme.k
