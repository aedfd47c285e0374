"""Bisheh-Niasar, Azarderakhsh and Mozaffari-Kermani: four butterflies, two layers a pass."""

from kyberbench.archs.butterfly_2x2.multiplier import Butterfly2x2Multiplier
from kyberbench.common.adapters import in_sequenced_kem
from kyberbench.common.design import Design
from kyberbench.common.kem.sequenced.kem import SequencedKem

BUTTERFLY_2X2 = Design(
    name="butterfly-2x2",
    summary="2x2 butterflies with K2-RED, k engines in a KEM (Bisheh-Niasar et al.)",
    origin="rebuild",
    multiplier=Butterfly2x2Multiplier,
    kem=lambda scheme: SequencedKem(scheme, Butterfly2x2Multiplier, engines=scheme.k),
)
SEQUENCED = in_sequenced_kem(BUTTERFLY_2X2)
