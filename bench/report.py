"""The page for a day of one host: its cost and its size."""
import resource
import statistics
import tempfile
from collections.abc import Iterator

from common import BUILD, Host, Result


def cpu_seconds(host: Host, command: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    host.sh(command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        host = Host(folder)
        host.sh(f"rdmatop record minute.rec --demo -n 60 && {BUILD}/bench/share/seek-time minute.rec day.rec")
        episodes = len(host.json("rdmatop report day.rec --json")["episodes"])
        assert episodes > 1440, "the day has too few episodes to fill the page"
        seconds = statistics.median(cpu_seconds(host, "rdmatop report day.rec -o day.html") for _ in range(3))
        yield Result(f"CPU of the page for a day of one host (86,400 samples, {episodes:,} episodes)", seconds,
                     "the budget", 1, within=1.25)
        yield Result("The size of that page", (host.folder / "day.html").stat().st_size / 1e3, "the budget", 1000, "kB",
                     within=1)
