import random

import pytest

from kyberbench.common.masking.trivium import SEED_WORDS, WARM_UP_STEPS, Trivium


def keystream(key, initial_value, bits):
    """The specification, a bit at a time, with the bits that it discards. s[1] is its s1."""

    def loaded(value, length):
        return [value >> n & 1 for n in range(80)] + [0] * (length - 80)

    s = [None, *loaded(key, 93), *loaded(initial_value, 84), *[0] * 108, 1, 1, 1]
    for _ in range(bits):
        t1, t2, t3 = s[66] ^ s[93], s[162] ^ s[177], s[243] ^ s[288]
        yield t1 ^ t2 ^ t3
        t1 ^= s[91] & s[92] ^ s[171]
        t2 ^= s[175] & s[176] ^ s[264]
        t3 ^= s[286] & s[287] ^ s[69]
        s = [None, t3, *s[1:93], t1, *s[94:177], t2, *s[178:288]]


def test_the_model_gives_the_estream_answer_for_a_zero_key():
    bits = list(keystream(0, 0, WARM_UP_STEPS + 64))[WARM_UP_STEPS:]
    stream = sum(bit << n for n, bit in enumerate(bits)).to_bytes(8, "little")
    assert stream.hex() == "fbe0bf265859051b"


@pytest.mark.parametrize("width", [8, 66, 100])
def test_it_is_trivium_at_any_width_and_after_each_seed(simulate, width):
    cipher, rng = Trivium(width), random.Random(width)

    async def bench(ctx):
        for _ in range(2):
            seed, words = rng.getrandbits(160), cipher.warm_up + 3
            for n in range(SEED_WORDS):
                ctx.set(cipher.loads, 1 << n)
                ctx.set(cipher.entropy, seed >> 64 * n & 2**64 - 1)
                await ctx.tick()
            ctx.set(cipher.loads, 0)
            found = ""
            while len(found) < words * width:
                ctx.set(cipher.advance, advances := rng.getrandbits(1))
                await ctx.tick()
                found += f"{ctx.get(cipher.bits):0{width}b}" * advances
            assert found == "".join(map(str, keystream(seed % 2**80, seed >> 80, len(found))))

    simulate(cipher, bench)
