"""A KEM that runs a short program over polynomial memory, around in-place multipliers."""
