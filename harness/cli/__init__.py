"""The `kyberbench` command."""

import ast
import gc
from importlib import resources
from pkgutil import resolve_name
from typing import Any

import click

from kyberbench.harness.model.errors import InputError, ToolError, unknown_name

# Imported when called, because some need libraries that are slow to load.
COMMANDS = (
    "list init verify run report table stale compare reproduce profile leakage export import board"
    " cache doctor"
).split()
# Each is a function of its name, in a module of that name, unless Python has the name already.
OTHER_NAMES = {"list": "listing", "import": "importing"}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in COMMANDS:
            ctx.fail(unknown_name("command", cmd_name, COMMANDS))
        function = OTHER_NAMES.get(cmd_name, cmd_name)
        command: click.Command = resolve_name(f"{__name__}.{function}:{function}")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Reads each docstring from its source, since importing every command takes seconds."""
        rows, width = [], formatter.width - 6 - max(map(len, COMMANDS))
        for name in COMMANDS:
            function = OTHER_NAMES.get(name, name)
            source = ast.parse((resources.files(__name__) / f"{function}.py").read_bytes())
            functions = {f.name: f for f in source.body if isinstance(f, ast.FunctionDef)}
            outline = click.Command(name, help=ast.get_docstring(functions[function]))
            rows.append((name, outline.get_short_help_str(width)))
        with formatter.section("Commands"):
            formatter.write_dl(rows)

    def invoke(self, ctx: click.Context) -> Any:
        gc.set_threshold(100_000)  # By default, much of an import goes to looking for garbage.
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly.
        except (InputError, OSError) as error:
            message, status = f"Error: {error}", 2
        except ToolError as error:
            message, status = f"Error: {error}", 1
        except KeyboardInterrupt:
            message, status = "Interrupted. Finished jobs are kept; run again to resume.", 130
        click.echo(message, err=True)
        ctx.exit(status)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="kyberbench")
def main() -> None:
    """Compare Kyber / ML-KEM hardware architectures with one open flow."""
