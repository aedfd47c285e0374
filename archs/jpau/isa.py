"""The main unit's instructions. Each has three operands x, y and z: a register plus an offset."""

from amaranth.hdl import signed
from amaranth.lib import data, enum

from kyberbench.archs.jpau.polynomials import Halves
from kyberbench.archs.jpau.rings import MAX_LAYERS, RINGS
from kyberbench.archs.jpau.units import Opcode
from kyberbench.common.keccak.functions import Function

REGISTERS = 64  # The first is always zero.
REGISTER_BITS = 32
MEMORY_BYTES = 1 << 15


class Kind(enum.Enum, shape=5):
    # result = x op y
    ADD = 0
    SUB = 1
    AND = 2
    OR = 3
    XOR = 4
    SHIFT_LEFT = 5
    SHIFT_RIGHT = 6
    CALL = 7  # result = the next address; go to z
    # Go to z if x op y, unsigned.
    IF_EQUAL = 8
    IF_UNEQUAL = 9
    IF_LESS = 10
    IF_NOT_LESS = 11
    LOAD_BYTE = 12  # result = memory[x]
    STORE_BYTE = 13  # memory[x] = y
    SENSE = 14  # result = `Sense` number x
    RING = 15  # polynomials are of ring x, with 2^y elements
    FUNCTION = 16
    TRANSFER = 17
    ACCEPT = 18  # wait for a command
    REPORT = 19  # give the status x
    LOAD_WORD = 20  # result = the four bytes at x, which is a multiple of four
    LOWEST_BIT = 21  # result = the number of the lowest bit that is set in x


class Sense(enum.Enum, shape=4):
    SCHEME = 0
    OPERATION = 1
    MESSAGE_BYTES = 2
    SIGNATURE_BYTES = 3
    FLAG = 4  # whether a check or comparison has failed since the flag was last read
    NORM = 5  # the sum of squares since it was last read, saturated
    FALCON_END = 6  # the address after the last Falcon signature
    # These two wait for nothing.
    FUNCTION_RUNS = 8
    TRANSFER_RUNS = 9


class Source(enum.Enum, shape=3):
    MEMORY = 0
    HOST = 1
    SPONGE = 2
    POLYNOMIAL = 3
    ZERO = 4


class Sink(enum.Enum, shape=3):
    MEMORY = 0
    HOST = 1
    SPONGE = 2
    POLYNOMIAL = 3
    COMPARISON = 4


# A transfer moves z bytes from address x to address y. For a polynomial, x or y is its slot and z
# is its format. `ends` closes the sponge's message, or its output.
#
# Functions go on beside a polynomial's transfer in the `background`, so the program must keep them
# off its slot until it has ended. One that fills a slot doesn't wait for earlier functions either.
# One that reads a slot waits only until they have read their rows. It then follows their writes,
# so its polynomial must have more rows than the pipeline has stages.
TRANSFER = data.StructLayout(
    {"source": Source, "sink": Sink, "hash": Function, "ends": 1, "background": 1}
)

# With `constant`, y is a value and not a slot; `reversed` then makes it the first operand. A COMP
# with `raises` sets the flag if the comparison is true for any element.
FUNCTION = data.StructLayout(
    {
        "opcode": Opcode,
        "halves": Halves,
        **dict.fromkeys(
            ["constant", "reversed", "plain", "upper", "accumulates", "gammas", "raises"], 1
        ),
    }
)

RING = data.StructLayout({"number": range(len(RINGS)), "layers": range(MAX_LAYERS + 1)})

OFFSET_BITS = {"x": 16, "y": 28, "z": 16}
INSTRUCTION = data.StructLayout(
    {
        "kind": Kind,
        "detail": data.UnionLayout(
            {"result": range(REGISTERS), "function": FUNCTION, "transfer": TRANSFER}
        ),
        **{
            name: data.StructLayout({"register": range(REGISTERS), "offset": signed(bits)})
            for name, bits in OFFSET_BITS.items()
        },
    }
)


def request(function: data.Layout) -> data.StructLayout:
    """The layout of a request from the main unit to the polynomial control or the mover."""
    address = range(MEMORY_BYTES)
    return data.StructLayout({"function": function, "x": address, "y": 24, "z": address})
