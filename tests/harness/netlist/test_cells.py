"""The reader and writer of Yosys's JSON netlist, which no other part of the harness may open."""

import ast
import json

import pytest

from kyberbench.harness.netlist.cells import UNDEFINED, Netlist
from kyberbench.harness.tools.cache_keys import PACKAGE_FOLDER


def cell(kind, output, **inputs):
    return {
        "type": kind,
        "parameters": {},
        "attributes": {},
        "port_directions": {"Y": "output", **dict.fromkeys(inputs, "input")},
        "connections": {"Y": [output], **{pin: [net] for pin, net in inputs.items()}},
    }


# y = !(a & q), where the register q takes y, and the register r takes a.
TOP = {
    "attributes": {"top": "1"},
    "ports": {
        "clk": {"direction": "input", "bits": [2]},
        "a": {"direction": "input", "bits": [3]},
        "y": {"direction": "output", "bits": [6, "1", "x"]},
    },
    "cells": {
        "q": cell("FF", 4, C=2, D=6),
        "and": cell("LUT", 5, A=3, B=4, C="1"),
        "not": cell("LUT", 6, A=5, B="x"),
        "r": cell("FF", 7, C=2, D=3),
        "inner": cell("$scopeinfo", 0) | {"attributes": {"module": "unit"}, "connections": {}},
    },
    "netnames": {"r": {"bits": [7, "0"], "attributes": {"keep": "1"}, "offset": 4}},
}
TEXT = json.dumps({"modules": {"LUT": {"attributes": {}}, "top": TOP}}).encode()


@pytest.fixture
def netlist():
    return Netlist(TEXT)


def names(cells):
    return [each.name for each in cells]


def test_it_gives_the_top_modules_ports_cells_and_wires(netlist):
    assert (netlist.ports_of("output"), netlist.clock) == ({"y": [6, 1, 0]}, 2)
    assert (list(netlist.cells), netlist.scopes) == (["q", "and", "not", "r"], {"inner": "unit"})
    assert netlist.wires_with("keep") == [netlist.wire("r")] == [("r", [7, 0], {"keep": "1"}, 4)]
    assert (netlist.wires_with("init"), netlist.wire("s"), netlist.net_count) == ([], None, 8)
    assert netlist.cells["and"].nets("input") == [3, 4]
    assert [netlist.cells["not"].pin(pin, UNDEFINED) for pin in "ABC"] == [5, UNDEFINED, UNDEFINED]
    assert (netlist.drivers[5].name, names(netlist.readers[3])) == ("and", ["and", "r"])


def test_a_cone_ends_at_registers_and_a_fanout_only_at_barriers(netlist):
    assert netlist.cone([6], lambda each: each.type == "LUT") == {3, 4}
    assert netlist.cone([7], lambda each: each.type == "LUT") == {7}
    assert netlist.fanout([3], ()) == {3, 4, 5, 6, 7}
    assert netlist.fanout([3], {3, 6}) == {3, 5, 7}


def test_an_edit_reaches_the_text_the_drivers_and_the_readers(netlist):
    assert netlist.text() == TEXT
    netlist.remove(netlist.cells["r"])
    edited = netlist.cells["and"]
    edited.parameters["INIT"] = "1000"
    for pin, net in (("A", 2), ("B", UNDEFINED), ("D", 1), ("Y", 7)):
        netlist.connect(edited, pin, net)

    for each in (netlist, Netlist(netlist.text())):
        assert {net: driver.name for net, driver in each.drivers.items()} == {
            4: "q",
            6: "not",
            7: "and",
        }
        assert [names(each.readers[net]) for net in (1, 2, 3, 4)] == [[], ["q", "and"], [], []]
        assert each.cells["and"].number("INIT") == 8
    written = json.loads(netlist.text())["modules"]["top"]["cells"]["and"]["connections"]
    assert written == {"Y": [7], "A": [2], "B": ["x"], "C": ["1"], "D": ["1"]}


def test_no_other_folder_of_the_harness_indexes_the_json():
    """Whoever walks it needs one of its keys, or the fields that hold it."""
    keys = {"modules", "netnames", "connections", "port_directions", "bits", "parameters"}
    found = []
    for path in (PACKAGE_FOLDER / "harness").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())) if path.parent.name != "netlist" else ():
            match node:
                case ast.Subscript(slice=ast.Constant(key)) | ast.Call(
                    ast.Attribute(attr="get" | "pop"), [ast.Constant(key), *_]
                ) if key in keys:
                    found.append(f"{path.name}:{node.lineno}")
                case ast.Attribute(attr="_content" | "_port_bits" | "_design" | "_top"):
                    found.append(f"{path.name}:{node.lineno}")
    assert found == []
