import subprocess
from pathlib import Path

import pytest

from kyberbench.harness.model.records import write_record
from tests.programs import program

PREAMBLE = r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\input{out/macros}"


@pytest.fixture
def add(kem_record):
    """Writes a KEM's record, whose exchange takes 6000 cycles."""

    def write(design, lut=4000, dsp=0, bram=0, clocks=(100,), to="out", **changes):
        area = {"lut": lut, "ff": 0, "dsp": dsp, "bram": bram}
        write_record(Path(to), kem_record(clocks, **{"design": design, "area": area} | changes))

    return write


@pytest.fixture
def mark_stale():
    """Notes a design of kyber-512 with the hash `old` as stale, as an earlier report would."""

    def mark(design, where="out"):
        Path(where, "report.json").write_text(f'{{"stale": ["{design} kyber-512 old"]}}')

    return mark


@pytest.fixture
def typeset():
    """Gives the log of a two-column paper, and its text if it compiled."""
    pdflatex, pdftotext = program("pdflatex"), program("pdftotext")

    def run(body):
        Path("paper.tex").write_text(rf"{PREAMBLE}\begin{{document}}{body}\end{{document}}")
        command = [pdflatex, "-interaction=nonstopmode", "-halt-on-error", "paper"]
        failed = subprocess.run(command, capture_output=True, timeout=300).returncode
        text = b"" if failed else subprocess.check_output([pdftotext, "-raw", "paper.pdf", "-"])
        return Path("paper.log").read_text(errors="replace"), text.decode()

    return run
