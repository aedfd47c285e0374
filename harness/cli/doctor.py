"""`kyberbench doctor`."""

import shlex
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import click

from kyberbench.harness.model.errors import MachineFault, ToolError
from kyberbench.harness.model.plugins import installed_version
from kyberbench.harness.targets.vivado.scripts import find_vivado, vivado_version
from kyberbench.harness.tools.cache_folder import cache_root
from kyberbench.harness.tools.compiler import compiler
from kyberbench.harness.tools.yowasp import NEXTPNR, YOSYS

REINSTALL = "install kyberbench again with pip"


@dataclass(frozen=True)
class Tool:
    name: str
    find: Callable[[], str | None]
    enables: str
    remedy: str
    required: bool = False


def package(name: str) -> str | None:
    return (version := installed_version(name)) and f"{name} {version}"


def system_tool(name: str, program: str, enables: str) -> Tool:
    remedy = f"install your system's {program.lower()} package"
    return Tool(name, partial(shutil.which, program), enables, remedy)


def cpp_compiler() -> str | None:
    program, *arguments = compiler()
    if path := shutil.which(program):
        return shlex.join([path, *arguments])
    raise ToolError(f"CXX names {program}, which is no program")


def vivado() -> str | None:
    program = find_vivado()
    return program and f"{vivado_version(program)}, {program}"


TOOLS = (
    Tool(
        "C++ compiler",
        cpp_compiler,
        "simulation, and so the gate and every figure",
        "install g++ or clang++, or pip install ziglang",
        required=True,
    ),
    Tool("Amaranth", partial(package, "amaranth"), "every design", REINSTALL, required=True),
    Tool("Yosys", partial(package, YOSYS), "simulation and synthesis", REINSTALL, required=True),
    Tool("nextpnr", partial(package, NEXTPNR), "the target ecp5", REINSTALL, required=True),
    Tool(
        "Vivado",
        vivado,
        "running the target vivado here; without it, `run` leaves folders to run elsewhere",
        "put vivado on the PATH, or set VIVADO to the program",
    ),
    system_tool("openFPGALoader", "openFPGALoader", "`board program`"),
    system_tool("Verilator", "verilator", "a quicker gate for large Verilog and VHDL cores"),
    system_tool("GHDL", "ghdl", "reading VHDL"),
    Tool(
        "LaTeX",
        partial(shutil.which, "pdflatex"),
        "typesetting the .tex tables, which are written without it",
        "install TeX Live or MiKTeX, with booktabs",
    ),
    Tool(
        "Dask",
        partial(package, "distributed"),
        "--scheduler, which runs the jobs on a cluster",
        "pip install distributed",
    ),
)


@click.command()
def doctor() -> None:
    """Show which tools are found, and what each missing one would enable.

    Exits with 1 if one that every run needs is missing.
    """
    lacking = []
    width = max(len(tool.name) for tool in TOOLS)
    for tool in TOOLS:
        try:
            found, cause = tool.find(), ""
        except (MachineFault, ToolError) as error:
            found, cause = None, f" ({str(error).splitlines()[0]})"
        click.echo(f"{tool.name:{width}}  {f'found: {found}' if found else f'missing{cause}'}")
        if not found:
            click.echo(f"{'':{width}}  would enable {tool.enables}")
            click.echo(f"{'':{width}}  to get it: {tool.remedy}")
            lacking += [tool.name] * tool.required
    click.echo(f"{'Cache':{width}}  {cache_root()}")
    if lacking:
        raise click.ClickException(f"nothing can be measured without: {', '.join(lacking)}")
