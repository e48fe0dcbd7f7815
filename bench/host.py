"""QPs on a real kernel beside iproute2's rdma, and what a refresh asks of the drivers."""
import json
import subprocess
from collections.abc import Iterator

from common import BUILD, ENV, ROOT, Result


def measure() -> Iterator[Result]:
    lab = [ROOT / "tests/lab/kernel-lab", "--timeout", "1500", "--", "/usr/bin/python3", ROOT / "bench/in_guest.py"]
    guest = json.loads(subprocess.check_output(lab, env=ENV))
    peer = "rdma -j resource show qp"
    for count in ("10,000", "50,000"):
        (ours, _), (theirs, _) = guest[count]
        yield Result(f"JSON of {count} QPs", ours, peer, theirs, faster=6)
    for view, target in (("Overview, the worst of 5 runs", 100), ("QP view", 30)):
        ours, theirs = guest[view]
        yield Result(f"CPU a second at 10,000 QPs, {view}", ours, "one run of that", theirs, faster=target)

    for line in subprocess.check_output([BUILD / "bench/reads"], text=True).splitlines():
        work, ours, theirs = line.split("\t")
        yield Result(work, float(ours), "reading every counter file", float(theirs), unit="", faster=3)
