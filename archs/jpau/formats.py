"""The ways in which polynomials are read from bytes and written to them."""

from amaranth.lib import data, enum

from kyberbench.common.codec.decoder import MESSAGE, PLAIN, UNIFORM, FieldKind, Format, noise
from kyberbench.common.params import SCHEMES, WORD_BITS
from kyberbench.common.signatures import ML_DSA, MlDsa


class Codec(enum.Enum, shape=3):
    KYBER = 0
    FIELDS = 1  # unsigned fields, one an element
    SAMPLED = 2  # fields that can be rejected
    FALCON = 3
    BALL = 4  # ML-DSA's challenge


FORMAT = data.StructLayout({"index": 4, "codec": Codec})

_U_BITS = sorted({scheme.du for scheme in SCHEMES.values()})
_V_BITS = sorted({scheme.dv for scheme in SCHEMES.values()})

KYBER_READ = [
    *(UNIFORM, noise(2), noise(3), PLAIN, MESSAGE),
    *(Format(FieldKind.COMPRESSED, bits) for bits in _U_BITS),
    *(Format(FieldKind.NEGATED, bits) for bits in _V_BITS),
]
KYBER_WRITTEN = [PLAIN.bits, *_U_BITS, *_V_BITS, MESSAGE.bits]
# In rising order, so that a comparison of the index finds the narrow ones.
FIELDS_READ = [3, 4, 8, 10, 13, 18, 20]
FIELDS_WRITTEN = [1, 3, 4, 6, 10, 13, 18, 20]


class Sampled(enum.Enum):
    UNIFORM = 0  # FIPS 204, algorithm 14
    ETA_2 = 1  # algorithm 15, before the subtraction from eta
    ETA_4 = 2
    POINT = 3  # Falcon's HashToPoint, before the reduction


def fields_a_cycle(bits: int, lanes: int) -> int:
    """A whole group if a word of the bus holds one, or else a pair."""
    return lanes if lanes * bits < WORD_BITS else 2


def _code(codec: Codec, index: int) -> int:
    return int(FORMAT.const({"index": index, "codec": codec}).as_bits())


def kyber_read(format: Format) -> int:
    return _code(Codec.KYBER, KYBER_READ.index(format))


def kyber_written(bits: int) -> int:
    return _code(Codec.KYBER, KYBER_WRITTEN.index(bits))


def fields_read(bits: int) -> int:
    return _code(Codec.FIELDS, FIELDS_READ.index(bits))


def fields_written(bits: int) -> int:
    return _code(Codec.FIELDS, FIELDS_WRITTEN.index(bits))


def sampled(kind: Sampled) -> int:
    return _code(Codec.SAMPLED, kind.value)


def ball(scheme: MlDsa) -> int:
    return _code(Codec.BALL, ML_DSA.index(scheme))


# Falcon's formats. A key or a signature (as signed elements) can be read. Writing with FALCON_NORM
# stores nothing, and only sums the squares.
FALCON_KEY, FALCON_SIGNATURE = _code(Codec.FALCON, 0), _code(Codec.FALCON, 1)
FALCON_NORM = _code(Codec.FALCON, 0)
