"""The polynomial memory, and the datapath from it through the arithmetic units and back."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import data, enum, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from kyberbench.archs.jpau.rings import ELEMENT_BITS, RINGS, TwiddleRows
from kyberbench.archs.jpau.units import OPERATION, ArithmeticArray, Opcode, elements
from kyberbench.common.params import COEFF_BITS
from kyberbench.common.streams.pipeline import delay, register, select, wire
from kyberbench.common.streams.rom import block_rom
from kyberbench.common.streams.storage import memory

# Programs address the memory in slots, each the size of a Kyber polynomial. The upper half holds
# ML-DSA's matrix, which is only ever a first operand and so needs no second read port.
SLOTS, SLOT_ELEMENTS = 256, 128
PAIR = elements(2)
PAIRS = SLOTS * SLOT_ELEMENTS // 2
PAIR_READ_LATENCY = 3


class Halves(enum.Enum, shape=2):
    """Selects which Kyber coefficient of a first-operand element goes to each half of a lane."""

    BOTH = 0
    ODD = 1
    EVEN = 2
    SWAPPED = 3


# The codecs' port, one unit's pair of elements wide. They may use it only while no function runs.
PAIR_PORT = wiring.Signature(
    {
        "write": Out(1),
        "write_at": Out(range(PAIRS)),
        "written": Out(PAIR),
        "read": Out(1),
        "read_at": Out(range(PAIRS)),
        "fetched": In(PAIR),
    }
)


class PolynomialDatapath(wiring.Component):
    """Executes one `micro` operation each cycle: row d gets the result for rows a and b.

    Transforms have constant geometry. In the NTT, a result row combines one `half` of a with the
    same half of b. In the inverse, it holds the sums of neighbouring elements in a and b or, with
    `half`, their differences. `constant_x` and `constant_y` replace an operand with `constant`.
    """

    # Cycles from issuing an operation to writing its result.
    depth = 3 + ArithmeticArray.latency

    def __init__(self, units: int) -> None:
        self.units, self.width = units, 2 * units
        self.twiddles = TwiddleRows(self.width)
        self.rows = PAIRS // units
        micro = {
            "operation": OPERATION,
            **dict.fromkeys("abd", range(self.rows)),
            **dict.fromkeys(["twiddles", "twiddle_offset"], range(len(self.twiddles.rows))),
            "halves": Halves,
            **dict.fromkeys(["half", "constant_x", "constant_y", "writes", "raises"], 1),
            "constant": ELEMENT_BITS,
        }
        super().__init__(
            {
                "ring": In(range(len(RINGS))),
                "micro": In(data.StructLayout(micro)),
                "valid": In(1),
                "collides": Out(1),
                "empty": Out(1),
                "compare_hit": Out(1),
                "pairs": In(PAIR_PORT),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.cluster = cluster = ArithmeticArray(self.width)
        micro = Signal.like(self.micro)
        m.d.comb += micro.eq(self.micro)
        with m.If(~self.valid):
            m.d.comb += micro.operation.opcode.eq(Opcode.NOP)

        # The rows that are yet to be written.
        pending, target, collisions, flying = self.valid & micro.writes, micro.d, [], []
        for _ in range(self.depth):
            pending, target = delay(m, pending, 1, reset=True), register(m, target, name="target")
            collisions.append(pending & ((target == self.micro.a) | (target == self.micro.b)))
            flying.append(pending)
        raises = delay(m, self.valid & micro.raises, self.depth, reset=True)
        m.d.comb += [
            self.collides.eq(Cat(collisions).any()),
            self.empty.eq(~Cat(flying).any()),
            self.compare_hit.eq(raises & cluster.any_less),
            cluster.ring.eq(self.ring),
        ]
        a, b = self._memory(m, cluster.result.as_value(), pending, target)
        self._route(m, cluster, a, b, delay(m, micro, 2, name="micro"))
        return m

    def _memory(self, m: Module, result: Any, writes: Any, target: Any) -> list[list[Any]]:
        """The elements of rows a and b, two cycles later."""
        pairs, unit_bits = self.pairs, exact_log2(self.units)
        row = wire(m, Mux(pairs.write, pairs.write_at[unit_bits:], target), name="row")
        addresses = wire(m, Mux(pairs.read, pairs.read_at[unit_bits:], self.micro.a)), self.micro.b
        fetched: list[list[Any]] = [[], []]
        for unit in range(self.units):
            enable = writes | (pairs.write & (pairs.write_at[:unit_bits] == unit))
            pair = Mux(pairs.write, pairs.written, result.word_select(unit, PAIR.size))
            for copy, address in enumerate(addresses):
                bank = memory(PAIR.size, self.rows >> copy, "block")
                m.submodules[f"unit{unit}_{'ab'[copy]}"] = bank
                write, read = bank.write_port(), bank.read_port()
                m.d.comb += [
                    write.en.eq(enable & ~row[-1] if copy else enable),
                    write.addr.eq(row),
                    write.data.eq(pair),
                    read.addr.eq(address),
                ]
                fetched[copy].append(register(m, read.data, name="fetched"))
        chosen = select(delay(m, pairs.read_at[:unit_bits], 2, name="unit"), fetched[0])
        m.d.comb += pairs.fetched.eq(register(m, chosen, name="pair"))
        return [list(elements(self.width)(Cat(each))) for each in fetched]

    def _route(
        self, m: Module, cluster: ArithmeticArray, a: list[Any], b: list[Any], micro: Any
    ) -> None:
        opcode, halves = micro.operation.opcode, micro.halves.as_value()
        forward = wire(m, opcode == Opcode.NTT_BUTTERFLY, name="forward")
        inverse = wire(m, opcode == Opcode.INTT_BUTTERFLY, name="inverse")
        twiddles = register(m, self.micro.twiddles + self.micro.twiddle_offset, name="twiddles")
        for lane in range(self.width):
            upper, lower = (select(micro.half, row[lane // 2 :: self.units]) for row in (a, b))
            first, second = [*a, *b][2 * lane : 2 * lane + 2]
            even, odd = a[lane][:COEFF_BITS], a[lane][COEFF_BITS:]
            own = Cat(Mux(halves[0], odd, even), Mux(halves[1], even, odd))
            x = Mux(forward, lower, Mux(inverse, first, Mux(micro.constant_x, micro.constant, own)))
            y = Mux(
                forward, upper, Mux(inverse, second, Mux(micro.constant_y, micro.constant, b[lane]))
            )
            m.d.comb += [
                cluster.x[lane].eq(register(m, x, name="x")),
                cluster.y[lane].eq(register(m, y, name="y")),
                cluster.lower[lane].eq(
                    register(m, Mux(forward, lane % 2, micro.half), name="lower")
                ),
            ]
            column = [row[lane] for row in self.twiddles.rows]
            rom = m.submodules[f"twiddles{lane}"] = block_rom(ELEMENT_BITS, column)
            read = rom.read_port()
            m.d.comb += [
                read.addr.eq(twiddles),
                cluster.w[lane].eq(register(m, read.data, name="w")),
            ]
        m.d.comb += cluster.operation.eq(micro.operation)
