"""A cocotb test of an ML-KEM-512 block, through cocotbext's masters, with random back-pressure."""

import logging
import os
from random import Random

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge
from cocotbext import axi
from cocotbext.wishbone.driver import WBOp, WishboneMaster

from kyberbench.common.ip import registers as at
from kyberbench.common.ip.operations import Operation, Result
from kyberbench.common.params import SCHEMES
from kyberbench.harness.vectors.kat import known_answers

RANDOM = Random(1)


def pauses():
    while True:
        yield RANDOM.random() < 0.3


class Axi:
    """`write` gives whether all was accepted, and `read` None if any was not."""

    def __init__(self, dut):
        self.master = axi.AxiLiteMaster(axi.AxiLiteBus.from_prefix(dut, "s_axil"), dut.clk, dut.rst)
        write, read = self.master.write_if, self.master.read_if
        for each in (
            write.aw_channel,
            write.w_channel,
            write.b_channel,
            read.ar_channel,
            read.r_channel,
        ):
            each.set_pause_generator(pauses())

    async def write(self, address, data):
        return (await self.master.write(address, data)).resp == axi.AxiResp.OKAY

    async def read(self, address, count):
        answer = await self.master.read(address, count)
        return answer.data if answer.resp == axi.AxiResp.OKAY else None


class Wishbone:
    ACK = 1

    def __init__(self, dut):
        names = {name: name for name in ("cyc", "stb", "we", "adr", "ack")}
        names |= {"datwr": "dat_w", "datrd": "dat_r"}
        self.master = WishboneMaster(dut, "wb", dut.clk, width=32, timeout=10, signals_dict=names)

    async def write(self, address, data):
        words = [data[n : n + 4] for n in range(0, len(data), 4)]
        operations = [
            WBOp(address + 4 * n, int.from_bytes(word, "little"), self.idle(), (1 << len(word)) - 1)
            for n, word in enumerate(words)
        ]
        return all(each.ack == self.ACK for each in await self.master.send_cycle(operations))

    async def read(self, address, count):
        operations = [WBOp(address + n, None, self.idle(), 15) for n in range(0, count, 4)]
        answers = await self.master.send_cycle(operations)
        if all(each.ack == self.ACK for each in answers):
            return b"".join(int(each.datrd).to_bytes(4, "little") for each in answers)

    def idle(self):
        return RANDOM.choice((0, 0, 0, 1, 3))


@cocotb.test(timeout_time=10, timeout_unit="ms")
async def exchange(dut):
    logging.getLogger("cocotb.kem_ip").setLevel(logging.WARNING)
    dut.rst.value = 1
    Clock(dut.clk, 10, "ns").start(start_high=False)
    await ClockCycles(dut.clk, 1)
    bus = (Wishbone if os.environ["BUS"] == "wishbone" else Axi)(dut)
    if has_streams := os.environ["BUS"] == "axi4-stream":
        source = axi.AxiStreamSource(axi.AxiStreamBus.from_prefix(dut, "s_axis"), dut.clk, dut.rst)
        sink = axi.AxiStreamSink(axi.AxiStreamBus.from_prefix(dut, "m_axis"), dut.clk, dut.rst)
        source.set_pause_generator(pauses())
        sink.set_pause_generator(pauses())
    await ClockCycles(dut.clk, 2)
    dut.rst.value = 0

    async def write(register, **fields):
        return await bus.write(register.offset, register.word(**fields).to_bytes(4, "little"))

    async def result():
        await ClockCycles(dut.clk, 2)
        if not dut.irq.value:
            await RisingEdge(dut.irq)
        word = int.from_bytes(await bus.read(at.STATUS.offset, 4), "little")
        return Result(at.STATUS.layout.from_bits(word).result)

    async def run(operation, data, *expected):
        assert has_streams or await bus.write(at.INPUT.offset, data)
        assert await write(at.COMMAND, operation=operation.value)
        if has_streams:
            await source.send(data)
        assert not await write(at.COMMAND) and not await bus.write(at.INPUT.offset, bytes(4))
        assert await result() is Result.OK
        for value in expected:
            found = (
                (await sink.recv()).tdata
                if has_streams
                else await bus.read(at.OUTPUT.offset, len(value))
            )
            assert found == value
        assert await bus.read(at.OUTPUT.offset, 4) is None

    assert await write(at.INTERRUPT_ENABLE, done=1) and await result() is Result.WIPED
    assert not await bus.write(at.INTERRUPT_ENABLE.offset, bytes(2))  # Half a word.
    kat = known_answers(SCHEMES["ml-kem-512"])[2]
    await run(Operation.KEYGEN_EK, kat.d + kat.z, kat.ek)
    await run(Operation.DECAPS_RESIDENT, kat.c, kat.key)
    await run(Operation.ENCAPS, kat.m + kat.ek, kat.c, kat.key)
    assert await write(at.COMMAND, level=1) and await result() is Result.BAD_LEVEL
