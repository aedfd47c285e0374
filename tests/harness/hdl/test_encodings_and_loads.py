"""A comment never swallows code, and a memory file is read as it is written or refused."""

import re
from pathlib import Path

import pytest

from kyberbench.harness.model.errors import InputError
from kyberbench.harness.netlist.emit import emit

READERS = ["yosys", "slang"]
# Latin-1, a character cut short, Shift JIS that ends in a backslash, and UTF-8.
COMMENTS = [b"d\xe9j\xe0", b"\xff\xf0", b"\x95\x5c", "\u8868\u2026".encode()]
ROM = """module top #(parameter [8*12-1:0] NAME = "a") (input clk, input [1:0] at, output [7:0] q);
  reg [7:0] words [1:4];
  {load}
  assign q = words[at + 1];
endmodule"""
XPM = """module top (input clk, input [1:0] at, output [7:0] q);
  xpm_memory_sprom #(.MEMORY_SIZE(32), .ADDR_WIDTH_A(2), .READ_DATA_WIDTH_A(8),
    .MEMORY_INIT_FILE("a.mem")) rom (.clka(clk), .ena(1'b1), .regcea(1'b1), .rsta(1'b0),
    .addra(at), .douta(q));
endmodule"""
HEX = ROM.replace("{load}", 'initial $readmemh({NAME, ".mem"}, words);')


def rtlil(core):
    return emit(core, name="multiplier")


@pytest.mark.parametrize("reader", READERS)
def test_verilog_after_a_comment_of_any_encoding_is_read(driven, reader):
    ports, lines = [], []
    for n, text in enumerate(COMMENTS):
        ports += [f"a{n}", f"b{n}", f"c{n}"]
        lines += [b"/* %s*/ output a%d; /* */ // %s\routput b%d;" % (text, n, text, n)]
        lines += [b"`define M%d 1 // %s\noutput c%d;\n" % (n, text, n)]
    Path("ports.vh").write_bytes(b"".join(lines))
    head = f'module top ({", ".join(ports)}, s, clk);\n`include "{Path("ports.vh").absolute()}"\n'
    Path("top.sv").write_bytes(
        head.encode() + b'input clk; output [15:0] s; assign s = "a\xe9"; endmodule'
    )
    core = driven({}, f'frontend = "{reader}"', sources=["top.sv"])
    assert sorted(core.outputs) == sorted([*ports, "s"])
    assert f"{0x61E9:016b}" in rtlil(core)


@pytest.mark.parametrize("standard", ["93c", "08"])
@pytest.mark.needs("ghdl")
def test_vhdl_after_a_comment_of_any_encoding_is_read(driven, standard):
    ports = b"".join(b"-- %s\x85\nq%d : out bit;" % (text, n) for n, text in enumerate(COMMENTS))
    Path("top.vhd").write_bytes(
        b"entity top is port (%s clk, d : in bit); end;\narchitecture a of top is begin\n"
        b"q0 <= d; q1 <= d; q2 <= d; q3 <= d; end;" % ports
    )
    core = driven({}, f'ghdl_options = ["--std={standard}"]', sources=["top.vhd"])
    assert list(core.outputs) == ["q0", "q1", "q2", "q3"] and "q3" in rtlil(core)


@pytest.fixture
def loading(driven):
    def load(source, content, reader):
        Path("a.mem").write_bytes(content)
        return driven({"top.v": source}, f'frontend = "{reader}"\ndata = ["a.mem"]')

    return load


@pytest.mark.parametrize("reader", READERS)
def test_comments_in_a_memory_file_are_no_words_and_hide_none(loading, reader):
    core = loading(HEX, b"// rtl/*.v \xe9\r\n01 02//c\r\n/*/ 9 */ 03 FF_F4", reader)
    assert f"{0xF4030201:032b}" in rtlil(core) or str(0xF4030201 - 2**32) in rtlil(core)


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize(
    ("source", "content", "message"),
    [
        (HEX, b"// nothing\n", "a.mem:1: the file has no words"),
        (HEX, b"00000001\n00000011\n", "a.mem:1: the words look binary"),
        (HEX, "01 02".encode("utf-16"), "a.mem is not plain text"),
        (HEX.replace("memh", "memb"), b"01\n12", "a.mem:2: '12' is not a number in radix 2"),
        (XPM, b"\x81\x92\xa3", "is not a number in radix 16"),
    ],
    ids=["empty", "binary digits", "UTF-16", "hexadecimal digits", "XPM"],
)
def test_a_memory_file_of_another_kind_is_refused(loading, reader, source, content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        loading(source, content, reader)


@pytest.mark.parametrize("name", ['"a.mem"', "FILE"])
def test_slang_checks_a_file_that_a_literal_or_a_string_names(loading, name):
    load = f'localparam string FILE = "./a.mem"; initial $readmemh({name}, words);'
    with pytest.raises(InputError, match="a.mem:1: '1,2' is not a number"):
        loading(ROM.replace("{load}", load), b"1,2", "slang")


def test_a_load_outside_an_initial_block_is_checked(loading):
    source = ROM.replace("{load}", 'always @(posedge clk) $readmemh ("a.mem", words, 1, 4);')
    with pytest.raises(InputError, match="a.mem:1: word 1 does not fit in 8 bits"):
        loading(source, b"17 200", "yosys")


@pytest.mark.parametrize("reader", READERS)
def test_a_file_that_is_never_loaded_may_hold_anything(loading, reader):
    source = ROM.replace("{load}", 'initial if (NAME == "b") $readmemh("a.mem", words);')
    assert "words" in rtlil(loading(source, b"", reader))


def test_a_long_chain_of_included_files_is_refused(driven):
    files = {f"{n}.vh": f'`include "{n + 1}.vh"' for n in range(900)}
    with pytest.raises(InputError, match="included more than 64 files deep"):
        driven(files, sources=["0.vh"])
