"""A full disk and too few descriptors, for the whole program. I/O faults are in tests/unit/faults."""
import json
import re
import resource
import subprocess

import pytest
from harness import ENV, RDMATOP, eventually, run, snapshot

SMALL = "--demo=is3,hosts=4,qps=8"


@pytest.fixture
def sysfs(tmp_path):
    port = tmp_path / "class/infiniband/mlx5_0/ports/1"
    (port / "counters").mkdir(parents=True)
    for name, text in {"state": "4: ACTIVE", "link_layer": "InfiniBand", "rate": "100 Gb/sec (4X EDR)", "lid": "0x7",
                       "counters/port_xmit_data": "1000"}.items():
        (port / name).write_text(text + "\n")
    return tmp_path


@pytest.mark.parametrize("command", [
    "--json -i 0", "--json -i 0 -n 0", "--csv ports -i 0", "--prometheus -i 0", "-i 0", "record - -i 0.05",
    "check -i 0", "route gpu-001 gpu-002 -i 0"])
def test_output_to_a_full_disk_is_an_error(command):
    with open("/dev/full", "w") as full:
        done = subprocess.run([RDMATOP, *command.split(), SMALL], stdout=full, stderr=subprocess.PIPE, text=True,
                              env=ENV, timeout=30)
    assert done.returncode in (1, 2, 3) and re.search("^rdmatop: .*No space left on device$", done.stderr, re.M)


def test_a_difference_that_cannot_be_written_is_trouble(tmp_path):
    for name, scenario in ("a", SMALL), ("b", "--demo=efa"):
        (tmp_path / name).write_text(json.dumps(snapshot(scenario, "-i", 0)))
    with open("/dev/full", "w") as full:
        done = subprocess.run([RDMATOP, "diff", "a", "b"], stdout=full, stderr=subprocess.PIPE, env=ENV, cwd=tmp_path)
    assert done.returncode == 2 and b"No space left on device" in done.stderr


@pytest.mark.parametrize("command", ["--json", "check --json", "record OUT -n 1"])
def test_starting_with_few_descriptors_gives_the_truth_or_says_why_not(sysfs, command):
    for most in range(4, 12):
        done = run(*command.replace("OUT", f"{sysfs}/{most}.rec").split(), "--sysfs", sysfs, "-i", 0.05, "--timeout", 5,
                   status=None, timeout=20,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (most, most)))
        assert done.returncode in range(4), done.stderr
        assert done.returncode == 0 or "Too many open files" in done.stdout + done.stderr or command.startswith("check")
        if command == "--json" and done.returncode == 0:
            ports = json.loads(done.stdout).get("ports")
            assert ports[0]["tx_bytes"] in (None, 4000) if ports else "Too many open files" in done.stdout
    assert done.returncode == 0


def test_running_out_of_descriptors_for_a_while_leaves_no_trace(sysfs):
    with subprocess.Popen([RDMATOP, "--json", "--sysfs", sysfs, "--tables", "ports,events", "-i", "0.1", "-n", "0"],
                          env=ENV, stdout=subprocess.PIPE) as program:
        def next_has(tx_bytes):
            sample = json.loads(program.stdout.readline())
            port, = sample["ports"]
            assert port["tx_bps"] in (None, 0) and port["tx_bytes"] in (None, 4000) and not sample["events"]
            return port["tx_bytes"] == tx_bytes and port

        try:
            eventually(lambda: next_has(4000))
            usual = resource.prlimit(program.pid, resource.RLIMIT_NOFILE)
            resource.prlimit(program.pid, resource.RLIMIT_NOFILE, (3, usual[1]))
            eventually(lambda: next_has(None))
            resource.prlimit(program.pid, resource.RLIMIT_NOFILE, usual)
            port = eventually(lambda: next_has(4000))
            assert (port["state"], port["lid"], port["speed"]) == ("ACTIVE", 7, "EDR")
        finally:
            program.kill()
