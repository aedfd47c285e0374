"""The constant-geometry layout, in which all seven layers use the same wiring.

A polynomial has an even and an odd half, which are transformed separately. Place i of a half holds
coefficient 2i or 2i + 1 between operations. A forward layer joins places j and j + 64, and writes
the results to places 2j and 2j + 1. An inverse layer does the opposite. Either rotates every
coefficient's seven-bit place by one bit, so seven layers restore the order.

A half is cut into blocks of one place for each core. A row is the two blocks that the cores read,
or write, in one cycle. The blocks are dealt to two sides so that every row has one block of each.
"""

from kyberbench.common.arith.twiddles import LAYERS, inverse_twiddle, twiddle
from kyberbench.common.params import N, Q

PLACES = N // 2
BUTTERFLIES = PLACES // 2  # in one layer of one half

# A layer overwrites its operands, so a half must be read before its first result lands: the loop
# is at least `depth` long. A result may land one cycle late, so it is at most 2 `depth` + 2 long.
LOOP_LATENCY = {8: 8, 16: 6, 32: 6, 64: 4, 128: 2}


def rotate(place: int, turns: int) -> int:
    """Where the content of `place` is after `turns` forward layers; negative for inverse ones."""
    turns %= LAYERS
    return (place << turns | place >> (LAYERS - turns)) % PLACES


class Geometry:
    """The layout and the schedule for a number of cores.

    Attributes:
        teams: The number of halves that are transformed at once, each by its own cores.
        width: The cores in a team, and the places in a block.
        depth: The rows in a half.
        period: The cycles from one layer to the next, which is the paper's equation 5.
        latency: The cycles from the reading of a row until its results can be read.
        lands_late: Whether a transform writes its last row in the second cycle after `done`.
    """

    def __init__(self, cores: int) -> None:
        self.cores = cores
        self.width = min(cores, BUTTERFLIES)
        self.teams = cores // self.width
        self.depth = BUTTERFLIES // self.width
        self.period = N // cores
        self.latency = LOOP_LATENCY[cores]
        self.lands_late = self.latency > self.period // 2 + 1

    def side(self, block: int) -> int:
        """The side of a block. Neighbours differ in it, and so do blocks 64 places apart."""
        return (block + block // self.depth) % 2 if self.depth > 1 else block

    def blocks(self, adjacent: bool, row: int) -> tuple[int, int]:
        """A row's blocks. They are `adjacent` for an inverse read and for a forward write."""
        return (2 * row, 2 * row + 1) if adjacent else (row, self.depth + row)

    def columns(self, adjacent: bool, core: int) -> tuple[int, int]:
        """Where a core's two operands, or its two results, lie in a row."""
        return (2 * core, 2 * core + 1) if adjacent else (core, self.width + core)

    def twiddles(self, inverse: bool, layer: int, row: int) -> list[int]:
        """One twiddle for each core of a team. The inverse's includes its factor of 1/2."""
        butterflies = range(row * self.width, (row + 1) * self.width)
        if inverse:
            half = pow(2, -1, Q)
            indices = (2 * rotate(2 * j, layer) for j in butterflies)
            return [inverse_twiddle(1 + layer, index) * half % Q for index in indices]
        return [twiddle(LAYERS - layer, 2 * rotate(j, -layer)) for j in butterflies]
