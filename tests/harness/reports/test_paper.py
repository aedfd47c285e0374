"""The LaTeX and the pictures, as they go into a paper."""

import subprocess
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import pytest

from kyberbench.harness.model.evidence import busy_intervals
from kyberbench.harness.model.records import write_record
from kyberbench.harness.reports.drawing import busy_share
from kyberbench.harness.reports.front import ORIGINS
from kyberbench.harness.reports.pictures import Picture, drawn
from tests.programs import program

NAME = "a_b&<c>%=1"


def test_every_table_fits_a_column(add, kem_record, tiny, with_pictures, cli, typeset, mark_stale):
    add(NAME, lut=123456, dsp=740, bram=364.5, rtl_hash="old")
    add("[1]*$x^2$~#{\\}--" + "wide" * 8, target="xc7", clocks=())
    add("failed", status="failed", reason="no_such_cell_" * 20)
    for number in range(90):
        add(f"d{number}", target="sim", area=None, clocks=())
    multiplier = dict(level="multiplier", scheme=None, multiplier=tiny.EVIDENCE["multiplier"])
    write_record(Path("out"), kem_record(kem=None, **multiplier))
    mark_stale(NAME)
    cli("report out")
    tables = [path for path in sorted(Path("out").rglob("*.tex")) if path.stem != "macros"]
    log, text = typeset(
        r"Quote \kyberbench{a_b+26+3Cc+3E+25+3D1/kyber-512/ecp5/lut} LUTs. "
        r"\begin{table}\caption{\kyberbench{core/multiplier/ecp5/fmax_mhz} MHz}"
        r"\input{out/latex/multiplier-ecp5}\end{table}"
        + "".join(rf"\input{{{path.as_posix()}}}" for path in tables)
        + r"\noindent\includegraphics[width=\linewidth]{out/plots/area-time-ecp5-kyber-512}"
    )
    assert text and "Overfull" not in log, log
    assert "Quote 123456" in text and "Table 1: 120.0 MHz" in text
    assert "b&<c>%=1" in text and f"{NAME} (stale)" in text

    log, text = typeset(r"\kyberbench{failed/kyber-512/ecp5/lut}")
    assert not text and "No figure failed/kyber-512/ecp5/lut" in log


def test_the_best_is_marked_within_its_group(add, cli):
    add("small", lut=1000)
    add("fast", lut=4000, clocks=[200])
    add("failed", lut=10, status="timed out")
    add("elsewhere", lut=10, clocks=[900], target="vivado")
    cli("report out")
    table = Path("out/latex/kem-ecp5-kyber-512.tex").read_text()
    assert (
        r"small & authors & 1000 & 2000 & 3000 & \textbf{1000} & 0 & 0 & 0 & 100.0 & \textbf{"
        in table
    )
    assert r"4000 & 0 & 0 & 0 & \textbf{200.0} & 0.0300" in table
    assert table.count("textbf") == 3
    for name in ("kem-vivado-kyber-512", "beside-published-kyber-512"):
        assert "textbf" not in Path(f"out/latex/{name}.tex").read_text(encoding="utf-8")


def test_pictures_are_reproducible_and_checked(add, with_pictures, cli, monkeypatch):
    for folder in ("out", "again"):
        add(NAME, to=folder)
        add("_$x$", lut=8000, clocks=[150], to=folder)
    cli("report out")
    with matplotlib.rc_context({"font.size": 20, "axes.facecolor": "red"}):
        cli("report again")
    plots = sorted(Path("out/plots").iterdir())
    assert len(plots) == 6
    for path in plots:
        assert path.read_bytes() == Path("again/plots", path.name).read_bytes()
        if path.suffix == ".svg":
            assert {NAME, "_$x$"} <= set(ElementTree.parse(path).getroot().itertext())

    with monkeypatch.context() as patch:
        patch.delattr(Picture, "draw")  # What is current is not drawn again.
        cli("report out --check")
    plots[0].write_bytes(b"edited")
    assert plots[0].name in cli("report out --check", status=1).stderr


def plot_of(name):
    layout = dict(size=(30, 20), titles=["µs", "ENS"], ticks=[[(1, "1")]] * 2, families=[])
    point = dict(design=name, label=name, rtl="authors", is_on_front=True, leader=None)
    layout |= dict(equal_products=[], points=[point | dict(place=(1, 1), label_place=(9, 9))])
    content = dict(title="Title", origins=ORIGINS, layout=layout)
    return Picture(name, "area_time", content)


def test_other_processes_draw_the_same_files(monkeypatch):
    monkeypatch.setattr("kyberbench.harness.reports.pictures.PICTURES_A_PROCESS", 1)
    plots = [plot_of("a"), plot_of("b")]
    here = plots[0].draw() | plots[1].draw()
    monkeypatch.delattr(Picture, "draw")
    with drawn(plots, jobs=2) as files:
        assert dict(files) == here


@pytest.mark.parametrize("name", ["final", "Ωμέγα"])
def test_a_pdf_has_the_letters_of_any_name(name, caplog):
    Path("plot.pdf").write_bytes(plot_of(name).draw()[f"plots/{name}.pdf"])
    assert name in subprocess.check_output([program("pdftotext"), "plot.pdf", "-"]).decode()
    assert b"LastResort" not in Path("plot.pdf").read_bytes() and "findfont" not in caplog.text


def test_a_timeline_keeps_its_busy_cycles():
    share = busy_share(busy_intervals("0 3 497 500"), 1000)
    assert share[:2] == pytest.approx([0.6, 0]) and share[100:] == pytest.approx(1)
    assert share.mean() == pytest.approx(0.503)
