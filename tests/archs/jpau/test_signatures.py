"""A build takes a minute, so each test does all that it can with one."""

from dataclasses import replace
from random import Random

import pytest

from kyberbench.archs import jpau
from kyberbench.archs.jpau.programs import KEM_CODES, firmware, slh_dsa
from kyberbench.common.interfaces import Command, Status
from kyberbench.common.params import SCHEMES
from kyberbench.common.signatures import (
    FALCON,
    SIGNATURE_COMMAND,
    SIGNATURE_SCHEMES,
    SLH_DSA,
    SignatureOperation,
    SignatureStatus,
)
from kyberbench.harness.gate import GateFailure
from kyberbench.harness.sim.kem import Request, SignatureSimulator
from kyberbench.harness.tools.process import Deadline
from kyberbench.harness.vectors.kat import known_answers
from kyberbench.harness.vectors.signature_files import matching_signature_cases
from kyberbench.harness.vectors.signature_steps import SignatureStep, verification
from kyberbench.harness.vectors.signers import reference
from kyberbench.harness.verify import signature
from kyberbench.harness.verify.kem_cases import flip
from kyberbench.harness.verify.signature import check_signature, check_steps

HOURS = 6 * 3600
KEYGEN, SIGN, VERIFY, _ = SignatureOperation


@pytest.fixture(scope="module")
def large():
    core = jpau.JPAU_L.signature()
    return core, SignatureSimulator(core, Deadline(HOURS))


def file_steps(shared, scheme):
    files = [
        path
        for path in sorted((shared / "vectors/signatures").rglob("*.*"))
        if path.suffix in (".json", ".rsp") and path.name != "internalProjection.json"
        if scheme.name[:6].upper() in str(path.parent.name).upper()
    ]
    selections = matching_signature_cases(files, scheme)
    return [step for selection in selections for case in selection.cases for step in case.steps]


def test_the_gates_and_a_change_of_scheme_with_each_command(large, monkeypatch):
    core, simulator = large
    monkeypatch.setattr(signature, "SignatureSimulator", lambda *_: simulator)
    for name, timed in (("ml-dsa-44", 3), ("falcon-512", 1)):
        evidence = check_signature(core, SIGNATURE_SCHEMES[name], timeout=HOURS, samples=2)
        assert len(evidence.cycles) == timed and evidence.checks["altered"] == 10
        assert not evidence.needs_zero
        verify, alone = evidence.cycles["verify"], evidence.core_cycles["verify"]
        assert 190 < verify.mean - alone.mean < 480  # The words of pk and the signature.

    def kem(name, command, data):
        fields = {"scheme": KEM_CODES[SCHEMES[name]], "operation": command.value}
        return Request(SIGNATURE_COMMAND.const(fields).as_bits(), data)

    steps = {name: known_answers(SCHEMES[name])[0].steps() for name in ("kyber-512", "ml-kem-1024")}
    requests = [kem(name, step.command, step.data) for name in steps for step in steps[name]]
    requests.append(kem("kyber-1024", Command.DECAPS_RESIDENT, requests[-1].data))
    *replies, other_scheme = simulator.run(requests)
    pairs = [(SCHEMES[name], step) for name in steps for step in steps[name]]
    for (scheme, step), reply in zip(pairs, replies, strict=True):
        assert step.mismatch(scheme, reply.status, reply.output) is None
    assert other_scheme.status is Status.NO_KEY

    scheme, stub = SIGNATURE_SCHEMES["ml-dsa-44"], b"\x39" + bytes(47)
    cut_short = verification("cut short", FALCON[0], (b"\x09" + bytes(896), stub, b""), False)
    cycles = set()
    for seed in (bytes(32), b"\1" * 32):
        keys = dict(zip(("pk", "sk"), reference(scheme).keygen(seed), strict=True))
        keygen = SignatureStep("secrets", scheme, KEYGEN, [seed], keys)
        cycles.add(check_steps(simulator, [keygen, cut_short])[1].cycles)
    assert len(cycles) == 1

    pk, sk = reference(scheme).keygen(bytes(32))
    wrong = SignatureStep("a case", scheme, KEYGEN, [bytes(32)], {"pk": pk, "sk": flip(sk, 80)})
    with pytest.raises(GateFailure, match="a case, keygen: sk differs at byte 10"):
        check_steps(simulator, [wrong])


@pytest.mark.end_to_end
def test_every_case_of_the_public_files_but_the_long_ones(large, shared):
    counts, rng = {}, Random(0)
    for scheme in SIGNATURE_SCHEMES.values():
        steps = file_steps(shared, scheme)
        counts[scheme.name] = len(steps)
        if scheme is SLH_DSA:
            steps = [step for step in steps if step.operation is VERIFY]
        if scheme in FALCON:
            for step in steps[::4]:
                pk, signed, message = step.inputs
                inputs = pk, flip(signed, rng.randrange(8 * len(signed))), message
                steps.append(replace(step, inputs=inputs, status=SignatureStatus.REJECTED))
        check_steps(large[1], steps)
    assert list(counts.values()) == [120, 120, 120, 19, 100, 100]


@pytest.mark.slow(seconds=170)
def test_slh_dsa_key_generation(large, shared, turn):
    steps = [step for step in file_steps(shared, SLH_DSA) if step.operation is KEYGEN]
    assert len(steps) == 10
    steps = turn.sample(steps, 1) if turn else steps
    assert len(check_steps(large[1], steps)) == len(steps)


@pytest.fixture
def small_trees(monkeypatch):
    """SLH-DSA with two layers of four leaves, and FORS trees of eight, in both implementations.

    The program takes a whole byte of the digest for each layer's index. So this gives the library,
    the simulator, and a test of whether a message has indices that are below four as they stand.
    """
    from slhdsa.lowlevel.parameters import ShakeParameter

    sizes = dict(LAYERS=2, TREE_BYTES=1, XMSS_HEIGHT=2, FORS_HEIGHT=3, DIGEST_BYTES=11)
    for name, size in sizes.items():
        monkeypatch.setattr(slh_dsa, name, size)
    library = reference(SLH_DSA)
    library._set = small = ShakeParameter(0, n=32, h=4, d=2, h_m=2, a=3, k=22, lgw=4, m=11)

    def suits(pk, sk, message):
        randomiser = small.PRFmsg(sk[32:64], pk[:32], message)
        return max(small.Hmsg(randomiser, pk[:32], pk[32:], message)[-2:]) < 4

    firmware.cache_clear()
    yield library, SignatureSimulator(jpau.JPAU_L.signature(), Deadline(HOURS)), suits
    firmware.cache_clear()


@pytest.mark.slow(seconds=70)
def test_slh_dsa_signing(request, turn):
    """It takes 20 minutes, so a turn signs with small trees."""
    if turn:
        library, simulator, suits = request.getfixturevalue("small_trees")
    else:
        library, (_, simulator) = reference(SLH_DSA), request.getfixturevalue("large")
    rng = Random(0)
    (pk, sk), message = library.keygen(rng.randbytes(96)), rng.randbytes(333)
    while turn and not suits(pk, sk, message):
        message = rng.randbytes(333)
    expected = {"signature": library.sign(sk, message)}
    step = SignatureStep("signing", SLH_DSA, SIGN, [sk, pk[:32], message], expected)
    (reply,) = check_steps(simulator, [step])
    print(f"\nSigning took {reply.cycles} cycles.")
    assert library.verify(pk, reply.output, message)


@pytest.mark.slow(seconds=120)
@pytest.mark.parametrize(
    "design", [jpau.JPAU_BASELINE, jpau.JPAU_S, jpau.JPAU_M], ids=lambda d: d.name
)
def test_a_sample_on_the_other_variants(shared, design):
    simulator = SignatureSimulator(design.signature(), Deadline(HOURS))
    for scheme in SIGNATURE_SCHEMES.values():
        steps = file_steps(shared, scheme)
        sample = {
            (step.operation, step.status): step
            for step in steps
            if scheme is not SLH_DSA or step.operation is VERIFY
        }
        assert len(check_steps(simulator, list(sample.values()))) == len(sample) > 0
