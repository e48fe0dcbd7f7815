"""Reads recordings without rdmatop, by docs/internals/recording-format.md; and runs recorders to make them."""
import contextlib
import json
import os
import signal
import struct
import subprocess
from collections import namedtuple

from harness import ENV, RDMATOP, run

SMALL = ("--demo=is3,qps=12", "-i", "0.02")
HEADER = struct.Struct("<4sIIQQI")
Sample = namedtuple("Sample", "time_ns body")


def replay(path, *options, status=0):
    done = run("replay", path, "--json", *options, status=status)
    return [json.loads(line) for line in done.stdout.splitlines()], done.stderr


def header(size, key_distance=0, time_ns=1, event_ns=0):
    start, check = HEADER.pack(b"\x89smp", size, key_distance, time_ns, event_ns, 0)[:-4], 0x811c9dc5
    for byte in start:
        check = (check ^ byte) * 0x01000193 % 2**32
    return start + struct.pack("<I", check)


def walk(data):
    """The offset, header fields and end of each whole sample."""
    at = 12
    while at + HEADER.size <= len(data):
        marker, size, *fields, _ = HEADER.unpack_from(data, at)
        assert marker == b"\x89smp"
        if not size or at + HEADER.size + size > len(data):
            break
        yield at, fields, (at := at + HEADER.size + size)


def samples_in(path):
    data = path.read_bytes() if path.exists() else b""
    return [Sample(fields[1], data[at + HEADER.size:end]) for at, fields, end in walk(data)]


def series(path):
    """FILE and its older files, oldest first."""
    older = sorted(path.parent.glob(path.name + ".[0-9]*"), key=lambda file: -int(file.suffix[1:]))
    return older + [path] * path.exists()


def history(path):
    return [sample for file in series(path) for sample in samples_in(file)]


@contextlib.contextmanager
def running(*words, prefix=(), **options):
    """The alarm ends it, so that a test which waits for its output fails and does not hang."""
    process = subprocess.Popen([*map(str, prefix), RDMATOP, *map(str, words)], env=ENV, text=True,
                               preexec_fn=lambda: signal.alarm(120), **options)
    with process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def frozen(process):
    """Its files are then as a kill would leave them."""
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)
