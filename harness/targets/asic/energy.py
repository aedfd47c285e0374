"""What one transition of each net costs, in picojoules, and what leaks meanwhile."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from math import fsum
from statistics import fmean

from kyberbench.harness.targets.asic.cells import CellNetlist
from kyberbench.harness.targets.asic.liberty import truth_table, variables
from kyberbench.harness.targets.asic.library import EDGES, Arc
from kyberbench.harness.targets.asic.timing import Timing

Ties = tuple[tuple[str, int], ...]  # The pins of a cell that are tied to a constant.


def transition_energies(cells: CellNetlist, timing: Timing) -> dict[int, float]:
    """Half of C V^2, and the internal energy of each pin on the net. Rise and fall are averaged.

    Simulation does not tell which input made an output change, so each counts alike.
    """
    half_squared = cells.library.voltage**2 / 2
    energies = defaultdict(float, {n: fmean(c) * half_squared for n, c in cells.loads.items()})

    @cache
    def weighted_arcs(cell: str, pin: str, ties: Ties) -> list[tuple[float, Arc]]:
        """A library may give the energy of each supply pin apart, and those add up."""
        arcs = cells.library.cell(cell).pins[pin].power
        supplies = dict.fromkeys(arc.supply for arc in arcs)
        parts = ([arc for arc in arcs if arc.supply == supply] for supply in supplies)
        return [pair for part in parts for pair in _weighted(part, ties)]

    for instance in cells.instances:
        ties = tuple((pin, net) for pin, net in instance.inputs.items() if net < 2)
        for pin, net in (instance.inputs | instance.outputs).items():
            is_output = pin in instance.outputs
            load = fmean(cells.loads[net]) * is_output
            for weight, arc in weighted_arcs(instance.type, pin, ties):
                cause = instance.inputs.get(arc.related, 0) if is_output else net
                slope = fmean(timing.transitions[cause])
                for edge in EDGES:
                    if table := arc.tables.get(f"{edge}_power") or arc.tables.get("power"):
                        energies[net] += weight * table(slope, load) / 2
    return {net: max(energy, 0) for net, energy in energies.items() if net > 1}


def leakage_mw(cells: CellNetlist) -> float:
    return fsum(instance.cell.leakage for instance in cells.instances)


def _weighted(arcs: Sequence[Arc], ties: Ties) -> list[tuple[float, Arc]]:
    """Equal shares for the related pins that can move, split by the chance of each condition."""
    by_pin: dict[str, list[Arc]] = defaultdict(list)
    for arc in arcs:
        if arc.related not in dict(ties):
            by_pin[arc.related].append(arc)
    weighted = []
    for own in by_pin.values():
        chances = [_chance(arc.when, ties) if arc.when else 0 for arc in own]
        if not any(chances):
            chances = [not arc.when for arc in own]
        total = sum(chances) * len(by_pin)
        weighted += [(p / total, arc) for p, arc in zip(chances, own, strict=True) if p]
    return weighted


def _chance(condition: str, ties: Ties) -> float:
    """With each pin that is not tied high half of the time."""
    names, table = variables(condition), truth_table(condition)
    fixed = [(names.index(pin), level) for pin, level in ties if pin in names]
    rows = [n for n in range(1 << len(names)) if all(n >> at & 1 == x for at, x in fixed)]
    return fmean(table >> row & 1 for row in rows)
