"""First-order flaws to plant in `masked`, one at a time, which measure the leakage test.

Each leaves the core's answers and timing as they were. A flaw is a function below, whose docstring
says why it leaks. It edits a `Core`, and takes its free choices from the seeded generator `draw`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random

from amaranth.hdl import Cat, Const, Mux, Signal

from kyberbench.archs.masked import compressor, keccak, mover
from kyberbench.common.arith.modular import add_mod
from kyberbench.common.interfaces import Command
from kyberbench.common.kem.microcoded.instructions import Source
from kyberbench.common.masking import bit_converter, shares
from kyberbench.common.params import Q
from kyberbench.common.streams.pipeline import delay, register
from kyberbench.common.streams.storage import memory
from tests.strength.flaw_planting import Core, edit_core, kept_register, with_bit

SEED = 1

KINDS = REGISTER, LOGIC, TRANSITION, REUSED, STUCK, BIASED, UNREGISTERED, FLAG = (
    "joined in a register",
    "joined in logic",
    "joined by a transition",
    "mask reused",
    "mask stuck",
    "mask biased",
    "missing register",
    "unmasked flag",
)
TESTS = "key", "z", "reject", "encaps"

VERDICT, ADDER, SPONGES = "mover.verdict", "compressor.adder", ("sponge0", "sponge1")
# Far enough above the rounding errors of the two fractions, and with a carry to the next stage.
ADDER_STAGES = range(8, compressor.FRACTION_BITS - 1)


@dataclass(frozen=True)
class Flaw:
    """`test` should find it, and name as the earliest leak a signal in one of `units`.

    If it `needs_glitches`, no value or transition of one stored bit or memory port bit shows it.
    """

    name: str
    kind: str
    units: tuple[str, ...]
    test: str
    needs_glitches: bool
    reason: str
    edit: Callable[[Core, Random], None] = field(repr=False)

    def plant(self, monkeypatch) -> None:
        """Until `monkeypatch` is undone, `MaskedKem` elaborates with this flaw."""
        edit_core(monkeypatch, lambda core: self.edit(core, Random(f"{SEED} {self.name}")))


FLAWS: list[Flaw] = []


def flaw(kind, test, *units, needs_glitches=False):
    def add(edit):
        name, reason = edit.__name__.replace("_", "-"), " ".join(edit.__doc__.split())
        FLAWS.append(Flaw(name, kind, units, test, needs_glitches, reason, edit))

    return add


def joined(pair):
    return pair[0] ^ pair[1]


def accepted(core):
    return joined(core.unit(VERDICT).shares("accepted"))


def state_bit(core, lane, bit):
    """Both shares of a bit that the sponges read, after rho and pi."""
    return [each.word_select(lane, 4)[bit] for each in core.shares("lanes")]


def reveal_late(_, m, shares, when, enable, **others):
    """In place of `reveal`: the shares are blanked after their registers, and not before."""
    asked = register(m, when, enable=enable)
    return [Mux(asked, kept_register(m, each, enable=enable), 0) for each in shares]


def and_in_one_register(_, m, a, b, fresh, addend, enable, **others):
    """In place of `and_share`: the inner and the cross term are added before any register."""
    return kept_register(m, a & b[0] ^ addend ^ (a & b[1] ^ fresh), enable=enable)


@flaw(REGISTER, "key", "mover")
def message_bit_once(core, draw):
    """One bit of m' is in a register for one cycle, on its way to G."""
    unit, bit = core.unit("mover"), draw.randrange(4)
    port = unit.component.to_sponge
    moves = port.valid & port.ready & core.during("the hash G")
    unit.hold(joined(port.payload)[bit], when=core.once(moves, draw.randrange(64)))


@flaw(REGISTER, "key", "key")
def coefficient_during_input(core, draw):
    """While c arrives, a register holds the coefficient of s that the last command read last."""
    unit = core.unit("key")
    unit.hold(add_mod(*unit.shares("new")), when=core.during("input"))


@flaw(REGISTER, "encaps", "noise")
def noise_in_encapsulation(core, draw):
    """Each coefficient of the noise is in a register, but only in an encapsulation."""
    unit = core.unit("noise")
    unit.hold(add_mod(*unit.component.o.payload), when=core.runs(Command.ENCAPS))


@flaw(REGISTER, "z", "sponge1")
def state_bit_once(core, draw):
    """One bit of the state is in a register for one cycle of the last permutation of J."""
    unit = core.unit("sponge1.state")
    passes = unit.component.draws & core.during("the hash J: sponge to store")
    bit = joined(state_bit(core, draw.randrange(25), draw.randrange(4)))
    unit.hold(bit, when=core.once(passes, draw.randrange(40, 400)))


@flaw(REGISTER, "key", ADDER)
def propagate_bit(core, draw):
    """A register holds the XOR of a bit of each addend, whose bias follows the secret sum."""
    unit = core.unit(ADDER)
    unit.hold(joined(unit.shares("passes", draw.choice(ADDER_STAGES))))


@flaw(REGISTER, "key", "compressor")
def reencrypted_bit(core, draw):
    """A register holds one bit of each compressed coefficient of the re-encryption."""
    unit = core.unit("compressor")
    port, compares = unit.component.o, core.during("encryption: arithmetic to ciphertext check")
    unit.hold(joined(port.payload)[draw.randrange(10)], when=port.valid & compares)


@flaw(REGISTER, "key", VERDICT)
def unused_key_during_output(core, draw):
    """While K leaves, a register holds a nibble of the rejection key XOR the secret K'."""
    unit = core.unit(VERDICT)
    unit.hold(joined(unit.shares("gap")), when=core.during("output"))


@flaw(LOGIC, "z", "mover", needs_glitches=True)
def mover_blanks_late(core, draw):
    """The gates that blank and join a nibble have both shares of every nibble behind them."""
    core.unit("mover").replace(mover, "reveal", "revealed", reveal_late)


@flaw(LOGIC, "key", "compressor", needs_glitches=True)
def compressor_blanks_late(core, draw):
    """The adder that joins t has both shares modulo q of every coefficient behind it."""
    core.unit("compressor").replace(compressor, "reveal", "joined", reveal_late)


@flaw(LOGIC, "key", "encoder0", "encoder1", needs_glitches=True)
def share_multiplexer(core, draw):
    """A multiplexer has both shares of a bit of m' behind it, though it passes only one."""
    bit = draw.randrange(4)
    pair = [core.unit(f"encoder{n}").signal("nibble")[bit] for n in (0, 1)]
    core.unit("encoder1").hold(Mux(core.runs(Command.KEYGEN), *pair))


@flaw(LOGIC, "encaps", *SPONGES, needs_glitches=True)
def column_parity(core, draw):
    """A net is the parity of ten share bits of a column, which only key generation stores."""
    column, bit = draw.randrange(5), draw.randrange(4)
    pairs = [state_bit(core, lane, bit) for lane in range(column, 25, 5)]
    parity = joined([Cat(share).xor() for share in zip(*pairs, strict=True)])
    core.unit("sponge0.state").hold(parity, enable=core.runs(Command.KEYGEN))


@flaw(LOGIC, "key", "arithmetic1")
def sum_on_idle_port(core, draw):
    """Whenever it does not write, a memory's data port has the sum of a coefficient's shares."""
    m = core.unit("arithmetic1").m
    words = [core.unit(f"arithmetic{n}").signal("word") for n in (0, 1)]
    (port,) = m.submodules.polynomials.write_ports
    with m.If(~port.en):
        m.d.comb += port.data.eq(add_mod(*words))


@flaw(TRANSITION, "reject", VERDICT)
def flag_shares_in_turns(core, draw):
    """A register takes the two shares of the verdict in turns, so it toggles only if c is valid."""
    unit = core.unit(VERDICT)
    core.in_turns(unit, unit.shares("accepted"))


@flaw(TRANSITION, "encaps", "arithmetic0")
def coefficient_shares_in_turns(core, draw):
    """A register takes one bit of each share modulo q in turn, and their XOR follows the sum."""
    bit = draw.randrange(12)
    pair = [core.unit(f"arithmetic{n}").signal("word")[bit] for n in (0, 1)]
    core.in_turns(core.unit("arithmetic0"), pair)


@flaw(TRANSITION, "encaps", "sponge0")
def state_shares_in_turns(core, draw):
    """In G alone, a register takes the two shares of one bit of the state in turns."""
    pair, hashes = state_bit(core, draw.randrange(25), draw.randrange(4)), core.during("the hash G")
    core.in_turns(core.unit("sponge0.state"), [each & hashes for each in pair])


@flaw(TRANSITION, "key", "encoder0")
def encoder_takes_other_share(core, draw):
    """When it stops, one encoder copies the other's nibble, and toggles by the last one of m'."""
    unit = core.unit("encoder0")
    with unit.m.If(~unit.component.run):
        unit.m.d.sync += unit.signal("nibble").eq(core.unit("encoder1").signal("nibble"))


@flaw(TRANSITION, "key", "key")
def shares_on_one_bus(core, draw):
    """After a memory has written share 0 of a coefficient of s, its data port goes to share 1."""
    unit = core.unit("key")
    (port,) = unit.m.submodules.share0.write_ports
    with unit.m.If(~port.en):
        unit.m.d.comb += port.data.eq(unit.signal("new1"))


@flaw(TRANSITION, "z", "mover")
def share_overwrites_share(core, draw):
    """A memory word gets share 0 of a nibble and then share 1, so its cells toggle by the nibble,
    though the port is zero in between."""
    unit, cycle = core.unit("mover"), core.cycle
    m, (first, second) = unit.m, unit.shares("kept")
    m.submodules.buffer = buffer = memory(4, 16, "distributed")
    write, read = buffer.write_port(), buffer.read_port()
    m.d.comb += [
        write.addr.eq(cycle[2:]),
        write.en.eq(~cycle[0]),
        write.data.eq(Mux(cycle[0], 0, Mux(cycle[1], delay(m, second, 2), first))),
        read.addr.eq(cycle[2:] ^ 8),
    ]
    unit.hold(read.data)


@flaw(REUSED, "key", "key")
def one_mask_for_a_polynomial(core, draw):
    """All coefficients of s have one mask, so a share toggles by the difference of neighbours."""
    unit = core.unit("key")
    unit.feed("uniform", lambda mask: register(unit.m, mask, enable=~unit.component.run))


@flaw(REUSED, "z", "mover")
def one_mask_for_a_seed(core, draw):
    """All nibbles of z have one mask, so share 0 toggles by the XOR of neighbours."""
    unit = core.unit("mover")
    unit.feed("fresh", lambda mask: register(unit.m, mask, enable=~unit.component.run))


@flaw(REUSED, "encaps", "mover", "noise")
def one_mask_for_a_nibble(core, draw):
    """The four bits of a nibble of m have one mask, which cancels where the mover compares them
    and where they follow each other through the sampler's register."""
    core.unit("mover").feed("fresh", lambda mask: mask[draw.randrange(4)].replicate(4))


@flaw(REUSED, "key", "noise")
def one_mask_for_two_terms(core, draw):
    """Two terms of the noise have one mask modulo q, which cancels in half of their sums."""
    unit = core.unit("noise")
    unit.feed("uniform", lambda mask: register(unit.m, mask, enable=core.cycle[0]))


@flaw(REUSED, "z", *SPONGES)
def lane_refreshed_by_its_mask(core, draw):
    """Chi refreshes a lane with that lane's own share 1, so the last round writes there only the
    AND of a mask and a secret bit."""
    lane = draw.randrange(25)
    own_mask = core.signal("lanes1").word_select(lane, 4)
    fresh = Mux(core.unit("sponge0.state").component.draws, own_mask, 0)

    def refreshed(gadget, **arguments):
        return gadget(**arguments | {"fresh": fresh})

    for sponge in SPONGES:
        core.unit(f"{sponge}.state").replace(keccak, "and_share", f"chi{lane}", refreshed)


@flaw(REUSED, "reject", VERDICT, needs_glitches=True)
def verdict_masks_cancel(core, draw):
    """The inner and cross terms of the verdict have one mask, so their XOR is the plain flag."""
    core.unit(VERDICT).feed("fresh", lambda masks: Cat(masks[:-1], masks[0]))


@flaw(STUCK, "z", "mover")
def seed_mask_bit_stuck(core, draw):
    """One bit of the mover's mask is always one, so share 0 has every fourth bit of z, inverted
    or not."""
    core.unit("mover").feed("fresh", lambda mask: with_bit(mask, draw.randrange(4), Const(1)))


@flaw(STUCK, "encaps", "mover")
def message_never_split(core, draw):
    """The instruction that receives m adds no mask, so G reads m from the store in the clear."""
    message = core.unit("mover").component.layout.message
    core.edit_instructions(
        lambda each: each.source == Source.HOST and each.address == message.base, refreshes=0
    )


@flaw(STUCK, "key", "key")
def one_coefficient_unmasked(core, draw):
    """The mask is zero at one address, so share 0 of one coefficient of s is that coefficient."""
    unit, address = core.unit("key"), draw.randrange(512)

    def zero_there(mask):
        return Mux(unit.m.submodules.share0.write_ports[0].addr == address, 0, mask)

    unit.feed("uniform", zero_there)


@flaw(STUCK, "encaps", "noise")
def message_converted_unmasked(core, draw):
    """The mask modulo q is zero while m is converted, so share 0 of each term is a bit of m."""
    adds_message = core.during("encryption: store to arithmetic")
    core.unit("noise").feed("uniform", lambda mask: Mux(adds_message, 0, mask))


@flaw(STUCK, "key", ADDER, needs_glitches=True)
def adder_mask_stuck(core, draw):
    """One stage has no mask, so the gate of its cross term has a bit of each addend behind it."""
    stage = draw.choice(ADDER_STAGES)
    core.unit(ADDER).feed("masks", lambda masks: with_bit(masks, stage, Const(0)))


@flaw(STUCK, "key", VERDICT, needs_glitches=True)
def verdict_inner_mask_stuck(core, draw):
    """The inner term, now unmasked, feeds back beside the other share of a nibble's comparison."""
    core.unit(VERDICT).feed("fresh", lambda masks: masks[:-1])


@flaw(BIASED, "encaps", "mover")
def message_mask_three_eighths(core, draw):
    """One bit of the mask of m is one with probability 3/8, so share 0 leans towards m."""
    bit, often = draw.randrange(4), core.spare_bits[:2].any()
    core.unit("mover").feed("fresh", lambda mask: with_bit(mask, bit, mask[bit] & often))


@flaw(BIASED, "key", "noise")
def noise_mask_one_quarter(core, draw):
    """Bit 1 of the mask modulo q is one with probability 1/4, and so is that of a term's share if
    the term is zero, but otherwise with 1/2."""
    # The converter negates the mask at random, and q is odd: that would hide a bias in bit 0.
    core.unit("noise").feed("uniform", lambda mask: with_bit(mask, 1, mask[1] & core.spare_bits[0]))


@flaw(BIASED, "encaps", "noise")
def rejected_masks_are_zero(core, draw):
    """Twelve random bits become zero if they reach q, which leaves 19% of the terms unmasked."""
    core.unit("noise").feed("uniform", lambda _: Mux(core.spare_bits < Q, core.spare_bits, 0))


@flaw(BIASED, "key", "key")
def narrow_key_mask(core, draw):
    """The masks of s have only six bits, so the upper bits of share 0 follow the coefficient."""
    core.unit("key").feed("uniform", lambda mask: mask[:6])


@flaw(BIASED, "key", VERDICT)
def tree_mask_one_eighth(core, draw):
    """A mask in the tree's first layer is one with probability 1/8, so a term of the next is one
    with 1/16 where a bit of the ciphertext differs, and otherwise with 1/4."""
    bit, rarely = draw.choice((2, 3)), core.spare_bits[:2].all()
    core.unit(VERDICT).feed("fresh", lambda masks: with_bit(masks, bit, masks[bit] & rarely))


@flaw(UNREGISTERED, "z", *SPONGES, needs_glitches=True)
def chi_terms_unregistered(core, draw):
    """One share of one lane of chi is computed in one step, from both shares of an operand."""
    unit = core.unit(f"{draw.choice(SPONGES)}.state")
    unit.replace(keccak, "and_share", f"chi{draw.randrange(25)}", and_in_one_register)


@flaw(UNREGISTERED, "encaps", ADDER, needs_glitches=True)
def carry_terms_unregistered(core, draw):
    """One share of one carry is computed in one step, from both shares of the carry before it."""
    name, stage = f"carry{draw.randrange(2)}", draw.choice(ADDER_STAGES)
    core.unit(ADDER).replace(shares, "and_share", name, and_in_one_register, stage)


@flaw(UNREGISTERED, "key", VERDICT, needs_glitches=True)
def choice_terms_unregistered(core, draw):
    """One share of K is computed in one step, from both shares of the rejection key XOR K'."""
    name = f"chosen{draw.randrange(2)}"
    core.unit(VERDICT).replace(shares, "and_share", name, and_in_one_register)


@flaw(UNREGISTERED, "key", "noise", needs_glitches=True)
def converter_hides_late(core, draw):
    """No register follows the sum that hides share 1 of a bit, so a term has both behind it."""
    unit = core.unit("noise.converter")

    def hidden(_, m, enable, **others):
        inputs = unit.component.uniform, unit.component.bit[1]
        return add_mod(*(kept_register(m, each, enable=enable) for each in inputs))

    unit.replace(bit_converter, "share_register", "hidden", hidden)


@flaw(FLAG, "reject", VERDICT)
def flag_once(core, draw):
    """The verdict is in a register for one cycle, while K is chosen."""
    unit = core.unit(VERDICT)
    unit.hold(accepted(core), when=core.once(unit.component.chosen.valid, draw.randrange(64)))


@flaw(FLAG, "reject", "mover")
def plain_comparison(core, draw):
    """Beside the masked comparison, a plain one sets a flag at the first nibble that differs."""
    m, port = core.unit("mover").m, core.unit(VERDICT).component.differences
    seen = Signal(name="stage", attrs={"keep": 1})
    m.d.sync += seen.eq(~core.begins & (seen | port.valid & joined(port.payload).any()))


@flaw(FLAG, "reject", VERDICT)
def flag_in_one_share(core, draw):
    """The verdict starts as the shares 1 and 0 and gets no mask, so the terms of share 0 are
    random until a nibble has differed, and then zero."""
    core.unit(VERDICT).feed("fresh", lambda masks: Cat(Const(0), masks[1:-1]))


@flaw(FLAG, "reject", VERDICT)
def flag_as_enable(core, draw):
    """While K is chosen, a register takes random bits only if c is valid, so its value is uniform
    either way, but it toggles only then."""
    enable = accepted(core) & core.during("the choice of K")
    core.unit(VERDICT).hold(core.spare_bits[0], enable=enable)


@flaw(FLAG, "reject", "mover")
def flag_as_address(core, draw):
    """Between instructions, a store reads one of two equal words, which the verdict chooses."""
    unit, flag = core.unit("mover"), accepted(core)
    (port,) = unit.m.submodules.store0.read_ports
    with unit.m.If(~unit.component.run):
        unit.m.d.comb += port.addr.eq(flag)
