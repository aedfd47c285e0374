"""Checks on a mapped netlist that synthesis has kept the shares of a secret apart.

The registers that `common/masking/shares.py` marks say which share they hold. Every other net
belongs to the shares of the nets that drive its cell.
"""

from collections.abc import Iterator
from typing import NamedTuple

from kyberbench.common.masking.shares import MIXES_ATTRIBUTE, SHARE_ATTRIBUTE, SHARES
from kyberbench.harness.netlist.cells import Cell
from kyberbench.harness.targets.fpga.netlist import FpgaNetlist

_LOGIC = ("LUT", "INV", "MUX", "CARRY4", "XORCY", "CCU2C", "PFUMX", "L6MUX21")
_FLIP_FLOPS = ("FD", "TRELLIS_FF")


class _Marked(NamedTuple):
    name: str
    share: int
    mixes: int


def share_faults(netlist: FpgaNetlist) -> Iterator[str]:
    """Each place where the shares meet otherwise than the design has declared."""
    marked: dict[int, _Marked] = {}
    for net, mark in _marks(netlist):
        if (other := marked.setdefault(net, mark)).share != mark.share:
            yield f"{other.name} and {mark.name} have become one register"
    if not marked:
        return
    for net, mark in marked.items():
        if net in netlist.drivers and not netlist.drivers[net].type.startswith(_FLIP_FLOPS):
            yield f"{mark.name} is no longer a flip-flop of its own"

    shares = [
        netlist.fanout((net for net, mark in marked.items() if mark.share == share), marked)
        for share in SHARES
    ]
    for name, cell in netlist.cells.items():
        if _is_logic(cell) or any(nets.isdisjoint(cell.nets("input")) for nets in shares):
            continue
        allowed = max(
            (marked[net].mixes for net in cell.nets("output") if net in marked), default=0
        )
        cone = netlist.cone(cell.nets("input"), _is_logic)
        seen = [len(cone & nets) for nets in shares]
        if max(seen) > allowed:
            counts = " and ".join(f"{seen[share]} of share {share}" for share in SHARES)
            yield f"{netlist.cell_name(name)} depends on bits of both shares: {counts}"
    for name, port in netlist.ports.items():
        if set(port).intersection(*shares):
            yield f"the port {name} depends on both shares"


def _is_logic(cell: Cell) -> bool:
    return cell.type.startswith(_LOGIC)


def _marks(netlist: FpgaNetlist) -> Iterator[tuple[int, _Marked]]:
    for name, nets, attributes, _ in netlist.wires_with(SHARE_ATTRIBUTE):
        share, mixes = (int(attributes.get(a, "0"), 2) for a in (SHARE_ATTRIBUTE, MIXES_ATTRIBUTE))
        yield from ((net, _Marked(name, share, mixes)) for net in nets if net > 1)
