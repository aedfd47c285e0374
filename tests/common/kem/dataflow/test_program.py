"""The premise of the argument against deadlock: one at a time, the tasks fit the FIFOs."""

from collections import Counter

import pytest

from kyberbench.common.interfaces import Command
from kyberbench.common.kem.dataflow.program import DataflowProgram, Role, StageConfig
from kyberbench.common.kem.dataflow.stage import INPUT_SLOTS, OUTPUT_SLOTS
from kyberbench.common.params import SCHEMES

SHARED = [StageConfig(frozenset(Role))]
SEPARATE = [StageConfig(frozenset([role])) for role in Role]


def moves(step, configs):
    """The FIFOs that a step takes a polynomial from, and those that it puts one into."""
    fields = step.fields
    used = [name for name in ("sampled", "decoded", "noise", "row") if fields.get(name)]
    if step.unit == "sampler":
        return [], ["noise" if fields.get("to_noise") else "sampled"]
    if step.unit == "decoder":
        return [], ["decoded"]
    if step.unit.startswith("stage"):
        sources = configs[int(step.unit[-1])].sources
        return [sources[fields["source"].bit_length() - 1]], [step.unit]
    if step.unit == "products":
        taken = [*used, "stage0" if fields["fresh"] else "vector"] + ["sum"] * fields.get("adds", 0)
        return taken, ["row" if fields["ends"] else "sum"] + ["vector"] * fields["keep"]
    if step.unit == "adder" and "stage" in fields:
        return [*used, f"stage{fields['stage'].bit_length() - 1}"], []
    return used, []


@pytest.mark.parametrize("configs", [SHARED, SEPARATE], ids=["shared", "separate"])
@pytest.mark.parametrize("scheme", SCHEMES.values(), ids=SCHEMES)
def test_tasks_leave_no_more_behind_than_the_fifos_hold(scheme, configs):
    room = Counter({f"stage{n}": INPUT_SLOTS + OUTPUT_SLOTS for n in range(len(configs))})
    room.update(vector=scheme.k, sum=1)
    for command in Command:
        held, fullest = Counter(), Counter()
        for task in DataflowProgram(scheme, command, configs).tasks:
            for step in task.steps:
                taken, given = moves(step, configs)
                assert all(held[fifo] for fifo in taken), (command, step)
                held.subtract(taken)
                held.update(given)
            assert held <= room, (command, held)
            fullest |= held
        assert not +held
        assert fullest["vector"] == scheme.k
