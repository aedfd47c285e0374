"""Uniform coefficients by rejection (FIPS 203, algorithm 7)."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.common.arith.modular import at_least
from kyberbench.common.interfaces import coefficients
from kyberbench.common.params import COEFF_BITS, N, Q
from kyberbench.common.streams.pipeline import register, select


def is_reduced(candidate: Any) -> Any:
    return ~at_least(candidate, Q)


class RejectionSampler(wiring.Component):
    """Keeps the 12-bit candidates below q, and packs them into words of `lanes` coefficients.

    There is no limit on the number of candidates. `done` is high in the cycle before a polynomial's
    last word is offered. Candidates up to and including that cycle belong to that polynomial, and
    the unused ones are dropped.
    """

    latency = 3

    def __init__(self, lanes: int) -> None:
        if lanes < 1 or N % lanes:
            raise ValueError(f"lanes must be a power of two up to {N}, not {lanes}")
        self.lanes = lanes
        words = stream.Signature(coefficients(lanes), always_ready=True)
        super().__init__({"i": In(words), "o": Out(words), "done": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        lanes = self.lanes
        accepted = Signal(lanes)
        m.d.sync += accepted.eq(Cat(self.i.valid & is_reduced(c) for c in self.i.payload))

        # The n-th accepted candidate goes to output lane n mod lanes.
        filled, words = Signal(range(lanes)), Signal(range(N // lanes))
        total = filled + sum(accepted)
        completes = (total >> len(filled))[0]
        complete = Signal()
        m.d.sync += [
            filled.eq(total),
            complete.eq(completes),
            self.done.eq(completes & words.all()),
            self.o.valid.eq(complete),
        ]
        with m.If(completes):
            m.d.sync += words.eq(words + 1)
        with m.If(self.done):
            m.d.sync += [s.eq(0) for s in (accepted, filled, words, complete, self.done)]

        places = [(filled + sum(accepted[:n])) % lanes for n in range(lanes)]
        candidates = register(m, register(m, self.i.payload, name="judged"), name="placed")
        for lane in range(lanes):
            hits = Cat(accepted[n] & (places[n] == lane) for n in range(lanes))
            source = Signal(range(lanes), reset_less=True)
            m.d.sync += source.eq(one_hot_index(hits))
            arriving = select(source, list(candidates))
            # A lane below `filled` belongs to the word in progress; a hit there is for the next.
            held = register(m, arriving, name="held", enable=register(m, hits.any(), name="hit"))
            was_held = register(m, lane < filled, name="was_held")
            word = register(m, Mux(was_held, held, arriving)[:COEFF_BITS], name="word")
            m.d.comb += self.o.payload[lane].eq(word)
        return m


def one_hot_index(bits: Any) -> Any:
    width = (len(bits) - 1).bit_length()
    return Cat(Cat(bit for n, bit in enumerate(bits) if n >> b & 1).any() for b in range(width))
