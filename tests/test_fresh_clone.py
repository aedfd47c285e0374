"""Runs the README's commands as a stranger would, and times them for the README."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
OWN_VARIABLES = ("CI", "KYBERBENCH_", "NOX_", "PYTEST_", "PYTHONPATH", "VIRTUAL_ENV", "YOWASP_")


def duration(seconds):
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes} min {seconds} s" if minutes else f"{seconds} s"


@pytest.mark.fresh_clone
def test_the_readmes_commands_run_with_no_cache_and_no_public_test_files(tmp_path, publish):
    clone, tools = tmp_path / "kyberbench", tmp_path / "tools"
    env = {name: value for name, value in os.environ.items() if not name.startswith(OWN_VARIABLES)}
    env["XDG_CACHE_HOME"] = str(tmp_path / "cache")
    env["PATH"] = os.pathsep.join([str(tools / "bin"), env["PATH"]])
    subprocess.run(["git", "clone", "-q", ROOT, clone], check=True)
    subprocess.run([sys.executable, "-m", "venv", tools], check=True)
    subprocess.run(["pip", "install", "-q", "nox"], env=env, check=True)

    def timed(command):
        started = time.monotonic()
        subprocess.run(command.split(), cwd=clone, env=env, check=True)
        print(f"{command}: {(taken := duration(time.monotonic() - started))}", flush=True)
        return taken

    readme = (clone / "README.md").read_text(encoding="utf-8")
    commands = re.findall(r"^nox -s \w+", readme, re.MULTILINE)
    rows = [f"| `{command}` | {timed(command)} | {timed(command)} |" for command in commands]
    assert len(rows) == 2 and (clone / "out/report.html").is_file()
    assert not subprocess.check_output(["git", "status", "--porcelain"], cwd=clone)

    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    machine = " ".join(
        [f"{len(os.sched_getaffinity(0))} cores", *(f"({p})" for p in processor[:1])]
    )
    heading = f"| On {machine} | Fresh clone, empty caches | Again |"
    publish("README.md", "run times", heading, "|---|---:|---:|", *rows)
