"""Kyber and ML-KEM (FIPS 203).

No branch or address depends on a secret, except the address that selects the key to return.
"""

from kyberbench.archs.jpau.assembler import Label, Operand, Value
from kyberbench.archs.jpau.formats import kyber_read, kyber_written
from kyberbench.archs.jpau.isa import Sense
from kyberbench.archs.jpau.polynomials import UPPER_HALF, Halves
from kyberbench.archs.jpau.program import Constant, Program, lay_out
from kyberbench.archs.jpau.rings import KYBER
from kyberbench.archs.jpau.units import Opcode
from kyberbench.common.codec.decoder import MESSAGE, PLAIN, UNIFORM, FieldKind, Format, noise
from kyberbench.common.interfaces import Status
from kyberbench.common.keccak.functions import Function
from kyberbench.common.kem.front_end.algorithms import G, H, J
from kyberbench.common.params import COEFF_BITS, SCHEMES, SEED_BYTES, poly_bytes

SEED, KEY_POLYNOMIAL = SEED_BYTES, poly_bytes(COEFF_BITS)
LARGEST = SCHEMES["ml-kem-1024"]

# A seed that gets a suffix has room for it. The rejection key follows the key.
DK, C, RANDOM_SEED, RHO, SIGMA, M, KEY, REJECTION, C_HASH = lay_out(
    LARGEST.dk_bytes, LARGEST.ct_bytes, *[SEED + 2] * 3, *[SEED] * 4
)
# Slots for vectors of up to eight polynomials, and for the one that is added to or multiplied by.
VECTOR, TRANSFORMED, FACTORS, SUMS, RESULTS = range(0, 40, 8)
TERM = UPPER_HALF


class KyberProgram:
    def __init__(self, p: Program, start: Label) -> None:
        self.p = p
        self.k, self.fips = p.parameter(lambda s: s.k), p.parameter(lambda s: s.fips)
        self.eta1 = p.parameter(lambda s: kyber_read(noise(s.eta1)))
        self.ek = p.parameter(lambda s: DK + s.k * KEY_POLYNOMIAL)
        self.ek_bytes = p.parameter(lambda s: s.ek_bytes)
        self.rho = p.parameter(lambda s: DK + 2 * s.k * KEY_POLYNOMIAL)
        self.ek_hash, self.z, self.dk_bytes = (
            self.rho + SEED,
            self.rho + 2 * SEED,
            self.rho + 3 * SEED - DK,
        )
        self.u_bytes = p.parameter(lambda s: poly_bytes(s.du))
        self.c_bytes = p.parameter(lambda s: s.ct_bytes)
        self.call_encrypt = p.subroutine(lambda: self.encrypt())

        keygen, encaps, decaps, resident, self.bad_key = (Label() for _ in range(5))
        p.here(start)
        p.use_ring(KYBER)
        p.dispatch([keygen, encaps, decaps, resident])
        p.here(keygen)
        self.keygen()
        p.here(encaps)
        self.encaps()

        p.here(decaps)
        p.receive(DK, self.dk_bytes)
        p.receive(C, self.c_bytes)
        p.goto(has_key := Label(), self.fips == 0)
        p.absorb(H, (self.ek, self.ek_bytes))
        p.squeeze((self.ek_hash, SEED), compare=True)
        p.goto(has_key, p.sense(Sense.FLAG) == 0)
        p.here(self.bad_key)
        p.finish(Status.BAD_KEY)

        p.here(resident)
        p.receive(C, self.c_bytes)
        with p.when(p.was_resident != p.scheme + 1):
            p.finish(Status.NO_KEY)
        p.here(has_key)
        self.decaps()

    def keygen(self) -> None:
        """ML-KEM.KeyGen_internal (algorithm 16), with K-PKE.KeyGen (algorithm 13)."""
        p, k = self.p, self.k
        p.receive(RANDOM_SEED, SEED)
        p.receive(self.z, SEED)
        p.set_bytes(RANDOM_SEED + SEED, k)
        p.absorb(G, (RANDOM_SEED, SEED + self.fips))
        p.squeeze((RHO, SEED), (SIGMA, SEED))
        p.copy(RHO, self.rho, SEED)
        both = k + k
        for n in p.range(both):
            self.sample_noise(VECTOR + n, n, self.eta1)
        self.transform(both)

        at, e = p.variable(DK), TRANSFORMED + k
        for j in p.range(k):
            self.store_key(TRANSFORMED + j, at)
        for i in p.range(k):
            self.add_row(e + i, i, transposed=False)
            self.store_key(e + i, at)
        p.absorb(H, (self.ek, self.ek_bytes))
        p.squeeze((self.ek_hash, SEED))
        p.send(DK, self.dk_bytes)
        self.finish_with_resident_key()

    def encaps(self) -> None:
        """ML-KEM.Encaps_internal (algorithm 17), with the modulus check of section 7.2."""
        p = self.p
        p.receive(M, SEED)
        p.receive(self.ek, self.ek_bytes)
        with p.when(self.fips == 0):
            p.absorb(H, (M, SEED))
            p.squeeze((M, SEED))
        p.absorb(H, (self.ek, self.ek_bytes))
        p.squeeze((self.ek_hash, SEED))
        self.call_encrypt()
        p.goto(self.bad_key, (p.sense(Sense.FLAG) & self.fips) != 0)
        self.store_ciphertext(compare=False)
        p.send(C, self.c_bytes)
        self.send_key(KEY)
        p.finish(Status.OK)

    def decaps(self) -> None:
        """ML-KEM.Decaps_internal (algorithm 18), once the key and ciphertext are in memory."""
        p = self.p
        self.decrypt()
        self.call_encrypt()
        p.sense(Sense.FLAG)  # A secret key's fields may exceed q.
        self.store_ciphertext(compare=True)
        rejected = p.sense(Sense.FLAG)
        p.copy(self.z, REJECTION, SEED)
        with p.when(self.fips != 0):
            p.absorb(J, (self.z, SEED), (C, self.c_bytes))
            p.squeeze((REJECTION, SEED))
        self.send_key(KEY + rejected * (REJECTION - KEY))
        self.finish_with_resident_key()

    def encrypt(self) -> None:
        """Derives (K, r) from M, then runs K-PKE.Encrypt (algorithm 14) into RESULTS."""
        p, k = self.p, self.k
        p.absorb(G, (M, SEED), (self.ek_hash, SEED))
        p.squeeze((KEY, SEED), (SIGMA, SEED))
        p.copy(self.rho, RHO, SEED)
        for j in p.range(k):
            self.sample_noise(VECTOR + j, j, self.eta1)
        self.transform(k)
        for i in p.range(k):
            p.zero(SUMS + i)
            self.add_row(SUMS + i, i, transposed=True)
        self.inner_product(SUMS + k, self.ek)
        p.intt(SUMS, RESULTS, k + 1)
        for i in p.range(k + 1):
            self.sample_noise(TERM, k + i, p.parameter(lambda s: kyber_read(noise(s.eta2))))
            p.apply(Opcode.ADD, RESULTS + i, RESULTS + i, TERM)
        p.load(TERM, M, kyber_read(MESSAGE))
        p.apply(Opcode.ADD, RESULTS + k, RESULTS + k, TERM)

    def decrypt(self) -> None:
        """K-PKE.Decrypt (algorithm 15), into M."""
        p, at = self.p, self.p.variable(C)
        for j in p.range(self.k):
            p.load(
                VECTOR + j,
                at,
                p.parameter(lambda s: kyber_read(Format(FieldKind.COMPRESSED, s.du))),
            )
            at.set(at + self.u_bytes)
        self.transform(self.k)
        self.inner_product(SUMS, DK)
        p.intt(SUMS, RESULTS)
        # Line 6, negated: s u - v. Compression to one bit ignores the sign.
        p.load(TERM, at, p.parameter(lambda s: kyber_read(Format(FieldKind.NEGATED, s.dv))))
        p.apply(Opcode.ADD, RESULTS, RESULTS, TERM)
        p.store(RESULTS, M, kyber_written(1))

    def transform(self, count: Operand) -> None:
        """Transforms VECTOR, and puts (b0, b1) and (gamma b1, b0) of the first k in FACTORS."""
        p = self.p
        p.ntt(VECTOR, TRANSFORMED, count)
        for j in p.range(self.k):
            factors = FACTORS + j + j
            p.multiply(factors, TRANSFORMED + j, Constant(KYBER.factor(KYBER.radix)))
            p.multiply(
                factors + 1, TRANSFORMED + j, TRANSFORMED + j, halves=Halves.SWAPPED, gammas=1
            )

    def add_product(self, total: Operand, j: Operand) -> None:
        """(a0 + a1 X)(b0 + b1 X) = a0 (b0, b1) + a1 (gamma b1, b0), with a in TERM."""
        factors = FACTORS + j + j
        self.p.multiply(total, TERM, factors, halves=Halves.EVEN, accumulates=1)
        self.p.multiply(total, TERM, factors + 1, halves=Halves.ODD, accumulates=1)

    def add_row(self, total: Operand, i: Operand, *, transposed: bool) -> None:
        p = self.p
        for j in p.range(self.k):
            p.set_bytes(RHO + SEED, *((i, j) if transposed else (j, i)))
            p.absorb(Function.SHAKE128, (RHO, SEED + 2))
            p.sample(TERM, kyber_read(UNIFORM))
            self.add_product(total, j)

    def inner_product(self, total: Operand, key: Operand) -> None:
        p, at = self.p, self.p.variable(key)
        p.zero(total)
        for j in p.range(self.k):
            p.load(TERM, at, kyber_read(PLAIN))
            at.set(at + KEY_POLYNOMIAL)
            self.add_product(total, j)

    def sample_noise(self, slot: Operand, nonce: Operand, format: Operand) -> None:
        self.p.set_bytes(SIGMA + SEED, nonce)
        self.p.absorb(Function.SHAKE256, (SIGMA, SEED + 1))
        self.p.sample(slot, format)

    def store_key(self, slot: Operand, at: Value) -> None:
        self.p.store(slot, at, kyber_written(COEFF_BITS))
        at.set(at + KEY_POLYNOMIAL)

    def store_ciphertext(self, *, compare: bool) -> None:
        p, at = self.p, self.p.variable(C)
        for i in p.range(self.k):
            p.store(RESULTS + i, at, p.parameter(lambda s: kyber_written(s.du)), compare)
            at.set(at + self.u_bytes)
        p.store(RESULTS + self.k, at, p.parameter(lambda s: kyber_written(s.dv)), compare)

    def send_key(self, key: Operand) -> None:
        p = self.p
        with p.when(self.fips == 0):
            p.absorb(H, (C, self.c_bytes))
            p.squeeze((C_HASH, SEED))
            p.absorb(J, (key, SEED), (C_HASH, SEED))
            p.squeeze((key, SEED))
        p.send(key, SEED)

    def finish_with_resident_key(self) -> None:
        self.p.resident.set(self.p.scheme + 1)
        self.p.finish(Status.OK)
