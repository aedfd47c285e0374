"""Our smallest design: four bits move in a cycle, and one multiplier does all the arithmetic."""

from kyberbench.archs.compact.kem import CompactKem
from kyberbench.common.design import Design
from kyberbench.common.ip.builds import ip_builds

COMPACT = Design(
    name="compact",
    summary="a Keccak of four slices a cycle and one multiplier, run by a short program (ours)",
    origin="kyberbench",
    kem=CompactKem,
    any_level=True,
)
AXI4_LITE, WISHBONE, AXI4_STREAM = ip_builds(COMPACT)
