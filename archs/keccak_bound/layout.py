"""The store's memory map."""

from dataclasses import replace

from kyberbench.common.kem.front_end.layout import Layout
from kyberbench.common.params import Scheme


class KeccakBoundLayout(Layout):
    """A map in which round 3, like ML-KEM, holds both final keys before it chooses one.

    The message and the derived key change places. A hash that follows the writer waits at a word
    just below the writer's, so no hashed region may lie just below one that is written after it.
    """

    def __init__(self, scheme: Scheme) -> None:
        super().__init__(scheme)
        message, derived_key = self.message, self.derived_key
        self.message = replace(message, base=derived_key.base)
        self.rejection = self.derived_key = replace(derived_key, base=message.base)
