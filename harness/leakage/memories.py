"""Adds a memory to a logic netlist, with a probe on each of its ports."""

from kyberbench.harness.leakage.logic import LogicNetlist, Probe, Read, Register, Write
from kyberbench.harness.netlist.cells import Bus
from kyberbench.harness.netlist.circuit import constant
from kyberbench.harness.netlist.memory import Memory, WritePort, value_of


def add_memory(netlist: LogicNetlist, name: str, memory: Memory[int]) -> None:
    number, width = len(netlist.memories), memory.width
    netlist.memories.append(memory)
    for write in memory.writes:
        netlist.writes.append(Write(number, write))
        netlist.reads.append(Read(number, write.address, old := netlist.wires(width)))
        bits = zip(write.enables, write.data, old, strict=True)
        written = [netlist.mux(on, [new], [held])[0] for on, new, held in bits]
        netlist.probes += [
            Probe(f"{name} (write address)", [*write.address, *dict.fromkeys(write.enables)]),
            Probe(f"{name} (write port)", write.data),
            Probe(f"{name} (contents)", written, old),
        ]
    for read in memory.reads:
        word = netlist.wires(width) if read.register else read.data
        netlist.reads.append(Read(number, read.address, word))
        if register := read.register:
            for other in register.transparent_for:
                word = _forwarded(netlist, word, read.address, memory.writes[other])
            enable, reset = register.enable, register.reset
            if register.reset_needs_enable:
                reset = netlist.add(reset, enable, 0, 0)
            reset_word = constant(value_of(register.reset_value), width)
            following = netlist.mux(reset, reset_word, netlist.mux(enable, word, read.data))
            initial = value_of(register.initial_value)
            netlist.registers.append(Register(following, read.data, initial))
            netlist.probes += [
                Probe(f"{name} (read address)", [*read.address, enable]),
                Probe(f"{name} (read port)", read.data),
            ]


def probe_unclocked_reads(netlist: LogicNetlist, names: list[str]) -> None:
    """HDL's `if (enable) q <= memory[address]` is a clocked port, which shows only `q`."""
    state = {net for each in netlist.registers for net in each.state}
    is_used = {net for bus in netlist.outputs.values() for net in bus}
    for node in netlist.logic.values():
        is_enable = node.d in (node.b, node.c) and (node.b in state or node.c in state)
        is_used.update([node.a] if is_enable else node)
    for name, memory in zip(names, netlist.memories, strict=True):
        for read in memory.reads:
            if memory.writes and not read.register:  # A table that is never written is logic.
                netlist.probes += [
                    Probe(f"{name} (read address)", read.address),
                    Probe(f"{name} (read port)", [net * (net in is_used) for net in read.data]),
                ]


def _forwarded(netlist: LogicNetlist, word: Bus, address: Bus, write: WritePort[int]) -> Bus:
    """The word, with the bits that this port writes to its address in the same cycle."""
    same = 1
    for own, other in zip(address, write.address, strict=True):
        same = netlist.add(same, own, other, same)
    bits = zip(write.enables, write.data, word, strict=True)
    return [netlist.add(netlist.add(same, on, 0, 0), new, old, old) for on, new, old in bits]
