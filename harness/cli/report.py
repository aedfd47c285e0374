"""`kyberbench report`."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

import click

from kyberbench.harness.cli.options import FILE, FOLDER, ListCommand, jobs_option, timeout_option
from kyberbench.harness.designs.registry import design_names, resolve_designs
from kyberbench.harness.model.errors import InputError
from kyberbench.harness.model.files import write_text
from kyberbench.harness.model.records import Record
from kyberbench.harness.model.report_settings import (
    SETTINGS_FILE,
    ReportSettings,
    parse_weights,
    read_settings,
)
from kyberbench.harness.model.rows import read_rows
from kyberbench.harness.reports.folder import NAMES_SHOWN, outdated, report_files, save
from kyberbench.harness.reports.formats import study_tables
from kyberbench.harness.reports.pages import read_page, refresh
from kyberbench.harness.reports.published import read_users_figures
from kyberbench.harness.reports.sources import gather, own_rows
from kyberbench.harness.reports.tables import HEADLINE_TABLES, TABLES
from kyberbench.harness.study.stale import find_stale
from kyberbench.harness.tools.process import DEFAULT_TIMEOUT


def write_tables(
    folder: Path, fresh: Sequence[Record] = (), *, jobs: int = 0, timeout: int = DEFAULT_TIMEOUT
) -> None:
    """The report after a run that made the records `fresh`, with the folder's settings.

    With `jobs`, the other rows of designs that came from files are checked for staleness too.
    """
    settings = read_settings(folder)
    rows = own_rows(folder, settings)
    stale = find_stale(
        folder,
        rows.of_all_kinds,
        settings.stale,
        timeout=timeout,
        jobs=jobs,
        fresh=fresh,
        only_files=True,
    )
    settings.stale = stale.marks
    files = report_files(folder, gather(folder, rows, settings), settings, jobs=jobs)
    save(folder, outdated(files))
    stale.save_hashes(folder)


@click.command(cls=ListCommand)
@click.argument("folders", metavar="DIR...", type=FOLDER, nargs=-1, required=True)
@click.option("--with-shipped", is_flag=True, help="Add the rows that come with kyberbench.")
@click.option("--out", type=FOLDER, help="Where to write.  [default: the first DIR]")
@click.option("--table", "tables", multiple=True, type=click.Choice(list(TABLES)), help="To print.")
@click.option("--page", "pages", multiple=True, type=FILE, help="Markdown with tables to refresh.")
@click.option("--published", multiple=True, type=FILE, help="CSV with more papers' figures.")
@click.option("--weights", metavar="dsp=N,bram=N", help="Slices that each counts for in ENS.")
@click.option("--reset", is_flag=True, help="Forget earlier settings and stale marks.")
@click.option("--design", "designs", multiple=True, metavar="FILE ...", help="To check if stale.")
@click.option("--no-elaborate", is_flag=True, help="Keep the stale marks of the last report.")
@click.option("--check", is_flag=True, help="Write nothing; exit with 1 if a file is out of date.")
@jobs_option
@timeout_option
def report(
    folders: tuple[Path, ...],
    with_shipped: bool,
    out: Path | None,
    tables: tuple[str, ...],
    pages: tuple[Path, ...],
    published: tuple[Path, ...],
    weights: str | None,
    reset: bool,
    designs: tuple[str, ...],
    no_elaborate: bool,
    check: bool,
    jobs: int,
    timeout: int,
) -> None:
    """Write the tables, plots and HTML report of the records in each DIR.

    report.json keeps the other folders, --with-shipped, --weights and --published for later reports
    and runs. Rows whose RTL has changed are marked first, as `kyberbench stale` finds them.
    """
    folder = out or folders[0]
    settings = read_settings(folder)
    if reset:
        settings = ReportSettings(tracked=settings.tracked, files=settings.files)
    if others := [each for each in folders if each.resolve() != folder.resolve()]:
        for other in others:
            read_rows(other)  # So that a mistyped folder is named as it was typed.
        relative = (os.path.relpath(each.resolve(), folder.resolve()) for each in others)
        settings.folders = [Path(each).as_posix() for each in relative]
    if with_shipped:
        settings.with_shipped = True
    may_gather = out or (folder / SETTINGS_FILE).exists()
    rows = own_rows(folder, settings) if may_gather else read_rows(folder)
    for argument in designs:
        resolve_designs(argument)
    if weights is not None:
        settings.weights = parse_weights(weights)
    if published:
        known = [*(record.design for record in rows.records), *design_names()]
        settings.published = read_users_figures(published, known)
    texts = {page: read_page(page) for page in pages}
    if not no_elaborate:
        stale = find_stale(folder, rows.of_all_kinds, settings.stale, timeout=timeout, jobs=jobs)
        settings.stale = stale.marks

    study = gather(folder, rows, settings)
    for point, difference in list(study.tool_differences.items())[:NAMES_SHOWN]:
        click.echo(f"Warning: {point} was measured with {difference}", err=True)
    refreshed = {page: refresh(text, study, source=page) for page, text in texts.items()}
    files = report_files(folder, study, settings, jobs=jobs, to_check=check)
    outputs = {os.path.realpath(path) for path in files}
    for path in (*published, *pages):
        if os.path.realpath(path) in outputs:
            raise InputError(f"{path}: the report writes a file of this name; rename yours")
    changed_files = outdated(files)
    changed_pages = {page: new for page, new in refreshed.items() if new != texts[page]}
    if not check:
        save(folder, changed_files)
        if not no_elaborate:
            stale.save_hashes(folder)
        for page, new in changed_pages.items():
            write_text(page.resolve(), new)  # A link stays one.
        shown = tables or (*HEADLINE_TABLES, "ranking", "ablation", "leakage", "board")
        click.echo(study_tables(shown, study), nl=False)
    elif changed := [*changed_files, *changed_pages]:
        names = sorted(map(str, changed), key=lambda name: (Path(name) not in texts, len(name)))
        more = f" and {len(names) - NAMES_SHOWN} more" if len(names) > NAMES_SHOWN else ""
        words = ["kyberbench", "report", *folders, *(["--out", out] if out else [])]
        words += ["--with-shipped"] * with_shipped + (["--page", *pages] if pages else [])
        words += ["--design", *designs] if designs else []
        words += ["--published", *published] if published else []
        words += (["--weights", weights] if weights else []) + (["--reset"] if reset else [])
        raise click.ClickException(
            f"out of date: {', '.join(names[:NAMES_SHOWN])}{more}\n"
            f"To refresh them, run: {shlex.join(map(str, words))}"
        )
