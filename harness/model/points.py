"""What is measured: a workload runs on a design's core, and a point is a workload on a target."""

from dataclasses import dataclass
from typing import Literal, get_args

from kyberbench.common.signatures import SIGNATURE_SCHEMES

Level = Literal["kem", "multiplier", "signature"]
LEVELS: tuple[Level, ...] = get_args(Level)

SIM, XC7, ECP5, VIVADO = "sim", "xc7", "ecp5", "vivado"
# The order of targets in tables. Any others follow, by name.
TARGET_ORDER = (SIM, XC7, ECP5, VIVADO)


def level_of(scheme: str) -> Level:
    return "signature" if scheme in SIGNATURE_SCHEMES else "kem"


@dataclass(frozen=True)
class Workload:
    """One scheme on a design or, without a scheme, the operations of the design's multiplier."""

    design: str
    scheme: str | None = None

    @property
    def level(self) -> Level:
        return "multiplier" if self.scheme is None else level_of(self.scheme)

    def __str__(self) -> str:
        return f"{self.design} {self.scheme or 'multiplier'}"


@dataclass(frozen=True)
class Point:
    """One row of a table."""

    workload: Workload
    target: str

    def __str__(self) -> str:
        return f"{self.workload} {self.target}"
