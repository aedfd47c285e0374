"""The tests of what a net sees through glitches, on small circuits whose leaks are known."""

from random import Random

import pytest
from amaranth.hdl import Cat, Mux, Signal

from kyberbench.harness.leakage.bit_tests import run_bit_test
from kyberbench.harness.leakage.cones import Cones
from kyberbench.harness.leakage.glitch_tests import run_glitch_test
from kyberbench.harness.leakage.logic import LogicNetlist
from kyberbench.harness.leakage.net_probes import probe_every_net
from kyberbench.harness.leakage.settings import Settings
from kyberbench.harness.leakage.tables import Tables
from tests.harness.leakage.gadgets import CLAIMS, Gadgets, mapped, scheduled, use_gadgets

# Only the default target's synthesis is quick enough for every run.
TARGETS = ["xc7", *(pytest.param(each, marks=pytest.mark.end_to_end) for each in ("ecp5", "asic"))]


@pytest.fixture(autouse=True)
def gadgets(monkeypatch):
    use_gadgets(monkeypatch)


def run(build, target="xc7", **chosen):
    """No register of these circuits leaks by itself."""
    settings = Settings(256, **chosen)
    (bits, *_), timeline = run_bit_test(CLAIMS, scheduled(Gadgets(build)), "key", settings)
    assert not bits.findings
    netlist = probe_every_net(mapped(Gadgets(build), target), settings.is_public)
    return run_glitch_test(CLAIMS, netlist, settings, "key", timeline)


def shares_at(g, cycle, bits):
    """Zero, except in the cycle after that one."""
    pairs = (("x", g.a), ("y", g.b))
    return [g.hold(f"{name}{cycle}", Mux(g.at(cycle), each[bits], 0)) for name, each in pairs]


def sound(g):
    """An AND gate by domain-oriented masking, and a wide XOR within one share."""
    x, y = shares_at(g, 100, slice(2))
    for n, (own, other) in enumerate([(x, y), (y, x)]):
        inner, cross = own[0] & own[1], own[0] & other[1] ^ g.fresh[0]
        g.hold(f"product{n}", g.hold(f"inner{n}", inner) ^ g.hold(f"cross{n}", cross))
    g.hold("parity", shares_at(g, 110, slice(16))[0].xor() ^ g.fresh[1])


def broken(g):
    x, y = shares_at(g, 100, slice(2))
    g.hold("no_register", x[0] & x[1] ^ (x[0] & y[1] ^ g.fresh[0]))
    # Only the XOR of all 20 bits says anything.
    masks = g.hold("masks", g.fresh[2:20], g.at(105))
    x, y = shares_at(g, 110, slice(2, 3))
    hidden = g.hold("hidden", Mux(g.at(112), g.hold("late", x) ^ masks.xor(), 0))
    g.hold("wide", Cat(hidden, masks, g.hold("later", g.hold("waits", y)), g.fresh[20]).xor())
    # One share has left its register when the other arrives in its own.
    (x, _), (_, y) = shares_at(g, 120, slice(3, 4)), shares_at(g, 121, slice(3, 4))
    g.hold("in_turns", x ^ y ^ g.fresh[21])
    # No XOR is constant here, since the mask is one in a quarter of the traces.
    x, y = shares_at(g, 130, slice(4, 5))
    masked = g.hold("poorly_masked", x ^ g.fresh[22:24].all())
    g.hold("biased", masked ^ g.hold("other", y) ^ g.fresh[24])
    x, y = shares_at(g, 140, slice(5, 6))
    g.m.d.comb += Signal(name="dangling", attrs={"keep": 1}).eq(x & y)


@pytest.mark.parametrize("target", TARGETS)
def test_shares_that_meet_in_logic_are_found_and_named(target):
    findings = run(broken, target, seed=2).findings
    cycles = {each.source: each.cycle for each in findings}
    assert cycles.pop("biased", 132) == 132  # Its bias is near the smallest for so few traces.
    assert cycles == {"no_register": 101, "wide": 113, "in_turns": 122, "dangling": 141}
    details = {each.source: each.detail for each in findings}
    assert details["in_turns"] == "its logic sees x120[0] a cycle earlier ^ y121[0]"
    assert details["wide"].endswith("^ 14 more")


def test_a_bias_in_a_joint_distribution_is_found(monkeypatch):
    monkeypatch.setattr("kyberbench.harness.leakage.glitch_tests.FEWEST_TRACES", 2048)
    assert "biased" in [each.source for each in run(broken).findings]


def test_a_sound_circuit_passes_and_its_wide_nets_are_counted():
    outcome = run(sound)
    assert not outcome.findings and 2 < outcome.max_t < outcome.threshold
    assert outcome.coverage.joint > 100 and 0 < outcome.coverage.linear < 10
    assert outcome.coverage.in_pieces == 0


def test_fixed_against_fixed_shows_nothing_even_of_a_broken_circuit():
    assert not run(broken, is_control=True).findings


def test_shares_may_meet_to_give_a_public_output(monkeypatch):
    use_gadgets(monkeypatch, outputs=slice(1))
    assert {each.source for each in run(broken).findings} <= {"biased"}


def test_a_net_that_joins_a_public_output_hides_no_leak_behind_it(monkeypatch):
    def both(g):
        (x, y), (u, v) = (
            shares_at(g, 100, slice(8, 9)),
            [g.hold(n, Mux(g.at(100), s[0], 0)) for n, s in (("u", g.a), ("v", g.b))],
        )
        inner = Signal(name="inner", attrs={"keep": 1})
        g.m.d.comb += inner.eq(x ^ y)
        g.hold("secret_side", inner ^ g.fresh[0])
        g.hold("output", inner ^ g.fresh[0] ^ u ^ v)

    use_gadgets(monkeypatch, outputs=slice(1))
    assert {each.detail for each in run(both).findings} == {"its logic sees x100[0] ^ y100[0]"}


def test_a_share_is_not_public_because_a_public_unit_reads_it():
    def read_by_another(g):
        x, y = shares_at(g, 100, slice(1))
        g.m.d.comb += Signal(name="uart_data", attrs={"keep": 1}).eq(x)
        g.hold("remasked", x ^ y ^ g.fresh[0])

    assert [each.source for each in run(read_by_another, public=["uart*"]).findings] == ["remasked"]


def test_logic_that_only_feeds_a_public_signal_is_left_out():
    findings = run(broken, public=["no_*", "masks", "biased"]).findings
    assert [each.source for each in findings] == ["in_turns", "dangling"]


def test_each_cone_is_within_the_narrowest_that_contains_it():
    cones = Cones(
        [(0b0111, "c"), (0b0001, "a"), (0b0011, "b"), (0b1001, "d"), (0b0011, "e"), (0, "")]
    )
    assert (cones.names, list(cones.nets)) == (["a", "b", "d", "c"], [1, 2, 1, 1])
    assert list(cones.encoded()) == [4, *(1, 1, 0), *(3, 2, 0, 1), *(2, 2, 0, 3), *(3, 3, 0, 1, 2)]


def evaluated(netlist, inputs, nets):
    values = {0: 0, 1: 1, **inputs}
    for net, (a, b, c, d) in netlist.logic.items():
        values[net] = values[a] & (values[b] ^ values[c]) ^ values[d]
    return sum(values[net] << place for place, net in enumerate(nets))


def test_any_table_and_product_is_built_rightly():
    rng, netlist = Random(1), LogicNetlist(iter(range(20, 10**6)), {}, {})
    tables, built = Tables(netlist), []
    for size in [*range(7)] * 8:
        table, inputs = rng.getrandbits(1 << size), rng.choices(range(9), k=size)
        built.append((table, inputs, tables.net(table, inputs)))
    product = tables.product(range(2, 7), range(7, 10), 10)
    for _ in range(100):
        inputs = {0: 0, 1: 1} | {net: rng.getrandbits(1) for net in range(2, 10)}
        rows = [evaluated(LogicNetlist(iter(()), {}, {}), inputs, nets) for _, nets, _ in built]
        expected = sum(
            (each[0] >> row & 1) << n for n, (each, row) in enumerate(zip(built, rows, strict=True))
        )
        assert evaluated(netlist, inputs, [net for *_, net in built]) == expected
        a = evaluated(netlist, inputs, range(2, 6)) - 16 * inputs[6]
        b = evaluated(netlist, inputs, range(7, 9)) - 4 * inputs[9]
        assert evaluated(netlist, inputs, product) == a * b % 1024
