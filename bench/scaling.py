"""Every command and view on one input and on ten times as much, in shapes that nothing was tuned to."""
import os
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from common import ENV, Host, Result
from screens import Screen
from share.scrapes import scrape_cpu

# Both need three tiers, so ten times the hosts is ten times the ports.
HOSTS = (1200, 12000)
SPECS = [f"huge,seed=77,radix=48,hosts={hosts},qps={10 * hosts}" for hosts in HOSTS]
NO_SSH = "--ssh 'sh -c \"eval exec \\$2\" --'"
GROWTH = 15  # ten times the work, with room for sorting and for caches

COMMANDS = {
    "--json": "{demo} --fabric -i 0 --json",
    "Plain tables": "{demo} --fabric -i 0",
    "--csv": "{demo} --fabric -i 0 --csv fabric_ports",
    "--prometheus": "{demo} --fabric -i 0 --prometheus",
    "--trace": "{demo} --fabric -i 0.05 --trace --tables fabric_ports",
    "--filter and --sort": "{demo} --fabric -i 0 --json --filter 'leaf or state=RTS' --sort rx_bytes --limit 5",
    "Every other table": "{demo} --fabric -i 0 --json --tables cqs,mrs,pds,srqs,cm_ids,jobs,node_details,discards,vls",
    "check": "{demo} check --fabric -i 0.05",
    "route": "{demo} route -i 0.05 1 1000",
    "record, 25 samples": "{demo} record --fabric -i 0.3 -n 25 --force {size}.rec",
    "replay --json": "replay {size}.rec --json -n 1 -o {size}.json",
    "check FILE": "check {size}.json",
    "diff": "diff {size}.json {size}.json",
    "--hosts": "{demo} --hosts a --fabric --json " + NO_SSH,
}
# The keys that lead there, and the keys that are timed.
LIVE_KEYS = {
    "Fabric map: metric": ("5", "mmmm"),
    "Fabric map: order": ("5", "sss"),
    "Fabric map: filter": ("5/", "leaf-1"),
    "Links: sort": ("\x15\nt", "sSsss"),
    "Links: filter": ("/", "gpu-1"),
    "Into a switch and a link": ("\x15\ntt", "\n\n\n\n"),
    "Search": ("1:", "gpu-10"),
    "QPs: sort": ("\x15\n3", "sSsss"),
    "QPs: filter": ("/", "state=RTS 4"),
    "Other objects": ("\x15\n", "tttttttt"),
    "Processes: sort, jobs and objects": ("4", "sSgg\n"),
    "Every view in turn": ("1", "2345671"),
    "Baseline": ("5", "bB"),
    "Rewind: a step back": ("5 ", "," * 24),
}
REPLAY_KEYS = {"Recording: a step forward": ("5<", "." * 8), "Recording: a step back": ("L", "," * 24)}
CLUSTER_KEYS = {"Cluster view, 250 hosts": ("8", "jjmm\n8")}


def cpu_and_memory(command: str, folder: Path) -> tuple[float, float]:
    # A child's own peak starts at that of its parent, so a small parent must report it.
    process = subprocess.Popen(f"exec /usr/bin/time -q -f %M -o peak rdmatop {command}", shell=True, env=ENV,
                               cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) in ((0, 1, 2) if "check" in command else (0,)), command
    return usage.ru_utime + usage.ru_stime, int((folder / "peak").read_text()) / 1024


def commands(host: Host) -> Iterator[Result]:
    memory = []
    for name, command in COMMANDS.items():
        small, large = (cpu_and_memory(command.format(demo=f"--demo={spec}", size=size), host.folder)
                        for size, spec in enumerate(SPECS))
        yield Result(f"CPU, {name} ({large[1]:.0f} MiB)", large[0], "a tenth", small[0], within=GROWTH)
        memory.append(Result(f"Memory where it grows most: {name}", large[1], "a tenth", small[1], "MiB", within=10))
    small, large = (scrape_cpu(host, "rdmatop_fabric_port_tx_bytes_total", 6 * hosts,
                               f"rdmatop --demo={spec} serve --fabric -i {{interval}} --listen", 6, 2)
                    for hosts, spec in zip(HOSTS, SPECS))
    yield Result("CPU, serve: a poll and a scrape", large, "a tenth", small, within=GROWTH)
    yield max(memory, key=lambda result: result.ours / result.theirs)


def time_keys(command: str, ready: str, keys: dict[str, tuple[str, str]]) -> dict[str, list[float]]:
    with Screen(f"rdmatop {command}", ENV) as screen:
        screen.wait_for(ready)
        screen.drain(6)
        times = {}
        for name, (lead, timed) in keys.items():
            screen.send(lead)
            screen.drain(1.5)
            times[name] = list(map(screen.paint_seconds, timed))
        return times


def views(folder: Path) -> Iterator[Result]:
    small, large = ({**time_keys(f"--demo={spec} --fabric", "ports in", LIVE_KEYS),
                     **time_keys(f"replay {folder}/{size}.rec", "ACTIVE", REPLAY_KEYS),
                     **time_keys(f"--demo=ndr,hosts=16 --hosts gpu[1-{crowd}] {NO_SSH}", "HOST", CLUSTER_KEYS)}
                    for size, (spec, crowd) in enumerate(zip(SPECS, (25, 250))))
    for name in large:
        yield Result(f"A key, {name}", statistics.mean(large[name]), "a tenth", statistics.mean(small[name]),
                     within=GROWTH)
    for place in ("Rewind", "Recording"):
        yield Result(f"{place}: the slowest of 24 steps back at 72,000 ports", max(large[f"{place}: a step back"]),
                     "budget", 0.1, within=1)


def measure() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        yield from commands(Host(folder))
        yield from views(Path(folder))
