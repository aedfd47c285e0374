"""Runs a flow's Yosys script."""

from collections.abc import Sequence
from pathlib import Path

from kyberbench.harness.hdl.primitives import with_models
from kyberbench.harness.model.errors import ToolError, ToolTimeout
from kyberbench.harness.model.files import write_tool_input
from kyberbench.harness.netlist.cells import Netlist
from kyberbench.harness.netlist.passes import honour_no_rw_check, tag_modules
from kyberbench.harness.netlist.rtlil import edit_identifiers
from kyberbench.harness.targets.fpga.flow import Flow
from kyberbench.harness.targets.fpga.preadders import (
    STOPPED,
    packed_adders,
    sparing_adders,
    stopping_at_preadders,
)
from kyberbench.harness.tools.process import log_tail
from kyberbench.harness.tools.yowasp import YOSYS, run_yowasp

NETLIST_FILE = "netlist.json"
LOG_FILE = "yosys.log"

_BRACKETS = str.maketrans("[]", "()")


def synthesise(
    rtlil: str, top: str, flow: Flow, folder: Path, timeout: float | None, first: Sequence[str] = ()
) -> bool:
    """Writes `NETLIST_FILE`, and returns whether names had to lose their brackets.

    The commands in `first` run before the flow's. Coming back from ABC, Yosys can take the wire
    `a[1]` for bit 1 of the wire `a`. It then shorts the two, or fails an assertion.
    """
    if not flow.is_xilinx:
        rtlil = with_models(rtlil, timeout=timeout)
    rtlil = tag_modules(honour_no_rw_check(rtlil))
    try:
        if _run(rtlil, top, flow, folder, timeout, first):
            return False
    except ToolError as error:
        if "ABC_OPS_REINTEGRATE" not in str(error):
            raise
    plain = edit_identifiers(rtlil, lambda name: name.translate(_BRACKETS))
    if not _run(plain, top, flow, folder, timeout, first):
        raise ToolError("ERROR: a net of the synthesised design has several drivers")
    return True


def _run(
    rtlil: str, top: str, flow: Flow, folder: Path, timeout: float | None, first: Sequence[str]
) -> bool:
    """Returns whether every net of the result has at most one driver."""
    source, synthesis = folder / "design.il", f"{flow.yosys} -top {top}"
    write_tool_input(source, rtlil)
    commands = stopping_at_preadders(synthesis) if flow.is_xilinx else [synthesis]
    try:
        _yosys([*first, *commands], folder, timeout)
    except ToolError:
        log_file = folder / LOG_FILE
        log = log_file.read_bytes().decode(errors="replace") if log_file.exists() else ""
        if STOPPED not in log:
            raise
        adders = packed_adders(log)
        _yosys([*first, *sparing_adders(synthesis, top, adders, folder)], folder, timeout)
    source.unlink()
    netlist = Netlist((folder / NETLIST_FILE).read_bytes())
    driven = [net for cell in netlist.cells.values() for net in cell.nets("output")]
    return len(set(driven)) == len(driven)


def _yosys(commands: Sequence[str], folder: Path, timeout: float | None) -> None:
    reading = ["read_rtlil design.il", "delete t:$print t:$check"]  # Assertions are for simulation.
    write_tool_input(
        folder / "yosys.ys", "\n".join([*reading, *commands, f"write_json {NETLIST_FILE}"])
    )
    # YoWASP's console output ends for good when ABC starts, so Yosys keeps its own log.
    arguments = ["-q", "-l", LOG_FILE, "-s", "yosys.ys"]
    try:
        run_yowasp(YOSYS, arguments, cwd=folder, log="console.log", timeout=timeout)
    except ToolTimeout:
        raise
    except ToolError as error:
        log = folder / LOG_FILE
        raise ToolError(f"{error}\n{log_tail(log) if log.exists() else ''}") from error
