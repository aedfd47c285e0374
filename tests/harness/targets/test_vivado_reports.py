import random
import subprocess
from contextlib import nullcontext

import pytest

from kyberbench.harness.model.errors import InputError
from kyberbench.harness.model.implementation import Area
from kyberbench.harness.targets.vivado.reports import (
    Report,
    check_part,
    check_whole_design,
    read_reports,
)
from kyberbench.harness.targets.vivado.scripts import Vivado

STUBS = """
proc unknown {args} {
    puts $args
    return [expr {[lindex $args end] eq $::env(TRUE_CHECK)}]
}
source [lindex $argv 0]
source design.xdc
"""


@pytest.fixture
def real(shared, tmp_path):
    """Reads real reports after an edit of their text."""
    names = ("top_utilization_placed.rpt", "top_timing_summary_routed.rpt")
    if not (shared / "vivado-reports").is_dir():
        pytest.skip("the real Vivado reports are not in ../shared")

    def read(edit=str, top="top", part="xc7a200tffv1156-2"):
        for name in names:
            text = edit((shared / "vivado-reports" / name).read_text())
            (tmp_path / name).write_bytes(text.encode())
        return read_reports(*(tmp_path / name for name in names), top=top, part=part)

    return read


def test_real_reports_give_their_figures(real):
    found = real()
    assert (found.area, found.slices, found.version) == (Area(lut=1009, ff=920), 352, "2019.2")
    assert (found.period_ps, found.slack_ns, found.hold_slack_ns) == (5000, -3.463, 0.097)
    assert (found.pulse_slack_ns, found.placement.fmax_mhz) == (1.37, 118.16)
    assert (len(found.placement.cells), found.placement.cells["LUT6"]) == (16, 417)
    path = found.placement.critical_path
    assert (path.start, path.end) == ("dout_shr_reg[306]/C", "do")
    assert (path.logic_ns, path.routing_ns) == (2.763, 1.261)
    assert real(lambda text: "\ufeffMy run\r\n" + text.replace("\n", " \r\n\r\n")) == found


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("7a200t-ffv", "7k325t-ffv", "routed.rpt: Device: '7k325t-ffv1156' is not the row's part"),
        ("| Slice     ", "| ", "placed.rpt: Slice: missing"),
        ("| 1009 |", "| 1,009 |", "placed.rpt: Slice LUTs: missing or unreadable"),
        ("| 1009 |", "| -1009 |", "placed.rpt: area.lut: "),
        (" -3.463  ", " NA ", "routed.rpt: WNS.*no path was timed"),
        (" -3.463  ", " 5.000 ", "routed.rpt: WNS.*impossible"),
        ("clk    {0.000", "other {0 1} 2.000 500\nclk {0.000", "expected one clock"),
        ("| Speed File", "| Design State : Synthesized\n| Speed File", "not routed"),
        (": report_utilization", ": report_utilization -cells a", "only part of the design"),
        (": report_utilization", ": report_power", "placed.rpt: Command: "),
    ],
)
def test_a_wrong_report_names_the_field(real, old, new, message):
    with pytest.raises(InputError, match=message):
        real(lambda text: text.replace(old, new))


@pytest.mark.needs("tclsh")
def test_the_search_reads_the_slacks_of_a_real_report(real, tmp_path):
    real(lambda text: text.replace("\n", "\r\n"))
    procedures = Vivado().scripts("0")["run.tcl"].partition("file mkdir")[0]
    question = "puts [judged 5000 [get_text top_timing_summary_routed.rpt]]"
    (tmp_path / "ask.tcl").write_text(procedures + question)
    answer = subprocess.check_output(["tclsh", tmp_path / "ask.tcl"], text=True)
    assert answer == "period 5000 outcome missed holds 1 needs 8463\n"


def test_reports_of_another_design_are_refused(real):
    with pytest.raises(InputError, match="Design: 'top' is not 'other'"):
        real(top="other")


@pytest.mark.parametrize(
    ("part", "device", "speed_file", "wrong"),
    [
        ("xc7a35ticsg324-1l", "xc7a35ticsg324-1L", "-1L", None),
        ("xc7a35ticsg324-1l", "7a35ticsg324-1L", None, None),
        ("xc7a35ticsg324-1l", "7a35ti-csg324", "-1L  PRODUCTION 1.23", None),
        ("xc7a35t-cpg236-1", "xc7a35tcpg236-1", "-1", None),
        ("xc7a35tcpg236-1", "xc7k70tfbg484-1", "-1", "Device"),
        ("xc7a35tcpg236-1", "7a35t-csg324", "-1", "Device"),
        ("xc7a35tcpg236-1", "7a35tcpg236-3", None, "Device"),
        ("xc7a35tcpg236-1", "7a35t-cpg236", "-3  PRODUCTION 1.23", "Speed File"),
        ("xc7a35tcpg236-1", None, "-1", "Device: missing"),
    ],
)
def test_a_report_must_be_of_the_rows_die_package_and_grade(
    tmp_path, part, device, speed_file, wrong
):
    header = {"Command": "report", "Device": device, "Speed File": speed_file}
    (tmp_path / "a.rpt").write_text("".join(f"| {k} : {v}\n" for k, v in header.items() if v))
    with pytest.raises(InputError, match=f"a.rpt: {wrong}") if wrong else nullcontext():
        check_part(Report(tmp_path / "a.rpt", "report"), part)


@pytest.mark.parametrize(
    ("line", "refused"),
    [
        ("report_utilization -file {C:/my -old/a.rpt} -pb a-cells.pb -pack", None),
        ("report_utilization -file a.rpt -cells [get_cells core]", "with -cells"),
        ("report_utilization -ce core -file a.rpt", "with -ce"),
        ("report_utilization -pbl left", "with -pbl"),
        ("report_utilization -p left", "with -p"),
        ("report_utilization -of_a_later_release", "with -of_a_later_release"),
        ("report_utilization -append\n| Command : report_utilization", "the file holds several"),
        ("report_timing_summary -delay_type min_max -max 10 -slack_lesser_than -0.5 -warn", None),
        ("report_timing_summary -c core", "with -c"),
        ("report_timing_summary -quiet -from a -to b", "with -from"),
        ("report_timing_summary -thr a", "with -thr"),
        ("report_timing_summary -setup", "with -setup"),
        ("report_timing_summary -delay max", "with -delay"),
    ],
)
def test_a_report_must_be_of_the_whole_design(tmp_path, line, refused):
    (tmp_path / "a.rpt").write_text(f"| Command      : {line}\n")
    with pytest.raises(InputError, match=f"Command: {refused}\\b") if refused else nullcontext():
        check_whole_design(Report(tmp_path / "a.rpt", line.split()[0]))


def test_a_report_cut_short_is_refused_or_read_rightly(real):
    whole, rng = real(), random.Random(1)
    for _ in range(40):
        size = rng.randrange(14_000)
        try:
            assert real(lambda text, size=size: text[:size]) == whole
        except InputError as error:
            assert "bring the whole file" in str(error) or "Design" in str(error)


@pytest.mark.needs("tclsh")
def test_the_script_runs_from_any_folder_and_reports_only_a_routed_design(tmp_path, monkeypatch):
    folder, options = tmp_path / "a $b [c]", Vivado.at("xc7a35tcpg236-1", 150)
    folder.mkdir()
    for name, text in {**options.scripts("0"), "stubs.tcl": STUBS, "timing.rpt": "old"}.items():
        (folder / name).write_text(text)

    def run(true_check):
        monkeypatch.setenv("TRUE_CHECK", true_check)
        argv = ["tclsh", folder / "stubs.tcl", folder / "run.tcl"]
        return subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True)

    assert run("ROUTED_FULLY").stdout.splitlines() == [
        "read_verilog design.v",
        "read_xdc design.xdc",
        f"synth_design -top {options.top('0')} -part xc7a35tcpg236-1",
        *("opt_design", "place_design", "phys_opt_design", "route_design"),
        "report_route_status -boolean_check ROUTED_FULLY",
        "report_route_status -boolean_check ERRORS_IN_ROUTES",
        "report_utilization -file utilization.rpt",
        "report_timing_summary -file timing.rpt",
        "get_ports clk",
        "create_clock -name clk -period 6.667 0",
    ]
    assert not (folder / "timing.rpt").exists()
    unrouted = run("neither")
    assert "did not route" in unrouted.stderr and "report_utilization" not in unrouted.stdout
