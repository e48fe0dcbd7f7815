"""The traffic of processes and the peers of QPs: on Soft-RoCE against the ports' counters, and in the exports."""
import json
import re
from contextlib import contextmanager

import pytest
from conftest import on_recent_kernel
from harness import Terminal

JOB = "/sys/fs/cgroup/job/test/slurmstepd.scope/job_77/step_0"


@contextmanager
def traffic(kernel, program):
    """Gives the pids of a server on rxe_va, and of its client on rxe_vb, which is in job 77."""
    options = "-x 1 -F -q 2 -s 65536 -t 2 --run_infinitely"
    pids = kernel.sh(f"""rxe-pair || exit; mkdir -p {JOB}; {program} -d rxe_va {options} &>/dev/null & echo $!
        until ss -ltn | grep -q 18515; do sleep 0.1; done
        (echo $BASHPID >{JOB}/cgroup.procs; exec {program} -d rxe_vb {options} 127.0.0.1 &>/dev/null) & echo $!
        until (($(cat /sys/class/infiniband/rxe_vb/ports/1/hw_counters/sent_pkts) > 10)); do
            kill -0 $! || exit; sleep 0.1; done""")
    try:
        yield [int(pid) for pid in pids.split()]
    finally:
        kernel.sh(f"""kill -KILL {" ".join(pids.split())}; rdma link delete rxe_va; rdma link delete rxe_vb
                      ip link delete va""")


def total(rows, key):
    return sum(row[key] or 0 for row in rows)


def adds_up(document):
    def share(key):
        return total(document["processes"], key) / total(document["ports"], key)
    return all(0.9 <= share(f"{way}_packets_per_s") <= 1.1 and share(f"{way}_bps") >= 0.9 for way in ("tx", "rx"))


def export_that_adds_up(kernel):
    """A loaded machine may stall the guest, which then gives no rates, or reads QPs and ports at different paces."""
    for seconds in 3, 6, 12, 24:
        document = kernel.json(f"rdmatop --json -i {seconds} --tables ports,qps,processes,jobs,unaccounted")
        for bits in "tx_bps", "rx_bps":  # no load excuses an estimate above the ports' own count
            assert total(document["processes"], bits) <= total(document["ports"], bits)
        if adds_up(document):
            return document
    raise AssertionError((document["processes"], document["ports"]))


# Soft-RoCE in Linux 6.1 retries spuriously, so its counts are not exact.
@on_recent_kernel
def test_processes_add_up_to_the_ports_and_know_each_other(kernel):
    idle = int(kernel.sh("qp-load -b 600").split()[1])
    with traffic(kernel, "ib_write_bw") as (server, client):
        document = export_that_adds_up(kernel)
        recorded = kernel.sh("""rdmatop record -i 0.5 -n 10 --force /tmp/traffic.rec
                                rdmatop replay /tmp/traffic.rec --json --tables ports,processes | jq -c .""")
    processes = {row["pid"]: row for row in document["processes"]}
    assert processes[client]["tx_bps"] > 0 and processes[server]["rx_bps"] > 0 and processes[idle]["tx_bps"] == 0
    assert [job["tx_bps"] for job in document["jobs"] if job["job"] == "slurm:77"] == [processes[client]["tx_bps"]]
    peers = {(qp["pid"], qp["peer_pid"], qp["peer_device"], qp["peer_source"]) for qp in document["qps"]
             if qp["pid"] in (server, client)}
    assert peers == {(server, client, "rxe_vb", "unique_pair"), (client, server, "rxe_va", "unique_pair")}

    # Between dumps, the client's total keeps up with its port's, although the idle QPs exceed the budget.
    counts = [next(row["tx_packets"] for row in sample[table] if row["device"] == "rxe_vb" and row["tx_packets"])
              for sample in map(json.loads, recorded.splitlines()[1::8]) for table in ("ports", "processes")]
    assert counts[3] - counts[1] == pytest.approx(counts[2] - counts[0], rel=0.1)


@on_recent_kernel
def test_rdma_reads_count_as_received_and_a_stopped_process_shows(kernel):
    with traffic(kernel, "ib_read_bw") as (server, client):
        kernel.sh(f"kill -STOP {server}")  # a read needs nothing of the server's process
        document = kernel.json("rdmatop --json -i 2 --tables ports,processes")
    reader, stopped = (next(row for row in document["processes"] if row["pid"] == pid) for pid in (client, server))
    port = next(row for row in document["ports"] if row["device"] == "rxe_vb")
    assert reader["rx_packets_per_s"] > 5 * reader["tx_packets_per_s"] and reader["rx_bps"] > 0.5 * port["rx_bps"]
    assert (stopped["state"], stopped["cpu_ratio"]) == ("T", 0) and reader["cpu_ratio"] > 0


def test_a_recording_of_one_job_has_fresh_readings_of_its_qps(here):
    here.sh("rdmatop record --demo=ndr,calm=1 -i 0.3 --job 48377 -n 6 job.rec")
    samples = [json.loads(line) for line in here.sh("rdmatop replay job.rec --json | jq -c .").splitlines()]
    assert {qp["job"] for sample in samples for qp in sample["qps"]} == {"slurm:48377"}
    assert len({sum(qp["sq_psn"] for qp in sample["qps"]) for sample in samples}) >= 3
    assert {qp["peer_source"] for qp in samples[-1]["qps"] if qp["type"] == "RC"} == {"qp_context"}


def test_prometheus_has_the_traffic_of_jobs(here):
    metrics = here.sh("rdmatop --demo=ndr,calm=1,qps=4000 -i 0.3 --prometheus")
    sent, packets = (float(re.search(rf'^rdmatop_job_{name}{{job_id="slurm:48213"}} (\S+)$', metrics, re.M)[1])
                     for name in ("estimated_tx_bytes_per_second", "tx_packets_per_second"))
    assert 2048 < sent / packets < 4300  # the demo's packets nearly fill the MTU
    assert 'rdmatop_unaccounted_estimated_tx_bytes_per_second{device="mlx5_0"}' in metrics


def test_the_dashboard_ranks_by_traffic_and_groups_qps_by_peer(here):
    with Terminal(here, "rdmatop --demo=ndr,calm=1", (132, 43)) as terminal:
        terminal.expect(r"TX \+ RX.*\n.*slurm:48213 .*~[\d.]+ Tb/s", "unaccounted", "serving/cha")
        terminal.press("4")
        terminal.expect(r"TRAFFIC.*\n.*python3 .*~\d+ Gb/s", "unaccounted .* on no visible QP")
        terminal.press("3")
        terminal.expect(r"RC .*RTS +4096 +gpu-018")
        terminal.press("g")
        terminal.expect(r"RXPKT/s.*\n.*gpu-018 +\d+ .*qp_context")
        terminal.press("Enter")
        terminal.expect("by peer . gpu-018", "RTS +4096 +gpu-018", absent="gpu-019")
