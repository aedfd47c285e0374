"""The signals that a manifest can connect to a module's ports, for each kind of core."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from amaranth.hdl import Cat, ClockSignal, Const, Module, Mux, ResetSignal, Value
from amaranth.lib import wiring

from kyberbench.common.interfaces import (
    ACTIVITY,
    Command,
    InPlaceMultiplier,
    KemCore,
    Operation,
    StreamingMultiplier,
)
from kyberbench.common.params import COEFF_BITS
from kyberbench.common.streams.pipeline import delay, register
from kyberbench.harness.netlist.emit import ports


@dataclass(frozen=True)
class Offer:
    """A signal for a port of that `direction`. It `covers` some of the interface's signals.

    An input's `make` gives its value. An output's takes the port's value.
    """

    direction: str
    width: int
    covers: frozenset[str]
    make: Callable[..., Any]


class Signals:
    """It starts with the clock and the reset. `codes` names the values of the signal `selector`."""

    def __init__(self, m: Module) -> None:
        self.m, self.required, self.selector = m, ["clk"], ""
        self.offers: dict[str, Offer] = {}
        self.codes: tuple[str, ...] = ()
        self.input("clk", 1, ClockSignal)
        self.input("rst", 1, ResetSignal)

    def input(self, name: str, width: int, make: Callable[[], Any], *covers: str) -> None:
        self.offers[name] = Offer("input", width, frozenset(covers or [name]), cache(make))

    def output(self, name: str, width: int, drive: Callable[[Any], None], *covers: str) -> None:
        self.offers[name] = Offer("output", width, frozenset(covers or [name]), drive)

    def plain(self, name: str, flow: wiring.Flow, value: Any, *covers: str) -> None:
        value = Value.cast(value)
        if flow == wiring.In:
            self.input(name, len(value), lambda: value, *covers)
        else:
            self.output(name, len(value), partial(self.drive, value), *covers)

    def drive(self, signal: Any, value: Any) -> None:
        self.m.d.comb += signal.eq(value)

    def word(self, name: str, flow: wiring.Flow, word: Any, bits: int) -> list[str]:
        """Offers a word whose lanes are `bits` wide, whole and as `name[0]`, `name[1]`, ..."""
        lanes = {f"{name}[{n}]": lane for n, lane in enumerate(word)}
        if flow == wiring.In:
            padded = [Cat(lane, Const(0, bits - COEFF_BITS)) for lane in lanes.values()]
            for lane, value in zip(lanes, padded, strict=True):
                self.plain(lane, flow, value)
            self.plain(name, flow, Cat(padded), *lanes)
        else:
            for lane, signal in lanes.items():
                self.output(lane, bits, partial(self.drive, signal))

            def split(value: Any) -> None:
                for n, signal in enumerate(lanes.values()):
                    self.drive(signal, value.word_select(n, bits))

            self.output(name, bits * len(lanes), split, *lanes)
        self.required += lanes
        return list(lanes)


def signals_of(m: Module, core: wiring.Component, lane_bits: int) -> Signals:
    signals = Signals(m)
    for name, (flow, signal) in ports(core).items():
        if len(signal):
            signals.plain(name, flow, signal)
    if isinstance(core, InPlaceMultiplier):
        _in_place(signals, core, lane_bits)
    elif isinstance(core, StreamingMultiplier):
        _streaming(signals, core, lane_bits)
    else:
        _kem(signals, core)
    return signals


def _in_place(signals: Signals, core: InPlaceMultiplier, lane_bits: int) -> None:
    m = signals.m
    signals.codes, signals.selector = tuple(op.name.lower() for op in Operation), "op"
    starts = [f"start_{name}" for name in signals.codes]
    signals.plain("start", wiring.In, core.start, *starts)
    for name, operation in zip(starts, Operation, strict=True):
        signals.plain(name, wiring.In, core.start & (core.op == operation))

    def held(value: Any) -> Any:
        return Mux(core.start, value, register(m, value, name="held", enable=core.start))

    signals.input("op_held", 2, partial(held, core.op.as_value()), "op")
    signals.input("slot_held", 1, partial(held, core.slot), "slot")
    signals.output(
        "done_level",
        1,
        lambda high: signals.drive(core.done, high & delay(m, ~high, 1, reset=True)),
        "done",
    )
    signals.word("load_data", wiring.In, core.load_data, lane_bits)
    signals.word("read_data", wiring.Out, core.read_data, lane_bits)
    needed = ("done", "load_en", "load_slot", "load_addr", "read_slot", "read_addr")
    signals.required += [*starts, *(name for name in needed if name in signals.offers)]


def _streaming(signals: Signals, core: StreamingMultiplier, lane_bits: int) -> None:
    signals.codes, signals.selector = ("ntt", "intt"), "transform_i__inverse"
    signals.plain(signals.selector, wiring.In, core.transform_i.payload.inverse)
    signals.required.append(signals.selector)
    for unit, words, others in (("transform", "a", [signals.selector]), ("pointwise", "ab", [])):
        sink, source = getattr(core, f"{unit}_i"), getattr(core, f"{unit}_o")
        parts = [
            lane
            for word in words
            for lane in signals.word(f"{unit}_i__{word}", wiring.In, sink.payload[word], lane_bits)
        ]
        signals.plain(f"{unit}_i__payload", wiring.In, sink.payload, *parts, *others)
        signals.word(f"{unit}_o__payload", wiring.Out, source.payload, lane_bits)
        signals.required += [f"{unit}_i__valid", f"{unit}_o__valid"]
        signals.drive(sink.ready, 1)  # Unless a port drives it.


def _kem(signals: Signals, core: KemCore) -> None:
    signals.codes = tuple(command.name.lower() for command in Command)
    signals.selector = "cmd__payload"
    signals.required = list(signals.offers)
    for part in ACTIVITY.members:
        signals.plain(f"activity__{part}", wiring.Out, core.activity[part])
