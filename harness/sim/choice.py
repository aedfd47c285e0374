"""Chooses between the two simulators. They give the same cycles, so records don't name one."""

import os
import shutil

from kyberbench.harness.model.errors import InputError, MachineFault, unknown_name
from kyberbench.harness.netlist.emit import has_hdl
from kyberbench.harness.netlist.rtlil import Design

SIMULATOR_VARIABLE = "KYBERBENCH_SIMULATOR"
SIMULATORS = ("auto", "cxxrtl", "verilator")
# Below this many word-level cells, CXXRTL has compiled a core before Verilator has.
LARGE_CORE_CELLS = 5000


def chosen_simulator() -> str:
    return os.environ.get(SIMULATOR_VARIABLE, "").lower() or "auto"


def use_verilator(rtlil: str) -> bool:
    """CXXRTL is the quicker for Amaranth, whose cells suit the runtime in lean.h."""
    chosen = chosen_simulator()
    if chosen not in SIMULATORS:
        raise InputError(f"{SIMULATOR_VARIABLE}: {unknown_name('simulator', chosen, SIMULATORS)}")
    is_installed = all(map(shutil.which, ("verilator", "make")))
    if chosen == "verilator" and not is_installed:
        raise MachineFault("the simulator verilator needs `verilator` and `make` on the PATH")
    is_large_hdl = has_hdl(rtlil) and len(Design(rtlil).cell_types) > LARGE_CORE_CELLS
    return chosen == "verilator" or (chosen == "auto" and is_installed and is_large_hdl)
