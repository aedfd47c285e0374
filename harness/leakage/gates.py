"""Turns a core's RTL into gates of one kind, with its registers and memories as they were written.

A net is a number. The nets 0 and 1 are those constants.
"""

import gzip
import json
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from kyberbench.harness.hdl.primitives import with_models
from kyberbench.harness.model.errors import InputError
from kyberbench.harness.model.files import write_tool_input
from kyberbench.harness.netlist.emit import rtl_hash
from kyberbench.harness.netlist.rtlil_values import own_name
from kyberbench.harness.tools.cache_folder import cached_folder
from kyberbench.harness.tools.process import Deadline
from kyberbench.harness.tools.yowasp import YOSYS, run_yosys, tool_versions

TOP = "top"
NETLIST = "netlist.json.gz"
# No pass here merges or moves a register. Each is named after its signal before aliases appear.
_SCRIPT = f"""\
read_rtlil design.il; hierarchy -top {TOP}; proc -norom; delete t:$check t:$print
rename -wire t:$*dff*; setattr -unset src t:* t:$* %d; flatten -noscopeinfo
async2sync t:$adff t:$adffe t:$aldff t:$aldffe t:$dffsr t:$dffsre
dffunmap; memory_collect; opt_expr -mux_undef; setundef -zero -undriven -init -params; opt_clean
techmap -dont_map $dff; opt_expr; opt_merge t:$_*; opt_expr; opt_clean
write_json design.json
"""
_CELL_SUFFIX = re.compile(r"_?\$[a-z]*dff\w*")

Bus = Sequence[int]


class Gate(NamedTuple):
    """(a AND (b XOR c)) XOR d. With constants for some inputs, it is any gate or a multiplexer."""

    a: int
    b: int
    c: int
    d: int


_GATES: dict[str, Callable[..., Gate]] = {
    "$_BUF_": lambda A: Gate(1, A, 0, 0),
    "$_NOT_": lambda A: Gate(1, A, 1, 0),
    "$_XOR_": lambda A, B: Gate(1, A, B, 0),
    "$_XNOR_": lambda A, B: Gate(1, A, B, 1),
    "$_AND_": lambda A, B: Gate(A, B, 0, 0),
    "$_OR_": lambda A, B: Gate(A, B, 1, B),
    "$_MUX_": lambda A, B, S: Gate(S, A, B, A),
}


class Register(NamedTuple):
    """`state` takes `following` at each edge. One that `is_probe` only watches a port."""

    name: str
    following: Bus
    state: Bus
    initial: int = 0
    is_probe: bool = False


class Memory(NamedTuple):
    width: int
    depth: int
    first_address: int
    contents: int


class Read(NamedTuple):
    memory: int
    address: Bus
    data: Bus


class Write(NamedTuple):
    """Each bit of `changes` toggles whenever that bit of a stored word does."""

    name: str
    memory: int
    address: Bus
    data: Bus
    enables: Bus
    changes: Bus


@dataclass
class GateNetlist:
    inputs: dict[str, Bus] = field(default_factory=dict)
    outputs: dict[str, Bus] = field(default_factory=dict)
    gates: dict[int, Gate] = field(default_factory=dict)
    registers: list[Register] = field(default_factory=list)
    memories: list[Memory] = field(default_factory=list)
    reads: list[Read] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)


def gate_netlist(rtlil: str, deadline: Deadline) -> GateNetlist:
    """`rtlil` has the top module `TOP`."""

    def fill(folder: Path) -> None:
        write_tool_input(folder / "design.il", with_models(rtlil, timeout=deadline.left()))
        run_yosys(_SCRIPT, cwd=folder, log="yosys.log", timeout=deadline.left())
        (folder / NETLIST).write_bytes(gzip.compress((folder / "design.json").read_bytes(), 1))
        for source in folder.glob("design.*"):
            source.unlink()

    folder = cached_folder("sim", (rtl_hash(rtlil), tool_versions()[YOSYS]), fill, deadline.left)
    design = json.loads(gzip.decompress((folder / NETLIST).read_bytes()))
    return _Reader(design["modules"][TOP]).netlist


def _nets(bits: Sequence[int | str]) -> list[int]:
    return [bit if isinstance(bit, int) else int(bit == "1") for bit in bits]


def _number(digits: str) -> int:
    return int("0" + digits.replace("x", "0"), 2)


class _Reader:
    def __init__(self, module: dict[str, Any]) -> None:
        self.netlist = netlist = GateNetlist()
        wires = [(_nets(net["bits"]), net["attributes"]) for net in module["netnames"].values()]
        self._new_nets = count(max(max(nets, default=1) for nets, _ in wires) + 1)
        self._high_at_first = {
            net
            for nets, attributes in wires
            for net, digit in zip(nets, reversed(attributes.get("init", "")), strict=False)
            if digit == "1"
        }
        for name, port in module["ports"].items():
            side = netlist.inputs if port["direction"] == "input" else netlist.outputs
            side[name] = _nets(port["bits"])
        self._clock = netlist.inputs.pop("clk", None)
        self._unclocked: list[tuple[str, Bus, Bus]] = []
        for name, cell in module["cells"].items():
            self._add_cell(name, cell)
        self._probe_unclocked_reads()
        self._fuse()

    def _add_cell(self, name: str, cell: dict[str, Any]) -> None:
        kind, ports = cell["type"], {port: _nets(n) for port, n in cell["connections"].items()}
        if kind in _GATES:
            (output,) = ports.pop("Y")
            self.netlist.gates[output] = _GATES[kind](**{pin: n[0] for pin, n in ports.items()})
            return
        settings = {
            key: _number(text) for key, text in cell["parameters"].items() if key != "MEMID"
        }
        name = own_name("\\" + _CELL_SUFFIX.sub("", name)) or name
        if kind == "$mem_v2":
            self._add_memory(name, settings, ports)
            return
        never_ticks = ports.get("CLK") in ([0], [1])
        ticks = ports.get("CLK") == self._clock and settings.get("CLK_POLARITY")
        if kind == "$dff" and (ticks or never_ticks):
            initial = sum((net in self._high_at_first) << n for n, net in enumerate(ports["Q"]))
            following = ports["Q" if never_ticks else "D"]
            self.netlist.registers.append(Register(name, following, ports["Q"], initial))
        else:
            raise InputError(f"{name} can't be simulated; `kyberbench verify` says why")

    def _add_memory(self, name: str, settings: dict[str, int], ports: Mapping[str, Bus]) -> None:
        netlist, width, number = self.netlist, settings["WIDTH"], len(self.netlist.memories)
        netlist.memories.append(
            Memory(width, settings["SIZE"], settings["OFFSET"], settings["INIT"])
        )

        def port(key: str, n: int, bits: int) -> Bus:
            return ports[key][n * bits : (n + 1) * bits]

        writes = []
        for n in range(settings["WR_PORTS"]):
            address = port("WR_ADDR", n, settings["ABITS"])
            data, enables = port("WR_DATA", n, width), port("WR_EN", n, width)
            writes.append(
                Write(f"{name} (contents)", number, address, data, enables, self._bus(width))
            )
            self._probe(f"{name} (write port)", [*address, *data, *dict.fromkeys(enables)])
        netlist.writes += writes
        for n in range(settings["RD_PORTS"]):
            address, data = port("RD_ADDR", n, settings["ABITS"]), port("RD_DATA", n, width)
            if not settings["RD_CLK_ENABLE"] >> n & 1:
                netlist.reads.append(Read(number, address, data))
                if writes:  # Otherwise it is a table, which is logic.
                    self._unclocked.append((name, address, data))
                continue
            netlist.reads.append(Read(number, address, word := self._bus(width)))
            for place, write in enumerate(writes, n * len(writes)):
                if settings["RD_TRANSPARENCY_MASK"] >> place & 1:
                    word = self._forwarded(word, address, write)
            (enable,), (reset,) = port("RD_EN", n, 1), port("RD_SRST", n, 1)
            if settings["RD_CE_OVER_SRST"] >> n & 1:
                reset = self._gate(reset, enable, 0, 0)
            value = [settings["RD_SRST_VALUE"] >> n * width + bit & 1 for bit in range(width)]
            following = self._mux(reset, value, self._mux(enable, word, data))
            initial = settings["RD_INIT_VALUE"] >> n * width
            netlist.registers.append(Register(f"{name} (read port)", following, data, initial))
            self._probe(f"{name} (read address)", [*address, enable])

    def _probe_unclocked_reads(self) -> None:
        """HDL's `if (enable) q <= memory[address]` is a clocked port, which shows only `q`."""
        state = {net for each in self.netlist.registers for net in each.state}
        is_used = {net for bus in self.netlist.outputs.values() for net in bus}
        for gate in self.netlist.gates.values():
            is_enable = gate.d in (gate.b, gate.c) and (gate.b in state or gate.c in state)
            is_used.update([gate.a] if is_enable else gate)
        for name, address, data in self._unclocked:
            self._probe(f"{name} (read port)", [*address, *filter(is_used.__contains__, data)])

    def _forwarded(self, word: Bus, address: Bus, write: Write) -> Bus:
        """The word, with the bits that this port writes to its address in the same cycle."""
        same = 1
        for own, other in zip(address, write.address, strict=True):
            same = self._gate(same, own, other, same)
        bits = zip(write.enables, write.data, word, strict=True)
        return [
            self._gate(self._gate(same, enable, 0, 0), new, old, old) for enable, new, old in bits
        ]

    def _probe(self, name: str, nets: Bus) -> None:
        nets = [net for net in nets if net > 1]
        self.netlist.registers.append(Register(name, nets, self._bus(len(nets)), is_probe=True))

    def _bus(self, width: int) -> Bus:
        return [next(self._new_nets) for _ in range(width)]

    def _gate(self, *inputs: int) -> int:
        self.netlist.gates[net := next(self._new_nets)] = Gate(*inputs)
        return net

    def _mux(self, select: int, high: Bus, low: Bus) -> Bus:
        if select <= 1:
            return high if select else low
        return [self._gate(select, one, zero, zero) for one, zero in zip(high, low, strict=True)]

    def _fuse(self) -> None:
        """Folds a gate into its only reader, where that has constants in the right places."""
        netlist, gates = self.netlist, self.netlist.gates
        readers = Counter(net for gate in gates.values() for net in gate)
        for bus in (
            *netlist.outputs.values(),
            *(each.following for each in netlist.registers),
            *(each.address for each in netlist.reads),
            *([*each.address, *each.data, *each.enables] for each in netlist.writes),
        ):
            readers.update(bus)
        for net in list(gates):
            if not (gate := gates.get(net)):
                continue
            is_xor, is_and = (gate.a, gate.d) == (1, 0), gate.c == 0
            for inner, other in [(gate.b, gate.c), (gate.c, gate.b)] if is_xor else []:
                if readers[inner] == 1 and inner in gates and gates[inner].d == 0:
                    gates[net] = gates.pop(inner)._replace(d=other)
                    break
            for inner, other in (
                [(gate.a, gate.b), (gate.b, gate.a)] if is_and and not is_xor else []
            ):
                if readers[inner] == 1 and inner in gates and gates[inner][::3] == (1, 0):
                    gates[net] = gates.pop(inner)._replace(a=other, d=gate.d)
                    break
