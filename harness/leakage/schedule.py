"""Orders a logic netlist into the tasks that simulator.h runs, each only after its inputs change.

A source is an input port, a register or a memory. Logic that depends on the same sources forms one
task, so the parts of a core that rest cost nothing.
"""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import reduce
from graphlib import CycleError, TopologicalSorter
from itertools import count, groupby
from operator import or_

from kyberbench.harness.leakage.logic import AndXor, LogicNetlist, Read, places_of_ones
from kyberbench.harness.leakage.rewrites import fuse_logic, isolate_registers
from kyberbench.harness.model.errors import InputError
from kyberbench.harness.netlist.cells import Bus
from kyberbench.harness.netlist.memory import value_of

# Starting a task costs as much as several operations, so small neighbours share one.
_FEWEST_NODES = 32
_BUNDLE = 4  # As in simulator.h.


class Kind(IntEnum):
    LOGIC, READ, PROBE, PROBE_WRITE, WRITE, REGISTER = range(6)


class Schedule:
    """`words` is the whole program. It rewrites the netlist that it is given.

    Each net has a slot. `inputs` and `outputs` give those of each port, and `source_of` the number
    of each input. `bits` lists the probed bits by number, each as its probe and its place there.
    """

    def __init__(self, netlist: LogicNetlist) -> None:
        fuse_logic(netlist)
        isolate_registers(netlist)
        self._netlist, registers = netlist, netlist.registers
        sources = [*netlist.inputs.values(), *(each.state for each in registers)]
        self.source_of = {name: number for number, name in enumerate(netlist.inputs)}
        self._first_memory = len(sources)
        # The sources that each net depends on, as the bits of a number.
        self._depends = defaultdict(
            int, {net: 1 << n for n, bus in enumerate(sources) for net in bus}
        )
        self._slot = defaultdict(count(2).__next__, {0: 0, 1: 1})
        self._tasks: list[tuple[int, list[int]]] = []

        self.inputs = {name: self._slots(bus) for name, bus in netlist.inputs.items()}
        first_slots = [self._slots(each.state)[0] for each in registers]
        high = sum(each.initial << at for each, at in zip(registers, first_slots, strict=True))
        state_slots = len(self._slot)
        self._add_logic()
        self.outputs = {name: self._slots(bus) for name, bus in netlist.outputs.items()}
        self.bits = [(each, n) for each in netlist.probes for n in range(len(each.nets))]
        first_bit = 0
        for _, nets, old in netlist.probes:
            self._add(Kind.PROBE_WRITE if old else Kind.PROBE, [first_bit, len(nets)], nets, old)
            first_bit += len(nets)
        for memory, port in netlist.writes:
            own = self._first_memory + memory
            head = [memory, own, len(port.address), len(port.data)]
            self._add(Kind.WRITE, head, port.address, port.data, port.enables, also=1 << own)
        for number, (each, slot) in enumerate(zip(registers, first_slots, strict=True)):
            head = [len(netlist.inputs) + number, slot, len(each.state)]
            self._add(Kind.REGISTER, head, each.following)
        words = array("I", [len(self.bits), len(self._slot), state_slots])
        self.words = words.tobytes() + _packed(high | 0b10, state_slots) + self._encode()

    def _add_logic(self) -> None:
        depends, netlist = self._depends, self._netlist
        logic = dict[int, AndXor | Read](netlist.logic)
        logic |= {net: read for read in netlist.reads for net in read.data}
        inputs = {n: node.address if isinstance(node, Read) else node for n, node in logic.items()}
        try:
            order = [net for net in TopologicalSorter(inputs).static_order() if net in logic]
        except CycleError as error:
            raise InputError("the core has a combinational loop") from error
        for net in order:
            node = logic[net]
            own = 1 << self._first_memory + node.memory if isinstance(node, Read) else 0
            depends[net] = self._sources(inputs[net]) | own
        # A node has all the sources of those that feed it, so this order is still a valid one.
        order.sort(key=depends.__getitem__)

        def read_of(net: int) -> Read | None:
            node = logic[net]
            return node if isinstance(node, Read) else None

        idle = [0, 0, 0, 0, *netlist.wires(1)]
        for read, nets in groupby(order, read_of):
            if read:
                head = [read.memory, len(read.address), len(read.data)]
                self._add(Kind.READ, head, read.address, read.data)
                continue
            for run in _joined(own for _, own in groupby(nets, depends.__getitem__)):
                nodes = _in_bundles([[*inputs[net], net] for net in run], idle)
                self._add(Kind.LOGIC, [len(nodes)], *nodes)

    def _add(self, kind: Kind, head: list[int], *buses: Bus, also: int = 0) -> None:
        """The task runs after a change in the sources of its buses, or in `also`."""
        nets = [net for bus in buses for net in bus]
        self._tasks.append((self._sources(nets) | also, [kind, *head, *self._slots(nets)]))

    def _sources(self, nets: Iterable[int]) -> int:
        return reduce(or_, map(self._depends.__getitem__, nets), 0)

    def _slots(self, bus: Bus) -> list[int]:
        return list(map(self._slot.__getitem__, bus))

    def _encode(self) -> bytes:
        """The memories, the tasks, and those that each source wakes."""
        words = array("I", [len(self._netlist.memories)])
        for memory in self._netlist.memories:
            words.extend([bits := memory.width * memory.size, memory.offset])
            words.frombytes(_packed(value_of(memory.contents), bits))
        woken = [Counter[int]() for _ in range(self._first_memory + len(self._netlist.memories))]
        for number, (sources, _) in enumerate(self._tasks):
            for source in places_of_ones(sources):
                woken[source][number // 32] |= 1 << number % 32
        pairs = [[word for pair in each.items() for word in pair] for each in woken]
        for lists in ([task for _, task in self._tasks], pairs):
            words.append(len(lists))
            for each in lists:
                words.extend([len(each), *each])
        return words.tobytes()


def _joined(tasks: Iterable[Iterable[int]]) -> Iterator[list[int]]:
    run: list[int] = []
    for nets in tasks:
        run += nets
        if len(run) >= _FEWEST_NODES:
            yield run
            run = []
    yield from filter(None, [run])


def _in_bundles(nodes: list[list[int]], idle: list[int]) -> list[list[int]]:
    """Reorders and pads them, so that no node reads another of the same bundle."""
    bundles, bundle_of = defaultdict[int, list[list[int]]](list), dict[int, int]()
    for *inputs, result in nodes:
        earliest = 1 + max(bundle_of.get(net, -1) for net in inputs)
        bundle_of[result] = next(n for n in count(earliest) if len(bundles[n]) < _BUNDLE)
        bundles[bundle_of[result]].append([*inputs, result])
    return [node for own in bundles.values() for node in [*own, *[idle] * (_BUNDLE - len(own))]]


def _packed(value: int, bits: int) -> bytes:
    return value.to_bytes(-(-bits // 32) * 4, "little")
