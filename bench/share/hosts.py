"""The dashboard's CPU while it watches 256 hosts, each a demo with 8 rails that this machine runs too."""
import time
from collections.abc import Iterator

from common import Host, Result, Terminal

from .processes import cpu_seconds

HOSTS, SECONDS = 256, 20


def measure(host: Host) -> Iterator[Result]:
    (host.folder / "shell").write_text('eval "exec $2"\n')
    command = f"rdmatop --hosts 'gpu[001-{HOSTS}]' --ssh 'sh shell' --demo=ndr,hosts=16"
    with Terminal(host, f"(echo $BASHPID >pid; exec {command})", size=(160, 50)) as terminal:
        terminal.expect("gpu0")
        time.sleep(20)
        pid = int((host.folder / "pid").read_text())
        before = cpu_seconds(pid)
        time.sleep(SECONDS)
        spent = cpu_seconds(pid) - before
        assert len(host.sh(f"cat /proc/{pid}/task/*/children").split()) == HOSTS, "some hosts are down"
        terminal.expect("gpu0", absent=r"\b(stale|down|connecting)\b")
    yield Result(f"Dashboard on {HOSTS} hosts, CPU each second", spent / SECONDS, "one core", 1, faster=4)
