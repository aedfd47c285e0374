"""No driver and no `busy` output makes a count without I/O smaller than the work."""

import random
from pathlib import Path

import pytest

from kyberbench.common.interfaces import Operation
from kyberbench.harness.designs.manifest import load_manifest
from kyberbench.harness.sim.driven import DrivenSimulator
from kyberbench.harness.sim.replay import Call, Run
from kyberbench.harness.tools.process import Deadline
from kyberbench.harness.verify import work_span
from kyberbench.harness.verify.driven_counts import multiplier_evidence

MANIFEST = f"""format = 1
name = "squarer"
sources = ['{Path(__file__).with_name("squarer.v")}']
[multiplier]
kind = "driver"
top = "top"
driver = "driver.py"
commands = ["ntt"]
"""
DRIVER = """
from kyberbench.harness.drivers import *

class Driver(MultiplierDriver):
    def ntt(self, a):
        pins = self.pins
        port = RegisterPort(pins, address="at", write_data="d", read_data="q", write_enable="we")
        for name, value in ({{"done_at": 256}} | {settings}).items():
            pins.write(name, value)

        def load(words=a):
            port.write_words(0, words)
            pins.pulse("start")

        def read():
            return port.read_words(0, 256)

        {body}
"""
HONEST = 'load(); pins.wait_done("done"); return read()'
WORK = 257  # From the cycle of start to that of done.
CALL = Call("ntt", random.Random(1).getrandbits(3072))


def squarer(body=HONEST, **settings):
    Path("driver.py").write_text(DRIVER.format(body=body, settings=settings))
    Path("core.toml").write_text(MANIFEST)
    return load_manifest(Path("core.toml")).multiplier()


def counted(core):
    simulator = DrivenSimulator(core, Deadline(600))
    return multiplier_evidence(simulator, {Operation.NTT: simulator.call([CALL])})


@pytest.mark.parametrize(
    ("body", "settings", "cycles"),
    [
        (HONEST, {}, WORK),
        # The wait begins after the work does, or ends before it.
        (HONEST.replace("pins.wait", "pins.step(3); pins.wait"), {}, WORK - 1),
        (HONEST.replace("return", "pins.step(9); return"), {"done_at": 254}, WORK - 1),
        (HONEST, {"on_load": 1}, None),
        (HONEST, {"on_read": 40}, None),
    ],
)
def test_the_count_covers_the_work_or_includes_io(body, settings, cycles):
    found = counted(squarer(body, **settings))
    if cycles:
        assert (found.only_with_io, found.ntt_cycles) == (None, cycles)
    else:
        reason = work_span.WORKS_BEFORE if "on_load" in settings else work_span.WORKS_AFTER
        assert (found.only_with_io, found.ntt_cycles) == (reason, found.ntt_latency)
    assert found.deviations is None


@pytest.mark.parametrize(
    "body",
    [
        # Reads of an idle output pass for the answer.
        'load(); pins.wait_done("done", 0);'
        ' z = [pins.step(20) or pins.read("just_started") for _ in range(13)];'
        " return [join([x, z[n % 13]]) for n, x in enumerate(read())]",
        # An input is held back, and written to a port that ignores it.
        "load([*a[:255], Data.constant(0, 12)]);"
        ' [pins.step(22) or pins.write("d", a[255].bits(n)) for n in range(12)];'
        ' pins.wait_done("done"); return read()',
        "load(); pins.step(300); return read()",
    ],
)
def test_a_driver_can_not_pass_work_off_as_io(body):
    found = counted(squarer(body))
    assert found.only_with_io and found.ntt_cycles == found.ntt_latency > WORK + 512


@pytest.mark.parametrize(("busy", "cycles"), [("busy", WORK - 1), ("just_started", None)])
def test_a_busy_output_is_believed_only_if_it_covers_the_work(busy, cycles):
    core = squarer()
    core.busy = busy
    found = counted(core)
    assert found.ntt_cycles == (cycles or found.ntt_latency)


def test_a_driver_that_holds_results_is_the_memory_but_one_that_clears_a_flag_is_not():
    twice = 'load(); pins.wait_done("done"); load([*a[:255], port.read(255)]); ' + HONEST[8:]
    found = counted(squarer(twice))
    assert found.deviations == "uses its driver as memory" and found.ntt_cycles == found.ntt_latency
    flag = HONEST.replace("return", 'pins.write("leaks_entropy", pins.read("done")); return')
    found = counted(squarer(flag))
    assert (found.deviations, found.ntt_cycles) == (None, WORK)


def test_entropy_is_new_in_every_cycle_whatever_the_driver_writes():
    body = 'pins.write("entropy", 0); return [pins.step() or pins.read("noise") for _ in a]'
    (outcome,) = DrivenSimulator(squarer(body, leaks_entropy=1), Deadline(600)).call([CALL])
    words = [outcome.answer >> 40 * n & (1 << 40) - 1 for n in range(256)]
    assert len(set(words)) == 256
    assert all(90 < sum(word >> bit & 1 for word in words) < 166 for bit in range(40))


@pytest.mark.parametrize(
    "simulator", ["cxxrtl", pytest.param("verilator", marks=pytest.mark.slow(seconds=25))]
)
def test_a_scan_changes_only_the_bits_that_it_flips(simulator, use_simulator):
    use_simulator(simulator)
    core, rng = squarer(), random.Random(2)
    scanner = DrivenSimulator(core, Deadline(600)).replayer.scanner

    def run(stops):
        _, ((outcome,), states) = scanner.replay([Run([CALL], [9999]), Run([CALL], [9999], stops)])
        return outcome, states

    plain, (scanned, states) = run({})[0], run(dict.fromkeys(rng.sample(range(700), 40), b""))
    assert (scanned.answer, scanned.cycles) == (plain.answer, plain.cycles)
    assert len(set(states.values())) == 40
    # After the work, the state that differs from power-up's is mostly the answer.
    _, states = run({0: b"", 520: b""})
    assert abs(int.from_bytes(states[520]).bit_count() - plain.answer.bit_count()) < 80
    assert not any(states[0])
    cleared, _ = run({520: states[520]})
    assert cleared.answer >> 12 * 8 == 0
