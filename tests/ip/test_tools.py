"""The exported files in other people's tools."""

import re
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
BUSES = ("axi4-lite", "wishbone", "axi4-stream")


def fusesoc(run, folder, target):
    program = str(Path(sys.executable).with_name("fusesoc"))
    return run(folder, program, "--cores-root", ".", "run", "--target", target, "kem_ip")


def test_verilator_has_no_warning(run, exported, build):
    assert run(exported(build), "verilator", "--lint-only", "kem_ip.v") == ""


def test_two_exports_stand_in_one_design_and_one_program(run, exported, export, tmp_path):
    first = exported("compact ml-kem-512 axi4-lite")
    second = export("compact ml-kem-768 wishbone", name="second")
    sources = [first / "kem_ip.v", second / "second.v"]
    names = [re.findall(r"^module (\S+?)\(", each.read_text(), re.MULTILINE) for each in sources]
    assert len(names[0]) > 10 and not {*names[0]} & {*names[1]}
    (tmp_path / "both.v").write_text("module both; kem_ip a(); second b(); endmodule")
    run(tmp_path, "iverilog", "-g2005", "both.v", *sources)
    (tmp_path / "main.c").write_text(
        '#include "kem_ip.h"\n#include "second.h"\n'
        "int main(void) { second_device none = {0}; return second_wipe(&none) + 1; }\n"
    )
    flags = ["-DSECOND_NO_CRYPTO_KEM", f"-I{first}", f"-I{second}"]
    run(tmp_path, "cc", *flags, "main.c", first / "kem_ip.c", second / "second.c", "-o", "both")
    run(tmp_path, str(tmp_path / "both"))


def test_the_guides_example_compiles(run, export):
    folder = export("compact ml-kem-768 axi4-lite")
    guide = (HERE.parents[1] / "docs/core-guide.md").read_text()
    (folder / "example.c").write_text(re.search(r"```c\n(.*?)```", guide, re.DOTALL)[1])
    assert run(folder, "cc", "-std=c99", "-Wall", "-Wextra", "-pedantic", "-c", "example.c") == ""


@pytest.mark.parametrize(
    ("flags", "printed"),
    [([], "1568 3168 1568 -1 -1"), (["-DKEM_IP_LEVEL=768"], "1184 2400 1088 -1 3")],
)
def test_the_usual_sizes_are_those_of_the_chosen_level(run, exported, tmp_path, flags, printed):
    """Only the caller is compiled with the level, and still can't bind a larger one."""
    folder = exported("compact ml-kem-any wishbone")
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "kem_ip.h"\nint main(void) { kem_ip_device none = {0};'
        ' printf("%d %d %d %d %d", CRYPTO_PUBLICKEYBYTES, CRYPTO_SECRETKEYBYTES,'
        " CRYPTO_CIPHERTEXTBYTES, kem_ip_bind(&none, 1), kem_ip_bind(&none, 2)); }\n"
    )
    run(tmp_path, "cc", "-c", folder / "kem_ip.c")
    run(tmp_path, "cc", *flags, f"-I{folder}", "main.c", "kem_ip.o", "-o", "sizes")
    assert run(tmp_path, str(tmp_path / "sizes")) == printed
    with pytest.raises(AssertionError, match="must be 512 or 768 or 1024"):
        run(tmp_path, "cc", "-DKEM_IP_LEVEL=1", "-c", folder / "kem_ip.c")


def test_an_sram_macro_can_replace_a_memory(run, exported, tmp_path):
    folder = exported("compact ml-kem-512 axi4-lite")
    own = r"module kem_ip__ram__mover__store\(.*?endmodule"
    text, count = re.subn(own, "", (folder / "kem_ip.v").read_text(), flags=re.DOTALL)
    (tmp_path / "rest.v").write_text(text)
    run(tmp_path, "iverilog", "rest.v", HERE / "sram_macro.v", folder / "kem_ip_tb.v")
    printed = run(tmp_path, "vvp", "-n", "a.out")
    assert count == 1 and "an SRAM macro" in printed and "\nPASS" in printed


def with_quick(quick):
    builds = [
        f"{design} ml-kem-512 {bus}" for design in ("keccak-bound", "compact") for bus in BUSES
    ]
    return [
        pytest.param(b, marks=() if b in quick else pytest.mark.slow(seconds=90)) for b in builds
    ]


@pytest.mark.parametrize("chosen", with_quick(["keccak-bound ml-kem-512 axi4-stream"]))
@pytest.mark.needs("iverilog")
def test_fusesoc_runs_the_testbench_and_the_lint(run, exported, chosen):
    folder = exported(chosen)
    assert "\nPASS" in fusesoc(run, folder, "sim")
    fusesoc(run, folder, "lint")


@pytest.mark.needs("iverilog")
def test_the_testbench_fails_on_a_wrong_answer(run, export):
    folder = export("compact ml-kem-512 axi4-lite")
    bench = folder / "kem_ip_tb.v"
    bench.write_text(re.sub(r"(words\[8\] = )", r"\1~", bench.read_text()))  # A word of m.
    run(folder, "iverilog", "kem_ip.v", "kem_ip_tb.v")
    with pytest.raises(AssertionError, match="FAIL: wrong output"):
        run(folder, "vvp", "-n", "a.out")


@pytest.mark.parametrize("chosen", with_quick([f"keccak-bound ml-kem-512 {b}" for b in BUSES]))
@pytest.mark.needs("iverilog")
def test_cocotbs_bus_models_run_an_exchange(run, exported, chosen, tmp_path, monkeypatch):
    from cocotb_tools.runner import get_results, get_runner

    folder = exported(chosen)
    monkeypatch.syspath_prepend(HERE)
    runner, where = get_runner("icarus"), {"hdl_toplevel": "kem_ip", "build_dir": tmp_path}
    runner.build(sources=[folder / "kem_ip.v"], timescale=("1ns", "1ps"), **where)
    results = runner.test(test_module="bus_models", extra_env={"BUS": chosen.split()[-1]}, **where)
    assert get_results(results) == (1, 0)
