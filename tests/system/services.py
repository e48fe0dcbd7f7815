"""The commands that run for weeks, each with a round of work to repeat. The sanitizers and the soak share them."""
import gzip
import http.client
import json
import os
import random
import re
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from harness import ENV, RDMATOP, eventually, run

BUSY = "--demo=ndr,hosts=64,qps=200,odd=1,churn=1,dead=3"


def descendants(pid):
    with suppress(OSError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            for child in map(int, (task / "children").read_text().split()):
                yield from descendants(child)
                yield child


class Service:
    """It must run until it is stopped, and leave no report of a sanitizer."""

    arguments, status = (), 0

    def __init__(self, folder):
        self.folder, self.chooser = folder, random.Random(1)

    def __enter__(self):
        logs = {f"{tool}_OPTIONS": f"log_path={self.folder}/sanitizer:halt_on_error=1"
                for tool in ("ASAN", "TSAN", "UBSAN")}
        with open(self.folder / "said", "w") as said:
            self.process = subprocess.Popen([RDMATOP, *self.arguments], env={**ENV, **logs}, cwd=self.folder,
                                            stdout=subprocess.PIPE, stderr=said)
        return self

    def __exit__(self, *_):
        was_running = self.process.poll() is None
        self.process.terminate()
        self.process.communicate(timeout=30)
        assert [log.read_text() for log in self.folder.glob("sanitizer*")] == []
        assert was_running and self.process.returncode == self.status, self.said()

    def said(self):
        return (self.folder / "said").read_text()

    def own_pids(self):
        return [self.process.pid]

    def usage(self):
        """Resident MiB, and descriptors."""
        folders = [Path(f"/proc/{pid}") for pid in self.own_pids()]
        pages = sum(int((folder / "statm").read_text().split()[1]) for folder in folders)
        return pages * os.sysconf("SC_PAGE_SIZE") / 2**20, sum(len(os.listdir(folder / "fd")) for folder in folders)


class Record(Service):
    arguments = ("record", "night.rec", BUSY, "--fabric", "-i", "0.05", "--max-size", "200K", "--keep", "3")
    latest = ""

    def exercise(self):
        def has_newer_sample():
            lines = run("replay", self.folder / "night.rec", "--csv", "ports", status=None).stdout.splitlines()
            return len(lines) > 1 and lines[-1] > self.latest and lines[-1]

        time.sleep(0.3)
        self.latest = eventually(has_newer_sample, 60)


class Serve(Service):
    arguments = ("serve", "--listen", "0", BUSY, "--fabric", "-i", "0.05")
    slow = ()

    def request(self, path, coding="identity"):
        address = eventually(lambda: re.search("http://(.*)/metrics", self.said()), 60)[1]
        connection = http.client.HTTPConnection(address, timeout=60)
        connection.request("GET", path, headers={"Accept-Encoding": coding, "Connection": "close"})
        return connection.getresponse()

    def exercise(self):
        """The slow scrapers of one round finish, or hang up, in the next."""
        earlier, self.slow = self.slow, [self.request("/metrics", coding) for coding in ("gzip", "identity") * 2]
        for reply in earlier:
            with reply:
                assert reply.read(self.chooser.choice([1, 100000, None]))
        assert b"rdmatop_build_info" in gzip.decompress(self.request("/metrics", "gzip").read())
        assert self.request("/health").read()
        time.sleep(0.2)


class Hosts(Service):
    SHELL = """case $1 in
        dead*) echo refused >&2; exit 255;;
        silent*) exec sleep 60;;
        noise*) exec yes;;
        brief*) eval "exec $2 -n 3";;
        esac; eval "exec $2" """
    arguments = ("--hosts", "steady[1-3],brief[1-3],dead[1-8],silent,noise", "--ssh", "sh shell", "--json", "-n", "0",
                 "--demo=is3,qps=12,hosts=4,churn=1", "-i", "0.1", "--timeout", "2")
    status = -signal.SIGTERM

    def __enter__(self):
        (self.folder / "shell").write_text(self.SHELL)
        return super().__enter__()

    def own_pids(self):
        """With the launcher."""
        return [self.process.pid, *map(int, Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children")
                                       .read_text().split())]

    def exercise(self):
        def steady_host_answers():
            documents = [json.loads(self.process.stdout.readline()) for _ in range(16 * 3)]
            return any(document["host"].startswith("steady") and document.get("ports") for document in documents)

        eventually(steady_host_answers, 60)
        # Shells that have ended must not pile up either.
        assert len(list(descendants(self.process.pid))) < 16 * 4


class Job(Hosts):
    """The same hosts, with the job's rules and routes. Their QPs come and go."""

    arguments = ("job", "48213", "--fabric", "--tables", "ports,findings", *Hosts.arguments)


class SimulatedJob(Service):
    """Its QPs are paired and its straggler is named, which takes hosts that talk to each other."""

    arguments = ("job", "48213", "--demo=straggler,hosts=16", "--json", "--tables", "job_parts", "-n", "0", "-i", "0.1")
    status = -signal.SIGTERM

    def exercise(self):
        assert all(json.loads(self.process.stdout.readline())["job_parts"] for _ in range(16 * 3))


SERVICES = {"record": Record, "serve": Serve, "hosts": Hosts, "job": Job, "job-demo": SimulatedJob}
