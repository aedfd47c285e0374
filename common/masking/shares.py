"""The registers at which data may pass from one share to the other, and the masked AND gate.

Everywhere else, logic belongs to one share. The attributes of these registers say so to the
harness, which checks it on every mapped netlist (docs/leakage.md).
"""

from collections.abc import Sequence
from typing import Any

from amaranth.hdl import Module, Mux, Signal, Value

SHARES = (0, 1)
PUBLIC = 2  # In place of a share, for a value that either of them may see.
SHARE_ATTRIBUTE, MIXES_ATTRIBUTE = "share", "share_mixes"

Shares = Sequence[Any]  # One value for each share.


def share_register(
    m: Module, value: Any, share: int, *, name: str, enable: Any = 1, mixes: int = 0
) -> Signal:
    """Returns `value` a cycle later, as part of `share`, whichever share it came from.

    It stops glitches, so synthesis must keep it. If it `mixes` the shares, each of its bits depends
    on at most so many register bits of either.
    """
    attrs = {"keep": 1, SHARE_ATTRIBUTE: share, MIXES_ATTRIBUTE: mixes}
    held = Signal(Value.cast(value).shape(), name=name, reset_less=True, attrs=attrs)
    with m.If(enable):
        m.d.sync += held.eq(value)
    return held


def reveal(m: Module, shares: Shares, when: Any, *, name: str, enable: Any = 1) -> list[Signal]:
    """Returns the shares a cycle later, ready to be joined. They are zero except `when` it asks."""
    return [
        share_register(m, Mux(when, each, 0), PUBLIC, name=f"{name}{n}", enable=enable)
        for n, each in enumerate(shares)
    ]


def and_share(
    m: Module,
    share: int,
    a: Any,
    b: Shares,
    fresh: Any,
    *,
    name: str,
    addend: Any = 0,
    enable: Any = 1,
    mixes: int = 1,
) -> Any:
    """One share of (a AND b) XOR `addend`, a cycle later, by domain-oriented masking.

    `a` and `addend` are of that share. Both shares take the same `fresh` random bits, which nothing
    else may use. The masks of a and b must be independent.
    """
    inner = share_register(m, a & b[share] ^ addend, share, name=f"{name}_inner", enable=enable)
    crossed = a & b[1 - share] ^ fresh
    cross = share_register(m, crossed, share, name=f"{name}_cross", enable=enable, mixes=mixes)
    return inner ^ cross


def masked_and(
    m: Module,
    a: Shares,
    b: Shares,
    fresh: Any,
    *,
    name: str,
    addend: Shares = (0, 0),
    **others: Any,
) -> list[Any]:
    """Both shares of `and_share`."""
    return [
        and_share(m, n, a[n], b, fresh, name=f"{name}{n}", addend=addend[n], **others)
        for n in SHARES
    ]
