"""Adds a scan port to a design, through which the host reads and flips every bit of its state.

While `scanning` is high the design stands still. Each cycle then shows one row of the state on
`scanned`, and stores it again XORed with `flips`. A row holds the word at the address `row` of
every RAM, and the next word of a chain through all the registers.
"""

from typing import NamedTuple

from kyberbench.harness.netlist.flat_module import FlatModule
from kyberbench.harness.netlist.memory import MEMORY, Memory, ReadPort, WritePort
from kyberbench.harness.netlist.rtlil import Cell
from kyberbench.harness.netlist.rtlil_values import Bit, constant, signal_text, wires_in
from kyberbench.harness.sim.structure import CLOCK

HOST = "scanning_main.cc"
CHAIN_BITS, ROW_BITS = 64, 32


class Band(NamedTuple):
    """Consecutive rows of a scan, of each of which the first `size` bytes hold state."""

    rows: int
    size: int


def add_scan_port(module: FlatModule) -> list[Band]:
    """The registers must be plain `$dff` cells, and the memories' reads asynchronous."""
    registers = [cell for cell in module.cells if cell.type == "$dff"]
    rams = {cell: module.memory(cell) for cell in module.cells if cell.type == MEMORY}
    chain_rows = sum(cell.number("WIDTH") for cell in registers) // CHAIN_BITS + 1
    parts: list[tuple[int, int, Cell | None]] = [(chain_rows, CHAIN_BITS, None)]
    parts += ((ram.size, ram.width, cell) for cell, ram in rams.items() if ram.writes)
    # With the deepest first, the parts that still have words are the start of each row.
    parts.sort(key=lambda part: -part[0])
    row_bits = 64 * (sum(width + 7 for _, width, _ in parts) // 64 + 1)
    # No wire of the design has such a name, since they all come from a submodule.
    scanning = module.add_port("input", "scanning", 1)
    row = module.add_port("input", "row", ROW_BITS)
    flips = module.add_port("input", "flips", row_bits)
    scanned = module.add_port("output", "scanned", row_bits)
    words: list[Bit] = []
    size_to_depth = {}
    for depth, width, cell in parts:
        own = flips[len(words) :][:width]
        if cell:
            words += _scan_ram(module, rams[cell], scanning, row, own)
            module.set_memory(cell, rams[cell])
        else:
            words += _chain(module, registers, scanning, own)
        words += "0" * (-width % 8)
        size_to_depth[depth] = len(words) // 8
    module.connect(scanned, words + ["0"] * (row_bits - len(words)))
    depths = sorted(size_to_depth)
    bands = [
        Band(depth - before, size_to_depth[depth])
        for before, depth in zip([0, *depths], depths, strict=False)
    ]
    return [*bands, Band(-depths[-1] % chain_rows, 0)]  # The chain must end where it began.


def _chain(
    module: FlatModule, registers: list[Cell], scanning: list[Bit], flips: list[Bit]
) -> list[Bit]:
    """Joins the registers into a ring of whole words, and gives the word that leaves it."""
    state = [bit for cell in registers for bit in module.bits(cell.ports["Q"])]
    width = CHAIN_BITS - len(state) % CHAIN_BITS
    padding = module.add_wire(width, init="0" * width)
    parameters = {"WIDTH": width, "CLK_POLARITY": 1}
    last = module.add_cell("$dff", parameters, CLK=[(CLOCK, 0)], D=padding, Q=padding)
    ring, state = [*registers, last], state + padding
    shifted = iter(state[CHAIN_BITS:] + module.binary("$xor", state[:CHAIN_BITS], flips))
    for cell in ring:
        following = module.bits(cell.ports["D"])
        if not wires_in(cell.ports["CLK"]):  # It never ticks.
            cell.ports["CLK"], following = CLOCK, module.bits(cell.ports["Q"])
        taken = [next(shifted) for _ in following]
        cell.parameters["CLK_POLARITY"] = "1"
        cell.ports["D"] = signal_text(module.mux(scanning, taken, following))
    return state[:CHAIN_BITS]


def _scan_ram(
    module: FlatModule, ram: Memory[Bit], scanning: list[Bit], row: list[Bit], flips: list[Bit]
) -> list[Bit]:
    """Stops the RAM's own writes during a scan, adds a port of each kind, and gives the word."""
    offset = constant(ram.offset % 2**ROW_BITS, ROW_BITS)
    address, word = module.binary("$add", row, offset, ram.address_bits), module.add_wire(ram.width)
    # Equal enables stay one signal, or the word would be written bit by bit.
    enables = dict.fromkeys(bit for port in ram.writes for bit in port.enables)
    held = {bit: module.mux(scanning, ["0"], [bit])[0] for bit in enables}
    for port in ram.writes:
        port.enables = [held[bit] for bit in port.enables]
    flipped = module.binary("$xor", word, flips)
    ram.reads.append(ReadPort(address, word))
    ram.writes.append(WritePort(address, flipped, scanning * ram.width, (CLOCK, 0)))
    return word
