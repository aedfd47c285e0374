"""A dual-port block RAM, with what both families' blocks do when two accesses meet.

Each byte has a ninth bit, which only ports of 9 bits or more reach. A read that meets the other
port's write is undefined in the bytes that are written, unless that port shares its old data. Two
writes of different data to one place leave it undefined.
"""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

from kyberbench.harness.netlist.circuit import Bus, Circuit, constant
from kyberbench.harness.targets.fpga.mapped_cell import MappedCell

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


class Read(NamedTuple):
    """What a port's output latches take at the next edge, if `enable`: data bits, then parity."""

    word: Bus
    enable: int


class _Lane(NamedTuple):
    """A byte or a narrower word. Its `address` counts such lanes, and `bits` may have a ninth."""

    address: Bus
    width: int
    bits: Bus
    enable: int


def block_ram(
    cell: MappedCell, ports: tuple[RamPort, RamPort], contents: int, parity_contents: int
) -> list[Read]:
    circuit, size = cell.circuit, 1 << len(ports[0].address)
    data, parity = circuit.memory(size, contents), circuit.memory(size // 8, parity_contents)
    name = re.sub(r"^(?:core\.)*|(?:\.\d+)+$", "", cell.name)
    read_clash = circuit.undefined_source(f"a read that meets a write in `{name}`")
    write_clash = circuit.undefined_source(f"two writes that meet in `{name}`")
    writes = [_written_lanes(circuit, port) for port in ports]

    for own, other in (writes, writes[::-1]):
        for lane in own:
            agreed = _after(circuit, lane, other)
            differs = circuit.invert(circuit.equal(agreed, lane.bits))
            bits = circuit.spoil(lane.bits, circuit.all_of(differs, lane.enable), write_clash)
            circuit.write(data, lane.address, bits[: lane.width], lane.enable)
            if len(bits) > lane.width:
                circuit.write(parity, lane.address, bits[lane.width :], lane.enable)

    reads = []
    for port, own, other_port, other in zip(ports, writes, ports[::-1], writes[::-1], strict=True):
        lanes = []
        for address, width in _lanes(port.address, port.read_bits):
            ninth = circuit.read(parity, address, 1) if width == 8 else []
            lane = _Lane(address, width, [*circuit.read(data, address, width), *ninth], 1)
            bits = _after(circuit, lane, own) if port.on_write == "new" else lane.bits
            if not other_port.shares_old_data:
                meets = circuit.any_of(*(_overlaps(circuit, lane, each) for each in other))
                bits = circuit.spoil(bits, circuit.all_of(meets, port.enable), read_clash)
            lanes.append(bits)
        word = [net for bits in lanes for net in bits[:8]] + [net for b in lanes for net in b[8:]]
        holds = circuit.any_of(*(lane.enable for lane in own)) if port.on_write == "hold" else 0
        reads.append(Read(word, circuit.all_of(port.enable, circuit.invert(holds))))
    return reads


def _lanes(address: Bus, bits: int) -> list[tuple[Bus, int]]:
    """The address and the width of each lane of a word."""
    word, count = address[bits.bit_length() - 1 :], -(-bits // 8)
    return [([*constant(n, count.bit_length() - 1), *word], min(bits, 8)) for n in range(count)]


def _written_lanes(circuit: Circuit, port: RamPort) -> list[_Lane]:
    lanes = []
    for number, (address, width) in enumerate(_lanes(port.address, len(port.data))):
        bits = [*port.data[8 * number :][:width], *port.parity[number : number + 1]]
        if enable := circuit.all_of(port.enable, port.write[number]):
            lanes.append(_Lane(address, width, bits, enable))
    return lanes


def _overlaps(circuit: Circuit, lane: _Lane, write: _Lane) -> int:
    shared = min(len(lane.address), len(write.address))
    same = circuit.equal(lane.address[-shared:], write.address[-shared:])
    return circuit.all_of(same, write.enable)


def _after(circuit: Circuit, lane: _Lane, writes: list[_Lane]) -> Bus:
    """The lane's bits, with those that the writes reach replaced."""
    bits = list(lane.bits)
    for write in writes:
        if write.width == lane.width:
            bits = circuit.mux(_overlaps(circuit, lane, write), write.bits, bits)
            continue
        low = write.width.bit_length() - 1
        for position in range(lane.width):
            address = [*constant(position, lane.width.bit_length() - 1), *lane.address]
            reached = _overlaps(circuit, _Lane(address, 1, (), 1), write)
            new = circuit.select(address[:low], [[net] for net in write.bits[: write.width]])
            (bits[position],) = circuit.mux(reached, new, [bits[position]])
    return bits
