"""`kyberbench init`."""

from pathlib import Path

import click

from kyberbench.harness.cli.options import FOLDER
from kyberbench.harness.engine.progress import showing_steps
from kyberbench.harness.hdl.starter import write_starter


@click.command()
@click.argument(
    "folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option("--top", help="The top module or entity.  [default: the largest]")
@click.option("--level", type=click.Choice(["kem", "multiplier"], case_sensitive=False))
@click.option("--out", type=FOLDER, help="Where to write the two files.  [default: DIR]")
@showing_steps()
def init(folder: Path, top: str | None, level: str | None, out: Path | None) -> None:
    """Write a manifest and a driver to finish, for the RTL in DIR.

    Finds the top module, its clock, its reset and its likely bus. The RTL is only read.
    """
    click.echo("\n".join(write_starter(folder, out or folder, top, level)))
