"""A real Open MPI job over Soft-RoCE, watched by `rdmatop job 77`. tests/mpi-faults tries every rank's position."""
import pytest
from conftest import start_lab
from harness import KernelLab, eventually
from mpi_job import MpiJob, job_findings, time_of


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    lab = start_lab(KernelLab, tmp_path_factory.mktemp("mpi"), "6.12")
    yield lab
    lab.close()


@pytest.fixture
def start_job(lab):
    jobs = []
    yield lambda ranks: jobs.append(MpiJob(lab, ranks)) or jobs[-1]
    for job in jobs:
        job.close()


def assert_ring_is_paired(job, sample):
    """Open MPI's ring sends from each rank to the next. Its start-up may connect other ranks too."""
    qps = [qp for qp in sample["qps"] if qp["type"] == "RC"]
    by_number = {(qp["device"], qp["qpn"]): qp for qp in qps}
    for qp in qps:
        peer = by_number[qp["peer_device"], qp["remote_qpn"]]
        assert (qp["peer_host"], qp["peer_pid"], qp["peer_source"]) == ("lab", peer["pid"], "cm_id")
        assert (peer["peer_pid"], peer["remote_qpn"], peer["peer_device"]) == (qp["pid"], qp["qpn"], qp["device"])
    for rank, pid in enumerate(job.pids):
        busiest = max((pair for pair in sample["job_pairs"] if pair["pid"] == pid),
                      key=lambda pair: pair["tx_packets_per_s"])
        assert busiest["peer_pid"] == job.pids[(rank + 1) % job.ranks]


def assert_rates_add_up(samples):
    """Soft-RoCE's ports count acknowledgements too, which have no PSN of their own: one for each message of 17."""
    for key in "tx_packets_per_s", "rx_packets_per_s":
        of_processes = of_ports = 0
        for before, sample in zip(samples, samples[1:]):
            processes = [row[key] for row in sample["processes"] if row["qps"]]
            ports = [row[key] for row in sample["ports"]]
            if None not in processes + ports:
                of_processes += sum(processes) * (time_of(sample) - time_of(before))
                of_ports += sum(ports) * (time_of(sample) - time_of(before))
        assert of_ports > 0 and of_processes == pytest.approx(of_ports, rel=0.1)


def test_a_healthy_job_and_its_end_raise_nothing(lab, start_job):
    job = start_job(4)
    samples = job.watch(120)
    assert_ring_is_paired(job, next(sample for sample in reversed(samples) if job.all_ranks_move(sample) and all(
        pair["tx_packets_per_s"] is not None for pair in sample["job_pairs"])))
    is_fast = job.is_fast()
    lab.sh(f"touch /run/job/end; while kill -0 {' '.join(map(str, job.pids))} 2>/dev/null; do sleep 0.5; done")
    eventually(lambda: not job.watch(1)[-1]["qps"], 600, "the job's QPs to go")
    job.watch(12)
    assert not [finding for sample in job.samples() for finding in job_findings(sample)]
    if not is_fast:
        pytest.skip("the rates were not compared: on this loaded machine, the guest's samples are too irregular")
    assert_rates_add_up(samples)


def test_each_fault_is_named_in_time(lab, start_job):
    job = start_job(6)

    def check_says(words):
        """A job's fault never decides the verdict."""
        done = lab.attempt("rdmatop check")
        assert done.returncode == 0 and words in done.stdout, done.stdout

    job.stop(4, lambda: check_says(f"job_hung: Job slurm:77 hangs: ring (pid {job.pids[4]}) on lab is stopped"))
    job.black_hole()
    was_judged = job.is_fast() and job.slow_down(0) is not None
    # It is the rank that was slow, since the others may then seem to rest where they waited for it.
    job.kill(0)
    if not was_judged:
        pytest.skip("the slow rank was not judged: on this loaded machine, its nap would hardly slow the job")
