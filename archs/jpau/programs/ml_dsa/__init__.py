"""ML-DSA, by the internal interface of FIPS 204 (algorithms 6, 7 and 8)."""

from kyberbench.archs.jpau.assembler import Label, Value
from kyberbench.archs.jpau.formats import Sampled, fields_read, fields_written, sampled
from kyberbench.archs.jpau.isa import Sense
from kyberbench.archs.jpau.program import Constant, Program
from kyberbench.archs.jpau.programs.ml_dsa.layout import (
    BUFFER,
    BYTES,
    HIGH,
    HINT,
    LOW,
    MU,
    PK,
    PRODUCTS,
    RHO,
    SCRATCH,
    SECRETS,
    SEED,
    SIGMA,
    SIGNATURE,
    SK,
    SK_KEY,
    SK_S,
    SK_TR,
    STEP,
    T1,
    TR,
    WIDE_SEED,
    Y_HAT,
    C,
    W,
)
from kyberbench.archs.jpau.programs.ml_dsa.rounding import DROPPED_BITS
from kyberbench.archs.jpau.programs.ml_dsa.routines import H, Routines, eta_bits
from kyberbench.archs.jpau.programs.ml_dsa.signing import Signer
from kyberbench.archs.jpau.rings import DILITHIUM
from kyberbench.archs.jpau.units import Opcode
from kyberbench.common.params import N, poly_bytes
from kyberbench.common.signatures import ML_DSA, SIGN_MU_CODE, SignatureOperation, SignatureStatus

T1_BITS = 10


class MlDsaProgram:
    def __init__(self, p: Program, start: Label) -> None:
        self.p, self.shared, self.reject = p, Routines(p), Label()
        signer = Signer(self.shared)
        p.select_by_operation(SIGN_MU_CODE, [scheme.code for scheme in ML_DSA])

        keygen, sign, verify = Label(), Label(), Label()
        p.here(start)
        p.use_ring(DILITHIUM)
        p.goto(sign, p.scheme == SIGN_MU_CODE)
        p.dispatch([keygen, sign, verify, verify])
        for label, operation in (
            (keygen, self.keygen),
            (sign, lambda: signer.sign(self.reject)),
            (verify, self.verify),
        ):
            p.here(label)
            operation()
            p.finish(SignatureStatus.OK)

    def keygen(self) -> None:
        p, shared, at = self.p, self.shared, self.p.variable(SK_S)
        p.receive(RHO, SEED)
        p.set_bytes(RHO + SEED, shared.k, shared.l)
        p.absorb(H, (RHO, SEED + 2))
        p.squeeze((RHO, SEED), (SIGMA, WIDE_SEED), (SK_KEY, SEED))
        p.copy(RHO, PK, SEED)
        p.copy(RHO, SK, SEED)
        for n in p.range(shared.k + shared.l):
            # A sample is eta - s, which is how sk encodes it.
            s = SECRETS + n * STEP
            p.set_bytes(SIGMA + WIDE_SEED, n, 0)
            p.absorb(H, (SIGMA, WIDE_SEED + 2))
            p.sample(s, p.parameter(lambda s: sampled(Sampled[f"ETA_{s.eta}"])))
            p.store(s, at, p.parameter(lambda s: fields_written(eta_bits(s))))
            at.set(at + shared.eta_bytes)
            p.apply(Opcode.SUB, s, shared.eta, s)
            with p.when(n < shared.l):
                shared.transform_factor(s + (Y_HAT - SECRETS), s)

        shared.start_matrix()
        t1, t = p.variable(PK + SEED), PRODUCTS
        for i in p.range(shared.k_slots, step=STEP):
            shared.row_product(t)
            p.intt(t, SCRATCH)
            p.apply(Opcode.ADD, t, t, SECRETS + shared.l_slots + i)
            shared.rounding.power2round(HIGH, LOW, t)
            p.store(HIGH, t1, fields_written(T1_BITS))
            p.store(LOW, at, fields_written(DROPPED_BITS))
            t1.set(t1 + poly_bytes(T1_BITS))
            at.set(at + poly_bytes(DROPPED_BITS))
        p.absorb(H, shared.pk)
        p.squeeze((SK_TR, WIDE_SEED))
        p.send(*shared.pk)
        p.send(*shared.sk)

    def verify(self) -> None:
        p, shared = self.p, self.shared
        p.receive(*shared.pk)
        p.copy(PK, RHO, SEED)
        length = p.sense(Sense.SIGNATURE_BYTES)
        p.receive(SIGNATURE, length)
        with p.when(p.sense(Sense.OPERATION) == SignatureOperation.VERIFY_MU.value):
            shared.receive_mu(self.reject)
            p.goto(has_mu := Label())
        p.absorb(H, shared.pk)
        p.squeeze((TR, WIDE_SEED))
        shared.hash_message(TR)
        p.here(has_mu)
        p.goto(self.reject, length != shared.signature_bytes)

        shared.sample_challenge()
        p.multiply(C, C, Constant(DILITHIUM.factor(-1 << DROPPED_BITS)))
        at = p.variable(SIGNATURE + shared.challenge[1])
        for j in p.range(shared.l_slots, step=STEP):
            p.load(Y_HAT + j, at, shared.z_format)
            at.set(at + shared.z_bytes)
        shared.start_matrix()
        for j in p.range(shared.l_slots, step=STEP):
            shared.check_z(Y_HAT + j)
            p.apply(Opcode.SUB, Y_HAT + j, shared.gamma1, Y_HAT + j)
            shared.transform_factor(Y_HAT + j, Y_HAT + j)

        t1, used, w1 = p.variable(PK + SEED), p.variable(0), p.variable(BUFFER)
        for i in p.range(shared.k):
            p.load(T1, t1, fields_read(T1_BITS))
            t1.set(t1 + poly_bytes(T1_BITS))
            p.ntt(T1, SCRATCH)
            self.read_hints(i, used)
            shared.row_product(W)
            p.multiply(W, T1, C, accumulates=1)
            p.intt(W, SCRATCH)
            shared.rounding.use_hint(HIGH, LOW, W, HINT)
            p.store(HIGH, w1, shared.w1_format)
            w1.set(w1 + shared.w1_bytes)
        for unused in p.range(shared.omega, start=used):
            p.goto(self.reject, p.byte(shared.hints + unused) != 0)
        p.absorb(H, (MU, WIDE_SEED), (BUFFER, w1 - BUFFER))
        p.squeeze(shared.challenge, compare=True)
        with p.when(p.sense(Sense.FLAG) != 0):
            p.here(self.reject)
            p.finish(SignatureStatus.REJECTED)

    def read_hints(self, i: Value, used: Value) -> None:
        """HintBitUnpack (algorithm 21), for polynomial i."""
        p, hints, omega = self.p, self.shared.hints, self.shared.omega
        end, least = p.byte(hints + omega + i), p.variable(0)
        p.goto(self.reject, end < used)
        p.goto(self.reject, end > omega)
        p.clear(BYTES, N)
        for at in p.range(end, start=used):
            index = p.byte(hints + at)
            p.goto(self.reject, index < least)
            least.set(index + 1)
            p.set_bytes(BYTES + index, 1)
        used.set(end)
        p.load(HINT, BYTES, fields_read(8))
