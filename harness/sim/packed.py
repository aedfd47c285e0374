"""Packs any component's ports into two, so that one C++ program can drive every component."""

from math import ceil
from typing import Any

from amaranth.hdl import Cat, Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.harness.netlist.emit import ports


class Packed(wiring.Component):
    """A component with all its inputs in one port, and all its outputs in another."""

    def __init__(self, inner: wiring.Component) -> None:
        self._inner, self._ports = inner, ports(inner)
        inputs, outputs = packed_layouts(inner)
        super().__init__(
            {"inputs": In(8 * port_bytes(inputs)), "outputs": Out(8 * port_bytes(outputs))}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.design = self._inner
        inputs, outputs = (
            Cat(signal for flow, signal in self._ports.values() if flow == side)
            for side in (In, Out)
        )
        m.d.comb += [inputs.eq(self.inputs), self.outputs.eq(outputs)]
        # A model has a clock and a reset only if some register uses them.
        ticks = Signal(attrs={"keep": 1})
        m.d.sync += ticks.eq(~ticks)
        return m


def packed_layouts(component: wiring.Component) -> tuple[data.StructLayout, data.StructLayout]:
    """Of the inputs, and of the outputs."""
    inputs, outputs = (
        data.StructLayout({n: len(s) for n, (flow, s) in ports(component).items() if flow == side})
        for side in (In, Out)
    )
    return inputs, outputs


def port_bytes(layout: data.StructLayout) -> int:
    """A packed port crosses to C++ in whole 32-bit words."""
    return 4 * max(ceil(layout.size / 32), 1)
