"""Small circuits in the place of a KEM, so that each kind of probe is tested in seconds."""

import gzip
from types import SimpleNamespace

import numpy as np
from amaranth.hdl import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from kyberbench.common.interfaces import Command
from kyberbench.common.params import SCHEMES
from kyberbench.harness.engine.cache import Cache
from kyberbench.harness.engine.runner import Runner
from kyberbench.harness.leakage import bench
from kyberbench.harness.leakage.hosts import Answer
from kyberbench.harness.leakage.mapped_core import MappedCore
from kyberbench.harness.leakage.mapping import map_core
from kyberbench.harness.leakage.reader import TOP, logic_netlist
from kyberbench.harness.leakage.schedule import Schedule
from kyberbench.harness.leakage.stimuli import Batch, Exchange
from kyberbench.harness.netlist.built_core import BuiltCore
from kyberbench.harness.netlist.emit import emit, rtl_hash
from kyberbench.harness.tools.cache_folder import cache_root
from kyberbench.harness.tools.process import Deadline

CYCLES, LOADED = 300, 2
FIXED = 0xF7DF
# All that a test asks of a core beside its netlist.
CLAIMS = SimpleNamespace(scheme=SCHEMES["ml-kem-512"], lacks=())


class Gadgets(wiring.Component):
    """Splits the 16 bits of `secret` in cycle 0, and holds them in the shares `a` and `b`.

    `build` adds the circuit to test. It may use `fresh`, of which the split takes nothing.
    """

    secret: In(16)
    starts: In(1)
    entropy: In(64)
    entropy_taken: Out(1)

    def __init__(self, build):
        self._build = build
        super().__init__()

    def elaborate(self, platform):
        self.m = m = Module()
        self.cycle, self.fresh = Signal(9, name="cycle"), self.entropy[16:]
        m.d.sync += self.cycle.eq((self.cycle + 1) * ~self.starts)
        m.d.comb += self.entropy_taken.eq(1)
        self.a = self.hold("a", self.secret ^ self.entropy[:16], self.starts)
        self.b = self.hold("b", self.entropy[:16], self.starts)
        self._build(self)
        return m

    def hold(self, name, value, enable=1):
        held = Signal(len(value), name=name, attrs={"keep": 1}, reset_less=True)
        with self.m.If(enable):
            self.m.d.sync += held.eq(value)
        return held

    def at(self, cycle):
        """What a register takes then shows in the next cycle."""
        return self.cycle == cycle - 1


def use_gadgets(monkeypatch, outputs=slice(0)):
    """Gives them their secret, of which the bytes `outputs` are public."""

    class Stimuli:
        def __init__(self, scheme, test, copies, keeps_key, rng):
            self.rng, self.is_first = rng, True

        def batch(self, is_fixed):
            secrets = np.where(is_fixed, FIXED, self.rng.integers(1 << 16, size=len(is_fixed)))
            data = secrets.astype("<u2")[:, None].view(np.uint8)
            other = self.rng.integers(256, size=data.shape, dtype=np.uint8)
            before, traced = (Exchange(Command.DECAPS, each, each[:, :0]) for each in (other, data))
            return Batch(before, traced, data[:, outputs], data)

    class Host:
        def __init__(self, simulation, scheme):
            self.simulation = simulation

        def run(self, command, rows):
            for starts, data, cycles in [(1, rows, 1), (0, 0 * rows, CYCLES - 1)]:
                self.simulation.write("starts", starts)
                self.simulation.write_copies("secret", data)
                self.simulation.wait_for_any([], cycles)
            return Answer(rows[:0], CYCLES, LOADED, CYCLES - 40)

    monkeypatch.setattr(bench, "Stimuli", Stimuli)
    monkeypatch.setattr(bench, "StreamHost", Host)


def scheduled(gateware):
    return Schedule(logic_netlist(emit(gateware, name=TOP), Deadline(300)))


def mapped(gateware, target="xc7"):
    rtlil = emit(gateware, name=TOP)
    core = BuiltCore(TOP, rtl_hash(rtlil), gzip.compress(rtlil.encode()))
    names = {probe.name for probe in logic_netlist(rtlil, Deadline(300)).probes}
    return MappedCore(*map_core(core, target, Runner(Cache(cache_root(), timeout=300))), names)
