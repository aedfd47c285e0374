"""The jobs that build a design in Python: elaboration and the gate."""

import gzip
import re
import sys
import time
from dataclasses import dataclass, field
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from kyberbench.harness.designs.core import BuiltCore, Core, waveform_command
from kyberbench.harness.designs.registry import design_entry, find_design
from kyberbench.harness.model.conformance import KNOWN_ANSWERS, needless_declaration
from kyberbench.harness.model.errors import JobFailure
from kyberbench.harness.model.evidence import KemEvidence, MultiplierEvidence
from kyberbench.harness.model.points import Workload
from kyberbench.harness.netlist.emit import emit, rtl_hash
from kyberbench.harness.study.sources import unchanged, watch_sources
from kyberbench.harness.targets.fpga.prepare import PREPARE_REVISION
from kyberbench.harness.targets.fpga.wrapper import WRAPPER_REVISION
from kyberbench.harness.tools.cache_folder import code_digest, content_key
from kyberbench.harness.tools.job import FinishedJob, Job, Stage
from kyberbench.harness.tools.yowasp import YOSYS, tool_versions

GATE_SECONDS = 7 * 24 * 3600  # Never reached: the time limit is on the whole job.
# What decides the gate's cases, their expected answers and its counting. Paths are in harness/.
GATE_SOURCES = (
    *("verify", "vectors", "sim", "model/evidence.py", "designs/orders.py"),
    *("drivers", "model/conformance.py", "hdl/primitives"),
    *("../common/interfaces.py", "../common/params.py", "../common/signatures.py"),
)
KEM_ORACLES, SIGNATURE_ORACLES = ("kyber-py",), ("dilithium-py", "pqcrypto", "slh-dsa")
SHARED_TOP = "signature"  # As for the design's signature rows, which then share the synthesis.


def installation() -> dict[str, object]:
    """What must be the same on a cluster's worker for its figures to be this machine's."""
    return {
        "kyberbench": version("kyberbench"),
        **tool_versions(),
        "gate_digest": code_digest(*GATE_SOURCES)[:12],
        "prepare_revision": PREPARE_REVISION,
        "wrapper_revision": WRAPPER_REVISION,
    }


def claims_digest(gateware: Any) -> str:
    """Covers what a design says about its RTL, on which the gate's result depends too."""
    declared: tuple[str, ...] = (
        "scheme",
        "convention",
        "pointwise",
        "read_latency",
        "background_io",
        "operations",
    )
    declared += ("commands", "lacks", "signed", "busy", "entropy")
    declared += ("programs", "reset_cycles", "max_cycles")
    claims = (getattr(gateware, name, None) for name in declared)
    return rtl_hash(repr([sorted(c) if isinstance(c, set | frozenset) else c for c in claims]))


@dataclass(frozen=True)
class Elaborated:
    """`files` and `variables` are those that the build read; None if that can't be known."""

    built: BuiltCore
    claims: str
    area_note: str | None
    has_shared_core: bool
    files: list[str] | None
    variables: list[str]


@dataclass(frozen=True)
class Elaborate(Job):
    """With `shared`, gives the core within a KEM that serves several schemes."""

    core: Core
    shared: bool = False
    started: float = field(default_factory=time.time)

    action, stage, key_is_complete = "elaborate", Stage.ELABORATION, False

    @property
    def key(self) -> str:
        """Names the installation. Whether its sources have changed is for `is_current` to say."""
        entry = design_entry(self.core.design)
        origin = getattr(sys.modules.get(entry.module), "__file__", None)
        where = (sys.prefix, sys.version, __file__, entry.value, origin)
        return content_key("elaborate", str(self.core), self.shared, where)

    def is_current(self, result: dict[str, Any]) -> bool:
        """A manifest's globs may match new files, so its sources are always gathered again."""
        is_manifest = self.core.source is not None and self.core.source.suffix.lower() == ".toml"
        return not is_manifest and unchanged(result["sources"])

    def run(self, folder: Path) -> dict[str, Any]:
        with watch_sources(self.started) as sources:
            gateware, top = self.core.build(), str(self.core.level)
            shared_core = getattr(gateware, "shared_core", None)
            if self.shared:
                gateware, top = shared_core, SHARED_TOP
            rtlil = emit(gateware, name=top)
        if shared_core and not self.shared:
            _check_only_wiring(rtlil, top)
        _rtl_path(folder, rtl_hash(rtlil)).write_bytes(gzip.compress(rtlil.encode(), 3))
        return {
            "top": top,
            "rtl_hash": rtl_hash(rtlil),
            "claims": claims_digest(gateware),
            "area_note": find_design(self.core.design).area_note,
            "has_shared_core": shared_core is not None,
            "sources": sources,
        }

    def read(self, finished: FinishedJob) -> Elaborated:
        result, sources = finished.result, finished.result["sources"]
        compressed = _rtl_path(finished.folder, result["rtl_hash"]).read_bytes()
        return Elaborated(
            BuiltCore(result["top"], result["rtl_hash"], compressed),
            claims=result["claims"],
            area_note=result["area_note"],
            has_shared_core=result["has_shared_core"],
            files=list(sources["files"]) if sources["reusable"] else None,
            variables=list(sources["variables"]),
        )

    def remark(self, value: Elaborated, finished: FinishedJob) -> None:
        return None


def _rtl_path(folder: Path, digest: str) -> Path:
    return folder / f"{digest[:24]}.il.gz"


def _check_only_wiring(rtlil: str, top: str) -> None:
    """Logic beside the shared core would be left out of the area.

    A process with no `switch` is wiring too: Amaranth writes one to drive parts of a signal.
    """
    body = rtlil.partition(f"module \\{top}\n")[2].partition("\nend\n")[0]
    if len(re.findall(r"^ +(?:cell|switch|memory) ", body, re.MULTILINE)) != 1:
        raise JobFailure("failed", "a KEM with a `shared_core` may hold only that core and wiring")


@dataclass(frozen=True)
class Gate(Job):
    """Builds the core again, checks that it is the one `elaborated`, and gives its evidence."""

    workload: Workload
    core: Core
    rtl_hash: str
    claims: str

    # A worker may lack the design or a compiler, or build other RTL from its own sources.
    action, stage, tools, retry_locally = "gate", Stage.GATE, (YOSYS,), True

    @property
    def portable(self) -> bool:
        """A user's file may import anything beside it."""
        return self.core.source is None

    @property
    def size(self) -> int:
        return int(self.workload.level != "multiplier")

    @property
    def key(self) -> str:
        oracles = SIGNATURE_ORACLES if self.workload.level == "signature" else KEM_ORACLES
        checker = code_digest(*GATE_SOURCES), list(map(_version, oracles))
        return content_key("gate", self.rtl_hash, self.claims, self.workload.scheme, checker)

    def run(self, folder: Path) -> dict[str, Any]:
        from kyberbench.harness.verify.failure import GateFailure
        from kyberbench.harness.verify.levels import check_workload

        self.check_rebuild()
        try:
            evidence = check_workload(
                self.core.build(), self.workload, timeout=GATE_SECONDS, with_long_signing=True
            )
        except GateFailure as failure:
            checks = failure.checks or {KNOWN_ANSWERS: "failed"}
            hint = f"For a waveform: {waveform_command(self.workload)}"
            raise JobFailure("failed", f"{failure}\n{hint}", checks=checks) from failure
        return evidence.model_dump(mode="json")

    def check_rebuild(self) -> None:
        rebuilt = self.core.build()
        found = rtl_hash(emit(rebuilt, name=self.core.level)), claims_digest(rebuilt)
        if found != (self.rtl_hash, self.claims):
            cause = "its source is not as it was at first, or its generator is not deterministic"
            raise JobFailure("failed", f"two builds of the design differ: {cause}")

    def remark(self, value: dict[str, Any], finished: FinishedJob) -> str:
        if not value.get("lacks"):
            return ""
        evidence = (KemEvidence if self.workload.scheme else MultiplierEvidence)(**value)
        needless = evidence.declared_needlessly
        return f"\nWarning: {self.workload}: {needless_declaration(needless)}." * bool(needless)


def _version(package: str) -> str | None:
    try:
        return version(package)
    except PackageNotFoundError:
        return None  # The gate then says what to install.
