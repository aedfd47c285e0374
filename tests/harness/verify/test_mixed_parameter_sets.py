"""A core with the port `level`, and the gate's check of commands whose level changes."""

import pytest

from kyberbench.archs.compact import COMPACT
from kyberbench.common.kem.front_end.layout import Layout
from kyberbench.common.kem.front_end.resident import CommandParameterSet
from kyberbench.common.params import ML_KEM_ANY, SCHEMES
from kyberbench.harness.gate import GateFailure
from kyberbench.harness.sim.kem import KemSimulator
from kyberbench.harness.tools.process import Deadline
from kyberbench.harness.verify.mixed_parameter_sets import mixed_parameter_sets
from kyberbench.harness.verify.script import Abilities, play


def play_mixed_parameter_sets():
    program = KemSimulator(COMPACT.kem(ML_KEM_ANY), Deadline(600))
    return play(program, mixed_parameter_sets(ML_KEM_ANY, Abilities(), has_streams=True))


@pytest.mark.end_to_end
def test_commands_of_all_levels_in_turn_get_every_status_but_bad_key():
    assert {reply.status.name for reply in play_mixed_parameter_sets()} == {
        "OK",
        "NO_KEY",
        "BAD_LEVEL",
    }


@pytest.mark.end_to_end
def test_a_core_that_uses_a_resident_key_of_another_level_fails(monkeypatch):
    def ignoring_the_change(self, needs_resident, resident):
        return (needs_resident & ~resident) | self.registers[0].all()

    monkeypatch.setattr(CommandParameterSet, "fails_at_once", ignoring_the_change)
    with pytest.raises(GateFailure, match="asked for at level 1.*expected 'no key'"):
        play_mixed_parameter_sets()


def test_each_level_has_its_own_sizes_and_the_same_place_for_each_seed():
    whole = Layout(ML_KEM_ANY)
    for level, member in enumerate(ML_KEM_ANY.members):
        own, alone = Layout(member), Layout(SCHEMES[member.name])
        assert member.level == level
        assert [x.words for x in own.dk + own.c] == [x.words for x in alone.dk + alone.c]
        assert (own.rho, own.z, own.message, own.key) == (
            whole.rho,
            whole.z,
            whole.message,
            whole.key,
        )


@pytest.mark.parametrize(
    "command", ["verify mdc", "run --design mdc --target sim", "export mdc -o kem.v"]
)
def test_a_design_for_one_level_at_a_time_is_refused(cli, command):
    result = cli(f"{command} --scheme ml-kem-any", status=2)
    assert "one parameter set a core" in result.stderr and "keccak-bound" in result.stderr
