"""Where a library comes from: the user's file, or the generic gates."""

import gzip
import hashlib
import io
import zlib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from kyberbench.harness.model.errors import InputError
from kyberbench.harness.targets.asic.liberty import LibertyError, variables
from kyberbench.harness.targets.asic.library import Library

MAX_LIBRARY_BYTES = 256 * 2**20
GENERIC = "generic gates"

# Each cell's function, and its transistors in static CMOS.
LOGIC_CELLS = {
    "INV": ("!A", 2),
    "BUF": ("A", 4),
    "NAND2": ("!(A&B)", 4),
    "NOR2": ("!(A|B)", 4),
    "AND2": ("A&B", 6),
    "OR2": ("A|B", 6),
    "NAND3": ("!(A&B&C)", 6),
    "NOR3": ("!(A|B|C)", 6),
    "AOI21": ("!((A&B)|C)", 6),
    "OAI21": ("!((A|B)&C)", 6),
    "AOI22": ("!((A&B)|(C&D))", 8),
    "OAI22": ("!((A|B)&(C|D))", 8),
    "XOR2": ("(A&!B)|(!A&B)", 10),
    "XNOR2": ("(A&B)|(!A&!B)", 10),
    "MUX2": ("(A&!S)|(B&S)", 12),
}
FLIP_FLOPS = {"DFF": ({}, 24), "DFFSR": ({"clear": "R", "preset": "S"}, 32)}


@dataclass(frozen=True)
class LibrarySource:
    """`sha256` is that of the file, unpacked."""

    name: str
    sha256: str
    compressed: bytes = field(repr=False, compare=False)

    @property
    def text(self) -> str:
        return zlib.decompress(self.compressed).decode()


@cache
def read_library(path: Path | None) -> LibrarySource:
    """The generic gates if there is no path. Raises `InputError` for a library of no use."""
    if path is None:
        data = _generic_liberty().encode()
        return LibrarySource(GENERIC, hashlib.sha256(data).hexdigest(), zlib.compress(data))
    try:
        with path.open("rb") as file:
            is_packed = file.peek(2).startswith(b"\x1f\x8b")
            data = (gzip.GzipFile(fileobj=file) if is_packed else file).read(MAX_LIBRARY_BYTES + 1)
        if len(data) > MAX_LIBRARY_BYTES:
            raise LibertyError(f"it has more than {MAX_LIBRARY_BYTES >> 20} MiB")
        text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", errors="replace").read()
        (library := Library(text)).check()
    except (OSError, EOFError, zlib.error, LibertyError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: not a usable Liberty library: {cause}") from error
    digest = hashlib.sha256(data).hexdigest()
    return LibrarySource(library.name, digest, zlib.compress(text.encode(), 1))


def _generic_liberty() -> str:
    """ABC maps only to cells that have delays, so all get the same one. No clock comes of it."""
    tables = "".join(
        f'{name} (unit) {{ values ("1, 1", "1, 1"); }}\n'
        for name in ("cell_rise", "cell_fall", "rise_transition", "fall_transition")
    )

    def cell(name: str, area: int, inputs: list[str], function: str, inside: str = "") -> str:
        pins = "".join(f"pin ({n}) {{ direction : input; capacitance : 1; }}\n" for n in inputs)
        arcs = "".join(f'timing () {{ related_pin : "{n}";\n{tables}}}\n' for n in inputs)
        output = f'pin (Y) {{ direction : output; function : "{function}";\n{arcs}}}\n'
        return f"cell ({name}) {{ area : {area};\n{inside}{pins}{output}}}\n"

    cells = [cell(name, area, variables(f), f) for name, (f, area) in LOGIC_CELLS.items()]
    for name, (controls, area) in FLIP_FLOPS.items():
        roles = {"next_state": "D", "clocked_on": "C", **controls}
        settings = " ".join(f'{role} : "{pin}";' for role, pin in roles.items())
        cells.append(cell(name, area, [*roles.values()], "IQ", f"ff (IQ, IQN) {{ {settings} }}\n"))
    return (
        'library (generic) { time_unit : "1ns"; capacitive_load_unit (1, pf);\n'
        "lu_table_template (unit) {\n"
        "variable_1 : input_net_transition; variable_2 : total_output_net_capacitance;\n"
        f'index_1 ("1, 2"); index_2 ("1, 2"); }}\n{"".join(cells)}}}\n'
    )
