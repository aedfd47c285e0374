"""Puts the initial values of a memory in the order in which its source gives them."""

import re
from bisect import bisect
from collections import defaultdict

_MODULE = re.compile(r"^module .*?^end$", re.MULTILINE | re.DOTALL)
_INITIAL_VALUE = re.compile(
    r'^  attribute \\src "[^"\n]*:(\d+)\.(\d+)[^"\n]*"\n  cell \$meminit\S* .*\n(?:    .*\n)*', re.M
)
_STEP = 1 << 22  # More than any priority that Yosys gives.


def in_source_order(rtlil: str) -> str:
    """Yosys's own reader lets any assignment override a `$readmemh`, even an earlier one."""
    return _MODULE.sub(lambda module: _reorder(module[0]), rtlil)


def _reorder(module: str) -> str:
    files, assignments = (defaultdict[str, list[tuple[int, int]]](list) for _ in range(2))
    for cell in _INITIAL_VALUE.finditer(module):
        is_file = _parameter(cell, "WORDS") != "1"
        (files if is_file else assignments)[_parameter(cell, "MEMID")].append(_place(cell))

    def with_priority(cell: re.Match[str]) -> str:
        memory, old = _parameter(cell, "MEMID"), _parameter(cell, "PRIORITY")
        if not (files[memory] and assignments[memory]):
            return cell[0]
        rank = 2 * bisect(sorted(files[memory]), _place(cell)) - (_parameter(cell, "WORDS") != "1")
        return cell[0].replace(f"PRIORITY {old}\n", f"PRIORITY {rank * _STEP + int(old)}\n")

    return _INITIAL_VALUE.sub(with_priority, module)


def _parameter(cell: re.Match[str], name: str) -> str:
    return str(re.findall(rf"\\{name} (.*)", cell[0])[0])


def _place(cell: re.Match[str]) -> tuple[int, int]:
    return int(cell[1]), int(cell[2])
