"""Makes the `src` attributes of RTLIL name the user's files, so that messages can cite them."""

import re
from bisect import bisect
from functools import cache
from pathlib import Path

from kyberbench.harness.hdl.sources import OWN, Sources
from kyberbench.harness.netlist.rtlil import edit_sources

# GHDL puts such a comment before the Verilog that it writes for each statement.
_VHDL_PLACE = re.compile(rf"/\*#? ({OWN}_source\d+\.vhd):(\d+)")


def with_own_sources(rtlil: str, sources: Sources, folder: Path) -> str:
    """`folder` holds the files that were read. What has no line in the user's gets no attribute."""

    @cache
    def vhdl_places(file: str) -> list[tuple[int, str, str]]:
        lines = enumerate((folder / file).read_bytes().decode(errors="replace").split("\n"), 1)
        return [
            (n, found[1], found[2]) for n, line in lines for found in _VHDL_PLACE.finditer(line)
        ]

    def rewrite(source: str) -> str:
        file, line = (re.findall(r"([^|:]+):(\d+)", source) or [("", "0")])[0]
        if file == f"{OWN}_vhdl.v" and (count := bisect(vhdl_places(file), (int(line) + 1,))):
            _, file, line = vhdl_places(file)[count - 1]
        name = re.sub(r"[^\w./-]", "_", sources.own_names(file), flags=re.ASCII)
        return "" if line == "0" or name.startswith(OWN) else f"{name}:{line}"

    return edit_sources(rtlil, rewrite)
