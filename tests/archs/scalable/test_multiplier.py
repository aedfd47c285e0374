# amaranth: UnusedElaboratable=no
import random
from itertools import product

import pytest
from amaranth.hdl import ClockDomain, Module
from amaranth.sim import Simulator
from kyber_py.polynomials.polynomials import PolynomialRing

from kyberbench.archs.scalable.geometry import Geometry
from kyberbench.archs.scalable.multiplier import SIZES, ScalableMultiplier
from kyberbench.common.arith.twiddles import LAYERS
from kyberbench.common.interfaces import Operation
from kyberbench.common.params import N, Q
from kyberbench.harness.sim.pins import Drive, PinSimulator
from kyberbench.harness.tools.process import Deadline
from kyberbench.harness.verify.polynomials import from_words, to_words

NTT, INTT, PWM = Operation
RING = PolynomialRing()
A, B = (random.Random(seed).choices(range(Q), k=N) for seed in (1, 2))


def reduced(polynomial):
    return [c % Q for c in polynomial.coeffs]


def ntt(a):
    return reduced(RING(list(a)).to_ntt())


@pytest.mark.parametrize("cores", SIZES)
def test_seven_equal_layers_make_either_transform(cores):
    geometry, halves = Geometry(cores), [A[0::2], A[1::2]]

    def places(adjacent, row, core):
        blocks, width = geometry.blocks(adjacent, row), geometry.width
        return [blocks[n // width] * width + n % width for n in geometry.columns(adjacent, core)]

    for inverse, expected in ((False, ntt(A)), (True, A)):
        for layer, half in product(range(LAYERS), halves):
            before = list(half)
            for row in range(geometry.depth):
                for core, w in enumerate(geometry.twiddles(inverse, layer, row)):
                    a, b = (before[place] for place in places(inverse, row, core))
                    gs, ct = ((a + b) * pow(2, -1, Q), (a - b) * w), (a + b * w, a - b * w)
                    i, j = places(not inverse, row, core)
                    half[i], half[j] = (c % Q for c in (gs if inverse else ct))
        assert halves == [expected[0::2], expected[1::2]]


@pytest.mark.parametrize("cores", SIZES)
def test_every_row_has_a_block_of_each_side(cores):
    geometry = Geometry(cores)
    for adjacent, row in product((False, True), range(geometry.depth)):
        assert sorted(map(geometry.side, geometry.blocks(adjacent, row))) == [0, 1]


@pytest.mark.parametrize("cores", SIZES)
def test_a_layer_lands_after_its_own_reads_and_before_the_next_layer(cores):
    geometry = Geometry(cores)
    assert geometry.depth <= geometry.latency <= geometry.period - geometry.depth + 1


@pytest.mark.parametrize(
    "cores",
    [
        pytest.param(32, marks=pytest.mark.end_to_end),
        *(pytest.param(n, marks=pytest.mark.slow(seconds=n + 10)) for n in (16, 64)),
    ],
)
def test_the_ports_are_free_in_the_cycle_after_done(cores):
    """Each word is read, and each is loaded, while the transform's last row may be under way."""
    dut = ScalableMultiplier(cores)
    lanes, words = dut.convention.lanes, dut.convention.words
    plain, transformed, other = (list(to_words(poly, lanes)) for poly in (A, ntt(A), B))
    transform = [
        *(Drive({"load_en": 1, "load_addr": n, "load_data": w}) for n, w in enumerate(plain)),
        Drive({"start": 1, "op": NTT.value}),
        Drive({}, "done"),
    ]
    drives, expected = [], {}
    for loaded in range(words):
        content = [*transformed[:loaded], other[loaded], *transformed[loaded + 1 :]]
        drives += transform
        for n in range(words):
            address = (loaded + 1 + n) % words
            load = {"load_en": int(n == 0), "load_addr": loaded, "load_data": other[loaded]}
            expected[len(drives)] = content[address]
            drives.append(Drive({"read_en": 1, "read_addr": address, **load}))
    trace = PinSimulator(dut, Deadline(600)).run([drives + [Drive({})] * dut.read_latency])
    read_data, [times] = trace.port("read_data"), trace.times
    assert {n: read_data[times[n] + dut.read_latency] for n in expected} == expected


@pytest.mark.parametrize(
    "cores",
    [
        pytest.param(n, marks=pytest.mark.slow(seconds=n + 10) if n > 8 else pytest.mark.end_to_end)
        for n in SIZES
    ],
)
def test_transforms_follow_each_other_with_no_gap(cores):
    dut = ScalableMultiplier(cores)
    lanes, words = dut.convention.lanes, dut.convention.words
    drives = [
        Drive({"load_en": 1, "load_slot": slot, "load_addr": address, "load_data": word})
        for slot, poly in enumerate((A, B))
        for address, word in enumerate(to_words(poly, lanes))
    ]
    runs = [(NTT, 0), (NTT, 1), (PWM, 0), (INTT, 0), (INTT, 1)]
    for op, slot in runs:
        drives += [Drive({"start": 1, "op": op.value, "slot": slot}), Drive({}, "done")]
    for slot in (0, 1):
        drives += [Drive({"read_en": 1, "read_slot": slot, "read_addr": n}) for n in range(words)]
    trace = PinSimulator(dut, Deadline(600)).run([drives + [Drive({})] * dut.read_latency])

    times = trace.times[0][2 * words :]
    read = [
        trace.port("read_data")[t + dut.read_latency] for t in times[2 * len(runs) :][: 2 * words]
    ]
    assert list(from_words(read[:words], lanes)) == reduced(RING(A) * RING(B))
    assert list(from_words(read[words:], lanes)) == B
    for n, (op, _) in enumerate(runs):
        start, done, following = times[2 * n :][:3]
        assert done - start == dut.expected_cycles[op]
        if op is not PWM:
            assert following - start == 1792 // cores


@pytest.mark.parametrize("op", [NTT, PWM])
def test_reset_abandons_an_operation(op):
    top = Module()
    top.domains.sync = domain = ClockDomain()
    top.submodules.dut = dut = ScalableMultiplier(8)

    async def testbench(ctx):
        ctx.set(dut.op, op)
        for strobe, cycles in ((dut.start, 15), (domain.rst, 1), (dut.start, 0)):
            ctx.set(strobe, 1)
            await ctx.tick()
            ctx.set(strobe, 0)
            for _ in range(cycles):
                await ctx.tick()
        dones = []
        for _ in range(dut.expected_cycles[op]):
            dones.append(ctx.get(dut.done))
            await ctx.tick()
        assert dones.index(1) == len(dones) - 1

    sim = Simulator(top)
    sim.add_clock(1e-6)
    sim.add_testbench(testbench)
    sim.run()


@pytest.mark.parametrize("cores", [0, 4, 24, 256, "8"])
def test_other_sizes_are_refused(cores):
    with pytest.raises(ValueError, match="cores must be one of"):
        ScalableMultiplier(cores)
