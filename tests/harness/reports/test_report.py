import cProfile
from pathlib import Path

import pytest

from kyberbench.harness.cli.report import write_tables
from kyberbench.harness.model.records import record_path, write_record

OUT = Path("out")
PAGE = """# Title
<!-- kyberbench: kem target=ecp5 columns=design,lut,fmax_mhz -->
old
<!-- /kyberbench -->
Text.
"""


def test_figures_follow_their_definitions(kem_record, cli, csv_rows):
    write_record(OUT, kem_record())
    write_record(OUT, kem_record((), target="xc7", area={"lut": 400, "ff": 8000}))
    write_record(OUT, kem_record((), target="sim", area=None))
    cli("report out")
    sim, xc7, ecp5 = csv_rows("out/kem.csv")
    assert ",".join(list(ecp5)[:17]) == (
        "design,scheme,target,status,kat_cases,keygen_cycles,encaps_cycles,decaps_cycles,"
        "decaps_resident_cycles,lut,ff,dsp,bram,fmax_mhz,seeds,ens,at"
    )
    ens, seconds = 4000 / 4 + 2 * 100 + 1.5 * 196, 6000 / 120e6
    figures = [float(ecp5[name]) for name in ("fmax_mhz", "seeds", "ens", "at", "lut_seconds")]
    assert figures == pytest.approx([120, 3, ens, ens * seconds, 4000 * seconds])
    assert (xc7["ens"], xc7["ens_cycles"], xc7["at"], xc7["seeds"]) == ("1000", "6000000", "", "")
    assert (sim["decaps_cycles"], sim["lut"]) == ("5000", "")
    assert len(csv_rows("out/activity.csv")) == 4  # Once, whatever the targets.
    header = Path("out/multiplier.csv").read_text()
    assert header.startswith("design,target,status,ntt_cycles,intt_cycles,pwm_cycles,polymul_cy")


def test_designs_sort_by_their_numbers(kem_record, cli, csv_rows):
    for name in ("x-16", "x-4", "x-1"):
        write_record(OUT, kem_record(design=name))
    cli("report out")
    assert [row["design"] for row in csv_rows("out/kem.csv")] == ["x-1", "x-4", "x-16"]


def test_a_name_stays_text_everywhere(kem_record, cli, csv_rows):
    name = "=a_b&<c>%|/../[1]\\"
    write_record(OUT, kem_record(design=name))
    assert name in cli("report out").stdout
    assert csv_rows("out/kem.csv")[0]["design"] == f"'{name}"
    assert r"| =a\_b\&\<c\>%\|/../\[1\]\\ |" in Path("out/kem.md").read_text()
    escaped = r"=a\_b\&\textless{}c\textgreater{}\%\textbar{}/../{[}1{]}\textbackslash{} &"
    assert escaped in Path("out/kem.tex").read_text()


def test_pages_are_refreshed_and_checked(kem_record, cli):
    write_record(OUT, kem_record())
    write_record(OUT, kem_record((), target="xc7"))
    page = Path("page.md")
    page.write_text(PAGE)
    assert "page.md" in cli("report out --check --page page.md", status=1).stderr
    assert page.read_text() == PAGE
    cli("report out --page page.md")
    table = "\n| Design | LUT | MHz |\n|---|---:|---:|\n| core | 4000 | 120.0 |\n"
    assert page.read_text() == PAGE.replace("old", table)
    cli("report out --check --page page.md")

    write_record(OUT, kem_record(design="slow", status="timed out", reason="over 9 s"))
    assert "kem.csv" in cli("report out --check", status=1).stderr
    cli("report out --page page.md")
    assert "| slow | 4000 |  | timed out: over 9 s |" in page.read_text()


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("Text.\n", "Text.\r\n"),
        lambda text: "\ufeff" + text.removeprefix("# Title\n").replace("\n", "\r\n"),
    ],
)
def test_a_page_keeps_its_line_ends_and_its_byte_order_mark(kem_record, cli, saved):
    write_record(OUT, kem_record())
    page = Path("page.md")
    page.write_bytes(saved(PAGE).encode())
    cli("report out --page page.md")
    table = "\n| Design | LUT | MHz |\n|---|---:|---:|\n| core | 4000 | 120.0 |\n"
    assert page.read_bytes() == saved(PAGE.replace("old", table)).encode()
    cli("report out --check --page page.md")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("<!-- /kyberbench -->", "", "close this table"),
        (": kem", ": kems", "did you mean 'kem'?"),
        ("lut", "luts", "did you mean 'lut'?"),
        ("ecp5", "xc7", "no record matches"),
    ],
)
def test_a_bad_region_names_its_line_and_changes_nothing(kem_record, cli, old, new, message):
    write_record(OUT, kem_record())
    Path("page.md").write_text(PAGE.replace(old, new))
    error = cli("report out --page page.md", status=2).stderr
    assert "page.md:2: " in error and message in error
    assert Path("page.md").read_text() == PAGE.replace(old, new)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"schema": 1', '"schema": 2', "schema: "),
        ('"lut": 4000', '"lut": -1', "area.lut: "),
        ('"kem": {', '"other": {', "without the gate's evidence"),
        ('"keygen"', '"other"', "need each of keygen"),
        ("{", "", "Invalid JSON"),
        ('"mean": 1000.0', '"mean": NaN', "kem.cycles.keygen.mean: "),
        ('"lut": 4000', '"lut": 4' + "0" * 20, "area.lut: "),
        ('"0 500 500"', '"0 x 500"', "kem.timeline.keygen"),
    ],
)
def test_a_bad_record_names_its_file_and_field(kem_record, cli, old, new, message):
    write_record(OUT, kem_record())
    path = record_path(OUT, kem_record())
    path.write_text(path.read_text().replace(old, new, 1))
    error = cli("report out", status=2).stderr
    assert path.name in error and message in error


def test_a_copied_record_and_an_empty_folder_are_refused(kem_record, cli):
    assert "no records" in cli("report out", status=2).stderr
    write_record(OUT, kem_record())
    Path("out/records/copy.json").write_bytes(record_path(OUT, kem_record()).read_bytes())
    assert "both hold" in cli("report out", status=2).stderr


def test_counted_slices_replace_the_estimate(add, cli, csv_rows):
    add("core", lut=4000, dsp=1, target="vivado", slices=1500)
    cli("report out")
    (row,) = csv_rows("out/kem.csv")
    assert (row["slices"], row["ens"], row["at"]) == ("1500", "1600", "0.096")


def test_settings_stay_with_the_folder_until_reset(add, cli, csv_rows):
    add("core", lut=4000, dsp=2, bram=1)
    cli("report out --weights DSP=10")
    cli("report out --check")
    write_tables(OUT)
    assert csv_rows("out/kem.csv")[0]["ens"] == "1216"
    error = cli("report out --check --weights dsp=11", status=1).stderr
    assert "run: kyberbench report out --weights dsp=11" in error
    cli("report out --reset")
    assert csv_rows("out/kem.csv")[0]["ens"] == "1396"


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ("100,196", "in the form dsp=100,bram=196"),
        ("dsp=1,dsp=2", "in the form"),
        ("dps=1", "did you mean 'dsp'?"),
        ("bram=-1", "--weights: bram: "),
        ("dsp=nan", "--weights: dsp: "),
    ],
)
def test_bad_weights_are_refused(add, cli, weights, message):
    add("core")
    assert message in cli(f"report out --weights {weights}", status=2).stderr
    assert not Path("out/kem.csv").exists()


def test_only_the_reports_own_old_files_are_removed(add, cli):
    add("core")
    add("core", scheme="kyber-768")
    cli("report out")
    Path("out/latex/mine.tex").write_text("mine")
    Path("out/records/core+kyber-768+ecp5.json").unlink()
    cli("report out")
    assert not Path("out/latex/kem-ecp5-kyber-768.tex").exists()
    assert Path("out/latex/mine.tex").exists()

    Path("page.md").write_text("mine")
    Path("out/report.json").write_text('{"files": {"../page.md": ""}}')
    assert "report.json: files" in cli("report out", status=2).stderr
    assert Path("page.md").exists()


def test_rows_of_changed_rtl_are_stale_in_every_report(
    add, with_pictures, cli, csv_rows, elaborate
):
    present = elaborate("tiny", "kyber-512").built.rtl_hash
    add("tiny", rtl_hash="old")
    add("tiny", rtl_hash=present, target="sim", area=None, clocks=())
    add("absent", rtl_hash="old")
    cli("report out --no-elaborate")
    assert "stale" not in Path("out/kem.md").read_text()

    Path("page.md").write_text(PAGE)
    assert "tiny (stale)" in cli("report out --page page.md").stdout
    stale = [(row["design"], row["target"]) for row in csv_rows("out/kem.csv") if row["stale"]]
    assert stale == [("tiny", "ecp5")]
    for name in ("page.md", "out/kem.md", "out/plots/area-time-ecp5-kyber-512.svg"):
        assert "tiny (stale)" in Path(name).read_text(encoding="utf-8")
    for name in ("kem.tex", "macros.tex", "activity.tex", "beside-published.tex"):
        assert "dagger" in (OUT / name).read_text(encoding="utf-8")
    cli("report out --check --no-elaborate")

    add("tiny", rtl_hash=present)
    cli("report out --no-elaborate")
    assert not any(row["stale"] for row in csv_rows("out/kem.csv"))
    add("tiny", rtl_hash="older")
    write_tables(OUT)  # As after a run, from what the cache knows.
    assert "tiny (stale)" in Path("out/kem.md").read_text()


def test_a_design_that_does_not_build_is_not_called_stale(add, cli):
    add("tiny-unloadable", rtl_hash="old")
    result = cli("report out")
    assert "Can't tell whether tiny-unloadable kyber-512 is stale" in result.stderr
    assert "(stale)" not in result.stdout


@pytest.mark.end_to_end
def test_the_work_of_a_report_grows_linearly(add, cli):
    def calls(count):
        for number in range(count):
            add(f"d{number}", lut=1000 + number, clocks=[100 + number], to=str(count))
        with cProfile.Profile() as profile:
            cli(f"report {count}")
        return sum(entry.callcount for entry in profile.getstats())

    _, small, medium, large = map(calls, (1, 50, 100, 200))
    assert large - medium < 2.1 * (medium - small)
