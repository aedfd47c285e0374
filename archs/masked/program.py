"""The program of `compact`, with what each instruction must do to keep secrets in shares."""

from typing import Any

from kyberbench.archs.masked.instructions import INSTRUCTION, Unit
from kyberbench.common.codec.compress import decompressed
from kyberbench.common.interfaces import Command
from kyberbench.common.kem.front_end.layout import Region
from kyberbench.common.kem.microcoded import operations
from kyberbench.common.kem.microcoded.instructions import EVEN, VECTOR, Sink, Source
from kyberbench.common.kem.microcoded.program import Instruction, MicrocodedProgram


class MaskedProgram(MicrocodedProgram):
    instruction_layout = INSTRUCTION
    compresses = False

    def generate(self) -> None:
        self._start_matrix()
        super().generate()

    def encrypt(self) -> None:
        if self.command is Command.ENCAPS:
            self._start_matrix()
        super().encrypt()
        if self.command is not Command.ENCAPS:
            self._phase = "the choice of K"
            self._add(Source.SHARED_KEY, Sink.STORE, self.at.key)

    def _keygen(self) -> None:
        super()._keygen()
        self._split_key()

    def _hash_ciphertext(self) -> None:
        self._start_matrix()
        self._phase = "refreshing z"
        self._add(Source.STORE, Sink.STORE, self.at.z, refreshes=1)
        super()._hash_ciphertext()

    def _receive(self, *regions: Region) -> None:
        if self.command is Command.DECAPS and regions[0] in self.at.c:
            self._split_key()
        super()._receive(*regions)

    def _split_key(self) -> None:
        """Moves s from the store, where it has crossed the ports, into the key's unit."""
        self._phase = "splitting s"
        for j, s in enumerate(self.at.s):
            consume = operations.multiply(adds=False)
            self._decode(s, consume, x=VECTOR + j, y=EVEN, unit=Unit.KEY_LOADER)
            self._add(Source.STORE, Sink.STORE, s, joins=1)  # Two copies cancel.

    def _start_matrix(self) -> None:
        self._phase = "the matrix"
        self._add(Source.STORE, Sink.SPONGE, self.at.rho, unit=Unit.MATRIX_SEED, joins=1)

    def _multiply(self, entry: Region | tuple[int, int], j: int) -> None:
        if entry in self.at.t:
            return super()._multiply(entry, j)
        self._add(
            Source.ARITHMETIC,
            Sink.ARITHMETIC,
            operation=operations.multiply(adds=j > 0),
            x=VECTOR + j,
            y=EVEN,
            unit=Unit.KEY_READER if entry in self.at.s else Unit.MATRIX_READER,
        )

    def _add_message(self) -> None:
        operation = operations.add_fields(decompressed(1, 1))
        self._decode(self.at.message, operation, y=EVEN, unit=Unit.NOISE_SAMPLER)

    def _stored(self, region: Region) -> Source:
        return Source.STORE  # K has been chosen by then.

    def _instruction(
        self, source: Source, sink: Sink, region: Region | None = None, **named: Any
    ) -> Instruction:
        others = self._sharing(source, sink, region)
        others |= {name: named.pop(name) for name in list(named) if name in _OWN_FIELDS}
        return super()._instruction(source, sink, region, others=others, **named)

    def _sharing(self, source: Source, sink: Sink, region: Region | None) -> dict[str, Any]:
        at = self.at
        is_public = region in (*at.s, *at.ek, at.ek_hash, *at.c, at.c_hash)
        if (source, sink) == (Source.SPONGE, Sink.ARITHMETIC):
            return {"unit": Unit.NOISE_SAMPLER}
        if sink is Sink.ARITHMETIC:
            # Each share is multiplied by its own copy, but only one may have v added.
            return {"drops_copy": region == at.v}
        if sink in (Sink.SPONGE, Sink.HOST):
            return {"drops_copy": is_public, "joins": sink is Sink.HOST}
        if sink is Sink.CIPHERTEXT_CHECK or source is Source.STORE:
            return {}
        return {"joins": is_public, "refreshes": source is Source.HOST and not is_public}


_OWN_FIELDS = ("drops_copy", "refreshes", "joins", "unit")
