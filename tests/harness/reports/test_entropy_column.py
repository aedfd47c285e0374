from pathlib import Path

import pytest

from kyberbench.harness.model.evidence import KemEvidence
from kyberbench.harness.study.comparison import compare


@pytest.fixture
def taking(kem_record):
    def evidence(**bits):
        return KemEvidence(**kem_record().kem.model_dump() | {"entropy_bits": bits})

    return evidence


def test_each_kem_table_has_the_most_that_a_command_takes(add, cli, csv_rows, taking):
    add("a", kem=taking(keygen=128, encaps=4321, decaps=0))
    add("b", kem=taking(keygen=0))
    add("c")
    cli("report out --no-elaborate")
    rows = csv_rows("out/kem.csv")
    assert [row["entropy_bits"] for row in rows] == ["4321", "0", ""]
    assert list(rows[0]).index("entropy_bits") > list(rows[0]).index("first_order_leak")
    for name in ("kem.md", "kem.tex", "macros.tex", "report.html"):
        assert "4321" in Path("out", name).read_text(encoding="utf-8")


def test_reproduce_compares_the_bits_only_if_the_record_has_them(kem_record, taking):
    fresh = kem_record(kem=taking(keygen=384))
    assert compare(kem_record(), fresh).finding == "reproduced"
    assert compare(kem_record(kem=taking(keygen=64)), fresh).finding == "mismatch"
