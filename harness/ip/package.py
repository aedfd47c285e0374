"""The files of an exported IP block."""

import re
from importlib.metadata import version
from pathlib import Path

import jinja2

from kyberbench.common.ip import registers
from kyberbench.common.ip.builds import BUSES, WISHBONE, ip_name
from kyberbench.common.ip.operations import Operation, Result, inputs, outputs
from kyberbench.common.ip.register_file import version_word
from kyberbench.harness.designs.core import Core
from kyberbench.harness.designs.registry import design_names, designs
from kyberbench.harness.ip.figures import datasheet_rows
from kyberbench.harness.ip.vectors import bench_vectors, self_test
from kyberbench.harness.ip.verilog import ip_verilog
from kyberbench.harness.model.errors import InputError
from kyberbench.harness.model.names import find_scheme
from kyberbench.harness.netlist.emit import ports

DEFAULT_NAME = "kem_ip"
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,47}")
# What follows the name in each file's, and its template.
_FILES = {
    ".h": "driver.h.j2",
    ".c": "driver.c.j2",
    ".core": "fusesoc.core.j2",
    "_tb.v": "testbench.v.j2",
    "_registers.md": "registers.md.j2",
    "_datasheet.md": "datasheet.md.j2",
}

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("kyberbench.harness.ip"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def ip_files(
    design: str, scheme: str, bus: str, name: str = DEFAULT_NAME, results: Path | None = None
) -> dict[str, str]:
    """Each file's text by its name. `name` starts those names, and names the top module."""
    if not _NAME.fullmatch(name):
        rule = "a letter, and then up to 47 letters, digits and underscores"
        raise InputError(f"--name: {name!r} must be {rule}")
    if ip_name(design, bus) not in design_names():
        able = dict.fromkeys(n.removesuffix(f".{d.bus}") for n, d in designs().items() if d.bus)
        raise InputError(f"design {design!r} has no IP build; choose from {', '.join(able)}")
    rows = datasheet_rows(design, bus, find_scheme(scheme), results)
    ip = Core(ip_name(design, bus), "kem", scheme).build()
    verilog, digest = ip_verilog(ip, name)
    if f"module \\{name} " in verilog:  # Yosys has had to escape it.
        raise InputError(f"--name: {name!r} is a keyword of Verilog")
    facts = {
        "name": name,
        "NAME": name.upper(),
        "design": design,
        "block": ip_name(design, bus),
        "ip": ip,
        "bus_summary": BUSES[bus],
        "is_wishbone": bus == WISHBONE,
        "ports": {port: (flow.name, len(signal)) for port, (flow, signal) in ports(ip).items()},
        "registers": registers.register_map(ip.has_streams),
        "at": registers,
        "version_word": version_word(ip.scheme, ip.has_streams),
        "Operation": Operation,
        "Result": Result,
        "inputs": inputs,
        "outputs": outputs,
        "self_test": self_test,
        "bench": bench_vectors(ip.scheme.members[0]),
        "rows": rows,
        "rtl_hash": digest,
        "release": version("kyberbench"),
    }
    rendered = {name + end: _TEMPLATES.get_template(of).render(facts) for end, of in _FILES.items()}
    return {f"{name}.v": verilog, **rendered}
