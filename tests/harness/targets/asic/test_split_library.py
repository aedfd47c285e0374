"""A library in several files, and cells that are left out."""

import gzip
import hashlib
import re
from random import Random

import pytest

from kyberbench.harness.model.errors import InputError
from kyberbench.harness.study.plan import Choice, choose_plan
from kyberbench.harness.targets import Request
from kyberbench.harness.targets.asic import TARGET, sources
from kyberbench.harness.targets.asic.library import Library
from kyberbench.harness.targets.asic.sources import read_library

FUNCTIONS = {"INV": "!A", "BUF": "A", "NAND2": "!(A&B)", "NOR2": "!(A|B)", "DFF": "IQ"}
GATES, FLOPS = list(FUNCTIONS)[:4], ["DFF"]
# A file's units, and how many of them make a nanosecond, a picofarad, a volt and a nanowatt.
UNITS = [
    ('"1ns"', "1, pf", '"1V"', '"1nW"', 1, 1, 1, 1),
    ('"1ps"', "1, ff", '"1V"', '"1pW"', 1000, 1000, 1, 1000),
    ('"100ps"', "10, ff", '"1mV"', '"1uW"', 10, 100, 1000, 0.001),
]


def liberty(name, cells, units=UNITS[0], *, transposed=False, volts=1.2, header=""):
    """The same cells, however they are written. Every file calls its template `t`."""
    time_unit, load_unit, volt_unit, leakage_unit, ns, pf, v, nw = units
    axes = [("input_net_transition", (0.1, 0.5), ns), ("total_output_net_capacitance", (1, 3), pf)]
    template = "".join(
        f'variable_{n} : {variable}; index_{n} ("{points[0] * unit}, {points[1] * unit}");'
        for n, (variable, points, unit) in enumerate(axes[:: -1 if transposed else 1], 1)
    )

    def table(kind, unit):
        a, b, c, d = (x * unit for x in ((1, 4, 2, 8) if transposed else (1, 2, 4, 8)))
        return f'{kind} (t) {{ values ("{a}, {b}", \\\n"{c}, {d}"); }}'

    def cell(name):
        inputs = ["C", "D"] if name == "DFF" else re.findall("[AB]", FUNCTIONS[name])
        kinds = ("cell_rise", "cell_fall", "rise_transition", "fall_transition")
        return f"""cell ({name}) {{ area : {len(name)};
            {'ff (IQ, IQN) { next_state : "D"; clocked_on : "C"; }' * (name == "DFF")}
            {"".join(f"pin ({pin}) {{ direction : input; }}" for pin in inputs)}
            pin (Y) {{ direction : output; function : "{FUNCTIONS[name]}";
              timing () {{ related_pin : {inputs[0]}; {"".join(table(k, ns) for k in kinds)} }}
              internal_power () {{ {table("power", pf * v**2)} }} }} }}\n"""

    return f"""library ({name}) {{ time_unit : {time_unit}; capacitive_load_unit ({load_unit});
        voltage_unit : {volt_unit}; leakage_power_unit : {leakage_unit}; nom_voltage : {volts * v};
        default_input_pin_cap : {0.25 * pf}; default_cell_leakage_power : {7 * nw}; {header}
        wire_load (w) {{ capacitance : {0.5 * pf}; slope : 1; fanout_length (1, 2); }}
        default_wire_load : w; lu_table_template (t) {{ {template} }}
        power_lut_template (t) {{ {template} }} {"".join(map(cell, cells))} }}"""


def saved(folder, *texts):
    paths = [folder / f"{hashlib.sha256(text.encode()).hexdigest()[:8]}.lib" for text in texts]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text)
    return tuple(paths)


def figures(text):
    library = Library(text)
    found = [library.voltage, library.wire_load(3)]
    for cell in map(library.cell, FUNCTIONS):
        found += [cell.area, cell.leakage * 1e6]
        for name, pin in sorted(cell.pins.items()):
            found += pin.capacitance if name != "Y" else ()
            tables = (table for arc in (*pin.timing, *pin.power) for table in arc.tables.values())
            found += (table(0.2, 2.5) for table in tables)
    return found


@pytest.mark.parametrize("seed", range(20))
def test_any_split_in_any_units_and_order_is_the_same_library(seed, tmp_path):
    random = Random(seed)
    cells = random.sample(list(FUNCTIONS), len(FUNCTIONS))
    cuts = [0, *sorted(random.sample(range(1, len(cells)), random.randint(1, 4))), len(cells)]
    texts = [
        liberty(f"part{start}", cells[start:end], random.choice(UNITS), transposed=start % 2)
        for start, end in zip(cuts, cuts[1:], strict=False)
    ]
    paths = saved(tmp_path, *texts)
    source = read_library(paths)
    assert figures(source.text) == pytest.approx(figures(liberty("whole", FUNCTIONS)))

    (packed := tmp_path / "packed.gz").write_bytes(gzip.compress(paths[0].read_bytes()))
    again = read_library((*reversed(paths[1:]), packed, paths[1]))
    assert (again, again.text) == (source, source.text)


def test_one_file_is_known_by_its_digest_and_several_by_all_of_theirs(tmp_path):
    whole, gates, flops, other = saved(
        tmp_path,
        liberty("whole", FUNCTIONS),
        liberty("gates", GATES),
        liberty("flops", FLOPS),
        liberty("flops", FLOPS, UNITS[1]),
    )
    one, digest = read_library((whole, whole)), hashlib.sha256(whole.read_bytes()).hexdigest()
    assert (one.name, one.sha256, one.identity) == ("whole", digest, digest)
    assert one.text == whole.read_text()
    first, second = read_library((gates, flops)), read_library((gates, other))
    assert first.name == second.name == "flops + gates" and first.sha256 != second.sha256


def test_the_generic_gates_are_those_that_their_digest_was_taken_of():
    text = re.sub(r"(?s)cell \(LATCH\).*", "}\n", read_library().text)
    assert hashlib.sha256(text.encode()).hexdigest() == read_library().sha256


STRANGERS = {
    r"the voltage is 1.2 V in \S+, but 1.08 V in": liberty("b", FLOPS, UNITS[2], volts=1.08),
    "the temperature is 25 C in": liberty("b", FLOPS, header="nom_temperature : 125;"),
    "the process is 1 in": liberty("b", FLOPS, header="nom_process : 1.3;"),
    "slew_derate_from_library is 1": liberty("b", FLOPS, header="slew_derate_from_library : 0.5;"),
    "wire-load model of": liberty("b", FLOPS).replace("slope : 1", "slope : 2"),
    r"the cell NOR2 of \S+ is not": liberty("b", ["DFF", "NOR2"]).replace("area : 4", "area : 5"),
    "no D flip-flop": liberty("b", ["NOR2"], UNITS[1]),
    r"lib: not a usable Liberty library: the file ends": liberty("b", FLOPS)[:-1],
}


@pytest.mark.parametrize("cause", STRANGERS)
def test_files_that_are_not_one_library_are_refused_with_the_cause(cause, tmp_path):
    header = "nom_temperature : 25; nom_process : 1; slew_derate_from_library : 1;"
    with pytest.raises(InputError, match=cause):
        read_library(saved(tmp_path, liberty("a", GATES, header=header), STRANGERS[cause]))


def test_cells_that_are_not_used_need_not_agree(tmp_path):
    pads = liberty("pads", ["BUF"], volts=3.3).replace("(BUF) {", "(PAD) { pad_cell : true;")
    other = liberty("other", ["NOR2"], transposed=True)
    paths = saved(tmp_path, liberty("a", FUNCTIONS), pads, other)
    library = Library(read_library(paths, ("NOR*",)).text)
    assert (library.voltage, library.usable_names) == (1.2, {"INV", "BUF", "NAND2", "DFF"})


def test_the_limit_is_for_all_files_together(tmp_path, monkeypatch):
    paths = saved(tmp_path, gates := liberty("a", GATES), liberty("b", FLOPS))
    monkeypatch.setattr(sources, "MAX_LIBRARY_BYTES", len(gates) + 10)
    with pytest.raises(InputError, match="with the files before it, it has more than"):
        read_library(paths)


@pytest.mark.parametrize("parts", [[FUNCTIONS], [GATES, FLOPS]])
def test_a_cell_that_is_left_out_is_gone_and_the_identity_follows_the_cells(parts, tmp_path):
    paths = saved(tmp_path, *(liberty("a", cells) for cells in parts))
    whole, by_name, by_pattern = (read_library(paths, each) for each in ((), ("NOR2",), ("?O*",)))
    assert "NOR2" in whole.text and "NOR2" not in by_name.text
    assert by_name.identity == by_pattern.identity != whole.identity
    assert by_name.sha256 == whole.sha256 and by_name != whole
    with pytest.raises(InputError, match="'NOR' matches no cell .* such as NOR2"):
        read_library(paths, ("NOR2", "NOR"))
    with pytest.raises(InputError, match=r"without the cells N\*: it has no two-input NAND"):
        read_library(paths, ("N*",))


def test_a_suite_takes_a_string_or_a_list_in_any_order(tiny, tmp_path):
    (folder := tmp_path / "suites").mkdir()
    a, b, whole = saved(folder, *(liberty("a", cells) for cells in (GATES, FLOPS, FUNCTIONS)))
    sweep = '[[sweep]]\ndesigns = "tiny"\nlevels = "multiplier"\ntargets = "asic"\n'

    def options(*settings):
        (folder / "suite.toml").write_text("".join(f"{sweep}{each}\n" for each in settings))
        (point,) = choose_plan(str(folder / "suite.toml"), Choice()).values()
        return dict(point.target_options)

    assert options(f'liberty = "{whole.name}"') == {"liberty": [whole], "dont_use": []}
    assert options(
        f'liberty = ["{a.name}", "{b.name}"]\ndont_use = "NOR2 NO*"',
        f'liberty = ["{b.name}", "{a.name}"]\ndont_use = ["NO*", "NOR2"]',
    ) == {"liberty": sorted([a, b]), "dont_use": ["NO*", "NOR2"]}
    with pytest.raises(InputError, match="sweep.1.liberty"):
        options("liberty = [1]")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run --design tiny --target sim --dont-use X", "--dont-use applies to no target"),
        ("run --design tiny --target asic --dont-use NOR2 X", "'X' matches no cell"),
        ("run --design tiny --target asic --dont-use=", "'' matches no cell"),
        ("run --liberty a.lib no-suite", "suite 'no-suite'"),
        ("reproduce --liberty a.lib no-folder", "no-folder: no records"),
        ("run --clock 100 --clock=200", "--clock takes one value, but is given 100 and 200"),
        ("run --out a --design tiny --out b", "--out takes one value"),
        ("run no-suite --seeds 2 --seeds 2", "suite 'no-suite'"),
        ("reproduce out --timeout 1 --timeout 2", "--timeout takes one value"),
        ("leakage tiny --scheme kyber-512 --control --scheme kyber-768", "--scheme takes one"),
    ],
)
def test_no_flag_is_dropped_in_silence(tiny, cli, command, message):
    assert message in cli(command, 2).stderr


def test_a_row_is_reproduced_with_all_its_files_and_its_own_choice_of_cells(kem_record, tmp_path):
    a, b = saved(tmp_path, liberty("a", GATES), liberty("b", FLOPS))
    options = TARGET.Options(liberty=[a, b], dont_use="NOR*")
    setup = TARGET.setup(Request(None, None, options, 1, tmp_path))
    record = kem_record(target="asic", part=setup.part, options=setup.options)
    for given in ({"liberty": (b, a)}, {"liberty": (a, b), "dont_use": ("NOR*",)}):
        assert TARGET.options_to_reproduce(record, given) == options
    with pytest.raises(InputError, match=r"give --liberty with the library a \+ b of"):
        TARGET.options_to_reproduce(record, {"liberty": (b,)})
    with pytest.raises(InputError, match=r"the row leaves out NOR\*"):
        TARGET.options_to_reproduce(record, {"liberty": (a, b), "dont_use": ("INV",)})
