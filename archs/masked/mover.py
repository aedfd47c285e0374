"""The two byte stores, and the path that takes both shares of a nibble from a source to a sink."""

from typing import Any

from amaranth.hdl import Assert, Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.archs.masked.instructions import INSTRUCTION
from kyberbench.common.kem.front_end.layout import Layout
from kyberbench.common.kem.microcoded.instructions import Sink, Source
from kyberbench.common.kem.microcoded.mover_parts import count_nibbles, flags_of_values
from kyberbench.common.kem.microcoded.state import NIBBLE_BITS, WORD_NIBBLES
from kyberbench.common.masking.shares import PUBLIC, SHARES, reveal, share_register
from kyberbench.common.masking.verdict import Verdict
from kyberbench.common.streams.pipeline import one_of, register, wire
from kyberbench.common.streams.storage import memory

NIBBLES = data.ArrayLayout(NIBBLE_BITS, 2)


class SharedMover(wiring.Component):
    """The mover of `compact` for two shares, which can split, refresh and join what it moves.

    Ports:
    - `run`, `instruction`, `reads_host` and `done` are those of that mover. `differs` is only for
      the check of a key. That of a ciphertext goes to `verdict`, which then chooses the shared key.
    - `joined` is the nibble on offer if the instruction joins it, and otherwise zero.
    - `fresh` must be new in each cycle of an instruction that refreshes.

    Latency: two cycles from a source to a sink.
    """

    def __init__(self, layout: Layout) -> None:
        self.layout, self.verdict = layout, Verdict(NIBBLE_BITS)
        super().__init__(
            {
                "run": In(1),
                "instruction": In(INSTRUCTION),
                "fresh": In(NIBBLE_BITS),
                "from_host": In(stream.Signature(NIBBLE_BITS)),
                "from_sponge": In(stream.Signature(NIBBLES)),
                "from_encoder": In(stream.Signature(NIBBLES, always_ready=True)),
                "to_host": Out(stream.Signature(NIBBLE_BITS)),
                "to_sponge": Out(stream.Signature(NIBBLES)),
                "to_arithmetic": Out(stream.Signature(NIBBLES)),
                "joined": Out(NIBBLE_BITS),
                "reads_host": Out(1),
                "differs": Out(1),
                "done": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        instruction, at = self.instruction, self.layout
        m.submodules.verdict = verdict = self.verdict
        stores = [memory(NIBBLE_BITS, at.words * WORD_NIBBLES, "block") for _ in SHARES]
        m.submodules.store0, m.submodules.store1 = stores
        writes, reads = [s.write_port() for s in stores], [s.read_port() for s in stores]
        source, sink = flags_of_values(m, instruction.source), flags_of_values(m, instruction.sink)
        sources = [
            (source[Source.HOST], self.from_host),
            (source[Source.SPONGE], self.from_sponge),
            (source[Source.ARITHMETIC], self.from_encoder),
        ]
        sinks = [
            (sink[Sink.HOST], self.to_host),
            (sink[Sink.SPONGE], self.to_sponge),
            (sink[Sink.ARITHMETIC], self.to_arithmetic),
        ]

        # In the first stage a nibble is beside the store's, and in the second it is offered.
        takes, is_read, is_offered = Signal(), Signal(), Signal()
        # To choose K, each nibble of the rejection key is read before that of the real key.
        chooses, reads_real = source[Source.SHARED_KEY], Signal()
        m.d.sync += reads_real.eq(chooses & (reads_real ^ takes))
        address, wants = count_nibbles(
            m,
            self.run,
            instruction.length,
            instruction.address,
            takes & (reads_real | ~chooses),
            len(reads[0].addr),
            sink[Sink.ARITHMETIC],
        )
        to_rejection = (at.key.base ^ at.rejection.base) * WORD_NIBBLES
        is_blocked = one_of((chosen, ~port.ready) for chosen, port in sinks)
        is_starved = one_of((chosen, ~port.valid) for chosen, port in sources)
        advances = wire(m, ~(is_offered & is_blocked), name="advances")
        immediate = Mux(address[0], 0, instruction.address.word_select(address[1], NIBBLE_BITS))
        # What has no share 1, such as the host's nibble, is zero there.
        nibbles = one_of((chosen, port.payload) for chosen, port in sources)
        nibbles |= Mux(source[Source.IMMEDIATE], immediate, 0)
        is_stored, picked = source[Source.STORE] | chooses, []
        for n, read in enumerate(reads):
            taken = nibbles.word_select(n, NIBBLE_BITS)
            taken = register(m, taken, name=f"taken{n}", enable=advances)
            picked.append(Mux(is_stored, read.data, taken))
            m.d.comb += [
                read.addr.eq(address ^ Mux(chooses & ~reads_real, to_rejection, 0)),
                read.en.eq(advances),
            ]
        offered, joined = self._convert(m, picked, is_read, advances)
        stored = register(m, reads[0].data, name="stored")

        write_address = Signal.like(address)
        writes_nibble = Mux(chooses, verdict.chosen.valid, is_offered & sink[Sink.STORE])
        m.d.sync += write_address.eq(
            Mux(self.run, write_address + writes_nibble, instruction.address * WORD_NIBBLES)
        )
        for n, write in enumerate(writes):
            m.d.comb += [
                write.addr.eq(write_address),
                write.data.eq(Mux(chooses, verdict.chosen.payload[n], offered[n])),
                write.en.eq(writes_nibble),
            ]

        is_working = wants | is_read | is_offered | verdict.busy
        differs = is_offered & sink[Sink.KEY_CHECK] & (stored != joined)
        m.d.comb += [
            takes.eq(wants & advances & ~is_starved),
            self.reads_host.eq(wants & source[Source.HOST]),
            self.from_host.ready.eq(self.reads_host),
            self.from_sponge.ready.eq(wants & source[Source.SPONGE] & advances),
            self.joined.eq(joined),
            self.to_host.payload.eq(joined),
            self.to_sponge.payload.eq(Cat(offered)),
            self.to_arithmetic.payload.eq(Cat(offered)),
            verdict.differences.valid.eq(is_offered & sink[Sink.CIPHERTEXT_CHECK]),
            verdict.differences.payload.eq(Cat(offered[0] ^ stored, offered[1])),
            verdict.candidates.valid.eq(is_offered & chooses),
            verdict.candidates.payload.eq(Cat(offered)),
            self.differs.eq(share_register(m, differs, PUBLIC, name="differs")),
            self.done.eq(register(m, self.run, name="ran") & ~is_working),
        ]
        m.d.comb += [port.valid.eq(is_offered & chosen) for chosen, port in sinks]
        with m.If(~self.run):
            m.d.sync += Cat(is_read, is_offered).eq(0)
        with m.Elif(advances):
            m.d.sync += [is_read.eq(takes), is_offered.eq(is_read)]
        with m.If(self.run & self.from_encoder.valid):
            m.d.sync += Assert(takes, "the encoder can't wait")
        return m

    def _convert(
        self, m: Module, shares: list[Any], is_read: Any, advances: Any
    ) -> tuple[Any, Any]:
        """A stage later: the shares as the instruction wants them, and their sum if it joins."""
        instruction = self.instruction
        shares = [shares[0], Mux(instruction.drops_copy, 0, shares[1])]
        # Without `is_read`, what an earlier instruction left behind would be joined too.
        revealed = reveal(m, shares, is_read & instruction.joins, name="revealed", enable=advances)
        joined = wire(m, revealed[0] ^ revealed[1], name="joined")
        mask = Mux(instruction.refreshes, self.fresh, 0)
        kept = [
            share_register(
                m,
                Mux(is_read & ~instruction.joins, each ^ mask, 0),
                n,
                name=f"kept{n}",
                enable=advances,
            )
            for n, each in enumerate(shares)
        ]
        return [wire(m, each ^ joined, name="offered") for each in kept], joined
