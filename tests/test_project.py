"""Rules of the project that no single module holds."""

import ast
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from kyberbench.harness.designs.registry import design_names

ROOT = Path(__file__).parents[1]


def sources(*folders):
    paths = (path for folder in folders for path in (ROOT / folder).rglob("*.py"))
    return {path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8") for path in paths}


def test_the_harness_names_no_design():
    designs = design_names()
    assert not [(p, n) for p, text in sources("harness").items() for n in designs if n in text]


def test_amaranths_private_names_stay_in_one_module_and_mock_in_the_tests():
    product = sources("archs", "boards", "common", "harness")
    private = re.compile(r"amaranth[\w.]*\._\w|platform\._[a-z]|unittest")
    found = [path for path, text in product.items() if private.search(text)]
    assert found == ["common/amaranth_internals.py"]


# As text or as a pattern. Verilog has `module` and `parameter` too, so those can't be told.
RTLIL_STATEMENT = re.compile(
    r"(^ |\n|\\n|\^) *[*+]?(\((\?:)?|\(module\| +)?(cell|attribute|connect|process|memory)[ |)]"
    r"[^a-z(]|\(\?:cell\||\n +cell $|wire width|\nend\n|\^end\$|autoidx"
)


def handles_rtlil_as_text(node):
    """A string with a statement of RTLIL in it, or a search or an edit of a value named `rtlil`."""

    def is_rtlil(value):
        return getattr(value, "id", getattr(value, "attr", "")).endswith("rtlil")

    match node:
        case ast.Constant(str(text)):
            return bool(RTLIL_STATEMENT.search(text))
        case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[value]) | ast.Subscript(value):
            return is_rtlil(value)
        case ast.Call(ast.Attribute(value, method), arguments):
            if hasattr(re, method) and any(map(is_rtlil, arguments)):
                return True
            return is_rtlil(value) and hasattr(str, method) and method != "encode"
    return False


def test_only_netlist_takes_rtlil_apart():
    assert not [
        f"{path}:{node.lineno}"
        for path, text in sources("archs", "boards", "common", "harness").items()
        if not path.startswith("harness/netlist/")
        for node in ast.walk(ast.parse(text))
        if handles_rtlil_as_text(node)
    ]


@pytest.mark.parametrize(
    "code",
    [
        "core.rtlil.count(word)",
        "PORT.findall(rtlil)",
        "name in tester_rtlil",
        r"text.partition('\nend\n')",
        r"re.compile(r'^  attribute \\keep 1')",
        r"re.compile(r'^ +(?:cell|switch) ')",
    ],
)
def test_that_rule_sees_each_way_to_break_it(code):
    assert any(map(handles_rtlil_as_text, ast.walk(ast.parse(code))))


def test_a_run_without_the_official_vectors_says_so_and_a_turn_is_a_part(tmp_path):
    tests = tmp_path / "project" / "tests"
    tests.mkdir(parents=True)
    for name in ("conftest.py", "programs.py"):
        shutil.copy(ROOT / "tests" / name, tests)
    shutil.copytree(ROOT / "tests" / "short_gate", tests / "short_gate")
    (tests / "test_a.py").write_text(
        "import pytest\npytestmark = pytest.mark.slow\n"
        + "\n".join(f"def test_{n}(shared): ..." for n in range(5))
    )
    argv = [sys.executable, "-m", "pytest", "-c", ROOT / "pyproject.toml", tests, "--turn", "a"]
    argv += ["--rootdir", tests, "-o", f"pythonpath={ROOT / 'tests/turns'} {tests.parent}"]
    output = subprocess.check_output(argv, cwd=tests, text=True)
    assert "the official test vectors were not run" in output and "2 tests were skipped" in output
