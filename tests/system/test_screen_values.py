"""What the dashboard makes of awkward values, from snapshots that are edited and then replayed."""
import copy
import json

import pytest
from harness import Terminal, snapshot

ONE_ADAPTER = "--demo=is3,calm=1"


@pytest.fixture(scope="module")
def host():
    return snapshot(ONE_ADAPTER, "-i", "0.1")


@pytest.fixture(scope="module")
def fabric():
    return snapshot("--demo=calm=1", "-i", "0.1", "--fabric")


def replay(here, documents, size=(132, 40)):
    """Ten minutes apart, so that play does not move on by itself."""
    lines = [json.dumps({**document, "time": f"2026-01-01T10:{position}0:00.000Z"})
             for position, document in enumerate(documents)]
    (here.folder / "edited.json").write_text("\n".join(lines) + "\n")
    return Terminal(here, "TZ=UTC rdmatop replay edited.json", size)


def edited(document, table, **fields):
    """A copy in which the table's first row has those fields."""
    document = copy.deepcopy(document)
    document[table][0].update(fields)
    return document


def step(terminal, key, clock, *patterns, absent=None):
    terminal.press(key)
    terminal.expect(f"PAUSED 2026-01-01 {clock}", *patterns, absent=absent)


def test_a_baseline_survives_stepping_back_and_a_cleared_counter(here, host):
    with replay(here, [edited(host, "ports", xmit_discards=total) for total in (100, 120, 125, 3, 140)]) as terminal:
        terminal.expect("discards 100")
        step(terminal, ".", "10:10", "discards 120")
        step(terminal, "b", "10:10", "discards 0 ", "since 10:10")
        step(terminal, ",", "10:00", "discards 100", absent="since")
        step(terminal, ".", "10:10", "discards 0 ")
        step(terminal, ".", "10:20", "discards 5 ")
        step(terminal, ".", "10:30", "discards 3 ")
        step(terminal, ".", "10:40", "discards 140")
        step(terminal, ",", "10:30", "discards 3 ")
        step(terminal, ",", "10:20", "discards 5 ")


def test_totals_that_start_after_the_baseline_say_when(here, host):
    with replay(here, [{**host, "counters": []}, host]) as terminal:
        terminal.expect("ACTIVE")
        terminal.press("b", "2", "Enter")
        terminal.expect("since 10:00", "Counters", absent="only since")
        step(terminal, ".", "10:10", "port_xmit_data", "totals only since 10:10:00")


def test_growth_is_not_made_up_from_an_unknown_amount(here, host):
    sizes = (None, 5 << 30, 7 << 30)
    alone = {**host, "processes": host["processes"][:1]}
    with replay(here, [edited(alone, "processes", mr_bytes=size) for size in sizes], (200, 24)) as terminal:
        terminal.expect("ACTIVE")
        terminal.press("4", "b")
        terminal.expect(r"\+QPS", absent=r"\+MEMORY")
        step(terminal, ".", "10:10", r"5\.00 GiB .* 0 B")
        step(terminal, ".", "10:20", r"7\.00 GiB .* 2\.00 GiB")


def test_an_unknown_count_of_objects_is_not_zero(here, host):
    assert host["resources"][0]["kind"] == "qp"
    with replay(here, [edited(host, "resources", curr=None)]) as terminal:
        terminal.expect(r" qp +- +│", r" cq .*\d/\d")


def test_one_subnet_with_two_masters_does_not_make_up_for_one_with_none(here, host):
    master = next(sm for sm in host["sms"] if sm["state"] == "master")
    sms = [{**master, "subnet": subnet, "lid": lid, "state": state}
           for subnet, lid, state in (("a/1", 1, "master"), ("a/1", 2, "master"), ("b/1", 1, "standby"))]
    with replay(here, [host, {**host, "sms": sms}, {**host, "sms": sms[:2]}]) as terminal:
        terminal.expect("SM ok")
        step(terminal, ".", "10:10", "NO SM")
        step(terminal, ".", "10:20", "2 SMs")


def test_the_header_says_when_a_subnet_has_no_manager_at_all(here):
    with Terminal(here, "rdmatop --demo=calm=1,sms=0 -i 0.1 --threshold sm_grace=0", (132, 30)) as terminal:
        terminal.expect("NO SM", absent="SM ok")


def test_a_port_whose_far_end_is_silent_is_not_shown_as_down(here, fabric):
    def is_cut(row):
        return row["node"] == "leaf-01" and row["port"] in (1, 2)

    end = next(filter(is_cut, fabric["fabric_ports"]))
    document = {**fabric, "fabric_ports": [row for row in fabric["fabric_ports"] if not is_cut(row)],
                "dead_ends": [{key: end[key] for key in ("subnet", "node", "guid", "port")}]}
    with replay(here, [document]) as terminal:
        terminal.expect("ACTIVE")
        terminal.press("5", "Enter", "Home", *["Left"] * 64)
        terminal.expect("leaf-01 +B ▮", "bad link leaf-01/1", r"port 1 is up, but its far end does not(.*\n.*| )answer")
        terminal.press("Right")
        terminal.expect("no cable found at port 2")


def test_a_route_is_never_shown_under_the_name_of_another_node(here):
    with Terminal(here, "rdmatop --demo --fabric -i 0.2", (132, 30)) as terminal:
        terminal.expect("by tier")
        terminal.type(":gpu-104 mlx5_1\nr")
        terminal.expect("route to gpu-104", "spine-")
        terminal.press("Space")
        terminal.expect("PAUSED")
        terminal.type(":gpu-050 mlx5_1\nr")
        terminal.expect("route to gpu-050", "Not collected", absent="spine-")
        terminal.press("Space")
        terminal.expect("route to gpu-050", "spine-", r"^│.*gpu-050 mlx5_1")


def test_nor_is_a_route_that_breaks_off(here, fabric):
    route = snapshot("--demo=calm=1", "route", "-i", "0", "gpu-017 mlx5_1", "gpu-104 mlx5_1")
    report = {**fabric["sources"][0], "name": "route", "status": "unavailable", "reason": "it breaks off"}
    with replay(here, [{**fabric, "hops": route["hops"][:2], "sources": [*fabric["sources"], report]}]) as terminal:
        terminal.expect("ACTIVE")
        terminal.type(":gpu-104 mlx5_1\nr")
        terminal.expect("route to gpu-104", "spine-", "it breaks off")
        terminal.type(":gpu-050 mlx5_1\nr")
        terminal.expect("route to gpu-050", "Not collected", absent="spine-")


def test_an_average_names_the_time_that_it_really_covers(here):
    with Terminal(here, "rdmatop --demo -i 0.1", (132, 30)) as terminal:
        terminal.expect("Gb/s")
        terminal.press("a", "a", "a")
        terminal.expect(r"avg 48(\.0)?s")


def test_a_recording_of_the_fabric_shows_our_switches_and_a_links_past(here):
    """A link's last 60 samples are kept singly, so after a longer step back they must be read again."""
    here.sh("rdmatop --demo=hosts=16,calm=1 record --fabric -i 0.02 -n 350 fabric.rec")
    recent_past = r"wait at leaf-.*\n(.*\n)*?.*[▁▇]{10} │\n.*wait at "
    with Terminal(here, "rdmatop replay fabric.rec", (132, 40)) as terminal:
        terminal.expect("ACTIVE")
        terminal.press("2", "L")
        terminal.expect("PAUSED", r"█ \d\d:", r"mlx5_1/1 › leaf-\d+ +[▮▇]")
        terminal.press("5")
        terminal.expect(recent_past)
        terminal.press("<", "<", "<")
        terminal.expect("█─{10,} ", recent_past)


def test_one_hosts_samples_are_not_mixed_with_anothers(here, host):
    other = {**edited(host, "ports", xmit_discards=7), "host": "another"}
    with replay(here, [host, other, edited(host, "ports", xmit_discards=9)]) as terminal:
        terminal.expect("2 hosts", "another")
        terminal.press("1")
        terminal.expect("ACTIVE")
        step(terminal, ".", "10:10", "Not collected")
        step(terminal, ".", "10:20", "discards 9 ")


def test_a_graph_with_no_rate_has_no_peak(here):
    with replay(here, [snapshot(ONE_ADAPTER, "-i", "0")]) as terminal:
        terminal.press("2")
        terminal.expect("peak - sent, - received")


def test_a_route_with_no_hops_is_not_another_nodes_either(here):
    with Terminal(here, "rdmatop --demo=hosts=16,calm=1 --fabric -i 0.2", (132, 30)) as terminal:
        terminal.expect("by tier")
        terminal.type(":gpu-017 mlx5_0\nr")
        terminal.expect("route to gpu-017", "starts at this very adapter")
        terminal.press("Space")
        terminal.expect("PAUSED")
        terminal.type(":gpu-005 mlx5_1\nr")
        terminal.expect("route to gpu-005", "Not collected")


def test_a_long_filter_is_taken_whole_or_refused(here):
    with Terminal(here, "rdmatop --demo=hosts=16", (132, 30)) as terminal:
        terminal.type("4/" + "".join(f"pid={100000 + number} or " for number in range(20)) + "pid=41200\n")
        terminal.expect("41200 +python3", absent="daos")
        terminal.type("/" + "x" * 1100 + "\n")
        terminal.expect("xxx_ +longer than 1023 characters")


def test_bytes_with_no_rate_do_not_turn_the_meters_to_packets(here, host):
    with replay(here, [host, edited(host, "ports", tx_bps=None, rx_bps=None)]) as terminal:
        terminal.expect("ACTIVE")
        terminal.press("2", "Enter")
        step(terminal, ".", "10:10", r"tx .* - ", absent=r"\d[kMG] p/s")


def test_the_congestion_tree_marks_estimates(here):
    with Terminal(here, "rdmatop --demo --fabric -i 0.2", (132, 43)) as terminal:
        terminal.press("7")
        terminal.expect(r"~\d+% +[│ ]*[├└]")
