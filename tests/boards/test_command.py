"""`kyberbench board`, as far as it goes without a simulator."""

import os
from threading import Timer

import pytest
from click.testing import CliRunner

from kyberbench.boards.link import LinkError
from kyberbench.harness.board import session
from kyberbench.harness.board.serial_port import connect
from kyberbench.harness.cli import main
from kyberbench.harness.gate import GateFailure
from kyberbench.harness.model.errors import ToolError
from kyberbench.harness.model.points import Workload

BROKEN = """
from kyberbench.common.design import Design
DESIGN = Design(name="broken", summary="", kem=lambda scheme: 1 / 0)
"""


def error_of(command, design, out, *flags):
    options = ["--scheme", "kyber-512", "--board", "versa", "--out", str(out), *flags]
    port = ["--port", str(out / "port")] if command == "run" else []
    result = CliRunner().invoke(main, ["board", command, design, *options, *port])
    assert result.exit_code == 2, result.output
    return result.stderr


@pytest.mark.parametrize("command", ["build", "run"])
def test_a_design_that_raises_gets_one_message(tmp_path, command):
    (tmp_path / "core.py").write_text(BROKEN)
    error = error_of(command, str(tmp_path / "core.py"), tmp_path)
    assert "does not build: ZeroDivisionError: division by zero (core.py, line 3)" in error


@pytest.mark.parametrize("clock", ["nan", "inf", "9"])
def test_a_clock_out_of_range_is_refused(tmp_path, clock):
    assert "give 10 to 400 MHz" in error_of("build", "mdc", tmp_path, "--clock", clock)


def test_a_core_that_fails_in_simulation_gets_one_message(monkeypatch):
    def play(*_):
        raise GateFailure("byte 0 is wrong")

    monkeypatch.setattr(session, "KemSimulator", lambda *_: None)
    monkeypatch.setattr(session, "play", play)
    with pytest.raises(ToolError, match="fails in simulation: byte 0 is wrong"):
        workload = Workload("serial-bram-1", "kyber-512")
        session.BoardSession(workload, "virtual", None, None, 60, print)._measure(None, 1)


@pytest.mark.end_to_end
@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_port_that_comes_back_after_programming_is_awaited(tmp_path):
    ends, port = os.openpty(), tmp_path / "ttyUSB0"
    with pytest.raises(LinkError, match="can't open"):
        connect(str(port), 9600, port_seconds=0, extra_seconds=0)
    Timer(0.2, port.symlink_to, [os.ttyname(ends[1])]).start()
    with connect(str(port), 9600, port_seconds=60, extra_seconds=0) as link:
        assert link.port == str(port)
    for end in ends:
        os.close(end)
