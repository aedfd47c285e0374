"""The 100 NIST known-answer records of a scheme, regenerated from the DRBG."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kyber_py.drbg.aes256_ctr_drbg import AES256_CTR_DRBG

from kyberbench.common.interfaces import Command
from kyberbench.common.params import SEED_BYTES, N, Scheme
from kyberbench.harness.model.errors import ToolError
from kyberbench.harness.tools.cache_folder import cached_folder
from kyberbench.harness.vectors.oracle import Oracle
from kyberbench.harness.vectors.rsp import read_records
from kyberbench.harness.vectors.steps import Step, ek_span

RECORDS = 100
DRBG_SEED_BYTES = 48
RESPONSE_FILE = "kat.rsp"

# SHA-256 of the whole response file, as published in cloudflare/circl, kem/kyber/kat_test.go.
# For round 3 these are the digests of the submission's PQCkemKAT_*.rsp.
DIGESTS = {
    "kyber-512": "e9c2bd37133fcb40772f81559f14b1f58dccd1c816701be9ba6214d43baf4547",
    "kyber-768": "a1e122cad3c24bc51622e4c242d8b8acbcd3f618fee4220400605ca8f9ea02c2",
    "kyber-1024": "89248f2f33f7f4f7051729111f3049c409a933ec904aedadf035f30fa5646cd5",
    "ml-kem-512": "a30184edee53b3b009356e1e31d7f9e93ce82550e3c622d7192e387b0cc84f2e",
    "ml-kem-768": "729367b590637f4a93c68d5e4a4d2e2b4454842a52c9eec503e3a0d24cb66471",
    "ml-kem-1024": "3fba7327d0320cb6134badf2a1bcb963a5b3c0026c7dece8f00d6a6155e47b33",
}


@dataclass(frozen=True)
class KnownAnswer:
    name: str
    d: bytes
    z: bytes
    m: bytes
    ek: bytes
    dk: bytes
    c: bytes
    key: bytes

    def steps(self) -> list[Step]:
        """All four commands, in the order of `Command`."""
        name, key = self.name, {"K": self.key}
        return [
            Step(name, Command.KEYGEN, self.d + self.z, expected={"ek": self.ek, "dk": self.dk}),
            Step(name, Command.ENCAPS, self.m + self.ek, expected={"c": self.c} | key),
            Step(name, Command.DECAPS, self.dk + self.c, expected=key),
            Step(name, Command.DECAPS_RESIDENT, self.c, expected=key),
        ]


def draw(seed: bytes, *, joined: bool) -> tuple[bytes, bytes, bytes]:
    """(d, z, m). ML-KEM's generator takes d and z `joined` in one call, which changes z and m."""
    take = AES256_CTR_DRBG(seed).random_bytes
    both = take(2 * SEED_BYTES) if joined else take(SEED_BYTES) + take(SEED_BYTES)
    return both[:SEED_BYTES], both[SEED_BYTES:], take(SEED_BYTES)


def response_file(scheme: Scheme) -> bytes:
    """The file that NIST's PQCgenKAT_kem writes."""
    oracle, seeds = Oracle(scheme), AES256_CTR_DRBG(bytes(range(DRBG_SEED_BYTES)))
    lines = [f"# Kyber{N * scheme.k}", ""]
    for count in range(RECORDS):
        seed = seeds.random_bytes(DRBG_SEED_BYTES)
        d, z, m = draw(seed, joined=scheme.fips)
        dk = oracle.keygen(d, z)
        ek = dk[ek_span(scheme)]
        c, key = oracle.encaps(m, ek)
        values = {"seed": seed, "pk": ek, "sk": dk, "ct": c, "ss": key}
        lines += [f"count = {count}", *(f"{k} = {v.hex().upper()}" for k, v in values.items()), ""]
    return "".join(f"{line}\n" for line in lines).encode()


def published_response_file(scheme: Scheme) -> bytes:
    def generate(folder: Path) -> None:
        (folder / RESPONSE_FILE).write_bytes(response_file(scheme))

    content = (cached_folder("kat", scheme.name, generate) / RESPONSE_FILE).read_bytes()
    if hashlib.sha256(content).hexdigest() != DIGESTS[scheme.name]:
        raise ToolError(f"kyber-py does not give the published KATs of {scheme.name}")
    return content


def known_answers(scheme: Scheme) -> Sequence[KnownAnswer]:
    """The records. Their digest is checked on every call, cached or not."""
    content = published_response_file(scheme)
    return [
        KnownAnswer(
            f"KAT record {record.fields['count']}",
            *draw(bytes.fromhex(record.fields["seed"]), joined=scheme.fips),
            *(bytes.fromhex(record.fields[name]) for name in ("pk", "sk", "ct", "ss")),
        )
        for record in read_records(content.decode(), scheme.name)
    ]
