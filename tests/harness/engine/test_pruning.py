import os
import time

import pytest
from filelock import FileLock

from kyberbench.harness.tools.cache_folder import cached_folder, finish_entry
from kyberbench.harness.tools.cache_keys import content_key


def never_filled(folder):
    raise AssertionError("the entry is there already")


@pytest.fixture
def entries(tmp_path, monkeypatch):
    """Three entries of 1 MB, last used 1, 10 and 100 days ago, and a file that is not ours."""
    monkeypatch.setenv("KYBERBENCH_CACHE", str(tmp_path))
    made = {}
    for days in (1, 10, 100):
        made[days] = entry = tmp_path / content_key("synthesis", never_filled, days)
        entry.mkdir(parents=True)
        (entry / "netlist").write_bytes(bytes(999_900))
        finish_entry(entry, {})
        os.utime(entry / "entry.json", (0, time.time() - days * 86400))
    (tmp_path / "synthesis" / "thesis.tex").write_text("mine")
    return made


@pytest.mark.parametrize(
    ("flags", "kept"),
    [
        ("", [1, 10, 100]),
        ("--prune --older-than 30", [1, 10]),
        ("--prune --max-size 1", [1]),
        ("--prune --older-than 200 --max-size 2", [1, 10]),
        ("--prune", []),
    ],
)
def test_the_least_recently_used_go_first(entries, cli, tmp_path, flags, kept):
    output = cli(f"cache {flags}").stdout
    assert [days for days, entry in entries.items() if entry.exists()] == kept
    assert output.split()[-5:] == ["total", str(len(kept)), "entries", f"{len(kept)}.0", "MB"]
    assert (tmp_path / "synthesis" / "thesis.tex").exists()


def test_what_a_running_command_uses_stays(entries, cli):
    used = cached_folder("synthesis", 100, never_filled)
    with FileLock(entries[10].with_suffix(".lock")):
        cli("cache --prune")
    assert used == entries[100]
    assert [days for days, entry in entries.items() if entry.exists()] == [10, 100]


def test_a_limit_alone_deletes_nothing(entries, cli):
    assert "need --prune" in cli("cache --max-size 1", status=2).stderr
