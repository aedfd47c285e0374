"""What a library's cells and the macros do, for simulating a netlist from a random power-up."""

from collections.abc import Iterator, Mapping
from functools import cache, partial
from itertools import groupby
from random import Random

from kyberbench.harness.netlist.circuit import Bus, Circuit, constant
from kyberbench.harness.targets.asic.cells import CellNetlist
from kyberbench.harness.targets.asic.liberty import variables
from kyberbench.harness.targets.asic.library import MOST_INPUTS, Cell, truth_table
from kyberbench.harness.targets.asic.synthesis import MACRO
from kyberbench.harness.targets.fpga.mapped_cell import CellModels, MappedCell

_variables = cache(variables)


def cell_models(cells: CellNetlist, random: Random) -> CellModels:
    types = {each.type: each.cell for each in cells.instances}
    models = {name: partial(_standard_cell, cell, random) for name, cell in types.items()}
    return {**models, MACRO: partial(_macro, random)}


def _evaluate(cell: MappedCell, expression: str, state: Mapping[str, int]) -> int:
    nets = [state.get(name) or cell.pin(name) for name in _variables(expression)]
    if len(nets) > MOST_INPUTS:
        raise cell.error(f"it has more than {MOST_INPUTS} inputs")
    table = truth_table(expression)
    return nets[0] if (table, len(nets)) == (0b10, 1) else cell.circuit.lut(table, nets)


def _standard_cell(definition: Cell, random: Random, cell: MappedCell) -> None:
    circuit, state = cell.circuit, dict[str, int]()
    if flip_flop := definition.flip_flop:
        state = dict(zip(flip_flop.names, circuit.wires(2), strict=False))
        controls = [
            (_evaluate(cell, expression, state), level)
            for role, level in (("preset", 1), ("clear", 0))
            if (expression := flip_flop.text(role))
        ]

        def overridden(net: int) -> int:
            for condition, level in controls:
                (net,) = circuit.mux(condition, [level], [net])
            return net

        clock = flip_flop.text("clocked_on")
        ticks = cell.ticks(_variables(clock)[0], inverted=truth_table(clock) != 0b10)
        following = overridden(_evaluate(cell, flip_flop.text("next_state"), state))
        (held,) = circuit.register([following], ticks, initial=random.getrandbits(1))
        circuit.connect([*state.values()], [value := overridden(held), circuit.invert(value)])
    for name, pin in definition.pins.items():
        if pin.is_output and cell[name]:
            cell[name] = [_evaluate(cell, pin.function, state)]


def _macro(random: Random, cell: MappedCell) -> None:
    """Yosys's own memory cell. A read that it leaves undefined gives random data."""
    circuit, width = cell.circuit, cell.number("WIDTH")
    address_bits = (cell.number("OFFSET") + cell.number("SIZE") - 1).bit_length()
    reads, writes = (range(cell.number(f"{side}_PORTS")) for side in ("RD", "WR"))

    def of_port(name: str, port: int, size: int) -> Bus:
        return cell[name][port * size :][:size]

    def address(side: str, port: int) -> Bus:
        return of_port(f"{side}_ADDR", port, cell.number("ABITS"))

    enables = [
        [circuit.all_of(inside, net) for net in of_port("WR_EN", port, width)]
        for port in writes
        for inside in [circuit.invert(circuit.any_of(*address("WR", port)[address_bits:]))]
    ]
    words: list[list[int]] = [[] for _ in reads]
    for start, size in _slices(list(zip(*enables, strict=True))):
        memory = circuit.memory(bits := max(size << address_bits, 64), random.getrandbits(bits))
        for port in writes:
            data = of_port("WR_DATA", port, width)[start:][:size]
            circuit.write(memory, address("WR", port)[:address_bits], data, enables[port][start])
        for port in reads:
            words[port] += circuit.read(memory, address("RD", port)[:address_bits], size)

    for port in reads:
        word: Bus = words[port]
        if cell.number("RD_CLK_ENABLE") >> port & 1:
            for other in writes:
                same = circuit.equal(address("RD", port), address("WR", other))
                hits = [circuit.all_of(same, enable) for enable in enables[other]]
                if cell.number("RD_TRANSPARENCY_MASK") >> port * len(writes) + other & 1:
                    new = of_port("WR_DATA", other, width)
                    word = [
                        circuit.mux(h, [a], [b])[0] for h, a, b in zip(hits, new, word, strict=True)
                    ]
                elif cell.number("RD_COLLISION_X_MASK") >> port * len(writes) + other & 1:
                    source = circuit.undefined_source(f"a read of {cell.name} that meets a write")
                    word = _spoilt(circuit, word, circuit.any_of(*set(hits)), source)
            word = _read_register(cell, port, word, random)
        circuit.connect(of_port("RD_DATA", port, width), word)


def _read_register(cell: MappedCell, port: int, word: Bus, random: Random) -> Bus:
    circuit, width = cell.circuit, len(word)
    enable, reset, clear = (cell[f"RD_{name}"][port] for name in ("EN", "SRST", "ARST"))
    if cell.number("RD_CE_OVER_SRST") >> port & 1:
        reset = circuit.all_of(reset, enable)
    reset_word = constant(cell.number("RD_SRST_VALUE") >> port * width, width)
    return circuit.register(
        circuit.mux(reset, reset_word, word),
        circuit.any_of(enable, reset),
        clear,
        reset_value=cell.number("RD_ARST_VALUE") >> port * width,
        initial=random.getrandbits(width),
        asynchronous=True,
    )


def _spoilt(circuit: Circuit, word: Bus, condition: int, source: int) -> Bus:
    parts = (word[start : start + 64] for start in range(0, len(word), 64))
    return [net for part in parts for net in circuit.spoil(part, condition, source)]


def _slices(enables: list[tuple[int, ...]]) -> Iterator[tuple[int, int]]:
    """The start and size of runs of bits that share their enables, in the sizes of a `Circuit`."""
    start = 0
    for _, run in groupby(enables):
        end = start + len(list(run))
        while start < end:
            yield start, (size := min(1 << (end - start).bit_length() - 1, 32))
            start += size
