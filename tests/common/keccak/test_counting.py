import hashlib
import random
from itertools import count

from kyberbench.common.keccak.counting import CountingSponge
from kyberbench.common.keccak.functions import UNBOUNDED, Function
from kyberbench.common.params import N, Q

BLOCK_BYTES = 168


def candidates(data):
    number = int.from_bytes(data, "little")
    return [number >> 12 * n & 0xFFF for n in range(len(data) * 8 // 12)]


def seed_with(below_q, sure):
    """A seed with that many candidates below q, and below q - 1, in three blocks."""
    for number in count():
        seed = number.to_bytes(7, "little")
        values = candidates(hashlib.shake_128(seed).digest(3 * BLOCK_BYTES))
        if (sum(x < Q for x in values), sum(x < Q - 1 for x in values)) == (below_q, sure):
            return seed


def test_the_output_ends_with_the_block_that_is_sure_to_suffice_or_at_a_stop(simulate):
    sponge, rng = CountingSponge(), random.Random(0)
    # For each seed, the words that are taken before `stop`, and whether more are on offer then.
    cases = [((N, N), 63, False), ((N - 1, N - 1), 84, False), ((N, N - 1), 63, True)]
    cases += [((275, 275), 58, True), ((275, 275), 62, True), ((N, N), 63, False)]
    seeds = [seed_with(*counts) for counts, *_ in cases]

    async def send(ctx):
        for seed in seeds:
            word = {"data": int.from_bytes(seed, "little"), "last": 1, "length": len(seed)}
            ctx.set(sponge.i.payload, word | {"function": Function.SHAKE128, "squeeze": UNBOUNDED})
            ctx.set(sponge.i.valid, 1)
            await ctx.tick().until(sponge.i.ready)
        ctx.set(sponge.i.valid, 0)

    async def receive(ctx):
        for seed, (_, words, has_more) in zip(seeds, cases, strict=True):
            output = b""
            for _ in range(1000):
                ctx.set(sponge.o.ready, ready := rng.random() < 0.7)
                *_, valid, word = await ctx.tick().sample(sponge.o.valid, sponge.o.payload)
                output += word.to_bytes(8, "little") * (valid and ready)
                if len(output) == 8 * words:
                    break
            assert output == hashlib.shake_128(seed).digest(8 * words)
            ctx.set(sponge.o.ready, 0)
            await ctx.tick().repeat(60)
            assert ctx.get(sponge.o.valid) == has_more
            ctx.set(sponge.stop, 1)
            await ctx.tick()
            ctx.set(sponge.stop, 0)

    simulate(sponge, receive, send)
