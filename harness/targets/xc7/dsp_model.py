"""The DSP48E1, in the modes that docs/primitives.md lists: pre-adder, multiplier and 48-bit ALU."""

from kyberbench.harness.hdl.primitives.catalogue import CATALOGUE
from kyberbench.harness.hdl.primitives.cells import Cell
from kyberbench.harness.netlist.cells import Bus
from kyberbench.harness.netlist.circuit import constant, extend
from kyberbench.harness.netlist.mapped import MappedCell

WIDTH = 48
CASCADE_SHIFT = 17
ZEROS, ONES = [0] * WIDTH, [1] * WIDTH
_SEGMENT_BITS = {"ONE48": 48, "TWO24": 24, "FOUR12": 12}


class _Slice:
    def __init__(self, cell: MappedCell, settings: Cell) -> None:
        self.cell, self.circuit, self.settings = cell, cell.circuit, settings

    def input(self, port: str) -> Bus:
        return self.cell.bus(port, CATALOGUE["DSP48E1"].inputs[port])

    def register(self, data: Bus, enable: str, reset: str) -> Bus:
        ticks = self.cell.ticks("CLK", inverted=bool(self.settings.number("IS_CLK_INVERTED")))
        return self.circuit.register(data, self.cell.pin(enable) * ticks, self.cell.pin(reset))

    def stage(self, parameter: str, data: Bus, enable: str, reset: str) -> Bus:
        """A register that the parameter can leave out."""
        return self.register(data, enable, reset) if self.settings.number(parameter) else data

    def control(self, port: str, enable: str, reset: str) -> Bus:
        return self.stage(f"{port}REG", self.input(port), enable, reset)

    def operand(self, side: str) -> tuple[Bus, Bus]:
        """A or B, after its first and after its second register."""
        is_cascaded = self.settings.parameters[f"{side}_INPUT"] == "CASCADE"
        given, stages = self.input(side + "CIN" * is_cascaded), self.settings.number(f"{side}REG")
        first = self.stage(f"{side}REG", given, f"CE{side}1", f"RST{side}")
        second = self.stage(
            f"{side}REG", first if stages == 2 else given, f"CE{side}2", f"RST{side}"
        )
        taps_first = stages == 2 and self.settings.number(f"{side}CASCREG") == 1
        self.cell[f"{side}COUT"] = first if taps_first else second
        return first, second

    def factors(self, a: tuple[Bus, Bus], b: tuple[Bus, Bus]) -> tuple[Bus, Bus]:
        circuit = self.circuit
        early_a, zero_a, use_d, subtract, early_b = self.control("INMODE", "CEINMODE", "RSTINMODE")
        left: Bus = circuit.mux(zero_a, ZEROS[:25], circuit.mux(early_a, *a)[:25])
        if self.settings.parameters["USE_DPORT"] == "TRUE":
            d = circuit.mux(use_d, self.control("D", "CED", "RSTD"), ZEROS[:25])
            total = circuit.add(d, circuit.xor(left, [subtract] * 25), subtract)
            left = self.stage("ADREG", total[:25], "CEAD", "RSTD")
        return left, circuit.mux(early_b, *b)

    def alu(self, x: Bus, y: Bus, z: Bus, carry: int) -> tuple[Bus, list[int], int]:
        """The result, CARRYOUT and the cascade's carry. The two top mode bits choose logic."""
        circuit = self.circuit
        invert_z, invert_sum, no_carries, majority = self.control(
            "ALUMODE", "CEALUMODE", "RSTALUMODE"
        )
        z = circuit.xor(z, [invert_z] * WIDTH)
        sums, carries = zip(*map(circuit.full_adder, x, y, z), strict=True)
        left, right = circuit.mux(majority, carries, sums), circuit.mux(no_carries, ZEROS, carries)
        carry = circuit.all_of(carry, circuit.invert(circuit.any_of(no_carries, majority)))
        segment, total, outs = _SEGMENT_BITS[str(self.settings.parameters["USE_SIMD"])], [], [0] * 4
        for start, end in ((at, at + segment) for at in range(0, WIDTH, segment)):
            *bits, out = circuit.add(
                left[start:end], [0 if start else carry, *right[start : end - 1]]
            )
            total += bits
            outs[end // 12 - 1] = circuit.invert(out, right[end - 1])
        borrows = [circuit.all_of(invert_z, invert_sum)] * 4
        return circuit.xor(total, [invert_sum] * WIDTH), circuit.xor(outs, borrows), outs[3]

    def detect_pattern(self, result: Bus) -> None:
        circuit, cell, settings = self.circuit, self.cell, self.settings
        found = [1, 1]
        if settings.parameters["USE_PATTERN_DETECT"] == "PATDET":
            compared = [bit for bit in range(WIDTH) if not settings.number("MASK") >> bit & 1]
            patterns = (constant(settings.number("PATTERN") ^ flip, WIDTH) for flip in (0, -1))
            found = [
                circuit.equal([result[bit] for bit in compared], [pattern[bit] for bit in compared])
                for pattern in patterns
            ]
        now = self.stage("PREG", found, "CEP", "RSTP")
        before, lost = self.stage("PREG", now, "CEP", "RSTP"), circuit.invert(circuit.any_of(*now))
        cell["PATTERNDETECT"], cell["PATTERNBDETECT"] = now[:1], now[1:]
        cell["OVERFLOW"], cell["UNDERFLOW"] = ([circuit.all_of(was, lost)] for was in before)


def dsp(cell: MappedCell, settings: Cell) -> None:
    own, circuit = _Slice(cell, settings), cell.circuit
    a, b = own.operand("A"), own.operand("B")
    left, right = own.factors(a, b)
    product = own.stage("MREG", circuit.multiply(left, right, 43), "CEM", "RSTM")
    same_sign = [circuit.equal(left[-1:], right[-1:])]

    # Without PREG these stay low, since the modes that feed them back are then illegal.
    p, cascade_carry = circuit.wires(WIDTH), circuit.wires(1)
    c, cascaded = own.control("C", "CEC", "RSTC"), own.input("PCIN")
    mode = own.control("OPMODE", "CECTRL", "RSTCTRL")
    x = circuit.select(mode[:2], [ZEROS, extend(product, WIDTH), p, [*b[1], *a[1]]])
    y = circuit.select(mode[2:4], [ZEROS, ZEROS, ONES, c])  # X has the whole product.
    shifted = [extend(each[CASCADE_SHIFT:], WIDTH) for each in (cascaded, p)]
    z = circuit.select(mode[4:], [ZEROS, cascaded, p, c, p, *shifted, ZEROS])
    carries = [
        own.control("CARRYIN", "CECARRYIN", "RSTALLCARRYIN"),
        [circuit.invert(cascaded[-1])],
        own.input("CARRYCASCIN"),
        cascaded[-1:],
        cascade_carry,
        [circuit.invert(p[-1])],
        own.stage("MREG", same_sign, "CEM", "RSTALLCARRYIN"),
        p[-1:],
    ]
    (carry,) = circuit.select(own.control("CARRYINSEL", "CECTRL", "RSTCTRL"), carries)

    result, carry_outs, carry_out = own.alu(x, y, z, carry)
    own.detect_pattern(result)
    outputs = {
        "P": result,
        "CARRYOUT": carry_outs,
        "CARRYCASCOUT": [carry_out],
        "MULTSIGNOUT": product[-1:],
    }
    outputs = {port: own.stage("PREG", nets, "CEP", "RSTP") for port, nets in outputs.items()}
    for port, nets in (outputs | {"PCOUT": outputs["P"]}).items():
        cell[port] = nets
    if settings.number("PREG"):
        circuit.connect([*p, *cascade_carry], [*outputs["P"], *outputs["CARRYCASCOUT"]])
