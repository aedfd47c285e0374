"""The search of `run.tcl`, under tclsh, on stub devices."""

import re
from random import Random

import pytest

from kyberbench.harness.targets.vivado import scripts
from kyberbench.harness.targets.vivado.findings import Findings
from kyberbench.harness.targets.vivado.scripts import MOST_RUNS, TOLERANCE, Vivado

pytestmark = pytest.mark.needs("tclsh")
TOP = Vivado().top("rtl")


@pytest.fixture
def folder(tmp_path):
    (place := tmp_path / "a $b [c]").mkdir()
    files = {**Vivado().scripts("rtl"), scripts.VERILOG: f"module {TOP}();", "timing.rpt": "old"}
    for name, text in files.items():
        (place / name).write_text(text)
    return place


@pytest.fixture
def implement(tiny, folder):
    from stand_in_vivado import implement

    return lambda device: implement(folder, device)


def runs_of(ended):
    """The period of each run, with that of its netlist."""
    return [tuple(map(float, x)) for x in re.findall(r"STUB: run (\S+) (\S+)", ended.stdout)]


class Device:
    """What a run gets depends on its period by chance, so a faster one may close after a miss.

    A `lazy` tool gives up that share of any slack.
    """

    def __init__(self, seed, noise=0.0, mishaps=0.0):
        random = Random(seed)
        self.limit, self.lazy = 1.6 * 15 ** random.random(), random.choice([0, 0.7, 1])
        self.pulse = random.choice([0.5, 0.5, 1.25])
        self.delays = [self.limit * (1 + random.uniform(-noise, noise)) for _ in range(101)]
        self.mishaps = random.choices(
            ["none", "hold", "route", "error"], [1 - mishaps, *[mishaps / 3] * 3], k=101
        )
        self.shortest = max(self.limit, 2 * self.pulse)

    def closes(self, period, margin=0.0):
        at = round(period * 1000) % 101
        return self.mishaps[at] == "none" and period > max(self.delays[at], 2 * self.pulse) + margin

    def __str__(self):
        return f"""
            proc at {{period values}} {{lindex $values [expr {{round($period * 1000) % 101}}]}}
            proc mishap {{}} {{at $design::period {{{" ".join(self.mishaps)}}}}}
            proc path_delay {{period}} {{
                set delay [at $period {{{" ".join(f"{x:.3f}" for x in self.delays)}}}]
                expr {{$delay + {self.lazy} * max($period - $delay, 0)}}
            }}
            proc shortest_pulse {{}} {{return {self.pulse}}}
            proc hold_slack {{period}} {{expr {{[mishap] eq "hold" ? -0.02 : 0.05}}}}
            proc routes {{period}} {{
                if {{[mishap] eq "error"}} {{error "ERROR: congested"}}
                expr {{[mishap] ne "route"}}
            }}"""


@pytest.mark.parametrize(
    ("noise", "mishaps", "within"), [(0, 0, TOLERANCE + 0.001), (0.03, 0, 0.05), (0.05, 0.2, None)]
)
def test_the_reports_are_of_the_fastest_run_that_closed(implement, folder, noise, mishaps, within):
    for seed in range(40):
        ended = implement(device := Device(seed, noise, mishaps))
        periods = [period for period, _ in runs_of(ended)]
        assert ended.returncode == 0, (seed, ended.stdout)
        assert len(set(periods)) == len(periods) <= MOST_RUNS
        assert all(abs(period / netlist - 1) < 0.1001 for period, netlist in runs_of(ended))
        found = Findings.read(folder, Vivado(), TOP)
        closed = found.figures["closed_period_ns"]
        assert found.figures["vivado_runs"] == len(periods)
        # Reports round to a picosecond.
        assert device.closes(closed, -0.002), seed
        assert not any(device.closes(period, 0.002) for period in periods if period < closed), seed
        assert found.placements[0].fmax_mhz == round(1000 / closed, 2)
        assert not within or closed <= device.shortest * (1 + within), (seed, periods)
        assert not (folder / scripts.SEARCH_FOLDER).exists()


def test_it_ends_early_and_synthesises_only_for_a_clock_far_from_the_last(implement):
    ended = implement("")
    assert runs_of(ended) == [(5, 5), (3.6, 3.6), (4, 4), (3.96, 4)]
    assert ended.stdout.count("STUB: synthesis") == 3


def test_it_stays_within_the_clocks_that_can_be_given(implement, folder):
    implement("proc path_delay {period} {return 0.2}; proc shortest_pulse {} {return 0.1}")
    assert Findings.read(folder, Vivado(), TOP).placements[0].fmax_mhz == scripts.MAX_CLOCK_MHZ
    implement("proc path_delay {period} {return 2000}")
    assert Findings.read(folder, Vivado(), TOP).placements[0].fmax_mhz == 0.5


def test_a_hold_time_that_no_run_meets_gives_no_figures(implement, folder):
    implement("proc hold_slack {period} {return -0.25}")
    failure = Findings.read(folder, Vivado(), TOP).measurement.failure
    assert failure.reason == "hold time missed by 0.25 ns"


@pytest.mark.parametrize(
    ("device", "runs", "message"),
    [
        ("proc routes {period} {return 0}", 3, "did not route at any of 3 clocks"),
        ("proc place_design {} {error {ERROR: no room}}", 3, "ERROR: no room"),
        ("proc synth_design {args} {error {ERROR: no licence}}", 0, "ERROR: no licence"),
    ],
)
def test_a_design_that_never_routes_leaves_no_report(implement, folder, device, runs, message):
    ended = implement(device)
    assert (ended.returncode, len(runs_of(ended))) == (1, runs) and message in ended.stdout
    assert not list(folder.glob("*.rpt"))


def test_an_interrupted_search_leaves_no_report_and_goes_on_where_it_was(implement, folder):
    implement("")
    whole = (folder / scripts.TIMING).read_text()
    implement("proc routes {period} {if {$period == 3.96} exit; return 1}")
    assert not list(folder.glob("*.rpt"))
    assert [period for period, _ in runs_of(implement(""))] == [3.96]
    assert (folder / scripts.TIMING).read_text() == whole
