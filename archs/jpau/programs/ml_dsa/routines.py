"""The parameters and steps that ML-DSA's three operations share."""

from kyberbench.archs.jpau.assembler import Label, Operand
from kyberbench.archs.jpau.formats import Sampled, ball, fields_read, fields_written, sampled
from kyberbench.archs.jpau.isa import Sense
from kyberbench.archs.jpau.program import Constant, Program
from kyberbench.archs.jpau.programs.ml_dsa.layout import (
    BUFFER,
    BUFFER_BYTES,
    MATRIX_END,
    MU,
    PK,
    RHO,
    SCRATCH,
    SEED,
    SIGNATURE,
    SK,
    STEP,
    WIDE_SEED,
    Y_HAT,
    C,
)
from kyberbench.archs.jpau.programs.ml_dsa.rounding import Rounding
from kyberbench.archs.jpau.rings import DILITHIUM
from kyberbench.common.keccak.functions import Function
from kyberbench.common.params import poly_bytes
from kyberbench.common.signatures import MlDsa

H = Function.SHAKE256
TO_MONTGOMERY = Constant(DILITHIUM.factor(DILITHIUM.radix))  # cancels the next product's division


def eta_bits(s: MlDsa) -> int:
    return (2 * s.eta).bit_length()


def w1_bits(s: MlDsa) -> int:
    return (s.high_values - 1).bit_length()


def beta(s: MlDsa) -> int:
    return s.tau * s.eta


def gamma1(s: MlDsa) -> int:
    return 1 << s.gamma1_bits


class Routines:
    def __init__(self, p: Program) -> None:
        self.p, of = p, p.parameter
        self.k, self.l = of(lambda s: s.k), of(lambda s: s.l)
        self.k_slots, self.l_slots = of(lambda s: STEP * s.k), of(lambda s: STEP * s.l)
        self.eta, self.gamma1 = Constant(of(lambda s: s.eta)), Constant(of(gamma1))
        self.omega = of(lambda s: s.omega)
        self.eta_bytes = of(lambda s: poly_bytes(eta_bits(s)))
        self.z_format = of(lambda s: fields_read(s.gamma1_bits + 1))
        self.z_bytes = of(lambda s: poly_bytes(s.gamma1_bits + 1))
        self.w1_format = of(lambda s: fields_written(w1_bits(s)))
        self.w1_bytes = of(lambda s: poly_bytes(w1_bits(s)))
        self.challenge = SIGNATURE, of(lambda s: s.challenge_bytes)
        self.hints = of(lambda s: SIGNATURE + s.signature_bytes - s.omega - s.k)
        self.pk, self.sk = (PK, of(lambda s: s.pk_bytes)), (SK, of(lambda s: s.sk_bytes))
        self.signature_bytes = of(lambda s: s.signature_bytes)
        self.matrix = of(lambda s: MATRIX_END - STEP * s.k * s.l)
        self.rounding = Rounding(p, SCRATCH)
        self._row, self._column, self._entry = p.variable(), p.variable(), p.variable()

    def hash_message(self, tr: int) -> None:
        self.p.absorb(H, (tr, WIDE_SEED), ends=False)
        self.p.absorb_message(H, BUFFER, BUFFER_BYTES)
        self.p.squeeze((MU, WIDE_SEED))

    def receive_mu(self, reject: Label) -> None:
        length = self.p.sense(Sense.MESSAGE_BYTES)
        self.p.receive(MU, length)
        self.p.goto(reject, length != WIDE_SEED)

    def sample_challenge(self) -> None:
        """C gets the NTT of SampleInBall's polynomial, in Montgomery form."""
        self.p.absorb(H, self.challenge)
        self.p.sample(C, self.p.parameter(ball))
        self.p.ntt(C, SCRATCH)

    def transform_factor(self, to: Operand, slot: Operand) -> None:
        self.p.multiply(to, slot, TO_MONTGOMERY)
        self.p.ntt(to, SCRATCH)

    def check_z(self, encoded: Operand) -> None:
        """Checks the norm of z, given as a signature encodes it: gamma1 - z."""
        self.rounding.check_norm(encoded, lambda s: gamma1(s) - beta(s), centre=gamma1)

    def start_matrix(self) -> None:
        """Begins ExpandA (algorithm 32), which stays one entry ahead of `row_product`."""
        self._row.set(0)
        self._column.set(0)
        self._entry.set(self.matrix)
        self._start_entry()

    def row_product(self, total: int) -> None:
        """The next row of the matrix, as it is sampled, times Y_HAT."""
        self.p.zero(total)
        for j in self.p.range(self.l_slots, step=STEP):
            self._start_entry()
            self.p.multiply(total, self._entry - 2 * STEP, Y_HAT + j, accumulates=1)

    def sample_entry(self, slot: Operand) -> None:
        self.p.sample(slot, sampled(Sampled.UNIFORM), background=True)

    def _start_entry(self) -> None:
        p, past_the_end = self.p, Label()
        p.set_bytes(RHO + SEED, self._column, self._row)  # This waits for the entry before.
        p.goto(past_the_end, self._row == self.k)
        p.absorb(Function.SHAKE128, (RHO, SEED + 2))
        self.sample_entry(self._entry)
        p.here(past_the_end)
        self._entry.set(self._entry + STEP)
        self._column.set(self._column + 1)
        with p.when(self._column == self.l):
            self._column.set(0)
            self._row.set(self._row + 1)
