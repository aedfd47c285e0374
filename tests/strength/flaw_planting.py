"""Edits the units of `masked` while it is elaborated, by the names of their signals and gadgets.

A name that matches nothing raises an error, so a change to the core can't silently remove a flaw.
"""

import inspect
from collections import defaultdict
from functools import cached_property
from itertools import count

import pytest
from amaranth.hdl import Cat, Mux, Signal, Value

from kyberbench.archs.masked.kem import MaskedKem
from kyberbench.common.streams.pipeline import register


def edit_core(monkeypatch, edit):
    """From now on, each `MaskedKem` is given to `edit`, as a `Core`, when it is elaborated."""
    elaborate = MaskedKem.elaborate

    def edited(component, platform):
        core = Core(component, lambda: elaborate(component, platform))
        edit(core)
        return core.m

    monkeypatch.setattr(MaskedKem, "elaborate", edited)


class Unit:
    """A component in the core. It is elaborated when its module or a signal is first asked for.

    So `feed` or `replace`, which act on that elaboration, must be the first use of a unit.
    """

    def __init__(self, component, elaborate):
        self.component, self._elaborate = component, elaborate
        self._module, self._signals, self._units = None, defaultdict(list), {}

    @property
    def m(self):
        return self._build() if self._module is None else self._module

    def _build(self):
        if self._module is not None:
            raise RuntimeError(f"{type(self.component).__name__} has been elaborated already")
        create = Signal.__init__

        def recorded(signal, *args, src_loc_at=0, **named):
            # Amaranth names a signal after a variable of the caller, now a frame further up.
            create(signal, *args, src_loc_at=src_loc_at + 1, **named)
            self._signals[signal.name].append(signal)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Signal, "__init__", recorded)
            self._module = self._elaborate()
        return self._module

    def unit(self, path):
        """The unit at this dotted path below this one."""
        name, _, rest = path.partition(".")
        if name not in self._units:
            component = self.m.submodules[name]
            elaborate = component.elaborate
            inner = self._units[name] = Unit(component, lambda: elaborate(None))
            component.elaborate = lambda platform: inner.m
        return self._units[name].unit(rest) if rest else self._units[name]

    def signal(self, name, nth=0):
        """The `nth` signal that the unit has made with this name."""
        if self._module is None:
            self._build()
        if nth >= len(self._signals[name]):
            raise LookupError(f"{type(self.component).__name__} has no signal {name} number {nth}")
        return self._signals[name][nth]

    def shares(self, name, nth=0):
        """The signals `name`0 and `name`1."""
        return [self.signal(f"{name}{share}", nth) for share in (0, 1)]

    def feed(self, port, change):
        """Puts `change(value)` between an input port and all that uses it in the unit."""
        given = getattr(self.component, port)
        changed = Signal.like(given, name=port)
        setattr(self.component, port, changed)
        m = self._build()
        m.d.comb += changed.eq(change(given))

    def replace(self, module, function, name, replacement, nth=0):
        """Replaces the unit's `nth` call of `module.function` that gives this `name`.

        `replacement` takes the function, and the arguments of that call as keywords.
        """
        gadget, calls = getattr(module, function), count()

        def chosen(*args, **named):
            if named.get("name") != name or next(calls) != nth:
                return gadget(*args, **named)
            arguments = inspect.signature(gadget).bind(*args, **named)
            arguments.apply_defaults()
            return replacement(gadget, **arguments.arguments)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(module, function, chosen)
            self._build()
        if next(calls) <= nth:
            raise LookupError(f"{type(self.component).__name__} has no {function} named {name}")

    def hold(self, value, *, when=1, enable=1):
        """Adds a register that takes `value`, or zero except `when` that is asked."""
        return kept_register(self.m, Mux(when, value, 0), enable=enable)


class Core(Unit):
    """The whole core, and the public conditions that confine a flaw to a command or a cycle."""

    @property
    def begins(self):
        return self.component.cmd.valid & self.component.cmd.ready

    @cached_property
    def cycle(self):
        """The low bits of the number of cycles since the command began."""
        cycle = Signal(6, name="count")
        self.m.d.sync += cycle.eq(Mux(self.begins, 0, cycle + 1))
        return cycle

    @property
    def spare_bits(self):
        """Fresh bits that barely matter to the core: the lowest of those that it scales to q."""
        return self.m.submodules.randomness.fresh.uniform[:12]

    def runs(self, command):
        payload = self.component.cmd.payload
        return register(self.m, payload == command, name="mode", enable=self.begins)

    def during(self, step):
        """High in each instruction whose step's name starts with `step`."""
        names = self.component.step_names
        addresses = [address for address, name in enumerate(names) if name.startswith(step)]
        if not addresses:
            raise LookupError(f"the program has no step '{step}'")
        return self.component.step.matches(*addresses)

    def once(self, event, nth):
        """High in the cycle of a command's `nth` event."""
        seen = Signal(range(nth + 2), name="count")
        self.m.d.sync += seen.eq(Mux(self.begins, 0, seen + (event & (seen <= nth))))
        return event & (seen == nth)

    def in_turns(self, unit, shares):
        """Adds a register to `unit` that takes share 0 of a value, and a cycle later share 1."""
        unit.hold(Mux(self.cycle[0], kept_register(unit.m, shares[1]), shares[0]))

    def edit_instructions(self, is_chosen, **fields):
        """Gives these values to the fields of each instruction that `is_chosen`."""
        program = self.component.program
        layout, before = program.layout, list(program.words)
        for address, word in enumerate(before):
            instruction = layout.from_bits(word)
            if is_chosen(instruction):
                values = {name: instruction[name] for name in layout.members}
                program.words[address] = layout.const(values | fields).as_bits()
        if program.words == before:
            raise LookupError(f"no chosen instruction lacks {fields}")


def kept_register(m, value, *, enable=1):
    """A register that synthesis keeps, even if it drives nothing."""
    held = Signal(len(Value.cast(value)), name="stage", reset_less=True, attrs={"keep": 1})
    with m.If(enable):
        m.d.sync += held.eq(value)
    return held


def with_bit(word, place, bit):
    return Cat(word[:place], bit, word[place + 1 :])
