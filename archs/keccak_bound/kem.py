"""The keccak-bound KEM.

          .-> sponge -> sampler -> matrix ------------.
          |                '-> operands -> transform -+-> vector -> products <-> sums
i -> store -- c, m ------------^   |        |    ^-------------------'  ^ |
      | ^ '-- s, t ----------------|--------|---------------------------' |
o <---' '--------- encoders <------+--------+-----------------------------'
"""

from functools import partial
from typing import Any

from amaranth.hdl import Module
from amaranth.lib import wiring

from kyberbench.archs.keccak_bound.datapath import Datapath
from kyberbench.archs.keccak_bound.layout import KeccakBoundLayout
from kyberbench.archs.keccak_bound.optimisations import ALL_OPTIMISATIONS, Optimisations
from kyberbench.archs.keccak_bound.program import KeccakBoundProgram
from kyberbench.archs.keccak_bound.writer import HalvesWriter, hash_behind_writer
from kyberbench.common.interfaces import KemCore
from kyberbench.common.kem.front_end.core import FrontEnd
from kyberbench.common.params import Scheme


class KeccakBoundKem(KemCore):
    def __init__(self, scheme: Scheme, optimisations: Optimisations = ALL_OPTIMISATIONS) -> None:
        self.optimisations = optimisations
        super().__init__(scheme)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        scheme, optimisations = self.scheme, self.optimisations
        datapath = Datapath(m, scheme, optimisations)
        front_end = FrontEnd(
            m,
            self,
            optimisations.sponge(),
            "block",
            layout=KeccakBoundLayout,
            writer=HalvesWriter,
            ports=datapath.key_readers,
            blanks_output=True,
        )
        front_end.run(datapath.units, partial(KeccakBoundProgram, optimisations=optimisations))
        self.resident_key = front_end.resident_key
        datapath.connect(front_end, self.activity)
        datapath.samplers[0].take_from(m, front_end.squeezed, front_end.stop)
        wiring.connect(m, datapath.encoded[0], front_end.writer.encoder)
        if optimisations.overlaps_hashing:
            hash_behind_writer(m, front_end)
        return m
