import gzip
import re

import pytest

from kyberbench.harness.model.errors import InputError
from kyberbench.harness.targets.asic.liberty import truth_table
from kyberbench.harness.targets.asic.library import Library, Table
from kyberbench.harness.targets.asic.sources import read_library

GOOD = read_library().text


def without(cell):
    return re.sub(rf"cell \(({cell})\) {{", r"\g<0> dont_use : true;", GOOD)


BROKEN = {
    "it must hold one `library": "",
    "line 1: this is not a Liberty": "module top (input a); endmodule",
    "the file ends inside a `library` group": GOOD.rstrip()[:-1],
    "line 2: the file ends too early": "library (x) {\n area :",
    "no two-input NAND": without("NAND2"),
    "no two-input NAND that may": GOOD.replace("(NAND2) {", "(NAND2) { is_isolation_cell : true;"),
    "no inverter": without("INV"),
    "no buffer": without("BUF"),
    "no D flip-flop": without("DFF|DFFSR"),
    "`area` must hold a number": GOOD.replace("area : 4", "area : four"),
    "the cell NAND2 has no area": GOOD.replace("area : 4;", ""),
    "the cell NAND2: `cell_rise` has 3 values": GOOD.replace('"1, 1", "1, 1"', '"1, 1", "1"'),
    "`index_2` of `cell_rise` does not rise": GOOD.replace('index_2 ("1, 2")', 'index_2 ("2, 2")'),
    "has no tables `cell_rise`": GOOD.replace("cell_rise", "other"),
    "is not a Boolean expression": GOOD.replace("!(A&B)", "!(A&B"),
    "'1 league' is not a unit": GOOD.replace('"1ns"', '"1 league"'),
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_library_is_refused_with_the_cause(tmp_path, cause):
    (path := tmp_path / "cells.lib").write_text(BROKEN[cause])
    with pytest.raises(InputError, match=re.escape(cause)):
        read_library((path,))


def test_the_command_refuses_a_cut_or_missing_file_before_any_work(tiny, cli, tmp_path, jobs_run):
    (tmp_path / "cut.gz").write_bytes(gzip.compress(GOOD.encode())[:200])
    run = "run --design tiny --level multiplier --liberty"
    assert "ended before" in cli(f"{run} cut.gz --target asic", 2).output
    assert "No such file" in cli(f"{run} lost.lib --target asic", 2).output
    assert "add --target asic" in cli(f"{run} cut.gz --target sim", 2).output
    assert not jobs_run


def test_packing_and_line_ends_leave_the_library_as_it_is(tmp_path):
    files = {"plain": GOOD.encode(), "packed": gzip.compress(GOOD.encode())}
    files["windows"] = GOOD.replace("\n", "\r\n").encode("utf-8-sig")
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    plain, packed, windows = (read_library((tmp_path / name,)) for name in files)
    assert plain == packed and windows.text == GOOD


def test_units_and_the_order_of_a_tables_indices_are_the_librarys():
    text = GOOD.replace('"1ns"', '"100ps"').replace("(1, pf)", "(1,ff)")
    text = text.replace("variable_1", "variable_3").replace("variable_2", "variable_1")
    text = text.replace("variable_3", "variable_2").replace('"1, 1", "1, 1"', '"1, 2", \\\n"5, 6"')
    library = Library(text.replace("{ area", "{ /* a { comment */ vil : 0.3 * VDD ; area"))
    delay = library.cell("INV").pins["Y"].timing[0].tables["cell_rise"]
    assert (delay(0.2, 0.001), delay(0.1, 0.002)) == pytest.approx((0.2, 0.5))


def test_a_table_is_linear_inside_and_outside():
    table = Table([1, 2, 4], [10, 20], [[0, 1], [2, 3], [10, 11]])
    assert [table(1.5, 15), table(0, 10), table(6, 30)] == pytest.approx([1.5, -2, 20])


@pytest.mark.parametrize(
    ("expression", "table"),
    [("A B", 8), ("A'+B", 13), ("!(A*B)", 7), ("A^B&A", 2), ("A|B !A", 14), ("(A+1)'", 0)],
)
def test_expressions_follow_libertys_precedence(expression, table):
    assert truth_table(expression) == table


def leakage(value, supply="", when=""):
    settings = f"related_pg_pin : {supply};" * bool(supply) + f'when : "{when}";' * bool(when)
    return f"leakage_power () {{ value : {value}; {settings} }}"


TWO_SUPPLIES = [leakage(10, "VDD", "A"), leakage(30, "VDD", "!A"), leakage(4, "VSS")]


@pytest.mark.parametrize(
    ("groups", "nanowatts"),
    [
        ([leakage(10, when="A"), leakage(30, when="!A")], 20),
        (TWO_SUPPLIES, 24),
        ([*TWO_SUPPLIES, leakage(20, "VDD"), leakage(1, "VNW")], 25),
        ([*TWO_SUPPLIES, leakage(24)], 24),
        ([*TWO_SUPPLIES, "cell_leakage_power : 7;"], 7),
    ],
)
def test_leakage_is_averaged_over_states_and_added_over_supplies(groups, nanowatts):
    library = Library(GOOD.replace("(INV) {", "(INV) {" + " ".join(groups)))
    assert library.cell("INV").leakage == pytest.approx(nanowatts * 1e-6)


@pytest.mark.parametrize(
    "mark",
    [
        'dont_use : "TRUE";',
        "is_isolation_cell : true;",
        "is_level_shifter : true;",
        "always_on : true;",
        'retention_cell : "balloon";',
        "switch_cell_type : coarse_grain;",
        "clock_gating_integrated_cell : latch_posedge;",
        "pad_cell : true;",
        "pin (EN) { direction : input; isolation_cell_enable_pin : true; }",
        "pin (SAVE) { direction : input; retention_pin (save, 1); }",
        "pg_pin (KEEP) { pg_type : backup_power; }",
    ],
)
def test_a_special_cell_is_no_reference_and_reaches_no_tool(mark):
    def small(name, function, inside):
        pins = f'pin (A, B) {{ direction : input; }} pin (Y) {{ function : "{function}";'
        return f"cell ({name}) {{ area : 1; {inside} {pins} direction : output; }} }};"

    def library(inside):
        cells = small("ODD_NAND", "!(A&B)", inside) + small("ODD_BUF", "A", inside)
        return Library(GOOD.replace("cell (INV)", f"{cells} cell (INV)"))

    special, plain = library(mark), library("is_isolation_cell : false;")
    assert (special.nand_area, special.smallest_buffer, special.usable_text) == (4, "BUF", GOOD)
    assert (plain.nand_area, plain.smallest_buffer) == (1, "ODD_BUF")
