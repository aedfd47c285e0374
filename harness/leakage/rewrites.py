"""Rewrites of a logic netlist that prepare it for the schedule, and change no trace."""

from collections import Counter

from kyberbench.harness.leakage.logic import LogicNetlist


def fuse_logic(netlist: LogicNetlist) -> None:
    """Folds an operation into its only reader, where that has constants in the right places."""
    logic, readers = netlist.logic, Counter(netlist.ends())
    readers.update(net for node in logic.values() for net in node)
    for net in list(logic):
        if not (node := logic.get(net)):
            continue
        is_xor = (node.a, node.d) == (1, 0)
        is_and = node.c == 0 and not is_xor
        for inner, other in [(node.b, node.c), (node.c, node.b)] if is_xor else []:
            if readers[inner] == 1 and inner in logic and logic[inner].d == 0:
                logic[net] = logic.pop(inner)._replace(d=other)
                break
        for inner, other in [(node.a, node.b), (node.b, node.a)] if is_and else []:
            if readers[inner] == 1 and inner in logic and logic[inner][::3] == (1, 0):
                logic[net] = logic.pop(inner)._replace(a=other, d=node.d)
                break


def isolate_registers(netlist: LogicNetlist) -> None:
    """Lets the registers be clocked one after another.

    No other register reads one directly, nor does an output, which must show the cycle's value.
    """
    state = {net for each in netlist.registers for net in each.state}

    def buffer(net: int) -> int:
        return netlist.add(1, net, 0, 0)

    netlist.outputs = {name: list(map(buffer, bus)) for name, bus in netlist.outputs.items()}
    netlist.registers = [
        each._replace(following=[buffer(net) if net in state else net for net in each.following])
        for each in netlist.registers
    ]
