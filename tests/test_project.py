"""Rules of the project that no single module holds."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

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


def test_a_run_without_the_official_vectors_says_so_and_a_turn_is_a_part(tmp_path):
    tests = tmp_path / "project" / "tests"
    tests.mkdir(parents=True)
    shutil.copy(ROOT / "tests" / "conftest.py", tests)
    shutil.copytree(ROOT / "tests" / "short_gate", tests / "short_gate")
    (tests / "test_a.py").write_text(
        "import pytest\npytestmark = pytest.mark.slow\n"
        + "\n".join(f"def test_{n}(shared): ..." for n in range(5))
    )
    argv = [sys.executable, "-m", "pytest", "-c", ROOT / "pyproject.toml", tests, "--turn", "a"]
    argv += ["--rootdir", tests, "-o", f"pythonpath={ROOT / 'tests/turns'}"]
    output = subprocess.check_output(argv, cwd=tests, text=True)
    assert "the official test vectors were not run" in output and "2 tests were skipped" in output
