"""`kyberbench board`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from kyberbench.boards.protocol import DEFAULT_BAUD
from kyberbench.harness.board import bitstream
from kyberbench.harness.board.registry import board_name
from kyberbench.harness.board.session import VIRTUAL_RECORDS, BoardSession
from kyberbench.harness.cli.options import FOLDER, Megahertz, timeout_option
from kyberbench.harness.designs.registry import resolve_one_design
from kyberbench.harness.model.board_records import VIRTUAL, BoardRecord, write_board_record
from kyberbench.harness.model.errors import InputError
from kyberbench.harness.model.names import find_scheme
from kyberbench.harness.model.points import Workload
from kyberbench.harness.vectors.kat import RECORDS as KAT_RECORDS


def say(line: str) -> None:
    click.echo(line, err=True)


def core_options(command: Callable[..., None]) -> Any:
    for option in (
        timeout_option,
        click.option(
            "--baud", type=click.IntRange(9600, 12_000_000), help=f"[default: {DEFAULT_BAUD}]"
        ),
        click.option(
            "--clock",
            type=Megahertz(10, 400),
            metavar="MHZ",
            help="The core's clock, at most. By default, one that meets timing.",
        ),
        click.option("--board", "board_typed", required=True, help="See `kyberbench list`."),
        click.option("--scheme", required=True),
        click.argument("design"),
    ):
        command = option(command)
    return command


def workload_of(design: str, scheme: str) -> Workload:
    if find_scheme(scheme).has_several_parameter_sets:
        raise InputError(f"the board link has no `level`, so give one parameter set, not {scheme}")
    return Workload(resolve_one_design(design), find_scheme(scheme).name)


@click.group()
def board() -> None:
    """Time a KEM core on an FPGA board."""


@board.command()
@core_options
@click.option("--out", type=FOLDER, help="The build folder.  [default: under out/bitstreams]")
def build(
    design: str,
    scheme: str,
    board_typed: str,
    clock: float | None,
    baud: int | None,
    timeout: int,
    out: Path | None,
) -> None:
    """Build a bitstream that meets timing."""
    session = BoardSession(
        workload_of(design, scheme), board_name(board_typed), clock, baud, timeout, say
    )
    folder = out or session.build_folder(Path("out"))
    click.echo(bitstream.describe(session.build(folder), folder))


@board.command()
@click.argument("folder", type=FOLDER)
def program(folder: Path) -> None:
    """Load a build folder's bitstream, with openFPGALoader."""
    identity = bitstream.load_bitstream(folder).identity
    click.echo(f"Loaded {identity.design} {identity.scheme} into the {identity.board}.")


@board.command()
@core_options
@click.option("--port", help="The serial port. By default, the only FTDI one.")
@click.option("--program", "programs", is_flag=True, help="Build, if need be, and program first.")
@click.option(
    "--records",
    type=click.IntRange(1, KAT_RECORDS),
    help=f"KAT records.  [default: {KAT_RECORDS}; {VIRTUAL_RECORDS} on the virtual board]",
)
@click.option("--out", type=FOLDER, default="out", show_default=True, help="The result folder.")
def run(
    design: str,
    scheme: str,
    board_typed: str,
    clock: float | None,
    baud: int | None,
    timeout: int,
    port: str | None,
    programs: bool,
    records: int | None,
    out: Path,
) -> None:
    """Pass the KATs on a board, and record its cycles and clock."""
    workload, name = workload_of(design, scheme), board_name(board_typed)
    if name == VIRTUAL and (port or clock):
        raise click.UsageError("the virtual board has its own port and clock")
    if clock and not programs:
        raise click.UsageError("the clock is in the bitstream, so --clock needs --program")
    session = BoardSession(workload, name, clock, baud, timeout, say)
    record = session.run(out, port=port, program=programs, records=records)
    show(record)
    say(f"Wrote {write_board_record(out, record)}; `kyberbench report {out}` makes the tables.")


def show(record: BoardRecord) -> None:
    where = "the virtual board (simulated, not hardware)"
    if clock := record.clock:
        where = f"{record.board} at {clock.stated_mhz:.4g} MHz"
        where += f" (by the host's clock, {clock.low_mhz:.4g} to {clock.high_mhz:.4g})"
    click.echo(f"{record.design} {record.scheme} passed {record.kat_cases} KAT records on {where}.")
    click.echo(f"{'Command':<16}{'Cycles':>10}{'Simulated':>11}{'Time (us)' if clock else '':>11}")
    for command, cycles in record.cycles.items():
        micros = record.microseconds(command)
        row = f"{command:<16}{cycles.mean:>10.1f}{record.simulated[command].mean:>11.1f}"
        click.echo(f"{row}{micros:>11.2f}" if micros else row)
