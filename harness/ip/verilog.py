"""An IP block as Verilog that can stand beside any other export."""

import re

from kyberbench.common.ip.block import KemIp
from kyberbench.harness.netlist.emit import emit, rtl_hash, to_verilog

_TOP = "kem"  # As in a measured row, so that the hashes can be compared.
_MODULE = re.compile(rf"^(module|  cell) \\{_TOP}(\.\S+)?(?=\s)", re.MULTILINE)
# Yosys writes each operand at its own width, and leaves it to the language to extend them. It also
# writes switches and comparisons as they are, though a case may be missing or a result constant.
_WAIVED = ("WIDTH", "CASEINCOMPLETE", "CASEOVERLAP", "UNSIGNED", "CMPCONST")
# Yosys declares a signal of no bits, though it never uses one, and Verilog has no such thing.
_EMPTY_WIRE = re.compile(r"^(?:  \(\*.*\n)*  wire \[-1:0\] .*\n", re.MULTILINE)


def ip_verilog(ip: KemIp, name: str) -> tuple[str, str]:
    """The text with the top module `name`, and the hash that this build's records have."""
    rtlil = emit(ip, name=_TOP)
    digest = rtl_hash(rtlil)

    def renamed(found: re.Match[str]) -> str:
        inner = f"_{digest[:8]}{found[2].replace('.', '__')}" if found[2] else ""
        return f"{found[1]} \\{name}{inner}"

    text = _EMPTY_WIRE.sub("", to_verilog(_MODULE.sub(renamed, rtlil), continuous=True))
    off, on = ("".join(f"/* verilator lint_{to} {x} */\n" for x in _WAIVED) for to in ("off", "on"))
    return off + text + on, digest
