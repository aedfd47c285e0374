from pathlib import Path

import pytest

from kyberbench.harness.designs.core import Core
from kyberbench.harness.designs.registry import forget_design_files, load_design_file
from kyberbench.harness.engine.cache import Cache
from kyberbench.harness.model.errors import JobFailure
from kyberbench.harness.model.points import Workload
from kyberbench.harness.study.jobs import Gate
from kyberbench.harness.study.sources import unchanged
from kyberbench.harness.tools.cache_keys import PACKAGE_FOLDER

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


def test_a_design_that_lists_a_folder_is_built_again(tiny, elaborate, jobs_run):
    Path("listing.py").write_text(
        "from pathlib import Path\n"
        "from tiny_designs import Design, Tiny\n"
        "TABLES = list(Path(__file__).parent.glob('*.hex'))\n"
        "LISTING = Design(name='listing', summary='', multiplier=Tiny)\n"
    )
    load_design_file(Path("listing.py"))
    assert elaborate("listing").files is None and elaborate("tiny").files
    for design in ("listing", "tiny"):
        elaborate(design)
    assert len(jobs_run) == 3


def test_a_copy_of_a_users_file_reads_its_own_neighbours(tiny, elaborate):
    hashes = set()
    for folder in ("1", "2"):
        Path(folder).mkdir()
        Path(folder, "edited.py").write_text(DESIGN)
        Path(folder, "edited_part.py").write_text("VALID = 0")
        Path(folder, "data").write_text(folder)
        forget_design_files()
        load_design_file(Path(folder, "edited.py"))
        hashes.add(elaborate("edited", "kyber-512").built.rtl_hash)
    assert len(hashes) == 2


def test_a_design_in_a_package_is_reused_only_by_the_same_file_of_another_copy():
    sources = {"place": "/first/mine/design.py", "name": "kyberbench/mine/design.py"}
    sources |= {"reusable": True, "files": {}, "variables": {}}
    assert unchanged(sources, PACKAGE_FOLDER / "mine" / "design.py")
    assert not unchanged(sources, PACKAGE_FOLDER / "copy-of-mine" / "design.py")
