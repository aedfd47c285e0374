"""Backs each instance of a primitive with a synthesisable module."""

import re
from pathlib import Path

from kyberbench.harness.hdl.primitives.block_ram import block_ram
from kyberbench.harness.hdl.primitives.catalogue import CATALOGUE, instance
from kyberbench.harness.hdl.primitives.cells import Cell, used_primitives
from kyberbench.harness.hdl.primitives.lut_ram import lut_ram
from kyberbench.harness.netlist.emit import convert, rtl_hash
from kyberbench.harness.netlist.rtlil import Design
from kyberbench.harness.netlist.rtlil_values import identifier, plain_name, vector

PREFIX = "xilinx_"  # Starts the name of each model.
SOURCES = ("memory.v", "lut_ram.v")
# Every other input that is left open is low.
HIGH_WHEN_OPEN = ("CE", "REGCEAREGCE", "REGCEB")
CLOCK_INVERSION = re.compile(r"IS_(?:C|W?CLK\w*)_INVERTED")

# Yosys's DSP48E1 marks illegal modes with X and leaves two registers without an initial value.
# Resolving those here makes the simulator and synthesis agree.
SCRIPT = f"""\
read_verilog -defer +/xilinx/cells_sim.v {" ".join(SOURCES)}
read_verilog models.v
hierarchy -check
proc
flatten -wb -noscopeinfo
delete =* {PREFIX}* %d
opt -mux_undef {PREFIX}DSP*
setundef -zero -init {PREFIX}DSP*
opt -purge
setattr -unset src -unset hdlname
setattr -mod -unset src
rename -enumerate
write_rtlil -readable models.il
"""


def with_models(rtlil: str, *, timeout: float | None) -> str:
    """The same design, with a module for each setting of each primitive that it uses.

    Only the primitives' cells change. Raises `InputError` for a mode that has no model.
    """
    if not (used := used_primitives(rtlil)):
        return rtlil
    modules: dict[str, str] = {}
    files = {name: Path(__file__).with_name(name).read_text(encoding="utf-8") for name in SOURCES}
    design = Design(rtlil)
    for each in (each for each in design.cells if plain_name(each.type) in used):
        _check(cell := Cell.read(each))
        body, primitive = _body(cell, files), CATALOGUE[cell.type]
        name = f"{PREFIX}{cell.type}_{rtl_hash(body)[:12]}"
        modules[name] = f"module {name} ({primitive.port_list()});\n{body}endmodule\n"
        when_open = {
            port: vector("01"[port in HIGH_WHEN_OPEN] * width)
            for port, width in primitive.inputs.items()
        }
        each.type, each.parameters, each.ports = identifier(name), {}, when_open | cell.connections
    files["models.v"] = "".join(modules.values())
    models = Design(convert(files, SCRIPT, "models.il", timeout))
    models.banner = models.autoidx = ""
    return f"{design.text}\n{models.text}"


def _check(cell: Cell) -> None:
    for parameter in filter(CLOCK_INVERSION.fullmatch, cell.parameters):
        cell.require(parameter, 0)
    if cell.type == "DSP48E1":
        _check_dsp(cell)


def _check_dsp(cell: Cell) -> None:
    """Refuses what Yosys's model would ignore without a word."""
    for parameter in cell.parameters:
        if parameter.endswith("_INVERTED"):
            cell.require(parameter, 0)
        elif parameter in ("AREG", "BREG", "ACASCREG", "BCASCREG"):
            cell.require(parameter, 0, 1, 2)
        elif parameter.endswith("REG"):
            cell.require(parameter, 0, 1)
    cell.require("A_INPUT", "DIRECT", "CASCADE")
    cell.require("B_INPUT", "DIRECT", "CASCADE")
    cell.require("AUTORESET_PATDET", "NO_RESET")
    cell.require("USE_DPORT", "FALSE", "TRUE")
    cell.require("USE_MULT", "MULTIPLY", "DYNAMIC", "NONE")
    cell.require("USE_PATTERN_DETECT", "NO_PATDET", "PATDET")
    cell.require("USE_SIMD", "ONE48", "TWO24", "FOUR12")
    if cell.parameters["USE_PATTERN_DETECT"] == "PATDET":
        cell.require("SEL_MASK", "MASK")
        cell.require("SEL_PATTERN", "PATTERN")
    opmode = cell.constant("OPMODE")
    may_extend = opmode is None or opmode >> 4 == 0b100
    if may_extend and cell.constant("MULTSIGNIN") is None:
        raise cell.error("the 96-bit accumulator, through MULTSIGNIN, is not modelled")


def _body(cell: Cell, files: dict[str, str]) -> str:
    """The Verilog inside the cell's model. The files that it reads are added to `files`."""
    if cell.type.startswith("RAMB"):
        return block_ram(cell, files)
    if cell.type.startswith("RAM"):
        return lut_ram(cell)
    primitive = CATALOGUE[cell.type]
    ports = {port: port for port in primitive.outputs | primitive.inputs}
    return instance(cell.type, "model", cell.parameters, ports)
