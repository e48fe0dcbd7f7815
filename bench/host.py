"""QPs on a real kernel beside iproute2's rdma, and what a refresh asks of the drivers."""
import json
import subprocess
from collections.abc import Iterator

from common import BUILD, ENV, ROOT, Result


def measure() -> Iterator[Result]:
    lab = [ROOT / "tests/lab/kernel-lab", "--timeout", "900", "--", "/usr/bin/python3", ROOT / "bench/in_guest.py"]
    guest = json.loads(subprocess.check_output(lab, env=ENV))
    peer = "rdma -j resource show qp"
    for count, target in (("10,000", 3), ("50,000", 6)):
        (ours, _), (theirs, _) = guest[count]
        yield Result(f"JSON of {count} QPs", ours, peer, theirs, faster=target)
    for view, target in (("Overview", 100), ("QP view", 30)):
        yield Result(f"CPU a second at 10,000 QPs, {view}", guest[view], "one run of that", guest["10,000"][1][1],
                     faster=target)

    for line in subprocess.check_output([BUILD / "bench/reads"], text=True).splitlines():
        work, ours, theirs = line.split("\t")
        yield Result(work, float(ours), "reading every counter file", float(theirs), unit="", faster=3)
