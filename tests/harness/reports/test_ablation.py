from kyberbench.harness.designs.registry import provenance


def test_a_variant_stands_beside_its_design_and_in_no_other_table(add, cli, csv_rows):
    add("core", lut=4000)
    add("rival", lut=3000)
    add("core.small", lut=2000, variant={"of": "core", "change": "it has no buffer"})
    add("lost.one", variant={"of": "lost", "change": "its design has no row"})
    assert "small" in cli("report out").stdout
    columns = "design", "variant", "lut", "change", "cycles_ratio", "ens_ratio"
    assert [tuple(map(row.get, columns)) for row in csv_rows("out/ablation.csv")] == [
        ("core", "whole", "4000", "", "1", "1"),
        ("core", "small", "2000", "it has no buffer", "1", "0.5"),
        ("lost", "one", "4000", "its design has no row", "", ""),
    ]
    for table in ("kem", "sensitivity"):
        assert {row["design"] for row in csv_rows(f"out/{table}.csv")} == {"core", "rival"}
    assert csv_rows("out/ranking.csv")[0]["design"] == "rival"


def test_a_record_learns_of_which_design_its_own_is_a_variant():
    assert provenance("mdc.sequenced")["variant"].of == "mdc"
    assert provenance("mdc-bram")["variant"] is None
