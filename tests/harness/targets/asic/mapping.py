"""Maps a small core to standard cells, for the tests in this folder."""

import gzip
from pathlib import Path

from amaranth.hdl import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from kyberbench.common.streams.pipeline import register
from kyberbench.harness.netlist.built_core import BuiltCore
from kyberbench.harness.netlist.cells import Netlist
from kyberbench.harness.netlist.emit import emit
from kyberbench.harness.targets.asic.cells import CellNetlist
from kyberbench.harness.targets.asic.library import Library
from kyberbench.harness.targets.asic.sources import read_library
from kyberbench.harness.targets.asic.synthesis import MapToCells

OSU018 = Path("/usr/share/qflow/tech/osu018/osu018_stdcells.lib")


class Accumulator(wiring.Component):
    data: In(24)
    total: Out(24)

    def elaborate(self, platform):
        m = Module()
        a, b = register(m, self.data[:12]), register(m, self.data[12:])
        m.d.sync += self.total.eq(self.total + register(m, a * b))
        return m


def mapped(component, folder, *paths, dont_use=()):
    rtlil = emit(component, name="top").replace("cell \\$", "cell $")  # For Yosys's own cells
    core = BuiltCore("top", "", gzip.compress(rtlil.encode()))
    MapToCells(core, source := read_library(paths, dont_use)).run(folder)
    assert not list(folder.glob("*.lib"))
    return CellNetlist(
        Netlist.from_gzip((folder / "netlist.json.gz").read_bytes()), Library(source.text)
    )


def edited_library(folder, *pairs):
    text = read_library().text
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    (path := folder / "edited.liberty").write_text(text)
    return path
