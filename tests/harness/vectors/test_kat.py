import hashlib
from math import ceil

import pytest
from kyber_py.kyber import kyber
from kyber_py.ml_kem import ml_kem

from kyberbench.common.interfaces import Command, Status
from kyberbench.common.params import SCHEMES, N, Q
from kyberbench.harness.model.errors import ToolError
from kyberbench.harness.vectors import kat
from kyberbench.harness.vectors.hashing import permutations
from kyberbench.harness.vectors.oracle import Oracle, _kyber_py

KYBER_512 = SCHEMES["kyber-512"]


@pytest.mark.parametrize("name", ["kyber-512", "kyber-768", "kyber-1024"])
def test_the_digests_are_those_of_the_submission(name, shared):
    file = shared / f"vectors/round3/PQCkemKAT_{SCHEMES[name].dk_bytes}.rsp"
    assert hashlib.sha256(file.read_bytes()).hexdigest() == kat.DIGESTS[name]


def test_a_damaged_cache_is_renewed(monkeypatch, tmp_path):
    monkeypatch.setenv("KYBERBENCH_CACHE", str(tmp_path))
    records = kat.known_answers(KYBER_512)
    (cached,) = tmp_path.glob("kat/*/kat.rsp")
    cached.write_text(cached.read_text().replace("ss = 0", "ss = 1"))
    assert kat.known_answers(KYBER_512) == records
    assert len(records) == 100


def test_records_that_miss_the_published_digest_are_not_used(monkeypatch, tmp_path):
    monkeypatch.setenv("KYBERBENCH_CACHE", str(tmp_path))
    monkeypatch.setattr(kat, "RECORDS", 1)
    with pytest.raises(ToolError, match="published KATs of kyber-512"):
        kat.known_answers(KYBER_512)


def test_the_resident_key_is_that_of_the_command_before():
    scheme = SCHEMES["ml-kem-512"]
    oracle, (keygen, encaps, decaps, resident) = (
        Oracle(scheme),
        kat.known_answers(scheme)[0].steps(),
    )
    order = [resident, keygen, resident, resident, encaps, resident, decaps, resident]
    refused = [oracle.respond(step.command, step.data)[0] is Status.NO_KEY for step in order]
    assert refused == [True, False, False, False, False, True, False, False]


@pytest.mark.parametrize("scheme", SCHEMES.values(), ids=SCHEMES)
def test_the_keccak_floor_counts_the_permutations_of_the_reference(scheme, monkeypatch):
    records = kat.known_answers(scheme)[:12]
    counted = []

    def counting(name, rate):
        def start(data):
            counted.append(len(data) // rate + 1)
            return Squeezing(getattr(hashlib, name)(data), rate)

        return start

    class Squeezing:
        def __init__(self, state, rate):
            self.state, self.rate = state, rate

        def digest(self, *length):
            output = self.state.digest(*length)
            used = sampled_bytes(output) if self.rate == 168 else len(output)
            counted.append(ceil(used / self.rate) - 1)
            return output

    def sampled_bytes(stream):
        number = int.from_bytes(stream, "little")
        accepted = [n for n in range(len(stream) * 2 // 3) if number >> 12 * n & 0xFFF < Q]
        return (accepted[N - 1] + 1) * 1.5

    monkeypatch.setattr(f"{Oracle.__module__}._kyber_py", _kyber_py.__wrapped__)  # No kept answers.
    for name, rate in {"sha3_256": 136, "sha3_512": 72, "shake_128": 168, "shake_256": 136}.items():
        monkeypatch.setattr(ml_kem if scheme.fips else kyber, name, counting(name, rate))
    for record in records:
        needed = permutations(scheme, record.ek[-32:])
        for step in record.steps()[:3]:
            counted.clear()
            Oracle(scheme).respond(step.command, step.data)
            # kyber-py's round-3 decapsulation derives both keys, where one would do.
            twice = step.command is Command.DECAPS and not scheme.fips
            assert sum(counted) == needed[step.command] + twice * (scheme.ct_bytes // 136 + 2)
