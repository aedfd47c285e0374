"""The multiplier of Bisheh-Niasar et al.: 8 to 128 butterfly cores on two banks of registers.

    .--------------- Stage: Schedule, Cores <---------------.
    '-> row port  -> Bank 0, Bank 1 -> row port ------------'
    .-> word port ->                -> word port -> read_data
    '-- load_data, or Pointwise <------'

With C cores a transform takes seven layers of 256 / C cycles, and the next can follow at once.
There is a base-case unit for every 16 cores, or at least one. A core takes one DSP and a unit four.
The banks take 6144 flip-flops and no RAM.
"""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal

from kyberbench.archs.scalable.bank import Bank, read_row
from kyberbench.archs.scalable.fanout import copies
from kyberbench.archs.scalable.geometry import LOOP_LATENCY, Geometry
from kyberbench.archs.scalable.pointwise import READ_LATENCY, Pointwise
from kyberbench.archs.scalable.stage import Stage
from kyberbench.common.interfaces import Convention, InPlaceMultiplier, Operation
from kyberbench.common.streams.pipeline import delay, register

SIZES = tuple(LOOP_LATENCY)


class ScalableMultiplier(InPlaceMultiplier):
    """An in-place multiplier with `cores` butterflies, which keeps its polynomials in registers.

    Ports:
        They are 16 coefficients wide, or 32 with 64 cores or more. The slot that a transform does
        not use can be loaded and read meanwhile.

    Latency:
        A read takes three cycles, and looks at the bank in the third. A load is written in its
        second cycle, and wins over a result. So `done` can come two cycles before the last write.

    Limits:
        `cores` must be one of `SIZES`.
    """

    def __init__(self, cores: int) -> None:
        if cores not in SIZES:
            raise ValueError(f"cores must be one of {SIZES}, not {cores!r}")
        lanes = 16 if cores < 64 else 32
        self._stage = Stage(Geometry(cores))
        self._pointwise = Pointwise(max(cores // 16, 1), lanes)
        self.expected_cycles = dict.fromkeys(Operation, self._stage.schedule.cycles)
        self.expected_cycles[Operation.PWM] = self._pointwise.cycles
        super().__init__(Convention(lanes), read_latency=READ_LATENCY, background_io=True)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.stage = stage = self._stage
        m.submodules.pointwise = pointwise = self._pointwise
        schedule = stage.schedule
        banks = [Bank(stage.geometry, self.convention.lanes, slot) for slot in (0, 1)]
        m.d.comb += [
            schedule.start.eq(self.start & (self.op != Operation.PWM)),
            schedule.slot.eq(self.slot),
            schedule.inverse.eq(self.op == Operation.INTT),
            pointwise.start.eq(self.start & (self.op == Operation.PWM)),
            self.done.eq(schedule.done | pointwise.done),
        ]
        row = read_row(m, banks, schedule.fetch)
        m.d.comb += [operand.eq(each) for operand, each in zip(stage.operands, row, strict=True)]
        self._read_port(m, banks)
        self._load_port(m, banks)
        return m

    def _read_port(self, m: Module, banks: list[Bank]) -> None:
        """Both banks give the word at the host's address or, without one, the pointwise unit's."""
        pointwise = self._pointwise
        address = Mux(self.read_en, self.read_addr, pointwise.read_addr)
        address = delay(m, address, 1, name="address", reset=True)
        addresses = copies(m, address, self.convention.lanes, name="lane_address")
        f, g = (register(m, bank.read_word(m, addresses), name="word") for bank in banks)
        m.d.comb += [
            pointwise.f.eq(f),
            pointwise.g.eq(g),
            self.read_data.eq(Mux(delay(m, self.read_slot, READ_LATENCY), g, f)),
        ]

    def _load_port(self, m: Module, banks: list[Bank]) -> None:
        """The host's word waits in a register, in which products also gather until it is full."""
        stage, pointwise = self._stage, self._pointwise
        word, h = Signal(self.load_data.shape().size, reset_less=True), pointwise.h.as_value()
        m.d.sync += word.eq(Mux(pointwise.h_valid, Cat(word[len(h) :], h), self.load_data))
        addresses = Mux(self.load_en, self.load_addr, pointwise.write_addr), self.load_addr
        for bank, address, writes in zip(banks, addresses, (pointwise.writes, 0), strict=True):
            bank.write(
                m,
                access=stage.schedule.store,
                row=stage.results,
                load=(self.load_en & (self.load_slot == bank.slot)) | writes,
                address=address,
                word=word,
            )
