"""A run keeps good records, marks old ones, and says what it leaves out."""

import errno
import json
from pathlib import Path

import pytest

from kyberbench.harness.engine.cache import Cache
from kyberbench.harness.model.records import read_records, write_record

RUN = "run --design tiny --level multiplier --jobs 1 --target"
MANIFEST = """
format = 1
name = "edited"
summary = "A core whose source changes"
sources = ["core.v"]

[multiplier]
kind = "in-place"
top = "core"
lanes = 1
order = "natural"
ntt_order = "natural"
read_latency = 1

[multiplier.ports]
clk = "clk"
go = "start"
mode = { ntt = 0, intt = 1, pwm = 2 }
bank = "slot"
done = "done"
we = "load_en"
wbank = "load_slot"
waddr = "load_addr"
wdata = "load_data"
rbank = "read_slot"
raddr = "read_addr"
rdata = "read_data"

[kem]
kind = "around-multiplier"
"""
VERILOG = """
module core(input clk, go, bank, we, wbank, rbank, input [1:0] mode, input [7:0] waddr, raddr,
            input [11:0] wdata, output reg done, output reg [11:0] rdata);
  always @(posedge clk) {done, rdata} <= {go, wdata + 12'd1};
endmodule
"""


pytestmark = pytest.mark.usefixtures("fake_tools")


def records():
    return {path.name: path.read_bytes() for path in Path("out/records").iterdir()}


def test_a_fault_of_the_machine_replaces_no_record(tiny, cli, monkeypatch):
    def full_disk(job, folder):
        raise OSError(errno.ENOSPC, "No space left on device")

    def no_memory(job, finished):
        raise MemoryError

    cli(f"{RUN} xc7 ecp5")
    good = records()
    for job, method, stand_in, cause, count in (
        (tiny.LenientGate, "run", full_disk, "No space left on device", 2),
        (tiny.FakePlacement, "run", full_disk, "No space left on device", 1),
        (tiny.FakeSynthesis, "read", no_memory, "out of memory", 2),
    ):
        for entry in Path("cache", job.kind).glob("*/entry.json"):
            entry.unlink()
        with monkeypatch.context() as patch:
            patch.setattr(job, method, stand_in)
            last = cli(f"{RUN} xc7 ecp5", status=2).stderr.rpartition("Error: ")[2]
        assert f"left {count} of 2 points" in last and cause in last
        assert str(Path("cache").absolute()) in last and records() == good
    cli(f"{RUN} xc7 ecp5")

    monkeypatch.setattr(Cache, "execute", lambda *_: {"fault": "no compiler"})
    assert "2 not checked" in cli("reproduce out", status=2).stdout

    Path("file").touch()
    monkeypatch.setenv("KYBERBENCH_CACHE", "file/cache")
    assert "file/cache" in cli(f"{RUN} xc7", status=2).stderr and records() == good


def test_rows_are_marked_stale_after_their_verilog_changes(cli, csv_rows):
    def stale():
        return {row["target"]: row["stale"] for row in csv_rows("out/multiplier.csv")}

    Path("core.toml").write_text(MANIFEST)
    Path("core.v").write_text(VERILOG)
    line = "run --design core.toml --level multiplier --target"
    cli(f"{line} xc7 sim")
    assert stale() == {"sim": "", "xc7": ""}
    Path("core.v").write_text(VERILOG.replace("12'd1", "12'd2"))
    cli(f"{line} sim")
    assert stale() == {"sim": "", "xc7": "yes"}
    Path("core.v").write_text(VERILOG)
    cli("report out --design core.toml")
    assert stale() == {"sim": "yes", "xc7": ""}


def test_a_run_checks_the_other_cores_of_a_design_in_a_file(cli, kem_record):
    Path("core.py").write_text(
        "from tiny_designs import Design, IdleKem, Tiny\n"
        "D = Design(name='core', summary='', kem=IdleKem, multiplier=Tiny)"
    )
    write_record(Path("out"), kem_record(rtl_hash="old"))
    cli("run --design core.py --level multiplier --target sim")
    assert json.loads(Path("out/report.json").read_text())["stale"] == ["core kyber-512 old"]


def test_each_name_that_a_filter_leaves_out_gets_a_note(cli, monkeypatch):
    def notes(result):
        lines = result.stderr.splitlines()
        return [line.split(": ")[1] for line in lines if line.startswith("Note: ")]

    monkeypatch.setattr(Cache, "execute", lambda *_: {"problem": "failed", "detail": "no matter"})
    Path("suite.toml").write_text('[[sweep]]\ndesigns="tiny"\nlevels="multiplier"\ntargets="sim"')
    flags = "--level multiplier kem --scheme kyber-512 --target sim xc7"
    names = ["design tiny-wrong", "level kem", "scheme kyber-512", "target xc7"]
    expected = [f"left out the {name}" for name in names]
    assert notes(cli(f"run suite.toml --design tiny tiny-wrong {flags}", status=1)) == expected
    assert notes(cli("run suite.toml --design tiny --target sim", status=1)) == []

    (record,) = read_records(Path("out"))
    write_record(Path("out"), record.model_copy(update={"design": "tiny-wrong", "target": "ecp5"}))
    assert notes(cli(f"reproduce out --design tiny tiny-wrong {flags}")) == expected
