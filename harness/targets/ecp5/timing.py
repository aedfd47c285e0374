"""Reads nextpnr's report."""

from itertools import groupby
from typing import Any

from kyberbench.harness.model.errors import ToolError
from kyberbench.harness.model.implementation import CriticalPath, Placement
from kyberbench.harness.targets.ecp5.clock_limits import clock_limit
from kyberbench.harness.targets.ecp5.flow import SPEED_GRADE
from kyberbench.harness.targets.fpga.netlist import FpgaNetlist


def read_placement(report: dict[str, Any], netlist: FpgaNetlist, seed: int) -> Placement:
    clocked = [
        path["path"]
        for path in report.get("critical_paths", ())
        if "<async>" not in (path["from"], path["to"])
    ]
    if not report.get("fmax") or not clocked:
        raise ToolError("nextpnr found no path between two registers, so there is no fmax")
    if len(report["fmax"]) > 1:
        raise ToolError(
            f"the routed design has {len(report['fmax'])} clocks, so it has no one fmax"
        )
    routed_mhz = round(next(iter(report["fmax"].values()))["achieved"], 2)
    limit = clock_limit(netlist, SPEED_GRADE)
    is_limited = routed_mhz > limit.mhz
    return Placement(
        seed=seed,
        fmax_mhz=min(routed_mhz, limit.mhz),
        routed_mhz=routed_mhz if is_limited else None,
        limited_by=limit.cause if is_limited else None,
        cells={cell: use["used"] for cell, use in report["utilization"].items() if use["used"]},
        critical_path=critical_path(max(clocked, key=delay), netlist),
    )


def delay(steps: list[dict[str, Any]]) -> float:
    return round(sum(step["delay"] for step in steps), 3)


def critical_path(steps: list[dict[str, Any]], netlist: FpgaNetlist) -> CriticalPath:
    routes = [step for step in steps if step["type"] == "routing"]
    logic = [step for step in steps if step["type"] != "routing"]
    cells = [routes[0]["from"]["cell"], *(route["to"]["cell"] for route in routes)]
    owners = filter(None, (netlist.owners.get(netlist.source_cell(cell)) for cell in cells))
    return CriticalPath(
        start=netlist.cell_name(cells[0]),
        end=netlist.cell_name(cells[-1]),
        logic_ns=delay(logic),
        routing_ns=delay(routes),
        modules=[module for module, _ in groupby(owners)],
        nets=[name for route in routes if (name := netlist.net_name(route["net"]))],
    )
