"""Puts every undefined value of a design under the control of the simulator's host.

Each gets some bits of one new input, `undefined`. While that is zero, X values read as zero and the
design starts from zero. undefined.h fills it with random bits.
"""

from collections.abc import Sequence
from dataclasses import replace

from kyberbench.harness.netlist.circuit import UndefinedKind, UndefinedSource
from kyberbench.harness.netlist.flat_module import FlatModule
from kyberbench.harness.netlist.memory import MEMORY, ReadPort
from kyberbench.harness.netlist.rtlil import Cell
from kyberbench.harness.netlist.rtlil_values import (
    Bit,
    constant,
    has_undefined,
    identifier,
    own_name,
    signal_text,
    source_line,
    wire_bits,
)
from kyberbench.harness.sim.names import Names
from kyberbench.harness.sim.structure import untimed_refusal

PORT = identifier("undefined")
MAX_SOURCE_BITS = 61  # A wider value repeats them.
# These cells compare with X, or have no effect.
_LEFT_ALONE = ("$eqx", "$nex", "$print", "$check", "$scopeinfo")
_DIVISIONS = {
    **dict.fromkeys(("$div", "$divfloor"), "a division by zero"),
    **dict.fromkeys(("$mod", "$modfloor"), "a remainder by zero"),
}
_CLOCKS_AND_UNUSED_PORTS = ("CLK", "WR_CLK", "RD_CLK", "RD_EN", "RD_ARST", "RD_SRST")


class UndefinedPort:
    """Hands out the bits of the new input. `sources` says what each range of them stands for."""

    def __init__(self, module: FlatModule) -> None:
        self.module, self.width, self.names = module, 0, Names(module)
        self.sources: list[UndefinedSource] = []

    def take(self, kind: UndefinedKind, width: int, subject: str, place: str = "") -> list[Bit]:
        own = wire_bits(PORT, min(width, MAX_SOURCE_BITS), self.width)
        self.sources.append(UndefinedSource(kind, self.width, len(own), subject, place))
        self.width += len(own)
        return _repeated(own, width)

    def declare(self) -> None:
        """In whole 64-bit words, which both simulators keep alike."""
        self.module.add_port("input", PORT, 64 * (self.width // 64 + 1))


def expose_undefined(port: UndefinedPort, ignores_initial_values: bool = False) -> None:
    """The module's registers must be plain `$dff` cells, and its memories' reads asynchronous.

    If it `ignores_initial_values`, every register and RAM is undefined at power-up, as in a chip.
    Zero on the new input then stands for the initial value.
    """
    module = port.module
    if module.untimed:
        port.sources.append(UndefinedSource("untimed", port.width, 0, untimed_refusal(module)))
    for connection in module.connections:
        if has_undefined(connection[1]):
            driven = next(bit[0] for bit in module.bits(connection[0]))
            subject = f"the undriven or X value of {_quoted(connection[0], 'a net')}"
            place = source_line(module.wires[driven].attributes)
            connection[1] = _replace_x(port, connection[1], subject, place)
    for cell in list(module.cells):
        if cell.type not in _LEFT_ALONE:
            _expose_inputs(port, cell)
        if cell.type == "$dff":
            _expose_power_up(port, cell, ignores_initial_values)
        elif cell.type == MEMORY:
            _expose_memory(port, cell, ignores_initial_values)
        elif cell.type == "$shiftx":
            _expose_bits_out_of_range(port, cell)
        elif cell.type in _DIVISIONS:
            _expose_division_by_zero(port, cell)
        elif cell.type == "$pow":
            _expose_power(port, cell)


def _expose_inputs(port: UndefinedPort, cell: Cell) -> None:
    for name, signal in cell.ports.items():
        if name not in _CLOCKS_AND_UNUSED_PORTS and has_undefined(signal):
            cell.ports[name] = _replace_x(port, signal, _described("an X value", port, cell), "")


def _described(what: str, port: UndefinedPort, cell: Cell) -> str:
    """With the cell's source line, and the first named signal that the value goes into."""
    name = port.names.of_result(cell, causes=("x", "z"))
    return what + source_line(cell.attributes) + f" in `{name}`" * bool(name)


def _replace_x(port: UndefinedPort, signal: str, subject: str, place: str) -> str:
    bits = port.module.bits(signal)
    random = iter(port.take("value", sum(map(_is_x, bits)), subject, place))
    return signal_text([next(random) if _is_x(bit) else bit for bit in bits])


def _expose_power_up(port: UndefinedPort, register: Cell, every_bit: bool) -> None:
    """The register starts at zero, and its output is flipped at random in the first cycle."""
    module = port.module
    output = module.bits(register.ports["Q"])
    start = module.initial_values(output)
    if count := sum(unset := [every_bit or _is_x(bit) for bit in start]):
        subject = _quoted(register.ports["Q"], "a register")
        random = iter(port.take("register", count, subject, source_line(register.attributes)))
        stored = module.add_wire(len(output), init=["0" if _is_x(bit) else bit for bit in start])
        flips = [next(random) if is_unset else "0" for is_unset in unset]
        register.ports["Q"] = signal_text(stored)
        module.connect(output, module.binary("$xor", stored, flips))


def _expose_memory(port: UndefinedPort, cell: Cell, ignores_initial_values: bool) -> None:
    """A word is stored XORed with a hash of its address, so one never written reads at random."""
    module, name, place = port.module, _quoted(cell.name, "a memory"), source_line(cell.attributes)
    memory = module.memory(cell)
    unset = memory.contents.translate(str.maketrans("01xz", "0011"))
    if ignores_initial_values and memory.writes:
        unset = "1" * len(unset)
    memory.contents = memory.contents.translate(str.maketrans("xz", "00"))
    key = port.take("memory", 32, name, place) if "1" in unset else []

    def scrambled(address: Sequence[Bit], word: Sequence[Bit]) -> Sequence[Bit]:
        if not key:
            return word
        mask = _repeated(module.binary("$mul", key, ["1", *address[:31]])[15:], memory.width)
        if "0" in unset:  # A new ROM has a one for each bit that is left without a value.
            lookup = ReadPort(address, module.add_wire(memory.width))
            module.add_memory(replace(memory, contents=unset, reads=[lookup], writes=[]))
            mask = module.binary("$and", mask, lookup.data)
        return module.binary("$xor", word, mask)

    for write in memory.writes:
        write.data = scrambled(write.address, write.data)
    for read in memory.reads:
        output, read.data = read.data, module.add_wire(memory.width)
        word = scrambled(read.address, read.data)
        if memory.offset or memory.size < 2**memory.address_bits:
            index = module.binary("$sub", read.address, constant(memory.offset, 32), 32)
            is_inside = module.binary("$lt", index, constant(memory.size, 32), 1)
            random = port.take("value", memory.width, f"a read past the end of {name}", place)
            word = module.mux(is_inside, word, random)
        module.connect(output, word)
    module.set_memory(cell, memory)


def _expose_bits_out_of_range(port: UndefinedPort, select: Cell) -> None:
    """A plain shift gives zeros there. A second one, of ones, shows where those are."""
    module, select.type = port.module, "$shift"
    source, distance, width = (select.number(f"{name}_WIDTH") for name in "ABY")
    if select.number("B_SIGNED") or 2**distance - 1 + width > source:
        subject = f"a bit past the end of {_quoted(select.ports['A'], 'a vector')}"
        random = port.take("value", width, subject, source_line(select.attributes))
        output, shifted = module.bits(select.ports["Y"]), module.add_wire(width)
        inside, position = module.add_wire(width), module.bits(select.ports["B"])
        select.ports["Y"] = signal_text(shifted)
        module.add_cell("$shift", select.parameters, A="1" * source, B=position, Y=inside)
        outside = module.binary("$xor", module.binary("$and", random, inside), random)
        module.connect(output, module.binary("$or", shifted, outside))


def _expose_division_by_zero(port: UndefinedPort, division: Cell) -> None:
    """Amaranth, which defines the result as zero, has its own multiplexer after the cell."""
    module = port.module
    divisor, output = (module.bits(division.ports[name]) for name in "BY")
    if "1" not in divisor:
        subject = _described(_DIVISIONS[division.type], port, division)
        random = port.take("value", len(output), subject)
        result = module.add_wire(len(output))
        division.ports["Y"] = signal_text(result)
        module.connect(output, module.mux(_equals(module, divisor, "0"), random, result))


def _expose_power(port: UndefinedPort, power: Cell) -> None:
    """CXXRTL has no such cell, so it becomes squares and products. 0 ** -n divides by zero."""
    module = port.module
    base, exponent, output = (module.bits(power.ports[name]) for name in "ABY")
    width, is_signed = len(output), power.number("A_SIGNED")
    wide = base + [base[-1] if is_signed else "0"] * width
    result, square = constant(1, width), wide[:width]
    for bit in exponent:
        result = module.mux([bit], module.binary("$mul", result, square), result)
        square = module.binary("$mul", square, square)
    if power.number("B_SIGNED") and exponent[-1] != "0":
        subject = _described("zero to a negative power", port, power)
        random = port.take("value", width, subject)
        # Only 1 and -1 have a reciprocal that is not zero, and each is its own.
        is_unit = module.binary(
            "$or", _equals(module, wide, "1"), _equals(module, wide, "1" * len(wide))
        )
        reciprocal = module.mux(is_unit, result, constant(0, width))
        reciprocal = module.mux(_equals(module, base, "0"), random, reciprocal)
        result = module.mux(exponent[-1:], reciprocal, result)
    power.type, power.ports = "$pos", {"A": signal_text(result), "Y": power.ports["Y"]}
    power.parameters = {"A_SIGNED": "0", "A_WIDTH": str(width), "Y_WIDTH": str(width)}


def _equals(module: FlatModule, value: Sequence[Bit], other: Sequence[Bit]) -> list[Bit]:
    return module.binary("$eq", value, other, 1)


def _is_x(bit: Bit) -> bool:
    return bit in ("x", "z")


def _repeated(bits: list[Bit], width: int) -> list[Bit]:
    return (bits * (width // len(bits) + 1))[:width]


def _quoted(signal: str, otherwise: str) -> str:
    name = own_name(signal)
    return f"`{name}`" if name else otherwise
