"""The Overview, and what the other views of a host put first."""
import copy
import json
import re

import pytest
from harness import Terminal, snapshot

TABLES = "devices,ports,resources,qps,processes,jobs,sms,findings"


@pytest.fixture(scope="module")
def host():
    """One adapter, with the demo's jobs and two subnet managers."""
    return snapshot("--demo=is3,calm=1", "-i", "0.1", "--tables", TABLES)


def replay(here, documents, size=(132, 43), seconds_apart=600, options=""):
    """By default the samples are so far apart that play does not move on by itself."""
    times = (divmod(position * seconds_apart, 60) for position in range(len(documents)))
    (here.folder / "edited.json").write_text("".join(
        json.dumps({**document, "time": f"2026-01-01T10:{minute:02}:{second:02}.000Z"}) + "\n"
        for document, (minute, second) in zip(documents, times)))
    return Terminal(here, f"TZ=UTC rdmatop replay edited.json {options}", size)


def with_activity(host, active):
    """`active` gives a process's name the number of its QPs that move, and its rates of packets and of bits."""
    document = copy.deepcopy(host)
    for process in document["processes"]:
        qps, packets, bits = active.get(process["comm"], (0 if active else None, None, None))
        process.update(qps_active=qps, tx_packets_per_s=packets, rx_packets_per_s=packets, tx_bps=bits, rx_bps=bits)
    return document


def test_jobs_are_ranked_by_the_best_measure_that_is_known(here, host):
    documents = [with_activity(host, {"vllm": (2, 5e6, 1e9), "python3": (50, 250, 4e9)}),
                 with_activity(host, {"vllm": (2, 5e6, None), "python3": (50, 250, None)}),
                 with_activity(host, {"vllm": (2, None, None), "python3": (50, None, None)}), with_activity(host, {})]
    with replay(here, documents) as terminal:
        terminal.expect(r"TX \+ RX.*\n.*slurm:48213 .*~8\.00 Gb/s .*\n.*serving/cha.* vllm .*~2\.00 Gb/s ")
        terminal.press(".")
        terminal.expect(r"PACKETS/s.*\n.* vllm .* 10\.0M .*\n.*slurm:48213 .* 500 ")
        terminal.press(".")
        terminal.expect(r"ACTIVE QPS.*\n.*slurm:48213 .* 50 .*\n.*vllm .* 2 ", "busiest first")
        terminal.press(".")
        terminal.expect(r"QPS HELD.*\n.*daos_agent", "activity not known", absent="busiest")


def test_every_adapter_has_a_usage_bar_and_the_chosen_one_has_five(here):
    with Terminal(here, "rdmatop --demo") as terminal:
        terminal.expect(*(rf"^│ mlx5_{number} .*▆ +[\d,]+/8,192 │" for number in range(8)))
        terminal.press("End")
        terminal.expect("╭ mlx5_7 ", r"Jobs.*\n.*\n│ slurm:48213",
                        *(rf" {kind} +▆+ +[\d,]+/[\d,]+ " for kind in ("qp", "cq", "mr", "pd", "srq")))


def test_a_fuller_resource_replaces_the_qps(here, host):
    document = copy.deepcopy(host)
    next(row for row in document["resources"] if row["kind"] == "mr").update(curr=990, max=1000)
    with replay(here, [document]) as terminal:
        terminal.expect("FULLEST", r"^│ mlx4_0 .* mr +▆+ +990/1,000")


@pytest.mark.parametrize("samples, oldest_label, cells", [(4, "-3s", r"(\. {10,}){2}@{10,} \. {10,}"),
                                                          (300, "-4min", r"\.{20,}@+\.*")])
def test_history_fills_its_width_and_a_short_stall_survives_zooming_out(here, host, samples, oldest_label, cells):
    small = {key: value for key, value in host.items() if key not in ("qps", "processes", "jobs")}
    documents = [{**small, "ports": [{**host["ports"][0], "stall_basis": "tick",
                                      "stall_ratio": 0.9 if position == samples - 2 else 0}]}
                 for position in range(samples)]
    with replay(here, documents, seconds_apart=1, options="--ascii") as terminal:
        terminal.expect("xmit-wait")
        terminal.press("L")
        terminal.expect("PAUSED", rf"^\| mlx4_0     {cells} \|\|", f" {oldest_label} .* now")


def test_failed_qps_lead_their_lists_until_the_user_sorts(here):
    with Terminal(here, "rdmatop --demo", (132, 43)) as terminal:
        terminal.press("3")
        terminal.expect(r"QPN.*\n(.* ERR .*gmx_mpi.*\n){5}.* python3", " 5 in ERR ", r"By state.*\n│ ERR .* 5 ││")
        terminal.press("s")
        terminal.expect(r"DEVICE▴.*\n│ mlx5_0 ")
        terminal.press("4")
        terminal.expect(r"PID.*\n.*gmx_mpi.*\n.*daos_agent")


def test_a_process_is_not_repeated_for_devices_that_it_has_only_opened(here, host):
    user = next(row for row in host["processes"] if row["comm"] == "python3")
    nothing = {key: 0 for key in user if re.fullmatch("qps.*|cqs|mrs|pds|srqs|cm_ids|mr_bytes", key)}
    opened = [{**user, **nothing, "device": device} for device in ("idle_a", "idle_b")]
    watcher = [{**row, "pid": 77, "comm": "watcher"} for row in opened]
    with replay(here, [{**host, "processes": [*opened, user, *watcher]}]) as terminal:
        terminal.press("4")
        screen = terminal.expect("uses mlx4_0 +only has open idle_a, idle_b")
        assert re.findall(r"^│ +\d+ +(\w+) .* (idle_.|mlx4_0) ", screen, re.M) == [("python3", "mlx4_0"),
                                                                                   ("watcher", "idle_a")]
        terminal.type("/device=idle_b\n")
        terminal.expect(" 1 of 2 ")


def test_a_silent_manager_comes_first_and_its_heartbeat_shows_when_it_stopped(here, host):
    master, standby = sorted(host["sms"], key=lambda sm: sm["state"])
    master, standby = ({**sm, "last_answer_seconds": 0} for sm in (master, standby))
    silent = {**standby, "contact": "silent", "state": None, "last_state": "standby", "last_answer_seconds": 9}
    documents = [{**host, "qps": [], "sms": [master, other]} for other in (standby, standby, silent, silent)]
    with replay(here, documents, (80, 24), seconds_apart=1) as terminal:
        terminal.expect("Adapters")
        terminal.press("6", "L")
        terminal.expect(r"(?s)SILENT, was standby.*heartbeat +━+×+ │.*master.*heartbeat +━+ │")


def test_a_managers_rate_covers_the_time_since_it_was_last_asked(here, host):
    master = next(sm for sm in host["sms"] if sm["state"] == "master")
    waiting = [{**master, "last_answer_seconds": second, "act_per_s": None} for second in range(9)]
    answered = {**master, "last_answer_seconds": 0, "act_per_s": 20}
    documents = [{**host, "qps": [], "sms": [sm]} for sm in (*waiting, answered)]
    with replay(here, documents, seconds_apart=1) as terminal:
        terminal.expect("Adapters")
        terminal.press("6", "L")
        terminal.expect("PAUSED", "activity +█{100,} │", "mlx4_0/1 +state ACTIVE +SM's LID 1 ")


def test_a_counter_that_overflowed_says_so_in_words(here, host):
    port = {**host["ports"][0], "saturated": ["xmit_wait"], "xmit_wait": 2**32 - 1, "xmit_wait_per_s": None,
            "stall_ratio": None, "stall_basis": None}
    with replay(here, [{**host, "ports": [port]}]) as terminal:
        terminal.expect(r"mlx4_0 .*\+ +overflow", r"\+ counter overflowed")


def test_our_switches_are_not_a_wall_of_question_marks_before_they_have_rates(here):
    with Terminal(here, "rdmatop --demo -i 600") as terminal:
        terminal.press("2")
        terminal.expect("A rate needs a second reading", absent=r"leaf-01 +\?")
        terminal.press("m", "m")
        terminal.expect("discards by port", "leaf-01 +▮{32}")


def test_an_ethernet_host_has_no_tabs_for_a_subnet(here):
    with Terminal(here, "rdmatop --demo=roce") as terminal:
        terminal.expect("4 Processes +7 Health")
        terminal.press("4", "Tab")
        terminal.expect("Findings")


def test_the_cluster_view_marks_stragglers_sorts_and_filters(here):
    """n2's adapter is a hundred times slower than the others'."""
    shell = here.folder / "shell"
    shell.write_text('#!/bin/sh\ndemo=xdr; [ "$1" = n2 ] && demo=is3\nshift\n'
                     'exec sh -c "$(echo "$*" | sed "s/--demo[^ ]*/--demo=$demo,calm=1,hosts=16/")"\n')
    shell.chmod(0o755)
    with Terminal(here, f"rdmatop --demo --hosts 'n[1-4]' --ssh {shell}") as terminal:
        terminal.expect(r"HOST.*\n│ n2 +slow +\S+S", "n1 +ok", "n3 +ok", "n4 +ok", "1 slow")
        terminal.press("s", "S")
        terminal.expect(r"HOST▾.*\n│ n4 .*\n│ n3 .*\n│ n2 ")
        terminal.type("/status=slow\n")
        terminal.expect(" 1 of 1 ", "│ n2 ", absent="│ n[134] ")
