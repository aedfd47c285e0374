"""Bisheh-Niasar et al.: one stage of many butterfly cores, reused over register banks."""

from functools import partial

from kyberbench.archs.scalable.multiplier import SIZES, ScalableMultiplier
from kyberbench.common.adapters import in_sequenced_kem
from kyberbench.common.design import Design
from kyberbench.common.kem.sequenced.kem import SequencedKem


def _design(cores: int) -> Design:
    multiplier = partial(ScalableMultiplier, cores)
    return Design(
        name=f"scalable-{cores}",
        summary=f"{cores} butterfly cores on register banks (Bisheh-Niasar et al.)",
        origin="rebuild",
        multiplier=multiplier,
        kem=partial(SequencedKem, multiplier=multiplier),
    )


SCALABLE_8, SCALABLE_16, SCALABLE_32, SCALABLE_64, SCALABLE_128 = map(_design, SIZES)
SEQUENCED_64 = in_sequenced_kem(SCALABLE_64)
