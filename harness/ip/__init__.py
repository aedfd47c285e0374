"""Exports a KEM as an IP block: its Verilog, driver, testbench and datasheet."""
