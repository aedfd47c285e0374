"""Tests whether a probe on a simulated KEM tells anything of its secrets. See docs/leakage.md."""
