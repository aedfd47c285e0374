import random

import pytest

from kyberbench.harness.model.report_settings import Weights
from kyberbench.harness.reports.columns import rows_of, table_of
from kyberbench.harness.reports.ranking import first_place, pareto_front
from kyberbench.harness.reports.study import with_derived


def random_table(rng, count):
    rows = [
        dict(lut=400 * rng.randint(1, 5), ff=0, dsp=rng.randint(0, 2), bram=rng.randint(0, 1))
        | dict(design=str(number), level="kem", cycles=rng.randint(1, 6), _area_name="ENS")
        for number in range(count)
    ]
    table = with_derived(table_of(rows, ["scheme", "target", "stale", "slices"]), Weights())
    return table.assign(_area=table.ens, _competes=True)


def test_the_front_is_the_rows_that_none_dominates():
    def dominates(a, b):
        first, second = ((row["ens"], row["cycles"]) for row in (a, b))
        return first != second and first[0] <= second[0] and first[1] <= second[1]

    rng = random.Random(1)
    for _ in range(50):
        rows = rows_of(table := random_table(rng, 12))
        front = {row["design"] for row in rows if not any(dominates(other, row) for other in rows)}
        assert {row["design"] for row in pareto_front(table)} == front


def test_the_answer_on_weights_agrees_with_a_search_of_them():
    rng, answers = random.Random(2), set()
    grid = [(d, b) for d in (50, 80, 130, 200) for b in (98, 150, 300, 392)]
    for _ in range(60):
        table = random_table(rng, 3)
        rows = sorted(rows_of(table), key=lambda row: row["ens_cycles"])
        costs = [
            [(r["lut"] / 4 + dsp * r["dsp"] + bram * r["bram"]) * r["cycles"] for r in rows]
            for dsp, bram in grid
        ]
        if any(min(each) < each[0] for each in costs):
            expected = "yes, even first place"
        else:
            expected = "yes, below first place" if any(c != sorted(c) for c in costs) else "no"
        found = first_place(table, "cycles", Weights())["depends_on_weights"]
        assert found.split(":")[0] == expected
        answers.add(expected)
    assert len(answers) == 3


@pytest.mark.parametrize(("weights", "first"), [("dsp=100", "logic"), ("dsp=10", "blocks")])
def test_only_one_target_and_scheme_are_ranked_together(add, cli, csv_rows, weights, first):
    add("logic", lut=4000)
    add("blocks", lut=400, dsp=10)
    add("other-scheme", lut=4, scheme="kyber-768")
    add("other-target", lut=4, target="vivado")
    add("failed", lut=4, status="timed out")
    assert "yes, even first place" in cli(f"report out --weights {weights}").stdout
    assert [row["design"] for row in csv_rows("out/ranking.csv")] == [first]


def test_a_row_of_another_cell_library_is_not_ranked(add, cli, csv_rows):
    declaration = {"name": "total_kge", "heading": "Total kGE", "unit": "kGE", "is_area": True}
    for design, library, kge in (("a", "x", 20), ("b", "x", 30), ("c", "y", 10)):
        own = {"figures": {"total_kge": {"declaration": declaration, "value": kge}}, "area": None}
        add(
            design,
            clocks=(),
            target="asic",
            clock_mhz=100,
            options={"liberty_sha256": library},
            **own,
        )
    cli("report out")
    assert csv_rows("out/ranking.csv")[0]["design"] == "a"
    assert [row["rank"] for row in csv_rows("out/sensitivity.csv")] == ["1", "2", ""]
    assert "not ranked" in csv_rows("out/kem.csv")[2]["note"]
