"""The unit that writes the store, and how a hash follows it word by word."""

from typing import Any

from amaranth.hdl import Const, Module, Mux, Signal

from kyberbench.archs.keccak_bound.encoders import compressed_widths
from kyberbench.archs.keccak_bound.operands import half_words
from kyberbench.common.kem.front_end.algorithms import G, H, J
from kyberbench.common.kem.front_end.core import FrontEnd
from kyberbench.common.kem.front_end.layout import Layout
from kyberbench.common.kem.front_end.writer import Writer
from kyberbench.common.streams.pipeline import register, select


class HalvesWriter(Writer):
    """A `Writer` for `Encoders`, which alternates between the halves of a compressed polynomial.

    For such a polynomial, `before_last` is the last word that the step writes in the low half.
    `arrives` is high in each cycle that takes a word.
    """

    def __init__(self, layout: Layout) -> None:
        self._distances = [1, *map(half_words, compressed_widths(layout.scheme))]
        self.arrives = Signal()
        super().__init__(layout)

    def _address(self, m: Module, arrives: Any) -> Signal:
        step = self.control.step
        address, following = (Signal.like(step.first, reset_less=True) for _ in range(2))
        is_last = Signal(reset_less=True)
        distance = select(step.width, list(map(Const, self._distances)))
        with m.If(~self.control.active):
            m.d.sync += [address.eq(step.first), following.eq(step.first + distance), is_last.eq(0)]
        with m.Elif(arrives):
            m.d.sync += [
                address.eq(following),
                following.eq(address + Mux(step.width.any(), 1, 2)),
                is_last.eq(address == step.before_last),
            ]
        m.d.comb += [self.arrives.eq(arrives), self.control.finish.eq(arrives & is_last)]
        return address


def hash_behind_writer(m: Module, front_end: FrontEnd) -> None:
    """Keeps the hasher below the first word that the writer has yet to write.

    So a hash need not wait for the end of its message. It must start after the writer has reached
    that message, which the writer's next steps must write in order.

    G and H follow the host and the encoders. SHAKE256 follows a digest, except in decapsulation,
    where the noise's seed lies just below a key that is written later.
    """
    writer, hasher = front_end.writer, front_end.hasher
    step, function = writer.control.step, hasher.control.step.function
    unwritten, is_high = Signal.like(step.first, reset_less=True), Signal(reset_less=True)
    m.d.sync += is_high.eq(writer.control.active & (is_high ^ writer.encoder.valid))
    with m.If(~writer.control.active):
        m.d.sync += unwritten.eq(step.first)
    with m.Elif(writer.arrives & (is_high | ~step.width.any())):
        m.d.sync += unwritten.eq(unwritten + 1)

    decapsulates = register(m, front_end.decapsulates, name="decapsulates")
    follows = Mux(step.digest, (function == J) & ~decapsulates, (function == G) | (function == H))
    # The hasher may take another word before it yields, and has no address before its step starts.
    is_close = ((unwritten - hasher.store.addr)[1 : len(unwritten)] == 0) | ~hasher.control.active
    m.d.sync += hasher.yields.eq(follows & is_close)
