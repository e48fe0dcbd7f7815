"""How often the job rules name the right host, and what they cost, on simulated jobs of 64 to 1,024 hosts."""
import subprocess
import sys
from collections.abc import Iterator

from common import BUILD, Result

# The rules were developed on lower seeds. After looking into a job of this run, move on to new ones.
FIRST_SEED = 1000000
SIZES = (64, 100, 256, 500, 1024)
TRIALS_OF_EACH = 4


def measure() -> Iterator[Result]:
    output = subprocess.check_output([BUILD / "bench/analysis/job-accuracy",
                                      *map(str, (FIRST_SEED, TRIALS_OF_EACH, *SIZES))], text=True)
    print(output, file=sys.stderr)
    lines = [(fault, *map(int, counts)) for _, fault, *counts, _ in map(str.split, output.splitlines())]
    trials, right, wrong = (sum(line[column] for line in lines if line[0] != "healthy") for column in (1, 2, 3))
    healthy, _, alarms = (sum(line[column] for line in lines if line[0] == "healthy") for column in (1, 2, 3))
    yield Result(f"Right host not named, in {trials} faulty jobs", 100 * (1 - right / trials), "aim", 5, "%", within=1)
    yield Result("Wrong host or rank named", 100 * wrong / trials, "aim", 1, "%", within=1)
    yield Result(f"Warnings, in {healthy} healthy jobs", 100 * alarms / healthy, "aim", 1, "%", within=1)
    cores = float(subprocess.check_output([BUILD / "bench/analysis/job-cost", "1024"]))
    yield Result("CPU, diagnosing 1,024 hosts with 8,192 ranks", 100 * cores, "one core", 100, "%", within=1)
