"""The memories that a manifest declares: vendor IP that the sources lack, and external RAM."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from amaranth.hdl import Cat, ClockDomain, Const, Module, Mux, Signal
from amaranth.lib import memory

from kyberbench.harness.hdl.memory_files import read_memory_file
from kyberbench.harness.hdl.project import FieldError, Memory, MemoryPort
from kyberbench.harness.model.errors import InputError, not_in_design
from kyberbench.harness.netlist.emit import emit_signals, to_verilog


def attach_memory(
    m: Module, spec: Memory, depth: int, signals: Mapping[str, Any], folder: Path
) -> None:
    """Builds the memory in `m`. `signals` has each that its ports name."""
    widths = {len(signals[n]) for p in spec.ports for n in (p.write_data, p.read_data) if n}
    if len(widths) > 1:
        raise InputError(f"its data ports differ in width: {sorted(widths)}")
    (width,) = widths
    init = read_memory_file(folder / spec.init, width, depth) if spec.init else []
    attrs: dict[str, str] = {} if spec.style == "auto" else {"ram_style": spec.style}
    if attrs and not any(port.write_data for port in spec.ports):
        attrs["rom_style"] = spec.style  # Vivado reads only this one on a ROM.
    m.submodules.ram = ram = memory.Memory(shape=width, depth=depth, init=init, attrs=attrs)
    for port in spec.ports:
        address = signals[port.address]
        enable = signals[port.enable] if port.enable else Const(1)
        if depth > 1 << len(address):
            raise InputError(f"{port.address} has too few bits for a depth of {depth}")
        writes = []
        if port.write_data:
            strobes = signals[port.write_enable] if port.write_enable else Const(1)
            if width % len(strobes):
                raise InputError(f"{len(strobes)} write enables don't divide {width} bits")
            writes = [write := ram.write_port(granularity=width // len(strobes))]
            m.d.comb += [write.addr.eq(address), write.data.eq(signals[port.write_data])]
            m.d.comb += write.en.eq(Mux(enable, strobes, 0))
        if port.read_data:
            if writes and spec.on_write == "no-change":
                enable &= ~writes[0].en.any()
            transparent = writes if spec.on_write == "write-first" and spec.latency else []
            domain = "sync" if spec.latency else "comb"
            read = ram.read_port(domain=domain, transparent_for=transparent)
            m.d.comb += [read.addr.eq(address), *([read.en.eq(enable)] if spec.latency else [])]
            data = read.data
            if spec.zero_when_idle:
                data = Mux(_delay(m, enable, min(spec.latency, 1)), data, 0)
            m.d.comb += signals[port.read_data].eq(_delay(m, data, spec.latency - 1))


def _delay(m: Module, value: Any, cycles: int) -> Any:
    for _ in range(cycles):
        delayed = Signal(len(value), reset_less=True)
        m.d.sync += delayed.eq(value)
        value = delayed
    return value


def memory_module(spec: Memory, folder: Path) -> str:
    """The Verilog of a memory that stands for a missing module. Its clocks must all be one."""
    assert spec.module and spec.depth and spec.width
    widths = {"address": max((spec.depth - 1).bit_length(), 1), "clock": 1, "enable": 1}
    widths |= {"write_enable": spec.write_enable_bits}
    signals = {
        name: Signal(widths.get(role, spec.width), name=name)
        for port in spec.ports
        for role, name in port
        if name
    }
    m = Module()
    m.domains.sync = domain = ClockDomain(reset_less=True)
    m.d.comb += domain.clk.eq(Cat(signals[port.clock] for port in spec.ports if port.clock))
    attach_memory(m, spec, spec.depth, signals, folder)
    outputs = {port.read_data for port in spec.ports}
    return to_verilog(emit_signals(m, signals, outputs, name=spec.module))


def external_memories(
    specs: list[Memory], ports: Mapping[str, tuple[str, int]]
) -> Iterator[tuple[str, Memory, int, dict[str, str]]]:
    """For each memory outside the top: its field, its depth, and the top's port for each name.

    `ports` has the direction and the width of each of the top's.
    """
    for number, spec in enumerate(specs, 1):
        for prefix, depth in () if spec.module else (spec.each or {"": spec.depth or 0}).items():
            field, found = f"memories.{number}", {}
            for role, name in (pair for port in spec.ports for pair in _signals(port)):
                way = "input" if role == "read_data" else "output"
                fitting = [each for each, (direction, _) in ports.items() if direction == way]
                if prefix + name not in fitting:
                    raise FieldError(field, not_in_design(way, prefix + name, fitting))
                found[name] = prefix + name
            yield field, spec, depth, found


def _signals(port: MemoryPort) -> Iterator[tuple[str, str]]:
    return ((role, name) for role, name in port if name and role != "clock")
