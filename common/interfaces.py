"""The ports that the harness drives: one for KEM cores, two for multipliers."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from amaranth.hdl import Signal
from amaranth.lib import data, enum, stream, wiring
from amaranth.lib.wiring import In, Out

from kyberbench.common.params import (
    COEFF_BITS,
    ENTROPY_BITS,
    PARAMETER_SET_BITS,
    WORD_BITS,
    N,
    Q,
    Scheme,
)

__all__ = [
    "Command",
    "Convention",
    "InPlaceMultiplier",
    "KemCore",
    "Operation",
    "Status",
    "StreamingMultiplier",
]


class Command(enum.Enum, shape=2):
    KEYGEN = 0
    ENCAPS = 1
    DECAPS = 2
    DECAPS_RESIDENT = 3


class Status(enum.Enum, shape=2):
    OK = 0
    BAD_KEY = 1
    NO_KEY = 2


class ParameterSetStatus(enum.Enum):
    """The one further status of a core with the port `level`."""

    BAD_LEVEL = 3


class Operation(enum.Enum, shape=2):
    NTT = 0
    INTT = 1
    PWM = 2


ACTIVITY = data.StructLayout({"keccak": 1, "sampler": 1, "multiplier": 1})


def coefficients(lanes: int) -> data.ArrayLayout:
    """A word of `lanes` coefficients, lane 0 in the low bits."""
    return data.ArrayLayout(COEFF_BITS, lanes)


class KemCore(wiring.Component):
    """A whole KEM for one scheme, behind the four streams that docs/ports.md describes.

    For `ML_KEM_ANY` it also has the input `level`, and with `has_entropy` the input `entropy`.
    `has_entropy_taken` then adds the output `entropy_taken`, high in each cycle in which the core
    takes that word. Without it, the core takes a word in every cycle.

    `activity` is not a port. A core drives its bits high while that part works, and the
    simulation reads them for the profile. Nor is `step`, which a core may set to a signal whose
    values `step_names` describes, so that a leakage test can say what the core was doing.

    A KEM that is only wiring around a core for several schemes sets `shared_core` to that core.
    The targets then synthesise it once, and every scheme's row has its area.

    `commands` and `lacks` declare what the core does not do, as docs/verification.md describes.
    """

    commands: Collection[str] = ("keygen", "encaps", "decaps")
    lacks: Collection[str] = ()
    shared_core: wiring.Component | None = None
    has_entropy = False
    has_entropy_taken = False
    step: Any = None
    step_names: Sequence[str] = ()

    def __init__(self, scheme: Scheme) -> None:
        if self.has_entropy_taken and not self.has_entropy:
            raise ValueError("a core with `has_entropy_taken` must set `has_entropy` too")
        self.scheme = scheme
        self.activity = Signal(ACTIVITY)
        has_choice = scheme and scheme.has_several_parameter_sets
        super().__init__(
            {
                "cmd": In(stream.Signature(Command)),
                "i": In(stream.Signature(WORD_BITS)),
                "o": Out(stream.Signature(WORD_BITS)),
                "status": Out(stream.Signature(Status)),
                **({"level": In(PARAMETER_SET_BITS)} if has_choice else {}),
                **({"entropy": In(ENTROPY_BITS)} if self.has_entropy else {}),
                **({"entropy_taken": Out(1)} if self.has_entropy_taken else {}),
            }
        )


NATURAL_ORDER = tuple(range(N))


@dataclass(frozen=True)
class Convention:
    """How a multiplier's data differs from FIPS 203's.

    Position `p` at a port is lane `p % lanes` of word `p // lanes`. It carries coefficient
    `order[p]` of a plain polynomial, or `ntt_order[p]` of a transformed one. An operation's
    result is the standard's times `factors[operation]` (1 if absent), fully reduced modulo q.
    """

    lanes: int
    order: tuple[int, ...] = NATURAL_ORDER
    ntt_order: tuple[int, ...] = NATURAL_ORDER
    factors: Mapping[Operation, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.lanes < 1 or N % self.lanes:
            raise ValueError(f"lanes must be a power of two up to {N}, not {self.lanes}")
        for name in ("order", "ntt_order"):
            object.__setattr__(self, name, tuple(getattr(self, name)))
            if tuple(sorted(getattr(self, name))) != NATURAL_ORDER:
                raise ValueError(f"{name} must list each of 0..{N - 1} once")
        for operation, factor in self.factors.items():
            if not isinstance(operation, Operation):
                raise ValueError(f"factors are keyed by Operation, not by {operation!r}")
            if factor % Q == 0:
                raise ValueError(f"the factor of {operation.name} must not be a multiple of {Q}")

    @property
    def words(self) -> int:
        return N // self.lanes

    def factor(self, operation: Operation) -> int:
        return self.factors.get(operation, 1) % Q


class InPlaceMultiplier(wiring.Component):
    """Holds two polynomials, in slots 0 and 1, and works on them where they are.

    docs/ports.md gives the rules of its ports, and what `background_io` allows.
    `expected_cycles` only helps a KEM to order its work; no result or figure depends on it.
    """

    expected_cycles: Mapping[Operation, int] = dict.fromkeys(Operation, N)
    lacks: Collection[str] = ()

    def __init__(
        self, convention: Convention, *, read_latency: int, background_io: bool = False
    ) -> None:
        if read_latency < 1:
            raise ValueError(f"read_latency must be at least 1, not {read_latency}")
        self.convention = convention
        self.read_latency = read_latency
        self.background_io = background_io
        word, address = coefficients(convention.lanes), range(convention.words)
        super().__init__(
            {
                "start": In(1),
                "op": In(Operation),
                "slot": In(1),
                "done": Out(1),
                "load_en": In(1),
                "load_slot": In(1),
                "load_addr": In(address),
                "load_data": In(word),
                "read_en": In(1),
                "read_slot": In(1),
                "read_addr": In(address),
                "read_data": Out(word),
            }
        )


class StreamingMultiplier(wiring.Component):
    """Transforms and multiplies polynomials as they pass, keeping their sequence.

    The data of `transform_i` is laid out by `convention`, and that of `pointwise_i` by
    `pointwise.ntt_order`. docs/ports.md gives the rules of its ports.
    """

    lacks: Collection[str] = ()

    def __init__(self, convention: Convention, *, pointwise: Convention | None = None) -> None:
        self.convention = convention
        self.pointwise = pointwise or convention
        word, operand = coefficients(convention.lanes), coefficients(self.pointwise.lanes)
        super().__init__(
            {
                "transform_i": In(stream.Signature(data.StructLayout({"a": word, "inverse": 1}))),
                "transform_o": Out(stream.Signature(word, always_ready=True)),
                "pointwise_i": In(
                    stream.Signature(data.StructLayout({"a": operand, "b": operand}))
                ),
                "pointwise_o": Out(stream.Signature(operand, always_ready=True)),
            }
        )


Multiplier = InPlaceMultiplier | StreamingMultiplier
