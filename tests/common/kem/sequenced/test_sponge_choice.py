import pytest
from amaranth.hdl import Fragment

from kyberbench.common.keccak.buffered import BufferedSponge
from kyberbench.common.keccak.counting import CountingSponge
from kyberbench.common.keccak.decoupled import DecoupledSponge
from kyberbench.common.params import SCHEMES
from kyberbench.harness.designs.registry import find_design


@pytest.mark.end_to_end
@pytest.mark.parametrize(
    ("design", "sponge"),
    [
        ("serial-bram-1", DecoupledSponge),
        ("serial-bram-4", DecoupledSponge),
        ("serial-bram-16", CountingSponge),
        ("butterfly-2x2", CountingSponge),
        ("scalable-8", BufferedSponge),
    ],
)
def test_each_sequenced_kem_gets_the_sponge_that_the_docs_give_it(design, sponge):
    kem = Fragment.get(find_design(design).kem(SCHEMES["ml-kem-768"]), platform=None)
    assert type(kem.find_subfragment("sponge").origins[0]) is sponge
