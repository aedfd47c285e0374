"""Fits Yosys's C++ model to the runtime in lean.h.

Text that is not as expected is an error. A rewrite in a wrong place does not compile, since only
the types of lean_values.h have the members and operators that these write.
"""

import re

from kyberbench.harness.model.errors import ToolError

_TARGET = re.compile(r"^\t+[^\t/].*? = ", re.MULTILINE)
_WITH_MULTIPLEXERS = re.compile(r'^\t+(?![\t/])[^"\n]*\?[^"\n]*$', re.MULTILINE)
# Without branches both inputs of each multiplexer are computed, which a large tree does not repay.
_MOST_MULTIPLEXERS = 32


def expect(holds: object, what: str) -> None:
    if not holds:
        raise ToolError(f"can't adapt the C++ model that Yosys wrote: expected {what}")


def replace_once(model: str, old: str, new: str) -> str:
    expect(model.count(old) == 1, f"one `{old}`")
    return model.replace(old, new)


def is_single_pass(model: str) -> bool:
    """Whether one evaluation settles it, which it does not if a word feeds its own other bits."""
    converged = re.findall(r"^\t+(?:bool )?converged \S*= (.*);", model, re.MULTILINE)
    expect(converged in (["true"], ["false"]), "one constant value of `converged`")
    return converged == ["true"]


def adapt(model: str) -> str:
    """The same model for lean.h. With a single pass, every evaluation is a clock edge."""
    if single_pass := is_single_pass(model):
        edge = "bool posedge_p_clk = "
        model = replace_once(model, f"{edge}this->posedge_p_clk();", f"constexpr {edge}true;")
    model = _TARGET.sub(
        lambda target: target[0].replace(".slice<", ".part<").replace(".concat(", ".join("), model
    )
    header = f'#define SINGLE_PASS {int(single_pass)}\n#include "lean.h"'
    return replace_once(model, "#include <cxxrtl/cxxrtl.h>", header)


def without_branches(model: str) -> str:
    """Takes a model that `adapt` has made. A processor can't predict a branch on a datapath."""

    def rewrite(match: re.Match[str]) -> str:
        line, count = match[0], match[0].count("?")
        expect(line.count(" ? ") == line.count(" : ") == count, "each `?` in `a ? b : c`")
        is_small = count <= _MOST_MULTIPLEXERS
        return line.replace(" ? ", " ->* ").replace(" : ", " | ") if is_small else line

    return _WITH_MULTIPLEXERS.sub(rewrite, model)
