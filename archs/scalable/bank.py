"""A polynomial in registers."""

from collections.abc import Sequence
from itertools import product

from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib import data

from kyberbench.archs.scalable.fanout import choose, copies
from kyberbench.archs.scalable.geometry import PLACES, Geometry
from kyberbench.common.params import COEFF_BITS
from kyberbench.common.streams.pipeline import delay, register, wire

COLUMNS_A_SELECT = 2


class Bank:
    """The registers of one slot, with a row port for the cores and a word port for the host.

    A row port carries one block of each side for each team, in that order. All the blocks of one
    side and half take their data from the same multiplexers. Reads have binary selects, which
    route far more easily than one select for each row. Each place has its own signal, since
    simulators are slow to slice wide words.

    Latency:
        A write's address and strobes come one cycle before its data, so that every select and
        enable is a register.

    Limits:
        A row and a word may be written in the same cycle only if the geometry `lands_late` and the
        row is of the odd half. The word then wins where they overlap.
    """

    def __init__(self, geometry: Geometry, lanes: int, slot: int) -> None:
        self.geometry, self.slot, self.span = geometry, slot, lanes // 2
        self.halves = [
            [
                Signal(COEFF_BITS, name=f"slot{slot}_{2 * place + odd}", reset_less=True)
                for place in range(PLACES)
            ]
            for odd in (0, 1)
        ]

    def columns(self) -> list[list[Signal]]:
        """For each column of the row port, its registers by half and then by block."""
        columns: list[list[Signal]] = [[] for _ in range(2 * self.geometry.cores)]
        for odd, place in product((0, 1), range(PLACES)):
            columns[self._column(odd, place)].append(self.halves[odd][place])
        return columns

    def read_word(self, m: Module, addresses: Sequence[Value]) -> Value:
        """The word at an address, of which each lane has its own copy in `addresses`."""
        return Cat(
            choose(m, address, self.halves[lane % 2][lane // 2 :: self.span])
            for lane, address in enumerate(addresses)
        )

    def write(
        self,
        m: Module,
        *,
        access: data.View,
        row: Sequence[Value],
        load: Value,
        address: Value,
        word: Value,
    ) -> None:
        """A cycle later, stores `row` as `access` says and, with `load`, `word` at `address`."""
        loads_any = register(m, load, name="loads_any")
        for odd, half in enumerate(self.halves):
            inputs: dict[int, Value] = {}  # by column
            for start in range(0, PLACES, self.span):
                loaded = load & (address == start // self.span)
                stored = self._stores(access, odd, start // self.geometry.width)
                enable = delay(m, loaded | stored, 1, name="enable", reset=True)
                loads = loads_any
                if odd and self.geometry.lands_late:
                    # A load can meet the last row, so this word shares no multiplexer.
                    loads, inputs = register(m, loaded, name="loads"), {}
                for n in range(self.span):
                    column = self._column(odd, start + n)
                    if column not in inputs:
                        lane = word.word_select(2 * n + odd, COEFF_BITS)
                        inputs[column] = wire(m, Mux(loads, lane, row[column]), name="input")
                    with m.If(enable):
                        m.d.sync += half[start + n].eq(inputs[column])

    def _stores(self, access: data.View, odd: int, block: int) -> Value:
        in_half = (access.odd == odd) | (self.geometry.teams == 2)
        in_row = access.blocks[self.geometry.side(block)] == block
        return Value.cast(access.valid & (access.slot == self.slot) & in_half & in_row)

    def _column(self, odd: int, place: int) -> int:
        geometry = self.geometry
        block, offset = divmod(place, geometry.width)
        return (2 * (odd % geometry.teams) + geometry.side(block)) * geometry.width + offset


def read_row(m: Module, banks: Sequence[Bank], access: data.View) -> list[Value]:
    """The row that `access` named in the cycle before."""
    geometry = banks[0].geometry
    half = access.odd if geometry.teams == 1 else Cat()
    selects = [
        copy
        for block in [*access.blocks] * geometry.teams
        for copy in copies(
            m, Cat(block[1:], half, access.slot), geometry.width // COLUMNS_A_SELECT, name="row"
        )
    ]
    columns = zip(*(bank.columns() for bank in banks), strict=True)
    return [
        choose(m, selects[n // COLUMNS_A_SELECT], first + second)
        for n, (first, second) in enumerate(columns)
    ]
