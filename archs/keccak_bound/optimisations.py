"""The optimisations of keccak-bound, which can be turned off one by one to measure each."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from kyberbench.archs.keccak_bound.multiplier import transform
from kyberbench.common.arith.basecase import Product
from kyberbench.common.arith.radix4 import RADIX4
from kyberbench.common.keccak.counting import CountingSponge
from kyberbench.common.sampling.wide import WideSampler


@dataclass(frozen=True)
class Optimisations:
    """The defaults give the design itself.

    - `sponge` builds a sponge, and `uniform` the sampler of its matrix entries.
    - `product` is the kind of every multiplier.
    - `transform` builds the transform, from a product and a number of segments.
    - `overlaps_hashing`: hashes run beside the arithmetic, and read a message as it is written.
    - `chains_steps`: an NTT reads noise, and a product an NTT's result, while that is still being
      written.
    """

    sponge: type[Any] = CountingSponge
    uniform: Callable[[], Any] = WideSampler
    product: Product = RADIX4
    transform: Callable[[Product, int], Any] = transform
    overlaps_hashing: bool = True
    chains_steps: bool = True


ALL_OPTIMISATIONS = Optimisations()
