"""When each unit of a KEM is busy, in the first KAT record: as text and as a picture."""

from collections.abc import Sequence
from pathlib import Path

from kyberbench.harness.model.evidence import KemEvidence, busy_intervals
from kyberbench.harness.model.files import write_bytes
from kyberbench.harness.model.records import COMMANDS

WIDTH = 80
SHADES = " .:=#"


def length(units: dict[str, str]) -> int:
    return max(sum(map(int, timeline.split())) for timeline in units.values())


def command_panels(evidence: KemEvidence, commands: Sequence[str]) -> list[object]:
    """For a picture: each command with its cycles, and the busy spells of each unit."""
    timelines = {command: evidence.timeline[command] for command in commands}.items()
    return [(c, length(own), {u: busy_intervals(own[u]) for u in own}) for c, own in timelines]


def strip(timeline: str, cycles_a_column: int, cycles: int) -> str:
    """A character for each span of cycles: blank only if idle, `#` if over 3/4 busy."""
    busy = [0] * -(-cycles // cycles_a_column)
    for start, end in busy_intervals(timeline):
        for cycle in range(start, end):
            busy[cycle // cycles_a_column] += 1
    return "".join(SHADES[-(-count * (len(SHADES) - 1) // cycles_a_column)] for count in busy)


def text(evidence: KemEvidence) -> str:
    """All commands on one scale."""
    step = -(-max(map(length, evidence.timeline.values())) // WIDTH)
    lines = [f"KAT record 0; a column is {step} cycles, from idle to busy: '{SHADES}'"]
    for command in COMMANDS:
        units = evidence.timeline[command]
        lines += ["", f"{command}: {length(units)} cycles"]
        lines += [f"  {unit:10} |{strip(units[unit], step, length(units))}|" for unit in units]
    return "\n".join(lines) + "\n"


def draw(evidence: KemEvidence, title: str, path: Path) -> None:
    """Writes SVG or PDF, by the suffix."""
    from kyberbench.harness.reports import drawing

    floors = [evidence.activity[command].keccak_floor for command in COMMANDS]
    content = {"title": title, "commands": command_panels(evidence, COMMANDS), "floors": floors}
    (image,) = drawing.draw("profile", content, [path.name.lower()]).values()
    write_bytes(path.resolve(), image)
