"""The rewrites of Yosys's C++ refuse text that they don't know."""

import subprocess

import pytest
from amaranth.hdl import Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from kyberbench.harness.model.errors import ToolError
from kyberbench.harness.netlist.emit import emit
from kyberbench.harness.sim import build, lean
from kyberbench.harness.sim.idle import skip_idle_logic
from kyberbench.harness.tools.compiler import compiler
from kyberbench.harness.tools.yowasp import run_yosys


class Small(wiring.Component):
    a: In(8)
    b: In(8)
    y: Out(8)
    z: Out(8)

    def elaborate(self, platform):
        m = Module()
        m.d.sync += self.y.eq(self.y + Mux(self.a[0], self.a, self.b))
        m.d.comb += self.z.eq(self.y ^ self.a)
        return m


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    (folder / "design.il").write_text(emit(Small(), name="top"))
    script = f"read_rtlil design.il; proc; {build._FAST} design.cc"
    run_yosys(script, cwd=folder, log="yosys.log", timeout=600)
    return (folder / "design.cc").read_text()


def test_each_rewrite_changes_the_model(model):
    adapted = lean.adapt(model)
    assert "#define SINGLE_PASS 1" in adapted and "constexpr bool posedge_p_clk" in adapted
    assert " ? " in adapted and " ? " not in lean.without_branches(adapted)
    assert "if (ran & " in skip_idle_logic(adapted)


@pytest.mark.parametrize(
    ("rewrite", "old", "new"),
    [
        (str, "<cxxrtl/cxxrtl.h>", "<cxxrtl.h>"),
        (str, "bool converged = true", "bool settled = true"),
        (str, "\treturn converged;", "\tconverged &= false;\n\treturn converged;"),
        (str, "= this->posedge_p_clk()", "= posedge_p_clk()"),
        (lean.without_branches, " ? ", "?"),
        (lean.without_branches, " : p_", ": p_"),
        (skip_idle_logic, "bool converged = true", "bool converged = false"),
        (skip_idle_logic, "bool changed = false", "bool changed{}"),
        (skip_idle_logic, "if (p_y.commit(observer)) changed = true;", "changed |= p_y.commit();"),
        (skip_idle_logic, "/*input*/ value<8> p_b", "value<8> p_b"),
        (skip_idle_logic, "\treturn converged;", "p_z = p_a;\n\treturn converged;"),
        (skip_idle_logic, "}; // struct p_top", "};"),
    ],
)
def test_a_model_in_another_form_is_an_error(model, rewrite, old, new):
    assert old in model
    with pytest.raises(ToolError, match="can't adapt the C\\+\\+ model"):
        rewrite(lean.adapt(model.replace(old, new)))


@pytest.mark.parametrize(
    ("expression", "compiles"),
    [("(bit ? word : word)", True), ("(flag ? 1u : 2u)", False)],
)
def test_only_a_multiplexer_compiles_without_its_branch(expression, compiles):
    line = lean.without_branches(f"\tauto y = {expression};\n")
    source = f"void f(cxxrtl::value<1> bit, cxxrtl::value<8> word, bool flag) {{\n{line}}}"
    options = ["-std=c++17", "-c", "-xc++", "-include", build.SOURCES / "lean_values.h", "-"]
    result = subprocess.run([*compiler(), *options], input=source.encode(), capture_output=True)
    assert (result.returncode == 0) == compiles
