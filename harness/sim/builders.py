"""Makes the program in which a host drives a component: from its RTL, or from its netlist."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from amaranth.lib import data

from kyberbench.harness.netlist.cells import Bus
from kyberbench.harness.netlist.circuit import Circuit
from kyberbench.harness.netlist.emit import emit
from kyberbench.harness.sim.build import TOP, build, build_interpreter
from kyberbench.harness.sim.packed import Packed, packed_layouts, port_bytes
from kyberbench.harness.sim.program import Noise, Program
from kyberbench.harness.tools.process import Deadline

STREAM_HOST = "kem_main.cc"  # It knows the four streams by name. The other hosts take packed ports.

Builder = Callable[[Any, str, Deadline], Program]  # From a component and its host's file.


def rtl_for_host(component: Any, main: str) -> str:
    if main == STREAM_HOST:
        activity = {"activity": component.activity.as_value()}
        return emit(component, name=TOP, extra_ports=activity, with_sources=True)
    return emit(Packed(component), name=TOP, with_sources=True)


def from_rtl(
    component: Any, main: str, deadline: Deadline, *, ignores_initial_values: bool = False
) -> Program:
    return build(
        rtl_for_host(component, main),
        main,
        deadline,
        ignores_initial_values=ignores_initial_values,
        mostly_idle=getattr(component, "is_mostly_idle", False),
    )


@dataclass(frozen=True)
class FromCircuit:
    """A `Builder`, for a circuit that has the component's ports."""

    circuit: Circuit

    def __call__(self, component: Any, main: str, deadline: Deadline) -> Program:
        inputs, outputs = {"rst": [0], **self.circuit.inputs}, self.circuit.outputs
        if main != STREAM_HOST:
            input_layout, output_layout = packed_layouts(component)
            inputs = {"rst": inputs["rst"], "inputs": _packed(inputs, input_layout)}
            outputs = {"outputs": _packed(outputs, output_layout)}
        encoded = self.circuit.encode(inputs, outputs)
        return Program(
            build_interpreter(main, deadline), Noise(self.circuit.undefined), None, encoded
        )


def _packed(ports: dict[str, Bus], layout: data.StructLayout) -> Bus:
    nets = [net for name, field in layout if field.width for net in ports[name]]
    return nets + [0] * (8 * port_bytes(layout) - len(nets))
