"""The twin-sponge KEM: keccak-bound's datapath twice, each copy on half of every polynomial."""

from functools import partial
from typing import Any

from amaranth.hdl import Module
from amaranth.lib import wiring

from kyberbench.archs.keccak_bound.collector import Collector
from kyberbench.archs.keccak_bound.datapath import Datapath
from kyberbench.archs.keccak_bound.layout import KeccakBoundLayout
from kyberbench.archs.keccak_bound.optimisations import Optimisations
from kyberbench.archs.keccak_bound.program import KeccakBoundProgram
from kyberbench.archs.keccak_bound.steps import SECOND_HASHER
from kyberbench.archs.keccak_bound.writer import HalvesWriter, hash_behind_writer
from kyberbench.common.arith.basecase import DSP
from kyberbench.common.interfaces import Command, KemCore
from kyberbench.common.kem.front_end.core import FrontEnd
from kyberbench.common.kem.front_end.readers import Hasher

COPIES = 2
OPTIMISATIONS = Optimisations(product=DSP)
MAIN, SECOND = range(COPIES)

# The second sponge starts on A at once. The main one takes every other entry from these on, which
# is when its own hashes and noise leave it time.
_FIRST_SHARED_ENTRY = {
    Command.KEYGEN: 1,
    Command.ENCAPS: 5,
    Command.DECAPS: 9,
    Command.DECAPS_RESIDENT: 9,
}
# At k = 4 it leaves the last two entries, since it still has H(ek) or H(c) to do.
_SHARED_ENTRIES_END = 14


class TwinSpongeProgram(KeccakBoundProgram):
    """The same schedule, with the sampling divided between the sponges."""

    copies = COPIES
    entries_during_decryption = 0
    fills_wait_at = {}

    def sponge_for_noise(self, nonce: int) -> int:
        """Only key generation has its noise's seed before the second sponge is busy with A."""
        return (self.scheme.k + nonce) % COPIES if self.command is Command.KEYGEN else MAIN

    def sponge_for_entry(self, sampled: int) -> int:
        shared = range(_FIRST_SHARED_ENTRY[self.command], _SHARED_ENTRIES_END, COPIES)
        return MAIN if sampled in shared else SECOND


class TwinSpongeKem(KemCore):
    def elaborate(self, platform: Any) -> Module:
        m = Module()
        scheme = self.scheme
        datapath = Datapath(m, scheme, OPTIMISATIONS, COPIES)
        sponges, second_hasher = (
            [OPTIMISATIONS.sponge() for _ in range(COPIES)],
            Hasher(KeccakBoundLayout(scheme)),
        )
        m.submodules.second_sponge = second = sponges[SECOND]
        m.submodules.collector = collector = Collector(COPIES)
        front_end = FrontEnd(
            m,
            self,
            sponges[MAIN],
            "block",
            layout=KeccakBoundLayout,
            writer=HalvesWriter,
            ports=[second_hasher.store],
            hasher_has_copy=True,
            blanks_output=True,
        )
        for segment, reader in enumerate(datapath.key_readers):
            front_end.add_store(f"keys{segment}", [reader])
        units = {SECOND_HASHER: second_hasher, **datapath.units}
        front_end.run(units, partial(TwinSpongeProgram, optimisations=OPTIMISATIONS))
        datapath.connect(front_end, self.activity)
        hash_behind_writer(m, front_end)

        wiring.connect(m, second_hasher.o, second.i)
        datapath.samplers[MAIN].take_from(m, front_end.squeezed, front_end.stop)
        datapath.samplers[SECOND].take_from(m, second.o, second.stop)
        for encoded, collected in zip(datapath.encoded, collector.i, strict=True):
            wiring.connect(m, encoded, collected)
        wiring.connect(m, collector.o, front_end.writer.encoder)
        writing = front_end.writer.control
        m.d.comb += [
            collector.wanted.eq(writing.active & writing.step.encoder),
            collector.last.eq(writing.finish),
            self.activity.keccak.eq(sponges[MAIN].permuting | second.permuting),
        ]
        return m
