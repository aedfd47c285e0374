"""The polynomial memory, and the datapath from it through the arithmetic units and back."""

from typing import Any

from amaranth.hdl import Assert, Cat, Const, Module, Mux, Signal
from amaranth.lib import data, enum, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from kyberbench.archs.jpau.rings import ELEMENT_BITS, MAX_LAYERS, RINGS, TwiddleRows
from kyberbench.archs.jpau.units import OPERATION, ArithmeticArray, Opcode, elements
from kyberbench.common.params import COEFF_BITS
from kyberbench.common.streams.pipeline import delay, register, select, wire
from kyberbench.common.streams.rom import block_rom
from kyberbench.common.streams.storage import memory

# Programs address the memory in slots, each the size of a Kyber polynomial. A function of two
# polynomials takes a cycle less for each row if just one of them lies in the upper half.
SLOTS, SLOT_ELEMENTS = 256, 128
UPPER_HALF = SLOTS // 2


class Halves(enum.Enum, shape=2):
    """Selects which Kyber coefficient of a first-operand element goes to each half of a lane."""

    BOTH = 0
    ODD = 1
    EVEN = 2
    SWAPPED = 3


def rows_of_polynomial(m: Module, ring: Any, width: int) -> Any:
    rows = (Const(1) << ring.layers)[exact_log2(width) : MAX_LAYERS + 1]
    return register(m, rows, name="rows")


def banked(row: Any, rows: Any) -> Any:
    """A row's address, whose lowest bit is its bank. A polynomial has `rows`.

    The two rows of a butterfly differ in the lowest bit of their number within the polynomial, or
    in the highest. So they lie in different banks, and each bank needs only one read port.
    """
    return Cat(row[0] ^ (row & rows[1:]).any() ^ row[-1], row[1:])


def codec_access(width: int) -> wiring.Signature:
    """The codecs' access to a `row`, which never waits. Its data moves in the next cycle."""
    return wiring.Signature(
        {
            "reads": Out(1),
            "writes": Out(1),
            "row": Out(range(SLOTS * SLOT_ELEMENTS // width)),
            "written": Out(width * ELEMENT_BITS),
            "fetched": In(width * ELEMENT_BITS),
        }
    )


class PolynomialDatapath(wiring.Component):
    """Executes one `micro` operation each cycle: row d gets the result for rows a and b.

    Transforms have constant geometry. In the NTT, a result row combines one `half` of a with the
    same half of b. In the inverse, it holds the sums of neighbouring elements in a and b or, with
    `half`, their differences. `constant_x` and `constant_y` replace an operand with `constant`.

    Addresses are `banked`. Rows a and b must be the same row or lie in different banks, unless the
    operation `keeps_b` from the one before it. An operation is `blocked` while one of its rows is
    still to be written, and in a cycle that a codec takes. A codec's row goes through the units
    unchanged, so all writes stay in order.
    """

    # Cycles from issuing an operation to writing its result.
    depth = 3 + ArithmeticArray.latency

    def __init__(self, units: int) -> None:
        self.units, self.width = units, 2 * units
        self.twiddles = TwiddleRows(self.width)
        self.rows = SLOTS * SLOT_ELEMENTS // self.width
        micro = {
            "operation": OPERATION,
            **dict.fromkeys("abd", range(self.rows)),
            **dict.fromkeys(["twiddles", "twiddle_offset"], range(len(self.twiddles.rows))),
            "halves": Halves,
            **dict.fromkeys(["half", "constant_x", "constant_y", "keeps_b", "writes", "raises"], 1),
            "constant": ELEMENT_BITS,
        }
        super().__init__(
            {
                "ring": In(range(len(RINGS))),
                "micro": In(data.StructLayout(micro)),
                "valid": In(1),
                "blocked": Out(1),
                "empty": Out(1),
                "compare_hit": Out(1),
                "codec": In(codec_access(self.width)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.cluster = cluster = ArithmeticArray(self.width)
        micro, codec = Signal.like(self.micro), self.codec
        m.d.comb += micro.eq(self.micro)
        with m.If(~self.valid | self.blocked):
            m.d.comb += micro.operation.opcode.eq(Opcode.NOP)
            m.d.comb += [micro.keeps_b.eq(1), micro.writes.eq(0), micro.raises.eq(0)]
        with m.If(codec.reads | codec.writes):
            m.d.comb += [micro.a.eq(codec.row), micro.d.eq(codec.row), micro.halves.eq(Halves.BOTH)]
            m.d.comb += [micro.constant_x.eq(0), micro.constant_y.eq(1), micro.constant.eq(0)]
            m.d.comb += [micro.operation.opcode.eq(Opcode.OR), micro.writes.eq(codec.writes)]

        # The rows that are yet to be written.
        pending, target, collisions, flying = micro.writes, micro.d, [], []
        for _ in range(self.depth):
            pending, target = delay(m, pending, 1, reset=True), register(m, target, name="target")
            collisions.append(pending & ((target == self.micro.a) | (target == self.micro.b)))
            flying.append(pending)
            overtakes = pending & codec.reads & (target == codec.row)
            m.d.sync += Assert(~overtakes, "a codec reads a row only after it is written")
        raises = delay(m, micro.raises, self.depth, reset=True)
        m.d.comb += [
            self.blocked.eq(Cat(collisions, codec.reads, codec.writes).any()),
            self.empty.eq(~Cat(flying).any()),
            self.compare_hit.eq(raises & cluster.any_less),
            cluster.ring.eq(self.ring),
        ]
        a, b = self._memory(m, micro, cluster.result.as_value(), pending, target)
        self._route(m, cluster, a, b, delay(m, micro, 2, name="micro"))
        return m

    def _memory(
        self, m: Module, micro: Any, result: Any, writes: Any, target: Any
    ) -> list[list[Any]]:
        """The elements of rows a and b, two cycles later."""
        fetched = []
        for number in range(2):
            bank = m.submodules[f"bank{number}"] = memory(len(result), self.rows // 2, "block")
            write, read = bank.write_port(), bank.read_port()
            m.d.comb += [
                write.en.eq(writes & (target[0] == number)),
                write.addr.eq(target[1:]),
                write.data.eq(result),
                read.addr.eq(Mux(micro.a[0] == number, micro.a, micro.b)[1:]),
            ]
            fetched.append(read.data)
        a, b = (select(register(m, row[0], name="bank"), fetched) for row in (micro.a, micro.b))
        m.d.comb += self.codec.fetched.eq(a)
        a = Mux(register(m, self.codec.writes, name="injects"), self.codec.written, a)
        loads_b = register(m, ~micro.keeps_b, name="loads_b")
        rows = register(m, a, name="a"), register(m, b, name="b", enable=loads_b)
        return [list(elements(self.width)(row)) for row in rows]

    def _route(
        self, m: Module, cluster: ArithmeticArray, a: list[Any], b: list[Any], micro: Any
    ) -> None:
        opcode, halves = micro.operation.opcode, micro.halves.as_value()
        forward = wire(m, opcode == Opcode.NTT_BUTTERFLY, name="forward")
        inverse = wire(m, opcode == Opcode.INTT_BUTTERFLY, name="inverse")
        twiddles = register(m, self.micro.twiddles + self.micro.twiddle_offset, name="twiddles")
        rows = [elements(self.width).const(row).as_bits() for row in self.twiddles.rows]
        m.submodules.twiddles = rom = block_rom(self.width * ELEMENT_BITS, rows)
        read = rom.read_port()
        m.d.comb += [read.addr.eq(twiddles), cluster.w.eq(register(m, read.data, name="w"))]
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
        m.d.comb += cluster.operation.eq(micro.operation)
