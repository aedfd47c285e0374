import hashlib
import json

import pytest

from kyberbench.common.signatures import (
    SIGNATURE_COMMAND,
    SIGNATURE_SCHEMES,
    SignatureOperation,
    SignatureStatus,
)
from kyberbench.harness.model.errors import InputError
from kyberbench.harness.vectors.signature_files import (
    HOST_HASHES,
    leave_out_signing_of_mu,
    matching_signature_cases,
)
from kyberbench.harness.vectors.signers import reference

ML_DSA, FALCON = SIGNATURE_SCHEMES["ml-dsa-44"], SIGNATURE_SCHEMES["falcon-512"]
PK, NONCE = "09" + "00" * 896, "aa" * 40
RESPONSE = f"# Falcon-512\n\ncount = 0\nmsg = 0102\npk = {PK}\nsm = 0003{NONCE}010229bbcc\n"


def steps(tmp_path, text, scheme):
    (tmp_path / "file").write_text(text, encoding="utf-8", newline="")
    (selection,) = matching_signature_cases([tmp_path / "file"], scheme)
    return [step for case in selection.cases for step in case.steps], selection


def verifications(*tests, mode="sigVer", **group):
    common = {"pk": "00" * 1312, "signature": "0102", "testPassed": False}
    tests = [{"tcId": n, **common, **test} for n, test in enumerate(tests)]
    group = {"tgId": 1, "parameterSet": "ML-DSA-44", **group, "tests": tests}
    return json.dumps({"algorithm": "ML-DSA", "mode": mode, "testGroups": [group]})


@pytest.mark.parametrize("text", [RESPONSE, "\ufeff" + RESPONSE.upper().replace("\n", "\r\n\r\n")])
def test_a_signed_message_is_taken_apart(tmp_path, text):
    (step,), _ = steps(tmp_path, text, FALCON)
    assert [each.hex() for each in step.inputs] == [PK, f"39{NONCE}bbcc", "0102"]
    command = SIGNATURE_COMMAND.from_bits(step.command)
    assert (command.scheme, command.message_bytes, command.signature_bytes) == (4, 2, 43)
    assert len(step.data) == 904 + 48 + 8


def test_each_interface_gets_its_message(tmp_path):
    text = verifications(
        {"message": ""},
        {"message": "07", "signatureInterface": "external", "context": "aabb"},
        {"mu": "11" * 64},
        {"message": "07", "preHash": "preHash", "hashAlg": "SHAKE-128", "context": "aa"},
    )
    found, selection = steps(tmp_path, text, ML_DSA)
    hashed = "0101aa060960864801650304020b" + hashlib.shake_128(b"\7").hexdigest(32)
    assert [step.inputs[-1].hex() for step in found] == ["", "0002aabb07", "11" * 64, hashed]
    assert found[2].operation is SignatureOperation.VERIFY_MU
    assert {step.status for step in found} == {SignatureStatus.REJECTED}
    assert selection.summary(ML_DSA) == f"4 cases passed; {HOST_HASHES}"


def test_a_given_mu_is_signed_by_a_core_that_can(tmp_path):
    key = {"sk": "05" * 2560, "pk": None, "testPassed": None}
    text = verifications({**key, "mu": "11" * 64}, {**key, "message": "07"}, mode="sigGen")
    (given, plain), selection = steps(tmp_path, text, ML_DSA)
    command = SIGNATURE_COMMAND.from_bits(given.command)
    assert (command.scheme, command.operation, command.message_bytes) == (6, ML_DSA.code, 64)
    leave_out_signing_of_mu(selection)
    assert [case.steps for case in selection.cases] == [[plain]]
    assert "1 cases passed; 1 not run" in selection.summary(ML_DSA)


@pytest.mark.parametrize(
    ("text", "scheme", "message"),
    [
        (RESPONSE, ML_DSA, "no case for ml-dsa-44 in the vectors, which hold falcon-512"),
        (RESPONSE.replace("0003", "0f03"), FALCON, "count 0: sm is not a signed message"),
        (RESPONSE.replace("msg = 01", "msg = 07"), FALCON, "sm holds another message than msg"),
        (RESPONSE + RESPONSE.replace(PK, PK[2:]), FALCON, "pk has 896 bytes"),
        (verifications({"message": "00" * 16384}), ML_DSA, "longer than the limit of 16383"),
        (verifications({}), ML_DSA, r"tcId 0: message \(or msg\) is missing"),
        (
            verifications({"message": ""}, preHash="preHash"),
            ML_DSA,
            "hashAlg must be one of SHA2-256",
        ),
        (verifications({}, mode="other"), ML_DSA, "mode must be keyGen, sigGen or sigVer"),
    ],
    ids=range(8),
)
def test_a_wrong_file_gets_one_message(tmp_path, text, scheme, message):
    with pytest.raises(InputError, match=message):
        steps(tmp_path, text, scheme)


KEYGEN, SIGN, VERIFY, VERIFY_MU = SignatureOperation
SEED, RND, SIGNATURE = "01" * 32, "02" * 32, "03" * 2420
KEYS = f"pk = {'04' * 1312}\nsk = {'05' * 2560}\n"


@pytest.mark.parametrize(
    ("text", "operations", "message", "unused"),
    [
        (f"seed = {SEED}\n{KEYS}", [KEYGEN], SEED, ""),
        (
            f"seed = {SEED}\n{KEYS.replace('k =', 'key =')}msg = 07\nctx = aa\nrnd = {RND}\n"
            f"sig = {SIGNATURE}\n",
            [KEYGEN, SIGN, VERIFY],
            "0001aa07",
            "",
        ),
        (
            f"xi = {SEED}\nrng = {RND}\nseed = {'00' * 48}\n{KEYS}msg = 07\nsm = {SIGNATURE}07\n",
            [KEYGEN, SIGN, VERIFY],
            "07",
            "seed",
        ),
        (f"seed = {'00' * 48}\n{KEYS}ctx =\nsm = {SIGNATURE}07\n", [VERIFY], "000007", "seed sk"),
        (f"sk = {'05' * 2560}\nmessage = 07\nsignature = {SIGNATURE}\n", [SIGN], "07", ""),
        (f"{KEYS}mu = {'06' * 64}\nsig = 00\ntestPassed = False\n", [VERIFY_MU], "06" * 64, "sk"),
    ],
    ids=range(6),
)
def test_a_record_runs_every_operation_that_it_answers(tmp_path, text, operations, message, unused):
    found, selection = steps(tmp_path, f"{text}\n{text}", ML_DSA)
    assert [step.operation for step in found] == operations * 2
    assert found[-1].inputs[-1].hex() == message
    assert selection.unused == dict.fromkeys(unused.split(), 2)
    assert (found[-1].status is SignatureStatus.REJECTED) == ("False" in text)
    for step in found:
        if step.operation is SIGN:
            assert step.inputs[1].hex() == (RND if RND in text else "00" * 32)
            assert step.expected == {"signature": bytes.fromhex(SIGNATURE)}


def test_a_falcon_record_needs_no_count_and_names_what_is_not_used(tmp_path):
    text = RESPONSE.replace("count = 0", "mlen = 2")
    found, selection = steps(tmp_path, text * 2, FALCON)
    assert selection.summary(FALCON) == "2 cases passed; fields not used: mlen (in 2)"


def test_a_key_in_the_seed_format_is_generated_and_then_signs(tmp_path):
    pytest.importorskip("dilithium_py")
    pk, sk = reference(ML_DSA).keygen(bytes.fromhex(SEED))
    test = {"seed": SEED, "message": "07", "pk": None, "testPassed": None}
    (keygen, sign), selection = steps(
        tmp_path, verifications(test, mode="sigGen", keyFormat="seed"), ML_DSA
    )
    assert (keygen.inputs, list(keygen.expected.values())) == ([bytes.fromhex(SEED)], [pk, sk])
    assert sign.inputs == [sk, bytes(32), b"\7"] and not selection.unused
