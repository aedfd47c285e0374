"""Memory styles, against UG901 of Vivado and `memory_libmap` of Yosys."""

import re

import pytest
from amaranth.back import rtlil
from amaranth.hdl import Module, Signal

from kyberbench.common.streams.rom import block_rom, rom
from kyberbench.common.streams.storage import memory


def styles(design, ports):
    text = rtlil.convert(design, ports=ports)
    return dict(re.findall(r'attribute \\(r[ao]m_\w+) "(\w+)"', text))


@pytest.mark.parametrize("kind", ["rom", "ram"])
def test_a_block_rom_has_the_attribute_of_roms_and_a_ram_that_of_rams(kind):
    m = Module()
    m.submodules.words = words = block_rom(8, [1, 2]) if kind == "rom" else memory(8, 2, "block")
    assert styles(m, [words.read_port().data]) == {f"{kind}_style": "block"}


def test_a_table_is_logic_to_yosys_and_distributed_to_vivado():
    m, index = Module(), Signal()
    found = styles(m, [index, rom(m, index, [1, 2], 2)])
    assert found == {"rom_block": "logic", "rom_style": "distributed"}
