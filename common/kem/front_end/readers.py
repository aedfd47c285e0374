"""The two units that read the store: the hasher feeds the sponge, and the fetcher all else."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.common.keccak.functions import MESSAGE_WORD, Function
from kyberbench.common.kem.control.sequencer import step_signature
from kyberbench.common.kem.front_end.layout import Layout
from kyberbench.common.kem.front_end.store import READ_LATENCY, read_signature
from kyberbench.common.kem.front_end.word_counter import count_addresses, span_layout
from kyberbench.common.params import WORD_BITS
from kyberbench.common.streams.fifo import Fifo
from kyberbench.common.streams.pipeline import delay

# A suffix is at most two bytes, each an index below 16.
SUFFIX_BITS = 4


class _Reader(wiring.Component):
    """The base of the units that stream a region out of the store.

    A step with `rejectable` names the shared key, but reads the rejection key if `rejected` is
    high. Only the address differs, so the timing is the same. While `yields` is high, the unit
    leaves the store to readers of a lower priority.
    """

    def __init__(self, layout: Layout, fields: dict[str, Any], ports: dict[str, Any]) -> None:
        self.to_rejection = layout.key.base ^ layout.rejection.base
        step = data.StructLayout({**span_layout(layout.words), "rejectable": 1, **fields})
        super().__init__(
            {
                "control": In(step_signature(step)),
                "store": Out(read_signature(layout.words)),
                "rejected": In(1),
                "yields": In(1),
                **ports,
            }
        )

    def _fill(self, m: Module, shape: Any) -> tuple[Fifo, Signal]:
        """Reads the region. Returns a FIFO for the caller to put data in, and a last-word flag."""
        m.submodules.fifo = fifo = Fifo(shape, 16, in_flight=READ_LATENCY, style="distributed")
        reads = self.store.request & self.store.granted
        address, is_last = count_addresses(m, self.control, reads)
        swap = Signal(reset_less=True)
        m.d.sync += swap.eq(self.control.step.rejectable & self.rejected)
        m.d.comb += [
            self.store.request.eq(self.control.active & fifo.room & ~self.yields),
            self.store.addr.eq(address ^ Mux(swap, self.to_rejection, 0)),
            fifo.i.valid.eq(delay(m, reads, READ_LATENCY, reset=True)),
        ]
        return fifo, is_last


class Hasher(_Reader):
    """Feeds the sponge. A step that `ends` a message has one extra word, for the suffix."""

    def __init__(self, layout: Layout) -> None:
        fields = {
            "function": Function,
            "ends": 1,
            "suffix": data.ArrayLayout(SUFFIX_BITS, 2),
            "suffix_length": 2,
            "squeeze": MESSAGE_WORD["squeeze"].shape,
        }
        super().__init__(layout, fields, {"o": Out(stream.Signature(MESSAGE_WORD))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        fifo, is_last = self._fill(m, MESSAGE_WORD)
        wiring.connect(m, fifo.o, wiring.flipped(self.o))
        step = delay(m, self.control.step, READ_LATENCY, name="step")
        closes = delay(m, is_last, READ_LATENCY) & step.ends
        suffix = Cat(Cat(index, [0] * (8 - SUFFIX_BITS)) for index in step.suffix)
        word, read = fifo.i.payload, self.store.data
        m.d.comb += [
            word.data.eq(Cat(Mux(closes, suffix, read[: len(suffix)]), read[len(suffix) :])),
            word.last.eq(closes),
            word.length.eq(step.suffix_length),
            word.function.eq(step.function),
            word.squeeze.eq(step.squeeze),
        ]
        return m


class Fetcher(_Reader):
    """Feeds the decoder or, with `to_host`, the output port. `silent` drops the host's words."""

    def __init__(self, layout: Layout) -> None:
        words = stream.Signature(WORD_BITS)
        ports = {"host": Out(words), "decoder": Out(words), "silent": In(1), "drained": Out(1)}
        super().__init__(layout, {"to_host": 1}, ports)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        fifo, _ = self._fill(m, data.StructLayout({"data": WORD_BITS, "to_host": 1}))
        word = fifo.o.payload
        m.d.comb += [
            fifo.i.payload.data.eq(self.store.data),
            fifo.i.payload.to_host.eq(delay(m, self.control.step.to_host, READ_LATENCY)),
            self.host.payload.eq(word.data),
            self.host.valid.eq(fifo.o.valid & word.to_host & ~self.silent),
            self.decoder.payload.eq(word.data),
            self.decoder.valid.eq(fifo.o.valid & ~word.to_host),
            fifo.o.ready.eq(Mux(word.to_host, self.host.ready | self.silent, self.decoder.ready)),
            self.drained.eq(fifo.empty & ~fifo.i.valid),
        ]
        return m
