import json
import sys
from pathlib import Path

from kyberbench.harness.designs.registry import forget_design_files

SUITE = """
[[sweep]]
designs = ["tiny", "tiny-sharing"]
levels = ["kem"]
schemes = ["kyber-512"]
targets = ["Wires"]
wire_size = 100
"""


def test_a_target_from_another_package_gets_its_table(
    lenient_gate, with_pictures, cli, csv_rows, monkeypatch
):
    Path("suite.toml").write_text(SUITE)
    cli("run suite.toml")
    rows = csv_rows("out/kem.csv")
    area = float(rows[0]["wire_mm2"])
    assert area % 100 == 0 < area and (rows[0]["lut"], rows[0]["fmax_mhz"]) == ("", "50")
    assert float(rows[0]["at"]) == round(area * 6000 / 50e6, 9)
    assert r"Wires \& mm2" in Path("out/latex/kem-wires-kyber-512.tex").read_text()
    assert "tiny/kyber-512/wires/wire_mm2" in Path("out/macros.tex").read_text()
    assert Path("out/plots/area-time-wires-kyber-512.svg").exists()
    assert "2 of 2 rows reproduced" in cli("reproduce out --out again").stdout

    path = Path("again/records/tiny+kyber-512+wires.json")
    record = json.loads(path.read_text())
    record["figures"]["wire_mm2"]["value"] *= 2
    path.write_text(json.dumps(record))
    assert "figures.wire_mm2.value: recorded" in cli("reproduce again", status=1).stdout

    # The records are enough for the tables.
    monkeypatch.setattr(sys, "path", [each for each in sys.path if not each.endswith("plugin")])
    cli("report out --check")
    assert "+100.0%" in cli("compare out again").stdout
    assert "unknown target 'wires'" in cli("reproduce out", status=2).stdout


def test_its_designs_are_ranked_by_its_own_area(lenient_gate, cli, csv_rows):
    Path("twin.py").write_text(
        "from tiny_designs import Design, IdleKem\nD = Design(name='twin', summary='', kem=IdleKem)"
    )
    Path("suite.toml").write_text(SUITE.replace("tiny-sharing", "twin.py"))
    try:
        cli("run suite.toml")
    finally:
        forget_design_files()
    assert [row["target"] for row in csv_rows("out/ranking.csv")] == ["wires"]


def test_a_faulty_target_costs_only_its_own_points(lenient_gate, cli, csv_rows, monkeypatch):
    assert "broken: target 'unloadable' does not load" in cli("list").stdout
    assert "does not load" in cli("run --design tiny --target unloadable", status=2).stderr
    Path("suite.toml").write_text(SUITE.replace("100", "0"))
    assert "sweep.1.wire_size: " in cli("run suite.toml", status=2).stderr
    monkeypatch.setenv("WIRE_FIGURE", "wire_m2")
    cli("run --design tiny --level multiplier --target sim wires", status=1)
    assert [row["status"] for row in csv_rows("out/multiplier.csv")] == [
        "ok",
        "failed: the target gives 'wire_m2', but declares no such figure",
    ]
