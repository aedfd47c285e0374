"""`kyberbench init` on Vivado projects, and on sources that name other files."""

import tomllib
from pathlib import Path

import pytest

from kyberbench.harness.hdl.survey import survey
from tests.harness.hdl.xci_samples import shift_register, write_xci

TOP = """
`include "widths.vh"
module core #(parameter LANES = 1, NAME = "") (
    input clk, input [`BITS * LANES - 1:0] d, output [`OUT:0] q
);
  delay inner(.CLK(clk), .D(d[3:0]), .Q(q));
endmodule
"""
STUB = "module delay(input CLK, input [3:0] D, output [3:0] Q); endmodule"


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def entry(path, **attributes):
    attributes = "".join(f'<Attr Name="{n}" Val="{v}"/>' for n, v in attributes.items())
    return f'<File Path="{path}"><FileInfo>{attributes}</FileInfo></File>'


def xpr(design, config="", block="", simulation=""):
    sets = {"DesignSrcs": f"{design}<Config>{config}</Config>", "BlockSrcs": block}
    sets["SimulationSrcs"] = simulation
    body = "".join(f'<FileSet Type="{kind}">{text}</FileSet>' for kind, text in sets.items())
    return f'<Project Path="E:/work/kem/kem.xpr"><FileSets>{body}</FileSets></Project>'


@pytest.fixture
def project(cli):
    ip = Path("repo/kem/kem.srcs/ip/delay")
    write_xci(ip / "delay.xci", *shift_register(4, 3))
    write_xci(Path("repo/kem/kem.cache/ip/0a/delay.xci"), *shift_register(2, 2))
    larger = "module larger(input a); " + "wire w; " * 99 + "endmodule"
    write(
        {
            "repo/kem/kem.srcs/new/core.v": TOP,
            "repo/kem/kem.srcs/old/core.v": "module core(input old); endmodule",
            "repo/kem/kem.runs/synth_1/larger.v": larger,
            "repo/kem/include/widths.vh": "`define OUT 3",
            f"{ip}/delay_stub.v": STUB,
            f"{ip}/sim/delay.v": STUB,
            f"{ip}/hdl/support.v": larger,
        }
    )


def test_a_project_gives_its_sources_top_macros_and_generics(project, cli):
    design = entry("$PSRCDIR/old/core.v", UserDisabled=1) + entry("$PSRCDIR/New/Core.v")
    design += entry("$PPRDIR/gone.v") + entry("$PPRDIR/bench.v", UsedIn="simulation")
    config = (
        '<Option Name="TopModule" Val="core"/><Option Name="VerilogDir" Val="$PPRDIR/Include"/>'
    )
    config += '<Define Name="BITS" Val="4"/><Define Name="FAST"/>'
    config += '<Generic Name="LANES" Val="8\'h10"/><Generic Name="NAME" Val="&quot;a&quot;"/>'
    block = entry("E:/work/kem/kem.srcs/ip/delay/delay.xci")
    write({"repo/kem/kem.xpr": xpr(design, config, block, entry("$PSRCDIR/old/core.v"))})
    said = cli("init repo/kem/kem.xpr").stdout
    assert "left out: $PPRDIR/gone.v" in said and "bench.v" not in said
    manifest = tomllib.loads(Path("repo/kem/core.toml").read_text())
    assert manifest["sources"] == ["kem.srcs/ip/delay/delay.xci", "kem.srcs/new/core.v"]
    assert manifest["include_dirs"] == ["include"]
    assert manifest["defines"] == {"BITS": "4", "FAST": ""}
    assert manifest["multiplier"]["parameters"] == {"LANES": 16, "NAME": "a"}
    assert manifest["multiplier"]["ports"] == {"clk": "clk"}
    assert "64" in Path("repo/kem/core_driver.py").read_text()
    for folder in ("repo", "repo/kem"):
        assert survey(Path(folder).resolve(), None).project.top == "core"


def test_a_folder_gives_its_xci_files_and_nothing_that_vivado_generated(project):
    Path("repo/kem/kem.srcs/old/core.v").unlink()
    found = survey(Path("repo").resolve(), None)
    files = [path.relative_to(Path("repo/kem").resolve()).as_posix() for path in found.files]
    assert (files, found.other_tops) == (["kem.srcs/ip/delay/delay.xci", "kem.srcs/new/core.v"], [])


@pytest.mark.needs("ghdl")
def test_a_project_gives_its_vhdl_libraries(cli):
    top = "library a, b; entity top is port (d: in bit_vector(a.p.n + b.p.n downto 0); q: out bit);"
    write(
        {
            "a/p.vhd": "package p is constant n: integer := 30; end;",
            "b/p.vhd": "package p is constant n: integer := 6; end;",
            "top.vhd": f"{top} end; architecture rtl of top is begin q <= d(0); end;",
            "kem.xpr": xpr(
                entry("$PPRDIR/top.vhd", Library="xil_defaultlib")
                + "".join(entry(f"$PPRDIR/{name}/p.vhd", Library=name) for name in "ab")
            ),
        }
    )
    assert "not known" not in cli("init .").stdout
    manifest = tomllib.loads(Path("top.toml").read_text())
    assert manifest["libraries"] == {"a": ["a/p.vhd"], "b": ["b/p.vhd"]}
    assert "37" in Path("top_driver.py").read_text()


def test_init_says_what_is_wrong_with_a_project(cli):
    write({"a.xpr": xpr(entry("$PPRDIR/gone.v")), "b.xpr": "<Project/>", "c.v": ""})
    assert "several Vivado projects" in cli("init .", status=2).stderr
    assert "none of its sources is there" in cli("init a.xpr", status=2).stderr
    assert "not a Vivado project" in cli("init b.xpr", status=2).stderr
    assert "neither a folder nor an .xpr" in cli("init c.v", status=2).stderr


@pytest.mark.parametrize(
    "name, field, value",
    [
        ("src/mem/table.mem", "include_dirs", "../core"),
        ("mem/table.mem", "include_dirs", "../core/src"),
        ("table.mem", "include_dirs", "../core/src/mem"),
        ("../../../src/mem/table.mem", "data", "../core/src/mem/table.mem"),
        ("C:/Users/author/table.mem", "data", "../core/src/mem/table.mem"),
    ],
)
def test_a_file_that_a_source_names_is_found_from_any_folder(cli, name, field, value):
    rom = f'reg [3:0] words [0:1]; initial $readmemh("{name}", words); assign q = words[a];'
    write(
        {
            "core/hw/rtl/top.v": f"module top(input clk, a, output [3:0] q); {rom} endmodule",
            "core/src/mem/table.mem": "1\n2\n",
        }
    )
    assert "Clock: clk" in cli("init core --out made").stdout
    assert tomllib.loads(Path("made/top.toml").read_text())[field] == [value]
