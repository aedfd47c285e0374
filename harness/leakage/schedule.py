"""Orders a logic netlist into the tasks that parallel.cc runs, each only after its inputs change.

A source is an input port, a register or a memory. Logic that depends on the same sources forms one
task, so the parts of a core that rest cost nothing.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from enum import IntEnum
from functools import reduce
from graphlib import CycleError, TopologicalSorter
from itertools import count, groupby
from operator import or_

import numpy as np

from kyberbench.harness.leakage.logic import AndXor, LogicNetlist, Read
from kyberbench.harness.leakage.rewrites import fuse_logic, isolate_registers
from kyberbench.harness.model.errors import InputError
from kyberbench.harness.netlist.cells import Bus
from kyberbench.harness.netlist.memory import value_of


class Kind(IntEnum):
    LOGIC, READ, WRITE, REGISTER = range(4)


class Schedule:
    """`words` is the whole program, and `slots` the number of values that it needs.

    `inputs` and `outputs` give the slots of each port, and `source_of` the number of each input.
    `counted` names the slots whose toggles make a trace. The slots in `high` start at one.
    It rewrites the netlist that it is given.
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
        self._slot, self._fresh = {0: 0, 1: 1}, count(2)
        self._tasks: list[tuple[int, list[int]]] = []

        self.inputs = {name: self._slots(bus) for name, bus in netlist.inputs.items()}
        self.counted = [(each.name, self._slots(each.state)) for each in registers]
        self.counted += [(each.name, self._slots(each.changes)) for each in netlist.writes]
        self.high = [1] + [
            self._slot[net]
            for each in registers
            for place, net in enumerate(each.state)
            if each.initial >> place & 1
        ]
        self._add_logic()
        self.outputs = {name: self._slots(bus) for name, bus in netlist.outputs.items()}
        for _, memory, port, changes in netlist.writes:
            buses, own = (
                (port.address, port.data, port.enables, changes),
                self._first_memory + memory,
            )
            self._add(Kind.WRITE, [memory, own, len(port.address)], *buses, also=1 << own)
        for number, each in enumerate(registers, len(netlist.inputs)):
            self._add(Kind.REGISTER, [number, len(each.state)], each.following, each.state, reads=1)
        self.slots = next(self._fresh)
        self.words = self._encode(self._first_memory + len(netlist.memories))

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

        def task_of(net: int) -> tuple[int, Read | None]:
            node = logic[net]
            return depends[net], node if isinstance(node, Read) else None

        tasks = [(read, list(nets)) for (_, read), nets in groupby(order, task_of)]
        number_of = {net: number for number, (_, nets) in enumerate(tasks) for net in nets}
        outlasts = {n for net in order for n in inputs[net] if number_of.get(n) != number_of[net]}
        outlasts.update(netlist.ends())
        # A value that only its own task needs shares its slot with others, to spare the cache.
        scratch: list[int] = []
        for read, nets in tasks:
            if read:
                head = [read.memory, len(read.address)]
                self._add(Kind.READ, head, read.address, read.data, also=depends[nets[0]])
                continue
            passing = [net for net in nets if net not in outlasts]
            scratch += (next(self._fresh) for _ in passing[len(scratch) :])
            self._slot.update(zip(passing, scratch, strict=False))
            slots = [slot for net in nets for slot in self._slots([*inputs[net], net])]
            self._tasks.append((depends[nets[0]], [Kind.LOGIC, len(nets), *slots]))

    def _add(self, kind: Kind, head: list[int], *buses: Bus, also: int = 0, reads: int = 4) -> None:
        """The task runs after a change in the sources of its first `reads` buses, or in `also`."""
        sources = self._sources(net for bus in buses[:reads] for net in bus) | also
        self._tasks.append(
            (sources, [kind, *head, *(s for bus in buses for s in self._slots(bus))])
        )

    def _sources(self, nets: Iterable[int]) -> int:
        return reduce(or_, map(self._depends.__getitem__, nets), 0)

    def _slots(self, bus: Bus) -> list[int]:
        for net in bus:
            if net not in self._slot:
                self._slot[net] = next(self._fresh)
        return [self._slot[net] for net in bus]

    def _encode(self, sources: int) -> bytes:
        words = array("I", [self.slots, len(self._netlist.memories)])
        for memory in self._netlist.memories:
            words.extend([memory.width, memory.size, memory.offset])
            size = -(-memory.width * memory.size // 32) * 4
            words.frombytes(value_of(memory.contents).to_bytes(size, "little"))
        words.append(len(self._tasks))
        for _, task in self._tasks:
            words.extend([len(task), *task])
        # For each source, a bit for each task that it wakes.
        size = sources // 8 + 1
        needs = np.frombuffer(
            b"".join(s.to_bytes(size, "little") for s, _ in self._tasks), np.uint8
        )
        wakes = np.unpackbits(needs.reshape(-1, size), axis=1, count=sources, bitorder="little").T
        wakes = np.pad(wakes, [(0, 0), (0, -len(self._tasks) % 64)])
        words.append(sources)
        return words.tobytes() + np.packbits(wakes, axis=1, bitorder="little").tobytes()
