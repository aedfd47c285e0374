"""Edits of Amaranth's RTLIL just before synthesis."""

import re

MODULE_TAG = "module:"

MODULE = re.compile(r"^module \\(\S+)\n.*?^end$", re.MULTILINE | re.DOTALL)
LOGIC = re.compile(r"^(?=  (?:cell \$|process |memory ))", re.MULTILINE)


def tag_modules(rtlil: str) -> str:
    """Names each cell's module in its `src` attribute, which most of Yosys's passes carry on."""

    def tag(module: re.Match[str]) -> str:
        name = re.sub(r'["\\|]', "_", module[1])
        return LOGIC.sub(f'  attribute \\\\src "{MODULE_TAG}{name}"\n', module[0])

    return MODULE.sub(tag, rtlil)
