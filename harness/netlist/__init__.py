"""Reads, writes and walks the formats of Yosys. Nothing here knows Kyber or a target."""
