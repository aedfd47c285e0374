"""Renumbers memories whose first address is not zero, such as `reg [11:0] zetas[1:127]`.

CXXRTL copies the initial contents of such a memory to the wrong place, and past its end.
"""

from kyberbench.harness.netlist.flat_module import FlatModule
from kyberbench.harness.netlist.memory import MEMORY
from kyberbench.harness.netlist.rtlil_values import constant


def start_memories_at_zero(module: FlatModule) -> None:
    for cell in [cell for cell in module.cells if cell.type == MEMORY]:
        if (memory := module.memory(cell)).offset:
            first = constant(memory.offset % 2**memory.address_bits, memory.address_bits)
            for port in memory.reads + memory.writes:
                port.address = module.binary("$sub", port.address, first)
            memory.offset = 0
            module.set_memory(cell, memory)
