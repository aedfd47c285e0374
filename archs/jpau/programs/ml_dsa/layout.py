"""Where ML-DSA's program keeps its bytes and its polynomials."""

from kyberbench.archs.jpau.polynomials import SLOTS
from kyberbench.archs.jpau.program import lay_out
from kyberbench.common.params import N
from kyberbench.common.signatures import ML_DSA, RANDOM_BYTES

SEED, WIDE_SEED, BUFFER_BYTES = 32, 64, 1024
_LARGEST = ML_DSA[-1]

# sk is rho, K, tr and then its polynomials. A seed that gets a suffix has room for it.
PK, SK, RHO, SIGMA, TR, MU, RANDOM, BYTES, BUFFER, SIGNATURE = lay_out(
    *(_LARGEST.pk_bytes, _LARGEST.sk_bytes, SEED + 2, WIDE_SEED + 2, WIDE_SEED, WIDE_SEED),
    *(RANDOM_BYTES, N, BUFFER_BYTES, _LARGEST.signature_bytes),
)
SK_KEY, SK_TR, SK_S = SK + SEED, SK + 2 * SEED, SK + 2 * SEED + WIDE_SEED

# A polynomial takes two slots, and a vector has room for eight. SECRETS has s1, s2 and t0 in turn.
# Operands that meet in a function lie in different halves of the memory.
STEP = 2
SECRETS, MASKS, OTHER_MASKS, Y_HAT, W, HIGH, HINT = (STEP * n for n in (0, 24, 32, 40, 48, 56, 57))
PRODUCTS = SLOTS - 8 * STEP
C, LOW, SCRATCH = range(PRODUCTS - 3 * STEP, PRODUCTS, STEP)
MATRIX_END = C
T1 = SECRETS  # A verifier has no secrets.
