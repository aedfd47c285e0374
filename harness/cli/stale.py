"""`kyberbench stale`."""

from pathlib import Path

import click

from kyberbench.harness.cli.options import FOLDER, ListCommand, jobs_option, timeout_option
from kyberbench.harness.designs.registry import resolve_designs
from kyberbench.harness.model.report_settings import read_settings
from kyberbench.harness.model.rows import read_rows
from kyberbench.harness.study.stale import find_stale


@click.command(cls=ListCommand)
@click.argument("folder", metavar="DIR", type=FOLDER)
@click.option("--design", "designs", multiple=True, metavar="FILE ...", help="Designs in files.")
@jobs_option
@timeout_option
def stale(folder: Path, designs: tuple[str, ...], jobs: int, timeout: int) -> None:
    """List the rows of DIR whose design gives other RTL today.

    DIR is only read. Exits with 1 if its tables don't mark such a row as stale, or if an
    installed design does not build.
    """
    rows, marked = read_rows(folder).of_all_kinds, read_settings(folder).stale
    for argument in designs:
        resolve_designs(argument)
    found = find_stale(folder, rows, marked, timeout=timeout, jobs=jobs)
    for mark in found.marks:
        click.echo(
            f"{mark.rpartition(' ')[0]}: stale{'' if mark in marked else ', and not marked'}"
        )
    if set(found.marks) - set(marked):
        raise click.ClickException(f"run those points again, or `kyberbench report {folder}`")
    if found.unknown:
        raise click.ClickException(f"can't tell whether {found.unknown[0]} is stale")
    if not found.marks:
        click.echo("No row is stale.")
