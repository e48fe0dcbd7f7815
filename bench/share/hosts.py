"""CPU for many hosts: the dashboard on 256 demos that this machine runs too, and 4,096 that send a recording."""
import re
import time
from collections.abc import Iterator
from contextlib import suppress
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
    """CPU of rdmatop and its launcher, without the shells. It is the last that was read of each before it ended."""
    spent: dict[int, float] = {}
    verdicts = host.folder / "verdicts"
    with running(host, "rdmatop", "check", "--hosts", f"gpu[1-{count}]", "--timeout", 600, "--ssh", "exec sh sender",
                 "-o", verdicts) as check:
        while check.poll() is None:
            with suppress(FileNotFoundError, ProcessLookupError):
                launchers = Path(f"/proc/{check.pid}/task/{check.pid}/children").read_text().split()
                for pid in check.pid, *map(int, launchers):
                    spent[pid] = max(spent.get(pid, 0), cpu_seconds(pid))
            time.sleep(0.005)
    answered = re.findall(r"^gpu\d+: (?:OK|WARNING|CRITICAL)", verdicts.read_text(), re.M)
    assert len(answered) == count and len(spent) > 1, "a host was not read"
    return sum(spent.values())


def measure(host: Host) -> Iterator[Result]:
    yield watch_demos(host)
    host.sh("rdmatop record sample.rec --demo -n 1 -i 0.05")
    (host.folder / "sender").write_text("cat sample.rec; exec sleep 600\n")
    eighth, whole = check_cpu(host, MOST_HOSTS // 8), check_cpu(host, MOST_HOSTS)
    yield Result(f"CPU of check on {MOST_HOSTS:,} hosts", whole, "the budget", 10, within=1)
    yield Result("The same", whole, "an eighth of the hosts", eighth, within=12)
