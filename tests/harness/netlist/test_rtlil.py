"""The reader of RTLIL, on random designs that Amaranth writes and Yosys writes again."""

from random import Random

import pytest
from amaranth.back import rtlil as backend
from amaranth.hdl import Const, Instance, Module, Signal
from amaranth.lib.memory import Memory

from kyberbench.harness.netlist.flat_module import FlatModule
from kyberbench.harness.netlist.passes import tag_modules
from kyberbench.harness.netlist.rtlil import Cell, Design, edit_identifiers, edit_sources
from kyberbench.harness.netlist.rtlil_values import (
    digits,
    fixed_digits,
    number,
    own_name,
    quoted,
    signal_text,
    source_line,
    string,
)
from kyberbench.harness.tools.yowasp import run_yosys

NAME_PARTS = ["a", "end", "module", "input", "[1]", "$", "\\", '"', "#", "{", "}", "'", ":3", "é"]
STRING_PARTS = [
    *NAME_PARTS,
    *(" ", "\t", "\x01", "\x0b", "\x85", "\N{LINE SEPARATOR}", "\\n", "\\101", "\nend\n"),
    *("\nmodule \\x\n", "\n  cell $and $1\n", "\n  wire input 1 \\w", '\n  attribute \\src "a:1"'),
    *("parameter \\MEMID ", "\n    switch \\s"),
]


def random_design(seed):
    """Its RTLIL, and what the top's ports and the cells of the type `box` were given."""
    random, top, ports, boxes = Random(seed), Module(), {}, {}

    def text(parts):
        return "".join(random.choices(parts, k=random.randrange(1, 6)))

    def name():
        return f"n{random.randrange(10**6)}{text(NAME_PARTS)}"

    for _ in range(3):
        top.submodules[name()] = m = Module()
        i, o = (Signal(random.randrange(1, 9), name=name()) for _ in range(2))
        ports |= {i.name: (i, "input"), o.name: (o, "output")}
        kept = Signal(4, name=name(), attrs={"note": text(STRING_PARTS)})
        m.submodules[name()] = ram = Memory(shape=4, depth=2, init=[1], attrs=kept.attrs)
        read = ram.read_port(domain="comb")
        with m.If(i[0]):
            m.d.comb += [kept.eq(read.data + i), read.addr.eq(i[-1])]
        boxes[box := name()] = note, word = text(STRING_PARTS), text(STRING_PARTS)
        m.submodules[box] = Instance("box", a_note=note, p_S=word, p_N=Const(-3), i_i=kept, o_o=o)
    rtlil = backend.convert(top, name="top", ports=[signal for signal, _ in ports.values()])
    return rtlil, {name: (way, len(signal)) for name, (signal, way) in ports.items()}, boxes


def check(rtlil, ports, boxes):
    design = Design(rtlil)
    assert design.text == rtlil and len(design.modules) == 4
    assert design.module("top").ports == ports
    assert design.cell_types == [cell.type for cell in design.cells]
    found = {cell.name[1:]: cell for cell in design.cells if cell.type == "\\box"}
    assert boxes == {
        name: (string(cell.attributes["note"]), string(cell.parameters["S"]))
        for name, cell in found.items()
    }
    items = [item for module in design.modules for item in module.items]
    assert {item.kind for item in items} <= {"wire", "memory", "cell", "process", "connect", ""}
    assert sum(item.kind == "memory" for item in items) == 3
    for item in items:
        item.attributes = dict(item.attributes)
        if isinstance(item, Cell):
            item.parameters, item.ports = dict(item.parameters), dict(item.ports)
    assert design.text == edit_sources(rtlil, str) == edit_identifiers(rtlil, str) == rtlil

    next(iter(found.values())).parameters["N"] = "3'110"
    pairs = zip(rtlil.split("\n"), design.text.split("\n"), strict=True)
    assert [new for old, new in pairs if old != new] == ["    parameter signed \\N 3'110"]


@pytest.mark.parametrize("seed", range(20))
def test_what_amaranth_writes_is_read_rightly_and_written_back_as_it_was(seed):
    check(*random_design(seed))


@pytest.mark.parametrize("seed", range(2))
def test_yosys_takes_an_edited_design_and_its_own_text_is_read_rightly_too(tmp_path, seed):
    def edit(name):
        return name.replace("[", "(")

    rtlil, ports, boxes = random_design(seed)
    (tmp_path / "in.il").write_bytes(tag_modules(edit_identifiers(rtlil, edit)).encode())
    run_yosys(
        "read_rtlil in.il; write_rtlil -readable out.il", cwd=tmp_path, log="log", timeout=300
    )
    written = (tmp_path / "out.il").read_bytes().decode()
    check(written, *({edit(name): v for name, v in each.items()} for each in (ports, boxes)))
    for module in Design(written).modules:
        memories = {item.name for item in module.items if item.kind == "memory"}
        used = {string(c.parameters["MEMID"]) for c in module.cells if "MEMID" in c.parameters}
        assert used == memories


def test_asking_for_ports_or_cell_types_parses_no_item():
    design = Design(random_design(0)[0])
    assert design.module("top").ports and design.cell_types
    assert not any("items" in vars(module) for module in design.modules)


def test_any_text_survives_as_a_string():
    random = Random(1)
    for text in ("".join(random.choices([*STRING_PARTS, "\r"], k=9)) for _ in range(200)):
        assert string(quoted(text)) == text and "\n" not in quoted(text)


@pytest.mark.parametrize(
    ("constant", "highest_first"),
    [
        *(("4'10", "0010"), ("4's1010", "1010"), ("3'x", "xxx"), ("3'z1", "zz1"), ("2'", "xx")),
        *(("0'0", ""), ("0'x", ""), ("-2", "1" * 31 + "0"), ('"\\101"', "01000001")),
    ],
)
def test_a_constant_is_padded_as_yosys_pads_it(constant, highest_first):
    assert digits(constant)[::-1] == highest_first


def test_numbers_and_strings_may_come_as_bits():
    assert (number("-2"), number("4'1x10"), string("16'01000001")) == (-2, 10, "A")
    assert (fixed_digits("{ 2'10 1'x }"), fixed_digits("{ 1'0 \\a }")) == ("x01", None)


def test_a_signal_is_read_bit_by_bit_whatever_its_wires_are_called():
    module = FlatModule(
        'module \\m\n  attribute \\src "d/a.v:7.1-7.9|b.v:2"\n  wire width 2 \\core.a}[1]\n'
        "  wire width 4 $4'x\n  connect { $4'x [3] \\core.a}[1] } { 1'1 $4'x [1:0] }\nend\n"
    )
    ((driven, value),) = module.connections
    assert module.bits(driven) == [("\\core.a}[1]", 0), ("\\core.a}[1]", 1), ("$4'x", 3)]
    assert module.bits(value) == [("$4'x", 0), ("$4'x", 1), "1"]
    assert module.bits(signal_text(module.bits(value))) == module.bits(value)
    assert own_name(driven) == "a}[1]"
    assert source_line(module.wires["\\core.a}[1]"].attributes) == " (a.v:7)"
