"""The multiplier that carries a rare fault to the gate."""

from amaranth.hdl import Cat, Module, Mux, Signal, signed
from amaranth.lib.data import ArrayLayout, StructLayout
from amaranth.lib.memory import Memory

from kyberbench.common.arith.twiddles import gamma, inverse_twiddle, twiddle
from kyberbench.common.interfaces import Convention, StreamingMultiplier
from kyberbench.common.params import N, Q
from kyberbench.harness.verify.batch_arithmetic import LAYERS
from tests.strength.rare_faults import INTT, NTT, PAIRS, PWM, RIGHT

STATE_BITS = 20
ROW = StructLayout({"low": 7, "high": 7, "w": 12, "layer": 3})
BUTTERFLIES = len(LAYERS) * PAIRS // 2


class Core(StreamingMultiplier):
    """Loads, transforms and emits in turn, with one datapath for each operation."""

    def __init__(self, *faulty):
        self.paths = RIGHT | {path.operation: path for path in faulty}
        super().__init__(Convention(2, factors={op: p.factor for op, p in self.paths.items()}))

    def rows(self, operation):
        root, path = twiddle if operation is NTT else inverse_twiddle, self.paths[operation]
        rows = [
            {"low": low, "high": low + (1 << layer - 1), "layer": layer}
            | {"w": root(layer, 2 * low) * path.constants % Q}
            for layer in (LAYERS[::-1] if operation is NTT else LAYERS)
            for low in range(PAIRS)
            if not low >> layer - 1 & 1
        ]
        return rows + [{}] * (512 - BUTTERFLIES)

    def elaborate(self, platform):
        m, i, o = Module(), self.transform_i, self.transform_o
        word = ArrayLayout(signed(STATE_BITS), 2)
        m.submodules.state = state = Memory(shape=word, depth=PAIRS, init=[])
        m.submodules.plan = plan = Memory(
            shape=ROW, depth=1024, init=self.rows(NTT) + self.rows(INTT)
        )
        row, low, high = (each.read_port(domain="comb") for each in (plan, state, state))
        new_low, new_high = state.write_port(), state.write_port()
        count, is_inverse = Signal(range(N + BUTTERFLIES)), Signal()
        loads, emits = count < PAIRS, count >= PAIRS + BUTTERFLIES
        place = Mux(loads, count, Mux(emits, count - PAIRS - BUTTERFLIES, row.data.low))
        m.d.comb += [
            row.addr.eq(Cat((count - PAIRS)[:9], is_inverse)),
            *(port.addr.eq(place) for port in (low, new_low)),
            *(port.addr.eq(row.data.high) for port in (high, new_high)),
            new_low.en.eq(~emits),
            new_high.en.eq(~emits & ~loads),
            i.ready.eq(loads),
            o.valid.eq(emits),
        ]
        with m.If(i.valid | ~loads):
            m.d.sync += count.eq(Mux(count == N + BUTTERFLIES - 1, 0, count + 1))
        with m.If(loads):
            m.d.sync += is_inverse.eq(i.payload.inverse)
        for lane in range(2):
            ends = low.data[lane], high.data[lane], row.data.w, row.data.layer
            there, back = (self.paths[op].step(*ends) for op in (NTT, INTT))
            results = [self.paths[op].finish(ends[0]) for op in (INTT, NTT)]
            m.d.comb += [
                new_low.data[lane].eq(
                    Mux(loads, i.payload.a[lane], Mux(is_inverse, back[0], there[0]))
                ),
                new_high.data[lane].eq(Mux(is_inverse, back[1], there[1])),
                o.payload[lane].eq(Mux(is_inverse, *results)),
            ]
        self.multiply(m)
        return m

    def multiply(self, m):
        i, o, path = self.pointwise_i, self.pointwise_o, self.paths[PWM]
        gammas = [gamma(pair) * path.constants % Q for pair in range(PAIRS)]
        m.submodules.gammas = table = Memory(shape=12, depth=PAIRS, init=gammas)
        root = table.read_port(domain="comb")
        m.d.comb += i.ready.eq(1)
        m.d.sync += [root.addr.eq(root.addr + i.valid), o.valid.eq(i.valid)]
        for lane, value in enumerate(path.step(*i.payload.a, *i.payload.b, root.data)):
            m.d.sync += o.payload[lane].eq(value)
