"""Making and decoding a capture, beside an ordinary export of as many samples."""
import tempfile
from collections.abc import Iterator

from common import Host, Result
from report import cpu_seconds


def measure() -> Iterator[Result]:
    for name, source, fabric, budget_mb in [("a host with 8 adapters", "--demo", "", 2),
                                            ("60,000 ports", "--demo=huge", "--fabric", 128)]:
        with tempfile.TemporaryDirectory() as folder:
            host = Host(folder)
            export = cpu_seconds(host, f"rdmatop {source} {fabric} --json -n 2 >/dev/null")
            making = cpu_seconds(host, f"rdmatop capture file {source} {fabric}")
            decoding = cpu_seconds(host, f"rdmatop --from-capture file {fabric} --json -n 2 >/dev/null")
            yield Result(f"CPU of capturing {name}", making, "--json -n 2", export)
            yield Result("CPU of decoding that", decoding, "capturing it", making, within=2)
            yield Result("The size of the file", (host.folder / "file").stat().st_size / 1e6, "the budget", budget_mb,
                         "MB", within=1)
