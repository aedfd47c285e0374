"""What an architecture registers under the entry-point group `kyberbench.archs`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

from kyberbench.common.interfaces import KemCore, Multiplier
from kyberbench.common.params import Scheme
from kyberbench.common.signatures import SignatureCore

__all__ = ["Design"]

MAX_NAME_BYTES = 64  # Escaped, it is part of a record's file name.

# Whose RTL it is: that of the design's authors, a rebuild from their paper, or kyberbench's own.
Origin = Literal["authors", "rebuild", "kyberbench"]


def check_name(name: str) -> str:
    if not name or not name.isprintable() or name != name.strip():
        raise ValueError(f"a name is printable text with no space at either end, not {name!r}")
    if len(name.encode()) > MAX_NAME_BYTES:
        raise ValueError(f"a name has at most {MAX_NAME_BYTES} bytes; shorten it")
    return name


@dataclass(frozen=True, kw_only=True)
class Design:
    """A named multiplier, KEM or both. Each call of a builder returns fresh gateware.

    `signature` builds a core for signature schemes. `area_note` stands beside the area of the KEM
    and of that core, for a design where they hold more than their row measures. `origin` says
    whose RTL it is. A design that is a `variant_of` another stands only in the ablation table.
    With `any_level`, `kem` can also be called with `ML_KEM_ANY`. With a `bus`, the KEM is measured
    as IP behind that bus.
    """

    name: str
    summary: str
    multiplier: Callable[[], Multiplier] | None = None
    kem: Callable[[Scheme], KemCore] | None = None
    signature: Callable[[], SignatureCore] | None = None
    area_note: str | None = None
    origin: Origin = "authors"
    variant_of: str | None = None
    any_level: bool = False
    bus: str | None = None

    def __post_init__(self) -> None:
        check_name(self.name)
        if self.origin not in get_args(Origin):
            raise ValueError(f"origin is one of {', '.join(get_args(Origin))}, not {self.origin!r}")
        for field in ("multiplier", "kem", "signature"):
            if (builder := getattr(self, field)) is not None and not callable(builder):
                raise ValueError(f"{field} must be a class or function, not the gateware itself")
        if self.multiplier is None and self.kem is None:
            raise ValueError(f"design {self.name!r} needs a multiplier, a KEM or both")

    def variant(self, name: str, summary: str, kem: Callable[[Scheme], KemCore]) -> "Design":
        """This design with another KEM, which `summary` describes. It is called DESIGN.`name`."""
        full_name = f"{self.name}.{name}"
        return Design(
            name=full_name, summary=summary, kem=kem, origin=self.origin, variant_of=self.name
        )
