"""check --state answers from one sample where the last run settles the rest, and otherwise watches."""
import json
import subprocess

import pytest
from harness import ENV, LAB, RDMATOP, ROOT, eventually, run, tap_counts
from machines import hgx_h100
from oracles import ibnetdiscover_cables
from test_machines import rising
from test_verdicts import age_state

HOUR = 3600


@pytest.fixture
def hgx(tmp_path):
    """A machine whose state file says that it was healthy."""
    machine = hgx_h100(tmp_path)
    machine.check("--state", machine.state, status=0)
    return machine


def lines_of(state):
    return [json.loads(line) for line in state.read_text().splitlines()]


def write_lines(state, lines):
    state.write_text("".join(json.dumps(line) + "\n" for line in lines))


def answer_at_once(machine, *options, status=0):
    """With this interval, a run that waited for a second sample would be ended by the harness."""
    return run("check", "-i", 600, *machine.write(), "--state", machine.state, *options, status=status).stdout


def assert_watches(machine):
    with pytest.raises(subprocess.TimeoutExpired):
        run("check", "-i", 600, *machine.write(), "--state", machine.state, timeout=1)


def test_a_host_on_which_only_traffic_moved_is_judged_at_once(hgx):
    for seconds in 0, 0, 300:
        age_state(hgx, seconds)
        hgx.rails[0].ports[0].counters["port_xmit_data"] += 10**9
        assert answer_at_once(hgx).startswith("OK: 10 ports active")


def test_a_lasting_fault_is_reported_at_once(hgx):
    hgx.rails[2].ports[0].state = "1: DOWN"
    hgx.check("--state", hgx.state, status=2)
    assert answer_at_once(hgx, status=2).startswith("CRITICAL: mlx5_2/1 is down")


def test_traffic_is_averaged_since_the_last_run(hgx):
    age_state(hgx, 1000)
    # At 400 Gb/s, a ConnectX-7 that waits all the time counts 6.25e9 ticks a second.
    hgx.rails[1].ports[0].counters["port_xmit_wait"] = 3 * 10**12
    findings = json.loads(answer_at_once(hgx, "--json"))["findings"]
    assert [each["device"] for each in findings if each["kind"] == "port_stalled"] == ["mlx5_1"]


@pytest.mark.parametrize("seconds", [2 * HOUR, -HOUR], ids=["old", "from the future"])
def test_a_state_that_is_not_recent_saves_no_watch(hgx, seconds):
    age_state(hgx, seconds)
    assert_watches(hgx)
    hgx.check("--state", hgx.state, status=0)
    answer_at_once(hgx)


def test_a_first_run_watches_and_so_does_one_after_a_mere_glance(tmp_path):
    machine = hgx_h100(tmp_path)
    assert_watches(machine)
    machine.check("-i", 0, "--state", machine.state, status=3)
    assert_watches(machine)


def test_a_state_from_the_first_release_saves_no_watch(hgx):
    header, *rest = lines_of(hgx.state)
    old_header = lines_of(ROOT / "tests/data/version1.state")[0]
    write_lines(hgx.state, [{key: header[key] for key in old_header}, *rest])
    assert_watches(hgx)


def test_a_device_that_the_last_run_left_out_is_watched(tmp_path):
    machine = hgx_h100(tmp_path)
    machine.check("--state", machine.state, "-x", "mlx5_3", status=0)
    assert_watches(machine)


@pytest.mark.parametrize("counter", ["symbol_error", "link_downed"])
def test_faults_that_rose_or_were_cleared_by_a_reboot_are_watched(hgx, counter):
    for total in 1, 0:
        hgx.rails[0].ports[0].counters[counter] = total
        assert_watches(hgx)
        hgx.check("--state", hgx.state, status=0)
        answer_at_once(hgx)


def test_one_past_burst_of_errors_is_no_fault_but_errors_that_still_rise_are(hgx):
    hgx.rails[0].ports[0].counters["symbol_error"] = 20
    assert "received 20 errors" in hgx.check("--state", hgx.state, status=0).stdout
    sysfs = hgx.write()
    counter = "class/infiniband/mlx5_1/ports/1/counters/symbol_error"
    with rising(hgx, {counter: 5}):
        eventually(lambda: (hgx.root / counter).read_text().strip() not in ("", "0"))
        assert run("check", "-i", 0.2, *sysfs, "--state", hgx.state, status=1).stdout.startswith("WARNING: mlx5_1/1")


def check_while_mending(machine, counter, value):
    """Gives the counter that value as soon as the check has read it once."""
    arguments = machine.write()
    path = machine.root / "class/infiniband/mlx5_2/ports/1/counters" / counter
    command = ["strace", "-f", "-e", "trace=pread64,read", "-P", path, RDMATOP, "check", "-i", 4, *arguments,
               "--state", machine.state]
    with subprocess.Popen(map(str, command), env=ENV, text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as check:
        while " = " not in check.stderr.readline():
            assert check.poll() is None
        path.write_text(f"{value}\n")
        return check.communicate()[0]


def test_a_bad_first_reading_raises_no_alarm(tmp_path):
    machine = hgx_h100(tmp_path)
    machine.rails[2].ports[0].counters["symbol_error"] = 5000
    machine.check("--state", machine.state, status=0)
    machine.rails[2].ports[0].counters["symbol_error"] = 0
    assert check_while_mending(machine, "symbol_error", 5000).startswith("OK")


def test_a_bad_first_reading_hides_no_errors(hgx):
    hgx.rails[2].ports[0].counters.update(symbol_error=5000, port_rcv_errors="x")
    assert check_while_mending(hgx, "port_rcv_errors", 0).startswith("WARNING: mlx5_2/1 received 5,000 errors")


def test_totals_of_narrow_and_wide_counters_are_not_compared(hgx):
    write_lines(hgx.state, [{**line, "wide_errors": 2} if line.get("name") == "mlx5_2" else line
                            for line in lines_of(hgx.state)])
    hgx.rails[2].ports[0].counters["symbol_error"] = 5000
    hgx.check("--state", hgx.state, status=0)
    hgx.rails[2].ports[0].counters["symbol_error"] = 10000
    hgx.check("--state", hgx.state, status=1)


def test_a_port_in_init_gets_its_grace_in_every_run(hgx):
    hgx.rails[0].ports[0].state = "2: INIT"
    for _ in range(2):
        done = hgx.check("--state", hgx.state, "--threshold", "init_grace=0.5", status=2)
        assert done.stdout.startswith("CRITICAL: mlx5_0/1 is stuck in INIT")
        assert_watches(hgx)


def test_a_state_that_another_program_rewrote_is_read_whole(hgx):
    hgx.rails[2].ports[0].state = "1: DOWN"
    hgx.check("--state", hgx.state, status=2)
    hgx.rails[2].ports[0].lid = 0
    unknown = {"note": {"by": ['a "person"', 1.5, None]}}
    write_lines(hgx.state, [dict(sorted({**line, **unknown}.items())) for line in lines_of(hgx.state)])
    hgx.state.write_text(hgx.state.read_text().replace("mlx5_2", "mlx5\\u005f2"))
    assert "last seen up at" in answer_at_once(hgx, status=2)


def check_fabric(lab, state="state", status=None):
    done = lab.attempt(f"mad-tap --registers rdmatop check --fabric -i 0.1 --json --state {state}")
    counts = tap_counts(done.stderr)
    assert status in (None, done.returncode), done.stdout + done.stderr
    assert not counts["writes"] and counts["peak_smp"] <= 4 and counts["peak_gmp"] <= 64 and counts["peak_node"] <= 2
    return sorted((each["kind"], each["severity"], each["node"] or "", each["port"] or 0)
                  for each in json.loads(done.stdout)["findings"]), counts


def cables_in(state):
    """Each active port with its peer, LID, width and speed."""
    return {(line["name"], line["port"]): (line["peer_guid"], line["peer_port"], line["cable"]["lid"],
                                           line["cable"]["lanes"], line["cable"]["speed"])
            for line in lines_of(state) if "cable" in line}


def test_known_cables_save_smps_and_a_sweep(start_fabric):
    lab = start_fabric("--hosts", 64, "--radix", 16, "--sms", 1)
    cold = check_fabric(lab, status=0)[1]
    before = cables_in(lab.folder / "state")
    warm = check_fabric(lab, status=0)[1]
    assert cables_in(lab.folder / "state") == before and len(before) == 256
    assert warm["smp"] < 0.7 * cold["smp"] and warm["perf"] < 0.6 * cold["perf"]
    # Bit errors and the module of every port are still read.
    assert warm["other"] > 2 * len(before)
    assert sum("receiver" in line for line in lines_of(lab.folder / "state")) == len(before)

    lab.console('PerformanceSet "leaf3"[1] PortCounters.PortXmitWait=4000000000')
    assert check_fabric(lab, status=0)[1]["perf"] > 0.9 * cold["perf"], "wait that rose calls for a second sweep"


def test_a_check_from_the_state_finds_what_a_full_discovery_finds(start_fabric, tmp_path):
    # ibsim raises no counter when a cable is moved, and brings it up at SDR. So here not even the speed tells.
    tree = subprocess.run([LAB / "fat-tree", "15", "8"], capture_output=True, text=True, check=True).stdout
    (tmp_path / "tree").write_text(tree.replace("4xHDR", "4xSDR"))
    lab = start_fabric("--topology", tmp_path / "tree", "--sms", 1)

    def swap(a, a_peer, b, b_peer):
        return [f"Unlink {a}", f"Unlink {b}", f"Link {a} {b_peer}", f"Link {b} {a_peer}"]

    def is_settled():
        links = lab.attempt("mad-tap iblinkinfo")
        reached = lab.attempt("mad-tap ibqueryerrors --skip-sl")
        return "Initialize" not in links.stdout and "Armed" not in links.stdout and "failed" not in reached.stderr

    check_fabric(lab)
    changes = {
        "uplinks swapped": swap('"leaf1"[5]', '"spine0"[3]', '"leaf2"[5]', '"spine0"[5]'),
        "hosts swapped": swap('"leaf1"[1]', '"host4"[1]', '"leaf2"[1]', '"host8"[1]'),
        "a host moved to a free port": ['Unlink "leaf1"[2]', 'Link "leaf3"[4] "host5"[1]'],
        "a host and an uplink lost": ['Unlink "leaf2"[2]', 'Unlink "leaf3"[6]'],
        "both back": ['ReLink "leaf2"[2]', 'ReLink "leaf3"[6]'],
        "a new LID": ['Baselid "host10"[1] 99'],
        "a switch lost": ['Unlink "leaf3"'],
    }
    for name, commands in changes.items():
        before = cables_in(tmp_path / "state")
        for command in commands:
            lab.console(command)
        if "LID" in name:
            lab.sh("kill -HUP $FABRIC_SM_PIDS")
        eventually(is_settled, 60)
        header, *rest = lines_of(tmp_path / "state")
        write_lines(tmp_path / "without", [{**header, "walked_ns": 0}, *rest])
        assert check_fabric(lab)[0] == check_fabric(lab, "without")[0], name
        after = cables_in(tmp_path / "state")
        assert after == cables_in(tmp_path / "without") and (after != before or "LID" in name), name
        assert len(after) == len(ibnetdiscover_cables(lab.sh("mad-tap ibnetdiscover"))), name
