"""`kyberbench list`."""

from collections.abc import Callable, Iterable

import click

from kyberbench.common.params import ML_KEM_ANY, SCHEMES
from kyberbench.common.signatures import SIGNATURE_SCHEMES
from kyberbench.harness.board.registry import board_names, find_board
from kyberbench.harness.designs.registry import (
    design_names,
    find_design,
    levels_of,
    resolve_designs,
)
from kyberbench.harness.model.board_records import VIRTUAL
from kyberbench.harness.model.errors import InputError
from kyberbench.harness.study.suites import read_suite, suite_names
from kyberbench.harness.targets.registry import find_target, target_names
from kyberbench.harness.tools.cache_folder import cache_root


def described(names: Iterable[str], describe: Callable[[str], str]) -> dict[str, str]:
    found = {}
    for name in names:
        try:
            found[name] = describe(name)
        except InputError as error:
            found[name] = f"broken: {error}"
    return found


def describe_design(name: str) -> str:
    return f"{find_design(name).summary} ({', '.join(levels_of(name))})"


def describe_board(name: str) -> str:
    return "simulated" if name == VIRTUAL else str(find_board(name).platform().device)


@click.command("list")
@click.argument("files", nargs=-1)
def listing(files: tuple[str, ...]) -> None:
    """Show the designs, schemes, targets, boards and suites, with the designs in FILES."""
    for file in files:
        resolve_designs(file)
    sections = {
        "Designs": described(design_names(), describe_design),
        "Schemes": {
            **{name: "FIPS 203" if each.fips else "round 3" for name, each in SCHEMES.items()},
            ML_KEM_ANY.name: "FIPS 203, all three parameter sets in one core",
            **dict.fromkeys(SIGNATURE_SCHEMES, "signatures"),
        },
        "Targets": described(target_names(), lambda name: find_target(name).summary),
        "Boards": described(board_names(), describe_board),
        "Suites": described(
            suite_names(), lambda name: str(read_suite(name).get("description", ""))
        ),
    }
    width = max(len(name) for entries in sections.values() for name in entries)
    for title, entries in sections.items():
        click.echo(title)
        for name, description in entries.items():
            click.echo(f"  {name:{width}}  {description}")
    click.echo(f"Cache\n  {cache_root()}")
