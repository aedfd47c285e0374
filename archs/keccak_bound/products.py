"""The unit that multiplies a matrix by a vector, and the memories of both."""

from typing import Any

from amaranth.hdl import Assert, Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.archs.keccak_bound.memories import READ_LATENCY, fetch, port, ram
from kyberbench.archs.keccak_bound.multiplier import LANES, WORDS, pointwise
from kyberbench.common.arith.basecase import Product
from kyberbench.common.arith.modular import add_mod, reduce_once
from kyberbench.common.codec.packing import Unpacker
from kyberbench.common.control.passes import count_words
from kyberbench.common.control.sequencer import step_signature
from kyberbench.common.front_end import store
from kyberbench.common.front_end.layout import Layout
from kyberbench.common.interfaces import coefficients
from kyberbench.common.params import COEFF_BITS, WORD_BITS
from kyberbench.common.sampling.rejection import is_reduced
from kyberbench.common.streams.pipeline import delay, register

# Eight polynomials fill one block RAM.
MATRIX_SLOTS = 8
VECTOR_SLOTS = 4


def polynomial_port(slots: int) -> wiring.Signature:
    return port(slots * WORDS, LANES * COEFF_BITS)


class Products(wiring.Component):
    """Multiplies one polynomial by an entry of the vector in each step, in 64 cycles with no gap.

    Step fields:
    - `vector`: the entry of the vector.
    - `slot`: the matrix entry to multiply by. With `key`, the store's words from `first` instead.
    - `adds`: add the partial sum number `row`.
    - `ends`: this is the row's last product, so send the sum to `o`.

    Ports: `matrix`, `vector` and `sums` write to the unit's three memories, and `store` reads keys.
    `unreduced` reports a key's coefficient of q or more, which is reduced all the same.

    Latency: a word leaves `latency` cycles after it is counted, and its operands are read after
    `reads_at`.

    Limits: `store` must grant every request. `sums` may write only while no partial sum is being
    kept. A vector entry may still be arriving, if each word is written before it is read.
    """

    # Cycles from counting a word to its operands reaching the multiplier.
    _operands_at = 1 + store.READ_LATENCY + Unpacker.latency
    reads_at = _operands_at - READ_LATENCY

    def __init__(self, layout: Layout, product: Product) -> None:
        self._pointwise = pointwise(product)
        self.latency = self._operands_at + self._pointwise.latency + 1
        step = {
            **dict.fromkeys(["key", "adds", "ends"], 1),
            "first": range(layout.words),
            "slot": range(MATRIX_SLOTS),
            "vector": range(VECTOR_SLOTS),
            "row": range(VECTOR_SLOTS),
        }
        super().__init__(
            {
                "control": In(step_signature(data.StructLayout(step))),
                "store": Out(store.read_signature(layout.words)),
                "matrix": In(polynomial_port(MATRIX_SLOTS)),
                "vector": In(polynomial_port(VECTOR_SLOTS)),
                "sums": In(polynomial_port(VECTOR_SLOTS)),
                "o": Out(stream.Signature(coefficients(LANES), always_ready=True)),
                "unreduced": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.pointwise = multiplier = self._pointwise
        step, active = self.control.step, self.control.active
        index = count_words(m, self.control, WORDS, active)

        def later(flag: Any, cycles: int) -> Any:
            return delay(m, active & flag, cycles, name="flag", reset=True)

        def address(slot: Any, cycles: int) -> Any:
            return delay(m, Cat(index, slot), cycles, name="address")

        entry = fetch(m, "entry", address(step.slot, self.reads_at), self.matrix)
        factor_at, written_at = address(step.vector, self.reads_at), self.vector.addr
        factor = fetch(m, "factor", factor_at, self.vector)
        same_entry = self.vector.en & (factor_at[len(index) :] == written_at[len(index) :])
        overtakes = later(1, self.reads_at) & same_entry & (factor_at >= written_at)
        m.d.sync += Assert(~overtakes, "a product reads the vector behind the NTT that writes it")
        key, is_key = self._key(m, index), later(step.key, self._operands_at)
        m.d.sync += self.unreduced.eq(is_key & ~Cat(map(is_reduced, key)).all())
        m.d.comb += [
            multiplier.i.valid.eq(later(1, self._operands_at)),
            multiplier.i.payload.a.eq(Mux(is_key, Cat(map(reduce_once, key)), entry)),
            multiplier.i.payload.b.eq(factor),
        ]

        keep = polynomial_port(VECTOR_SLOTS).create()
        row_at = address(step.row, self.latency - 1 - READ_LATENCY)
        stored = ram(m, "sums", row_at, keep, self.sums)
        so_far = Signal(coefficients(LANES), reset_less=True)
        m.d.sync += so_far.eq(Mux(later(step.adds, self.latency - 2), stored, 0))
        total = register(m, Cat(map(add_mod, multiplier.o.payload, so_far)), name="total")
        m.d.comb += [
            keep.en.eq(later(~step.ends, self.latency)),
            keep.addr.eq(delay(m, row_at, 1 + READ_LATENCY, name="address")),
            keep.data.eq(total),
            self.o.valid.eq(later(step.ends, self.latency)),
            self.o.payload.eq(total),
        ]
        return m

    def _key(self, m: Module, index: Any) -> list[Any]:
        """Unpacks a key polynomial from the store, reading three words in every four cycles."""
        step, reads = self.control.step, self.control.active & self.control.step.key
        period = WORD_BITS // (WORD_BITS - LANES * COEFF_BITS)
        m.d.sync += self.store.request.eq(reads & (index % period != period - 1))
        m.d.sync += Assert(self.store.granted | ~self.store.request, "a key is read with no stall")
        with m.If(self.control.started):
            m.d.sync += self.store.addr.eq(step.first)
        with m.Elif(self.store.request):
            m.d.sync += self.store.addr.eq(self.store.addr + 1)

        m.submodules.unpacker = unpacker = Unpacker([LANES * COEFF_BITS])
        m.d.comb += [
            unpacker.take.eq(delay(m, reads, 1 + store.READ_LATENCY, reset=True)),
            unpacker.i.valid.eq(1),
            unpacker.i.payload.eq(self.store.data),
        ]
        return list(coefficients(LANES)(unpacker.o.payload))
