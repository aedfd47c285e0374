"""ML-DSA.Sign_internal (FIPS 204, algorithm 7)."""

from kyberbench.archs.jpau.assembler import Label, Operand
from kyberbench.archs.jpau.formats import fields_read, fields_written
from kyberbench.archs.jpau.isa import REGISTER_BITS, Sense
from kyberbench.archs.jpau.program import Constant, Program
from kyberbench.archs.jpau.programs.ml_dsa.layout import (
    BUFFER,
    BYTES,
    HIGH,
    HINT,
    LOW,
    MASKS,
    MU,
    OTHER_MASKS,
    PRODUCTS,
    RANDOM,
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
    WIDE_SEED,
    Y_HAT,
    C,
    W,
)
from kyberbench.archs.jpau.programs.ml_dsa.rounding import DROPPED_BITS, gamma2
from kyberbench.archs.jpau.programs.ml_dsa.routines import H, Routines, beta, eta_bits
from kyberbench.archs.jpau.units import Opcode
from kyberbench.common.keccak.functions import Function
from kyberbench.common.params import N, poly_bytes
from kyberbench.common.signatures import RANDOM_BYTES, SIGN_MU_CODE


class MaskSampler:
    """ExpandMask (algorithm 34), in the background of the attempt before the one that needs it.

    The mover takes one transfer at a time, so the program must `poll` for it to start the next.
    A mask stays as it is sampled: gamma1 - y.
    """

    def __init__(self, shared: Routines) -> None:
        self.p, self.shared = shared.p, shared
        self.vector, self._nonce, self._next, self._end, self._done = (
            self.p.variable() for _ in range(5)
        )
        self._feed = self.p.subroutine(lambda: self._start_next())

    def start_first(self) -> None:
        self._nonce.set(0)
        self.p.set_bytes(SIGMA + WIDE_SEED, 0, 0)
        self.vector.set(OTHER_MASKS)
        self.start_another()

    def start_another(self) -> None:
        """Moves `vector` to the other of its two places, and starts to fill it."""
        self.vector.set(self.vector ^ (MASKS ^ OTHER_MASKS))
        self._next.set(self.vector)
        self._done.set(self.vector)
        self._end.set(self.vector + self.shared.l_slots)
        self.poll()

    def poll(self) -> None:
        with self.p.when(self.p.sense(Sense.TRANSFER_RUNS) == 0):
            self._feed()

    def poll_during_function(self) -> None:
        top = self.p.here()
        self.poll()
        self.p.goto(top, self.p.sense(Sense.FUNCTION_RUNS) != 0)

    def wait_for(self, slot: Operand) -> None:
        top = self.p.here()
        self.poll()
        self.p.goto(top, ~(slot < self._done))

    def _start_next(self) -> None:
        self._done.set(self._next)
        with self.p.when(self._next != self._end):
            self.p.absorb(H, (SIGMA, WIDE_SEED + 2))
            self._nonce.set(self._nonce + 1)
            self._next.set(self._next + STEP)
            self.p.set_bytes(SIGMA + WIDE_SEED, self._nonce, self._nonce >> 8)
            self.p.sample(self._done, self.shared.z_format, background=True)


class Signer:
    """Build it only where no instruction falls through, since it emits a subroutine."""

    def __init__(self, shared: Routines) -> None:
        self.p: Program = shared.p
        self.shared, self.masks = shared, MaskSampler(shared)
        self.s2 = self.p.parameter(lambda s: SECRETS + STEP * s.l)
        self.t0 = self.p.parameter(lambda s: SECRETS + STEP * (s.l + s.k))

    def sign(self, reject: Label) -> None:
        p, shared = self.p, self.shared
        p.receive(*shared.sk)
        p.receive(RANDOM, RANDOM_BYTES)
        with p.when(p.scheme == SIGN_MU_CODE):
            shared.receive_mu(reject)
            p.goto(has_mu := Label())
        shared.hash_message(SK_TR)  # Line 6.
        p.here(has_mu)
        p.absorb(H, (SK_KEY, SEED), (RANDOM, RANDOM_BYTES), (MU, WIDE_SEED))  # Line 7.
        p.squeeze((SIGMA, WIDE_SEED))
        self.expand_key()

        self.masks.start_first()
        again = p.here()
        self.commit()
        shared.sample_challenge()
        z = p.variable(self.masks.vector)
        self.masks.start_another()
        self.respond(z)
        p.goto(again, p.sense(Sense.FLAG) != 0)
        self.make_hints(z)
        p.goto(again, p.sense(Sense.FLAG) != 0)
        self.pack_hints(again)
        p.send(SIGNATURE, shared.signature_bytes)

    def expand_key(self) -> None:
        """Lines 1 to 5. A polynomial of the key is transformed beside each entry of the matrix."""
        p, shared = self.p, self.shared
        p.copy(SK, RHO, SEED)
        entry, secret, at = p.variable(shared.matrix), p.variable(SECRETS), p.variable(SK_S)
        end = self.t0 + shared.k_slots
        format = p.variable(p.parameter(lambda s: fields_read(eta_bits(s))))
        size, largest = p.variable(shared.eta_bytes), p.variable(shared.eta.value)
        for i in p.range(shared.k):
            p.set_bytes(RHO + SEED, 0, i)
            for j in p.range(shared.l):
                p.absorb(Function.SHAKE128, (RHO, SEED + 2))
                p.set_bytes(RHO + SEED, j + 1)
                with p.when(secret != end):
                    p.load(secret, at, format)
                shared.sample_entry(entry)
                entry.set(entry + STEP)
                with p.when(secret != end):
                    p.apply(Opcode.SUB, secret, Constant(largest), secret)
                    p.ntt(secret, SCRATCH)
                    secret.set(secret + STEP)
                    at.set(at + size)
                with p.when(secret == self.t0):
                    format.set(fields_read(DROPPED_BITS))
                    size.set(poly_bytes(DROPPED_BITS))
                    largest.set(1 << DROPPED_BITS - 1)

    def commit(self) -> None:
        """Lines 11 to 15: hashes the high bits of w = A y into the signature's challenge."""
        p, shared = self.p, self.shared
        entry, last = p.variable(), shared.l_slots - STEP
        for i in p.range(shared.k_slots, step=STEP):
            p.zero(W + i)
        # Each column but the last is multiplied while the next mask is sampled.
        for j in p.range(shared.l_slots, step=STEP):
            self.masks.wait_for(mask := self.masks.vector + j)
            p.apply(Opcode.SUB, Y_HAT + j, shared.gamma1, mask)
            shared.transform_factor(Y_HAT + j, Y_HAT + j)
            entry.set(shared.matrix + j)
            with p.when(j != last):
                for i in p.range(shared.k_slots, step=STEP):
                    p.multiply(W + i, entry, Y_HAT + j, accumulates=1)
                    entry.set(entry + shared.l_slots)
                    self.masks.poll()
        # Each row is encoded, and then absorbed, while the next is finished.
        waiting = p.variable(MU), p.variable(WIDE_SEED)
        for i in p.range(shared.k_slots, step=STEP):
            p.multiply(W + i, entry, Y_HAT + last, accumulates=1)
            entry.set(entry + shared.l_slots)
            p.intt(W + i, SCRATCH)
            p.absorb(H, waiting, ends=False)
            waiting[0].set(BUFFER)
            waiting[1].set(shared.w1_bytes)
            shared.rounding.high_bits(HIGH, W + i)
            p.store(HIGH, BUFFER, shared.w1_format, background=True)
        p.absorb(H, waiting)
        p.squeeze(shared.challenge)

    def respond(self, z: Operand) -> None:
        """Lines 18 to 23. The masks at `z` become gamma1 - z, and W becomes w - c s2."""
        p, shared, rounding = self.p, self.shared, self.shared.rounding
        self.times_challenge(SECRETS, shared.l, shared.l_slots)
        self.masks.poll_during_function()
        for j in p.range(shared.l_slots, step=STEP):
            mask = z + j
            p.apply(Opcode.SUB, mask, mask, PRODUCTS + j)
            self.masks.poll()
            shared.check_z(mask)
        self.times_challenge(self.s2, shared.k, shared.k_slots)
        self.masks.poll_during_function()
        for i in p.range(shared.k_slots, step=STEP):
            p.apply(Opcode.SUB, W + i, W + i, PRODUCTS + i)
            rounding.high_bits(HIGH, W + i)
            self.masks.poll()
            rounding.low_bits(LOW, W + i, HIGH)
            rounding.check_norm(LOW, lambda s: gamma2(s) - beta(s))

    def make_hints(self, z: Operand) -> None:
        """Lines 25 to 28. BYTES gets a bit for each hint, and the signature gets z."""
        p, shared, rounding = self.p, self.shared, self.shared.rounding
        bits, at = p.variable(BYTES), p.variable(SIGNATURE + shared.challenge[1])
        self.times_challenge(self.t0, shared.k, shared.k_slots)
        for i in p.range(shared.k_slots, step=STEP):
            rounding.check_norm(PRODUCTS + i, gamma2)
            p.apply(Opcode.ADD, LOW, W + i, PRODUCTS + i)
            rounding.high_bits(HIGH, W + i)
            with p.when(i < shared.l_slots):
                z_written = p.parameter(lambda s: fields_written(s.gamma1_bits + 1))
                p.store(z + i, at, z_written, background=True)
                at.set(at + shared.z_bytes)
            rounding.high_bits(HINT, LOW)
            p.apply(Opcode.XOR, W + i, HINT, HIGH)
            p.apply(Opcode.COMP, W + i, Constant(0), W + i)
            p.store(W + i, bits, fields_written(1), background=True)
            bits.set(bits + poly_bytes(1))

    def pack_hints(self, again: Label) -> None:
        """HintBitPack (algorithm 20), unless there are more than omega."""
        p, shared = self.p, self.shared
        p.clear(shared.hints, shared.omega + shared.k)
        source, at, counts = (
            p.variable(BYTES),
            p.variable(shared.hints),
            shared.hints + shared.omega,
        )
        for i in p.range(shared.k):
            for first in range(0, N, REGISTER_BITS):
                bits = p.word(source + first // 8)
                with p.when(bits != 0):
                    top = p.here()
                    p.set_bytes(at, p.lowest_bit(bits) + first)
                    at.set(at + 1)
                    p.clear_lowest_bit(bits)
                    p.goto(top, bits != 0)
            # A row of too many hints runs past the signature, where nothing is kept.
            p.goto(again, counts < at)
            p.set_bytes(counts + i, at - shared.hints)
            source.set(source + poly_bytes(1))

    def times_challenge(self, vector: Operand, count: Operand, slots: Operand) -> None:
        """PRODUCTS gets c times each polynomial. In one transform, they leave no cycle idle."""
        for n in self.p.range(slots, step=STEP):
            self.p.multiply(PRODUCTS + n, vector + n, C)
        self.p.intt(PRODUCTS, Y_HAT, count)
