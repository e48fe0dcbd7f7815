"""Findings that compare hosts, and check on files that hold several hosts. Every host is a demo on this machine."""
import csv
import json

import pytest
from harness import RDMATOP, run

DEMO = "--demo=ndr,calm=1,hosts=32,radix=16,qps=8"


@pytest.fixture
def hosts(tmp_path):
    """Gives the options for a list of hosts. `slow` shows one of its eight rails, and `dead` cannot be reached."""
    (tmp_path / "shell").write_text("""case $1 in
        dead) exit 255;;
        slow) eval "exec $2 --device mlx5_0";;
        esac; eval "exec $2" """)
    return lambda names: ("--hosts", names, "--ssh", f"exec sh {tmp_path}/shell", "--remote-command", RDMATOP, DEMO,
                          "-i", 0.1)


def stragglers(text):
    return [(document["host"], row["host"], row["severity"]) for document in map(json.loads, text.splitlines())
            for row in document.get("findings", []) if row["kind"] == "host_slow"]


@pytest.mark.parametrize("tables", [(), ("--tables", "findings")])
def test_an_export_names_the_straggler_even_if_it_comes_first(hosts, tables):
    assert stragglers(run(*hosts("slow,a,b"), "--json", *tables).stdout) == [("slow", "slow", "warning")]


def test_check_shows_a_straggler_and_does_not_count_it(hosts):
    text = run("check", *hosts("a,slow,b")).stdout
    assert "slow: OK" in text and text.count("host_slow: slow may be a straggler") == 1 and "not counted" in text
    for option in (("--silence", "slow"), ("--ignore", "host_slow"), ("--threshold", "host_share=2%")):
        done = run("check", *hosts("a,slow,b"), *option)
        assert len(done.stdout.splitlines()) == 3 and not done.stderr


@pytest.mark.parametrize("saving", [("--json", "-o"), ("record",)])
def test_check_of_a_saved_file_answers_as_check_of_the_hosts(hosts, saving, tmp_path):
    def headlines(done):
        """A recording of demos is simulated as a whole, even for the host that never answered."""
        lines = done.stdout.replace(" [SIMULATED]", "").splitlines()
        return [line.partition(": it sends")[0] for line in lines if not line.startswith(" ")]

    options = hosts("slow,a,dead,b")
    run(*saving, tmp_path / "saved", *options, "-n", 2, status=1)
    assert stragglers(run("replay", tmp_path / "saved", "--json").stdout) == [("slow", "slow", "warning")] * 2
    saved = run("check", tmp_path / "saved", status=3)
    assert headlines(saved) == headlines(run("check", *options, status=3)) and saved.stdout.count("host_slow") == 1
    assert "dead: UNKNOWN: the remote shell ended with status 255" in saved.stdout
    assert "slow: CRITICAL" in run("check", tmp_path / "saved", "--expect-ports", 8, status=2).stdout
    assert not stragglers(run("check", tmp_path / "saved", "--json", "--threshold", "host_count=4", status=3).stdout)


def test_each_host_of_a_file_keeps_its_own_history(tmp_path):
    first = json.loads(run(DEMO, "--json", "-i", 0.1, "--tables", "devices,ports").stdout)

    def document(host, link_downed):
        ports = [{**first["ports"][0], "link_downed": link_downed}, *first["ports"][1:]]
        return json.dumps({**first, "host": host, "ports": ports}) + "\n"

    (tmp_path / "saved").write_text(document("a", 0) + document("b", 50) + document("a", 3) + document("b", 50))
    text = run("check", tmp_path / "saved", status=1).stdout
    assert text.startswith("a: WARNING") and "went down 3 times" in text and "\nb: OK" in text
    replayed = run("replay", tmp_path / "saved", "--json", "--tables", "findings").stdout.splitlines()
    assert [[row["host"] for row in json.loads(line)["findings"] if row["kind"] == "link_flapping"]
            for line in replayed] == [[], [], ["a"], []]


def test_a_finding_names_its_host_in_json_only(hosts):
    demo = "--demo", "-i", 0.1
    local = json.loads(run(*demo, "--fabric", "--json", "--tables", "findings").stdout)
    assert {(bool(row["device"]), row["host"]) for row in local["findings"]} == {(True, local["host"]), (False, None)}
    remote = json.loads(run(*hosts("a"), *demo, "--json", "--tables", "findings").stdout)
    assert {row["host"] for row in remote["findings"]} == {"a"}
    metrics = [line for line in run(*demo, "--prometheus").stdout.splitlines() if line.startswith("rdmatop_finding_")]
    assert metrics and not any("host=" in line for line in metrics)
    assert next(csv.reader(run(*demo, "--csv", "findings").stdout.splitlines())).count("host") == 1


@pytest.mark.parametrize("demo, kind", [("hang", "job_hung"), ("straggler", "job_straggler")])
def test_the_demos_of_a_job_lead_to_one_suspect_in_every_output(demo, kind, tmp_path):
    def suspects(*arguments):
        documents = [json.loads(line) for line in run(*arguments).stdout.splitlines()]
        return len(documents), [(row["kind"], row["severity"], row["host"], row["pid"])
                                for document in documents for row in document["findings"]]

    option = f"--demo={demo},seed=5"
    count, found = suspects(option, "--json")
    assert count == 1 and [row[:2] for row in found] == [(kind, "warning")] and all(found[0])
    assert suspects(option, "job", "48213", "--json") == (64, found)
    assert f"(pid {found[0][3]}) on {found[0][2]} (about a job, so not counted)" in run(option, "check").stdout
    run(option, "record", tmp_path / "job.rec", "-n", 1)
    assert suspects("replay", tmp_path / "job.rec", "--json") == (64, found)
