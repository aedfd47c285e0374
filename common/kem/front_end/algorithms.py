"""Key generation, encapsulation and decapsulation, in terms of K-PKE, hashes and the ports."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from kyberbench.common.interfaces import Command
from kyberbench.common.keccak.functions import Function
from kyberbench.common.kem.front_end.layout import Layout, Region
from kyberbench.common.params import Scheme

H, G, J = Function.SHA3_256, Function.SHA3_512, Function.SHAKE256


class KemAlgorithm(ABC):
    """Walks through one command when it is made. A subclass turns each step into its own program.

    `at` is the store's layout.
    """

    layout = Layout
    # Whether decapsulation checks the hash in dk before it reads c, or after.
    checks_key_first = False

    def __init__(self, scheme: Scheme, command: Command) -> None:
        self.scheme, self.command, self.at = scheme, command, self.layout(scheme)
        if command is Command.KEYGEN:
            self._keygen()
        elif command is Command.ENCAPS:
            self._encaps()
        else:
            self._decaps()

    @abstractmethod
    def generate(self) -> None:
        """Store s and t = A s + e (FIPS 203, algorithm 13)."""

    @abstractmethod
    def encrypt(self) -> None:
        """Store u and v for the message (algorithm 14)."""

    @abstractmethod
    def decrypt(self) -> None:
        """Store the message for u and v (algorithm 15)."""

    @abstractmethod
    def _receive(self, *regions: Region) -> None:
        """Store the next bytes of the input."""

    @abstractmethod
    def _send(self, *regions: Region) -> None:
        """Write stored bytes to the output."""

    @abstractmethod
    def _hash(
        self,
        function: Function,
        parts: Sequence[Region],
        digest: Sequence[Region],
        *,
        suffix: tuple[int, ...] = (),
        compare: bool = False,
    ) -> None:
        """Hash `parts` and the bytes `suffix`. Store the digest, or `compare` it with the store."""

    def _is_rejectable(self, region: Region) -> bool:
        """Whether reading `region` must give the rejection key, if the comparison has failed."""
        return region == self.at.key and self.command is not Command.ENCAPS

    def _is_compared(self, region: Region) -> bool:
        """Whether a polynomial for `region` is only compared with it, as in re-encryption."""
        return region in self.at.c and self.command is not Command.ENCAPS

    def _keygen(self) -> None:
        """ML-KEM.KeyGen_internal (FIPS 203, algorithm 16). Round 3 hashes d without k."""
        at = self.at
        self._receive(at.random_seed, at.z)
        rank = (self.scheme.k,) if self.scheme.fips else ()
        # Algorithm 13, line 1: (rho, sigma) = G(d || k).
        self._hash(G, [at.random_seed], [at.rho, at.noise_seed], suffix=rank)
        self.generate()
        # Line 3: dk holds s, ek, H(ek) and z.
        self._hash(H, at.ek, [at.ek_hash])
        self._send(*at.dk)

    def _encaps(self) -> None:
        """ML-KEM.Encaps_internal (algorithm 17). Round 3 also hashes m first, and K with H(c)."""
        at = self.at
        if self.scheme.fips:
            self._receive(at.message, *at.ek)
        else:
            self._receive(at.random_seed, *at.ek)
            self._hash(H, [at.random_seed], [at.message])
        # Lines 1 and 2: (K, r) = G(m || H(ek)), and then c.
        self._hash(H, at.ek, [at.ek_hash])
        self._hash(G, [at.message, at.ek_hash], [at.key, at.noise_seed])
        self.encrypt()
        if self.scheme.fips:
            self._send(*at.c, at.key)
        else:
            self._hash(H, at.c, [at.c_hash])
            self._hash(J, [at.key, at.c_hash], [at.derived_key])
            self._send(*at.c, at.derived_key)

    def _decaps(self) -> None:
        """ML-KEM.Decaps_internal (algorithm 18). Round 3 also hashes the key with H(c)."""
        at = self.at
        self._receive_for_decaps()
        self._hash_ciphertext()
        # Lines 5, 6 and 8: decrypt, derive (K', r') and re-encrypt, comparing with c.
        self.decrypt()
        self._hash(G, [at.message, at.ek_hash], [at.key, at.noise_seed])
        self.encrypt()
        # Lines 9-12: reading K gives the rejection key if the comparison has failed.
        if self.scheme.fips:
            self._send(at.key)
        else:
            self._hash(J, [at.key, at.c_hash], [at.derived_key])
            self._send(at.derived_key)

    def _receive_for_decaps(self) -> None:
        """Stores c, and before it dk, unless that is resident."""
        at = self.at
        loads_key = self.command is Command.DECAPS
        if loads_key:
            self._receive(*at.dk)
        if not self.checks_key_first:
            self._receive(*at.c)
        # The hash check of section 7.3.
        if loads_key and self.scheme.fips:
            self._hash(H, at.ek, [at.ek_hash], compare=True)
        if self.checks_key_first:
            self._receive(*at.c)

    def _hash_ciphertext(self) -> None:
        """Computes the rejection key J(z || c) (algorithm 18, line 7), or H(c) in round 3."""
        at = self.at
        if self.scheme.fips:
            self._hash(J, [at.z, *at.c], [at.rejection])
        else:
            self._hash(H, at.c, [at.c_hash])
