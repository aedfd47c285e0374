"""Each variant of a design beside the design itself, to show what its parts are worth."""

from collections.abc import Iterator

from kyberbench.harness.reports.columns import Row, rows_of
from kyberbench.harness.reports.study import Study

WHOLE = "whole"
NOTE = "A ratio is over the whole design, for keygen + encaps + resident decaps. {weights}."
RATIOS = {"cycles_ratio": "cycles", "ens_ratio": "ens", "ens_cycles_ratio": "ens_cycles"}


def ablation_rows(study: Study) -> Iterator[Row]:
    """For each scheme and target that has a variant: the whole design, then its variants."""
    rows = rows_of(study.with_variants.points) if study.variants else []
    wholes = {(row["design"], row["scheme"], row["target"]): row for row in rows}
    families: dict[tuple[str, str, str], list[Row]] = {}
    for row in rows:
        if variant := row["_record"].variant:
            families.setdefault((variant.of, row["scheme"], row["target"]), []).append(row)
    for point, variants in families.items():
        design, whole = point[0], wholes.get(point)
        if whole:
            yield whole | {"variant": WHOLE} | _ratios(whole, whole)
        for row in variants:
            names = {"design": design, "variant": row["design"].removeprefix(f"{design}.")}
            stale = row["stale"] or (whole and whole["stale"])
            change = {"change": row["_record"].variant.change, "stale": stale}
            yield row | names | change | _ratios(row, whole or {})


def _ratios(row: Row, whole: Row) -> Row:
    both = {ratio: name for ratio, name in RATIOS.items() if row[name] and whole.get(name)}
    return {ratio: row[name] / whole[name] for ratio, name in both.items()}
