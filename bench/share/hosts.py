"""The dashboard's CPU while it watches 256 hosts, each a demo with 8 rails that this machine runs too."""
import time
from collections.abc import Iterator

from common import Host, Result
from harness import Terminal

from .processes import cpu_seconds

HOSTS, SECONDS = 256, 20


def measure(host: Host) -> Iterator[Result]:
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
    yield Result(f"Dashboard on {HOSTS} hosts, CPU each second", spent / SECONDS, "one core", 1, faster=4)
