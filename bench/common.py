"""What the benchmarks share: a result beside its yardstick, and ways to time things."""
import statistics
import sys
import time
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/system"))
from harness import BUILD, ENV, ROOT, FabricLab, Host, tap_counts  # noqa: E402, F401


@dataclass
class Result:
    """Ours beside a peer or a floor. The target is to be `faster` times smaller, or `within` that factor of it."""

    work: str
    ours: float
    yardstick: str
    theirs: float
    unit: str = "s"
    faster: float | None = None
    within: float | None = None

    def amount(self, value: float) -> str:
        if self.unit != "s":
            return f"{value:,.0f} {self.unit}" if value >= 100 else f"{value:.3g} {self.unit}"
        scale, unit = (1, "s") if value >= 1 else (1e3, "ms") if value >= 1e-3 else (1e6, "µs")
        return f"{value * scale:.3g} {unit}"

    def row(self) -> str:
        ratio = self.ours / self.theirs
        verdict = f"1/{1 / ratio:.3g}" if self.faster and 0 < ratio < 1 else f"{ratio:.2f}x"
        limit = 1 / self.faster if self.faster else self.within
        target = f"1/{self.faster:g}" if self.faster else f"{self.within:g}x" if self.within else ""
        missed = " **missed**" if limit and ratio > limit else ""
        return (f"| {self.work} | {self.amount(self.ours)} | {self.yardstick} | {self.amount(self.theirs)} | "
                f"{verdict} | {target}{missed} |")


def seconds_of(host: Host, command: str, runs: int = 3) -> float:
    """The median wall time of a command whose output is thrown away."""
    times = []
    for _ in range(runs):
        start = time.monotonic()
        host.sh(f"{{ {command}; }} >/dev/null")
        times.append(time.monotonic() - start)
    return statistics.median(times)
