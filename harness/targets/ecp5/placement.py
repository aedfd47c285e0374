"""The job that places and routes a netlist with one seed, and gives its clock."""

import json

from kyberbench.harness.model.implementation import Placement
from kyberbench.harness.targets.ecp5.flow import FLOW
from kyberbench.harness.targets.ecp5.placer import REPORT, RunNextpnr
from kyberbench.harness.targets.ecp5.timing import read_placement
from kyberbench.harness.targets.fpga.netlist import FpgaNetlist
from kyberbench.harness.tools.job import FinishedJob


class Place(RunNextpnr):
    def read(self, finished: FinishedJob) -> Placement:
        def parse() -> Placement:
            report = json.loads((finished.folder / REPORT).read_bytes())
            seed = finished.result.get("other_seed", self.seed)
            placement = read_placement(report, FpgaNetlist.from_gzip(self.netlist), seed)
            FLOW.area(placement.cells)  # An unknown cell fails this point alone.
            return placement

        return finished.summary(Placement, parse)

    def label(self, subject: str) -> str:
        return f"place {subject} seed {self.seed}"

    def remark(self, value: Placement, finished: FinishedJob) -> str:
        path = value.critical_path
        route = f"{path.start} -> {path.end}"
        cause = f"limited by {value.limited_by}" if value.limited_by else route
        return f", {value.fmax_mhz:.1f} MHz, {cause}\n    {finished.folder}"
