"""A program on a pseudo-terminal, with its time, CPU, memory and output measured from outside."""
import fcntl
import os
import pty
import re
import select
import shlex
import signal
import statistics
import struct
import termios
import time
from pathlib import Path

QUIET_SECONDS = 0.03


class Screen:
    def __init__(self, command: str, env: dict[str, str], size: tuple[int, int] = (132, 43)) -> None:
        self.started = time.monotonic()
        self.pid, self.fd = pty.fork()
        if not self.pid:
            fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("HHHH", size[1], size[0], 0, 0))
            words = shlex.split(command)
            os.execvpe(words[0], words, {**env, "TERM": "xterm-256color"})

    def read(self, seconds: float) -> bytes:
        return os.read(self.fd, 1 << 16) if select.select([self.fd], [], [], max(seconds, 0))[0] else b""

    def wait_for(self, pattern: str, seconds: float = 120) -> float:
        """Returns the time since the start."""
        seen, deadline = b"", time.monotonic() + seconds
        while not re.search(pattern.encode(), seen):
            assert time.monotonic() < deadline, f"{pattern} never showed"
            seen = seen[-4096:] + self.read(1)
        return time.monotonic() - self.started

    def drain(self, seconds: float) -> int:
        """Returns the bytes sent meanwhile."""
        total, deadline = 0, time.monotonic() + seconds
        while time.monotonic() < deadline:
            total += len(self.read(deadline - time.monotonic()))
        return total

    def send(self, keys: str) -> None:
        os.write(self.fd, keys.encode())

    def paint_seconds(self, keys: str) -> float:
        """From the keys to the last byte of what they draw."""
        while self.read(QUIET_SECONDS):
            pass
        start = time.monotonic()
        self.send(keys)
        self.read(2)
        end = time.monotonic()
        while self.read(0.002):
            end = time.monotonic()
        return end - start

    def median_paint(self, *keys: str) -> float:
        return statistics.median(map(self.paint_seconds, keys))

    def cpu_seconds(self) -> float:
        return time.clock_gettime(~self.pid << 3 | 2)  # clock_getcpuclockid

    def per_second(self, seconds: float) -> tuple[float, float]:
        """CPU, and bytes sent to the terminal."""
        before = self.cpu_seconds()
        sent = self.drain(seconds)
        return (self.cpu_seconds() - before) / seconds, sent / seconds

    def peak_mib(self) -> float:
        return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{self.pid}/status").read_text())[1]) / 1024

    def __enter__(self) -> "Screen":
        return self

    def __exit__(self, *_: object) -> None:
        os.kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
        os.close(self.fd)
