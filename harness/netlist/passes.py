"""Edits of a design's RTLIL just before synthesis."""

import re

from kyberbench.harness.netlist.rtlil import Design
from kyberbench.harness.netlist.rtlil_values import digits, plain_name, quoted, string, vector

MODULE_TAG = "module:"


def tag_modules(rtlil: str) -> str:
    """Names each cell's module in its `src` attribute, which most of Yosys's passes carry on."""
    design = Design(rtlil)
    for module in design.modules:
        tag = quoted(MODULE_TAG + re.sub(r'["\\|]', "_", plain_name(module.name)))
        for item in module.items:
            if item.kind in ("process", "memory") or (item.kind == "cell" and item.type[0] == "$"):
                item.attributes["src"] = tag
    return design.text


def honour_no_rw_check(rtlil: str) -> str:
    """Leaves a read undefined when it meets a write, in memories marked `no_rw_check`.

    Yosys heeds the attribute only while it builds a clocked read port, as it does for Verilog.
    Amaranth's ports come ready built, and would get logic that returns the old word.
    """
    design = Design(rtlil)
    for module in (module for module in design.modules if "no_rw_check" in module.text):
        memories = (item for item in module.items if item.kind == "memory")
        unchecked = {each.name for each in memories if each.attributes.get("no_rw_check") == "1"}
        for port in (cell for cell in module.cells if cell.type == "$memrd_v2"):
            if string(port.parameters["MEMID"]) in unchecked and port.number("CLK_ENABLE"):
                if transparent := digits(port.parameters["TRANSPARENCY_MASK"]):
                    opaque = transparent.translate(str.maketrans("01", "10"))
                    port.parameters["COLLISION_X_MASK"] = vector(opaque)
    return design.text
