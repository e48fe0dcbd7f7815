import json
import random
import re

from harness import run


def test_routes_equal_those_of_ibtracert(start_fabric):
    lab = start_fabric("--hosts", 48, "--radix", 8, "--sms", 1)
    nodes = lab.json("mad-tap rdmatop --fabric --json --tables fabric_nodes")["fabric_nodes"]
    choose = random.Random(1)
    pairs = [choose.sample(nodes, 2) for _ in range(50)]
    script = "".join(f"rdmatop route --json -i 0 {a[key]} {b[key]}; ibtracert {a['lid']} {b['lid']}; echo; "
                     for (a, b), key in zip(pairs, ["name", "lid", "guid"] * 17))
    output, counts = lab.tapped(f"sh -c '{script}'")
    answers = output.strip().split("\n\n")
    assert len(answers) == 50 and counts["writes"] == 0
    lengths = set()
    for answer in answers:
        ours, theirs = answer.split("\n", 1)
        hops = [(hop["port"], hop["peer_port"], hop["peer_node"]) for hop in json.loads(ours)["hops"]]
        assert hops == [(int(out), int(into), name)
                        for out, into, name in re.findall(r'^\[(\d+)\] -> .*\}\[(\d+)\] .*"(.*)"$', theirs, re.M)]
        lengths.add(len(hops))
    assert {2, 4, 6} <= lengths


def test_a_route_over_a_dead_link_says_where_it_breaks(fabric):
    uplink = fabric.json("mad-tap rdmatop route host2 host9 --json -i 0")["hops"][1]["port"]
    fabric.kill_sm(1)
    fabric.kill_sm(0)
    fabric.console(f'Unlink "leaf0"[{uplink}]')
    done = fabric.attempt("mad-tap rdmatop route host2 host9 -i 0")
    assert done.returncode == 1 and f"leaves leaf0 by port {uplink}, which is down" in done.stderr


def test_each_hop_has_its_load_and_wait():
    arguments = "--demo", "route", "gpu-017 mlx5_1", "gpu-104 mlx5_1", "-i", 0.2
    hops = json.loads(run(*arguments, "--json").stdout)["hops"]
    assert [hop["hop"] for hop in hops] == [1, 2, 3, 4] and hops[-1]["peer_node"] == "gpu-104 mlx5_1"
    assert all(hop["tx_ratio"] > 0 and hop["stall_ratio"] > 0.1 and hop["peer_errors"] == 0 for hop in hops)
    assert "adaptive routing may use other paths" in run(*arguments).stdout


def test_what_cannot_be_routed_gets_one_line():
    for demo, to, words in [("ndr", "nobody", "no node has"),
                            ("ndr", "40000", "not on one subnet"), ("ndr,user=plain", "1", "needs root"),
                            ("roce", "1", "RoCE has no")]:
        done = run(f"--demo={demo}", "route", "-i", 0, "2", to, status=2)
        assert words in done.stderr and done.stderr.count("\n") == 1 and not done.stdout


def test_a_route_that_cannot_be_read_is_not_called_broken():
    assert "not permitted" in run("--demo=hosts=16,smp=keyed,sa=strict", "route", "-i", 0, 1, 20, status=2).stderr


def test_the_sa_gives_the_same_route_where_smps_are_barred():
    routes = [run(f"--demo=hosts=16,freeze=1,smp={smp}", "route", "-i", 0, 1, 20).stdout for smp in ("open", "keyed")]
    assert routes[0].splitlines()[1:] == routes[1].splitlines()[1:] and "spine" in routes[0]


def test_hosts_with_several_rails_get_a_route_on_each():
    def ends(*nodes):
        hops = json.loads(run("--demo=calm=1", "route", "-i", 0, "--json", *nodes).stdout)["hops"]
        return list(zip([hop["node"] for hop in hops if hop["hop"] == 1],
                        {hop["route"]: hop["peer_node"] for hop in hops}.values()))

    rails = [(f"gpu-017 mlx5_{rail}", f"gpu-104 mlx5_{rail}") for rail in range(8)]
    assert ends("gpu-104") == ends("gpu-017", "gpu-104.cluster") == rails
    assert ends("gpu-104 mlx5_3") == ends("gpu-017 mlx5_3", "gpu-104") == ends("gpu-104", "-C", "mlx5_3") == [rails[3]]
