"""Reading bit errors and modules in band, on the simulator: beside mstlink, and beside a sweep of the counters."""
import json
import re
import statistics
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass

from common import BUILD, ENV, Result
from screens import Screen

FABRIC = "huge,hosts=2000,calm=1"
PROGRAM = BUILD / "bench/rdmatop-delayed"


@dataclass
class Run:
    vendor_mads: int
    other_mads: int
    sweep_seconds: list[float]


def run(spec: str, *arguments: object) -> Run:
    done = subprocess.run([PROGRAM, f"--demo={spec}", "--fabric", *map(str, arguments)], capture_output=True, text=True,
                          env={**ENV, "RDMATOP_SERVICE_US": "300"}, check=True)
    vendor, other = re.findall(r"vendor (\d+) other (\d+)", done.stderr)[-1]
    sweeps = [source["poll_seconds"] for line in done.stdout.splitlines() for source in json.loads(line)["sources"]
              if source["name"] == "fabric"]
    return Run(int(vendor), int(other), sweeps)


def export(spec: str, table: str, interval: int, count: int) -> Run:
    return run(spec, "--json", "--tables", f"sources,{table}", "--limit", 1, "-i", interval, "-n", count)


def mstlink_mads() -> int:
    """For an adapter's port. For a switch's it first scans the local ports, and takes three times as many."""
    preload = BUILD / "tests/oracle/libumad-preload.so"
    done = subprocess.run(["mstflint-lab", preload, "mstlink", "-d", "lid-1", "-c", "-m"],
                          env={**ENV, "RDMATOP_SIM": "ndr", "RDMATOP_SIM_COUNT": "1"}, capture_output=True, text=True,
                          check=True)
    return int(re.findall(r"(\d+) MADs", done.stderr)[-1])


def dashboard_share() -> Result:
    with Screen(f"{PROGRAM} --demo=ndr --fabric -i 0.25", {**ENV, "RDMATOP_SERVICE_US": "300"}) as screen:
        screen.drain(30)
        screen.send("q")
        seen = b""
        while not (counts := re.search(rb"vendor (\d+) other (\d+)\s", seen)):
            seen += screen.read(5)
    return Result("MADs for registers in 120 sweeps of the dashboard", int(counts[1]), "all its other MADs",
                  int(counts[2]), "MADs", within=0.1)


def measure() -> Iterator[Result]:
    # NDR links retransmit, which is the third MAD. Readings that are 10 s apart each include the module.
    ndr, ndr_ports, theirs = "ndr,calm=1", 4096, mstlink_mads()
    first, later = export(ndr, "fabric_phy", 0, 1), export(ndr, "fabric_phy", 10, 2)
    steady = (later.vendor_mads - first.vendor_mads) / 2 / ndr_ports
    yield Result("MADs a port for BER and module", steady, "mstlink -c -m", theirs, "MADs")
    yield Result("The same", steady, "the budget", 3, "MADs", within=1)
    yield Result("The same for a first reading, which maps the ports", first.vendor_mads / ndr_ports, "mstlink -c -m",
                 theirs, "MADs")

    sweep = statistics.median(export(FABRIC, "fabric_ports", 0, 9).sweep_seconds)
    whole = statistics.median(export(FABRIC, "fabric_phy", 10, 3).sweep_seconds)
    yield Result("Counters, BER and modules of 12,000 ports, 300 µs a request", whole, "counters alone", sweep,
                 within=4)
    cold = statistics.median(export(FABRIC, "fabric_phy", 0, 1).sweep_seconds[0] for _ in range(3))
    yield Result("What a first reading adds to their counters", cold - sweep, "counters alone", sweep, within=4)
    yield dashboard_share()
