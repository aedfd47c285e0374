"""All that shapes a folder's report besides its records, kept in the folder as report.json."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import ConfigDict, Field

from kyberbench.harness.model.errors import InputError, unknown_name
from kyberbench.harness.model.files import concerning, read_json
from kyberbench.harness.model.implementation import Model, Stored
from kyberbench.harness.model.published import Published
from kyberbench.harness.model.rows import AnyRecord

SETTINGS_FILE = "report.json"
UNTRACKED_FILE = "report.untracked.json"
MAX_SETTINGS_BYTES = 16 * 2**20

Weight = Annotated[float, Field(ge=0, le=10**6)]
# The report deletes files by these names, so they can't lead out of its folder.
FileName = Annotated[str, Field(pattern=r"^(latex/|plots/)?[\w+.-]+\.(csv|md|tex|svg|pdf|html)$")]


class Weights(Model):
    """How many slices a DSP and a 36 Kb block RAM count for in ENS."""

    model_config = ConfigDict(extra="forbid")

    dsp: Weight = 100.0
    bram: Weight = 196.0

    def __str__(self) -> str:
        return f"ENS = slices + {self.dsp:g} DSP + {self.bram:g} BRAM"


class ReportSettings(Stored):
    """`stale` holds the `stale_key` of rows. `files` are those written, each with its checksum.

    A picture has a digest of what it shows, too. The report also has the rows of `folders`, which
    are relative to its own, and perhaps those that come with kyberbench. If only the files
    `tracked` are under version control, the others are listed in `UNTRACKED_FILE`, which is not.
    """

    model_config = ConfigDict(extra="forbid", frozen=False)

    weights: Weights = Weights()
    published: list[Published] = []
    folders: list[str] | None = None
    with_shipped: bool | None = None
    stale: list[str] = []
    tracked: list[FileName] | None = None
    files: dict[FileName, str] = {}


def stale_key(record: AnyRecord) -> str:
    """Names the RTL too, so that a mark doesn't pass to the row that replaces a stale one."""
    return f"{record.workload} {record.rtl_hash}"


def parse_weights(text: str) -> Weights:
    """From `dsp=100,bram=196`. One left out has its default."""
    values = {}
    with concerning("--weights"):
        for setting in re.split(r",(?=\s*[a-z])", text.lower()):
            name, equals, value = map(str.strip, setting.partition("="))
            if not equals or name in values:
                raise InputError(f"write {text!r} in the form dsp=100,bram=196")
            if name not in Weights.model_fields:
                raise InputError(unknown_name("weight", name, Weights.model_fields))
            values[name] = value
        return Weights.model_validate(values)


def read_settings(folder: Path) -> ReportSettings:
    settings = _read(folder / SETTINGS_FILE)
    settings.files = _read(folder / UNTRACKED_FILE).files | settings.files
    return settings


def _read(path: Path) -> ReportSettings:
    if not path.exists():
        return ReportSettings()
    fix = "mend it, or delete it and the tables to start anew"
    return read_json(path, ReportSettings, MAX_SETTINGS_BYTES, fix=fix)
