"""The size of a recording, the cost of making one, and the cost of a seek."""
import json
import os
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from common import BUILD, Host, Result

from .processes import cpu_seconds, running

HUGE = ("--demo=huge", "--fabric")
SAMPLES = 20


def sizes(host: Host) -> Iterator[Result]:
    """The whole file counts, with its first sample, which stands alone."""
    host.sh(f"rdmatop record huge.rec -n {SAMPLES} {' '.join(HUGE)}")
    size = (host.folder / "huge.rec").stat().st_size
    last = host.json("rdmatop replay huge.rec --json --from=-0 --tables fabric_ports")["fabric_ports"]
    assert sum(bool(row["tx_bps"]) for row in last) > len(last) / 2, "the fabric is not busy"
    yield Result("Recording of 60,000 busy ports, per port and sample", size / SAMPLES / len(last), "the budget", 16,
                 "B", within=1)
    yield Result("The same, in all", size / 1e6, "its JSON",
                 int(host.sh("rdmatop replay huge.rec --json | wc -c")) / 1e6, "MB", faster=20)


def sweep_cpu(host: Host, *command: str) -> float:
    """CPU seconds for each second's sweep and findings, after discovery."""
    one_core = "taskset", "-c", min(os.sched_getaffinity(0))
    with running(host, *one_core, "rdmatop", *command, *HUGE, "-i", 1, stderr=subprocess.DEVNULL) as process:
        time.sleep(4.5)
        before = cpu_seconds(process.pid)
        time.sleep(SAMPLES)
        return (cpu_seconds(process.pid) - before) / SAMPLES


def measure(host: Host) -> Iterator[Result]:
    yield from sizes(host)
    # A server that nobody scrapes collects the same tables, and writes nothing. Both run at once on one core, since
    # the speed of a shared machine varies with time and core by more than they differ.
    with ThreadPoolExecutor() as pool:
        recorded = pool.submit(sweep_cpu, host, "record", "cpu.rec")
        unrecorded = pool.submit(sweep_cpu, host, "serve", "--listen", "0")
    yield Result("CPU of a sweep of 60,000 ports, recorded", recorded.result(), "not recorded", unrecorded.result(),
                 within=1.25)
    host.sh("rdmatop record minute.rec --demo -n 60")
    minute, day = map(json.loads, host.sh(f"{BUILD}/bench/share/seek-time minute.rec day.rec").split())
    yield Result(f"Seek in a day of one host ({(host.folder / 'day.rec').stat().st_size / 1e6:.0f} MB)", day,
                 "in a minute", minute, within=2)
