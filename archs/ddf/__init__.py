"""Dual-path delay feedback: a pipeline for each direction, with even and odd side by side."""

from kyberbench.archs.ddf.multiplier import DdfMultiplier, pointwise
from kyberbench.archs.ddf.transform import DdfTransform
from kyberbench.common.adapters import in_sequenced_kem
from kyberbench.common.design import Design
from kyberbench.common.interfaces import KemCore
from kyberbench.common.keccak.counting import CountingSponge
from kyberbench.common.kem.dataflow.kem import DataflowKem
from kyberbench.common.kem.dataflow.program import Role
from kyberbench.common.params import Scheme


def _kem(scheme: Scheme) -> KemCore:
    return DataflowKem(
        scheme,
        sponge=CountingSponge(),
        transforms={DdfTransform(inverse=role is not Role.FORWARD): [role] for role in Role},
        pointwise=pointwise(),
        style="block",
    )


DDF = Design(
    name="ddf",
    summary="two delay-feedback paths for each transform (Applied Sciences 12, 5305)",
    origin="rebuild",
    multiplier=DdfMultiplier,
    kem=_kem,
)
SEQUENCED = in_sequenced_kem(DDF)
