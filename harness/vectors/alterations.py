"""Changes to a ciphertext that keep its message, for a key whose secret vector is zero.

Only such a change tests the comparison with the re-encrypted ciphertext. After any other, the two
differ nearly everywhere, and a core that compares a single word still rejects. With s = 0, the
message does not depend on c1, and each of its bits depends on one coefficient of c2 alone. So every
bit of c1 can be changed, where a usual key allows only the low bits of each coefficient.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from random import Random

from kyberbench.common.params import WORD_BITS, WORD_BYTES, N, Q, Scheme, poly_bytes

WIDEST_WORD = 256  # The bits that a core may compare at once, and still have each input tested.
COEFFICIENT_LANES = 4


class Alterations:
    """Chooses bits of the valid ciphertext `c`, by their number from bit 0 of its first byte."""

    def __init__(self, scheme: Scheme, c: bytes) -> None:
        self._scheme, self._number = scheme, int.from_bytes(c, "little")
        self._c1 = range(scheme.k * N * scheme.du)
        self._c2 = range(self._c1.stop, 8 * len(c))

    def flipped(self, bits: Iterable[int]) -> bytes:
        return self._flip(bits).to_bytes(self._scheme.ct_bytes, "little")

    def in_every_byte(self) -> list[int]:
        return self._one_in_each(_bits_of(byte, 1) for byte in range(self._scheme.ct_bytes))

    def in_every_word(self) -> list[int]:
        """Also in the end bytes of each polynomial, and in all of the end words of c1 and c2."""
        size, u_bytes = self._scheme.ct_bytes, poly_bytes(self._scheme.du)
        seam = len(self._c1) // 8
        ends = {*range(WORD_BYTES), *range(seam - WORD_BYTES, seam + WORD_BYTES)}
        ends |= {*range(size - WORD_BYTES, size)}
        ends |= {byte for start in range(u_bytes, seam, u_bytes) for byte in (start - 1, start)}
        words = [_bits_of(byte, WORD_BYTES) for byte in range(0, size, WORD_BYTES)]
        return sorted({*self._one_in_each([*words, *(_bits_of(b, 1) for b in sorted(ends))])})

    def cancelling(self) -> Iterator[tuple[int, ...]]:
        """Sets of bits whose differences cancel, if an XOR or a sum joins them in place of OR."""
        u_bits = N * self._scheme.du
        # A rising and a falling bit at one input cancel both in an XOR and in a sum of differences.
        for part, width in ((self._c1, self._scheme.du), (self._c2, self._scheme.dv)):
            for distance in sorted({*(1 << n for n in range(9)), width, 2 * width, 4 * width}):
                # Both are in one word of twice that width, in case each word is folded alone.
                starts = (
                    bit for bit in part[:-distance] if (bit - part.start) // distance % 2 == 0
                )
                yield self._first_opposite((bit, bit + distance) for bit in starts)
        yield self._first_opposite((bit, bit + u_bits) for bit in range(u_bits))
        yield self._first_opposite(zip(self._c1, self._c2, strict=False))
        # The top bits of two words or two coefficients overflow a sum of XORs.
        yield u_bits - 1, 2 * u_bits - 1
        # So many differing bytes wrap a count.
        for power in range(2, 10):
            yield tuple(self._c1[:: 8 if power > 6 else WORD_BITS][: 1 << power])

    def _flip(self, bits: Iterable[int]) -> int:
        return self._number ^ sum(1 << bit for bit in bits)

    def _keeps_message(self, *bits: int) -> bool:
        width = self._scheme.dv
        starts = {bit - (bit - self._c2.start) % width for bit in bits if bit in self._c2}
        return all(
            _message_bit(self._number >> start, width)
            == _message_bit(self._flip(bits) >> start, width)
            for start in starts
        )

    def _value(self, bit: int) -> int:
        return self._number >> bit & 1

    def _first_opposite(self, pairs: Iterable[tuple[int, int]]) -> tuple[int, int]:
        """Or the first pair at all, if c has no such pair whose bits differ."""
        kept = (pair for pair in pairs if self._keeps_message(*pair))
        first = next(kept)
        return next((p for p in kept if self._value(p[0]) != self._value(p[1])), first)

    def _comparator_inputs(self, bit: int) -> list[Hashable]:
        """The input that gets the bit, in each kind of comparator that a core may have."""
        in_c2 = bit in self._c2
        part, width = (self._c2, self._scheme.dv) if in_c2 else (self._c1, self._scheme.du)
        return [
            ("word", in_c2, bit % WORD_BITS),
            ("coefficients", in_c2, (bit - part.start) % (COEFFICIENT_LANES * width)),
            ("wide word", bit % WIDEST_WORD),
            ("direction", bit % WORD_BITS, self._value(bit)),
        ]

    def _one_in_each(self, spans: Iterable[range]) -> list[int]:
        """From each span, a bit that keeps the message, at the inputs least tested so far."""
        random, tested, chosen = Random(8), Counter[Hashable](), []

        def wear(bit: int) -> tuple[list[bool], int, float]:
            counts = [tested[each] for each in self._comparator_inputs(bit)]
            return [count > 0 for count in counts], sum(counts), random.random()

        for span in spans:
            chosen.append(min(filter(self._keeps_message, span), key=wear))
            tested.update(self._comparator_inputs(chosen[-1]))
        return chosen


def _bits_of(byte: int, count: int) -> range:
    return range(8 * byte, 8 * (byte + count))


def _message_bit(fields: int, width: int) -> int:
    """Compress_1 of Decompress_width of the lowest field."""
    coefficient = (fields % (1 << width) * Q + (1 << width - 1)) >> width
    return (2 * coefficient + Q // 2) // Q % 2
