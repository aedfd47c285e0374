import pytest
from amaranth.hdl import Assert, Module

from kyberbench.common.interfaces import Command, KemCore
from kyberbench.common.params import SCHEMES
from kyberbench.harness.gate import GateFailure, check_kem
from kyberbench.harness.netlist.emit import emit, to_verilog


class Fussy(KemCore):
    def elaborate(self, platform):
        m = Module()
        m.d.sync += self.cmd.ready.eq(1)
        m.d.sync += Assert(~self.o.valid, "it never writes")
        with m.If(self.cmd.valid):
            m.d.sync += Assert(self.cmd.payload != Command.KEYGEN, 'no "keys" {today}')
        return m


def test_a_failed_assertion_fails_the_gate_with_its_words_and_line():
    words = r"keygen: an assertion of the design fails: no .*keys.* \(test_assertions.py:16\)"
    with pytest.raises(GateFailure, match=words):
        check_kem(Fussy(SCHEMES["ml-kem-512"]), timeout=600)


def test_exported_verilog_has_no_assertion():
    assert "assert" not in to_verilog(emit(Fussy(SCHEMES["ml-kem-512"]), name="kem"))
