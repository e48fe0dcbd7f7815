"""Recordings of several hosts, which a shell on this machine stands in for."""
import json
import signal
import subprocess

import pytest
from harness import ENV, RDMATOP, Terminal, eventually, run

SMALL = "--demo=is3,qps=12,hosts=4"
# The host named "dead" refuses the login, and "roce" simulates other hardware.
SHELL = ("sh -c 'case $1 in dead) echo no route to host >&2; exit 255;; "
         "roce) eval \"exec $2 --demo=roce\";; esac; eval \"exec $2\"' --")
PACE = ("-i", "0.05", "--timeout", "60")
HOSTS = ["n1", "roce", "n3"]


def record(path, hosts, *options, **expected):
    return run("record", path, "--hosts", ",".join(hosts), "--ssh", SHELL, SMALL, *PACE, *options, **expected)


def documents(path, *options):
    return [json.loads(line) for line in run("replay", path, "--json", *options).stdout.splitlines()]


def version(path):
    return int.from_bytes(path.read_bytes()[8:12], "little")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("hosts") / "three.rec"

    def record_with_distinct_times():
        """On a busy machine two rounds can end in one millisecond, and then a time would not name one of them."""
        record(path, HOSTS, "-n", 5, "--force")
        return len({document["time"] for document in documents(path)}) == 5

    assert any(record_with_distinct_times() for _ in range(10))
    return path, documents(path)


def test_every_host_comes_back_with_its_own_rows(saved):
    path, found = saved
    assert version(path) == 2 and [document["host"] for document in found] == HOSTS * 5
    assert [document["ports"][0]["link_layer"] for document in found] == ["InfiniBand", "Ethernet", "InfiniBand"] * 5


def test_each_hosts_rows_are_those_that_it_sent(tmp_path):
    # tee writes its standard output first, so the file has every sample that the recorder got.
    shell = f"sh -c 'eval \"$2 --demo=$1\" | tee /dev/fd/3 3>&1 >{tmp_path}/$1.rec' --"
    run("record", tmp_path / "all.rec", "--hosts", "roce,efa,opa", "--ssh", shell, *PACE, "-n", 6)
    found = documents(tmp_path / "all.rec")
    for start, host in enumerate(["roce", "efa", "opa"]):
        sent = [(each["ports"], each["counters"], each["qps"]) for each in documents(tmp_path / f"{host}.rec")]
        assert all((each["ports"], each["counters"], each["qps"]) in sent for each in found[start::3])
        assert found[start]["ports"] != found[start + 15]["ports"]


def test_one_host_stays_version_1(tmp_path):
    record(tmp_path / "one.rec", ["n1"], "-n", 1)
    assert version(tmp_path / "one.rec") == 1 and documents(tmp_path / "one.rec")[0]["host"] == "n1"


def test_later_rounds_are_stored_as_changes(saved, tmp_path):
    path, found = saved
    run("replay", path, "--until", found[0]["time"], "--excerpt", tmp_path / "first.rec")
    assert path.stat().st_size < 3 * (tmp_path / "first.rec").stat().st_size


@pytest.mark.parametrize("source", ["three.rec", "- <three.rec", "- < <(cat three.rec)", "three.json"])
def test_a_time_range_and_its_excerpt_hold_whole_rounds(saved, here, source):
    path, found = saved
    (here.folder / "three.rec").write_bytes(path.read_bytes())
    here.sh("rdmatop replay three.rec --json >three.json")
    command = f"rdmatop replay --from {found[3]['time']} --until {found[9]['time']}"
    assert [json.loads(line) for line in here.sh(f"{command} --json {source}").splitlines()] == found[3:12]
    here.sh(f"{command} --excerpt part.rec {source}")
    part = documents(here.folder / "part.rec")
    assert version(here.folder / "part.rec") == 2
    assert [(each["host"], each["time"], each["qps"]) for each in part] == [
        (each["host"], each["time"], each["qps"]) for each in found[3:12]]


def test_a_host_that_is_down_is_recorded_as_such(tmp_path):
    done = record(tmp_path / "a.rec", ["dead", "n1"], "-n", 3, status=1)
    found = documents(tmp_path / "a.rec")
    assert done.stderr.count("dead: no route to host") == 1
    assert [document["sources"][0]["reason"] for document in found[::2]] == ["no route to host"] * 3
    assert found[0]["sources"][0]["period_seconds"] == 0.05 and all(document["ports"] for document in found[1::2])


def test_a_restart_continues_the_file_only_for_the_same_hosts(tmp_path):
    path = tmp_path / "a.rec"
    for hosts in (["n1", "n2"], ["n1", "n2"], ["n1", "n3"]):
        record(path, hosts, "-n", 1, "--max-size", "1G")
    assert [document["host"] for document in documents(tmp_path / "a.rec.1")] == ["n1", "n2"] * 2
    assert [document["host"] for document in documents(path)] == ["n1", "n3"]


def test_following_gives_whole_rounds_through_rotations(tmp_path):
    path = tmp_path / "a.rec"
    with subprocess.Popen([RDMATOP, "record", path, "--hosts", "n[1-2]", "--ssh", SHELL, SMALL, *PACE,
                           "--max-age", "0.1", "--keep", "10000"], env=ENV) as recorder:
        try:
            eventually(path.exists)
            found = documents(path, "--follow", "-n", 20)
        finally:
            recorder.send_signal(signal.SIGTERM)
    assert recorder.returncode == 0 and (tmp_path / "a.rec.1").exists()
    assert [document["host"] for document in found] == ["n1", "n2"] * 10


def test_report_and_diff_name_the_problem(saved):
    assert "several hosts" in run("report", saved[0], status=1).stderr
    assert "several hosts" in run("diff", saved[0], saved[0], status=2).stderr


@pytest.mark.parametrize("name", ["three.rec", "three.json"])
def test_the_dashboard_opens_any_host_while_paused(saved, here, name):
    (here.folder / "three.rec").write_bytes(saved[0].read_bytes())
    here.sh("rdmatop replay three.rec --json >three.json")
    with Terminal(here, f"rdmatop replay {name}", (132, 40)) as terminal:
        terminal.expect("PAUSED", "3 hosts, 0 not answering", *(f"{host} +(ok|slow)" for host in HOSTS))
        for host, device in (("roce", saved[1][1]["devices"][0]["name"]), ("n3", saved[1][2]["devices"][0]["name"])):
            terminal.press("8", ":", *host, "Enter")
            terminal.expect(f"Showing {host}", "PAUSED", device)
