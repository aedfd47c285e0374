"""A core for all parameter sets beside the design's cores for one, to show its cost."""

from collections.abc import Iterator, Mapping

from kyberbench.harness.model.evidence import Cycles
from kyberbench.harness.model.records import COMMANDS
from kyberbench.harness.reports.columns import Row
from kyberbench.harness.reports.study import Study

NOTE = (
    "Each row is one level of the design's core for ml-kem-any. The cycle ratio is that of its"
    " worst command, over the core for that level alone. The LUT ratio is over the core for the"
    " largest level."
)


def parameter_set_rows(study: Study) -> Iterator[Row]:
    cycles = {(r.design, r.scheme): r.kem.cycles for r in study.records if r.kem}
    areas = {(r.design, r.scheme, r.target): r.area for r in study.records}
    for record in study.records:
        if not record.kem or not record.kem.levels:
            continue
        largest = areas.get((record.design, list(record.kem.levels)[-1], record.target))
        lut = record.area.lut if record.area else None
        area = {"lut": lut, "lut_ratio": lut / largest.lut if lut and largest else None}
        for scheme, own in record.kem.levels.items():
            means = {f"{name}_cycles": own[name].mean for name in COMMANDS if name in own}
            ratio = _worst_ratio(own, cycles.get((record.design, scheme), {}))
            yield study.label(record) | {"scheme": scheme, "cycles_ratio": ratio} | means | area


def _worst_ratio(own: Mapping[str, Cycles], other: Mapping[str, Cycles]) -> float | None:
    shared = [name for name in own if name in other and other[name].mean]
    return max((own[name].mean / other[name].mean for name in shared), default=None)
