"""The dashboard on the demo: beside htop, with 100,000 QPs, and with 10,000 hosts."""
import statistics
import subprocess
import time
from collections.abc import Iterator

from common import BUILD, ENV, Result
from screens import Screen

DOWN = "\x1bOB"


def first_frame(command: str, pattern: str) -> float:
    times = []
    for _ in range(15):
        with Screen(command, ENV) as screen:
            times.append(screen.wait_for(pattern))
    return statistics.median(times)


def beside_htop() -> Iterator[Result]:
    ours, htop = "rdmatop --demo", "htop --readonly -d 10"
    yield Result("First frame", first_frame(ours, "Quit"), "htop", first_frame(htop, "Quit"), within=1)
    yield Result("First frame with devices in it", first_frame(ours, "ACTIVE"), "htop", first_frame(htop, "Quit"))
    costs = []
    for command in (ours, htop):
        with Screen(command, ENV) as screen:
            screen.drain(3)
            costs.append((*screen.per_second(30), screen.peak_mib()))
    for position, (work, unit, within) in enumerate((("CPU", "s", 1), ("Terminal output", "bytes", None))):
        yield Result(f"{work} a refresh, Overview of 8 adapters", costs[0][position], "htop", costs[1][position], unit,
                     within=within)
    yield Result("Memory, Overview of 8 adapters", costs[0][2], "htop", costs[1][2], "MiB")


def large_overview() -> Iterator[Result]:
    """The first minutes cost most, because the history is stretched and so moves further with each sample."""
    env, size = {**ENV, "COLORTERM": "truecolor"}, (200, 60)
    with Screen("rdmatop --demo", env, size) as ours, Screen("htop --readonly -d 10", env, size) as htop:
        ours.drain(2), htop.drain(0.2)
        before, sent, started = (ours.cpu_seconds(), htop.cpu_seconds()), 0, time.monotonic()
        while (seconds := time.monotonic() - started) < 60:
            sent += ours.drain(0.1)
            htop.drain(0.1)
        yield Result("CPU a refresh, Overview at 200x60", (ours.cpu_seconds() - before[0]) / seconds, "htop",
                     (htop.cpu_seconds() - before[1]) / seconds, within=1)
    yield Result("Terminal output a second in true colour, in its first minute", sent / seconds, "budget", 4000,
                 "bytes", within=1)


def many_qps() -> Iterator[Result]:
    scrolls = {}
    for count in (100, 100000):
        with Screen(f"rdmatop --demo=qps,qps={count} --rewind 0", ENV) as screen:
            screen.send("3")
            screen.wait_for(f"of {count:,}")
            screen.send("\x1b[6~")
            scrolls[count] = screen.median_paint(*[DOWN] * 40)
            sort = max(map(screen.paint_seconds, "sSsssssSsss"))
            screen.send("/")
            typing = max(map(screen.paint_seconds, "python3 state=RTS 41"))
            screen.send("\x15\n")
            screen.drain(0 if count == 100 else 45)
            memory = screen.peak_mib()
    yield Result("Scrolling 100,000 QPs", scrolls[100000], "the same with 100", scrolls[100], within=2)
    yield Result("Slowest sort of 100,000 QPs", sort, "budget", 0.05, within=1)
    yield Result("Slowest filter keystroke on them", typing, "budget", 0.05, within=1)
    yield Result("Memory with them, no rewind", memory, "budget", 48, "MiB", within=1)
    with Screen("rdmatop --demo=qps", ENV) as screen:
        screen.send("3")
        screen.drain(30)
        yield Result("The same with rewind", screen.peak_mib(), "budget", 48 + 64, "MiB", within=1)


def huge_fabric() -> Iterator[Result]:
    with Screen("rdmatop --demo=huge --fabric --rewind 0", ENV) as bare, Screen("rdmatop --demo=huge --fabric",
                                                                                ENV) as usual:
        for _ in range(3100):
            bare.drain(0.05), usual.drain(0.05)
        simulator = float(subprocess.check_output([BUILD / "bench/simulator-memory", "huge"]))
        work = "Memory after 5 minutes of 60,000 ports, less the simulator, no rewind"
        yield Result(work, bare.peak_mib() - simulator, "budget", 128, "MiB", within=1)
        yield Result("The same with rewind", usual.peak_mib() - simulator, "budget", 128 + 64, "MiB", within=1)


def measure() -> Iterator[Result]:
    yield from beside_htop()
    yield from large_overview()
    yield from many_qps()
    yield from huge_fabric()
