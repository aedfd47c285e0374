"""The byte store, and the path that takes nibbles from an instruction's source to its sink."""

from typing import Any

from amaranth.hdl import Assert, Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.common.kem.front_end.layout import Layout
from kyberbench.common.kem.microcoded.instructions import INSTRUCTION, Sink, Source
from kyberbench.common.kem.microcoded.mover_parts import count_nibbles, flags_of_values
from kyberbench.common.kem.microcoded.state import NIBBLE_BITS, WORD_NIBBLES
from kyberbench.common.streams.pipeline import one_of, register, wire
from kyberbench.common.streams.storage import memory


class Mover(wiring.Component):
    """Moves an instruction's bytes, or compares them with the store, a nibble in each cycle.

    Ports:
    - `run` is high from the start until `done`. Keep `instruction` stable from the cycle before.
    - The decoder gets nibbles for as long as `run` is high, whatever the instruction's length.
    - `reads_host` is high while the host still owes nibbles.
    - `differs` marks a nibble from the source that is not the one in the store.
    - With `rejected`, the shared key is the rejection key.

    Latency: two cycles from a source to a sink.
    """

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.store = memory(NIBBLE_BITS, layout.words * WORD_NIBBLES, "block")
        nibbles = stream.Signature(NIBBLE_BITS)
        super().__init__(
            {
                "run": In(1),
                "instruction": In(INSTRUCTION),
                "rejected": In(1),
                "from_host": In(nibbles),
                "from_sponge": In(nibbles),
                "from_encoder": In(stream.Signature(NIBBLE_BITS, always_ready=True)),
                "to_host": Out(nibbles),
                "to_sponge": Out(nibbles),
                "to_decoder": Out(nibbles),
                "reads_host": Out(1),
                "differs": Out(1),
                "done": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        instruction = self.instruction
        m.submodules.store = store = self.store
        write, read = store.write_port(), store.read_port()
        source, sink = flags_of_values(m, instruction.source), flags_of_values(m, instruction.sink)
        sources = [
            (source[Source.HOST], self.from_host),
            (source[Source.SPONGE], self.from_sponge),
            (source[Source.ARITHMETIC], self.from_encoder),
        ]
        sinks = [
            (sink[Sink.HOST], self.to_host),
            (sink[Sink.SPONGE], self.to_sponge),
            (sink[Sink.ARITHMETIC], self.to_decoder),
        ]

        # In the first stage a nibble is beside the store's, and in the second it is offered.
        takes, is_read, is_offered = Signal(), Signal(), Signal()
        address, wants = count_nibbles(
            m,
            self.run,
            instruction.length,
            self._first_word,
            takes,
            len(read.addr),
            sink[Sink.ARITHMETIC],
        )
        is_blocked = one_of((chosen, ~port.ready) for chosen, port in sinks)
        is_starved = one_of((chosen, ~port.valid) for chosen, port in sources)
        advances = wire(m, ~(is_offered & is_blocked), name="advances")
        immediate = Mux(address[0], 0, instruction.address.word_select(address[1], NIBBLE_BITS))
        nibble = one_of((chosen, port.payload) for chosen, port in sources)
        nibble |= Mux(source[Source.IMMEDIATE], immediate, 0)
        taken = register(m, nibble, name="taken", enable=advances)
        is_stored = source[Source.STORE] | source[Source.SHARED_KEY]
        offered = register(m, Mux(is_stored, read.data, taken), name="offered", enable=advances)

        m.d.comb += [
            takes.eq(wants & advances & ~is_starved),
            self.reads_host.eq(wants & source[Source.HOST]),
            # No instruction gives the host's nibbles to a sink that stalls.
            self.from_host.ready.eq(self.reads_host),
            self.from_sponge.ready.eq(wants & source[Source.SPONGE] & advances),
            read.addr.eq(address),
            read.en.eq(advances),
            write.addr.eq(register(m, address, name="write_address")),
            write.data.eq(taken),
            write.en.eq(is_read & sink[Sink.STORE]),
            self.done.eq(register(m, self.run, name="ran") & ~(wants | is_read | is_offered)),
        ]
        for chosen, port in sinks:
            m.d.comb += [port.payload.eq(offered), port.valid.eq(is_offered & chosen)]
        stored = register(m, read.data, name="stored")
        m.d.sync += self.differs.eq(is_offered & (stored != offered))
        with m.If(~self.run):
            m.d.sync += Cat(is_read, is_offered).eq(0)
        with m.Elif(advances):
            m.d.sync += [is_read.eq(takes), is_offered.eq(is_read)]
        with m.If(self.run & self.from_encoder.valid):
            m.d.sync += Assert(takes, "the encoder can't wait")
        return m

    @property
    def _first_word(self) -> Any:
        instruction, at = self.instruction, self.layout
        is_replaced = (instruction.source == Source.SHARED_KEY) & self.rejected
        return instruction.address ^ Mux(is_replaced, at.key.base ^ at.rejection.base, 0)
