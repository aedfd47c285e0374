# amaranth: UnusedElaboratable=no
"""`verify` shares the gate's job with the other commands."""

import pytest

from kyberbench.common.signatures import SignatureCore
from kyberbench.harness.netlist.emit import emit
from kyberbench.harness.study import jobs, measure, verification
from kyberbench.harness.study.elaboration import claims_digest


@pytest.fixture
def gates_run_here(tiny, monkeypatch):
    workloads = []

    def check(gateware, workload, **options):
        emit(gateware, name="top")
        workloads.append(str(workload))
        return jobs.EVIDENCE[workload.level](**tiny.EVIDENCE[workload.level])

    monkeypatch.setattr(verification, "check_workload", check)
    monkeypatch.setattr(measure, "Gate", jobs.Gate)
    return workloads


def test_a_gate_that_verify_has_passed_is_not_run_again(gates_run_here, jobs_run, cli):
    first = cli("verify tiny --scheme kyber-512").stdout
    assert cli("verify tiny --scheme kyber-512").stdout == first
    assert "gate tiny kyber-512: cached" in cli("profile tiny --scheme kyber-512").stderr
    assert (gates_run_here, jobs_run) == (["tiny kyber-512"], ["Elaborate"])


def test_a_simulator_that_is_asked_for_does_run(gates_run_here, cli):
    for flags in ("", "--simulator auto", "--simulator verilator", "--simulator verilator"):
        cli(f"verify tiny {flags}")
    assert len(gates_run_here) == 2


def test_evidence_is_not_shared_by_cores_that_the_gate_treats_differently():
    class Outside(SignatureCore):
        pass

    cores = (SignatureCore({}), SignatureCore({}, signs_mu=True), Outside({}))
    assert len(set(map(claims_digest, cores))) == 3
