"""Finds the rows whose tool versions or technology are not those of the rest of their group."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence

from kyberbench.harness.model.points import Point
from kyberbench.harness.model.records import Record


def _unusual(
    records: Sequence[Record], facts: Callable[[Record], Mapping[str, str]]
) -> dict[Point, str]:
    """A fact's usual value is that of most rows of the same target and scheme."""
    values: defaultdict[tuple[object, ...], Counter[str]] = defaultdict(Counter)
    for record in records:
        for name, value in facts(record).items():
            values[record.target, record.scheme, name][value] += 1
    found = {}
    for record in records:
        differences = [
            f"{name} {value}, where others have {usual}"
            for name, value in facts(record).items()
            if (usual := values[record.target, record.scheme, name].most_common(1)[0][0]) != value
        ]
        if differences:
            found[record.point] = "; ".join(differences)
    return found


def tool_differences(records: Sequence[Record]) -> dict[Point, str]:
    return _unusual(records, lambda record: record.tools_used)


def in_another_technology(records: Sequence[Record]) -> set[Point]:
    return set(_unusual(records, lambda r: {"": r.technology.identity} if r.technology else {}))
