"""Wide multiplexers, and copies of the registers that steer them."""

from collections.abc import Sequence

from amaranth.hdl import Module, Mux, Signal, Value

from kyberbench.common.streams.pipeline import select, wire


def copies(m: Module, value: Value, count: int, *, name: str) -> list[Signal]:
    """Returns `count` registers that each hold `value` a cycle later, and are zero after reset.

    Synthesis merges registers that have the same input. Each of these toggles its own state
    instead, so that they stay apart and can be placed beside their loads.
    """
    held = [Signal(len(value), name=name) for _ in range(count)]
    changes = wire(m, value ^ held[0], name=f"{name}_changes")
    m.d.sync += [copy.eq(copy ^ changes) for copy in held]
    return held


def choose(m: Module, index: Value, options: Sequence[Value]) -> Value:
    """Returns `options[index]`, shaped so that two four-input LUTs can choose among four bits.

    The first LUT chooses between the lower two options, or passes on the index's low bit. The
    second then passes that result on, or uses it to choose between the upper two.
    """
    if len(index) < 2:
        return Value.cast(select(index, options))
    low, high, chosen = index[0], index[1], []
    for n in range(0, len(options), 4):
        a, b, c, d = options[n : n + 4]
        first = wire(m, Mux(high, low.replicate(len(a)), Mux(low, b, a)), name="first")
        chosen.append(wire(m, Mux(high, first & d | ~first & c, first), name="chosen"))
    return choose(m, index[2:], chosen)
