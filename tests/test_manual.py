"""The manual's tutorials work as they are written, and its pictures are those of their sources."""

import os
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def follow(page, folder):
    """Runs each fenced `sh` block in a copy of the examples, after saving the files above it."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    text, printed = (ROOT / "docs" / page).read_text(encoding="utf-8"), ""
    blocks = r"Save this as `([^`]+)`.*?```\w+\n(.*?)```|```sh\n(.*?)```"
    for name, content, commands in re.findall(blocks, text, re.DOTALL):
        if name:
            (folder / name).write_text(content, encoding="utf-8")
            continue
        run = dict(cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True)
        done = subprocess.run(["sh", "-ec", commands], timeout=900, **run)
        assert done.returncode == 0, f"{commands}\n{done.stdout}\n{done.stderr}"
        printed += done.stdout
    return printed


@pytest.mark.end_to_end
def test_a_first_table(tmp_path):
    follow("first-table.md", tmp_path)
    table = (tmp_path / "comparison.tex").read_text(encoding="utf-8")
    assert "This work & authors" in table and "From Table I of Yaman et al." in table
    assert "On Artix-7" not in table and "& Artix-7 & 904 & 3359 & 948" in table
    assert (tmp_path / "mine/report.html").stat().st_size < 1_500_000


@pytest.mark.end_to_end
def test_your_own_design(tmp_path):
    assert follow("own-design.md", tmp_path).count("PASS mont-ntt") == 1


@pytest.mark.end_to_end
@pytest.mark.needs("iverilog")
def test_from_a_row_to_a_key_exchange(tmp_path):
    assert "PASS" in follow("core-guide.md", tmp_path)
    assert "module kem(" in (tmp_path / "kem.v").read_text(encoding="utf-8")


def test_each_diagram_is_drawn_from_its_source_and_shown():
    draw = runpy.run_path(str(ROOT / "docs/diagrams/draw.py"))
    sources = draw["sources"]()
    assert [each.name for each in sources if not draw["is_current"](each)] == [], "run draw.py"
    pages = "".join(page.read_text(encoding="utf-8") for page in ROOT.glob("docs/**/*.md"))
    assert set(re.findall(r"diagrams/([\w-]+)\.svg", pages)) == {each.stem for each in sources}


def test_the_citation_and_the_changelog_have_the_packages_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")
    assert f"\n## {version}\n" in (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
