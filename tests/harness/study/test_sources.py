from pathlib import Path

import pytest

from kyberbench.harness.designs.core import Core
from kyberbench.harness.engine.cache import Cache
from kyberbench.harness.model.errors import JobFailure
from kyberbench.harness.model.points import Workload
from kyberbench.harness.study.jobs import Gate

DESIGN = """
from pathlib import Path
import tiny_designs
from kyberbench.common.design import Design

class Core(tiny_designs.IdleKem):
    def elaborate(self, platform):
        import edited_part
        m = super().elaborate(platform)
        m.d.comb += self.status.payload.eq(int(Path(__file__).with_name("data").read_text()))
        m.d.comb += self.o.valid.eq(edited_part.VALID)
        return m

EDITED = Design(name="edited", summary="", kem=Core)
"""


def test_rtl_is_reused_until_anything_that_made_it_changes(
    tiny, elaborate, jobs_run, tmp_path, monkeypatch
):
    Path("edited-0.dist-info").mkdir()
    Path("edited-0.dist-info/entry_points.txt").write_text(
        "[kyberbench.archs]\nedited=edited:EDITED"
    )
    Path("edited.py").write_text(DESIGN)
    Path("edited_part.py").write_text("VALID = 0")
    Path("data").write_text("1")
    monkeypatch.syspath_prepend(tmp_path)

    first = elaborate("edited", "kyber-512").built
    assert elaborate("edited", "kyber-512").built == first and jobs_run == ["Elaborate"]

    hashes = {first.rtl_hash}
    for change in (
        lambda: Path("edited_part.py").write_text("VALID = True"),
        lambda: Path("data").write_text("2"),
        lambda: monkeypatch.setenv("TINY_STEP", "2"),
    ):
        change()
        hashes.add((latest := elaborate("edited", "kyber-512")).built.rtl_hash)
    assert len(hashes) == 4

    # Evidence of today's source must not be filed under yesterday's RTL.
    workload = Workload("edited", "kyber-512")
    gate = Gate(workload, Core.of(workload), first.rtl_hash, latest.claims)
    with pytest.raises(JobFailure, match="two builds of the design differ"):
        Cache(tmp_path / "cache", timeout=120).get(gate)
