"""Mends the Verilog that GHDL 2.0 writes, in which several constructs are wrong without a warning.

Later releases have fixed most of these, and their Verilog passes through unchanged there.
"""

import re

from kyberbench.harness.hdl.sources import VHDL_COMMENT_OR_STRING

# Verilog's and SystemVerilog's keywords that are ordinary names in VHDL.
_KEYWORDS = """
    always assign automatic before bind bins break buf byte casex casez cell class config
    const continue cross defparam design disable dist do edge endcase enum expect export extern
    final forever fork genvar global import include initial input inside instance int interface
    join large let local localparam logic longint medium module negedge output packed posedge
    primitive priority program rand ref reg repeat small soft solve specify static strong struct
    super table tagged task this tri union unique var virtual void wand weak wire within wor
""".split()
_MARK = "_vhdl_name"
_KEYWORD = re.compile(
    rf"{VHDL_COMMENT_OR_STRING.pattern}|(?<![\w'])(?P<name>{'|'.join(_KEYWORDS)})\b",
    re.IGNORECASE | re.DOTALL,
)
_SHARED_VARIABLE = re.compile(r"(?i)\bshared +variable +(\w+) *: *(([\w.]+)[^;:\n]*);")
_SELECTION = re.compile(r"with (\S+) select (\S+) <=\n(?:.*,\n)*? *(.+) when others;")
_CASE = re.compile(r"(case \((\S+)\)\n(?: +\d+'b[01]+: (\S+) <= .*\n)+)( +)endcase")


def hide_keywords(vhdl: str) -> str:
    """Renames what GHDL would write as a keyword. `repair` gives the names back."""

    def hide(match: re.Match[str]) -> str:
        before = vhdl[max(match.start() - 16, 0) : match.start()]
        is_standard = before.rstrip("( ").lower().endswith("writeline")  # textio's `output`
        return match[0] + _MARK if match["name"] and not is_standard else match[0]

    return _KEYWORD.sub(hide, vhdl)


def initialise_shared_variables(vhdl: str) -> str:
    """GHDL crashes on one without a value, as in a dual-port RAM. It gets its type's default."""
    declared = r"function \1_default return \3 is variable v : \2; begin return v; end;"
    return _SHARED_VARIABLE.sub(rf"{declared} shared variable \1 : \2 := \1_default;", vhdl)


def show_keywords(message: str) -> str:
    return message.replace(_MARK, "")


def repair(verilog: str, netlist: str) -> str:
    """`netlist` is GHDL's VHDL of the same design, whose nets have the same names."""
    defaults = {m[2]: _value(m[3]) for m in _SELECTION.finditer(netlist)}

    def add_default(case: re.Match[str]) -> str:
        """Without it, `when others` is lost, and the multiplexer becomes a latch."""
        return f"{case[1]}      default: {case[3]} <= {defaults[case[3]]};\n    endcase"

    def signed_division(line: re.Match[str]) -> str:
        a, operator, b = f"$signed({line[2]})", line[3], f"$signed({line[4]})"
        value = f"{a} {operator} {b}"
        if line[5] == "smod":  # VHDL's `mod` takes the sign of the divisor.
            value = f"({value}) + (({value}) != 0 && ({a} < 0) != ({b} < 0) ? {b} : 1'sb0)"
        return f"assign {line[1]} = {value};"

    verilog = _CASE.sub(add_default, verilog)
    for pattern, replacement in (
        (r"assign (\S+) = ([^\s$]+) ([/%]) (\S+); // (smod|srem|sdiv)", signed_division),
        (r"(= \$signed\(\S+\)) >> ", r"\1 >>> "),
        (
            r"(\S+) <= std_logic_vector\(abs ?(\$signed\(\S+\))\);",
            r"assign \1 = \2 < 0 ? -\2 : \2;",
        ),
        (r"(?m)^(  initial\n    \S+ +)<=", r"\1="),  # slang takes only this form.
        # With `--latches`, GHDL 3 and later write a latch that lacks its condition.
        (r"(?m)^  always @\((\w+)\)\n    (\w+ <= .*)", r"  always @*\n    if (\1) \2"),
        (r"/\*# ", "/* "),  # The latest releases mark the comment that has the source line.
        # A wide constant comes as a string, which Verilog would take for its ASCII codes.
        (r'(?<!\w\()"([01XZ]+)"', lambda bits: f"{len(bits[1])}'b{bits[1]}"),
        (rf"\b(\w+){_MARK}\b", lambda name: f"\\{name[1]} "),
    ):
        verilog = re.sub(pattern, replacement, verilog)
    return verilog


def _value(vhdl: str) -> str:
    """A net's name or a constant."""
    if repeated := re.fullmatch(r"\((\d+) downto 0 => '(.)'\)", vhdl):
        return f"{{{int(repeated[1]) + 1}{{1'b{repeated[2]}}}}}"
    return f"{len(vhdl) - 2}'b{vhdl[1:-1]}" if vhdl[0] in "'\"" else vhdl
