"""Makes a CXXRTL model skip the logic whose inputs have not changed since the cycle before.

The state is split into groups: a module's registers, a memory, or an input. Each statement of the
model runs only after a change in a group that it depends on. Otherwise it would compute what its
variable holds already. That pays where most of a core rests for most of a run.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby

from kyberbench.harness.sim.lean import expect, replace_once

_EVAL = re.compile(r"(?<=posedge_p_clk = true;\n).*?(?=\treturn converged;)", re.DOTALL)
_COMMIT = re.compile(r"(?<=\t\tbool changed = false;\n).*?(?=\t\treturn changed;)", re.DOTALL)
_INPUT = re.compile(r"/\*input\*/ (value<\d+>) (\w+);")
_STATE = re.compile(r"\t\tif \((\w+)\.commit\(observer\)\) changed = true;\n")
_LOCAL = re.compile(r"^\tvalue<\d+> \w+;\n", re.MULTILINE)
# A line with the blocks that it opens. A memory's address begins the statement that reads it.
_STATEMENT = re.compile(r"(?:\tauto tmp_.*\n\tCXXRTL_ASSERT.*\n)?\t[^\t}].*\n(?:\t[\t}].*\n)*")
_NAME = re.compile(r"\b(?:memory_)?[pi]_\w+")
_TARGET = re.compile(r"^\t+(\S+) = ", re.MULTILINE)
_END = "}; // struct"
_DOT = "_2e_"  # As CXXRTL spells it, between the names of modules.
# Every statement depends on bit 0, which is set only at power-up.
_POWER_UP, _GROUP_BITS = 1, 63


def skip_idle_logic(model: str) -> str:
    """Takes a model that `lean.adapt` has made. Raises `ToolError` at any line of unknown form."""
    body, commit = _EVAL.search(model), _COMMIT.search(model)
    expect(body and commit, "`commit`, and an `eval` that needs one pass")
    assert body and commit
    inputs = [(shape, name) for shape, name in _INPUT.findall(model) if name != "p_clk"]
    state = _STATE.findall(commit[0])
    expect(_STATE.sub("", commit[0]) == "\t\tprev_p_clk = p_clk;\n", "only state in `commit`")
    bits = _group_bits([name for _, name in inputs], state)
    code = re.sub(r"^\t+//.*\n", "", body[0], flags=re.MULTILINE)
    logic = _LOCAL.sub("", code)
    statements = _STATEMENT.findall(logic)
    expect("".join(statements) == logic, "only whole statements in `eval`")

    # The groups that each variable depends on, and those that can give a register a new value.
    depends: dict[str, int] = defaultdict(int, bits)
    moves: dict[str, int] = defaultdict(int)
    in_order: list[tuple[int, str]] = []
    registers: list[tuple[int, str]] = []
    for statement in statements:
        mask, targets = _POWER_UP, _NAME.findall(" ".join(_TARGET.findall(statement)))
        for name in _NAME.findall(statement):
            is_known = name in depends or name in targets or name.startswith("memory_")  # A ROM.
            expect(is_known, f"a value of `{name}` before its use")
            mask |= depends[name]
        for name in targets:
            (moves if name in bits else depends)[name] |= mask
        only_registers = targets and all(name in bits for name in targets)
        (registers if only_registers else in_order).append((mask, statement))

    members = [*_LOCAL.findall(code), "\tuint64_t changes = ~uint64_t(0);\n"]
    members += [f"\t{shape} last_{name};\n" for shape, name in inputs]
    watch = "".join(
        f"\tif ({name} != last_{name}) last_{name} = {name}, changes |= {bits[name]}u;\n"
        for _, name in inputs
    )
    # Registers read nothing from each other, so those with one condition can stand together.
    guarded = _guarded([*in_order, *sorted(registers, key=lambda each: each[0])])
    advances = [
        (moves[name], f"\tif ({name}.advance()) changes |= {bits[name]}u;\n") for name in state
    ]
    return "".join(
        [
            model[: commit.start()],
            "\tconst uint64_t ran = changes;\n\tchanges = 0;\n",
            _guarded(sorted(advances)),
            replace_once(model[commit.end() : body.start()], _END, "".join(members) + _END),
            f"{watch}\tconst uint64_t ran = changes;\n{guarded}",
            model[body.end() :],
        ]
    )


def _group_bits(inputs: list[str], state: list[str]) -> dict[str, int]:
    """The bit of each name's group. Groups that share a bit only wake each other needlessly."""
    groups = {name: name for name in inputs}
    groups |= {name: name if "memory_" in name else name.rpartition(_DOT)[0] for name in state}
    numbers = {group: n for n, group in enumerate(dict.fromkeys(groups.values()))}
    return {name: 2 << numbers[group] % _GROUP_BITS for name, group in groups.items()}


def _guarded(statements: Iterable[tuple[int, str]]) -> str:
    """C++ that runs each statement if `ran` meets its mask, or always if it has no mask."""
    blocks = []
    for mask, run in groupby(statements, lambda each: each[0]):
        code = "".join(text for _, text in run)
        blocks.append(f"\tif (ran & {mask}u) {{\n{code}\t}}\n" if mask else code)
    return "".join(blocks)
