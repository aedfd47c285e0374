"""The IP block's operations, and the data that each takes and gives."""

from amaranth.lib import enum

from kyberbench.common.interfaces import Command
from kyberbench.common.params import COEFF_BITS, SEED_BYTES, Scheme, poly_bytes


class Operation(enum.Enum, shape=3):
    """The first four are the core's commands. The others are its keygen, with less output."""

    KEYGEN = 0
    ENCAPS = 1
    DECAPS = 2
    DECAPS_RESIDENT = 3
    KEYGEN_EK = 4
    LOAD_SEED = 5

    @property
    def command(self) -> Command:
        return Command[self.name] if self.name in Command.__members__ else Command.KEYGEN


class Result(enum.Enum, shape=3):
    """The first three are the core's statuses."""

    OK = 0
    BAD_KEY = 1
    NO_KEY = 2
    BAD_LEVEL = 3
    BAD_LENGTH = 4
    BAD_OPERATION = 5
    WIPED = 6


def inputs(operation: Operation, scheme: Scheme) -> dict[str, int]:
    """The name and the bytes of each value that the operation takes, in order."""
    return {
        Command.KEYGEN: {"d": SEED_BYTES, "z": SEED_BYTES},
        Command.ENCAPS: {"m": SEED_BYTES, "ek": scheme.ek_bytes},
        Command.DECAPS: {"dk": scheme.dk_bytes, "c": scheme.ct_bytes},
        Command.DECAPS_RESIDENT: {"c": scheme.ct_bytes},
    }[operation.command]


def outputs(operation: Operation, scheme: Scheme) -> dict[str, int]:
    return {
        Operation.KEYGEN: {"dk": scheme.dk_bytes},
        Operation.ENCAPS: {"c": scheme.ct_bytes, "K": SEED_BYTES},
        Operation.KEYGEN_EK: {"ek": scheme.ek_bytes},
        Operation.LOAD_SEED: {},
    }.get(operation, {"K": SEED_BYTES})


def withheld_bytes(operation: Operation, scheme: Scheme) -> int:
    """How much of the core's output comes before the first value that leaves."""
    before_ek = scheme.k * poly_bytes(COEFF_BITS)
    return {Operation.KEYGEN_EK: before_ek, Operation.LOAD_SEED: scheme.dk_bytes}.get(operation, 0)
