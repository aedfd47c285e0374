"""Our own design: a Keccak that is kept busy, and arithmetic that never stalls."""

from kyberbench.archs.keccak_bound.kem import KeccakBoundKem
from kyberbench.archs.keccak_bound.multiplier import KeccakBoundMultiplier
from kyberbench.common.design import Design

KECCAK_BOUND = Design(
    name="keccak-bound",
    summary="four coefficients a cycle with no stall, beside a Keccak that is kept busy (ours)",
    origin="kyberbench",
    multiplier=KeccakBoundMultiplier,
    kem=KeccakBoundKem,
)
