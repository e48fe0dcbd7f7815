"""A scheduler's health check on 8 adapters, beside the tools that a script would run for the same answer."""
import statistics
import tempfile
from collections.abc import Iterator

from common import Result
from harness import HcaLab

ADAPTERS, ROUNDS = 8, 9
# The two take turns, so that both see the same load. The first round makes the state file, and is not counted.
SCRIPT = f"""set -e
for round in $(seq 0 {ROUNDS}); do
  start=$EPOCHREALTIME
  rdmatop check --expect-ports {ADAPTERS} --state state >/dev/null
  middle=$EPOCHREALTIME
  ibstat >/dev/null
  for ((n = 0; n < {ADAPTERS}; n++)); do perfquery -C hca$n -P 1 >/dev/null; done
  ((round == 0)) || echo $start $middle $EPOCHREALTIME
done"""


def measure() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        lab = HcaLab(folder, "--adapters", ADAPTERS, "--hosts", 32, "--sms", 1)
        try:
            rounds = [[float(stamp) for stamp in line.split()] for line in lab.sh(SCRIPT).splitlines()]
        finally:
            lab.close()
    yield Result(f"check --state on {ADAPTERS} adapters", statistics.median(b - a for a, b, _ in rounds),
                 "ibstat and a perfquery for each port", statistics.median(c - b for _, b, c in rounds), faster=2)
