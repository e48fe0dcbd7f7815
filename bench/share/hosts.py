"""CPU for many hosts: the dashboard on 256 demos that this machine runs too, and 4,096 that send a recording."""
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from common import Host, Result
from harness import Terminal

from .processes import cpu_seconds, running

HOSTS, SECONDS, MOST_HOSTS = 256, 20, 4096


def watch_demos(host: Host) -> Result:
    (host.folder / "shell").write_text('eval "exec $2"\n')
    command = f"rdmatop --hosts 'gpu[001-{HOSTS}]' --ssh 'sh shell' --demo=ndr,hosts=16"
    with Terminal(host, f"(echo $BASHPID >pid; exec {command})", size=(160, 50)) as terminal:
        terminal.expect(f"{HOSTS} hosts, 0 not answering", seconds=120)
        time.sleep(5)
        pid = int((host.folder / "pid").read_text())
        before = cpu_seconds(pid)
        time.sleep(SECONDS)
        spent = cpu_seconds(pid) - before
        terminal.expect(f"{HOSTS} hosts, 0 not answering", seconds=0)
    return Result(f"Dashboard on {HOSTS} hosts, CPU each second", spent / SECONDS, "one core", 1, faster=4)


def check_cpu(host: Host, count: int) -> float:
    """CPU of rdmatop and its launcher, without the shells. One silent host keeps both running to be measured."""
    with running(host, "rdmatop", "check", "--hosts", f"gpu[1-{count - 1}],silent", "--timeout", 600, "--ssh",
                 "exec sh sender", stdout=subprocess.PIPE, text=True) as check:
        assert any(f"gpu{count - 1}:" in line and "UNKNOWN" not in line for line in check.stdout)
        launcher = int(Path(f"/proc/{check.pid}/task/{check.pid}/children").read_text())
        return cpu_seconds(check.pid) + cpu_seconds(launcher)


def measure(host: Host) -> Iterator[Result]:
    yield watch_demos(host)
    host.sh("rdmatop record sample.rec --demo -n 1 -i 0.05")
    (host.folder / "sender").write_text("[ $1 = silent ] || cat sample.rec; exec sleep 600\n")
    eighth, whole = check_cpu(host, MOST_HOSTS // 8), check_cpu(host, MOST_HOSTS)
    yield Result(f"CPU of check on {MOST_HOSTS:,} hosts", whole, "the budget", 10, within=1)
    yield Result("The same", whole, "an eighth of the hosts", eighth, within=12)
