"""Which cells and macros a core is mapped to, and that they do what its RTL does."""

from random import Random

import pytest
from amaranth.hdl import Cat, Module, Signal
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.common.hierarchy import keep_hierarchy
from kyberbench.common.masking.shares import SHARES, masked_and, share_register
from kyberbench.common.streams.pipeline import register
from kyberbench.harness.model.errors import JobFailure
from kyberbench.harness.netlist.mapped import circuit_of
from kyberbench.harness.sim.builders import FromCircuit
from kyberbench.harness.sim.pins import Drive, PinSimulator
from kyberbench.harness.targets.asic.cell_models import cell_models
from kyberbench.harness.tools.process import Deadline
from tests.harness.targets.asic.mapping import OSU018, Accumulator, edited_library, mapped
from tests.programs import require


def test_no_special_cell_is_mapped_to_however_small(tmp_path):
    path = edited_library(
        tmp_path,
        *("(NOR2) { area : 4;", "(NOR2) { area : 1; is_isolation_cell : true;"),
        *("(DFF) { area : 24;", "(DFF) { area : 1; retention_cell : balloon;"),
    )
    used = {each.type for each in mapped(Accumulator(), tmp_path, path).instances}
    assert "DFFSR" in used and not used & {"NOR2", "DFF"}


def test_a_cell_that_is_left_out_is_not_mapped_to(tmp_path):
    cells = mapped(Accumulator(), tmp_path, dont_use=("DFF", "X*"))
    used = {each.type for each in cells.instances}
    assert "DFFSR" in used and not used & {"DFF", "XOR2", "XNOR2"}


class Memories(wiring.Component):
    """Only the first two are macros: the others are too small, too shallow, and a ROM."""

    SIZES = [(24, 48), (64, 16), (12, 64), (130, 8)]
    data: In(130)
    at: In(6)
    enable: In(3)
    words: Out(240)

    def elaborate(self, platform):
        m, words = Module(), []
        for number, (width, depth) in enumerate(self.SIZES):
            m.submodules += (ram := memory.Memory(shape=width, depth=depth, init=[]))
            write = ram.write_port(granularity=width // 2)
            read = (
                ram.read_port(domain="comb")
                if number % 2
                else ram.read_port(transparent_for=[write])
            )
            m.d.comb += [write.addr.eq(self.at), write.data.eq(self.data), write.en.eq(self.enable)]
            m.d.comb += read.addr.eq(self.at ^ self.enable[2])
            words.append(read.data)
        m.submodules += (rom := memory.Memory(shape=8, depth=256, init=Random(0).randbytes(256)))
        m.d.comb += (read := rom.read_port()).addr.eq(self.data)
        m.d.comb += self.words.eq(Cat(*words, read.data))
        return m


def test_large_rams_become_macros_and_the_netlist_does_what_its_rtl_does(tmp_path):
    cells, random = mapped(Memories(), tmp_path), Random(1)
    assert cells.memory_bits == 24 * 48 + 64 * 16
    assert cells.kge(only_registers=True) >= 6 * (12 * 64 + 130 * 8) / 1000
    drives = [Drive({"at": at, "enable": 3, "data": at}) for at in range(48)]
    for _ in range(300):
        values = {"at": random.randrange(48), "enable": random.getrandbits(3)}
        drives.append(Drive(values | {"data": random.getrandbits(130)}))
    builder = FromCircuit(circuit_of(cells.netlist, cell_models(cells, random)))
    core = Memories()
    ours = PinSimulator(core, Deadline(600), builder).run([drives]).outputs
    right = PinSimulator(core, Deadline(600)).run([drives]).outputs
    assert ours[49:] == right[49:] and ours[0] != right[0]


class KeptParts(wiring.Component):
    """Each part alone puts little load on `select`. The last ones also have constant inputs."""

    select: In(1)
    data: In(32)
    chosen: Out(128)

    def elaborate(self, platform):
        m = Module()
        select = Signal(name="select=<#>")
        m.d.sync += select.eq(self.select)
        for n in range(32):
            m.submodules[f"part{n}"] = part = Module()
            keep_hierarchy(part)
            m.d.comb += (word := Signal(4)).eq(self.data[n:])
            part.d.comb += self.chosen.word_select(n, 4).eq(word ^ select.replicate(4))
        return m


def test_a_net_is_buffered_across_the_modules_that_are_kept(liberty, tmp_path):
    cells, random = mapped(KeptParts(), tmp_path, liberty), Random(3)
    assert max(map(len, cells.netlist.readers.values())) <= 10
    values = ({"select": random.getrandbits(1), "data": random.getrandbits(32)} for _ in range(20))
    drives, core = list(map(Drive, values)), KeptParts()
    builder = FromCircuit(circuit_of(cells.netlist, cell_models(cells, random)))
    ours = PinSimulator(core, Deadline(600), builder).run([drives]).outputs
    assert ours[1:] == PinSimulator(core, Deadline(600)).run([drives]).outputs[1:]


class MaskedGate(wiring.Component):
    i: In(4)
    fresh: In(1)
    enable: In(1)
    first: Out(1)
    second: Out(1)

    def __init__(self, flaw):
        self.flaw = flaw
        super().__init__()

    def elaborate(self, platform):
        m = Module()
        inputs = [self.i.word_select(0 if self.flaw == "merged" else n, 2) for n in SHARES]
        held = (share_register(m, inputs[n], n, name=f"held{n}") for n in SHARES)
        a, b = zip(*held, strict=True)
        first, second = masked_and(m, a, b, self.fresh, name="gate", enable=self.enable)
        # It holds share 0 through a multiplexer, and takes a masked bit of share 1.
        share_register(m, a[1] ^ self.fresh, 0, name="handed_over", enable=self.enable)
        if self.flaw == "joined":
            second = register(m, a[0] ^ a[1], name="plain")
        m.d.comb += [self.first.eq(first), self.second.eq(second)]
        return m


@pytest.mark.parametrize("is_timed", [False, True])
def test_the_shares_are_checked_in_standard_cells(is_timed, tmp_path):
    require(OSU018.exists() or not is_timed, "qflow-tech-osu018")
    library = [OSU018] * is_timed
    assert mapped(MaskedGate(None), tmp_path, *library).kge() > 0
    with pytest.raises(JobFailure, match="asic netlist mixes the shares: .* bits of both shares"):
        mapped(MaskedGate("joined"), tmp_path, *library)
    with pytest.raises(JobFailure, match="have become one register"):
        mapped(MaskedGate("merged"), tmp_path, *library)
