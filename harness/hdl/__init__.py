"""Reads Verilog, SystemVerilog and VHDL into RTLIL, with the vendor cells that they use."""
