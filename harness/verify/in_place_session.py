"""One run of an in-place multiplier from power-up: its drives, and the check of what it gave."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import Any

from kyberbench.common.interfaces import InPlaceMultiplier, Operation
from kyberbench.common.params import N
from kyberbench.harness.sim.pins import Drive, PinSimulator
from kyberbench.harness.verify import polynomials
from kyberbench.harness.verify.failure import GateFailure
from kyberbench.harness.verify.polynomials import Poly
from kyberbench.harness.verify.undefined import despite_undefined

NTT, INTT, PWM = Operation
SLOTS = (0, 1)
_STROBES = ("start", "load_en", "read_en")
_FINAL_IDLE = 64


@dataclass
class _Read:
    """A read of one word, with the index of its drive."""

    drive: int
    address: int
    expected: int


@dataclass
class _Readout:
    """Reads that are checked together: of a whole polynomial if `order` is given."""

    title: str
    order: tuple[int, ...] | None = None
    reads: list[_Read] = field(default_factory=list)
    ntt_operand: Poly | None = None


class Session:
    """Writes one track of drives while it models the two slots, and then checks a run of it."""

    def __init__(self, multiplier: InPlaceMultiplier, simulator: PinSimulator, seed: int) -> None:
        self.convention, self._latency = multiplier.convention, multiplier.read_latency
        self.random = Random(seed)
        self._simulator = simulator
        self._widths = {n: port.width for n, port in simulator.inputs if n not in _STROBES}
        self._words = {slot: [0] * self.convention.words for slot in SLOTS}
        self._drives: list[Drive] = []
        self._readouts: list[_Readout] = []
        self._runs: list[tuple[Operation, int, int, int]] = []  # with the drives of start and done
        self._resets: list[int] = []  # Their drives.
        self._last_operand: Poly = []
        self.latency = 0

    def _drive(self, values: Mapping[str, int], **timing: Any) -> None:
        # An input that its strobe doesn't qualify carries noise.
        noise = {name: self.random.getrandbits(width) for name, width in self._widths.items()}
        self._drives.append(Drive({**noise, **values}, **timing))

    def _loading(self, slot: int, address: int, word: int) -> dict[str, int]:
        self._words[slot][address] = word
        return {"load_en": 1, "load_slot": slot, "load_addr": address, "load_data": word}

    def _reading(self, slot: int, address: int) -> dict[str, int]:
        read = _Read(len(self._drives), address, self._words[slot][address])
        self._readouts[-1].reads.append(read)
        return {"read_en": 1, "read_slot": slot, "read_addr": address}

    def load(self, slot: int, poly: Poly) -> None:
        for address, word in enumerate(polynomials.to_words(poly, self.convention.lanes)):
            self._drive(self._loading(slot, address, word))

    def load_random(self, *slots: int) -> None:
        for slot in slots:
            self.load(slot, polynomials.random_poly(self.random))

    def read(self, slot: int, title: str, after: Operation | None = None) -> None:
        order = range(N) if after is None else polynomials.output_order(self.convention, after)
        operand = self._last_operand if after is NTT else None
        self._readouts.append(_Readout(title, tuple(order), ntt_operand=operand))
        for address in range(self.convention.words):
            self._drive(self._reading(slot, address))

    def traffic(self, slots: tuple[int, ...], cycles: int, title: str) -> None:
        """Loads and reads of random words, mostly both in one cycle."""
        self._readouts.append(_Readout(title))
        random, lanes = self.random, self.convention.lanes
        places = [(slot, address) for slot in slots for address in range(self.convention.words)]
        words = polynomials.to_words(polynomials.random_poly(random), lanes)
        for _ in range(cycles):
            source, target = random.choice(places), random.choice(places)
            values = self._reading(*source) if random.random() < 0.8 else {}
            if random.random() < 0.8 and not (values and source == target):
                values |= self._loading(*target, random.choice(words))
            self._drive(values)

    def run(self, operation: Operation, slot: int, *, background: int = 0) -> None:
        """With `background`, the other slot has that many cycles of traffic meanwhile."""
        lanes, start = self.convention.lanes, len(self._drives)
        sources = SLOTS if operation is PWM else (slot,)
        operands = [polynomials.from_words(self._words[source], lanes) for source in sources]
        self._last_operand = operands[0]
        outcome = polynomials.result(self.convention, operation, *operands)
        self._words[sources[0]] = polynomials.to_words(outcome, lanes)
        self._drive({"start": 1, "op": operation.value, "slot": slot})
        if background:
            self.traffic((1 - slot,), background, f"slot {1 - slot} during {operation.name}")
        self._runs.append((operation, slot, start, len(self._drives)))
        self._drive({}, until="done")

    def interrupt(self, operation: Operation, slot: int, cycles: int) -> None:
        """Resets that many cycles into an operation. Both slots must then be loaded again."""
        self._drive({}, cycles=self._latency)  # The reset may drop a read that is under way.
        self._drive({"start": 1, "op": operation.value, "slot": slot}, reset=not cycles)
        if cycles > 1:
            self._drive({}, cycles=cycles - 1)
        if cycles:
            self._drive({}, reset=True)
        self._resets.append(len(self._drives) - 1)

    def run_and_check(self, waveform: Path | None) -> dict[tuple[Operation, int], set[int]]:
        """The cycle counts seen for each operation and slot, if everything is right."""
        self._drive({}, cycles=self._latency + _FINAL_IDLE)
        return despite_undefined(self._simulator.noise, self._run_and_check, waveform)

    def _run_and_check(self, waveform: Path | None) -> dict[tuple[Operation, int], set[int]]:
        trace = self._simulator.run([self._drives])
        [times] = trace.times
        problems = self._wrong_reads(times, trace.port("read_data"))
        problems += self._wrong_dones(times, trace.port("done"))
        if problems:
            drive, problem = min(problems)
            if self._resets and drive > self._resets[0]:
                problem = f"after a reset (rule M7): {problem}"
            if waveform:
                shown = self._drives[: drive + 1 + self._latency]
                self._simulator.write_waveform([shown], waveform)
            raise GateFailure(problem, waveform)
        self.latency = times[self._readouts[0].reads[-1].drive] + self._latency
        cycles: dict[tuple[Operation, int], set[int]] = {}
        for operation, slot, start, done in self._runs:
            cycles.setdefault((operation, slot), set()).add(times[done] - times[start])
        return cycles

    @property
    def cases(self) -> int:
        return len(self._runs)

    def _wrong_dones(self, times: list[int], done: list[int]) -> list[tuple[int, str]]:
        due = {times[end] for *_, end in self._runs if end < len(times)}
        due |= {times[reset] for reset in self._resets if reset < len(times)}
        stray = next((cycle for cycle, high in enumerate(done) if high and cycle not in due), None)
        if stray is not None:
            drive = sum(time < stray for time in times)
            return [(drive, f"done is high in cycle {stray}, where no operation ends (rule M4)")]
        return [
            (end, f"{operation.name} on slot {slot} hangs: done never comes")
            for operation, slot, _, end in self._runs
            if end == len(times)
        ]

    def _wrong_reads(self, times: list[int], data: list[int]) -> list[tuple[int, str]]:
        lanes = self.convention.lanes
        for readout in self._readouts:
            reads = readout.reads
            if reads and reads[-1].drive >= len(times):
                break
            got = [data[times[read.drive] + self._latency] for read in reads]
            expected = [read.expected for read in reads]
            if got == expected:
                continue
            if readout.order:
                poly, right = (polynomials.from_words(words, lanes) for words in (got, expected))
                problem = f"{polynomials.difference(poly, right, readout.order, lanes)}"
                if readout.ntt_operand:
                    problem += polynomials.misread_input(self.convention, readout.ntt_operand, poly)
                return [(reads[-1].drive, f"{readout.title}: {problem}")]
            word, read = next((w, r) for w, r in zip(got, reads, strict=True) if w != r.expected)
            problem = f"word {read.address} reads {word:#x}, expected {read.expected:#x}"
            return [(read.drive, f"{readout.title}: {problem}")]
        return []
