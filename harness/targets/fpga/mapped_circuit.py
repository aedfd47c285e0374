"""Turns a mapped netlist into a circuit that has the ports of its core."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from amaranth.hdl import ClockSignal, Instance, ResetSignal
from amaranth.lib import wiring

from kyberbench.harness.model.errors import ToolError
from kyberbench.harness.model.files import write_tool_input
from kyberbench.harness.netlist.circuit import Bus, Circuit
from kyberbench.harness.netlist.emit import CONVERT_SECONDS, emit, ports
from kyberbench.harness.targets.fpga.mapped_cell import CellModels, MappedCell, nets_of
from kyberbench.harness.targets.fpga.netlist import Netlist, bits
from kyberbench.harness.targets.fpga.wrapper import Ports
from kyberbench.harness.tools.yowasp import run_yosys

_SHARED = "shared"


def circuit_of(netlist: Netlist, models: CellModels, wrapped: Ports | None = None) -> Circuit:
    """`wrapped` has the ports of a core that is inside the wrapper."""
    reserved = max(
        (bit for net in netlist.nets.values() for bit in net["bits"] if isinstance(bit, int)),
        default=1,
    )
    circuit, clock = Circuit(reserved + 1), netlist.ports.get("clk", {"bits": [0]})["bits"][0]
    for name, content in netlist.cells.items():
        if content["type"] not in models:
            raise ToolError(f"the netlist has a {content['type']}, which can't be simulated")
        models[content["type"]](MappedCell(circuit, name, content, clock))
    if wrapped:
        # The host takes the place of the input registers, and reads the output registers.
        circuit.inputs = _split(_scan_chain(netlist), wrapped.driven)
        circuit.outputs = _split(nets_of(netlist.nets["captured"]["bits"]), wrapped.outputs)
        circuit.outputs_are_registered = True
    else:
        circuit.inputs, circuit.outputs = _by_direction(netlist.ports)
    return circuit


def wire_shared_core(circuit: Circuit, kem: Any) -> None:
    """Gives the circuit of a shared core the ports of a KEM that is only wiring around it."""
    core = kem.shared_core
    sides = {wiring.In: "i", wiring.Out: "o"}
    connections = [(sides[flow], name, signal) for name, (flow, signal) in ports(core).items()]
    clocks = [("i", "clk", ClockSignal()), ("i", "rst", ResetSignal())]
    core.elaborate = lambda platform: Instance(_SHARED, *clocks, *connections)
    with TemporaryDirectory(prefix="kyberbench-") as scratch:
        folder = Path(scratch)
        write_tool_input(folder / "wiring.il", emit(kem, name="kem"))
        script = "read_rtlil wiring.il; proc; flatten; write_json wiring.json"
        run_yosys(script, cwd=folder, log="yosys.log", timeout=CONVERT_SECONDS)
        wiring_only = json.loads((folder / "wiring.json").read_bytes())["modules"]["kem"]
    (inside,) = (cell for cell in wiring_only["cells"].values() if cell["type"] == _SHARED)
    highest = max(max(nets_of(net["bits"]), default=0) for net in wiring_only["netnames"].values())
    nets = [0, 1, *circuit.wires(highest)]

    def own(bus: Bus) -> Bus:
        return [nets[net] for net in bus]

    for name, connected in inside["connections"].items():
        if name in circuit.outputs:
            circuit.connect(own(nets_of(connected)), circuit.outputs[name])
        elif name != "clk":
            circuit.connect(circuit.inputs.get(name, ()), own(nets_of(connected)))
    circuit.inputs, circuit.outputs = (
        {name: own(bus) for name, bus in side.items()}
        for side in _by_direction(wiring_only["ports"])
    )


def _scan_chain(netlist: Netlist) -> list[int]:
    """The wrapper's input registers, which have lost their name. It ends at the last in use."""
    (shift,), (net,) = (netlist.ports[name]["bits"] for name in ("shift", "serial_in"))
    following = {
        read: output
        for cell in netlist.cells.values()
        if shift in bits(cell, "input")
        for read in bits(cell, "input")
        for output in bits(cell, "output")
    }
    chain = []
    while net := following.get(net):
        chain.append(net)
    return chain


def _by_direction(found: dict[str, Any]) -> tuple[dict[str, Bus], dict[str, Bus]]:
    def side(direction: str) -> dict[str, Bus]:
        return {n: nets_of(p["bits"]) for n, p in found.items() if p["direction"] == direction}

    return side("input"), side("output")


def _split(nets: Bus, widths: dict[str, int]) -> dict[str, Bus]:
    remaining = iter(nets)
    return {name: [next(remaining, 0) for _ in range(width)] for name, width in widths.items()}
