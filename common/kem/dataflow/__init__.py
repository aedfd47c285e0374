"""The parts of a KEM whose stages all run at once, joined by FIFOs."""
