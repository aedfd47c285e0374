import numpy as np
import pytest

from kyberbench.archs.jpau.allocation import DefUse, allocate
from kyberbench.archs.jpau.assembler import Assembler
from kyberbench.archs.jpau.isa import Kind
from kyberbench.archs.jpau.polynomial_control import INTT_ORDER, NTT_ORDER
from kyberbench.archs.jpau.programs.ml_dsa.rounding import division, gamma2
from kyberbench.common.signatures import ML_DSA, ML_DSA_Q


@pytest.mark.parametrize("scheme", ML_DSA[:2], ids=lambda scheme: scheme.name)
def test_the_division_gives_the_high_bits_of_every_residue(scheme):
    r, alpha, by = np.arange(ML_DSA_Q), 2 * gamma2(scheme), division(scheme)
    low = r % alpha - alpha * (r % alpha > alpha // 2)
    high = ((r + by.bias) >> by.before) * by.factor % 2**24 >> by.after
    assert (high * (high < scheme.high_values) == (r - low) // alpha % scheme.high_values).all()


def test_a_variable_keeps_its_register_round_a_loop():
    program = [DefUse([], 1, [1]), DefUse([1], 2, [2]), DefUse([2], 3, [3]), DefUse([3], None, [1])]
    assert allocate(program, 3) == {0: 0, 1: 1, 2: 2, 3: 2}
    with pytest.raises(ValueError, match="needs 3 registers of 2"):
        allocate(program, 2)


def test_what_would_assemble_to_something_else_is_refused():
    assembler = Assembler()
    with pytest.raises(TypeError, match="only when the program runs"):
        bool(assembler.variable(1) == 1)
    with pytest.raises(ValueError, match="too large for the offset of x"):
        assembler.emit(Kind.ADD, 1 << 15)


@pytest.mark.parametrize(
    ("order", "needs"),
    [
        (NTT_ORDER, lambda row: (row // 2, row // 2 + 8)),
        (INTT_ORDER, lambda row: (2 * row % 16, 2 * row % 16 + 1)),
    ],
    ids=["ntt", "intt"],
)
def test_no_row_stands_more_than_four_places_after_one_that_needs_it(order, needs):
    assert sorted(order) == list(range(16)) and (order[0], order[-1]) == (0, 15)
    assert (
        max(order.index(each) - place for place, row in enumerate(order) for each in needs(row))
        == 4
    )
