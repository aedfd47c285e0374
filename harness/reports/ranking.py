"""Who is best. Rows compete only within a group: one target, and one scheme or the multipliers."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, product
from math import isclose
from operator import itemgetter
from typing import NamedTuple

import pandas as pd

from kyberbench.harness.model.figures import AREA, Figure, equivalent_slices
from kyberbench.harness.model.report_settings import Weights
from kyberbench.harness.reports.columns import Row, rows_of
from kyberbench.harness.reports.study import Study


class Group(NamedTuple):
    target: str | None
    scheme: str | None

    def __str__(self) -> str:
        return " on ".join(filter(None, (self.scheme or "Multipliers", self.target)))


def groups(table: pd.DataFrame) -> dict[Group, pd.DataFrame]:
    keys = table.reindex(columns=["target", "scheme"]).astype(object).fillna("")
    grouped = table.groupby([keys.target, keys.scheme], sort=False)
    return {Group(*(str(name) or None for name in key)): rows for key, rows in grouped}


def best_values(group: pd.DataFrame, figures: Iterable[Figure]) -> dict[str, float]:
    """By column. Where all the rows that compete tie, none is best."""
    ranked = {figure.name: figure.better for figure in figures if figure.better}
    competing, best = rows_of(group[group._competes]), {}
    for name, better in ranked.items():
        if len(values := {float(row[name]) for row in competing if row[name] is not None}) > 1:
            best[name] = min(values) if better == "lower" else max(values)
    return best


def contenders(group: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """The rows with area and time, and the column of that time: cycles, if there's no clock."""
    time = "time_us" if group["at"][group._competes].notna().any() else "cycles"
    return group[group._competes & group[time].notna() & group._area.notna()], time


def pareto_front(group: pd.DataFrame) -> list[Row]:
    """The rows that no other beats in area or time without losing in the other, fastest first."""
    rows, time = contenders(group)
    place, front = itemgetter(time, "_area"), list[Row]()
    for row in sorted(rows_of(rows), key=place):
        if not front or row["_area"] < front[-1]["_area"] or place(row) == place(front[-1]):
            front.append(row)
    return front


def extreme_weights(weights: Weights) -> list[Weights]:
    """From half to twice each weight, with room for the default's too.

    AT is linear in the weights, so an order that holds at these holds everywhere between.
    """
    pairs = zip(vars(weights).values(), vars(Weights()).values(), strict=True)
    spans = [(min(pair) / 2, max(pair) * 2) for pair in pairs]
    return [Weights.model_construct(dsp=dsp, bram=bram) for dsp, bram in product(*spans)]


def weights_note(weights: Weights) -> str:
    low, *_, high = extreme_weights(weights)
    return (
        f"{weights}. Tried: every DSP weight from {low.dsp:g} to {high.dsp:g} "
        f"with every BRAM weight from {low.bram:g} to {high.bram:g}."
    )


def first_place(rows: pd.DataFrame, time: str, weights: Weights) -> Row:
    """The best of a group's contenders, and whether other weights would give another order."""
    ranked = rows.loc[(rows._area * rows[time].astype(float)).sort_values(kind="stable").index]
    first, designs = rows_of(ranked[:1])[0], list(ranked.design)
    numbers = ranked[[*AREA, "slices", time]].astype(float)
    costs = [
        (extreme, list(equivalent_slices(numbers, extreme).fillna(ranked._area) * numbers[time]))
        for extreme in extreme_weights(weights)
    ]

    def overtaking(pairs: Sequence[tuple[int, int]]) -> str | None:
        for (tried, cost), (ahead, behind) in product(costs, pairs):
            if cost[behind] < cost[ahead] and not isclose(cost[behind], cost[ahead]):
                passing = f"{designs[behind]} passes {designs[ahead]}"
                return f"{passing} at DSP {tried.dsp:g}, BRAM {tried.bram:g}"
        return None

    if change := overtaking([(0, place) for place in range(1, len(designs))]):
        answer = f"yes, even first place: {change}"
    elif change := overtaking(list(pairwise(range(len(designs))))):
        answer = f"yes, below first place: {change}"
    else:
        answer = "no"
    measure = "AT" if time == "time_us" else f"{first['_area_name']} x cycles"
    label = {name: first[name] for name in ("design", "level", "scheme", "target", "stale")}
    return label | {"status": "ok", "measure": measure, "depends_on_weights": answer}


def ranking_rows(study: Study) -> Iterator[Row]:
    for group in groups(study.points).values():
        rows, time = contenders(group)
        if len(rows) > 1:
            yield first_place(rows, time, study.weights)
