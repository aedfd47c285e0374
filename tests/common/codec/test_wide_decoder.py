import random

import pytest

from kyberbench.common.codec.decoder import PLAIN, UNIFORM, Decoder, noise
from kyberbench.common.codec.wide_decoder import WideDecoder
from kyberbench.common.params import N

FORMATS = [UNIFORM, noise(2), PLAIN]


def decode(simulate, decoder, pace):
    """The words of each format in turn. Input and `enable` pause, and surplus words are dropped."""
    source, rng, given = random.Random(0), random.Random(1), []

    async def tick(ctx):
        *_, ready, done, surplus, valid, word = await ctx.tick().sample(
            decoder.i.ready, decoder.done, decoder.surplus, decoder.o.valid, decoder.o.payload
        )
        given.extend(word if valid else ())
        return ready, done, surplus

    async def bench(ctx):
        for format in 0, 0, 1, 0, 2, 0:
            # A clear top bit makes a candidate valid, so that the input gets furthest ahead.
            mask = source.choice([-1, 0x7777_7777_7777_7777])
            words, done = [source.getrandbits(64) & mask for _ in range(100)], False
            ctx.set(decoder.format, format)
            ctx.set(decoder.enable, 0)
            await tick(ctx)
            while not done:
                ctx.set(decoder.enable, rng.random() < pace)
                ctx.set(decoder.i.valid, valid := bool(words) and rng.random() < pace)
                ctx.set(decoder.i.payload, words[0] if words else 0)
                ready, done, surplus = await tick(ctx)
                words = [] if surplus else words[valid and ready :]
        ctx.set(decoder.enable, 0)
        for _ in range(decoder.latency):
            await tick(ctx)

    simulate(decoder, bench)
    return given


@pytest.mark.parametrize("pace", [1, 0.9, 0.3])
def test_it_gives_what_a_plain_decoder_gives(simulate, pace):
    expected = decode(simulate, Decoder(4, FORMATS), pace)
    assert len(expected) == 6 * N
    assert decode(simulate, WideDecoder(4, FORMATS), pace) == expected
