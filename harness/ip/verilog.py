"""An IP block as Verilog that can stand beside any other export."""

import re

from kyberbench.common.ip.block import KemIp
from kyberbench.harness.netlist.emit import emit, rtl_hash, to_verilog
from kyberbench.harness.netlist.rtlil import Design
from kyberbench.harness.netlist.rtlil_values import identifier, plain_name

_TOP = "kem"  # As in a measured row, so that the hashes can be compared.
# Yosys writes each operand at its own width, and leaves it to the language to extend them. It also
# writes switches and comparisons as they are, though a case may be missing or a result constant.
_WAIVED = ("WIDTH", "CASEINCOMPLETE", "CASEOVERLAP", "UNSIGNED", "CMPCONST")
# Yosys declares a signal of no bits, though it never uses one, and Verilog has no such thing.
_EMPTY_WIRE = re.compile(r"^(?:  \(\*.*\n)*  wire \[-1:0\] .*\n", re.MULTILINE)


def ip_verilog(ip: KemIp, name: str) -> tuple[str, str]:
    """The text with the top module `name`, and the hash that this build's records have."""
    rtlil = emit(ip, name=_TOP)
    digest, design = rtl_hash(rtlil), Design(rtlil)
    names = {identifier(_TOP): identifier(name)}
    for module in design.modules:
        if (path := plain_name(module.name).split("."))[0] == _TOP and path[1:]:
            names[module.name] = identifier("__".join([f"{name}_{digest[:8]}", *path[1:]]))
    design.rename_modules(names)
    text = _EMPTY_WIRE.sub("", to_verilog(design.text, continuous=True))
    off, on = ("".join(f"/* verilator lint_{to} {x} */\n" for x in _WAIVED) for to in ("off", "on"))
    return off + text + on, digest
