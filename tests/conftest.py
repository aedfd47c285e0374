import re
from pathlib import Path

import pytest
from amaranth.sim import Simulator

from kyberbench.harness.designs.registry import forget_design_files
from kyberbench.harness.study import jobs, measure
from kyberbench.harness.verify import edge_cases, kem_cases, kem_pass
from tests.programs import program

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
NO_VECTORS = "the public test vectors are not in ../shared"

pytest_plugins = ["turns"]


def pytest_addoption(parser):
    parser.addoption("--publish", action="store_true", help="Write measured figures into the docs.")


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        program(*marker.args)


def pytest_terminal_summary(terminalreporter):
    skipped = [
        each
        for each in terminalreporter.stats.get("skipped", ())
        if NO_VECTORS in str(each.longrepr)
    ]
    if skipped:
        terminalreporter.write_sep("!", "the official test vectors were not run", yellow=True)
        terminalreporter.write_line(
            f"{len(skipped)} tests were skipped, because {NO_VECTORS}."
            " CONTRIBUTING.md says which files to put there."
        )


@pytest.fixture(scope="session")
def shared():
    """The folder of public test files, beside the project."""
    if not (SHARED / "vectors").is_dir():
        pytest.skip(NO_VECTORS)
    return SHARED


@pytest.fixture
def publish(request):
    """With `--publish`, refills a page from `<!-- measured: NAME -->` to `<!-- /measured -->`."""

    def refill(page, name, *lines):
        region = re.compile(f"(<!-- measured: {name} -->).*?(<!-- /measured -->)", re.DOTALL)
        text = (ROOT / page).read_text(encoding="utf-8")
        text, count = region.subn(lambda old: "\n".join([old[1], "", *lines, "", old[2]]), text)
        assert count == 1, f"{page} must have one place for the {name}"
        if request.config.getoption("publish"):
            (ROOT / page).write_text(text, encoding="utf-8")

    return refill


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(monkeypatch, tmp_path):
    """So that no test leaves a file in the checkout."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def no_design_files_left():
    yield
    forget_design_files()


@pytest.fixture(autouse=True)
def few_edge_operands(request, monkeypatch):
    """Shortens the multipliers' check of edge operands, unless the test is marked `slow`."""
    if request.node.get_closest_marker("slow"):
        return
    monkeypatch.syspath_prepend(Path(__file__).parent / "short_gate")
    import short_gate

    monkeypatch.setattr(measure, "Gate", short_gate.gate_job)
    monkeypatch.setattr(jobs.Gate, "kind", "test-gate")  # No real run may find these results.
    for name, value in short_gate.FEW_CASES.items():
        monkeypatch.setattr(edge_cases, name, value)


@pytest.fixture
def short_gate(monkeypatch):
    """Thins out the long lists of the KEM gate, in this process. Every check still runs."""
    monkeypatch.setattr(jobs.Gate, "kind", "short-gate")
    for module, name, kept in (
        (kem_pass, "known_answers", slice(4)),
        (kem_cases, "bits_to_flip", slice(None, None, 101)),
        (kem_cases, "unlucky_matrices", slice(None, None, -9)),
        (kem_cases, "seeds_one_short", slice(4)),
    ):
        whole = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *args, whole=whole, kept=kept: whole(*args)[kept])


@pytest.fixture
def simulate():
    """Runs testbenches on Amaranth's simulator; the rest are stopped when the first returns."""

    def run(component, bench, *background):
        sim = Simulator(component)
        sim.add_clock(1e-6)
        sim.add_testbench(bench)
        for other in background:
            sim.add_testbench(other, background=True)
        sim.run()

    return run
