"""The wrapper that registers a core's ports and narrows them to four pins, for placement."""

from dataclasses import dataclass
from math import ceil
from typing import Any

from amaranth.hdl import Cat, ClockSignal, Instance, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from kyberbench.harness.model.implementation import Area
from kyberbench.harness.netlist.rtlil import Design, port_widths

CORE = "core"
FOLD = 3  # Output bits that share a four-input LUT with the chain.


@dataclass(frozen=True)
class Ports:
    """The name of a top module and the widths of its ports."""

    module: str
    inputs: dict[str, int]
    outputs: dict[str, int]

    @classmethod
    def parse(cls, rtlil: str, module: str) -> "Ports":
        return cls(module, *port_widths(Design(rtlil).module(module).ports))

    @property
    def driven(self) -> dict[str, int]:
        """The inputs that come from the wrapper's registers, reset among them."""
        return {name: width for name, width in self.inputs.items() if name != "clk"}


def wrapper_cost(ports: Ports) -> Area:
    """At most this much; less where outputs are constant or inputs unused."""
    inputs, outputs = sum(ports.driven.values()), sum(ports.outputs.values())
    chain = ceil(outputs / FOLD)
    return Area(lut=chain, ff=inputs + outputs + chain)


class Wrapper(wiring.Component):
    """Inputs come from a shift register. Outputs are registered, then folded into an XOR chain."""

    shift: In(1)
    serial_in: In(1)
    serial_out: Out(1)

    def __init__(self, ports: Ports) -> None:
        self.ports = ports
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        inputs = {name: Signal(width, name=name) for name, width in self.ports.driven.items()}
        outputs = {name: Signal(width, name=name) for name, width in self.ports.outputs.items()}
        clock = {"i_clk": ClockSignal()} if "clk" in self.ports.inputs else {}
        m.submodules[CORE] = Instance(
            self.ports.module,
            **clock,
            **{f"i_{name}": signal for name, signal in inputs.items()},
            **{f"o_{name}": signal for name, signal in outputs.items()},
        )

        # Without the enable, a core's input register would merge with the next stage here.
        scanned = Signal(sum(self.ports.driven.values()), reset_less=True)
        with m.If(self.shift):
            m.d.sync += scanned.eq(Cat(self.serial_in, scanned))
        m.d.comb += Cat(inputs.values()).eq(scanned)

        # Kept, so that equal outputs, which cancel in the XOR, still keep their logic.
        captured = Signal(sum(self.ports.outputs.values()), reset_less=True, attrs={"keep": 1})
        groups = Cat(captured[n : n + FOLD].xor() for n in range(0, len(captured), FOLD))
        folded = Signal(len(groups), reset_less=True)
        m.d.sync += [captured.eq(Cat(outputs.values())), folded.eq(groups ^ (folded << 1))]
        m.d.comb += self.serial_out.eq(folded[-1])
        return m
