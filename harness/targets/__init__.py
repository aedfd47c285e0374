"""The interface of a target. Each target is a folder here, or a package of your own."""

from kyberbench.harness.model.errors import JobFailure
from kyberbench.harness.model.implementation import TargetFigure, Technology
from kyberbench.harness.netlist.built_core import BuiltCore
from kyberbench.harness.targets.interface import Measurement, Request, Target
from kyberbench.harness.tools.job import Job

__all__ = [
    "BuiltCore",
    "Job",
    "JobFailure",
    "Measurement",
    "Request",
    "Target",
    "TargetFigure",
    "Technology",
]
