"""The ideas of keccak-bound that can be turned off one by one, to measure what each is worth."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from kyberbench.common.arith.basecase import Product
from kyberbench.common.arith.radix4 import RADIX4
from kyberbench.common.keccak.counting import CountingSponge


@dataclass(frozen=True)
class Ideas:
    """The defaults give the design itself.

    - `sponge` builds the sponge.
    - `product` is the kind of every multiplier.
    - `overlaps_hashing`: hash ek as it arrives, sample A during decryption, and hash c last.
    - `chains_steps`: a product reads an NTT's result while that is still being written.
    """

    sponge: Callable[[], Any] = CountingSponge
    product: Product = RADIX4
    overlaps_hashing: bool = True
    chains_steps: bool = True


ALL_IDEAS = Ideas()
