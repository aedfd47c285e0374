"""Static timing from the library's delay tables, with an ideal clock.

Paths start at flip-flops, and at time zero at inputs and macros. They end at flip-flops, with
their setup or recovery time, and at outputs and macros. No path goes through an asynchronous set
or reset: the gate refuses a core in which data drives one.
"""

from collections import defaultdict
from collections.abc import Iterator
from graphlib import TopologicalSorter

from kyberbench.harness.targets.asic.cells import CellNetlist, Instance
from kyberbench.harness.targets.asic.library import EDGES, Arc

RISE, FALL = 0, 1
_BEFORE_THE_EDGE = ("setup_rising", "recovery_rising")


class Timing:
    """`arrivals` and `transitions` hold each net's latest and slowest rise and fall."""

    def __init__(self, cells: CellNetlist) -> None:
        self._cells = cells
        self.arrivals = defaultdict[int, tuple[float, float]](lambda: (0.0, 0.0))
        self.transitions = self.arrivals.copy()
        drivers = {
            net: (each, pin) for each in cells.instances for pin, net in each.outputs.items()
        }
        feeding = {
            net: () if each.cell.flip_flop else [n for n in each.inputs.values() if n in drivers]
            for net, (each, _) in drivers.items()
        }
        for net in TopologicalSorter(feeding).static_order():
            self._propagate(net, *drivers[net])

    def _propagate(self, net: int, instance: Instance, pin: str) -> None:
        load, arrival, transition = self._cells.loads[net], [0.0, 0.0], [0.0, 0.0]
        for arc in instance.cell.pins[pin].timing:
            source = instance.inputs.get(arc.related, 0)
            if source < 2 or arc.kind in ("clear", "preset"):
                continue
            started, slope = self.arrivals[source], self.transitions[source]
            for edge, name in enumerate(EDGES):
                delay, result = arc.tables.get(f"cell_{name}"), arc.tables.get(f"{name}_transition")
                if not delay or not result:
                    continue
                for cause in _causes(arc, edge):
                    time = started[cause] + delay(slope[cause], load[edge])
                    arrival[edge] = max(arrival[edge], time)
                    transition[edge] = max(transition[edge], result(slope[cause], load[edge]))
        self.arrivals[net] = arrival[RISE], arrival[FALL]
        self.transitions[net] = transition[RISE], transition[FALL]

    @property
    def period_ns(self) -> float:
        return max(self._path_ends(), default=0)

    def _path_ends(self) -> Iterator[float]:
        cells = self._cells
        ends = [net for port in cells.netlist.ports.values() for net in port]
        ends += (net for macro in cells.macros for net in macro.nets("input"))
        yield from (max(self.arrivals[net]) for net in ends)
        for instance in (each for each in cells.instances if each.cell.flip_flop):
            for pin, net in instance.inputs.items():
                for arc in instance.cell.pins[pin].timing:
                    for edge, name in enumerate(EDGES if arc.kind in _BEFORE_THE_EDGE else ()):
                        if net > 1 and (setup := arc.tables.get(f"{name}_constraint")):
                            yield self.arrivals[net][edge] + setup(0, self.transitions[net][edge])


def _causes(arc: Arc, edge: int) -> tuple[int, ...]:
    """The edges of the related pin that can give this edge."""
    if arc.kind == "rising_edge":
        return (RISE,)
    return {"positive_unate": (edge,), "negative_unate": (1 - edge,)}.get(arc.sense, (RISE, FALL))
