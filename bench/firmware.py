"""The firmware commands and MADs that each command costs 8 mlx5 ports, as the simulator counts them."""
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from common import BUILD, Host, Result
from harness import Terminal

# The slowest reads come once a minute, so two minutes hold the same number of each wherever they start.
SETTLE_SECONDS, COUNT_SECONDS = 10, 120
ENDLESS = {"Overview": "", "record": "record night.rec", "serve": "serve --listen 127.0.0.1:0",
           "serve -i 1": "serve -i 1 --listen 127.0.0.1:0"}


def command(counts: Path, arguments: str, demo: str) -> str:
    return f"RDMATOP_COUNTS={counts} {BUILD}/bench/rdmatop-counted {arguments} --demo={demo}"


def samples(counts: Path) -> list[tuple[float, int]]:
    return [(float(seconds), int(count)) for seconds, count in map(str.split, counts.read_text().splitlines())]


def settled_rate(counts: Path) -> float:
    (start, before), (end, after) = samples(counts)[SETTLE_SECONDS], samples(counts)[SETTLE_SECONDS + COUNT_SECONDS]
    return (after - before) / (end - start)


def measure() -> Iterator[Result]:
    demo = "ndr,calm=1,qps=8"
    with tempfile.TemporaryDirectory() as folder, ExitStack() as running:
        host = Host(folder)
        files = {name: host.folder / str(number) for number, name in enumerate(ENDLESS)}
        for name, arguments in ENDLESS.items():
            running.enter_context(Terminal(host, command(files[name], arguments, demo)))
        time.sleep(SETTLE_SECONDS + COUNT_SECONDS + 3)
        overview = settled_rate(files.pop("Overview"))
        for name, counts in files.items():
            yield Result(f"A second of {name}", settled_rate(counts), "the Overview", overview, unit="commands",
                         within=1.25)
        for qps in 8, 100_000:
            counts = host.folder / f"check{qps}"
            host.attempt(command(counts, "check", f"ndr,calm=1,qps={qps}"))
            yield Result(f"One check, {qps:,} QPs", samples(counts)[-1][1], "a minute of the Overview", 60 * overview,
                         unit="commands", within=1)
