"""The whole accelerator, and the same behind a KEM's ports.

         main unit --- functions --> polynomial control -> arithmetic units
             | transfers                                      ^       |
i, o <---> mover <--> byte memory                          polynomial memory
             |   <--> Keccak                                      ^
             '------> reader --->                                 |
             '------- writer <--- row buffer <--------------------'
"""

from typing import Any

from amaranth.hdl import Module
from amaranth.lib import wiring

from kyberbench.archs.jpau.main_unit import MainUnit
from kyberbench.archs.jpau.mover import Mover
from kyberbench.archs.jpau.polynomial_control import PolynomialControl
from kyberbench.archs.jpau.programs import KEM_CODES, OPERATIONS, firmware
from kyberbench.archs.jpau.reader import Reader
from kyberbench.archs.jpau.row_buffer import RowBuffer
from kyberbench.archs.jpau.writer import Writer
from kyberbench.common.interfaces import KemCore
from kyberbench.common.keccak.sponge import Sponge
from kyberbench.common.params import Scheme
from kyberbench.common.signatures import SignatureCore


class Jpau(SignatureCore):
    """The whole accelerator.

    Besides the signature schemes, it accepts the `KEM_CODES`, with a KEM's commands and statuses.
    """

    is_mostly_idle = True  # Few of its units work at a time, so the simulator skips the rest.

    def __init__(self, units: int, round_cycles: int) -> None:
        self._rows, self._functions = RowBuffer(units), PolynomialControl(units)
        self._sponge = Sponge(round_cycles, only_stop=True)
        super().__init__(OPERATIONS, signs_mu=True)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.main = main = MainUnit(firmware())
        m.submodules.functions = functions = self._functions
        m.submodules.sponge = sponge = self._sponge
        m.submodules.mover = mover = Mover()
        m.submodules.rows = rows = self._rows
        m.submodules.reader = reader = Reader(rows.lanes)
        m.submodules.writer = writer = Writer(rows.lanes)
        for source, sink in (
            (wiring.flipped(self.cmd), main.cmd),
            (main.status, wiring.flipped(self.status)),
            (wiring.flipped(self.i), mover.from_host),
            (mover.to_host, wiring.flipped(self.o)),
            (main.function, functions.i),
            (main.transfer, mover.i),
            (main.byte, mover.byte),
            (mover.absorbed, sponge.i),
            (sponge.o, mover.squeezed),
            (mover.reader, reader.control),
            (mover.to_reader, reader.i),
            (mover.writer, writer.control),
            (writer.o, mover.from_writer),
            (reader.o, rows.reader),
            (writer.i, rows.writer),
            (rows.memory, functions.codec),
        ):
            wiring.connect(m, source, sink)
        m.d.comb += [
            *(each.ring.eq(main.ring) for each in (functions, rows, reader)),
            rows.active.eq(reader.control.active | writer.control.active),
            rows.slot.eq(mover.slot),
            main.functions_issued.eq(functions.issued),
            main.in_background.eq(mover.in_background),
            sponge.stop.eq(mover.stop),
            main.functions_idle.eq(functions.idle),
            main.mover_idle.eq(mover.idle),
            main.moves_polynomial.eq(rows.active),
            main.set_flag.eq(functions.compare_hit | mover.differs | reader.malformed),
            main.norm.eq(writer.norm),
            main.falcon_end.eq(reader.falcon_end),
            writer.norm_read.eq(main.norm_read),
            self.activity.keccak.eq(sponge.permuting),
            self.activity.sampler.eq(reader.control.active & mover.squeezed.valid),
            self.activity.multiplier.eq(~functions.issued),
        ]
        return m


class JpauKem(KemCore):
    """Only the scheme's code is fixed. It is data to the program, so synthesis keeps everything."""

    is_mostly_idle = Jpau.is_mostly_idle

    def __init__(self, scheme: Scheme, units: int, round_cycles: int) -> None:
        self._core = self.shared_core = Jpau(units, round_cycles)
        super().__init__(scheme)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.core = core = self._core
        wiring.connect(m, wiring.flipped(self.i), core.i)
        wiring.connect(m, core.o, wiring.flipped(self.o))
        m.d.comb += [
            core.cmd.payload.scheme.eq(KEM_CODES[self.scheme]),
            core.cmd.payload.operation.eq(self.cmd.payload),
            core.cmd.valid.eq(self.cmd.valid),
            self.cmd.ready.eq(core.cmd.ready),
            self.status.payload.as_value().eq(core.status.payload),
            self.status.valid.eq(core.status.valid),
            core.status.ready.eq(self.status.ready),
            self.activity.eq(core.activity),
        ]
        return m
