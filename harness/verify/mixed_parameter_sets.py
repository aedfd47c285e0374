"""The further check of a core with the port `level`: it changes from command to command."""

from dataclasses import replace
from itertools import permutations
from random import Random

from kyberbench.common.interfaces import Command, ParameterSetStatus, Status
from kyberbench.common.params import NO_PARAMETER_SET, Scheme
from kyberbench.harness.sim.kem import Pacing
from kyberbench.harness.vectors.kat import known_answers
from kyberbench.harness.vectors.steps import Step
from kyberbench.harness.verify.script import Abilities, Trial

KEYGEN, ENCAPS, DECAPS, RESIDENT = Command
RANDOM_COMMANDS = 40


def mixed_parameter_sets(scheme: Scheme, abilities: Abilities, *, has_streams: bool) -> list[Trial]:
    """Only a core that `has_streams` can be given the level 3, since a driver has no such call."""
    steps = [known_answers(member)[0].steps() for member in scheme.members]
    random, trials = Random(6), list[Trial]()
    resident: int | None = None

    def add(case: str, level: int, command: Command) -> None:
        nonlocal resident
        if command not in abilities.commands:
            return
        if level == NO_PARAMETER_SET:
            step = Step(case, command, b"", ParameterSetStatus.BAD_LEVEL)
        else:
            step = replace(steps[level][command.value], case=f"{case}, at level {level}")
            if command is RESIDENT and resident != level:
                step = replace(step, status=Status.NO_KEY, expected={})
        resident = level if step.status is Status.OK and command is not ENCAPS else None
        trials.append(Trial(step, Pacing(eager=random.random() < 0.5), level=level))

    sets = range(len(scheme.members))
    for before, after in permutations(sets, 2):
        case = f"a resident key of level {before}, asked for at level {after}"
        add(case, before, random.choice((KEYGEN, DECAPS)))
        add(case, after, RESIDENT)
        add(case, before, RESIDENT)
    for command in Command if has_streams else ():
        case, level = f"command {command.value} with the level 3", random.choice(sets)
        add(case, level, KEYGEN)
        add(case, NO_PARAMETER_SET, command)
        add(case, level, RESIDENT)
    for _ in range(RANDOM_COMMANDS):
        level, command = random.choice(sets), random.choice((KEYGEN, ENCAPS, DECAPS))
        add("levels at random", level, command)
        if command is not ENCAPS and random.random() < 0.5:
            add("levels at random", level, RESIDENT)
    return trials
