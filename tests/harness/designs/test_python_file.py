import pickle
import shlex
import sys
from pathlib import Path

import pytest

from kyberbench.harness.designs import registry
from kyberbench.harness.designs.core import Core, waveform_command
from kyberbench.harness.designs.registry import design_source, find_design, resolve_designs
from kyberbench.harness.model.errors import InputError
from kyberbench.harness.model.points import Workload
from kyberbench.harness.netlist.emit import emit

HEAD = "from kyberbench.common.design import Design\n"


def design(name, variable="D"):
    return f"{variable} = Design(name={name!r}, summary='', multiplier=int)\n"


def test_a_file_gives_its_own_designs(cli):
    imported = "from kyberbench.archs.mdc import MDC\n"
    family = "F = [Design(name=f'f-{n}', summary='', multiplier=int) for n in (1, 2)]\n"
    Path("d.py").write_text(HEAD + imported + design("a:b") + family)
    assert resolve_designs("d.py") == ["a:b", "f-1", "f-2"]
    assert resolve_designs("d.py:a:b") == resolve_designs("d.py:D") == ["a:b"]
    assert resolve_designs("f-1") == ["f-1"] and resolve_designs("mdc") == ["mdc"]
    assert design_source("f-1") == Path("d.py").resolve() and design_source("mdc") is None
    assert "choose as d.py:a:b" in cli("verify d.py", status=2).output
    assert "f-2" in cli("list d.py").output


def test_a_core_carries_its_file(examples):
    workload = Workload(*resolve_designs("one_mac.py"))
    core, command = Core.of(workload), waveform_command(workload)
    registry.forget_design_files()
    assert resolve_designs(shlex.split(command)[2]) == ["one-mac"]
    registry.forget_design_files()
    assert "twiddles" in emit(pickle.loads(pickle.dumps(core)).build(), name="multiplier")


def test_each_file_imports_its_own_neighbours():
    before = list(sys.path)
    for name in ("left", "right"):
        Path(name).mkdir()
        Path(name, "part.py").write_text(f"NAME = {name!r}")
        lazy = "lambda: __import__('part').NAME"
        text = f"import part\nD = Design(name=part.NAME, summary='', multiplier={lazy})"
        Path(name, "d.py").write_text(HEAD + text)
        assert resolve_designs("d.py", Path(name)) == [name]
    assert [find_design(name).multiplier() for name in ("left", "right")] == ["left", "right"]
    assert sys.path == before


def test_two_files_cannot_share_a_name():
    for file in ("a.py", "b.py"):
        Path(file).write_text(HEAD + design("same"))
    resolve_designs("a.py")
    with pytest.raises(InputError, match="b.py: name: .*a.py has 'same' too"):
        resolve_designs("b.py")


@pytest.mark.parametrize(
    ("text", "argument", "message"),
    [
        ("", "d.py", "d.py: has no design of its own"),
        ("", "e.py", "e.py: No such file"),
        ("", "core.v", "give a .toml manifest"),
        ("1 / 0", "d.py", "ZeroDivisionError: division by zero (d.py, line 2)"),
        ("def", "d.py", "SyntaxError"),
        ("raise SystemExit(0)", "d.py", "does not load: SystemExit"),
        (design("mine"), "d.py:mina", "did you mean 'mine'?"),
        (design("mdc"), "d.py", "another design is called 'mdc'"),
        (design("x") + design("x", "E"), "d.py", "another design is called 'x'"),
        (design("two\nlines"), "d.py", "a name is printable text"),
        (design("n" * 65), "d.py", "at most 64 bytes"),
        (design("x"), "d.py", "derive int from InPlaceMultiplier"),
        (design("x").replace("int", "lambda: [][0]"), "d.py", "does not build: IndexError"),
    ],
)
def test_a_wrong_file_gets_one_message(cli, text, argument, message):
    Path("d.py").write_text(HEAD + text)
    output = cli(f"verify {argument}", status=2).output
    assert message in output and output.count("\n") == 1
