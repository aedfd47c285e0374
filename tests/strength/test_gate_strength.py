"""Measures the gate: plants seeded faults in real designs, and counts those that it catches.

All of a design's faults are in one simulator, and a number on the port `undefined` switches one on.
A fault that passes the gate then gets a much longer random test. If it passes that too, it is taken
to change no output: it sits in logic that is unused, or only moves the cycles.
"""

from collections import Counter
from random import Random

import pytest

from kyberbench.common.interfaces import Command, Operation
from kyberbench.common.params import SCHEMES, WORD_BYTES, N, Q
from kyberbench.harness.designs.registry import find_design
from kyberbench.harness.model.evidence import GATE_VERSION
from kyberbench.harness.netlist.rtlil_values import constant, own_name, signal_text, source_line
from kyberbench.harness.sim import build
from kyberbench.harness.sim.builders import rtl_for_host
from kyberbench.harness.sim.flatten import flatten
from kyberbench.harness.sim.kem import KemSimulator, Pacing
from kyberbench.harness.sim.pins import PinSimulator
from kyberbench.harness.sim.program import Noise, Program
from kyberbench.harness.sim.undefined import UndefinedPort, expose_undefined
from kyberbench.harness.tools.process import Deadline
from kyberbench.harness.verify import polynomials
from kyberbench.harness.verify.failure import GateFailure
from kyberbench.harness.verify.in_place_session import SLOTS, Session
from kyberbench.harness.verify.kem_cases import flip, with_coefficients
from kyberbench.harness.verify.kem_pass import run_pass
from kyberbench.harness.verify.multiplier import check_built
from kyberbench.harness.verify.script import Abilities, Script, play

SUBJECTS = [("butterfly-2x2", None), ("keccak-bound", "ml-kem-512"), ("serial-bram-4", "kyber-512")]
FAULTS_A_DESIGN = 72
FAULTS_IN_A_TURN = 3  # One of each kind, in one design.
SELECT_BITS = 8
SWAPS = {
    **{"$add": "$sub", "$sub": "$add", "$and": "$or", "$or": "$xor", "$xor": "$or"},
    **{"$eq": "$ne", "$ne": "$eq", "$lt": "$le", "$le": "$lt", "$gt": "$ge", "$ge": "$gt"},
}


def output_port(cell):
    return next((port for port in ("Y", "Q", "RD_DATA") if cell.ports.get(port)), None)


def divert(module, cell):
    """Gives the cell a new output. Returns that, and the old one, which the caller must drive."""
    port = output_port(cell)
    old = module.bits(cell.ports[port])
    initial = module.initial_values(old) if port == "Q" else ()
    cell.ports[port] = signal_text(new := module.add_wire(len(old), initial))
    return new, old


def stuck_bit(module, cell, on, random):
    if not output_port(cell):
        return None
    value, output = divert(module, cell)
    bit, level = random.randrange(len(value)), random.choice("01")
    module.connect(
        output, [*value[:bit], *module.mux(on(), level, [value[bit]]), *value[bit + 1 :]]
    )
    return f"bit {bit} stuck at {level}"


def changed_constant(module, cell, on, random):
    inputs = {port: module.bits(cell.ports[port]) for port in "AB" if port in cell.ports}
    constants = [port for port, bits in inputs.items() if bits and set(bits) <= {"0", "1"}]
    if not constants:
        return None
    bits = inputs[port := random.choice(constants)]
    bit = random.randrange(len(bits))
    bits[bit : bit + 1] = module.binary("$xor", [bits[bit]], on())
    cell.ports[port] = signal_text(bits)
    return f"bit {bit} of its constant {port} flipped"


def swapped_operator(module, cell, on, random):
    if cell.type not in SWAPS:
        return None
    value, output = divert(module, cell)
    other, inputs = module.add_wire(len(value)), {p: module.bits(cell.ports[p]) for p in "AB"}
    module.add_cell(SWAPS[cell.type], cell.parameters, Y=other, **inputs)
    module.connect(output, module.mux(on(), other, value))
    return f"made a {SWAPS[cell.type]}"


class Planted:
    """A `Builder` whose program has every fault. `noise.forced` is the number of the one in use."""

    def __init__(self, folder, count):
        self.folder, self.count, self.faults, self.program = folder, count, [], None

    def __call__(self, component, main, deadline):
        if not self.program:
            module = flatten(rtl_for_host(component, main), self.folder, deadline)
            # Our assertions would catch faults that the gate alone must find in any other core.
            module.cells = [cell for cell in module.cells if cell.type != "$check"]
            port = UndefinedPort(module)
            self._plant(module, port.take("memory", SELECT_BITS, "the fault"))
            expose_undefined(port)
            build.compile_model(port, main, self.folder, deadline)
            self.program = Program(self.folder / build.PROGRAM, Noise(port.sources[1:]))
        return self.program

    def _plant(self, module, select):
        random, cells = Random(1), list(module.cells)

        def on():
            return module.binary("$eq", select, constant(len(self.faults) + 1, SELECT_BITS), 1)

        while len(self.faults) < self.count:
            kind = (stuck_bit, changed_constant, swapped_operator)[len(self.faults) % 3]
            cell = random.choice(cells)
            name = own_name(cell.ports.get(output_port(cell), "")) or cell.name
            if change := kind(module, cell, on, random):
                self.faults.append(f"{cell.type} {name}{source_line(cell.attributes)}: {change}")
                cells.remove(cell)

    def passes(self, number, test):
        self.program.noise.forced, self.program.noise.needs_zero = number, None
        try:
            test()
        except GateFailure:
            return False
        return True


def multiplier_tests(core, builder, deadline):
    simulator, random = PinSimulator(core, deadline, builder), Random(7)
    session = Session(core, simulator, seed=7)
    for _ in range(1000):
        for slot in SLOTS:
            session.load(slot, polynomials.random_poly(random))
        for _ in range(2):
            session.run(random.choice(list(Operation)), random.choice(SLOTS))
        for slot in SLOTS:
            session.read(slot, "a random pair of operations")
    return lambda: check_built(core, deadline, builder), lambda: session.run_and_check(None)


def kem_tests(core, builder, deadline):
    simulator = KemSimulator(core, deadline, builder)
    simulator.expect_at_most(100_000)
    scheme, random, script = core.scheme, Random(7), Script(core.scheme, {})
    words = (scheme.dk_bytes + scheme.ct_bytes) // WORD_BYTES

    def add(command, data):
        i, o = ([random.choice((0, 0, 0, 1, 3, 40)) for _ in range(words)] for _ in "io")
        stalled = Pacing(random.randrange(9), i, o, random.randrange(9), random.random() < 0.5)
        return script.add(command, data, stalled if random.random() < 0.2 else Pacing())

    def spoilt(data):
        return flip(data, random.randrange(8 * len(data)))

    for _ in range(200):
        ek, m = add(Command.KEYGEN, random.randbytes(64))["ek"], random.randbytes(32)
        dk, (c, _) = script.oracle.resident, script.oracle.encaps(m, ek)
        for _ in range(5):
            add(Command.DECAPS_RESIDENT, spoilt(c))
        add(Command.DECAPS, spoilt(dk) + c)
        add(Command.DECAPS, dk + c)
        unreduced = {random.randrange(scheme.k * N): random.randrange(Q, 4096)}
        add(Command.ENCAPS, m + with_coefficients(ek, unreduced))
        add(Command.ENCAPS, m + ek)
        cut = random.choice(script.trials[-10:]).step
        script.add(cut.command, cut.data, Pacing(reset_at=random.randrange(2500)))
    return lambda: run_pass(simulator, Abilities()), lambda: play(simulator, script.trials)


def measure(design, scheme, count, folder):
    """The faults by what became of them."""
    builder, deadline, found = Planted(folder, count), Deadline(4 * 3600), find_design(design)
    if scheme:
        gate, longer = kem_tests(found.kem(SCHEMES[scheme]), builder, deadline)
    else:
        gate, longer = multiplier_tests(found.multiplier(), builder, deadline)
    assert builder.passes(0, gate) and builder.passes(0, longer)
    outcomes = Counter()
    for number, fault in enumerate(builder.faults, 1):
        outcome = "caught"
        if builder.passes(number, gate):
            outcome = "harmless" if builder.passes(number, longer) else "missed"
            print(f"{design}: {outcome}: {fault}", flush=True)
        outcomes[outcome] += 1
    print(f"{design} {scheme or 'multiplier'}: {dict(outcomes)}", flush=True)
    return outcomes


@pytest.mark.slow(seconds=140)
def test_the_gate_catches_planted_faults(tmp_path_factory, turn, publish):
    total, rows, count = Counter(), [], FAULTS_IN_A_TURN if turn else FAULTS_A_DESIGN
    for design, scheme in [turn.choice(SUBJECTS)] if turn else SUBJECTS:
        total += (outcomes := measure(design, scheme, count, tmp_path_factory.mktemp("faults")))
        counts = " | ".join(str(outcomes[each]) for each in ("caught", "missed", "harmless"))
        rows.append(f"| `{design}`, {scheme or 'multiplier'} | {counts} |")
    caught, harmful = total["caught"], total["caught"] + total["missed"]
    table = ["| Core | Caught | Missed | Change no output |", "|---|---:|---:|---:|", *rows]
    summary = f"Version {GATE_VERSION} of the gate catches {caught} of the {harmful} faults"
    publish(
        "docs/verification.md", "planted faults", *table, "", f"{summary} that change an output."
    )
    assert caught >= 0.98 * harmful
