"""Edits of a design's RTLIL just before synthesis."""

import re

MODULE = re.compile(r"^module \\(\S+)\n.*?^end$", re.MULTILINE | re.DOTALL)
UNCHECKED_MEMORY = re.compile(
    r"^  attribute \\no_rw_check 1\n(?:  attribute .*\n)*  memory .* \\(\S+)$", re.MULTILINE
)
READ_PORT = re.compile(r"^  cell \$memrd_v2 .*?^  end$", re.MULTILINE | re.DOTALL)


def honour_no_rw_check(rtlil: str) -> str:
    """Leaves a read undefined when it meets a write, in memories marked `no_rw_check`.

    Yosys heeds the attribute only while it builds a clocked read port, as it does for Verilog.
    Amaranth's ports come ready built, and would get logic that returns the old word.
    """

    def relax_module(module: re.Match[str]) -> str:
        unchecked = [f'\\MEMID "\\\\{name}"' for name in UNCHECKED_MEMORY.findall(module[0])]

        def relax_port(port: re.Match[str]) -> str:
            text = port[0]
            transparent = re.search(r"TRANSPARENCY_MASK \d+'([01]+)", text)
            clocked = re.search(r"CLK_ENABLE (1'1|1)$", text, re.MULTILINE)
            if not (transparent and clocked and any(memory in text for memory in unchecked)):
                return text
            mask = transparent[1].translate(str.maketrans("01", "10"))
            return re.sub(r"(COLLISION_X_MASK [1-9]\d*')[01]+", rf"\g<1>{mask}", text)

        return READ_PORT.sub(relax_port, module[0])

    return MODULE.sub(relax_module, rtlil)
