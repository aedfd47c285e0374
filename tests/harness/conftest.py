import csv
import json
import pickle
from functools import partial
from pathlib import Path

import pytest
from click.testing import CliRunner

from kyberbench.harness.cli import main
from kyberbench.harness.designs.core import Core
from kyberbench.harness.designs.manifest import load_manifest
from kyberbench.harness.engine import cache as engine
from kyberbench.harness.engine import worker
from kyberbench.harness.engine.cache import Cache
from kyberbench.harness.engine.runner import Runner
from kyberbench.harness.model.points import Workload
from kyberbench.harness.model.records import Record
from kyberbench.harness.reports import folder as report_folder
from kyberbench.harness.reports.pictures import pictures
from kyberbench.harness.study import measure
from kyberbench.harness.study.elaboration import Elaborate
from kyberbench.harness.targets import ecp5, xc7
from tests.programs import program

IDLE_DRIVER = """
from kyberbench.harness.drivers import MultiplierDriver

class Idle(MultiplierDriver):
    def ntt(self, a):
        return a
"""


@pytest.fixture
def tiny(monkeypatch, tmp_path):
    """Registers the designs in plugin/, and gives the test a cache of its own."""
    monkeypatch.syspath_prepend(Path(__file__).parent / "plugin")
    monkeypatch.setenv("KYBERBENCH_CACHE", str(tmp_path / "cache"))
    import tiny_designs

    return tiny_designs


@pytest.fixture(autouse=True)
def no_pictures(monkeypatch):
    """Drawing takes most of a report's time. A test that needs it asks for `with_pictures`."""
    monkeypatch.setattr(report_folder, "pictures", lambda study: [])


@pytest.fixture
def with_pictures(no_pictures, monkeypatch):
    monkeypatch.setattr(report_folder, "pictures", pictures)


@pytest.fixture(scope="session")
def elaborations():
    """By a job's key, the files that its process left."""
    return {}


@pytest.fixture
def few_processes(tiny, elaborations, monkeypatch):
    """A job's process takes a second to start, which is most of the time of a tiny design's run.

    So stand-ins run in this process, and an elaboration is repeated only if it is out of date.
    """
    run_process = engine.run_tool

    def elaborate(job, folder, in_a_process):
        files = elaborations.get(job.key)
        if files and job.is_current(json.loads(files[worker.OUTCOME_FILE])["result"]):
            for name, content in files.items():
                (folder / name).write_bytes(content)
            return
        in_a_process()
        files = {path.name: path.read_bytes() for path in folder.iterdir()}
        if "result" in json.loads(files[worker.OUTCOME_FILE]):
            elaborations[job.key] = files

    def run(argv, *, cwd, **options):
        job, _ = pickle.loads((cwd / worker.JOB_FILE).read_bytes())
        in_a_process = partial(run_process, argv, cwd=cwd, **options)
        if type(job) in tiny.STAND_INS:
            (cwd / worker.OUTCOME_FILE).write_text(json.dumps(worker.execute(job, cwd)))
        elif isinstance(job, Elaborate):
            elaborate(job, cwd, in_a_process)
        else:
            in_a_process()
        (cwd / worker.JOB_FILE).unlink(missing_ok=True)

    monkeypatch.setattr(engine, "run_tool", run)


@pytest.fixture
def lenient_gate(tiny, few_processes, monkeypatch):
    monkeypatch.setattr(measure, "Gate", tiny.LenientGate)
    for target in (xc7, ecp5):
        monkeypatch.setattr(target, "NetlistGate", tiny.LenientNetlistGate)


@pytest.fixture
def fake_tools(tiny, lenient_gate, monkeypatch):
    for target in (xc7, ecp5):
        monkeypatch.setattr(target, "Synthesise", tiny.FakeSynthesis)
    monkeypatch.setattr(ecp5, "Place", tiny.FakePlacement)


@pytest.fixture
def jobs_run(monkeypatch):
    """The class names of the jobs that have run on this machine, in order."""
    names, execute = [], Cache.execute

    def note(cache, job, folder):
        names.append(type(job).__name__)
        return execute(cache, job, folder)

    monkeypatch.setattr(Cache, "execute", note)
    return names


@pytest.fixture
def elaborate(tmp_path):
    """Elaborates a design's multiplier or KEM through the test's cache."""

    def run(design, scheme=None):
        runner = Runner(Cache(tmp_path / "cache", timeout=300))
        return runner.run(Elaborate(Core.of(Workload(design, scheme))))

    return run


@pytest.fixture
def cli():
    """Runs a command line, and checks its exit status."""

    def run(line, status=0):
        result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def csv_rows():
    return lambda path: list(csv.DictReader(Path(path).read_text(encoding="utf-8").splitlines()))


@pytest.fixture
def kem_record(tiny):
    """Makes the record of a KEM placed with seeds that reach `clocks`."""

    def make(clocks=(100, 190, 120), **changes):
        path = dict(start="a", end="b", logic_ns=1, routing_ns=2, modules=[], nets=[])
        fields = {
            "design": "core",
            "level": "kem",
            "scheme": "kyber-512",
            "target": "ecp5",
            "kem": tiny.EVIDENCE["kem"],
            "area": {"lut": 4000, "ff": 2000, "dsp": 2, "bram": 1.5},
            "placements": [
                {"seed": seed, "fmax_mhz": clock, "cells": {}, "critical_path": path}
                for seed, clock in enumerate(clocks, 1)
            ],
        }
        return Record(**fields | changes)

    return make


@pytest.fixture
def use_simulator(monkeypatch):
    def use(name):
        if name == "verilator":
            program(name)
        monkeypatch.setenv("KYBERBENCH_SIMULATOR", name)

    return use


@pytest.fixture
def driven():
    """Loads sources as a multiplier with a driver that does nothing. Its top module is `top`."""

    def load(files, head="", table="", sources=None):
        for name, text in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)
        Path("driver.py").write_text(IDLE_DRIVER)
        listed = json.dumps(sources or list(files))
        Path("core.toml").write_text(
            f'format = 1\nname = "core"\nsources = {listed}\n{head}\n'
            '[multiplier]\nkind = "driver"\n'
            f'top = "top"\ndriver = "driver.py"\ncommands = ["ntt"]\n{table}'
        )
        return load_manifest(Path("core.toml")).multiplier()

    return load
