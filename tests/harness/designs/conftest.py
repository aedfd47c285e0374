import json
import os
import shutil
from pathlib import Path

import pytest

from kyberbench.harness.designs.manifest import load_manifest

EXAMPLES = Path(__file__).parents[3] / "examples"
IDLE_DRIVER = """
from kyberbench.harness.drivers import MultiplierDriver

class Idle(MultiplierDriver):
    def ntt(self, a):
        return a
"""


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
def driven():
    """Loads sources as a multiplier with a driver that does nothing. Its top module is `top`."""

    def load(files, head="", table="", sources=None):
        for name, text in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)
        Path("driver.py").write_text(IDLE_DRIVER)
        listed = json.dumps(sources or list(files))
        Path("core.toml").write_text(
            f'format = 1\nname = "core"\nsources = {listed}\n{head}\n'
            '[multiplier]\nkind = "driver"\n'
            f'top = "top"\ndriver = "driver.py"\ncommands = ["ntt"]\n{table}'
        )
        return load_manifest(Path("core.toml")).multiplier()

    return load


@pytest.fixture
def ghdl():
    if not shutil.which("ghdl"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("GHDL is not installed")


@pytest.fixture
def edit():
    def replace(name, *pairs):
        text = Path(name).read_text(encoding="utf-8")
        for old, new in zip(pairs[::2], pairs[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        Path(name).write_text(text, encoding="utf-8")

    return replace
