"""Answers commands by running their programs, one instruction at a time."""

from typing import Any

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.common.interfaces import Command, Status
from kyberbench.common.kem.front_end.resident import CommandParameterSet
from kyberbench.common.kem.microcoded.instructions import OPERATION, Sink, Source
from kyberbench.common.kem.microcoded.program import Rom
from kyberbench.common.streams.pipeline import delay, register, select
from kyberbench.common.streams.rom import block_rom, rom

# From a new program counter: the ROM, the instruction, its operation, and the units' counters.
_FETCH_CYCLES = 4


class Sequencer(wiring.Component):
    """Holds the program, and the flags that decide a command's status. It never branches.

    Ports:
    - `moves` runs the mover until `moved`. If the instruction uses the arithmetic, `computes` runs
      that too. Where it is the sink, `computed` ends the instruction instead.
    - `differs` from the mover sets `failed` or `rejected`, and `unreduced` sets `failed`.

    Latency: five cycles between instructions.
    """

    def __init__(
        self, program: Rom, parameter_set: CommandParameterSet, counter: Signal | None = None
    ) -> None:
        """`counter`, if given, is driven with the address of the instruction."""
        self.program, self._parameter_set, self._counter = program, parameter_set, counter
        self.resident = Signal(name="resident")
        super().__init__(
            {
                "cmd": In(stream.Signature(Command)),
                "status": Out(stream.Signature(Status)),
                "instruction": Out(program.layout),
                "operation": Out(OPERATION),
                "moves": Out(1),
                "moved": In(1),
                "computes": Out(1),
                "computed": In(1),
                "differs": In(1),
                "unreduced": In(1),
                "failed": Out(1),
                "rejected": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.program = words = block_rom(self.program.layout.size, self.program.words)
        fetch, sink = words.read_port(), self.instruction.sink
        if self._counter is not None:
            m.d.comb += self._counter.eq(fetch.addr)
        operation = rom(m, self.instruction.operation, self.program.operations, OPERATION.size)
        command = register(m, self.cmd.payload, name="command", enable=self.cmd.ready)
        needs_resident, resident = command == Command.DECAPS_RESIDENT, self.resident
        failure = self._parameter_set.failure(needs_resident)
        m.d.comb += [
            self.instruction.eq(register(m, fetch.data, name="instruction")),
            self.operation.eq(register(m, operation, name="operation")),
            self.status.payload.as_value().eq(Mux(self.failed, failure, Status.OK)),
        ]
        with m.If(self.unreduced | (self.differs & (sink == Sink.KEY_CHECK))):
            m.d.sync += self.failed.eq(1)
        with m.If(self.differs & (sink == Sink.CIPHERTEXT_CHECK)):
            m.d.sync += self.rejected.eq(1)

        fetches = Signal()
        fetched = delay(m, fetches, _FETCH_CYCLES, name="fetched", reset=True)
        with m.FSM():
            with m.State("idle"):
                m.d.comb += self.cmd.ready.eq(1)
                with m.If(self.cmd.valid):
                    m.next = "start"
            with m.State("start"):
                m.d.comb += fetches.eq(1)
                m.d.sync += [
                    fetch.addr.eq(
                        select(self._parameter_set.program(command), self.program.entries)
                    ),
                    self.rejected.eq(0),
                    self.failed.eq(self._parameter_set.fails_at_once(needs_resident, resident)),
                ]
                m.next = "fetch"
            with m.State("fetch"):
                with m.If(fetched & (sink == Sink.STATUS)):
                    m.next = "report"
                with m.Elif(fetched):
                    encodes = self.instruction.source == Source.ARITHMETIC
                    m.d.sync += [
                        self.moves.eq(1),
                        self.computes.eq(encodes | (sink == Sink.ARITHMETIC)),
                    ]
                    m.next = "run"
            with m.State("run"):
                with m.If(Mux(sink == Sink.ARITHMETIC, self.computed, self.moved)):
                    m.d.comb += fetches.eq(1)
                    m.d.sync += [self.moves.eq(0), self.computes.eq(0)]
                    m.d.sync += fetch.addr.eq(fetch.addr + 1)
                    m.next = "fetch"
            with m.State("report"):
                m.d.comb += self.status.valid.eq(1)
                m.d.sync += resident.eq(~self.failed & (command != Command.ENCAPS))
                with m.If(self.status.ready):
                    m.next = "idle"
        return m
