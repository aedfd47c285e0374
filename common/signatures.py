"""The signature schemes, and the ports of a core that signs."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from amaranth.hdl import Signal
from amaranth.lib import data, enum, stream, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.common.interfaces import ACTIVITY
from kyberbench.common.params import WORD_BITS

__all__ = ["SignatureCore", "SignatureOperation", "SignatureStatus"]


class SignatureOperation(enum.Enum, shape=2):
    KEYGEN = 0
    SIGN = 1
    VERIFY = 2
    VERIFY_MU = 3  # ML-DSA only: the message is the 64 bytes of mu


class SignatureStatus(enum.Enum, shape=2):
    OK = 0
    REJECTED = 1
    UNSUPPORTED = 2


@dataclass(frozen=True)
class SignatureScheme:
    """`code` selects it in a command. The sizes are in bytes; a Falcon signature's is padded."""

    name: str
    code: int
    seed_bytes: int
    pk_bytes: int
    sk_bytes: int
    signature_bytes: int


@dataclass(frozen=True)
class MlDsa(SignatureScheme):
    """FIPS 204, table 1. gamma1 is 2^`gamma1_bits`, and gamma2 is (q - 1) / 2 `high_values`."""

    k: int
    l: int  # noqa: E741
    eta: int
    tau: int
    gamma1_bits: int
    high_values: int
    omega: int
    challenge_bytes: int


@dataclass(frozen=True)
class Falcon(SignatureScheme):
    """`bound` is the largest squared norm of a valid signature."""

    log_n: int
    bound: int


ML_DSA = [
    MlDsa("ml-dsa-44", 0, 32, 1312, 2560, 2420, 4, 4, 2, 39, 17, 44, 80, 32),
    MlDsa("ml-dsa-65", 1, 32, 1952, 4032, 3309, 6, 5, 4, 49, 19, 16, 55, 48),
    MlDsa("ml-dsa-87", 2, 32, 2592, 4896, 4627, 8, 7, 2, 60, 19, 16, 75, 64),
]
SLH_DSA = SignatureScheme("slh-dsa-shake-256s", 3, 96, 64, 128, 29792)
FALCON = [
    Falcon("falcon-512", 4, 0, 897, 1281, 666, 9, 34_034_726),
    Falcon("falcon-1024", 5, 0, 1793, 2305, 1280, 10, 70_265_242),
]
SIGNATURE_SCHEMES: dict[str, SignatureScheme] = {
    scheme.name: scheme for scheme in (*ML_DSA, SLH_DSA, *FALCON)
}

# A command with this in place of a scheme's code signs a given mu. Its operation field holds the
# code of the ML-DSA scheme.
SIGN_MU_CODE = 6

ML_DSA_Q, FALCON_Q = 8_380_417, 12_289
FALCON_NONCE_BYTES = 40
RANDOM_BYTES = 32

SIGNATURE_COMMAND = data.StructLayout(
    {"scheme": 4, "operation": 2, "message_bytes": 14, "signature_bytes": 15}
)
MAX_MESSAGE_BYTES = (1 << SIGNATURE_COMMAND["message_bytes"].width) - 1
MAX_SIGNATURE_BYTES = (1 << SIGNATURE_COMMAND["signature_bytes"].width) - 1


class SignatureCore(wiring.Component):
    """A core that is told its scheme with each command. It does the `operations` of each scheme.

    The streams and `activity` follow the rules of `KemCore`. Each byte string starts a new word.

        keygen:  seed                    -> pk, sk
        sign:    sk, randomness, message -> signature
        verify:  pk, signature, message  -> the status alone

    If it `signs_mu`, it also takes commands with `SIGN_MU_CODE`.
    """

    def __init__(
        self, operations: Mapping[str, Collection[SignatureOperation]], *, signs_mu: bool = False
    ) -> None:
        self.operations, self.signs_mu = operations, signs_mu
        self.activity = Signal(ACTIVITY)
        super().__init__(
            {
                "cmd": In(stream.Signature(SIGNATURE_COMMAND)),
                "i": In(stream.Signature(WORD_BITS)),
                "o": Out(stream.Signature(WORD_BITS)),
                "status": Out(stream.Signature(2)),
            }
        )
