"""The unlucky seeds need what they claim, and catch a sampler with a budget in any command."""

import hashlib
from functools import cache
from itertools import product

import pytest
from kyber_py.ml_kem.ml_kem import ML_KEM

from kyberbench.common.interfaces import Command
from kyberbench.common.params import SCHEMES, N, Q
from kyberbench.harness.vectors.kat import known_answers
from kyberbench.harness.vectors.oracle import Oracle, _kyber_py
from kyberbench.harness.vectors.unlucky import unlucky_matrices
from kyberbench.harness.verify.kem_cases import long_sampling
from kyberbench.harness.verify.script import Script

KEYGEN, ENCAPS, DECAPS, RESIDENT = Command
every_scheme = pytest.mark.parametrize("scheme", SCHEMES.values(), ids=SCHEMES)


def candidates(stream):
    number = int.from_bytes(stream, "little")
    return [number >> start & 4095 for start in range(0, 8 * len(stream), 12)]


def needed(rho, row, column):
    values = candidates(hashlib.shake_128(rho + bytes([column, row])).digest(840))
    return [index for index, value in enumerate(values, 1) if value < Q][N - 1]


@cache
def steps(scheme):
    script = Script(scheme, {})
    long_sampling(script, known_answers(scheme)[0])
    return [trial.step for trial in script.trials]


@every_scheme
def test_each_seed_needs_what_it_claims(scheme):
    matrices = unlucky_matrices(scheme)
    for entry, count, rho, d in matrices:
        assert needed(rho, *entry) == count
        assert (
            d is None or hashlib.sha3_512(d + bytes([scheme.k] * scheme.fips)).digest()[:32] == rho
        )
    assert {336, 337, 344, 352, 360, 380, 381, 384, 386, 387} <= {m.candidates for m in matrices}
    generated = [each for each in matrices if each.d]
    assert max(each.candidates for each in generated) >= 384
    entries = {each.entry for each in generated if each.candidates >= 366}
    assert entries == set(product(range(scheme.k), repeat=2))


@every_scheme
def test_each_decapsulation_accepts_so_that_a_wrong_matrix_shows(scheme):
    keys = {step.case: step.expected["K"] for step in steps(scheme) if step.command is ENCAPS}
    decapsulations = [step for step in steps(scheme) if step.command in (DECAPS, RESIDENT)]
    assert len(decapsulations) > 2 * len(unlucky_matrices(scheme))
    assert all(step.expected["K"] == keys[step.case] for step in decapsulations)


@pytest.mark.parametrize("command", Command, ids=lambda command: command.name)
@pytest.mark.parametrize(
    ("entry", "budget"), [((0, 0), 383), ((0, 0), 376), ((0, 1), 368), ((1, 0), 372), ((1, 1), 340)]
)
def test_a_budget_for_one_entry_in_one_command_is_caught(monkeypatch, command, entry, budget):
    scheme, right_xof = SCHEMES["ml-kem-512"], ML_KEM._xof
    oracle, cases = Oracle(scheme), steps(scheme)

    def zeros_after_the_budget(rho, column, row):
        stream = right_xof(rho, column, row)
        if (row[0], column[0]) != entry or step.command is not command:
            return stream
        return (int.from_bytes(stream, "little") % (1 << 12 * budget)).to_bytes(840, "little")

    monkeypatch.setattr(f"{Oracle.__module__}._kyber_py", _kyber_py.__wrapped__)  # No kept answers.
    monkeypatch.setattr(ML_KEM, "_xof", staticmethod(zeros_after_the_budget))
    for step in cases:
        if step.mismatch(scheme, *oracle.respond(step.command, step.data)):
            break
    else:
        pytest.fail("the fault was not caught")
    assert step.command is command and f"matrix entry {entry}" in step.case
