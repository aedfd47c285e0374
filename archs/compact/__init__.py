"""Our smallest design: four bits move in a cycle, and one multiplier does all the arithmetic."""

from kyberbench.archs.compact.kem import CompactKem
from kyberbench.common.design import Design

COMPACT = Design(
    name="compact",
    summary="a Keccak of four slices a cycle and one multiplier, run by a short program (ours)",
    origin="kyberbench",
    kem=CompactKem,
)
