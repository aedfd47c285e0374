"""Reads the figures that papers give: those that packages register, and a user's own."""

import csv
import io
import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from importlib import resources
from itertools import islice, pairwise
from pathlib import Path

from kyberbench.harness.model.errors import InputError, unknown_name
from kyberbench.harness.model.files import concerning, read_text
from kyberbench.harness.model.names import find_scheme
from kyberbench.harness.model.plugins import entry_points
from kyberbench.harness.model.points import LEVELS
from kyberbench.harness.model.published import Published
from kyberbench.harness.model.report_settings import MAX_SETTINGS_BYTES, SETTINGS_FILE

PUBLISHED_GROUP = "kyberbench.published"
MAX_PUBLISHED_BYTES = 2**20
# These two hold for all of a user's files together, since report.json must stay readable.
MAX_ROWS = 5000
MAX_KEPT_BYTES = MAX_SETTINGS_BYTES // 2
MAX_TITLE_LINES = 20
MAX_WARNINGS = 8
ALIASES = {"mhz": "fmax_mhz", "decaps_resident_cycles": "decaps_cycles"}
BLANKS = ("", "-", "\N{EN DASH}", "\N{EM DASH}", "n/a")
# A smaller figure, with three digits after its comma, is more likely the thousands of a number.
LEAST_LIKELY = {
    **dict.fromkeys(
        ("lut", "ff", "slices", "keygen_cycles", "encaps_cycles", "decaps_cycles"), 100
    ),
    **dict.fromkeys(("ntt_cycles", "intt_cycles", "pwm_cycles", "polymul_cycles", "fmax_mhz"), 10),
}


def registered() -> list[Published]:
    found = []
    for entry in sorted(entry_points(PUBLISHED_GROUP), key=lambda entry: entry.name):
        path = resources.files(entry.module) / f"{entry.name}.csv"
        found += parse(path.read_text(encoding="utf-8-sig"), path)
    return found


def parse(text: str, source: object) -> list[Published]:
    found: list[Published] = []
    citations: dict[str, str] = {}
    for line, cells in filled_rows(text, source):
        with concerning(f"{source}:{line}"):
            if len(found) == MAX_ROWS:
                raise InputError(f"more than the limit of {MAX_ROWS} rows")
            if "scheme" in cells:
                cells["scheme"] = find_scheme(cells["scheme"]).name
            level = cells.get("level", "kem" if "scheme" in cells else "multiplier")
            cells["level"] = level.lower() if level.lower() in LEVELS else level
            paper = Published.model_validate(cells)
            if not any(isinstance(value, int | float) for _, value in paper):
                raise InputError("this row has no figure: give one, or remove the row")
        found.append(paper)
        if paper.citation:
            citations.setdefault(paper.work, paper.citation)
    if not found:
        raise InputError(f"{source}: no row of figures below the header")
    return [
        paper.model_copy(update={"citation": paper.citation or citations.get(paper.work)})
        for paper in found
    ]


def column_name(heading: str) -> str:
    name = re.sub(r"[\s-]+", "_", heading.strip().lower())
    return ALIASES.get(name, name)


def find_header(text: str) -> tuple[int, str]:
    """How many lines stand above the header, and the separator that it uses."""
    for number, line in enumerate(islice(io.StringIO(text), MAX_TITLE_LINES)):
        for separator in ",;\t|":
            names = [column_name(cell) for cell in next(csv.reader([line], delimiter=separator))]
            if len(set(names) & Published.model_fields.keys()) > 1:
                return number, separator
    raise InputError("no header: start with a line of column names, such as work,scheme,lut")


def filled_rows(text: str, source: object) -> Iterator[tuple[int, dict[str, str]]]:
    """The line number of each row that isn't empty, and those of its cells that aren't."""
    line = 1
    try:
        skipped, separator = find_header(text)
        lines = io.StringIO(text).readlines()[skipped:]
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        line, names = skipped + 1, [column_name(cell) for cell in next(reader)]
        for name in filter(None, names):
            if name not in Published.model_fields:
                problem = unknown_name("column", name, Published.model_fields)
                if get_close_matches(name, Published.model_fields, cutoff=0.75):
                    raise InputError(problem)
                print(f"Warning: {source}:{line}: left out the {problem}", file=sys.stderr)
            if names.count(name) > 1:
                raise InputError(f"two columns are named {name!r}: remove one")
        for row in reader:
            as_written = "".join(lines[line - skipped : reader.line_num])
            line = skipped + reader.line_num
            row = [" ".join(cell.split()) for cell in row]
            if all(cell.lower() in BLANKS for cell in row):
                continue
            check_alignment(names, row, separator, as_written)
            cells = {}
            for name, cell in zip(names, row, strict=True):
                if cell.lower() in BLANKS:
                    continue
                if not name:
                    raise InputError(f"{cell!r} is in no column: quote cells with {separator!r}")
                if name in Published.model_fields:
                    cells[name] = cell
            if cells:
                yield line, cells
    except (InputError, csv.Error) as error:
        raise InputError(f"{source}:{line}: {error}") from error


def check_alignment(names: list[str], row: list[str], separator: str, as_written: str) -> None:
    """Refuses a row whose cells may stand under the wrong headings."""
    if len(row) != len(names):
        raise InputError(
            f"this row has {len(row)} cells, but the header has {len(names)}: give each column a"
            f" cell, even if empty, and quote cells with {separator!r}"
        )
    # A missing cell can make up for the one that an unquoted 7,412 adds.
    for name, (first, second) in zip(names, pairwise(row), strict=False):
        number = f"{first},{second}"
        if not re.fullmatch(r"[1-9][0-9]{0,2},[0-9]{3}", number):
            continue
        is_unlikely = int(first) < LEAST_LIKELY.get(name, 0) or second.startswith("0")
        if is_unlikely and separator == "," and re.search(rf"(^|,) *{number} *(,|$)", as_written):
            raise InputError(
                f"{name}: {number} may be one number or two cells: write {first}{second} for one,"
                f' or "{first}","{second}" for two'
            )


def read_users_figures(paths: Sequence[Path], designs: Iterable[str]) -> list[Published]:
    """Warns of each design that is not among `designs`, since it can get no ratio."""
    known, kept_bytes = dict.fromkeys(designs), 0
    figures: list[Published] = []
    for path in paths:
        papers = parse(read_text(path, MAX_PUBLISHED_BYTES), path)
        if len(figures) + len(papers) > MAX_ROWS:
            raise InputError(f"{path}: the files have more than the limit of {MAX_ROWS} rows")
        for paper in papers:  # One long citation may be copied into every row.
            kept_bytes += len(json.dumps(paper.model_dump(exclude_none=True), indent=3))
            if kept_bytes > MAX_KEPT_BYTES:
                raise InputError(
                    f"{path}: the rows would take more than {MAX_KEPT_BYTES // 2**20} MiB of"
                    f" {SETTINGS_FILE}; shorten their citations and notes"
                )
        names = dict.fromkeys(paper.design for paper in papers)
        for name in [name for name in names if name and name not in known][:MAX_WARNINGS]:
            problem = unknown_name("design", name, known).partition("(choose")[0].rstrip(": ")
            print(f"Warning: {path}: {problem} (it gets no ratio)", file=sys.stderr)
        figures += papers
    return figures
