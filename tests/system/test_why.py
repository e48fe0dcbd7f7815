"""rdmatop why: real error lines, and the suspect that it names on simulated and lab fabrics."""
import ctypes
import json
import re
import subprocess

import pytest
from harness import ENV, RDMATOP, ROOT, run, snapshot
from sysfs import Adapter, Function, Machine, Port

ENTRIES = (ROOT / "tests/data/error-logs/reports.txt").read_text().split("\n== ")[1:]
REPORTS = [entry.split("\n", 2) for entry in ENTRIES]
LOCAL_SHELL = "--ssh", 'sh -c "eval exec \\$2" --'


def nccl(host="gpu-017", peer="10.10.0.104", status="IBV_WC_RETRY_EXC_ERR(12)", rest="hca mlx5_1"):
    """The format of NCCL 2.28."""
    return (f"{host}:41201:41260 [1] transport/net_ib.cc:2453 NCCL WARN NET/IB: Got completion from peer {peer}<40211> "
            f"with status={status} opcode=IBV_WC_SEND(0) reqSize=0 vendor_err=129 req_type=Send {rest}\n")


def open_mpi(host, peer):
    """It does not tell the rail."""
    return (f"[[1,1],2][btl_openib_component.c:3496:handle_wc] from {host} to: {peer} error polling LP CQ "
            "with status RETRY EXCEEDED ERROR status number 12 for wr_id 1 opcode 0  vendor error 129 qp_idx 0")


def why(text, demo="calm=1", *options, interval=0.2):
    return json.loads(run("why", "-", f"--demo={demo}", "--json", "-i", interval, *options, input=text).stdout)


def chosen(text):
    return next(error for error in why(text, "efa", interval=0)["log_errors"] if error["chosen"])


def said(answer, result):
    return " | ".join(row["message"] for row in answer["diagnosis"] if row["result"] == result)


def suspect(answer):
    return next((row for row in answer["diagnosis"] if row["result"] == "suspect"), None)


@pytest.mark.parametrize("source,labels,lines", REPORTS, ids=[report[0].split(".com/")[1] for report in REPORTS])
def test_lines_from_public_reports(source, labels, lines):
    expected = dict(label.split("=") for label in labels.split()[1:])
    error = chosen(lines)
    assert {key: "null" if error[key] is None else str(error[key]) for key in expected} == expected


def test_statuses_have_the_numbers_that_libibverbs_gives_them():
    verbs = ctypes.CDLL("libibverbs.so.1")
    verbs.ibv_wc_status_str.restype = ctypes.c_char_p
    statuses = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 20]
    log = "".join(f"completion failed: {verbs.ibv_wc_status_str(status).decode()}\n" for status in statuses)
    assert [error["status"] for error in why(log, "efa", interval=0)["log_errors"]] == statuses


def test_a_log_gives_the_same_error_however_it_was_saved():
    line = nccl()
    forms = ["\x1b[31m" + line.replace("NCCL WARN", "\x1b[1mNCCL WARN\x1b[0m"), line.replace("\n", "\r\n"),
             "50%|###\r" + line, " 3: [2027-01-04 10:00:01] " + line.replace(" ", "\u00a0"), "x" * 100000 + "\n" + line]
    fields = "host", "pid", "device", "peer_address", "status"
    for text in [form.encode() for form in forms] + [line.encode("utf-16")]:
        done = subprocess.run([RDMATOP, "why", "-", "--demo=efa", "--json", "-i0"], input=text,
                              capture_output=True, env=ENV)
        error, = json.loads(done.stdout)["log_errors"]
        assert [error[field] for field in fields] == ["gpu-017", 41201, "mlx5_1", "10.10.0.104", 12]
    unquoted = run("why", "--demo=efa", "--json", "-i0", *line.split()).stdout
    assert json.loads(unquoted)["log_errors"][0]["device"] == "mlx5_1"


def test_congestion_on_the_way_is_the_suspect_and_only_on_its_own_rail():
    answer = why(nccl(), "ndr")
    ends = [(hop["route"], hop["node"]) for hop in answer["hops"] if hop["hop"] == 1]
    assert ends == [(1, "gpu-017 mlx5_1"), (2, "gpu-104 mlx5_1")]
    assert (suspect(answer)["node"], suspect(answer)["port"]) == ("leaf-08", 8)
    other_rail = why(nccl(rest="hca mlx5_7"), "ndr")
    assert not suspect(other_rail) and "8 of the 8 hops to the peer and back" in said(other_rail, "ruled_out")


def test_congestion_on_the_way_to_another_host_is_only_a_lead():
    for peer in "10.10.0.50", "10.0.0.104":
        answer = why(nccl(peer=peer), "ndr")
        assert not suspect(answer) and "Congestion starts at leaf-08" in said(answer, "lead")


def test_without_the_peer_and_the_rail_a_busy_port_is_only_a_lead():
    for text in "192.0.2.1", "qp 99999", nccl(peer="192.0.2.1", rest="").replace("41201", "7"):
        answer = why(text, "roce")
        assert not suspect(answer) and "Pause storm" in said(answer, "lead")
    assert "Pause storm" in suspect(why("192.0.2.1", "roce", "-d", "mlx5_0"))["message"]


def test_advice_on_roce_never_mentions_a_lid():
    for text in "192.0.2.1", "99", "qp 99":
        assert "LID" not in json.dumps(why(text, "roce")["diagnosis"])
    assert "LID or GID" in json.dumps(why("192.0.2.1")["diagnosis"])


def test_a_cable_with_a_finding_is_not_ruled_out():
    """The optics of mlx5_2 are a finding of the host, and not of the fabric."""
    for text, hops in ("192.0.2.1", "14 of the 16"), (nccl(peer="10.10.0.18", rest="hca mlx5_2"), "2 of the 4"):
        answer = why(text, "cables")
        assert "too little light" in said(answer, "lead") + said(answer, "suspect")
        assert f"{hops} hops" in said(answer, "ruled_out") and "mlx5_2" not in said(answer, "ruled_out")


def test_without_the_rail_only_one_failing_link_can_be_the_suspect():
    congested = why(open_mpi("gpu-017", "gpu-104"), "ndr")
    assert not suspect(congested) and "Congestion starts at leaf-08/8" in said(congested, "lead")
    two_rails = why(open_mpi("gpu-017", "gpu-041"), "cables")
    assert not suspect(two_rails) and all(port in said(two_rails, "lead") for port in ("mlx5_0/1", "mlx5_2/1"))
    assert not suspect(why("10.10.0.18", "cables"))
    assert not suspect(why(open_mpi("gpu-017", "b"), "roce", "--hosts", "b", *LOCAL_SHELL))


def test_without_the_rail_a_port_that_went_down_is_examined_too(tmp_path):
    ports = [Port(lid=1), Port(lid=2), Port(state="1: DOWN"), Port(state="1: DOWN")]
    ports[2].counters.update(link_downed=1, port_rcv_data=1 << 30)
    machine = Machine(tmp_path, [Adapter(f"mlx5_{number}", Function(f"0000:1{number}:00.0"), [port])
                                 for number, port in enumerate(ports)])
    text = "completion failed: transport retry counter exceeded"
    answer = json.loads(run("why", text, "--json", "-i0", *machine.write()).stdout)
    assert suspect(answer)["device"] == "mlx5_2" and "mlx5_3" not in json.dumps(answer["diagnosis"])


def test_a_bad_cable_at_the_peer_is_found_without_knowing_the_rail():
    answer = why(open_mpi("gpu-002", "gpu-041.cluster"), "cables")
    assert "Whether the connection used the suspect's rail" in said(answer, "unseen")
    assert "8 were examined" in said(answer, "note") and "gpu-041 mlx5_0" in suspect(answer)["message"]


def test_a_healthy_fabric_gives_no_suspect():
    text = run("why", nccl(), "--demo=calm=1", "-i", 0.2).stdout
    assert "None was found" in text and "forwarding tables lead there and back" in text
    assert "process on gpu-104 died" in text


def test_an_error_that_the_peer_raised_is_not_blamed_on_congestion():
    answer = why(nccl(status="IBV_WC_REM_ACCESS_ERR(10)"), "ndr")
    assert suspect(answer)["host"] == "gpu-104" and "Congestion" in said(answer, "lead")


def test_in_a_whole_log_the_host_that_most_others_blame_is_the_suspect():
    log = nccl("gpu-001", "10.10.0.2", "IBV_WC_WR_FLUSH_ERR(5)") + nccl("gpu-009", "10.10.0.8")
    answer = why(log + "".join(nccl(f"gpu-00{host}", "10.10.0.50") for host in (3, 4, 5)))
    assert suspect(answer)["host"] == "gpu-050" and "3 hosts" in suspect(answer)["message"]


def test_an_address_in_each_form_leads_to_the_same_adapter():
    nodes = snapshot("--demo=calm=1", "--fabric", "--tables", "fabric_nodes", "-i0")["fabric_nodes"]
    node = next(node for node in nodes if node["name"] == "gpu-104 mlx5_1")
    gid = "fe80:0000:0000:0000:" + ":".join(re.findall("....", node["guid"][2:]))
    for text in [str(node["lid"]), f"LID {node['lid']:#x}", gid]:
        hops = why(text, interval=0)["hops"]
        assert [hop["node"] for hop in hops if hop["hop"] == 1] == ["gpu-017 mlx5_1", node["name"]]
    answer = why("qp 0xa00", "calm=1", "-d", "mlx5_0", interval=0)
    assert "python3 (pid 41200)" in said(answer, "note") and answer["hops"][1]["peer_node"] == "gpu-018 mlx5_0"


def test_roce_checks_the_gid_the_mtu_and_the_priority():
    good = why(nccl(host="pod-7", rest="localGid ::ffff:10.40.3.17 remoteGids::ffff:10.40.3.99"), "roce,calm=1")
    assert not suspect(good) and "The GID" in said(good, "ruled_out")
    assert "priority of gpu-017 irdma0" in said(good, "ruled_out")
    link_local = why(nccl(rest="localGid fe80::b83f:d203:a4:1030 remoteGidsfe80::1"), "roce,calm=1")
    assert "link-local" in suspect(link_local)["message"] and "Index 3" in suspect(link_local)["message"]
    both = why(nccl(rest="localGid ::ffff:10.40.3.17 remoteGids::ffff:10.40.1.17"), "roce",
               "--hosts", "b", *LOCAL_SHELL)
    assert "MTUs differ" in suspect(both)["message"]
    assert "Pause storm" in suspect(why("10.40.0.200", "roce"))["message"]


def test_a_route_over_a_dead_link_is_the_suspect(fabric):
    uplink = fabric.json("mad-tap rdmatop route host2 host9 --json -i 0")["hops"][1]["port"]
    line = "from host2 to: host9 error polling LP CQ with status RETRY EXCEEDED ERROR status number 12"
    assert not suspect(fabric.json(f"mad-tap rdmatop why '{line}' --json -i 0"))
    fabric.kill_sm(1)
    fabric.kill_sm(0)
    fabric.console(f'Unlink "leaf0"[{uplink}]')
    answer = fabric.json(f"mad-tap rdmatop why '{line}' --json -i 0")
    assert f"leaves leaf0 by port {uplink}" in suspect(answer)["message"]


def test_what_cannot_be_read_is_named_and_never_ruled_out():
    answer = why(nccl(), "user=plain,calm=1")
    assert "needs root" in said(answer, "unseen") and "hop" not in said(answer, "ruled_out") and not answer.get("hops")


def test_pasted_text_stays_text_and_keys_are_not_repeated():
    text = ("[a\x1b]0;x\x07$(b):1:0:1] ib_mlx5_log.c:1 Remote access on mlx5_0:1/IB (synd 0x13 vend 0x88)\n"
            "ib_mlx5_log.c:1 RC QP 0x1 wqe[1]: RDMA_READ [rva 0x7f rkey 0x46c894] [lkey 0x640d6d] %n%s\n")
    for options in [], ["--json"]:
        output = run("why", "-", "--demo=efa", "-i0", *options, input=text).stdout
        assert "remote access error" in output and not re.search(r"[\x00-\x09\x1b]|46c894|640d6d|\$\(", output)


def test_text_without_an_error_gets_one_line(tmp_path):
    (tmp_path / "job.log").write_text(nccl())
    for text, words in [("all is well", "no RDMA error"), ("", "no RDMA error"), ("lid 99999", "out of range"),
                        (tmp_path / "job.log", "why - < FILE")]:
        done = run("why", text, "--demo", status=2)
        assert words in done.stderr and done.stderr.count("\n") == 1 and not done.stdout


@pytest.mark.parametrize("text", ["error 12", "NCCL error 12", "status=12"])
def test_a_status_may_be_typed_alone(text):
    assert chosen(text)["status"] == 12


def test_congestion_is_no_lead_for_an_error_that_never_reached_the_network():
    answer = why("gpu-017:1:2 [0] NCCL WARN Call to ibv_create_qp failed with error Cannot allocate memory", "ndr")
    assert "set-up of gpu-017" in suspect(answer)["message"] and not said(answer, "lead")
