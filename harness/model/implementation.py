"""What synthesis and placement find, as records keep it."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveFloat

# Reports compute with floats, which hold no larger integer exactly.
Count = Annotated[int, Field(ge=0, le=2**53)]
FLOW_CODE = "flow_code"  # Among a record's options, a digest of the code that mapped its core.


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Area(Model):
    """LUT sites, flip-flops, DSP blocks and block RAM in units of 36 Kb."""

    model_config = ConfigDict(extra="forbid")  # A misspelt resource would count as zero.

    lut: Count = 0
    ff: Count = 0
    dsp: Count = 0
    bram: NonNegativeFloat = 0


class Synthesis(Model):
    cells: dict[str, Count]
    # Without submodules' cells. Approximate, because synthesis merges logic across modules.
    approximate_area_by_module: dict[str, Area]
    # Set where Yosys confused two names, and was run again without brackets in them.
    plain_names: bool | None = None


class CriticalPath(Model):
    start: str
    end: str
    logic_ns: float
    routing_ns: float
    modules: list[str]
    nets: list[str]


class Placement(Model):
    """Where the clock is `limited_by` a kind of cell, `routed_mhz` is what the paths allow."""

    seed: Count
    fmax_mhz: PositiveFloat
    cells: dict[str, Count]
    critical_path: CriticalPath
    routed_mhz: PositiveFloat | None = None
    limited_by: str | None = None


class TargetFigure(Model):
    """A figure that a target adds to the tables.

    `name` is its CSV column, and `format` a Python format for numbers. Designs are ranked by the
    figure that `is_area`, in place of an FPGA's equivalent slices.
    """

    model_config = ConfigDict(extra="forbid")

    name: str = Field(pattern=r"^[a-z][a-z0-9_]{0,39}$")
    heading: str = Field(min_length=1, max_length=40)
    unit: str
    format: str = Field(default=".0f", pattern=r"^#?(\.[0-9])?[fg]$")
    better: Literal["lower", "higher"] | None = "lower"
    is_area: bool = False


class MeasuredFigure(Model):
    """A record keeps the declaration too, so that a report needs no target installed."""

    declaration: TargetFigure
    value: float
