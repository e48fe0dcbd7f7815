"""Running a program in the background, and reading its CPU time."""
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from common import Host


@contextmanager
def running(host: Host, *command: object, **options: object) -> Iterator[subprocess.Popen]:
    with subprocess.Popen(list(map(str, command)), env=host.env, cwd=host.folder, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def cpu_seconds(pid: int) -> float:
    """CPU time of the process's live threads, as the scheduler counts it."""
    return sum(int((task / "schedstat").read_text().split()[0]) for task in Path(f"/proc/{pid}/task").iterdir()) / 1e9
