"""Yosys can take the wire `a[1]` for bit 1 of the wire `a`, so it must never see both."""

import json
import re

import pytest
from amaranth.hdl import Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.harness.model.errors import ToolError
from kyberbench.harness.netlist import synthesis
from kyberbench.harness.netlist.emit import emit, to_verilog
from kyberbench.harness.targets.ecp5.flow import FLOW as ECP5
from kyberbench.harness.targets.fpga import synthesis as fpga

INDEXED_NAME = re.compile(r"\\\S+\[\d+\]\s")


class Pair(wiring.Component):
    i: In(8)
    o: Out(4)

    def elaborate(self, platform):
        m, pair = Module(), Signal(data.ArrayLayout(4, 2))
        m.d.sync += [pair.eq(self.i), self.o.eq(pair[0] ^ pair[1])]
        return m


def test_yosys_sees_no_indexed_name_but_the_netlist_has_them(monkeypatch, tmp_path):
    given, rtlil = [], emit(Pair(), name="top")

    def run_script(script, design, *others):
        given.append(design)
        synthesis.run_script(script, design, *others)

    monkeypatch.setattr(fpga, "run_script", run_script)
    netlist = fpga.synthesise(rtlil, "top", ECP5, tmp_path, 600)
    assert INDEXED_NAME.search(rtlil) and not INDEXED_NAME.search(*given)
    assert [netlist.drivers[net].type for net in netlist.wire("pair[1]").nets] == ["TRELLIS_FF"] * 4
    assert '"pair[1]"' in (tmp_path / synthesis.NETLIST_FILE).read_text()


def test_exported_verilog_has_no_indexed_name():
    verilog = to_verilog(emit(Pair(), name="top"))
    assert "\\pair(1) " in verilog and not INDEXED_NAME.search(verilog)


def test_a_net_with_two_drivers_is_an_error(monkeypatch, tmp_path):
    cell = {"type": "FF", "parameters": {}, "attributes": {}}
    cell |= {"connections": {"Q": [2]}, "port_directions": {"Q": "output"}}
    top = {"attributes": {"top": 1}, "ports": {}, "cells": {"a": cell, "b": cell}}
    (tmp_path / synthesis.NETLIST_FILE).write_text(json.dumps({"modules": {"top": top}}))
    monkeypatch.setattr(fpga, "run_script", lambda *_: None)
    with pytest.raises(ToolError, match="has several drivers"):
        fpga.synthesise(emit(Pair(), name="top"), "top", ECP5, tmp_path, None)


def test_a_failure_has_yosyss_own_error_first(tmp_path):
    with pytest.raises(ToolError, match="^Module `absent' not found"):
        fpga.synthesise(emit(Pair(), name="top"), "absent", ECP5, tmp_path, None)
