"""No command that writes tables or plots replaces or deletes a file of the user's."""

import json
import shutil
from pathlib import Path

import pytest

from kyberbench.harness.model.report_settings import read_settings
from kyberbench.harness.reports import folder
from kyberbench.harness.reports.authorship import is_users

RESULTS = Path(__file__).resolve().parents[3] / "results"
REPORT = "report out --no-elaborate"


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def forget_checksums():
    """Leaves report.json as earlier releases wrote it."""
    settings = json.loads(Path("out/report.json").read_text())
    settings["files"] = dict.fromkeys(settings["files"], "")
    Path("out/report.json").write_text(json.dumps(settings))


def test_a_users_file_of_any_name_stops_the_report(add, with_pictures, cli, monkeypatch):
    add("core")
    cli(REPORT)
    names = list(json.loads(Path("out/report.json").read_text())["files"])
    assert {Path(name).suffix for name in names} == {".csv", ".md", ".tex", ".svg", ".pdf", ".html"}
    monkeypatch.setattr(folder, "NAMES_SHOWN", len(names))
    for name in names:
        Path("paper", name).parent.mkdir(parents=True, exist_ok=True)
        Path("paper", name).write_text("mine")
    before = contents()
    error = cli(f"{REPORT} --out paper", status=2).stderr
    assert all(str(Path("paper", name)) in error for name in names) and contents() == before


@pytest.mark.parametrize("from_a_release", [False, True])
def test_an_edited_file_is_neither_replaced_nor_deleted(add, cli, from_a_release):
    add("core")
    add("core", scheme="kyber-768")
    cli(REPORT)
    if from_a_release:
        forget_checksums()
    gone, macros = Path("out/latex/kem-ecp5-kyber-768.tex"), Path("out/macros.tex")
    for path in (gone, macros):
        path.write_text(path.read_text() + "\\newcommand{\\mine}{1}%\n")
    Path("out/kem.md").write_bytes(Path("out/kem.md").read_bytes().replace(b"\n", b"\r\n"))
    Path("out/records/core+kyber-768+ecp5.json").unlink()
    before = contents()
    assert f"replace {macros}, which" in cli(REPORT, status=2).stderr and contents() == before
    macros.unlink()
    cli(REPORT)
    assert "mine" in gone.read_text() and "768" not in Path("out/kem.md").read_text()


def test_the_files_of_a_release_are_known_by_their_form(add, with_pictures, cli, tmp_path):
    add("core")
    cli(REPORT)
    ours = [Path("out", name) for name in read_settings(Path("out")).files]
    for path in (*ours, *(RESULTS / name for name in read_settings(RESULTS).tracked)):
        assert not is_users(path, ""), path
        (mine := tmp_path / path.name).write_text("design,lut\n")
        assert is_users(mine, "")


@pytest.mark.parametrize("name", ["macros.tex", "report.json", "latex"])
def test_a_link_is_the_users_own(add, cli, name):
    add("core")
    Path("out", name).symlink_to(Path("elsewhere").absolute())
    assert name in cli(REPORT, status=2).stderr
    assert Path("out", name).is_symlink() and not Path("elsewhere").exists()


def test_an_interrupted_report_knows_its_files_again(add, cli, monkeypatch):
    add("core")
    write = folder.write_bytes

    def until_the_page(path, content):
        if path.name == "report.html":
            raise KeyboardInterrupt
        write(path, content)

    with monkeypatch.context() as patched:
        patched.setattr(folder, "write_bytes", until_the_page)
        cli(REPORT, status=130)
    add("other")
    cli(REPORT)
    cli(f"{REPORT} --check")


def test_a_run_is_refused_before_its_work(tiny, cli, jobs_run):
    Path("out").mkdir()
    Path("out/multiplier.tex").write_text("mine")
    error = cli("run --design tiny --level multiplier --target sim", status=2).stderr
    assert "multiplier.tex" in error and not jobs_run


def test_a_table_replaces_only_a_table_that_is_unedited(add, cli):
    add("core")
    Path("table.toml").write_text('[[row]]\ndesign = "core"')
    cli("table out table.toml -o a.tex")
    add("core", lut=1234)
    cli("table out table.toml -o a.tex")
    Path("a.tex").write_text(Path("a.tex").read_text().replace("1234", "1235"))
    Path("paper.tex").write_text("\\documentclass{article}")
    Path("link.tex").symlink_to("table.toml")
    before = contents()
    for name in ("a.tex", "paper.tex", "link.tex", "table.toml"):
        assert "would overwrite" in cli(f"table out table.toml -o {name}", status=2).stderr
    assert contents() == before


def test_a_profile_replaces_only_a_plot(cli):
    Path("paper.pdf").write_text("%PDF-1.5 mine")
    shutil.copy(next(RESULTS.glob("plots/*.svg")), "plot.svg")
    profile = "profile absent --scheme kyber-512 -o"
    assert "would overwrite" in cli(f"{profile} paper.pdf", status=2).stderr
    assert "unknown design" in cli(f"{profile} plot.svg", status=2).stderr
