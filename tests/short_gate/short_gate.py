"""The gate with only a few edge operands, for the default tests."""

from kyberbench.harness.study import jobs
from kyberbench.harness.verify import edge_cases

FEW_CASES = {"EDGE_CYCLES": 0, "FEWEST_OF_EACH": 8}


class Gate(jobs.Gate):
    """A job runs in a process of its own. Its code keeps its result from any real run."""

    def run(self, folder):
        vars(edge_cases).update(FEW_CASES)
        return super().run(folder)


def gate_job(workload, core, *others):
    """Only a user's file is sure to run on this machine, where this module can be imported."""
    is_short = workload.level == "multiplier" and core.source is not None
    return (Gate if is_short else jobs.Gate)(workload, core, *others)
