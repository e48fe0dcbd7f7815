"""What finding causes costs beside the sweep that feeds it, on the simulator."""
import subprocess
from collections.abc import Iterator

from common import BUILD, Result


def cost(hosts: int) -> tuple[int, float, float]:
    output = subprocess.check_output([BUILD / "bench/analysis/analysis-cost", f"huge,hosts={hosts}"])
    ports, sweep_ms, analysis_ms = output.split()
    return int(ports), float(sweep_ms) / 1e3, float(analysis_ms) / 1e3


def cluster_cost(hosts: int) -> float:
    return float(subprocess.check_output([BUILD / "bench/analysis/cluster-cost", str(hosts)])) / 1e3


def measure() -> Iterator[Result]:
    few, _, small = cost(2500)
    many, sweep, large = cost(10000)
    yield Result(f"CPU, analysing {many:,} ports", large, "sweeping them", sweep, within=0.1)
    yield Result("The same, for each port", large / many * 1e9, f"among {few:,} ports", small / few * 1e9, "ns",
                 within=1.5)
    yield Result("CPU, comparing 1,024 hosts, for each host", cluster_cost(1024) / 1024 * 1e9, "among 256 hosts",
                 cluster_cost(256) / 256 * 1e9, "ns", within=2)
