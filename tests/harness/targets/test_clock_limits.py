"""The limits of an ECP5's clock that nextpnr does not know."""

import json

import pytest

from kyberbench.harness.model.migration import CELL_LIMITS
from kyberbench.harness.model.records import read_records, write_record
from kyberbench.harness.targets.ecp5.clock_limits import clock_limit, understated_on_5g_ns
from kyberbench.harness.targets.ecp5.flow import SPEED_GRADE
from kyberbench.harness.targets.ecp5.timing import read_placement
from kyberbench.harness.targets.fpga.netlist import FpgaNetlist

READER = {"type": "TRELLIS_FF", "connections": {"DI": [3]}, "port_directions": {"DI": "input"}}


def netlist_of(*cells):
    empty = {"parameters": {}, "attributes": {}, "connections": {}}
    named = {f"cell{n}": empty | cell for n, cell in enumerate(cells)}
    top = {"attributes": {"top": 1}, "netnames": {}, "ports": {}, "cells": named}
    return FpgaNetlist(json.dumps({"modules": {"top": top}}).encode())


def block_ram(**parameters):
    """Only its port B is read."""
    pins = {"DOA0": [2], "DOB0": [3]}
    return {"type": "DP16KD", "parameters": parameters, "connections": pins}


@pytest.mark.parametrize(
    ("speed", "usual", "read_first"), [("6", 211, 154), ("7", 254, 193), ("8", 271, 214)]
)
def test_a_block_ram_limits_the_clock_by_its_grade_and_write_mode(speed, usual, read_first):
    assert clock_limit(netlist_of(block_ram()), speed).mhz == usual
    for port in ("WRITEMODE_A", "WRITEMODE_B"):
        cells = [block_ram(**{port: "READBEFOREWRITE"}), block_ram(**{port: "WRITETHROUGH"})]
        assert clock_limit(netlist_of(*cells), speed).mhz == read_first


@pytest.mark.parametrize(("routed", "fmax"), [(647.67, 214), (214.5, 214), (209.21, 209.21)])
def test_a_placement_has_the_lower_of_the_routed_clock_and_the_limit(routed, fmax):
    netlist = netlist_of(block_ram(WRITEMODE_A="READBEFOREWRITE"))
    ends = {"from": {"cell": "cell0"}, "to": {"cell": "cell0"}}
    path = [{"type": "routing", "delay": 1, "net": "n", **ends}]
    report = {
        "fmax": {"clk": {"achieved": routed}},
        "utilization": {"DP16KD": {"used": 1}},
        "critical_paths": [{"from": "clk", "to": "clk", "path": path}],
    }
    placement = read_placement(report, netlist, 1)
    assert placement.fmax_mhz == fmax
    assert placement.routed_mhz == (None if routed == fmax else routed)


@pytest.mark.parametrize(
    ("cells", "fmax"), [("DP16KD TRELLIS_FF", 271), ("TRELLIS_FF", 440), ("FDRE", 647.67)]
)
def test_a_stored_clock_above_the_limit_is_read_as_the_limit(kem_record, tmp_path, cells, fmax):
    path = dict(start="a", end="b", logic_ns=1, routing_ns=0.5, modules=[], nets=[])
    stored = dict(seed=1, fmax_mhz=647.67, cells=dict.fromkeys(cells.split(), 1))
    write_record(tmp_path, kem_record(placements=[{**stored, "critical_path": path}]))
    (record,) = read_records(tmp_path)
    assert (record.fmax_mhz, record.placements[0].routed_mhz or fmax) == (fmax, 647.67)
    write_record(tmp_path, record)
    assert read_records(tmp_path) == [record]


def test_the_limits_for_stored_records_are_the_databases():
    for cell, (mhz, _) in CELL_LIMITS.items():
        assert clock_limit(netlist_of({"type": cell}), SPEED_GRADE).mhz == mhz


def test_the_allowance_for_5g_follows_the_ports_that_are_read():
    assert understated_on_5g_ns(netlist_of(READER)) == 0
    assert understated_on_5g_ns(netlist_of(READER, block_ram())) == pytest.approx(3.144)
    assert understated_on_5g_ns(netlist_of(READER, block_ram(REGMODE_B="OUTREG"))) < 1
