import copy
import json

import pytest
from harness import run, snapshot


@pytest.fixture(scope="module")
def cluster():
    return snapshot("--demo=ndr,calm=1,hosts=32,radix=16,qps=800", "--fabric", "-i", 0.1)


@pytest.fixture
def differences(tmp_path):
    def compare(before, after):
        for name, document in ("a", before), ("b", after):
            (tmp_path / name).write_text(json.dumps(document))
        done = run("diff", "--json", tmp_path / "a", tmp_path / "b", status=None)
        rows = json.loads(done.stdout)["differences"]
        assert done.returncode == bool(rows)
        return [(row["kind"], row["message"]) for row in rows]
    return compare


def cable(document, node, port):
    rows = {(row["node"], row["port"]): row for row in document["fabric_ports"]}
    near = rows[node, port]
    return near, rows[near["peer_node"], near["peer_port"]]


def test_traffic_is_no_difference(cluster, differences):
    later = snapshot("--demo=ndr,calm=1,hosts=32,radix=16,qps=800", "--fabric", "-i", 1.1)
    assert later["ports"][0]["tx_bytes"] != cluster["ports"][0]["tx_bytes"]
    assert differences(cluster, later) == []


def test_lost_new_and_slower_links(cluster, differences):
    after = copy.deepcopy(cluster)
    for end in cable(after, "leaf-01", 9):
        after["fabric_ports"].remove(end)
    for end in cable(after, "leaf-02", 1):
        end.update(width=1, rate_bps=10**11)
    assert [kind for kind, _ in sorted(differences(cluster, after))] == ["lost", "slower"]
    found = dict(differences(after, cluster))
    assert "leaf-01/9" in found["new"] and "1X NDR -> 4X NDR" in found["faster"]


def test_what_discovery_had_not_reached_is_not_lost(cluster, differences, tmp_path):
    partial = copy.deepcopy(cluster)
    del partial["fabric_ports"][100:], partial["fabric_nodes"][10:]
    next(source for source in partial["sources"] if source["name"] == "fabric").update(
        status="stale", reason="discovering: 10 nodes so far")
    assert differences(cluster, partial) == []
    assert "whole fabric" in run("diff", tmp_path / "a", tmp_path / "b").stderr
    assert "discovering" in run("check", "--fabric", "--expect", tmp_path / "a", tmp_path / "b", status=3).stdout
    assert "part of the fabric" in run("check", "--expect", tmp_path / "b", tmp_path / "a", status=3).stderr


def test_swapped_cables_have_moved(cluster, differences):
    after = copy.deepcopy(cluster)
    (one, host), (other, other_host) = cable(after, "leaf-02", 1), cable(after, "leaf-02", 2)
    for key in "peer_guid", "peer_node":
        one[key], other[key] = other[key], one[key]
    host["peer_port"], other_host["peer_port"] = 2, 1
    assert sorted(differences(cluster, after)) == [("moved", f"{host['node']}/1: peer leaf-02/1 -> leaf-02/2"),
                                                   ("moved", f"{other_host['node']}/1: peer leaf-02/2 -> leaf-02/1")]


def test_errors_and_resources_differ_only_when_they_grow(cluster, differences):
    after = copy.deepcopy(cluster)
    cable(after, "leaf-03", 4)[0]["symbol_errors"] += 7
    after["resources"][0]["curr"] *= 3
    after["resources"][1]["curr"] += 1
    assert differences(cluster, after) == [("growth", "mlx5_0 resource qp: curr 100 -> 300"),
                                           ("errors", "leaf-03/4: symbol_errors 0 -> 7")]
    assert differences(after, cluster) == []


def test_a_renamed_device_is_one_difference(cluster, differences):
    after = json.loads(json.dumps(cluster).replace('"mlx5_2"', '"ibp2s0"'))
    assert differences(cluster, after) == [("changed", "ibp2s0: name mlx5_2 -> ibp2s0")]


def test_two_hosts_differ_in_settings_but_not_in_addresses(differences):
    """A netdev MTU of 1500 gives a port MTU of 1024."""
    one = snapshot("--demo=roce", "-i", 0)
    other = copy.deepcopy(one)
    other["host"] = "gpu-018"
    for row in other["devices"] + other["ports"]:
        row["guid"] = "0x0000000000000001"
    for row in other["gids"]:
        row["gid"] = "fe80::1"
    other["resources"][0]["curr"] += 5000
    assert differences(one, other) == []
    next(port for port in other["ports"] if port["device"] == "mlx5_1")["mtu"] = 4096
    other["devices"][0]["firmware"] = "1.2.3"
    next(row for row in other["priorities"] if row["pfc"] == "on").update(pfc="off", dscp=None)
    other["gids"].pop()
    found = [message for _, message in differences(one, other)]
    assert len(found) == 5 and "mlx5_1/1: mtu 1024 -> 4096" in found
    assert all(any(word in message for message in found) for word in ("firmware", "pfc on -> off", "dscp", "GID"))


def test_trouble_is_exit_2_and_one_line(cluster, tmp_path):
    (tmp_path / "good").write_text(json.dumps(cluster))
    (tmp_path / "cut").write_text(json.dumps(cluster)[:5000])
    (tmp_path / "empty").write_text("")
    (tmp_path / "other").write_text(run("--demo", "--json", "--tables", "mrs").stdout)
    (tmp_path / "nameless").write_text(json.dumps({**cluster, "devices": [{"guid": cluster["devices"][0]["guid"]}]}))
    for name in "cut", "nameless", "empty", "other", "missing":
        done = run("diff", tmp_path / "good", tmp_path / name, status=2)
        assert done.stderr.count("\n") == 1 and name in done.stderr and not done.stdout


def test_a_file_of_several_hosts_is_not_taken_for_its_last(cluster, tmp_path):
    for name, first in ("a", cluster), ("b", {**cluster, "ports": []}):
        (tmp_path / name).write_text(json.dumps(first) + json.dumps({**cluster, "host": "another"}))
    assert "several hosts" in run("diff", tmp_path / "a", tmp_path / "b", status=2).stderr
    assert "several hosts" in run("check", "--demo", "--expect", tmp_path / "a", status=3).stderr
