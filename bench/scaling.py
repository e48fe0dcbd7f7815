"""Every command and view on one input and on ten times as much, in shapes that nothing was tuned to."""
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator

from common import ENV, Result
from screens import Screen

# Both need three tiers, so ten times the hosts is ten times the ports.
SMALL, LARGE = (f"huge,seed=77,radix=48,hosts={size},qps={10 * size}" for size in (1200, 12000))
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
    "record": "{demo} record --fabric -i 0.2 -n 3 --force {size}.rec",
    "replay --json": "replay {size}.rec --json -n 1 -o {size}.json",
    "check FILE": "check {size}.json",
    "diff": "diff {size}.json {size}.json",
    "--hosts": "{demo} --hosts a --fabric --json --ssh 'sh -c \"eval exec \\$2\" --'",
}
# The keys that lead there, and the keys that are timed.
VIEWS = {
    "Fabric map: metric": ("5", "mmmm"),
    "Fabric map: order": ("5", "sss"),
    "Fabric map: filter": ("5/", "leaf-1"),
    "Links: sort": ("\x15\nt", "sSsss"),
    "Into a switch and a link": ("tt", "\n\n\n\n"),
    "Search": ("1:", "gpu-10"),
    "QPs: sort": ("\x15\n3", "sSsss"),
    "Every view in turn": ("1", "2345671"),
    "Baseline": ("5", "bB"),
}


def cpu_and_memory(command: str, folder: str) -> tuple[float, float]:
    process = subprocess.Popen(f"exec rdmatop {command}", shell=True, env=ENV, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) in ((0, 1, 2) if "check" in command else (0,)), command
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def time_views(spec: str) -> dict[str, float]:
    with Screen(f"rdmatop --demo={spec} --fabric", ENV) as screen:
        screen.wait_for("ports in")
        time.sleep(2)
        times = {}
        for name, (lead, timed) in VIEWS.items():
            screen.send(lead)
            screen.drain(1.5)
            times[name] = sum(map(screen.paint_seconds, timed)) / len(timed)
        return times


def measure() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        for name, command in COMMANDS.items():
            small, large = (cpu_and_memory(command.format(demo=f"--demo={spec}", size=size), folder)
                            for size, spec in enumerate((SMALL, LARGE)))
            yield Result(f"CPU, {name} ({large[1]:.0f} MiB)", large[0], "a tenth", small[0], within=GROWTH)
    small, large = time_views(SMALL), time_views(LARGE)
    for name in VIEWS:
        yield Result(f"A key, {name}", large[name], "a tenth", small[name], within=GROWTH)
