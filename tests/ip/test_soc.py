"""The LiteX example, whose VexRiscv runs the driver on the direct path."""

import sys
from pathlib import Path

import pytest

from kyberbench.harness.model.soc_records import read_soc_records

EXAMPLE = Path(__file__).parents[2] / "examples/litex/run.py"

pytestmark = pytest.mark.needs("riscv64-unknown-elf-gcc")


def slow(*values, seconds=60):
    return pytest.param(*values, marks=pytest.mark.slow(seconds=seconds))


@pytest.mark.parametrize(
    ("design", "bus"),
    [
        ("compact-wide", "wishbone"),
        slow("half-width", "axi4-lite", seconds=120),
        slow("masked", "wishbone", seconds=120),
        slow("compact-wide", "axi4-stream"),
    ],
)
def test_the_firmware_passes_and_the_driver_is_light(run, tmp_path, design, bus):
    assert "\nPASS" in run(tmp_path, sys.executable, EXAMPLE, design, "--bus", bus)
    (record,) = read_soc_records(tmp_path / "out")
    assert record.design == f"{design}.{bus}" and record.self_test_stack_bytes <= 2048
    assert record.calls.keys() == {"keypair", "encaps", "decaps", "decaps_resident"}
    assert all(0 < call.busy_cycles < call.cycles for call in record.calls.values())
    assert record.calls["decaps"].warm_cycles_a_word <= 12


@pytest.mark.slow(seconds=240)
def test_the_system_builds_for_the_ulx3s(run, tmp_path):
    run(tmp_path, sys.executable, EXAMPLE, "--no-simulate", "--ulx3s", "25")
    assert (tmp_path / "out/litex/ulx3s-25f/top.bit").stat().st_size > 100_000
