"""One JSON record for each design and scheme that has run on a board."""

from pathlib import Path
from typing import Literal, Self

from pydantic import PositiveFloat, model_validator

from kyberbench.harness.model.evidence import Cycles
from kyberbench.harness.model.files import read_json, write_text
from kyberbench.harness.model.implementation import Count, Model, Stored
from kyberbench.harness.model.points import Workload
from kyberbench.harness.model.records import COMMANDS, MAX_RECORD_BYTES, file_stem

BOARDS_FOLDER = "boards"
VIRTUAL = "virtual"


class Clock(Model):
    """What the bitstream says, and the range in which the host's own clock found it."""

    stated_mhz: PositiveFloat
    low_mhz: PositiveFloat
    high_mhz: PositiveFloat


class BoardRecord(Stored):
    """`cycles` are the chip's counter's, and `simulated` the simulation's for the same KATs."""

    design: str
    scheme: str
    board: str
    evidence: Literal["hardware", "virtual"]
    rtl_hash: str
    kat_cases: Count
    cycles: dict[str, Cycles]
    simulated: dict[str, Cycles]
    clock: Clock | None = None
    link_retries: Count
    board_resets: Count

    @model_validator(mode="after")
    def consistent(self) -> Self:
        on_hardware = self.board != VIRTUAL
        if (self.evidence == "hardware", self.clock is not None) != (on_hardware, on_hardware):
            raise ValueError("a real board, and no other, has a clock and `hardware` as evidence")
        if not set(COMMANDS) <= self.cycles.keys() & self.simulated.keys():
            raise ValueError(f"cycles and simulated need each of {', '.join(COMMANDS)}")
        counts = (*self.cycles.values(), *self.simulated.values())
        if not all(each.mean > 0 for each in counts):
            raise ValueError("each mean in cycles and simulated must be a positive number")
        return self

    @property
    def workload(self) -> Workload:
        return Workload(self.design, self.scheme)

    def microseconds(self, command: str) -> float | None:
        return self.cycles[command].mean / self.clock.stated_mhz if self.clock else None


def write_board_record(folder: Path, record: BoardRecord) -> Path:
    name = file_stem(record.design, record.scheme, record.board)
    path = folder / BOARDS_FOLDER / f"{name}.json"
    write_text(path, record.model_dump_json(indent=1, exclude_none=True) + "\n")
    return path


def read_board_records(folder: Path) -> list[BoardRecord]:
    paths = sorted((folder / BOARDS_FOLDER).glob("*.json"))
    return [read_json(path, BoardRecord, MAX_RECORD_BYTES) for path in paths]
