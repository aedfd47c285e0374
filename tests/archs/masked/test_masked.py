import numpy as np
import pytest

from kyberbench.archs.masked.compressor import FRACTION_BITS, GUARD_BITS, HALF_BITS, fraction
from kyberbench.archs.masked.instructions import Unit
from kyberbench.archs.masked.program import MaskedProgram
from kyberbench.common.interfaces import Command
from kyberbench.common.kem.front_end.layout import Layout
from kyberbench.common.kem.microcoded.instructions import Sink, Source
from kyberbench.common.params import SCHEMES, Q


@pytest.mark.parametrize("bits", [1, 4, 5, 10, 11])
def test_the_fractions_of_any_two_shares_add_up_to_compress(bits):
    parts = (divmod(share, 1 << HALF_BITS) for share in range(Q))
    scaled = np.array([fraction(1, high) + fraction(0, low) >> GUARD_BITS for high, low in parts])
    total = scaled[:, None] + scaled + (1 << FRACTION_BITS - 1 - bits)
    x = (np.arange(Q)[:, None] + np.arange(Q)) % Q
    assert np.array_equal(
        (total >> FRACTION_BITS - bits) % 2**bits, ((x << bits) + Q // 2) // Q % 2**bits
    )


@pytest.mark.parametrize("scheme", SCHEMES.values(), ids=SCHEMES)
def test_a_resident_decapsulation_joins_only_public_data_and_then_k(scheme):
    at = Layout(scheme)
    program = MaskedProgram(scheme, Command.DECAPS_RESIDENT).instructions
    *earlier, last = (each for each in program if each.others.get("joins"))
    assert (last.sink, last.address) == (
        Sink.HOST,
        (at.key if scheme.fips else at.derived_key).base,
    )
    public = [*at.c, at.rho, *[at.c_hash] * (not scheme.fips)]
    assert [each.address for each in earlier] == [region.base for region in public]


@pytest.mark.parametrize("command", [Command.KEYGEN, Command.DECAPS])
def test_s_is_split_and_then_erased_from_the_stores(command):
    scheme = SCHEMES["ml-kem-768"]
    program = MaskedProgram(scheme, command).instructions
    for s in Layout(scheme).s:
        *_, split, erased = (
            each
            for each in program
            if each.length and each.address == s.base and each.source is not Source.IMMEDIATE
        )
        assert split.others["unit"] is Unit.KEY_LOADER
        assert (erased.source, erased.sink, erased.others) == (
            Source.STORE,
            Sink.STORE,
            {"joins": 1},
        )


@pytest.mark.parametrize("scheme", SCHEMES.values(), ids=SCHEMES)
@pytest.mark.parametrize("command", Command)
def test_the_instruction_that_waits_for_the_ciphers_uses_no_arithmetic(scheme, command):
    first = MaskedProgram(scheme, command).instructions[0]
    assert (first.source, first.sink) == (Source.HOST, Sink.STORE)
