"""What synthesis and placement find, as records keep it."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveFloat

# Reports compute with floats, which hold no larger integer exactly.
Count = Annotated[int, Field(ge=0, le=2**53)]


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Area(Model):
    """LUT sites, flip-flops, DSP blocks and block RAM in units of 36 Kb."""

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
    seed: Count
    fmax_mhz: PositiveFloat
    cells: dict[str, Count]
    critical_path: CriticalPath
