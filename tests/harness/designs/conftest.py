import shutil
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.fixture
def examples(tmp_path, monkeypatch):
    """Works in a copy of the examples, outside the checkout, in a folder with an awkward name."""
    folder = tmp_path / "my designs; #1"
    for kind in ("amaranth", "verilog"):
        shutil.copytree(EXAMPLES / kind, folder, dirs_exist_ok=True)
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def example(tmp_path, monkeypatch):
    """Copies the examples, and enters the folder of one."""

    def enter(name):
        shutil.copytree(EXAMPLES, tmp_path / "examples", dirs_exist_ok=True)
        monkeypatch.chdir(tmp_path / "examples" / name)

    return enter


@pytest.fixture
def edit():
    def replace(name, *pairs):
        text = Path(name).read_text(encoding="utf-8")
        for old, new in zip(pairs[::2], pairs[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        Path(name).write_text(text, encoding="utf-8")

    return replace
