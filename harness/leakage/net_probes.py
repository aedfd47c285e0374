"""Puts a probe on every net of a mapped core: finds what each one sees, and gives it a name."""

from collections import defaultdict, deque
from collections.abc import Callable
from functools import reduce
from operator import or_
from typing import NamedTuple

from kyberbench.harness.leakage.cones import Cones
from kyberbench.harness.leakage.logic import Probe
from kyberbench.harness.leakage.mapped_core import MappedCore
from kyberbench.harness.leakage.mapped_logic import mapped_logic
from kyberbench.harness.leakage.schedule import Schedule
from kyberbench.harness.netlist.cells import Bus
from kyberbench.harness.netlist.circuit import Kind


class _End(NamedTuple):
    """A register, a write port or an output, with its usual name first, and its nets."""

    names: list[str]
    nets: Bus


class ProbedNetlist(NamedTuple):
    """`bit_names` has the signal of each probed bit, and its place there."""

    schedule: Schedule
    cones: Cones
    bit_names: list[tuple[str, int]]


def probe_every_net(core: MappedCore, is_public: Callable[[str], bool]) -> ProbedNetlist:
    """A net sees the inputs and registers behind it, and each word that is read without a clock.

    Public signals are in no cone, and logic that feeds nothing else has no probe.
    """
    live = core.reached([*core.wires(), *core.written()])
    registers = [net for net in live if core.kind(net) is Kind.REGISTER]
    # A DSP has logic between its own registers. What is inside a memory is only its model.
    inner = [n for net in registers if not core.is_inside_memory(net) for n in core.pins(net)]
    ends = [_End(core.aliases(net), core.pins(net)) for net in registers]
    for node, cell in core.writes:
        ends.append(_End([f"{core.cell_name(cell)} (write port)"], core.sources(node.inputs)))
    ends += (_End([name], core.sources(bus)) for name, bus in core.circuit.outputs.items())
    feeds, feeds_public = (
        _nearest_ends(core, [end for end in ends if any(map(is_public, end.names)) == public])
        for public in (False, True)
    )
    probed = [net for net in dict.fromkeys([*core.wires(), *inner]) if net > 1]
    probed = [net for net in probed if net in feeds or net not in feeds_public]

    probes = _signals_behind(core, probed, is_public)
    bits = [net for probe in probes for net in probe.nets]
    number_of, cones = {net: n for n, net in enumerate(bits)}, {0: 0, 1: 0}
    for net in core.in_order(probed, cones):
        own = 1 << number_of[net] if net in number_of else 0
        cones[net] = reduce(or_, map(cones.__getitem__, core.behind(net)), own)

    def name_of(net: int) -> str:
        is_own = net not in feeds or (net in number_of and cones[net].bit_count() == 1)
        return core.name(net)[0] if is_own else feeds[net]

    probed.sort(key=lambda net: net not in number_of)  # A register names its cone itself.
    of_nets = ((cones[net], name_of(net)) for net in probed)
    schedule = Schedule(mapped_logic(core, probes))
    return ProbedNetlist(schedule, Cones(of_nets), list(map(core.name, bits)))


def _signals_behind(core: MappedCore, nets: Bus, is_public: Callable[[str], bool]) -> list[Probe]:
    by_signal, seen = defaultdict[str, list[int]](list), {0, 1}
    for net in core.in_order(nets, seen):
        seen.add(net)
        is_logic = core.kind(net) in (Kind.LUT, Kind.PRODUCT)
        if not is_logic and not any(map(is_public, core.aliases(net))):
            by_signal[core.name(net)[0]].append(net)
    return [Probe(*each) for each in sorted(by_signal.items())]


def _nearest_ends(core: MappedCore, ends: list[_End]) -> dict[int, str]:
    """For each net behind these ends, the name of the one that it reaches first."""
    waiting, names = (
        deque((net, end.names[0]) for end in ends for net in end.nets),
        dict[int, str](),
    )
    while waiting:
        net, name = waiting.popleft()
        if net not in names:
            names[net] = name
            waiting.extend((each, name) for each in core.behind(net))
    return names
