"""Against real OpenSMs on ibsim, with infiniband-diags as the oracle."""
import json
import re
import subprocess
import time
from contextlib import contextmanager

from harness import Terminal, tap_counts
from oracles import cables_of, ibnetdiscover_cables, labelled_values, saquery_managers
from tours import drill_down, visit_every_view


def export(lab, options):
    output, counts = lab.tapped(f"rdmatop --json {options}")
    assert counts["writes"] == 0
    return json.loads(output), counts


@contextmanager
def watching(lab, options):
    """Yields a function that waits until one of an endless export's documents satisfies a test."""
    process = subprocess.Popen(f"exec mad-tap rdmatop --json -n 0 {options}", shell=True, env=lab.env, text=True,
                               stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def until(test, seconds):
        deadline = time.monotonic() + seconds
        while not test(document := json.loads(process.stdout.readline())):
            assert time.monotonic() < deadline, document
        assert time.monotonic() < deadline
        return document

    try:
        yield until
    finally:
        process.terminate()
        counts = tap_counts(process.communicate()[1])
    assert_gentle(counts)


def assert_gentle(counts):
    assert counts["writes"] == 0
    assert counts["peak_smp"] <= 4 and counts["peak_gmp"] <= 64 and counts["peak_node"] <= 2


def port(document, node, number, table="fabric_ports"):
    return next((row for row in document[table] if (row["node"], row["port"]) == (node, number)), None)


def test_managers_equal_saquery(fabric):
    document, _ = export(fabric, "--tables sms")
    ours = {(sm["lid"], sm["guid"], sm["priority"], sm["state"]) for sm in document["sms"]}
    assert ours == saquery_managers(fabric.sh("mad-tap saquery SMIR"))
    assert [(sm["name"], sm["state"]) for sm in document["sms"]] == [("host0", "master"), ("host1", "standby")]
    assert all(sm["act_count"] > 0 for sm in document["sms"])


def test_nodes_cables_and_counters_equal_the_diags(start_fabric):
    lab = start_fabric("--hosts", 200, "--radix", 12, "--sms", 1)
    planted = {"PortXmitWait": 123456, "SymbolErrorCounter": 77, "LinkDownedCounter": 255, "PortXmitDiscards": 9}
    for name, value in planted.items():
        lab.console(f'PerformanceSet "spine7"[9] PortCounters.{name}={value}')
    lab.console('PerformanceSet "spine7"[9] PortCountersExtended.PortXmitData=5000000000000')
    document, counts = export(lab, "--fabric --tables fabric_nodes,fabric_ports,ports,sms,switch_ports")
    assert_gentle(counts)
    discovered = lab.sh("mad-tap ibnetdiscover")
    assert cables_of(document) == ibnetdiscover_cables(discovered)
    port_guids = {int(row["port_guid"], 16) for row in document["fabric_ports"] if row["port_guid"]}
    assert len(port_guids) == 200
    assert port_guids == {int(guid, 16) for guid in re.findall(r"^\[\d+\]\((\w+)\)", discovered, re.M)}
    assert {node["guid"] for node in document["fabric_nodes"]} == {row["guid"] for row in document["fabric_ports"]}
    assert not any(row["stale"] or row["tx_bps"] is None for row in document["fabric_ports"])

    row = port(document, "spine7", 9)
    theirs = labelled_values(lab.sh(f"mad-tap perfquery {row['lid']} 9"))
    ours = [row["xmit_wait"], row["symbol_errors"], row["link_downed"], row["xmit_discards"]]
    assert ours == [int(theirs[name]) for name in planted] == list(planted.values())
    assert "link_downed" in row["saturated"]
    words = int(labelled_values(lab.sh(f"mad-tap perfquery -x {row['lid']} 9"))["PortXmitData"])
    assert 4 * 5000000000000 <= row["tx_bytes"] <= 4 * words


def test_without_fabric_the_mads_do_not_grow_with_it(start_fabric):
    small, large = (export(start_fabric("--hosts", hosts, "--sms", 1), "-n 1")[1] for hosts in (16, 128))
    assert [small[kind] for kind in ("smp", "perf", "sa")] == [large[kind] for kind in ("smp", "perf", "sa")]
    # Reading both ends of the host's own cable takes about ten of them.
    assert small["smp"] + small["perf"] + small["sa"] < 35


def test_a_cut_a_repair_and_a_late_host_show_within_five_seconds(fabric):
    fabric.console('Unlink "leaf3"[2]')
    time.sleep(1)
    with watching(fabric, "--fabric --tables fabric_ports") as until:
        assert not port(until(bool, 10), "host13", 1)
        for node, number in (("leaf1", 2), ("leaf2", 6)):
            fabric.console(f'Unlink "{node}"[{number}]')
        until(lambda now: port(now, "leaf1", 2)["state"] == port(now, "leaf2", 6)["state"] == "DOWN", 5)
        for node, number in (("leaf1", 2), ("leaf2", 6), ("leaf3", 2)):
            fabric.console(f'ReLink "{node}"[{number}]')
        healed = until(lambda now: port(now, "host13", 1)
                       and all(row["state"] == "ACTIVE" for row in now["fabric_ports"]), 5)
        assert cables_of(healed) == ibnetdiscover_cables(fabric.sh("mad-tap ibnetdiscover"))
        until(lambda now: not any(row["stale"] for row in now["fabric_ports"]), 5)


def test_ten_dead_nodes_of_nine_hundred_delay_no_other(start_fabric):
    lab = start_fabric("--hosts", 900, "--radix", 44, "--sms", 1)
    dead = {f"host{number}" for number in range(100, 900, 80)}
    with watching(lab, "--fabric --tables sources,fabric_ports --filter 'stale=yes or tx_bps=null'") as until:
        until(lambda now: not now["fabric_ports"], 20)
        for name in dead:
            lab.console(f'Error "{name}" 100')
        until(lambda now: {row["node"] for row in now["fabric_ports"]} == dead, 10)
        documents = [until(bool, 10) for _ in range(7)][2:]
    for document in documents:
        assert {row["node"] for row in document["fabric_ports"]} == dead
        assert all(row["stale"] and row["tx_bytes"] > 0 and row["tx_bps"] is None for row in document["fabric_ports"])
    # A sweep that waited for them would take the half second of a time-out.
    assert min(source["poll_seconds"] for document in documents for source in document["sources"]) < 0.5


def test_a_name_map_renames_nodes(fabric):
    (fabric.folder / "names").write_bytes(
        b'\xef\xbb\xbf# rack 1\r\n0x0000000000200000 "top of rack"\r\n0x100000 "boss"')
    document, _ = export(fabric, "--fabric --node-name-map names --tables fabric_nodes,ports,sms")
    assert document["ports"][0]["peer_node"] == "top of rack"
    assert document["sms"][0]["name"] == "boss"
    assert {"top of rack", "boss", "leaf1"} <= {node["name"] for node in document["fabric_nodes"]}


def test_the_dashboard_shows_wait_on_our_switch_and_a_fail_over(fabric):
    with Terminal(fabric, "NO_COLOR=1 mad-tap rdmatop", (100, 24)) as terminal:
        terminal.expect("ibsim0 +ACTIVE", "ACTIVE 4X HDR", "leaf0/3", "SM ok", absent="SIMULATED")
        terminal.press("2")
        terminal.expect(r"leaf0 +(· +){8}")
        for raised in range(1, 100):
            fabric.console(f'PerformanceSet "leaf0"[6] PortCounters.PortXmitWait={raised * 20000000}')
            if re.search(r"leaf0 +(· +){3,5}[▁-▇]{3} +(· +){2}.*\dM/s", terminal.screen()):
                break
        else:
            raise AssertionError(terminal.screen())
        ours = port(export(fabric, "-i 0 --tables switch_ports")[0], "leaf0", 6, "switch_ports")
        theirs = labelled_values(fabric.sh(f"mad-tap perfquery {ours['lid']} 6"))
        assert ours["xmit_wait"] == int(theirs["PortXmitWait"]) > 0

        visit_every_view(terminal, [("Our switches",), ("netlink does not know",), ("netlink does not know",),
                                    ("spine1 +(· +){8}", "64 ports"), ("host0.*\n│ master", "host1.*\n│ standby"),
                                    ("Findings",)])
        drill_down(terminal, "ibsim0", None)
        terminal.press("6")
        fabric.kill_sm(0)
        terminal.expect("SILENT, was master", "NO SM", "host1 .*\n│ standby.*\n│ last answer just now", seconds=5)
        terminal.expect("host1 .*\n│ master.*\n│ last answer just now", "host0 .*\n│ SILENT",
                        "SM ok", absent="ibwarn", seconds=30)
        terminal.press("q")
        assert_gentle(tap_counts(terminal.expect("EXIT=0").replace("\n", "")))


def test_reading_bit_errors_leaves_the_subnet_managers_alive(fabric):
    export(fabric, "--fabric -i 0.2")
    assert sorted(row["state"] or "" for row in export(fabric, "-i 0 --tables sms")[0]["sms"]) == ["master", "standby"]
