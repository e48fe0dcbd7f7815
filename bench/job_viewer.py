"""CPU of the whole of `rdmatop job`: it reads, decodes, diagnoses and draws 1,024 hosts that play recordings."""
import os
import resource
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from common import BUILD, Host, Result
from harness import Terminal
from share.processes import cpu_seconds

HOSTS, WARM_UP_S, MEASURED_S = 1024, 20, 20
NAMES = [f"gpu-{number:03}" for number in range(1, HOSTS + 1)]
PREAMBLE_BYTES, HEADER_BYTES = 12, 32


def samples_of(path: Path) -> list[bytes]:
    """Splits a recording as docs/internals/recording-format.md describes it. The first sample has the preamble."""
    data, samples, start, end = path.read_bytes(), [], 0, PREAMBLE_BYTES
    while body_bytes := int.from_bytes(data[end + 4:end + 8], "little"):
        end += HEADER_BYTES + body_bytes
        samples.append(data[start:end])
        start = end
    return samples


def play(pipes: list[int], recordings: list[list[bytes]], seconds: range) -> None:
    """Each host sends a sample each second, at a moment of its own."""
    started = time.monotonic()
    for turn, second in enumerate(seconds):
        for position, (pipe, samples) in enumerate(zip(pipes, recordings)):
            time.sleep(max(started + turn + position / HOSTS - time.monotonic(), 0))
            os.write(pipe, samples[second])


def cores_of_viewer(host: Host, recordings: list[list[bytes]], *expected: str) -> float:
    """CPU seconds for each round of samples, so the figure does not fall if a loaded machine plays them late."""
    folder = Path(tempfile.mkdtemp(dir=host.folder))
    for name in NAMES:
        os.mkfifo(folder / name)
    (folder / "shell").write_text(f"exec cat {folder}/$1\n")
    command = f"rdmatop job 48213 --hosts 'gpu-[001-{HOSTS}]' --ssh 'exec sh {folder}/shell' --timeout 300"
    with Terminal(host, f"(echo $BASHPID >pid; exec {command})", size=(160, 50)) as terminal, ExitStack() as files:
        pipes = [files.enter_context(open(folder / name, "wb")).fileno() for name in NAMES]
        pid = int((host.folder / "pid").read_text())
        play(pipes, recordings, range(WARM_UP_S))
        before = cpu_seconds(pid)
        play(pipes, recordings, range(WARM_UP_S, WARM_UP_S + MEASURED_S))
        spent = cpu_seconds(pid) - before
        terminal.expect(*expected)
    return spent / MEASURED_S


def measure() -> Iterator[Result]:
    seconds = WARM_UP_S + MEASURED_S
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with tempfile.TemporaryDirectory() as folder:
        host = Host(folder)
        host.sh(f"{BUILD}/bench/analysis/job-recordings {HOSTS} {seconds}")
        cores = cores_of_viewer(host, [samples_of(host.folder / name) for name in NAMES], "8,192", "keeps waiting")
        yield Result("CPU of the dashboard, 1,024 hosts of 32 QPs", 100 * cores, "one core", 100, "%", within=1)
        host.sh(f"rdmatop record demo.rec --demo=calm=1 --job-qps 48213 -n {seconds}")
        cores = cores_of_viewer(host, [samples_of(host.folder / "demo.rec")] * HOSTS, "8,192")
        yield Result("The same, of 1,552 QPs", 100 * cores, "one core", 100, "%", within=1)
