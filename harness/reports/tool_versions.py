"""Finds the rows whose tool versions or library are not those of the rest of their group."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from kyberbench.harness.model.points import Point
from kyberbench.harness.model.records import Record


def tool_differences(records: Sequence[Record]) -> dict[Point, str]:
    """The usual version is that of most rows of the same target and scheme."""
    versions: defaultdict[tuple[object, ...], Counter[str]] = defaultdict(Counter)
    for record in records:
        for tool, version in record.tools_used.items():
            versions[record.target, record.scheme, tool][version] += 1
    found = {}
    for record in records:
        differences = [
            f"{tool} {version}, where others have {usual}"
            for tool, version in record.tools_used.items()
            if (usual := versions[record.target, record.scheme, tool].most_common(1)[0][0])
            != version
        ]
        if differences:
            found[record.point] = "; ".join(differences)
    return found


def with_another_library(records: Sequence[Record]) -> set[Point]:
    """Gate counts and clocks of different standard-cell libraries can't be ranked together."""
    mapped = [(r, digest) for r in records if (digest := r.options.get("liberty_sha256"))]
    libraries: defaultdict[str | None, Counter[object]] = defaultdict(Counter)
    for record, digest in mapped:
        libraries[record.scheme][digest] += 1
    return {r.point for r, digest in mapped if digest != libraries[r.scheme].most_common(1)[0][0]}
