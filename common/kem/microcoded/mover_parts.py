"""Parts that the movers of `compact` and `masked` share. A mover copies bytes by the nibble."""

from typing import Any

from amaranth.hdl import Module, Signal
from amaranth.utils import exact_log2

from kyberbench.common.kem.microcoded.state import WORD_NIBBLES
from kyberbench.common.streams.pipeline import register


def count_nibbles(
    m: Module,
    run: Any,
    length: Any,
    first_word: Any,
    takes: Any,
    address_bits: int,
    is_endless: Any,
) -> tuple[Any, Any]:
    """Returns the store's address of the next nibble, and whether there is one.

    The count starts when `run` rises, and covers `length` bytes unless it `is_endless`.
    """
    address = Signal(address_bits, reset_less=True)
    left = Signal(len(length) + 1, reset_less=True)
    started, wants = register(m, run, name="started"), Signal()
    with m.If(~started):
        m.d.sync += [
            address.eq(first_word.shift_left(exact_log2(WORD_NIBBLES))),
            left.eq(length.shift_left(1)),
            wants.eq(1),
        ]
    with m.Elif(takes):
        m.d.sync += [
            address.eq(address + 1),
            left.eq(left - 1),
            wants.eq((left != 1) | is_endless),
        ]
    with m.If(~run):
        m.d.sync += wants.eq(0)
    return address, wants


def flags_of_values(m: Module, choice: Any) -> dict[Any, Any]:
    """A flag for each value of an enumeration, a cycle later."""
    return {each: register(m, choice == each, name=each.name.lower()) for each in choice.shape()}
