"""Findings on ibsim under real OpenSMs. Programs run on host2, at leaf0/3; ports 5 to 8 of a leaf are uplinks."""
import json
import os
import re
import signal
import subprocess
import threading

import pytest
from harness import eventually


def alarms(document):
    return [finding for finding in document["findings"] if finding["severity"] != "info"]


def check(lab, options=""):
    done = lab.attempt(f"mad-tap rdmatop check --json -i 0.3 {options}")
    assert "writes=0" in done.stderr, done.stderr
    return done.returncode, json.loads(done.stdout)


def lid_of(lab, name):
    nodes = lab.json("mad-tap rdmatop --fabric --json --tables fabric_nodes")["fabric_nodes"]
    return next(node["lid"] for node in nodes if node["name"] == name)


class Watch:
    """A running export of findings and events."""

    def __init__(self, lab, options=""):
        command = f"exec mad-tap rdmatop --fabric --json -n 0 -i 0.2 --tables findings,events,fabric_nodes {options}"
        self.process = subprocess.Popen(["bash", "-c", command], env=lab.env, stdout=subprocess.PIPE,
                                        stderr=subprocess.DEVNULL, text=True, start_new_session=True)
        self.documents = []
        lines = (json.loads(line) for line in self.process.stdout if line.endswith("\n"))
        threading.Thread(target=self.documents.extend, args=[lines], daemon=True).start()
        eventually(lambda: self.documents)
        assert alarms(self.documents[0]) == []

    def until(self, test):
        return eventually(lambda: test(self.documents[-1]) and self.documents[-1], 30,
                          lambda: self.documents[-1]["findings"])

    def alarm(self, **wanted):
        """Waits for such an alarm and a little longer, and returns all that were ever raised."""
        self.until(lambda document: any(wanted.items() <= each.items() for each in alarms(document)))
        seen = len(self.documents)
        eventually(lambda: len(self.documents) > seen + 5)
        return list({each["id"]: each for document in list(self.documents) for each in alarms(document)}.values())

    def events(self, kind):
        return [event for event in self.documents[-1]["events"] if event["kind"] == kind]


@pytest.fixture
def watch():
    watches = []
    yield lambda *arguments: watches.append(Watch(*arguments)) or watches[-1]
    for each in watches:
        os.killpg(each.process.pid, signal.SIGTERM)
        each.process.wait()


def test_an_untouched_fabric_is_healthy(fabric):
    status, document = check(fabric, "--fabric")
    assert (status, document["findings"]) == (0, [])
    assert check(fabric)[0] == 0


def test_a_chain_of_waits_has_its_last_port_as_the_root(fabric, watch):
    watching = watch(fabric)
    chain = [("host1", 1, 9e8), ("leaf0", 5, 6e8), ("spine0", 5, 3e8), ("leaf2", 2, 2e7)]
    for step in range(1, 5):
        fabric.console("\n".join(f'PerformanceSet "{node}"[{port}] PortCounters.PortXmitWait={int(wait * step)}'
                                 for node, port, wait in chain))
    roots = watching.alarm(kind="congestion_root")
    assert [(root["node"], root["port"], root["cause"]) for root in roots] == [("leaf2", 2, "slow_receiver")]
    assert any(each["affected"] == 3 for document in watching.documents for each in alarms(document))
    assert "tick is unknown" in roots[0]["evidence"]


def test_a_narrow_link_is_degraded_and_can_be_silenced(fabric):
    lid = lid_of(fabric, "leaf1")

    def check_while_narrow():
        """OpenSM may still be sweeping after its start, and then writes the old width back."""
        fabric.sh(f"mad-tap ibportstate {lid} 2 width 1")
        answer = check(fabric, "--fabric")
        return re.search(r"LinkWidthActive:\.+1X", fabric.sh(f"mad-tap smpquery portinfo {lid} 2")) and answer

    status, document = eventually(check_while_narrow)
    [finding] = document["findings"]
    assert (status, finding["kind"], finding["node"], finding["port"]) == (1, "link_degraded", "leaf1", 2)
    assert check(fabric)[0] == 0
    status, document = check(fabric, "--fabric --silence host5/1")
    assert status == 0 and document["findings"][0]["silenced"]


def test_splits_and_a_slower_majority_are_no_faults_but_a_slow_minority_is(here, start_fabric):
    """Every port of ibsim supports HDR, and enables only the speed that it is given."""
    forms = {("host5", 1): "2xHDR", ("host6", 1): "2xHDR", ("host28", 1): "2xHDR", ("host9", 1): "4xEDR",
             ("host10", 1): "4xEDR", ("host20", 1): "4xEDR",
             **{(f"host{number}", 1): "4xEDR" for number in range(33, 39)},
             ("host17", 1): "1xHDR", ("host30", 1): "4xSDR", ("leaf1", 9): "4xEDR", ("leaf2", 12): "1xHDR"}
    lines = []
    for line in here.sh("fat-tree 40 16").splitlines():
        if heading := re.match(r'\w+ \d+ "(\w+)"', line):
            node = heading[1]
        if cable := re.match(r'\[(\d+)\]\t"(\w+)"\[(\d+)\]', line):
            form = forms.get((node, int(cable[1]))) or forms.get((cable[2], int(cable[3])), "4xHDR")
            line = line.replace("4xHDR", form)
        lines.append(line + "\n")
    (here.folder / "mixed").write_text("".join(lines))
    _, document = check(start_fabric("--topology", here.folder / "mixed"), "--fabric")
    assert sorted((each["kind"], each["node"], each["port"]) for each in document["findings"]) == [
        ("link_degraded", *end) for end in [("leaf1", 2), ("leaf1", 3), ("leaf1", 9), ("leaf2", 2), ("leaf2", 5),
                                            ("leaf2", 12), ("leaf3", 7)]]


def test_our_own_narrow_link_is_our_fault_and_one_finding(fabric):
    fabric.sh(f"mad-tap ibportstate {lid_of(fabric, 'leaf0')} 3 width 1")
    for options in "", "--fabric":
        status, document = check(fabric, options)
        assert status == 1
        assert [(each["kind"], each["device"]) for each in alarms(document)] == [("link_degraded", "ibsim0")]


def test_a_cut_link_is_a_finding_and_leaves_events(fabric, watch):
    watching = watch(fabric)
    fabric.console('Unlink "leaf2"[6]')
    [finding] = watching.alarm(kind="link_down")
    assert "leaf2/6" in finding["message"]
    fabric.console('ReLink "leaf2"[6]')
    watching.until(lambda document: not alarms(document) and watching.events("link_up"))
    assert len(watching.events("link_down")) == len(watching.events("link_up")) == 1


def test_only_rising_errors_are_an_alarm(fabric, watch):
    fabric.console('PerformanceSet "leaf1"[2] PortCounters.SymbolErrorCounter=5000')
    watching = watch(fabric)
    fabric.console('PerformanceSet "leaf1"[2] PortCounters.SymbolErrorCounter=5040')
    [finding] = watching.alarm(kind="link_errors", node="leaf1", port=2)
    assert "40 errors" in finding["message"] and "symbol_errors 5,040" in finding["evidence"]
    fabric.console('PerformanceSet "leaf1"[2] PortCounters.SymbolErrorCounter=0')
    watching.until(lambda _: watching.events("counters_reset"))


def test_a_fail_over_is_an_event_and_no_master_is_a_finding(fabric, watch):
    watching = watch(fabric, "--tables sms --threshold sm_grace=1h")
    fabric.kill_sm(0)
    watching.until(lambda _: watching.events("sm_failover"))
    assert [finding["kind"] for finding in watching.alarm(kind="sm_no_standby")] == ["sm_no_standby"]
    fabric.kill_sm(1)
    status, document = check(fabric, "--fabric --threshold sm_grace=0")
    assert (status, [finding["kind"] for finding in alarms(document)]) == (2, ["sm_missing"])
    assert check(fabric, "--threshold sm_grace=0")[0] == 0


def test_cutting_our_own_cable_is_one_finding(fabric, watch):
    watching = watch(fabric)
    fabric.console('Unlink "leaf0"[3]')
    [finding] = watching.alarm(cause="own_cable")
    assert (finding["kind"], finding["severity"]) == ("link_down", "critical")


@pytest.mark.parametrize("command, cause", [('Unlink "leaf2"', "switch_down"), ('Error "leaf2" 100', "silent")])
def test_losing_a_switch_is_one_finding(fabric, watch, command, cause):
    watching = watch(fabric)
    fabric.console(command)
    [finding] = watching.alarm(cause=cause)
    assert (finding["kind"], finding["node"], finding["affected"]) == ("node_unreachable", "leaf2", 5)


def test_a_node_that_was_silent_from_the_start_is_found_by_its_port(fabric):
    fabric.console('Error "host5" 100')
    status, document = check(fabric, "--fabric")
    [finding] = alarms(document)
    assert (status, finding["kind"], finding["node"], finding["port"]) == (1, "node_unreachable", "leaf1", 2)


def test_cutting_an_uplink_with_no_manager_is_one_finding(fabric, watch):
    watching = watch(fabric, "--threshold sm_grace=1h")
    uplink = fabric.json("mad-tap rdmatop route host2 host9 --json -i 0")["hops"][1]["port"]
    fabric.kill_sm(1)
    fabric.kill_sm(0)
    fabric.console(f'Unlink "leaf0"[{uplink}]')
    [finding] = watching.alarm(cause="stale_routes")
    assert f"leaf0/{uplink}" in finding["message"]
    status, document = check(fabric, "--fabric --threshold sm_grace=0")
    assert status == 2
    assert sorted(each["cause"] or each["kind"] for each in alarms(document)) == ["sm_missing", "stale_routes"]


def test_state_remembers_links_between_runs(fabric):
    assert check(fabric, "--fabric --state state")[0] == 0
    fabric.console('PerformanceSet "leaf1"[1] PortCounters.LinkDownedCounter=2\nUnlink "leaf3"[2]')
    status, document = check(fabric, "--fabric --state state")
    found = sorted((each["kind"], each["node"]) for each in alarms(document))
    assert (status, found) == (1, [("link_flapping", "leaf1"), ("node_unreachable", "host13")])
    assert check(fabric, "--fabric")[0] == 0


def test_with_no_manager_that_is_the_only_finding(start_fabric):
    status, document = check(start_fabric("--sms", 0), "--fabric --threshold init_grace=0 --threshold sm_grace=0")
    assert (status, [each["kind"] for each in alarms(document)]) == (2, ["sm_missing"])
