"""Tests whether the switching of a simulated KEM depends on its secrets. See docs/leakage.md."""
