"""The main control unit, which runs each scheme's steps from ROM."""

from collections.abc import Sequence
from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.archs.jpau.isa import (
    FUNCTION,
    INSTRUCTION,
    MEMORY_BYTES,
    REGISTER_BITS,
    REGISTERS,
    RING,
    TRANSFER,
    Kind,
    Sense,
    Sink,
    Source,
    request,
)
from kyberbench.archs.jpau.mover import BYTE_PORT, BYTE_READ_LATENCY
from kyberbench.common.signatures import SIGNATURE_COMMAND
from kyberbench.common.streams.pipeline import delay, one_of, register, select
from kyberbench.common.streams.rom import block_rom
from kyberbench.common.streams.storage import memory


class MainUnit(wiring.Component):
    """A small processor that runs the firmware. An instruction takes two cycles, and a jump three.

    A FUNCTION or TRANSFER instruction only starts its work. Any instruction that could depend on
    that work waits for it, so a program behaves as if each instruction ended before the next,
    unless it puts a transfer in the background. `set_flag` sets the flag that `Sense.FLAG` reads
    and clears.
    """

    cmd: In(stream.Signature(SIGNATURE_COMMAND))
    status: Out(stream.Signature(2))
    ring: Out(RING)
    function: Out(stream.Signature(request(FUNCTION)))
    transfer: Out(stream.Signature(request(TRANSFER)))
    byte: Out(BYTE_PORT)
    functions_issued: In(1)
    functions_idle: In(1)
    mover_idle: In(1)
    in_background: In(1)
    moves_polynomial: In(1)
    set_flag: In(1)
    norm: In(REGISTER_BITS)
    norm_read: Out(1)
    falcon_end: In(range(MEMORY_BYTES))

    def __init__(self, program: Sequence[int]) -> None:
        self._program = program
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.program = program = block_rom(INSTRUCTION.size, self._program)
        m.submodules.registers = registers = memory(REGISTER_BITS, REGISTERS, "distributed")
        fetch, write = program.read_port(), registers.write_port()
        counter = Signal.like(fetch.addr)
        instruction = Signal(INSTRUCTION, reset_less=True)
        operands = []
        for operand, bits in ((instruction.x, 32), (instruction.y, 32), (instruction.z, 16)):
            read = registers.read_port(domain="comb")
            m.d.comb += read.addr.eq(operand.register)
            operands.append(register(m, (read.data + operand.offset)[:bits], name="operand"))
        x, y, z = operands
        executes = Signal()
        does = {
            kind: register(m, instruction.kind == kind, name=kind.name.lower()) for kind in Kind
        }

        done, sensed = self._effects(m, executes, does, instruction.detail, x, y, z)
        code = instruction.kind.as_value()
        results = [x + y, x - y, x & y, x | y, x ^ y, x << y[:5], x >> y[:5], counter]
        others = {
            Kind.SENSE: sensed,
            Kind.LOAD_BYTE: self.byte.fetched.word_select(x[:2], 8),
            Kind.LOAD_WORD: self.byte.fetched,
            Kind.LOWEST_BIT: _lowest_bit(x),
        }
        other = one_of((does[kind], value) for kind, value in others.items())
        may_jump = register(m, (instruction.kind == Kind.CALL) | (code[2:] == 2), name="may_jump")
        jumps = does[Kind.CALL] | ((code[2:] == 2) & (Mux(code[1], x < y, x == y) ^ code[0]))
        has_result = (code[3:] == 0) | Cat(does[kind] for kind in others).any()
        m.d.comb += [
            # The next instruction has been fetched by now, so the ROM is free for a jump's target.
            fetch.addr.eq(Mux(executes & may_jump, z, counter)),
            write.en.eq(executes & done & has_result),
            write.addr.eq(instruction.detail.result),
            write.data.eq(Mux(code[3:].any(), other, select(code[:3], results))),
        ]

        def advance() -> None:
            m.d.sync += [instruction.eq(fetch.data), counter.eq(counter + 1)]
            m.next = "read"

        with m.FSM():
            with m.State("reset"):  # A RAM in an ASIC has no initial value.
                m.d.comb += [write.en.eq(1), write.addr.eq(0), write.data.eq(0)]
                m.next = "load"
            with m.State("load"):
                advance()
            with m.State("read"):
                m.next = "execute"
            with m.State("execute"):
                m.d.comb += executes.eq(1)
                with m.If(done):
                    advance()
                with m.If(jumps):
                    m.d.sync += counter.eq(z)
                    m.next = "load"
        return m

    def _effects(
        self, m: Module, executes: Any, does: dict[Kind, Any], detail: Any, x: Any, y: Any, z: Any
    ) -> tuple[Any, Any]:
        """Drives the ports. Returns whether the instruction is done, and what SENSE gives."""
        idle = self.functions_idle & self.mover_idle
        transfer = detail.transfer
        stores, fills = transfer.source == Source.POLYNOMIAL, transfer.sink == Sink.POLYNOMIAL
        needs_idle = register(m, stores & ~transfer.background, name="needs_idle")
        needs_issued = register(m, stores | (fills & ~transfer.background), name="needs_issued")
        may_transfer = (self.functions_idle | ~needs_idle) & (self.functions_issued | ~needs_issued)
        may_compute = ~self.moves_polynomial | self.in_background
        may_sense = x[3] | (self.functions_idle & (self.mover_idle | self.in_background))
        loads, asked = does[Kind.LOAD_BYTE] | does[Kind.LOAD_WORD], Signal()
        m.d.comb += [
            self.cmd.ready.eq(executes & does[Kind.ACCEPT]),
            self.status.valid.eq(executes & does[Kind.REPORT] & idle),
            self.status.payload.eq(Mux(self.status.valid, x, 0)),  # Any other x may be a secret.
            self.function.valid.eq(executes & does[Kind.FUNCTION] & may_compute),
            self.transfer.valid.eq(executes & does[Kind.TRANSFER] & may_transfer),
            self.byte.write.eq(executes & does[Kind.STORE_BYTE] & self.mover_idle),
            self.byte.read.eq(executes & loads & self.mover_idle & ~asked),
            self.byte.address.eq(x),
            self.byte.written.eq(y),
        ]
        for port, function in ((self.function, detail.function), (self.transfer, transfer)):
            fields = port.payload
            m.d.comb += [
                fields.function.eq(function),
                fields.x.eq(x),
                fields.y.eq(y),
                fields.z.eq(z),
            ]
        loaded = delay(m, self.byte.read, BYTE_READ_LATENCY, reset=True)
        m.d.sync += asked.eq(self.byte.read | (asked & ~loaded))
        with m.If(executes & does[Kind.RING] & idle):
            m.d.sync += [self.ring.number.eq(x), self.ring.layers.eq(y)]

        command = register(m, self.cmd.payload, name="command", enable=self.cmd.ready)
        flag, senses = Signal(), executes & does[Kind.SENSE] & may_sense & ~x[3]
        m.d.sync += flag.eq(self.set_flag | (flag & ~(senses & (x[:3] == Sense.FLAG.value))))
        m.d.comb += self.norm_read.eq(senses & (x[:3] == Sense.NORM.value))
        fields = command.scheme, command.operation, command.message_bytes, command.signature_bytes

        waits = {
            Kind.ACCEPT: self.cmd.valid,
            Kind.REPORT: idle & self.status.ready,
            Kind.FUNCTION: self.function.ready & may_compute,
            Kind.TRANSFER: self.transfer.ready & may_transfer,
            Kind.STORE_BYTE: self.mover_idle,
            Kind.LOAD_BYTE: loaded,
            Kind.LOAD_WORD: loaded,
            Kind.SENSE: may_sense,
            Kind.RING: idle,
        }
        done = ~Cat(does[kind] & ~over for kind, over in waits.items()).any()
        runs = ~Mux(x[0], self.mover_idle, self.functions_issued)
        return done, Mux(x[3], runs, select(x[:3], [*fields, flag, self.norm, self.falcon_end]))


def _lowest_bit(value: Any) -> Any:
    if len(value) == 2:
        return ~value[0]
    low, high = value[: len(value) // 2], value[len(value) // 2 :]
    return Cat(Mux(low.any(), _lowest_bit(low), _lowest_bit(high)), ~low.any())
