"""The health check of contrib/slurm, run by a real slurmd. Slurm calls the node n1, and its host is gpu-001."""
import re
import shlex
import subprocess

import pytest
from harness import ENV, RDMATOP, ROOT, run
from machines import hgx_h100
from slurm_cluster import running_cluster

HEALTH_CHECK = ROOT / "contrib/slurm/rdmatop-health-check"
VERDICT = ROOT / "contrib/rdmatop-verdict"
FAILED_QPS = "--demo=ndr,hosts=16"
ODD_NAME = """a'b $(touch ran) `touch ran`;touch ran * State=DOWN [x@y] %s \\n"""
NO_ANSWER = {"unknown": "echo 'UNKNOWN: no port is active'; exit 3", "crash": "kill -ABRT $$",
             "crash with status 1": "echo 'out of memory' >&2; exit 1", "missing": "exec /nonexistent",
             "silence": "exit 0", "crash after the verdict": "echo 'CRITICAL: down'; kill -ABRT $$"}
HEALTHY, BROKEN = "echo 'OK: fine'", "echo 'CRITICAL: down'; exit 2"


def write_script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def stand_in(folder, script):
    """The setting that puts a script in the place of rdmatop."""
    path = folder / f"stand-in-{abs(hash(script))}"
    return {"RDMATOP": str(path if path.exists() else write_script(path, f"ulimit -c 0; {script}"))}


class Node:
    def __init__(self, slurm, folder):
        self.slurm, self.folder = slurm, folder
        (folder / "bin").mkdir()
        write_script(folder / "bin/logger", f'printf "%s\\n" "$*" >>{folder}/syslog')

    def settings(self, *options, state="state", **more):
        values = {"RDMATOP": RDMATOP, "RDMATOP_STATE": self.folder / state, "PATH": f"{self.folder}/bin:{ENV['PATH']}",
                  "SLURM_CONF": self.slurm.env["SLURM_CONF"], "XDG_CONFIG_HOME": ENV["XDG_CONFIG_HOME"],
                  "OPTIONS": " ".join(map(str, options)), **more}
        return "".join(f"{name}={shlex.quote(str(value))}\n" for name, value in values.items())

    def let_slurmd_check(self, *options, **more):
        """Returns when a run with these settings has given an answer."""
        (self.folder / "answered").unlink(missing_ok=True)
        (self.folder / "new").write_text(self.settings(*options, **more))
        (self.folder / "new").rename(self.folder / "settings")
        self.slurm.wait_for((self.folder / "answered").exists)
        return self.state()

    def check_by_hand(self, script, status=0, **env):
        (self.folder / "by-hand").write_text(self.settings(**stand_in(self.folder, script)))
        done = subprocess.run([HEALTH_CHECK, "by-hand"], env=env or {"SLURMD_NODENAME": "n1"}, cwd=self.folder)
        assert done.returncode == status, (self.folder / "syslog").read_text()
        return self.state()

    def state(self, node="n1"):
        state, reason = self.slurm.ask("sinfo", "-hN", f"-n{node}", "-o%T|%E").strip().split("|", 1)
        return state.rstrip("*"), reason

    def administer(self, *words):
        self.slurm.ask("scontrol", "update", "NodeName=n1", *words)


def check_a_dead_rail_drains_and_failed_qps_do_not(node):
    job = node.slurm.submit("-wn1")
    assert "QPs in ERR" in run("check", FAILED_QPS, "-i", 0.05).stdout
    assert node.let_slurmd_check(FAILED_QPS, "-i", 0.05, state="demo-state") == ("mixed", "none")

    machine = hgx_h100(node.folder)
    options = *machine.write(), "-i", 0.05
    assert node.let_slurmd_check(*options) == ("mixed", "none")
    rail = machine.rails[3]
    rail.ports[0].state = "1: DOWN"
    first_line = machine.check(status=2).stdout.splitlines()[0]
    assert "mlx5_3/1" in first_line
    assert node.let_slurmd_check(*options) == ("draining", f"rdmatop: {first_line}")
    assert node.slurm.states(job) == ["RUNNING"] and node.state("n2") == ("idle", "none")
    waiting = node.slurm.submit("-wn1", states=["PENDING"])

    rail.ports[0].state = "4: ACTIVE"
    machine.write()
    assert node.let_slurmd_check(*options)[1] == "none"
    node.slurm.wait_for(lambda: node.slurm.states(waiting) == ["RUNNING"])
    node.slurm.ask("scancel", job, waiting)
    node.slurm.wait_for(lambda: node.state() == ("idle", "none"))
    assert re.findall(r"(drained|resumed) n1", (node.folder / "syslog").read_text()) == ["drained", "resumed"]


def check_no_answer_changes_nothing(node):
    for before, state in (BROKEN, ("drained", "rdmatop: CRITICAL: down")), (HEALTHY, ("idle", "none")):
        assert node.check_by_hand(before) == state
        for name, script in NO_ANSWER.items():
            assert node.check_by_hand(script, status=1) == state, name


def check_the_reason_is_text_and_follows_the_fault(node):
    for line in "WARNING: slow", f"WARNING: {ODD_NAME}":
        assert node.check_by_hand(f"printf '%s\\n' {shlex.quote(line)} more; exit 1") == ("drained", f"rdmatop: {line}")
    assert node.check_by_hand(HEALTHY, HOSTNAME="gpu-001.cluster") == ("idle", "none")
    assert not (node.folder / "ran").exists()


def check_an_administrator_has_the_last_word(node):
    for state, shown in ("DRAIN", "drained"), ("DOWN", "down"), ("FAIL", "fail"):
        node.administer(f"State={state}", "Reason=new DIMM, not rdmatop: really")
        for script in BROKEN, HEALTHY:
            assert node.check_by_hand(script) == (shown, "new DIMM, not rdmatop: really")
        node.administer("State=RESUME")
        node.slurm.wait_for(lambda: node.state() == ("idle", "none"))
    node.check_by_hand(BROKEN)
    node.administer("State=DRAIN", "Reason=ticket 7")
    assert node.check_by_hand(HEALTHY) == ("drained", "ticket 7")
    node.administer("State=RESUME")
    node.slurm.wait_for(lambda: node.state() == ("idle", "none"))

    node.slurm.submit("-wn1")
    node.check_by_hand(BROKEN)
    node.slurm.ask("scontrol", "reboot", "ASAP", "n1")
    assert node.check_by_hand(HEALTHY)[0] == "draining@"
    node.slurm.ask("scontrol", "cancel_reboot", "n1")


def test_slurm_drains_and_resumes(tmp_path):
    """One test, so that parallel workers do not each start a cluster."""
    program = write_script(tmp_path / "program", f"""
        export PATH=/usr/bin:/bin; cd {tmp_path}; exec 8>running
        [ "$SLURMD_NODENAME" = n1 ] && flock -n 8 && [ -e settings ] || exit 0
        env -u PATH {HEALTH_CHECK} ./settings && mv settings answered""")
    # At an interval of 1 s, slurmctld never gets to ping a resumed node, and so gives it no jobs.
    # With ReturnToService=2, it would itself resume the node that the administrator sets down.
    settings = f"HealthCheckProgram={program}\nHealthCheckInterval=3\nRebootProgram=/bin/true\nReturnToService=0"
    with running_cluster(more_settings=settings) as slurm:
        node = Node(slurm, tmp_path)
        check_a_dead_rail_drains_and_failed_qps_do_not(node)
        check_no_answer_changes_nothing(node)
        check_the_reason_is_text_and_follows_the_fault(node)
        check_an_administrator_has_the_last_word(node)


def verdict(folder, script, **env):
    done = subprocess.run([VERDICT], capture_output=True, text=True,
                          env={**ENV, "RDMATOP_STATE": str(folder / "state"), **stand_in(folder, script), **env})
    return done.returncode, done.stdout


def test_a_check_that_cannot_be_killed_is_unknown_and_is_not_started_again(tmp_path):
    """The reader of the FIFO stands for a process in a driver: it outlives SIGKILL of its parent's group."""
    subprocess.run(["mkfifo", tmp_path / "driver"], check=True)
    hang = f"setsid cat {tmp_path}/driver"
    assert verdict(tmp_path, hang, RDMATOP_SECONDS="5") == (2, "UNKNOWN: rdmatop check gave no answer in 5 s\n")
    with open(tmp_path / "driver", "w"):
        assert verdict(tmp_path, HEALTHY) == (2, "UNKNOWN: an earlier rdmatop check is still running\n")


def test_a_fault_is_reported_even_if_the_state_cannot_be_kept(tmp_path):
    script = f"exec {RDMATOP} \"$@\" --demo=calm=1,hosts=16,qps=8 -i 0.05 --expect-ports 9"
    status, line = verdict(tmp_path, script, RDMATOP_STATE="/proc/nonexistent/state")
    assert status == 1 and line.startswith("CRITICAL: Only 8 of the 9") and line.count("\n") == 1


@pytest.mark.parametrize("script, outcome", [
    (HEALTHY, "online"), (BROKEN, "offline rdmatop: CRITICAL: down"), *((script, "") for script in NO_ANSWER.values()),
    (f"echo {shlex.quote('WARNING: ' + ODD_NAME)}; exit 1", r"offline rdmatop: WARNING: a b[\w =%]*")])
def test_the_lines_for_nhc(script, outcome, tmp_path):
    """NHC is not packaged. This driver has the parts of its interface that the check uses."""
    check = ROOT / "contrib/slurm/rdmatop.nhc"
    line = re.search(r"\* \|\| (.*)", check.read_text())[1].replace("/usr/share/rdmatop", str(ROOT))
    assert line.replace(str(ROOT), "/usr/share/rdmatop") in (ROOT / "docs/slurm.md").read_text()
    driver = f"""set -f; ONLINE_NODE=online; online() {{ echo online; }}; log() {{ :; }}
                 die() {{ echo "offline $2"; exit 1; }}; . {check}; eval "$1" && ($ONLINE_NODE host)"""
    done = subprocess.run(["bash", "-c", driver, "nhc", line], capture_output=True, text=True, cwd=tmp_path,
                          env={**ENV, "RDMATOP_STATE": "state", **stand_in(tmp_path, script)})
    assert re.fullmatch(outcome, done.stdout.strip()) and done.returncode == outcome.startswith("offline")
