"""Renumbers memories whose first address is not zero, such as `reg [11:0] zetas[1:127]`.

CXXRTL copies the initial contents of such a memory to the wrong place, and past its end.
"""

from kyberbench.harness.netlist.rtlil import FlatModule, constant, signal_text


def start_memories_at_zero(module: FlatModule) -> None:
    for memory in [cell for cell in module.cells if cell.type == "$mem_v2"]:
        if offset := memory.number("OFFSET"):
            width, memory.parameters["OFFSET"] = memory.number("ABITS"), "0"
            first = constant(offset % 2**width, width)
            for port in ("RD_ADDR", "WR_ADDR"):
                bits = module.bits(memory.ports[port])
                addresses = (bits[start : start + width] for start in range(0, len(bits), width))
                moved = [bit for each in addresses for bit in module.binary("$sub", each, first)]
                memory.ports[port] = signal_text(moved)
