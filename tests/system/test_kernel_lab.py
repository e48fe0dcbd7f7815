"""Against real kernels with Soft-RoCE, with iproute2's rdma and ibv_devinfo as the oracles."""
import re

import pytest
from harness import Terminal
from schemas import assert_valid
from tours import drill_down, visit_every_view

AS_USER = "setpriv --reuid 65534 --regid 65534 --clear-groups"
TRAFFIC = """rxe-pair; ib_write_bw -d rxe_va -x 1 -F -q 2 -s 1024 --run_infinitely &>/dev/null &
             until ss -ltn | grep -q 18515; do sleep 0.1; done
             ib_write_bw -d rxe_vb -x 1 -F -q 2 -s 1024 -t 4 --run_infinitely 127.0.0.1 &>/dev/null &
             until (($(cat /sys/class/infiniband/rxe_vb/ports/1/hw_counters/sent_pkts) > 50)); do sleep 0.1; done"""


def export(kernel, options, prefix=""):
    return kernel.json(f"{prefix} rdmatop --json {options}")


def load(kernel, arguments, prefix=""):
    return int(kernel.sh(f"{prefix} qp-load -b {arguments}").split()[1])


def test_counts_limits_and_qps_equal_the_oracles_for_root_and_a_user(kernel):
    load(kernel, 1000)
    counts = kernel.json("rdma -j resource show rxe0")[0]
    limits = dict(re.findall(r"max_(qp|cq|mr|pd|srq):\s+(\d+)", kernel.sh("ibv_devinfo -v -d rxe0")))
    theirs = {(qp["lqpn"], qp["type"], qp["state"], qp.get("pid")) for qp in kernel.json("rdma -j resource show qp")}
    assert len(theirs) == 1001 and len(limits) == 5
    for prefix in ("", AS_USER):
        document = export(kernel, "-i 0", prefix)
        assert {row["kind"]: row["curr"] for row in document["resources"]} == {
            kind: counts[kind] for kind in ("qp", "cq", "mr", "pd", "srq", "cm_id", "ctx")}
        assert {row["kind"]: str(row["max"]) for row in document["resources"] if row["max"]} == limits
        assert {(qp["qpn"], qp["type"], qp["state"], qp["pid"]) for qp in document["qps"]} == theirs
        assert {(qp["mtu"], qp["port_mtu"]) for qp in document["qps"]} == {(None, 1024), (None, None)}
        assert_valid(document)


RESOURCE_FIELDS = {
    "cq": {"cqn": "cqn", "cqe": "cqe", "users": "users", "ctxn": "ctxn"},
    "mr": {"mrn": "mrn", "bytes": "mrlen", "pdn": "pdn"},
    "pd": {"pdn": "pdn", "users": "users", "ctxn": "ctxn"},
    "srq": {"srqn": "srqn", "type": "type", "pdn": "pdn"},
    "ctx": {"ctxn": "ctxn"},
    "cm_id": {"cm_idn": "cm-idn", "state": "state", "qpn": "lqpn", "port_space": "ps", "local_address": "src-addr"},
    "qp": {"qpn": "lqpn", "pdn": "pdn", "type": "type"},
}


def test_every_table_equals_rdma_and_a_connection_shows_on_its_qp(kernel):
    load(kernel, 60)
    kernel.sh("""rping -s -a 192.0.2.1 -p 7174 &>/dev/null & until rdma resource show cm_id | grep -q LISTEN; do :; done
                 rping -c -a 192.0.2.1 -p 7174 &>/dev/null & client=$!
                 until (($(rdma resource show qp | grep RTS | grep -c rping) == 2)); do :; done; kill -STOP $client""")
    document = export(kernel, "-i 0 --tables " + ",".join(kind + "s" for kind in RESOURCE_FIELDS))
    for kind, fields in RESOURCE_FIELDS.items():
        fields = {**fields, "tid": "pid", "comm": "comm"}
        theirs = [[row.get(name) for name in fields.values()] for row in kernel.json(f"rdma -j resource show {kind}")]
        ours = [[row[key] for key in fields] for row in document[kind + "s"]]
        assert theirs and sorted(map(str, ours)) == sorted(map(str, theirs)), kind
    client, server = sorted((qp["remote_address"] != "192.0.2.1:7174", qp["local_address"], qp["remote_address"])
                            for qp in document["qps"] if qp["comm"] == "rping")
    assert client[2] == server[1] == "192.0.2.1:7174" and client[1] == server[2]
    assert_valid(document)


def test_traffic_moves_rates_and_only_its_own_qps(kernel):
    load(kernel, 30)
    try:
        kernel.sh(TRAFFIC)
        document = export(kernel, "-i 2 --tables ports,qps")
    finally:
        kernel.sh("""pkill -KILL --cgroup /job/test ib_write_bw; rdma link delete rxe_va; rdma link delete rxe_vb
                     ip link delete va""")
    ports = {port["device"]: port for port in document["ports"]}
    assert ports["rxe_vb"]["tx_packets_per_s"] > 10 and ports["rxe0"]["tx_packets_per_s"] == 0
    assert ports["rxe_vb"]["bytes_source"] == "netdev" and ports["rxe_vb"]["tx_bps"] > 10 * 8 * 1024
    active = [qp for qp in document["qps"] if qp["activity"] == "active"]
    assert [qp["comm"] for qp in active] == ["ib_write_bw"] * 4
    if kernel.kernel == "6.12":  # 6.1 retries spuriously
        sent = sum(qp["packets_per_s"] for qp in active if qp["device"] == "rxe_vb")
        assert sent == pytest.approx(ports["rxe_vb"]["tx_packets_per_s"], rel=0.2)


def test_owners_are_processes_with_their_jobs_and_limits(kernel):
    pod = "3f2a9c1e-7b4d-4e8a-9c55-0d1e2f3a4b5c"
    kernel.sh(f"""cd /sys/fs/cgroup; mkdir -p job/test/slurmstepd.scope/job_4711/step_0 job/test/kubepods/pod{pod}
                  echo +rdma >cgroup.subtree_control; mkdir limited; echo rxe0 hca_object=100 >limited/rdma.max""")
    enter = "echo $$ >/sys/fs/cgroup/{}/cgroup.procs;".format
    in_slurm = load(kernel, "-t 7", enter("job/test/slurmstepd.scope/job_4711/step_0"))
    in_pod = load(kernel, 8, enter(f"job/test/kubepods/pod{pod}") + f"ulimit -l 64; {AS_USER}")
    limited = load(kernel, 9, enter("limited"))
    try:
        document = export(kernel, "-i 0 --tables qps,processes")
        charged = int(re.search(r"hca_object=(\d+)", kernel.sh("cat /sys/fs/cgroup/limited/rdma.current"))[1])
    finally:
        kernel.sh(f"kill -KILL {limited}; until rmdir /sys/fs/cgroup/limited; do sleep 0.1; done")
    processes = {process["pid"]: process for process in document["processes"]}
    assert [qp["pid"] for qp in document["qps"] if qp["tid"] not in (None, qp["pid"])] == [in_slurm] * 7
    assert {key: processes[in_slurm][key] for key in ("job", "qps", "mrs", "mr_bytes", "user")} == {
        "job": "slurm:4711", "qps": 7, "mrs": 3, "mr_bytes": 7168, "user": "root"}
    assert {key: processes[in_pod][key] for key in ("job", "user", "memlock_limit_bytes", "memlock_exempt")} == {
        "job": f"pod:{pod}", "user": "nobody", "memlock_limit_bytes": 65536, "memlock_exempt": False}
    assert (processes[limited]["cgroup_objects"], processes[limited]["cgroup_max_objects"]) == (charged, 100)


def test_other_namespaces(kernel):
    load(kernel, 10)
    hidden = export(kernel, "-i 0 --tables qps", "unshare --pid --fork --mount-proc")["qps"]
    assert sorted((qp["owner"], qp["pid"]) for qp in hidden) == [("hidden", None)] * 10 + [("kernel", None)]
    elsewhere = export(kernel, "-i 0", "unshare --net --mount sh -c 'mount -t sysfs sys /sys; exec \"$@\"' -")
    assert len(elsewhere["qps"]) == 11 and elsewhere["ports"][0]["tx_packets"] is not None
    assert any("--sysfs" in (source["reason"] or "") for source in elsewhere["sources"])


def test_an_excluded_devices_files_stay_shut_and_nothing_is_written(kernel):
    kernel.sh("ip link add spare type dummy; ip link set spare up; rdma link add mlx5_12 type rxe netdev spare")
    try:
        trace = kernel.sh("strace -f -e trace=%file,sendto -s 200 rdmatop --json -i 0 -x mlx5_12 2>&1 >/dev/null")
    finally:
        kernel.sh("rdma link delete mlx5_12; ip link delete spare")
    assert "infiniband/rxe0/" in trace and "/mlx5_12" not in trace
    assert set(re.findall(r'"([^"]+)", O_(?:WRONLY|RDWR)', trace)) <= {"/dev/infiniband/uverbs0"}


def test_the_dashboard_follows_a_device_that_is_added_renamed_and_deleted(kernel):
    load(kernel, 1000)
    with Terminal(kernel, "rdmatop") as terminal:
        terminal.expect("rxe0 +ACTIVE", "1,001/1.05M", absent="SIMULATED")
        visit_every_view(terminal, [("rxe0 +1 .*ACTIVE",), (r"RC +ERR +\(1024\).*qp-load", "of 1,001"),
                                    ("qp-load .* 1,000 .* 200 ",),
                                    ("RoCE has no subnet manager",), ("RoCE has no subnet manager",), ("200 QPs",)])
        drill_down(terminal, "rxe0", "qp-load")
        kernel.sh("ip link add extra type dummy; ip link set extra up; rdma link add added type rxe netdev extra")
        try:
            terminal.expect("│ added .* 1/1.05M")
            kernel.sh("rdma dev set added name renamed")
            terminal.expect("│ renamed .* 1/1.05M", absent="│ added")
            kernel.sh("timeout 10 rdma link delete renamed")
            terminal.expect("│ rxe0", absent="│ renamed")
        finally:
            kernel.sh("ip link delete extra")
        terminal.press("q")
        terminal.expect("EXIT=0", "^echo$")
