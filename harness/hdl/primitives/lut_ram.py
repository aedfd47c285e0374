"""Wires a LUT RAM primitive to lut_ram.v.

Yosys's own models hold the bits in a register, which other families would build from flip-flops.
"""

from kyberbench.harness.hdl.primitives.catalogue import (
    CATALOGUE,
    Parameter,
    concatenation,
    instance,
)
from kyberbench.harness.hdl.primitives.cells import Cell


def lut_ram(cell: Cell) -> str:
    """The Verilog inside the cell's model: a memory for each output, as in the slice."""
    outputs = CATALOGUE[cell.type].outputs
    return "".join(_memory(cell, output, width) for output, width in outputs.items())


def lut_ram_ports(kind: str, output: str) -> tuple[str, str, str, str]:
    """The names of an output's initial value, write data, write address and read address."""
    if kind.endswith("M"):
        return f"INIT_{output[-1]}", f"DI{output[-1]}", "ADDRD", f"ADDR{output[-1]}"
    return "INIT", "D", "A", "DPRA" if output == "DPO" else "A"


def _memory(cell: Cell, output: str, width: int) -> str:
    init, data, write, read = lut_ram_ports(cell.type, output)
    # An address is either one bus or a pin for each bit.
    inputs = CATALOGUE[cell.type].inputs
    pins = {bus: [pin for pin in inputs if pin.rstrip("0123456") == bus] for bus in (write, read)}
    parameters: dict[str, Parameter] = {
        "WIDTH": width,
        "ADDRESS_BITS": sum(inputs[pin] for pin in pins[write]),
        "INIT": cell.parameters[init],
    }
    ports = {
        "clock": "WCLK",
        "write": "WE",
        "write_address": concatenation(pins[write]),
        "write_data": data,
        "read_address": concatenation(pins[read]),
        "read_data": output,
    }
    return instance("kyberbench_lut_ram", f"ram_{output}", parameters, ports)
