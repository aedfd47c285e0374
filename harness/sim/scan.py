"""Adds a scan port to a design, through which the host reads and flips every bit of its state.

While `scanning` is high the design stands still. Each cycle then shows one row of the state on
`scanned`, and stores it again XORed with `flips`. A row holds the word at the address `row` of
every RAM, and the next word of a chain through all the registers.
"""

from typing import NamedTuple

from kyberbench.harness.netlist.rtlil import (
    Bit,
    Cell,
    FlatModule,
    Wire,
    constant,
    signal_text,
    wire_bits,
)

HOST = "scanning_main.cc"
CHAIN_BITS, ROW_BITS = 64, 32
_READ_FLAGS = ("CLK_ENABLE", "CLK_POLARITY", "WIDE_CONTINUATION", "CE_OVER_SRST")


class Band(NamedTuple):
    """Consecutive rows of a scan, of each of which the first `size` bytes hold state."""

    rows: int
    size: int


def add_scan_port(module: FlatModule) -> list[Band]:
    """The registers must be plain `$dff` cells, and the memories' reads asynchronous."""
    registers = [cell for cell in module.cells if cell.type == "$dff"]
    rams = [cell for cell in module.cells if cell.type == "$mem_v2" and cell.number("WR_PORTS")]
    chain_rows = sum(cell.number("WIDTH") for cell in registers) // CHAIN_BITS + 1
    parts: list[tuple[int, int, Cell | None]] = [(chain_rows, CHAIN_BITS, None)]
    parts += ((ram.number("SIZE"), ram.number("WIDTH"), ram) for ram in rams)
    # With the deepest first, the parts that still have words are the start of each row.
    parts.sort(key=lambda part: -part[0])
    row_bits = 64 * (sum(width + 7 for _, width, _ in parts) // 64 + 1)
    scanning, row, flips, scanned = (
        _port(module, *port)
        for port in (
            ("input", "scanning", 1),
            ("input", "row", ROW_BITS),
            ("input", "flips", row_bits),
            ("output", "scanned", row_bits),
        )
    )
    words: list[Bit] = []
    size_to_depth = {}
    for depth, width, ram in parts:
        own = flips[len(words) :][:width]
        if ram:
            words += _scan_ram(module, ram, scanning, row, own)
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


def _port(module: FlatModule, direction: str, name: str, width: int) -> list[Bit]:
    """No wire of the design has such a name, since they all come from a submodule."""
    wire = f"\\{name}"
    declaration = f"width {width} {direction} {len(module.wires) + 1} {wire}"
    module.wires[wire] = Wire(width, declaration, {})
    return wire_bits(wire, width)


def _chain(
    module: FlatModule, registers: list[Cell], scanning: list[Bit], flips: list[Bit]
) -> list[Bit]:
    """Joins the registers into a ring of whole words, and gives the word that leaves it."""
    state = [bit for cell in registers for bit in module.bits(cell.ports["Q"])]
    width = CHAIN_BITS - len(state) % CHAIN_BITS
    padding = module.add_wire(width, init=f"{width}'{'0' * width}")
    parameters: dict[str, object] = {"WIDTH": width, "CLK_POLARITY": "1'1"}
    module.add_cell("$dff", parameters, CLK=wire_bits("\\clk", 1), D=padding, Q=padding)
    ring, state = [*registers, module.cells[-1]], state + padding
    shifted = iter(state[CHAIN_BITS:] + module.binary("$xor", state[:CHAIN_BITS], flips))
    for cell in ring:
        following = module.bits(cell.ports["D"])
        if not _ticks(module, cell.ports["CLK"]):
            cell.ports["CLK"], following = "\\clk", module.bits(cell.ports["Q"])
        taken = [next(shifted) for _ in following]
        cell.parameters["CLK_POLARITY"] = "1'1"
        cell.ports["D"] = signal_text(module.mux(scanning, taken, following))
    return state[:CHAIN_BITS]


def _ticks(module: FlatModule, clock: str) -> bool:
    return not isinstance(module.bits(clock)[0], str)


def _scan_ram(
    module: FlatModule, ram: Cell, scanning: list[Bit], row: list[Bit], flips: list[Bit]
) -> list[Bit]:
    """Stops the RAM's own writes during a scan, adds a port of each kind, and gives the word."""
    width, reads, writes = map(ram.number, ("WIDTH", "RD_PORTS", "WR_PORTS"))
    offset = constant(ram.number("OFFSET") % 2**ROW_BITS, ROW_BITS)
    address = module.binary("$add", row, offset, ram.number("ABITS"))
    word = module.add_wire(width)
    # Equal enables stay one signal, or the word would be written bit by bit.
    enables = module.bits(ram.ports["WR_EN"])
    held = {bit: module.mux(scanning, ["0"], [bit])[0] for bit in dict.fromkeys(enables)}
    ram.ports["WR_EN"] = signal_text([held[bit] for bit in enables])
    added: dict[str, list[Bit]] = {
        **{"RD_CLK": ["0"], "RD_EN": ["1"], "RD_ARST": ["0"], "RD_SRST": ["0"]},
        **{"RD_ADDR": address, "RD_DATA": word, "WR_CLK": wire_bits("\\clk", 1)},
        **{"WR_EN": scanning * width, "WR_ADDR": address},
        "WR_DATA": module.binary("$xor", word, flips),
    }
    for name, bits in added.items():
        ram.ports[name] = signal_text(module.bits(ram.ports[name]) + bits)

    def before(name: str, count: int) -> str:
        """A parameter's bits, the lowest first."""
        return "".join(map(str, module.bits(ram.parameters[name])))[:count]

    priorities = before("WR_PRIORITY_MASK", writes * writes)
    rows = (priorities[port * writes :][:writes] for port in range(writes + 1))
    flags = {
        **{f"RD_{name}": before(f"RD_{name}", reads) + "0" for name in _READ_FLAGS},
        **{f"RD_{name}_VALUE": "x" * width * (reads + 1) for name in ("ARST", "SRST", "INIT")},
        **{
            f"RD_{name}_MASK": "0" * (reads + 1) * (writes + 1)
            for name in ("TRANSPARENCY", "COLLISION_X")
        },
        **{
            f"WR_{name}": before(f"WR_{name}", writes) + bit
            for name, bit in (
                ("CLK_ENABLE", "1"),
                ("CLK_POLARITY", "1"),
                ("WIDE_CONTINUATION", "0"),
            )
        },
        "WR_PRIORITY_MASK": "".join(each.ljust(writes + 1, "0") for each in rows),
    }
    ram.parameters |= {name: f"{len(bits)}'{bits[::-1]}" for name, bits in flags.items()}
    ram.parameters |= {"RD_PORTS": str(reads + 1), "WR_PORTS": str(writes + 1)}
    return word
