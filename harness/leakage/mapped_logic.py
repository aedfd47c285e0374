"""Turns a mapped core into a logic netlist, which can be simulated for many copies at once."""

from collections import defaultdict
from itertools import count

from kyberbench.harness.leakage.logic import LogicNetlist, Probe, Read, Register, Write
from kyberbench.harness.leakage.mapped_core import MappedCore
from kyberbench.harness.leakage.tables import Tables
from kyberbench.harness.netlist.cells import Bus
from kyberbench.harness.netlist.circuit import Kind, Node
from kyberbench.harness.netlist.memory import Memory, WritePort

_ADDRESS_END = 32  # A `Circuit`'s write has its enable and its address before this input.


def mapped_logic(core: MappedCore, probes: list[Probe]) -> LogicNetlist:
    """Inputs, registers and the words that are read keep their nets."""
    circuit = core.circuit
    netlist = LogicNetlist(count(circuit.wires(0).start), core.inputs, {}, probes=probes)
    outputs = (core.source(net) for bus in circuit.outputs.values() for net in bus)
    live = core.reached([*outputs, *core.written(), *(n for each in probes for n in each.nets)])
    tables, built = Tables(netlist), {0: 0, 1: 1}

    def nets(bus: Bus) -> list[int]:
        return [built.get(core.source(net), 0) for net in bus]

    for net in core.in_order(live, built):
        node = core.node_of.get(net)
        if node and node.kind is Kind.LUT:
            built[net] = tables.net(node.setting, nets(node.inputs))
        elif node and node.kind is Kind.PRODUCT:
            factors, half = nets(node.inputs), len(node.inputs) // 2
            width = net + 1 - node.outputs.start
            built[net] = tables.product(factors[:half], factors[half:], width)[-1]
        elif node and node.kind is Kind.READ:
            address = nets(node.inputs[len(node.outputs).bit_length() - 1 :])
            netlist.reads.append(Read(node.setting, address, node.outputs))
            built.update(zip(node.outputs, node.outputs, strict=True))
        else:
            built[net] = net

    by_signal = defaultdict[str, list[Node]](list)
    for net in live:
        if core.kind(net) is Kind.REGISTER:
            by_signal[core.name(net)[0]].append(core.node_of[net])
    for _, nodes in sorted(by_signal.items()):
        following = [tables.net(node.setting, nets(node.inputs)) for node in nodes]
        initial = sum(node.initial << place for place, node in enumerate(nodes))
        netlist.registers.append(Register(following, [node.outputs[0] for node in nodes], initial))
    for words, contents in circuit.memories:
        netlist.memories.append(Memory(1, 64 * words, 0, 0, f"{contents:b}"[::-1]))
    for node, _ in core.writes:
        (enable, *place), data = nets(node.inputs[:_ADDRESS_END]), nets(node.inputs[_ADDRESS_END:])
        address = place[len(data).bit_length() - 1 :]
        while address and not address[-1]:
            address.pop()
        port = WritePort(address, data, [enable] * len(data), clock=0)
        netlist.writes.append(Write(node.setting % 2**32, port))
    netlist.outputs = {name: nets(bus) for name, bus in circuit.outputs.items()}
    return netlist
