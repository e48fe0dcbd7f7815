import json
import re
from threading import Timer

import pytest
from harness import Terminal, run

CALM = "--demo=ndr,calm=1,hosts=32,radix=16"


def check(*arguments, status):
    return run("check", "-i", 0.1, *arguments, status=status)


@pytest.fixture
def host(tmp_path):
    """A sysfs with one active port. Calling it changes the port's files; it returns the options to check it."""
    def write(**files):
        for name, text in files.items():
            path = tmp_path / "sys/class/infiniband/mlx5_0/ports/1" / name.replace("__", "/")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{text}\n")
        return "--sysfs", tmp_path / "sys"
    write(state="4: ACTIVE", link_layer="InfiniBand", rate="200 Gb/sec (4X HDR)", counters__link_downed=3,
          counters__symbol_error=900)
    return write


def test_a_healthy_host_is_one_line():
    assert check(CALM, status=0).stdout == "OK: 8 ports active [SIMULATED]\n"
    check(CALM, "--fabric", status=0)


def test_only_own_faults_count_without_fabric():
    text = check("--demo", status=0).stdout
    assert "port_stalled" in text and re.search(r"qp_error: gmx_mpi .* not counted", text)
    assert check("--demo", "--fabric", status=1).stdout.startswith("WARNING: Congestion starts")


def test_denied_fabric_access_matters_only_with_fabric():
    check(CALM + ",user=plain", status=0)
    assert "needs root" in check(CALM + ",user=plain", "--fabric", status=3).stdout


def test_an_unreadable_host_is_never_healthy(host, tmp_path):
    assert check("--sysfs", tmp_path, status=3).stdout.startswith("UNKNOWN: ")
    check(*host(), status=0)
    check(*host(state="garbage"), status=3)


def test_expectations(tmp_path):
    check(CALM, "--expect-ports", 8, "--expect-rate", "400G", status=0)
    assert "Only 8 of the 9" in check(CALM, "--expect-ports", 9, status=2).stdout
    assert "not the 800 Gb/s expected" in check(CALM, "--expect-rate", 800, status=1).stdout
    run(CALM, "--json", "-i", 0, "-o", tmp_path / "all")
    run(CALM, "--json", "-i", 0, "-x", "mlx5_7", "-o", tmp_path / "fewer")
    check(CALM, "--expect", tmp_path / "all", status=0)
    check(CALM, "--expect", tmp_path / "fewer", status=0)
    more = json.loads((tmp_path / "all").read_text())
    more["devices"].append({**more["devices"][0], "name": "mlx5_9", "guid": "0x0000000000000009"})
    (tmp_path / "more").write_text(json.dumps(more))
    done = check(CALM, "--expect", tmp_path / "more", "--json", status=2)
    findings = json.loads(done.stdout)["findings"]
    assert [(each["kind"], each["device"]) for each in findings] == [("expectation_unmet", "mlx5_9")]


def test_a_finding_has_the_same_id_in_every_run():
    arguments = "--demo=ndr,calm=1,hosts=32,radix=16,sms=1,dead=10", "--fabric", "--expect-rate", "800G", "--json"
    first, second = (json.loads(check(*arguments, status=1).stdout)["findings"] for _ in range(2))
    assert {"sm_no_standby", "node_unreachable", "expectation_unmet"} <= {each["kind"] for each in first}
    assert [each["id"] for each in first] == [each["id"] for each in second]


def test_a_fabric_far_from_what_is_expected_is_not_listed_in_full(tmp_path):
    run("--demo=ndr,calm=1,hosts=128,radix=16", "--fabric", "--json", "-i", 0, "-o", tmp_path / "larger")
    done = check(CALM, "--fabric", "--expect", tmp_path / "larger", status=2)
    assert done.stdout.count("expectation_unmet") == 201 and "more of this kind" in done.stdout


def test_state_adds_up_flaps_and_errors_between_runs(host, tmp_path):
    state = "--state", tmp_path / "state"
    check(*host(), *state, status=0)
    check(*host(counters__link_downed=4), *state, status=0)
    check(*host(counters__symbol_error=906), *state, status=0)
    assert "12 errors" in check(*host(counters__symbol_error=912), *state, status=1).stdout
    assert "went down 2 times" in check(*host(counters__link_downed=5), *state, status=1).stdout
    check(*host(), status=0)
    check(*host(), *state, "--silence", "mlx5_0/1", status=0)
    check(*host(), *state, "--threshold", "flaps_per_hour=3", "--threshold", "errors_per_hour=1k", status=0)
    assert "ran at 4X HDR before" in check(*host(rate="100 Gb/sec (4X EDR)"), *state, status=1).stdout


def test_a_file_that_is_no_state_is_left_alone(host, tmp_path):
    check(*host(), "--state", tmp_path / "state", status=0)
    good = (tmp_path / "state").read_text()
    for text in "my notes\n", good[:-20]:
        (tmp_path / "state").write_text(text)
        assert check(*host(), "--state", tmp_path / "state", status=3).stderr.count("\n") == 1
        assert (tmp_path / "state").read_text() == text


def test_blank_lines_that_an_editor_adds_do_not_spoil_the_state(host, tmp_path):
    state = tmp_path / "state"
    check(*host(), "--state", state, status=0)
    state.write_text(state.read_text() + "\n \r\n")
    assert "flapped 2 times" in check(*host(counters__link_downed=5), "--state", state, status=1).stdout


def test_a_port_in_init_is_watched_through_its_grace(host):
    done = check(*host(state="2: INIT"), "--threshold", "init_grace=0.5", status=2)
    assert done.stdout.startswith("CRITICAL: mlx5_0/1 is stuck in INIT")


def test_a_port_that_comes_up_within_its_grace_is_healthy(host):
    options = host(state="2: INIT")
    Timer(1.5, host, kwargs={"state": "4: ACTIVE"}).start()
    assert check(*options, "--threshold", "init_grace=1min", status=0).stdout.startswith("OK: 1 port active")


def test_later_snapshots_of_findings_call_no_working_source_stale():
    text = run(CALM, "--json", "-i", 0.1, "-n", 3, "--tables", "sources,ports,findings").stdout
    assert not [row for line in text.splitlines() for row in json.loads(line)["sources"] if row["status"] == "stale"]


def test_a_file_gives_the_findings_of_the_live_run(tmp_path):
    run("--demo", "--fabric", "--json", "-i", 0.2, "-o", tmp_path / "snapshot")
    live = json.loads((tmp_path / "snapshot").read_text())
    again = json.loads(check(tmp_path / "snapshot", "--fabric", "--json", status=1).stdout)
    subjects = [{(each["kind"], each["node"], each["port"], each["pid"]) for each in document["findings"]}
                for document in (live, again)]
    assert subjects[0] == subjects[1] and len(subjects[0]) >= 3


def test_a_recording_gives_findings_that_need_history(host, tmp_path):
    (tmp_path / "two").write_text(run(*host(), "--json", "-i", 0).stdout +
                                  run(*host(counters__link_downed=5), "--json", "-i", 0).stdout)
    assert "flapped 2 times" in check(tmp_path / "two", status=1).stdout


def test_one_hosts_counters_are_not_taken_for_anothers_history(host, tmp_path):
    one, other = (json.loads(run(*host(counters__link_downed=count), "--json", "-i", 0).stdout) for count in (3, 9))
    (tmp_path / "two").write_text(f"{json.dumps(one)}\n{json.dumps({**other, 'host': 'another'})}\n")
    said = check(tmp_path / "two", status=0).stdout
    assert [line.split(": ")[:2] for line in said.splitlines()] == [[one["host"], "OK"], ["another", "OK"]]
    assert "several hosts" in check(tmp_path / "two", "--state", tmp_path / "state", status=3).stderr
    assert not (tmp_path / "state").exists()


def test_mistakes_are_exit_3_and_one_line(tmp_path):
    for arguments in (["--threshold", "stall"], ["--threshold", "nothing=1"], ["--threshold", "stall=7"],
                      ["--threshold", "hold=-1"], ["--expect-rate", "fast"], ["--expect-ports", "0"],
                      ["--expect", tmp_path / "missing"], [tmp_path / "missing"], ["--state", tmp_path / "no/folder"],
                      ["--state", "/dev/null"], ["-o", tmp_path / "no/folder"], ["--no-such-option"], ["a", "b"]):
        done = check(CALM, *arguments, status=3)
        assert done.stderr.count("\n") == 1 and not done.stdout, arguments


def test_many_hosts_each_get_a_verdict_and_the_worst_decides(here):
    shell = here.folder / "shell"
    shell.write_text('#!/bin/sh\n[ "$1" = gone ] && { echo no route >&2; exit 255; }\nshift; exec sh -c "$*"\n')
    shell.chmod(0o755)
    check = f"rdmatop check -i 0.1 --ssh {shell}"
    healthy = here.attempt(f"{check} --demo=calm=1 --hosts 'n[1-2]'")
    assert healthy.returncode == 0 and [line[:6] for line in healthy.stdout.splitlines()] == ["n1: OK", "n2: OK"]
    assert here.attempt(f"{check} --demo --hosts n1 --expect-rate 800G").returncode == 1
    partly = here.attempt(f"{check} --demo=calm=1 --hosts n1,gone")
    assert partly.returncode == 3 and "gone: UNKNOWN" in partly.stdout and "no route" in partly.stdout
    lacking = here.attempt(f"{check} --demo=calm=1 --hosts n1,gone --expect-ports 9 --json")
    assert lacking.returncode == 2 and len(lacking.stdout.splitlines()) == 2
    assert "hosts:" not in partly.stdout + partly.stderr
    with Terminal(here, f"{check} --demo=calm=1 --hosts n1,gone,n2") as terminal:
        terminal.expect("n2: OK.*\n\n3 hosts: 2 OK, 1 UNKNOWN\nEXIT=3")


def test_a_device_that_is_left_out_is_neither_judged_nor_missed(tmp_path):
    check(CALM, "--state", tmp_path / "state", status=0)
    run(CALM, "--json", "-i", 0, "-o", tmp_path / "good")
    for options in (CALM, "--state", tmp_path / "state"), (CALM, "--expect", tmp_path / "good"), (tmp_path / "good",):
        assert check(*options, "-x", "mlx5_7", status=0).stdout.startswith("OK: 7 ports active")


def test_a_fabric_that_cannot_be_read_outranks_a_warning():
    slow = "--demo=roce", "--expect-rate", "800G"
    check(*slow, status=1)
    assert check(*slow, "--fabric", status=3).stdout.startswith("UNKNOWN: cannot read fabric")


def test_a_subnet_that_never_had_a_manager():
    assert "sm_missing" in check(f"{CALM},sms=0", "--fabric", "--threshold", "sm_grace=0", status=2).stdout
