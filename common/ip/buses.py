"""The bus ports, and how each turns its transfers into reads and writes of the registers.

No output follows an input within a cycle, no register keeps a written word, and read data is zero
outside its answer.
"""

from typing import Any

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib.wiring import In, Out

from kyberbench.common.ip.registers import ADDRESS_BITS, BUS_BITS, BUS_BYTES
from kyberbench.common.params import WORD_BITS

_SLVERR = 0b10

AXI4_LITE_PORTS = {
    "s_axil_awaddr": In(ADDRESS_BITS),
    "s_axil_awvalid": In(1),
    "s_axil_awready": Out(1),
    "s_axil_wdata": In(BUS_BITS),
    "s_axil_wstrb": In(BUS_BYTES),
    "s_axil_wvalid": In(1),
    "s_axil_wready": Out(1),
    "s_axil_bresp": Out(2),
    "s_axil_bvalid": Out(1),
    "s_axil_bready": In(1),
    "s_axil_araddr": In(ADDRESS_BITS),
    "s_axil_arvalid": In(1),
    "s_axil_arready": Out(1),
    "s_axil_rdata": Out(BUS_BITS),
    "s_axil_rresp": Out(2),
    "s_axil_rvalid": Out(1),
    "s_axil_rready": In(1),
}
WISHBONE_PORTS = {
    "wb_cyc": In(1),
    "wb_stb": In(1),
    "wb_we": In(1),
    "wb_adr": In(ADDRESS_BITS),
    "wb_sel": In(BUS_BYTES),
    "wb_dat_w": In(BUS_BITS),
    "wb_dat_r": Out(BUS_BITS),
    "wb_ack": Out(1),
    "wb_err": Out(1),
}
AXI4_STREAM_PORTS = {
    "s_axis_tdata": In(WORD_BITS),
    "s_axis_tvalid": In(1),
    "s_axis_tready": Out(1),
    "m_axis_tdata": Out(WORD_BITS),
    "m_axis_tlast": Out(1),
    "m_axis_tvalid": Out(1),
    "m_axis_tready": In(1),
}


def attach_axi4_lite(m: Module, top: Any, read: Any, write: Any) -> None:
    """A read takes two cycles. A write takes three, of which the last may be the next's first."""
    accepts = Signal()
    has_write = top.s_axil_awvalid & top.s_axil_wvalid
    m.d.comb += [
        write.en.eq(accepts),
        write.addr.eq(top.s_axil_awaddr),
        write.data.eq(top.s_axil_wdata),
        write.lanes.eq(top.s_axil_wstrb),
        top.s_axil_awready.eq(accepts),
        top.s_axil_wready.eq(accepts),
        read.en.eq(top.s_axil_arvalid & top.s_axil_arready),
        read.addr.eq(top.s_axil_araddr),
        read.lanes.eq(-1),
        top.s_axil_arready.eq(~top.s_axil_rvalid),
    ]
    m.d.sync += accepts.eq(has_write & ~accepts & (top.s_axil_bready | ~top.s_axil_bvalid))
    with m.If(top.s_axil_bready | ~top.s_axil_bvalid):
        m.d.sync += [
            top.s_axil_bvalid.eq(accepts),
            top.s_axil_bresp.eq(Mux(accepts & write.error, _SLVERR, 0)),
        ]
    with m.If(top.s_axil_rready | ~top.s_axil_rvalid):
        m.d.sync += [
            top.s_axil_rvalid.eq(read.en),
            top.s_axil_rresp.eq(Mux(read.en & read.error, _SLVERR, 0)),
            top.s_axil_rdata.eq(read.data),
        ]


def attach_wishbone(m: Module, top: Any, read: Any, write: Any) -> None:
    """Classic cycles of Wishbone B4, with addresses in bytes. Each takes two clock cycles."""
    is_new = top.wb_cyc & top.wb_stb & ~top.wb_ack & ~top.wb_err
    error = Mux(top.wb_we, write.error, read.error)
    m.d.comb += [
        write.en.eq(is_new & top.wb_we),
        write.addr.eq(top.wb_adr),
        write.data.eq(top.wb_dat_w),
        write.lanes.eq(top.wb_sel),
        read.en.eq(is_new & ~top.wb_we),
        read.addr.eq(top.wb_adr),
        read.lanes.eq(top.wb_sel),
    ]
    m.d.sync += [
        top.wb_ack.eq(is_new & ~error),
        top.wb_err.eq(is_new & error),
        top.wb_dat_r.eq(read.data),
    ]


def attach_streams(m: Module, top: Any, block: Any) -> None:
    m.d.comb += [
        block.i.payload.eq(top.s_axis_tdata),
        block.i.valid.eq(top.s_axis_tvalid),
        top.s_axis_tready.eq(block.i.ready),
        top.m_axis_tdata.eq(block.o.payload),
        top.m_axis_tlast.eq(block.last),
        top.m_axis_tvalid.eq(block.o.valid),
        block.o.ready.eq(top.m_axis_tready),
    ]
