"""Brings a record that an earlier release stored to today's form. The file is not changed."""

from typing import Any

Content = dict[str, Any]

# The most MHz that a cell of the `ecp5` target's part can take, in its fastest mode.
CELL_LIMITS = {"DP16KD": (271, "block RAM"), "TRELLIS_FF": (440, "flip-flops")}
# The `scripts_sha256` of the scripts that releases up to 0.2.0 gave to Vivado.
_FIRST_VIVADO_SCRIPTS = "26f5c430c8f598f44170f0779bcc3e81de11a03c5e7e70d856cf051c9db46df9"


def upgraded(content: Content) -> Content:
    """`content` is a valid record as JSON, and stays as it is."""
    placements = list(map(_within_the_limits_of_its_cells, content["placements"]))
    return content | {"placements": placements, "options": _with_scripts(content["options"])}


def _within_the_limits_of_its_cells(placement: Content) -> Content:
    """Up to 0.2.0, a record had nextpnr's figure alone, and a table must not repeat that."""
    for cell, (mhz, cause) in CELL_LIMITS.items():
        if cell in placement["cells"] and (routed := placement["fmax_mhz"]) > mhz:
            return placement | {"fmax_mhz": mhz, "routed_mhz": routed, "limited_by": cause}
    return placement


def _with_scripts(options: Content) -> Content:
    """Without them, a run with no Vivado would not know the row as imported, and replace it."""
    if "vivado_revision" in options:
        return options | {"scripts_sha256": _FIRST_VIVADO_SCRIPTS}
    return options
