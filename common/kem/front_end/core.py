"""The part of a KEM that moves and hashes bytes, and answers commands."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import wiring

from kyberbench.common.interfaces import Command, KemCore, Status
from kyberbench.common.kem.control.sequencer import run_units
from kyberbench.common.kem.front_end.layout import Layout
from kyberbench.common.kem.front_end.program import KemProgram
from kyberbench.common.kem.front_end.readers import Fetcher, Hasher
from kyberbench.common.kem.front_end.resident import CommandParameterSet, program_order
from kyberbench.common.kem.front_end.store import Store
from kyberbench.common.kem.front_end.writer import Writer
from kyberbench.common.params import Scheme
from kyberbench.common.streams.blanking import connect_blanked
from kyberbench.common.streams.join import share
from kyberbench.common.streams.pipeline import register
from kyberbench.common.streams.storage import Style


class FrontEnd:
    """Builds the byte store, hasher, fetcher, writer and sponge into `m`, behind `core`'s ports.

    The arithmetic reads bytes from `squeezed` and `fetcher.decoder`, and writes them to
    `writer.encoder`. It ends an unbounded output of the sponge with `stop`, and reports a key
    coefficient of q or more on `unreduced`. It may also read the store directly, through `ports`.
    Only the writer's comparisons have a higher priority. With `hasher_has_copy`, the hasher reads a
    copy of the store, and so never waits for another reader. With `blanks_output`, the output's
    payload is zero between words.

    A command with a bad or missing key runs to its end like any other, with its output dropped.
    """

    def __init__(
        self,
        m: Module,
        core: KemCore,
        sponge: Any,
        store_style: Style,
        *,
        layout: Callable[[Scheme], Layout] = Layout,
        writer: Callable[[Layout], Writer] = Writer,
        ports: Sequence[Any] = (),
        hasher_has_copy: bool = False,
        blanks_output: bool = False,
    ) -> None:
        self._m, self._core, self._style = m, core, store_style
        self.at = at = layout(core.scheme)
        self.hasher, self.fetcher, self.writer = Hasher(at), Fetcher(at), writer(at)
        self.squeezed = sponge.o.signature.create(path=("squeezed",))
        self.stop, self.unreduced = sponge.stop, Signal()
        self.command = register(m, core.cmd.payload, name="command", enable=core.cmd.ready)
        self.decapsulates = self.command.as_value().matches(Command.DECAPS, Command.DECAPS_RESIDENT)
        m.submodules.sponge = sponge
        if hasher_has_copy:
            self.add_store("hashed", [self.hasher.store])
        else:
            ports = [*ports, self.hasher.store]
        self._store = self.add_store("store", [self.writer.read, *ports, self.fetcher.store])

        wiring.connect(m, self.hasher.o, sponge.i)
        wiring.connect(m, wiring.flipped(core.i), self.writer.host)
        self._drained = self.fetcher.drained
        if blanks_output:
            connect_blanked(m, self.fetcher.host, core.o)
            self._drained &= self.fetcher.host.ready  # The last word leaves in this cycle.
        else:
            wiring.connect(m, self.fetcher.host, wiring.flipped(core.o))
        share(m, sponge.o, [self.writer.digest, self.squeezed])
        m.d.comb += core.activity.keccak.eq(sponge.permuting)
        # Decryption is waiting for c and s, while the hashes beside it are not needed until later.
        m.d.sync += self.hasher.yields.eq(self.decapsulates & self.fetcher.store.request)

    def add_store(self, name: str, readers: Sequence[Any]) -> Store:
        """Builds a copy of the store for `readers`, of which the first has the highest priority."""
        m = self._m
        m.submodules[name] = store = Store(self.at.words, len(readers), self._style)
        for reader, port in zip(readers, store.readers, strict=True):
            wiring.connect(m, reader, port)
        wiring.connect(m, self.writer.write, store.write)
        return store

    def run(
        self, units: Mapping[str, Any], program: Callable[[Scheme, Command], KemProgram]
    ) -> None:
        """Runs each command's program on these units and the arithmetic's."""
        m, core, command = self._m, self._core, self.command
        start, resident, rejected, failed = (
            Signal(name=name) for name in ("start", "resident", "rejected", "failed")
        )
        units = {"hasher": self.hasher, "fetcher": self.fetcher, "writer": self.writer, **units}
        parameter_set = CommandParameterSet(m, core.scheme, core.cmd, getattr(core, "level", None))
        plans = [program(*each).plan() if each else {} for each in program_order(core.scheme)]
        ended = run_units(m, units, plans, start, parameter_set.program(command))
        if self._store.block:
            self.resident_key = parameter_set.resident_key(resident, self._store.block)

        bad_key = self.writer.digest_differs | (self.unreduced & (command == Command.ENCAPS))
        with m.If(bad_key & core.scheme.fips):
            m.d.sync += failed.eq(1)
        with m.If(self.writer.encoding_differs):
            m.d.sync += rejected.eq(1)
        needs_resident = command == Command.DECAPS_RESIDENT
        failure = parameter_set.failure(needs_resident)
        m.d.comb += [
            self.hasher.rejected.eq(rejected),
            self.fetcher.rejected.eq(rejected),
            self.fetcher.silent.eq(failed),
            core.status.payload.as_value().eq(Mux(failed, failure, Status.OK)),
        ]

        # Delayed by a cycle, so that the last word read has reached the fetcher's FIFO.
        settled = register(m, ended & ~start, name="settled")
        with m.FSM():
            with m.State("idle"):
                m.d.comb += core.cmd.ready.eq(1)
                with m.If(core.cmd.valid):
                    m.next = "start"
            with m.State("start"):
                m.d.comb += start.eq(1)
                m.d.sync += [
                    rejected.eq(0),
                    failed.eq(parameter_set.fails_at_once(needs_resident, resident)),
                ]
                m.next = "run"
            with m.State("run"):
                with m.If(settled & self._drained):
                    m.next = "report"
            with m.State("report"):
                m.d.comb += core.status.valid.eq(1)
                m.d.sync += resident.eq(~failed & (command != Command.ENCAPS))
                with m.If(core.status.ready):
                    m.next = "idle"
