"""Sweeps, discovery and checks on ibsim with a real SM, beside infiniband-diags and the transport's floor."""
import json
import statistics
import tempfile
from collections.abc import Iterator

from common import FabricLab, Host, Result, seconds_of, tap_counts

SWEEPS = 10


def port_count(lab: Host) -> int:
    return len((lab.folder / "ports").read_text().splitlines())


def sweep_seconds(lab: Host, tap: str) -> float:
    """One sweep with its whole JSON document, from outside: the time between documents of one run."""
    done = lab.attempt(f"{tap} rdmatop --fabric --json -i 0 -n {SWEEPS + 1} --tables fabric_ports | "
                       "python3 -c 'import sys, time\nfor _ in sys.stdin.buffer: print(time.monotonic())'")
    assert tap_counts(done.stderr)["perf"] >= 2 * port_count(lab) * (SWEEPS + 1), "a sweep left ports out"
    stamps = done.stdout.split()
    return (float(stamps[-1]) - float(stamps[0])) / SWEEPS


def write_port_list(lab: Host) -> int:
    rows = json.loads(lab.sh("mad-tap rdmatop --fabric --json -i 0 --tables fabric_ports"))["fabric_ports"]
    assert not any(row["stale"] for row in rows)
    ordered = sorted(rows, key=lambda row: row["port"])
    (lab.folder / "ports").write_text("".join(f"{row['lid']} {row['port']}\n" for row in ordered))
    return len(rows)


def check_seconds(lab: Host, options: str = "") -> float:
    """A whole check, which must find the fabric healthy and read each port's counters, bit errors and module."""
    seconds = seconds_of(lab, f"mad-tap --service-us 300 --registers rdmatop check --fabric {options} 2>counts")
    counts, ports = tap_counts((lab.folder / "counts").read_text()), port_count(lab)
    assert counts["perf"] >= 2 * ports and counts["other"] >= 2 * ports, "a check left ports out"
    return seconds


def compare(lab: Host) -> Iterator[Result]:
    lab.sh("mad-tap ibnetdiscover --cache cache >/dev/null")
    queries = {}
    for service_us, target in ((300, 25), (0, 2)):
        tap = f"mad-tap --service-us {service_us}"
        work = f"Sweep of 12,000 ports, {service_us} µs a request"
        ours = sweep_seconds(lab, tap)
        peer = seconds_of(lab, f"{tap} ibqueryerrors --skip-sl --counters --load-cache cache || test $? = 1")
        queries[service_us] = peer
        floor = statistics.median(float(lab.sh(f"{tap} sweep-floor <ports")) for _ in range(3))
        yield Result(work, ours, "ibqueryerrors", peer, faster=target)
        yield Result(work, ours, "sweep-floor", floor, within=1.15 if service_us else None)
    tap = "mad-tap --service-us 300"
    discovery = seconds_of(lab, f"{tap} ibnetdiscover")
    yield Result("Discovery of 2,280 nodes, 300 µs",
                 seconds_of(lab, f"{tap} rdmatop --fabric --json -i 0 --tables fabric_nodes"),
                 "ibnetdiscover", discovery, faster=2)
    peers = "ibnetdiscover and ibqueryerrors", discovery + queries[300]
    yield Result("A verdict with BER and optics, from a cold start", check_seconds(lab), *peers, faster=3)
    lab.sh("mad-tap --registers rdmatop check --fabric --state state")
    yield Result("The same from --state", check_seconds(lab, "--state state"), *peers, faster=8)


def measure() -> Iterator[Result]:
    per_port = {}
    for hosts in (2000, 10000):
        with tempfile.TemporaryDirectory() as folder:
            lab = FabricLab(folder, "--hosts", hosts, "--radix", 40, "--sms", 1)
            try:
                ports = write_port_list(lab)
                if hosts == 2000:
                    yield from compare(lab)
                per_port[hosts] = sweep_seconds(lab, "mad-tap --service-us 300") / ports
            finally:
                lab.close()
    yield Result("Sweep time per port, 60,000 ports", per_port[10000], "the same at 12,000", per_port[2000], within=1.5)
