"""The C++ host, against a core so small that its timing is known by heart."""

import pytest
from amaranth.hdl import Module, Signal

from kyberbench.common.interfaces import Command, KemCore, Status
from kyberbench.common.params import SCHEMES
from kyberbench.harness.model.errors import ToolTimeout
from kyberbench.harness.sim.kem import KemSimulator, Pacing, Request
from kyberbench.harness.tools.process import Deadline

DATA = bytes(range(32))


class Echo(KemCore):
    """Passes four words from `i` to `o` through wires. Command 3 hangs it."""

    def elaborate(self, platform):
        m = Module()
        words = Signal(2)
        with m.FSM():
            with m.State("idle"):
                m.d.comb += self.cmd.ready.eq(1)
                with m.If(self.cmd.valid):
                    m.next = "echo"
                    with m.If(self.cmd.payload == Command.DECAPS_RESIDENT):
                        m.next = "hung"
            with m.State("echo"):
                m.d.comb += [
                    self.o.payload.eq(self.i.payload),
                    self.o.valid.eq(self.i.valid),
                    self.i.ready.eq(self.o.ready),
                    self.activity.sampler.eq(words[0]),
                ]
                with m.If(self.i.valid & self.o.ready):
                    m.d.sync += words.eq(words + 1)
                    with m.If(words == 3):
                        m.next = "status"
            with m.State("status"):
                m.d.comb += self.status.valid.eq(1)
                with m.If(self.status.ready):
                    m.next = "idle"
            with m.State("hung"):
                pass
        return m


@pytest.fixture(scope="module")
def echo():
    simulator = KemSimulator(Echo(SCHEMES["kyber-512"]), Deadline(600))
    simulator.expect_at_most(1000)
    return simulator


def test_cycles_run_from_the_command_to_the_offer_of_status(echo):
    [reply] = echo.run([Request(Command.KEYGEN, DATA, Pacing(cmd=7, status=9), profile=True)])
    assert (reply.status, reply.output, reply.fault, reply.cycles) == (Status.OK, DATA, None, 5)
    assert reply.busy == {"keccak": 0, "sampler": 2, "multiplier": 0, "io": 4}
    assert reply.timeline == [0, 0b1000, 0b1010, 0b1000, 0b1010]


def test_a_payload_is_seen_if_it_shows_while_valid_is_low(echo):
    """The host puts noise on `i` during a pause, and this core passes it on."""
    pacings = [Pacing(), Pacing(i=[0, 1]), Pacing(o=[0, 3])]
    replies = echo.run([Request(Command.ENCAPS, DATA, pacing) for pacing in pacings])
    assert [reply.shows_payload for reply in replies] == [False, True, False]


def test_pauses_add_exactly_their_cycles(echo):
    pacings = [Pacing(i=[0, 3, 0, 10]), Pacing(o=[2, 0, 5]), Pacing(eager=True), Pacing(eager=True)]
    replies = echo.run([Request(Command.ENCAPS, DATA, pacing) for pacing in pacings])
    assert [(reply.cycles, reply.output) for reply in replies] == [
        (n, DATA) for n in (18, 12, 5, 5)
    ]


@pytest.mark.parametrize("moment", range(9))
def test_reset_cuts_a_command_short(echo, moment):
    cut, following = echo.run(
        [Request(Command.KEYGEN, DATA, Pacing(reset_at=moment)), Request(Command.KEYGEN, DATA)]
    )
    assert cut.output == DATA[: 8 * max(moment - 1, 0)]
    assert cut.status == (Status.OK if moment > 5 else None)
    assert (following.output, following.cycles, following.fault) == (DATA, 5, None)


def test_a_hung_core_is_a_fault_and_ends_the_replies(echo):
    commands = [Command.KEYGEN, Command.DECAPS_RESIDENT, Command.KEYGEN]
    good, hung = echo.run([Request(command, DATA) for command in commands])
    assert good.fault is None
    assert (
        hung.fault
        == "the core hangs: no transfer on any stream, against rule K5 (0 words read, 0 written)"
    )


def test_the_time_limit_stops_a_run():
    patient = KemSimulator(Echo(SCHEMES["kyber-512"]), Deadline(600))
    patient.expect_at_most(2**62)
    patient.deadline = Deadline(0.3)
    with pytest.raises(ToolTimeout, match="timed out"):
        patient.run([Request(Command.DECAPS_RESIDENT, DATA)])


def test_the_waveform_starts_at_the_chosen_command(echo, tmp_path):
    requests = [Request(Command.KEYGEN, bytes([byte]) * 32) for byte in (0xF0, 0xCC)]
    echo.write_waveform(requests, 1, tmp_path / "echo.vcd")
    text = (tmp_path / "echo.vcd").read_text()
    assert " words " in text
    assert "11001100" * 8 in text
    assert "11110000" * 8 not in text
