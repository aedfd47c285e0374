import gzip
from pathlib import Path

import pytest

from kyberbench.harness.engine import worker
from kyberbench.harness.engine.cache import Cache
from kyberbench.harness.engine.runner import Runner
from kyberbench.harness.model.errors import JobFailure
from kyberbench.harness.targets.xc7 import FLOW
from kyberbench.harness.tools.cache_folder import cached_folder, empty_entry, finish_entry


def garble(path):
    """Changes one digit, so that JSON stays valid, or else one byte."""
    content = bytearray(path.read_bytes())
    digits = [n for n, byte in enumerate(content) if byte in b"2345" and path.suffix == ".json"]
    content[digits[0] if digits else len(content) // 2] ^= 1
    path.write_bytes(content)


DAMAGE = {
    "emptied": lambda path: path.write_bytes(b""),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-9]),
    "garbled": garble,
    "deleted": Path.unlink,
}


@pytest.fixture
def synthesise(tiny, tmp_path, monkeypatch):
    """Gives a job's value and folder, and counts its runs. They take place in this process."""
    from kyberbench.harness.netlist.built_core import BuiltCore

    job = tiny.FakeSynthesis(BuiltCore("multiplier", "0", gzip.compress(b"")), FLOW)

    def execute(cache, job, folder):
        run.count += 1
        empty_entry(folder)
        (folder / "yosys.log").write_text("A log")
        return {**worker.execute(job, folder), "seconds": 3.5}

    def run():
        summary, netlist = Runner(Cache(tmp_path / "cache", timeout=60)).run(job)
        return summary, gzip.decompress(netlist)

    monkeypatch.setattr(Cache, "execute", execute)
    run.count, run.folder = 0, tmp_path / "cache" / job.key
    return run


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", ["simulator.exe", "parts/design.il", "entry.json"])
def test_a_damaged_folder_is_filled_again(tiny, name, damage):
    fills = []

    def fill(folder):
        fills.append(folder)
        (folder / "parts").mkdir()
        for each in ("simulator.exe", "parts/design.il"):
            (folder / each).write_text("the right contents")

    DAMAGE[damage](cached_folder("sim", "a", fill) / name)
    for _ in range(2):
        entry = cached_folder("sim", "a", fill)
    assert len(fills) == 2 and (entry / "simulator.exe").read_text() == "the right contents"


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize(
    ("pattern", "runs"), [("*.gz", 2), ("entry.json", 2), ("summary-*", 1), ("*.log", 1)]
)
def test_a_job_gives_the_same_after_any_damage(synthesise, pattern, runs, damage):
    right = synthesise()
    (path,) = synthesise.folder.glob(pattern)
    DAMAGE[damage](path)
    assert synthesise() == synthesise() == right and synthesise.count == runs


def test_a_timeout_stands_though_its_files_are_unfinished(synthesise):
    synthesise.folder.mkdir(parents=True)
    (netlist := synthesise.folder / "netlist.json").write_text("{")
    finish_entry(synthesise.folder, {"problem": "timed out", "detail": "over 60 s", "limit": 60})
    netlist.write_text("{{")
    with pytest.raises(JobFailure, match="over 60 s"):
        synthesise()
