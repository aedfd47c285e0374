"""A dual-port block RAM, with what both families' blocks do when two accesses meet.

Each byte has a ninth bit, which only ports of 9 bits or more reach. A read that meets the other
port's write is undefined in the bytes that are written, unless that port shares its old data. Two
writes of different data to one place leave it undefined.
"""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

from kyberbench.harness.netlist.cells import Bus
from kyberbench.harness.netlist.circuit import Circuit, constant
from kyberbench.harness.netlist.mapped import MappedCell

OnWrite = Literal["old", "new", "hold"]


@dataclass(frozen=True)
class RamPort:
    """`address` counts data bits, so a wide port ignores its lowest nets.

    `write` has an enable for each byte, or one for a narrower word. `on_write` is what the port's
    own output does meanwhile.
    """

    enable: int
    address: Bus
    read_bits: int
    write: Bus
    data: Bus
    parity: Bus
    on_write: OnWrite
    shares_old_data: bool = False


class _Piece(NamedTuple):
    """A byte or a narrower word. Its `address` counts such pieces, and `bits` may have a ninth."""

    address: Bus
    width: int
    bits: Bus
    enable: int


def block_ram(
    cell: MappedCell, ports: tuple[RamPort, RamPort], contents: int, parity_contents: int
) -> list[tuple[Bus, int]]:
    """The word that each port's output latches take, with its parity last, and their enable."""
    circuit, size = cell.circuit, 1 << len(ports[0].address)
    data, parity = circuit.memory(size, contents), circuit.memory(size // 8, parity_contents)
    name = re.sub(r"^(?:core\.)*|(?:\.\d+)+$", "", cell.name)
    read_clash = circuit.undefined_source(f"a read that meets a write in `{name}`")
    write_clash = circuit.undefined_source(f"two writes that meet in `{name}`")
    writes = [_written_pieces(circuit, port) for port in ports]

    for own, other in (writes, writes[::-1]):
        for piece in own:
            agreed = _after(circuit, piece, other)
            differs = circuit.invert(circuit.equal(agreed, piece.bits))
            stored = circuit.spoil(piece.bits, circuit.all_of(differs, piece.enable), write_clash)
            circuit.write(data, piece.address, stored[: piece.width], piece.enable)
            if len(stored) > piece.width:
                circuit.write(parity, piece.address, stored[piece.width :], piece.enable)

    reads: list[tuple[Bus, int]] = []
    for port, own, other_port, other in zip(ports, writes, ports[::-1], writes[::-1], strict=True):
        pieces = []
        for address, width in _pieces(port.address, port.read_bits):
            ninth = circuit.read(parity, address, 1) if width == 8 else []
            piece = _Piece(address, width, [*circuit.read(data, address, width), *ninth], 1)
            bits = _after(circuit, piece, own) if port.on_write == "new" else piece.bits
            if not other_port.shares_old_data:
                meets = circuit.any_of(*(_overlaps(circuit, piece, each) for each in other))
                bits = circuit.spoil(bits, circuit.all_of(meets, port.enable), read_clash)
            pieces.append(bits)
        word = [net for bits in pieces for net in bits[:8]] + [net for b in pieces for net in b[8:]]
        holds = circuit.any_of(*(piece.enable for piece in own)) if port.on_write == "hold" else 0
        reads.append((word, circuit.all_of(port.enable, circuit.invert(holds))))
    return reads


def _pieces(address: Bus, bits: int) -> list[tuple[Bus, int]]:
    """The address and the width of each piece of a word."""
    word, count = address[bits.bit_length() - 1 :], -(-bits // 8)
    return [([*constant(n, count.bit_length() - 1), *word], min(bits, 8)) for n in range(count)]


def _written_pieces(circuit: Circuit, port: RamPort) -> list[_Piece]:
    pieces = []
    for number, (address, width) in enumerate(_pieces(port.address, len(port.data))):
        bits = [*port.data[8 * number :][:width], *port.parity[number : number + 1]]
        if enable := circuit.all_of(port.enable, port.write[number]):
            pieces.append(_Piece(address, width, bits, enable))
    return pieces


def _overlaps(circuit: Circuit, piece: _Piece, write: _Piece) -> int:
    shared = min(len(piece.address), len(write.address))
    same = circuit.equal(piece.address[-shared:], write.address[-shared:])
    return circuit.all_of(same, write.enable)


def _after(circuit: Circuit, piece: _Piece, writes: list[_Piece]) -> Bus:
    """The piece's bits, with those that the writes reach replaced."""
    bits = list(piece.bits)
    for write in writes:
        if write.width == piece.width:
            bits = circuit.mux(_overlaps(circuit, piece, write), write.bits, bits)
            continue
        low = write.width.bit_length() - 1
        for position in range(piece.width):
            address = [*constant(position, piece.width.bit_length() - 1), *piece.address]
            reached = _overlaps(circuit, _Piece(address, 1, (), 1), write)
            new = circuit.select(address[:low], [[net] for net in write.bits[: write.width]])
            (bits[position],) = circuit.mux(reached, new, [bits[position]])
    return bits
