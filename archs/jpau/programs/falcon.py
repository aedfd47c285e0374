"""Falcon's verification (its specification, algorithm 16), for compressed or padded signatures."""

from kyberbench.archs.jpau.assembler import Label
from kyberbench.archs.jpau.formats import (
    FALCON_KEY,
    FALCON_NORM,
    FALCON_SIGNATURE,
    Sampled,
    sampled,
)
from kyberbench.archs.jpau.isa import Sense
from kyberbench.archs.jpau.polynomials import UPPER_HALF
from kyberbench.archs.jpau.program import Constant, Program, lay_out
from kyberbench.archs.jpau.rings import FALCON
from kyberbench.archs.jpau.units import Opcode
from kyberbench.common import signatures
from kyberbench.common.keccak.functions import Function
from kyberbench.common.signatures import FALCON_NONCE_BYTES, SignatureStatus

H, BUFFER_BYTES, SIGNATURE_HEADER = Function.SHAKE256, 1024, 0x30

PK, NONCE, BUFFER, SIGNATURE = lay_out(
    signatures.FALCON[-1].pk_bytes, FALCON_NONCE_BYTES, BUFFER_BYTES, 0
)
S2, S2_OTHER = 0, 8
POINT, KEY, KEY_OTHER = range(UPPER_HALF, UPPER_HALF + 24, 8)


class FalconProgram:
    def __init__(self, p: Program, start: Label) -> None:
        verify, reject, log_n = Label(), Label(), p.parameter(lambda s: s.log_n)
        p.here(start)
        p.use_ring(FALCON, log_n)
        p.dispatch([None, None, verify])

        p.here(verify)
        length = p.sense(Sense.SIGNATURE_BYTES)
        p.receive(PK, p.parameter(lambda s: s.pk_bytes))
        # Clear first, so that decoding a truncated signature can't read earlier secrets.
        p.clear(SIGNATURE, p.parameter(lambda s: 1 + FALCON_NONCE_BYTES + (3 << s.log_n)))
        p.receive(SIGNATURE, length)
        for n in p.range(FALCON_NONCE_BYTES, step=4):
            p.set_bytes(NONCE + n, *(p.byte(SIGNATURE + 1 + n + at) for at in range(4)))
        p.absorb(H, (NONCE, FALCON_NONCE_BYTES), ends=False)
        p.absorb_message(H, BUFFER, BUFFER_BYTES)
        p.sample(POINT, sampled(Sampled.POINT))
        p.goto(reject, p.byte(PK) != log_n)
        p.goto(reject, p.byte(SIGNATURE) != SIGNATURE_HEADER + log_n)

        p.load(KEY, PK + 1, FALCON_KEY)
        p.load(S2, SIGNATURE + 1 + FALCON_NONCE_BYTES, FALCON_SIGNATURE)
        p.goto(reject, p.sense(Sense.FLAG) != 0)
        used = p.sense(Sense.FALCON_END) - SIGNATURE
        with p.when(used != length):
            p.goto(reject, used > length)
            p.goto(reject, length != p.parameter(lambda s: s.signature_bytes))
            for n in p.range(length, start=used):
                p.goto(reject, p.byte(SIGNATURE + n) != 0)

        # s1 = c - s2 h. An NTT of nine layers ends in the other slot, and one of ten in place.
        key, s2, s2_other = (
            p.parameter(lambda s, pair=pair: pair[s.log_n % 2])  # type: ignore[misc]
            for pair in ((KEY, KEY_OTHER), (S2, S2_OTHER), (S2_OTHER, S2))
        )
        p.sense(Sense.NORM)
        p.apply(Opcode.CADDQ, S2, S2, Constant(0))
        p.store(S2, 0, FALCON_NORM)
        p.multiply(KEY, KEY, Constant(FALCON.factor(FALCON.radix)))
        p.ntt(KEY, KEY_OTHER)
        p.ntt(S2, S2_OTHER)
        p.multiply(s2, s2, key)
        p.intt(s2, s2_other)
        p.multiply(POINT, POINT, Constant(FALCON.factor(1)))
        p.apply(Opcode.SUB, POINT, POINT, S2)
        p.store(POINT, 0, FALCON_NORM)
        with p.when(p.sense(Sense.NORM) > p.parameter(lambda s: s.bound)):
            p.here(reject)
            p.finish(SignatureStatus.REJECTED)
        p.finish(SignatureStatus.OK)
