"""The exported Verilog under a second simulator."""

import shutil
import subprocess
from pathlib import Path

import pytest

from kyberbench.common.params import SCHEMES
from kyberbench.harness.designs.registry import find_design
from kyberbench.harness.gate import check_kem
from kyberbench.harness.sim.build import SOURCES
from kyberbench.harness.sim.kem import KemProgram
from kyberbench.harness.sim.program import Program
from kyberbench.harness.tools.process import Deadline
from kyberbench.harness.verify.kem import check_declared
from kyberbench.harness.verify.script import Abilities

pytestmark = pytest.mark.needs("verilator")


@pytest.mark.end_to_end
def test_exported_verilog_passes_the_gate_in_the_same_cycles(cli, tmp_path, short_gate):
    design, scheme = find_design("serial-bram-4"), SCHEMES["ml-kem-512"]
    cli(f"export {design.name} --scheme {scheme.name} -o kem.v")
    for source in (*SOURCES.glob("*.h"), Path(__file__).with_name("verilator_main.cc")):
        shutil.copy(source, tmp_path)
    options = "--cc --exe --build --top-module kem -Wno-fatal -Wno-lint -MAKEFLAGS OPT_FAST=-O1"
    subprocess.run(["verilator", *options.split(), "kem.v", "verilator_main.cc"], check=True)
    program = KemProgram(scheme, Program(tmp_path / "obj_dir/Vkem"), Deadline(600))
    verilated = check_declared(program, None, Abilities())
    assert verilated.cycles == check_kem(design.kem(scheme), timeout=600).cycles
