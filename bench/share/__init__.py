"""Recordings, scrapes and many hosts."""
import tempfile
from collections.abc import Iterator

from common import Host, Result

from . import hosts, recordings, scrapes


def measure() -> Iterator[Result]:
    for part in (recordings, scrapes, hosts):
        with tempfile.TemporaryDirectory() as folder:
            yield from part.measure(Host(folder))
