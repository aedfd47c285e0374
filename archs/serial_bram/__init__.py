"""Yaman, Mert, Öztürk and Savaş: butterflies that work through block RAM, a layer at a time."""

from functools import partial

from kyberbench.archs.serial_bram.multiplier import SerialBramMultiplier
from kyberbench.common.adapters import in_sequenced_kem
from kyberbench.common.design import Design
from kyberbench.common.kem.sequenced.kem import SequencedKem


def _design(butterflies: int) -> Design:
    multiplier = partial(SerialBramMultiplier, butterflies)
    return Design(
        name=f"serial-bram-{butterflies}",
        summary=f"{butterflies}-butterfly in-place multiplier on block RAM (Yaman et al.)",
        origin="rebuild",
        multiplier=multiplier,
        kem=partial(SequencedKem, multiplier=multiplier),
    )


SERIAL_BRAM_1, SERIAL_BRAM_4, SERIAL_BRAM_16 = map(_design, (1, 4, 16))
SEQUENCED_4, SEQUENCED_16 = map(in_sequenced_kem, (SERIAL_BRAM_4, SERIAL_BRAM_16))
