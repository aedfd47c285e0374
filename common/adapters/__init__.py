"""Puts any multiplier into the sequenced KEM."""

from collections.abc import Callable

from kyberbench.common.adapters.in_place import InPlaceAdapter
from kyberbench.common.adapters.streaming import StreamingAdapter
from kyberbench.common.design import Design
from kyberbench.common.interfaces import InPlaceMultiplier, KemCore, Multiplier, StreamingMultiplier
from kyberbench.common.kem.sequenced.addresses import fits_directly
from kyberbench.common.kem.sequenced.kem import SequencedKem
from kyberbench.common.params import Scheme

__all__ = ["kem_around"]


def kem_around(
    multiplier: Callable[[], Multiplier], *, engines: int = 1
) -> Callable[[Scheme], KemCore]:
    """The `kem` of a `Design`: a whole KEM around what `multiplier` builds.

    It has `engines` copies of the multiplier, or k of them in a scheme whose k is less.
    """

    def build(scheme: Scheme) -> KemCore:
        return SequencedKem(scheme, lambda: adapt(multiplier()), engines=min(engines, scheme.k))

    return build


def in_sequenced_kem(design: Design) -> Design:
    """The variant that has one of the design's multipliers in the KEM that all of them fit."""
    assert design.multiplier
    summary = "one of its multipliers in the sequenced KEM"
    return design.variant("sequenced", summary, kem_around(design.multiplier))


def adapt(multiplier: Multiplier) -> InPlaceMultiplier:
    if isinstance(multiplier, StreamingMultiplier):
        return StreamingAdapter(multiplier)
    return multiplier if fits_directly(multiplier) else InPlaceAdapter(multiplier)
