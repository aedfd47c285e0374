import subprocess
from pathlib import Path

import numpy as np
import pytest
from amaranth.back import rtlil
from amaranth.hdl import ClockDomain, Module, Signal

from kyberbench.harness.sim.build import yosys_runtime
from kyberbench.harness.tools.cache_folder import cached_folder
from kyberbench.harness.tools.compiler import compiler, compiler_identity
from kyberbench.harness.tools.yowasp import run_yosys, tool_versions

DRIVER = """
#include <cstdio>
#include "top.h"
int main() {
    cxxrtl_design::p_top top;
    for (uint64_t word; fread(&word, 8, 1, stdin);) {
        top.p_i.set(word);
        top.p_clk.set(false);
        top.step();
        word = top.p_o.get<uint64_t>();
        fwrite(&word, 8, 1, stdout);
        top.p_clk.set(true);
        top.step();
    }
}
"""


def program_of(design):
    """Built with Yosys's own runtime, and none of the harness's passes."""

    def fill(folder):
        (folder / "top.il").write_text(design)
        (folder / "main.cc").write_text(DRIVER)
        run_yosys(
            "read_rtlil top.il; write_cxxrtl -g0 top.h", cwd=folder, log="yosys.log", timeout=600
        )
        subprocess.run(
            [*compiler(), "-O2", f"-I{yosys_runtime()}", "main.cc", "-o", "sweep"],
            cwd=folder,
            check=True,
        )

    inputs = design, Path(__file__), compiler_identity(), tool_versions()
    return cached_folder("sim", inputs, fill) / "sweep"


@pytest.fixture
def sweep():
    """Feeds `build(m, i)` a word a cycle on CXXRTL, and returns its value `latency` later."""

    def run(build, words, latency=0):
        m = Module()
        m.domains.sync = sync = ClockDomain()
        i, o = Signal(64, name="i"), Signal(64, name="o")
        m.d.comb += o.eq(build(m, i))
        ports = {"clk": (sync.clk, None), "i": (i, None), "o": (o, None)}
        program = program_of(rtlil.convert(m, ports=ports, emit_src=False))
        stimulus = np.pad(words, (0, latency)).astype(np.int64).tobytes()
        return np.frombuffer(subprocess.check_output(program, input=stimulus), np.int64)[latency:]

    return run
