"""What the asic target demands of a core, and what its row holds."""

import os

import pytest
from amaranth.hdl import Signal

from kyberbench.archs.serial_bram.multiplier import SerialBramMultiplier
from kyberbench.harness.model.points import Workload
from kyberbench.harness.model.records import read_record
from kyberbench.harness.tools.process import Deadline
from kyberbench.harness.verify.failure import GateFailure
from kyberbench.harness.verify.workload_gate import check_random_power_ups


@pytest.mark.end_to_end
def test_a_multiplier_gets_its_figures_and_its_record_names_no_path(
    shared, cli, csv_rows, tmp_path
):
    liberty = next(shared.glob("cells/sg13g2*.lib.gz"))
    (tmp_path / "suite.toml").write_text(
        '[[sweep]]\ndesigns = "serial-bram-1"\nlevels = "multiplier"\ntargets = "asic"\n'
        f'liberty = "{os.path.relpath(liberty, tmp_path)}"\n'
    )
    cli(f"run {tmp_path}/suite.toml --out {tmp_path}")
    (row,) = (
        {n: float(x) for n, x in each.items() if x[:1].isdigit()}
        for each in csv_rows(tmp_path / "multiplier.csv")
    )
    assert row["memory_bits"] == 2 * 256 * 12
    assert row["total_kge"] == pytest.approx(row["kge"] + row["memory_bits"] / 1000)
    assert row["at"] == pytest.approx(row["total_kge"] * row["time_us"] / 1e6)
    operations = 2 * row["ntt_energy_nj"] + row["pwm_energy_nj"] + row["intt_energy_nj"]
    assert row["energy_nj"] == pytest.approx(operations, abs=0.01)
    assert 0 < row["leakage_energy_nj"] < row["clock_energy_nj"] < row["energy_nj"]
    areas = {x["measure"]: float(x["area"]) for x in csv_rows(tmp_path / "sensitivity.csv")}
    assert areas == pytest.approx({"asic-kge": row["total_kge"], "asic-kge-3": row["kge"] + 18.432})
    assert "a macro takes 50 FO4 to read" in (tmp_path / "multiplier.md").read_text()

    (record,) = tmp_path.glob("records/*.json")
    assert "6f50333c719d8f32" in record.read_text() and "cells/" not in record.read_text()
    assert "product" in read_record(record).critical_path.end
    assert "give --liberty with the library sg13g2" in cli(f"reproduce {tmp_path}", 2).output


class Forgetful(SerialBramMultiplier):
    """Right only while a register that no reset reaches keeps its initial value."""

    def elaborate(self, platform):
        m = super().elaborate(platform)
        armed = Signal(init=1, reset_less=True)
        m.d.sync += armed.eq(armed)
        with m.If(~armed):
            m.d.comb += self.read_data.eq(0)
        return m


def test_a_core_that_relies_on_an_initial_value_fails_with_the_registers_name():
    with pytest.raises(GateFailure, match="relies on the initial value of `armed`"):
        check_random_power_ups(Forgetful(1), Workload("forgetful"), None, Deadline(600))
