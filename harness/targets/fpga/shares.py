"""Checks on a mapped netlist that synthesis has kept the shares of a secret apart.

The registers that `common/masking/shares.py` marks say which share they hold. Every other net
belongs to the shares of the nets that drive its cell.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from kyberbench.common.masking.shares import MIXES_ATTRIBUTE, SHARE_ATTRIBUTE, SHARES
from kyberbench.harness.targets.fpga.netlist import Netlist, bits

_LOGIC = ("LUT", "INV", "MUX", "CARRY4", "XORCY", "CCU2C", "PFUMX", "L6MUX21")
_FLIP_FLOPS = ("FD", "TRELLIS_FF")


class _Marked(NamedTuple):
    name: str
    share: int
    mixes: int


def share_faults(netlist: Netlist) -> Iterator[str]:
    """Each place where the shares meet otherwise than the design has declared."""
    marked: dict[int, _Marked] = {}
    for net, mark in _marks(netlist):
        if (other := marked.setdefault(net, mark)).share != mark.share:
            yield f"{other.name} and {mark.name} have become one register"
    if not marked:
        return
    driver = {net: name for name, cell in netlist.cells.items() for net in bits(cell, "output")}
    for net, mark in marked.items():
        if net in driver and not netlist.cells[driver[net]]["type"].startswith(_FLIP_FLOPS):
            yield f"{mark.name} is no longer a flip-flop of its own"

    shares = _shares_of_nets(netlist, marked)
    for name, cell in netlist.cells.items():
        inputs = set(bits(cell, "input"))
        if (
            cell["type"].startswith(_LOGIC)
            or len(set().union(*map(shares.__getitem__, inputs))) < 2
        ):
            continue
        allowed = max(
            (marked[net].mixes for net in bits(cell, "output") if net in marked), default=0
        )
        seen = Counter(share for net in _sources(netlist, driver, inputs) for share in shares[net])
        if max(seen.values()) > allowed:
            counts = " and ".join(f"{seen[share]} of share {share}" for share in SHARES)
            yield f"{netlist.cell_name(name)} depends on bits of both shares: {counts}"
    for name, port in netlist.ports.items():
        if any(len(shares[net]) > 1 for net in port["bits"]):
            yield f"the port {name} depends on both shares"


def _marks(netlist: Netlist) -> Iterator[tuple[int, _Marked]]:
    for name, wire in netlist.nets.items():
        attributes = wire["attributes"]
        if SHARE_ATTRIBUTE in attributes:
            share, mixes = (
                int(attributes.get(key, "0"), 2) for key in (SHARE_ATTRIBUTE, MIXES_ATTRIBUTE)
            )
            yield from (
                (net, _Marked(name, share, mixes)) for net in wire["bits"] if isinstance(net, int)
            )


def _shares_of_nets(netlist: Netlist, marked: dict[int, _Marked]) -> dict[int, set[int]]:
    driven = defaultdict(list)
    for cell in netlist.cells.values():
        outputs = [net for net in bits(cell, "output") if net not in marked]
        for net in bits(cell, "input"):
            driven[net].append(outputs)
    shares: dict[int, set[int]] = defaultdict(set)
    for share in SHARES:
        reached = [net for net, mark in marked.items() if mark.share == share]
        while reached:
            if share not in shares[net := reached.pop()]:
                shares[net].add(share)
                reached += (output for outputs in driven[net] for output in outputs)
    return shares


def _sources(netlist: Netlist, driver: dict[int, str], nets: set[int]) -> Iterator[int]:
    """The outputs of registers and memories, and the inputs, whose logic drives these nets."""
    left, seen = list(nets), set(nets)
    while left:
        cell = netlist.cells.get(driver.get(net := left.pop(), ""))
        if cell and cell["type"].startswith(_LOGIC):
            left += (new := set(bits(cell, "input")) - seen)
            seen |= new
        else:
            yield net
