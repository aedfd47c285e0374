"""Our first-order masked design: the datapath of `compact` twice, once for each share."""

from kyberbench.archs.masked.kem import MaskedKem
from kyberbench.common.design import Design

MASKED = Design(
    name="masked",
    summary="first-order masked: one serial datapath for each of two shares (ours)",
    origin="kyberbench",
    kem=MaskedKem,
)
