import json

import pytest

from kyberbench.harness.model.errors import ToolError
from kyberbench.harness.netlist import synthesis
from kyberbench.harness.targets.ecp5.flow import FLOW as ECP5
from kyberbench.harness.targets.fpga import synthesis as fpga

RTLIL = "  wire width 2 \\a[1]\n  connect \\a[1] \\a [3:2]\n"
ASSERTION = "Executing ABC_OPS_REINTEGRATE pass\nERROR: Assert failed"
SOUND, SHORTED = (2, 3), (2, 2)


@pytest.fixture
def synthesise(monkeypatch, tmp_path):
    """Yosys is stood in for: each run logs an error, or drives some nets. Keeps its inputs."""

    def run_with(*outcomes):
        def yosys(*arguments, cwd, **_):
            outcome = outcomes[len(run_with.inputs)]
            run_with.inputs.append((cwd / "design.il").read_text())
            if isinstance(outcome, str):
                (cwd / synthesis.LOG_FILE).write_text(outcome)
                raise ToolError("yosys failed with status 1")
            flip_flop = {"type": "FF", "parameters": {}, "attributes": {}}
            cells = {
                f"ff{n}": flip_flop
                | {"connections": {"Q": [net]}, "port_directions": {"Q": "output"}}
                for n, net in enumerate(outcome)
            }
            top = {"attributes": {"top": 1}, "ports": {}, "cells": cells}
            (cwd / synthesis.NETLIST_FILE).write_text(json.dumps({"modules": {"top": top}}))

        monkeypatch.setattr(synthesis, "run_yowasp", yosys)
        return fpga.synthesise(RTLIL, "top", ECP5, tmp_path, None)[1]

    run_with.inputs = []
    return run_with


def test_a_sound_netlist_is_made_once(synthesise):
    assert synthesise(SOUND) is False


@pytest.mark.parametrize("first", [SHORTED, ASSERTION])
def test_confused_names_lose_their_brackets_and_slices_keep_theirs(synthesise, first):
    assert synthesise(first, SOUND) is True
    assert synthesise.inputs == [RTLIL, "  wire width 2 \\a(1)\n  connect \\a(1) \\a [3:2]\n"]


@pytest.mark.parametrize(
    ("outcomes", "cause"),
    [
        (["ERROR: no such module"], "no such module"),
        ([ASSERTION] * 2, "Assert failed"),
        ([SHORTED] * 2, "a net of the synthesised design has several drivers"),
    ],
)
def test_what_that_does_not_cure_is_an_error_with_the_cause_first(synthesise, outcomes, cause):
    with pytest.raises(ToolError, match=f"^{cause}"):
        synthesise(*outcomes)
    assert len(synthesise.inputs) == len(outcomes)
