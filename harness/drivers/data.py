"""The data that a driver moves, but never sees."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NoReturn

# Every bit of a command has a place in one long number: 0 and 1 are those constants, then come
# the command's inputs, and then each value that is read from the core.
ZERO, FIRST_INPUT = 0, 2


@dataclass(frozen=True, eq=False, repr=False)
class Data:
    """Stands for bits that exist only once the command runs. The first byte is the lowest.

    Like `bytes`, it has a length in bytes, can be sliced by bytes, and joins others with `+`.
    """

    places: tuple[int, ...]

    @classmethod
    def constant(cls, value: int, width: int) -> "Data":
        if not 0 <= value < 1 << width:
            raise ValueError(f"{value} does not fit in {width} bits")
        return cls(tuple(value >> bit & 1 for bit in range(width)))

    @property
    def width(self) -> int:
        return len(self.places)

    def bits(self, first: int, count: int = 1) -> "Data":
        if not 0 <= first <= first + count <= self.width:
            raise ValueError(f"{self!r} has no bits {first} to {first + count - 1}")
        return Data(self.places[first : first + count])

    def padded(self, width: int) -> "Data":
        """With zeros above it."""
        if width < self.width:
            raise ValueError(f"{self!r} does not fit in {width} bits")
        return Data(self.places + (ZERO,) * (width - self.width))

    def words(self, width: int) -> list["Data"]:
        """Pieces of `width` bits, the lowest first. The last is padded."""
        starts = range(0, self.width, width)
        return [Data(self.places[start : start + width]).padded(width) for start in starts]

    def __len__(self) -> int:
        if self.width % 8:
            raise ValueError(f"{self!r} is not whole bytes: use `width` and `bits`")
        return self.width // 8

    def __getitem__(self, index: int | slice) -> "Data":
        chosen = range(len(self))[index]
        numbers = [chosen] if isinstance(chosen, int) else chosen
        return join(Data(self.places[8 * number : 8 * number + 8]) for number in numbers)

    def __add__(self, other: "Data") -> "Data":
        return join([self, other])

    def __repr__(self) -> str:
        return f"data of {self.width} bits"

    def _refuse_to_compute(self, *_: object) -> NoReturn:
        raise TypeError(
            "a driver can move data, but can't look at it or compute with it;"
            " to wait for the core, use `wait`, `wait_done`, `poll` or `poll_done`"
        )

    __bool__ = __int__ = __index__ = __bytes__ = __eq__ = __lt__ = __gt__ = _refuse_to_compute
    __and__ = __or__ = __xor__ = __lshift__ = __rshift__ = __sub__ = __mul__ = _refuse_to_compute


def join(parts: Iterable[Data]) -> Data:
    """The first part is the lowest."""
    places: list[int] = []
    for part in parts:
        if not isinstance(part, Data):
            raise TypeError(f"only Data can be joined, not {type(part).__name__}")
        places += part.places
    return Data(tuple(places))
