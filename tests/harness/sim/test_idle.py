"""A model that skips idle logic against one that skips nothing, on random circuits that rest."""

from random import Random

import pytest
from amaranth.hdl import Cat, Module, Mux, Print, Signal
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.harness.sim import build, builders
from kyberbench.harness.sim.idle import skip_idle_logic
from kyberbench.harness.sim.pins import Drive, PinSimulator

INPUTS, BITS = "abcd", 8


class Network(wiring.Component):
    """Each module has one kind of state, fed by the inputs or by earlier modules."""

    def __init__(self, modules):
        self.modules = modules
        outputs = {f"y{n}": Out(BITS) for n in range(modules)}
        super().__init__({**dict.fromkeys(INPUTS, In(BITS)), **outputs})

    def elaborate(self, platform):
        top, random = Module(), Random(self.modules)
        values = [getattr(self, name) for name in INPUTS]
        for n in range(self.modules):
            m = top.submodules[f"part{n}"] = Module()
            a, b, c = random.choices(values, k=3)
            held, mixed = Signal(BITS, init=n, reset_less=n % 2), Signal(BITS)
            m.d.comb += [mixed[:3].eq(a + b), mixed[3:].eq(Mux(c[1], b, ~a))]
            if n % 4 == 0:
                m.d.sync += held.eq(Mux(held == a, held, held + 1))  # Runs on by itself.
            elif n % 4 == 1:
                with m.If(c[0]):
                    m.d.sync += Cat(held[4:], held[:4]).eq(mixed)
            elif n % 4 == 2:
                m.d.sync += held.eq(mixed)
            else:
                m.submodules.ram = ram = memory.Memory(shape=BITS, depth=2, init=[n])
                write = ram.write_port()
                read = ram.read_port(domain=random.choice(["comb", "sync"]))
                m.d.comb += [write.addr.eq(a), write.data.eq(mixed), write.en.eq(c[2])]
                m.d.comb += [read.addr.eq(b), held.eq(read.data)]
            values += [held, mixed]
            top.d.comb += getattr(self, f"y{n}").eq(held ^ mixed)
        return top


@pytest.mark.parametrize("modules", [12, 70], ids=["a bit for each group", "shared bits"])
def test_skipping_changes_no_output(modules, monkeypatch, tmp_path):
    monkeypatch.setenv("KYBERBENCH_CACHE", str(tmp_path))
    monkeypatch.setattr(build, "yosys_runtime", lambda: pytest.fail("lean.h did not compile"))
    random, values, stimulus, rewritten = Random(0), dict.fromkeys(INPUTS, 0), [], []
    for _ in range(200):
        values = {**values, random.choice(INPUTS): random.getrandbits(BITS)}
        stimulus += [Drive(values)] * random.choice([1, 1, 2, 5, 300])

    def rewrite(model):
        rewritten.append(skip_idle_logic(model))
        return rewritten[-1]

    def outputs(mostly_idle):
        def builder(component, main, deadline):
            rtlil = builders.rtl_for_host(component, main)
            return build.build(rtlil, main, deadline, mostly_idle=mostly_idle)

        trace = PinSimulator(Network(modules), build.Deadline(600), builder).run([stimulus])
        return [list(trace.port(f"y{n}")) for n in range(modules)]

    monkeypatch.setattr(build, "skip_idle_logic", rewrite)
    assert outputs(mostly_idle=True) == outputs(mostly_idle=False)
    assert rewritten[0].count("if (ran & ") > modules


class Unskippable(wiring.Component):
    """Each bit of `y` is the parity of the bits of `a` up to that one."""

    is_mostly_idle = True
    a: In(4)
    y: Out(4)

    def __init__(self, prints):
        self.prints = prints
        super().__init__()

    def elaborate(self, platform):
        m, parities = Module(), Signal(4)
        m.d.sync += self.y.eq(parities)
        if self.prints:
            m.d.comb += parities.eq(Cat(self.a[: n + 1].xor() for n in range(4)))
            m.d.sync += Print("p_in?", self.a)
        else:
            m.d.comb += [parities[0].eq(self.a[0]), parities[1:].eq(parities[:3] ^ self.a[1:])]
        return m


@pytest.mark.parametrize(
    "prints",
    [False, pytest.param(True, marks=pytest.mark.slow(seconds=30))],
    ids=["several passes", "print"],
)
def test_a_core_whose_logic_cannot_be_skipped_is_still_simulated(prints):
    drives = [Drive({"a": a}) for a in (0b0001, 0b0110, 0)]
    trace = PinSimulator(Unskippable(prints), build.Deadline(600)).run([drives])
    assert trace.port("y") == [0, 0b1111, 0b0010]
