"""A real Open MPI job in the kernel lab, watched by `rdmatop job 77`, and the faults that it can be given."""
import json
import statistics
import subprocess
from datetime import datetime

from harness import LAB, eventually

BLACK_HOLE = "pref 5 iif vb from 203.0.113.1 blackhole"
JOB_KINDS = {"qp_stuck", "job_hung", "job_straggler"}


def time_of(sample):
    return datetime.fromisoformat(sample["time"].replace("Z", "+00:00")).timestamp()


def job_findings(sample):
    return [finding for finding in sample.get("findings", []) if finding["kind"] in JOB_KINDS]


def median_rate(samples):
    return statistics.median(row["rx_packets_per_s"] or 0 for sample in samples for row in sample["processes"]
                             if row["qps"])


class TooLate(AssertionError):
    """The fault was not named in time. A wrong answer is never this."""


class MpiJob:
    """The first half of the ranks use rxe_va, and the rest rxe_vb."""

    def __init__(self, lab, ranks):
        self.lab, self.ranks = lab, ranks
        self.output = lab.folder / f"samples-{lab.commands}.json"
        if not (lab.folder / "ring").exists():
            subprocess.run(["mpicc", "-O2", "-o", lab.folder / "ring", LAB / "ring.c"], check=True)
        lab.sh(f"mpi-job {lab.folder}/ring {ranks}")
        self.pids = [int(pid) for pid in lab.sh(f"cat /run/job/pid.{{0..{ranks - 1}}}").split()]
        # Without dsync, the guest would keep the samples in its page cache for up to 30 s.
        self.watcher = int(lab.sh(f"""rdmatop job 77 --json -n 0 --tables findings,qps,processes,ports,job_pairs \\
                                      > >(dd of={self.output} bs=1M oflag=dsync &>/dev/null) 2>/dev/null & echo $!"""))
        self.parsed = []
        eventually(lambda: sum(map(self.all_ranks_move, self.samples())) >= 5, 600, "the ranks' rates")

    def all_ranks_move(self, sample):
        return {row["pid"] for row in sample.get("processes", []) if row["rx_packets_per_s"]} == set(self.pids)

    def is_fast(self):
        """Whether a round of the job, about 100 packets, is short beside a slow rank's nap of 200 ms."""
        return median_rate(self.watch(5)) > 1500

    def stayed_fast_while_slowed(self):
        """The same, for each third of the last 30 samples, in which each round also had a nap."""
        return all(median_rate(self.parsed[start:][:10]) > 375 for start in (-30, -20, -10))

    def samples(self):
        lines = self.output.read_text().split("\n")[:-1] if self.output.exists() else []
        self.parsed += map(json.loads, lines[len(self.parsed):])
        return self.parsed

    def watch(self, seconds):
        """Returns the samples of the next so many seconds, by the guest's clock."""
        start = time_of(self.samples()[-1])
        eventually(lambda: time_of(self.samples()[-1]) >= start + seconds, 600, "samples")
        return [sample for sample in self.parsed if time_of(sample) >= start]

    def first_finding(self, command, least_severity="warning"):
        """Runs the command, and returns the first finding about the job and the seconds that it took.

        If the machine is so loaded that the guest skips samples, only the intervals that it did sample count.
        """
        start = float(self.lab.sh(f"{command}; date +%s.%N"))

        def probe():
            later = [sample for sample in self.samples() if time_of(sample) >= start]
            for count, sample in enumerate(later, 1):
                found = [row for row in job_findings(sample) if row["severity"] in (least_severity, "warning")]
                if found:
                    assert len(found) == 1, found
                    return found[0], min(time_of(sample) - start, count)
            if len(later) >= 60:
                raise TooLate(f"nothing was found after {command}; the last sample is {later[-1]}")

        return eventually(probe, 600, "a finding")

    def recover(self, command):
        self.lab.sh(command)
        eventually(lambda: not job_findings(self.watch(1)[-1]), 600, "the finding to clear")

    def expect(self, command, kind, words_by_rank, limit):
        """The finding must name one of those ranks, with its words."""
        finding, seconds = self.first_finding(command)
        assert (finding["kind"], finding["host"], finding["job"]) == (kind, "lab", "slurm:77"), finding
        assert any(finding["pid"] == self.pids[rank] and words in finding["message"]
                   for rank, words in words_by_rank.items()) and not finding["own_fault"], finding
        if seconds > limit:
            raise TooLate(f"{kind} took {seconds:.1f} s")
        return seconds

    # Each of these gives the job a fault, checks the finding, and returns the seconds that it took.

    def stop(self, rank, meanwhile=lambda: None):
        seconds = self.expect(f"kill -STOP {self.pids[rank]}", "job_hung", {rank: "is stopped"}, 10)
        meanwhile()
        self.recover(f"kill -CONT {self.pids[rank]}")
        return seconds

    def slow_down(self, rank):
        """Returns None if the rank was not named because the machine was so loaded that its nap hardly mattered."""
        try:
            seconds = self.expect(f"touch /run/job/slow.{rank}", "job_straggler", {rank: "keeps waiting"}, 30)
        except TooLate:
            if self.stayed_fast_while_slowed():
                raise
            seconds = None
        self.recover(f"rm /run/job/slow.{rank}")
        return seconds

    def black_hole(self, meanwhile=lambda: None):
        """It loses all that rxe_va sends to rxe_vb. The ring crosses between them twice, and either may stick first."""
        half = self.ranks // 2
        receivers = {half - 1: f"(pid {self.pids[half]})", 0: f"(pid {self.pids[-1]})"}
        seconds = self.expect(f"ip rule add {BLACK_HOLE}", "qp_stuck", receivers, 10)
        meanwhile()
        self.recover(f"ip rule del {BLACK_HOLE}")
        return seconds

    def kill(self, rank):
        return self.expect(f"kill -KILL {self.pids[rank]}", "job_hung", {rank: "died"}, 10)

    def close(self):
        self.lab.sh(f"""kill {self.watcher}; cd /sys/fs/cgroup/job/system.slice; echo 1 >cgroup.kill
                        until grep -q 'populated 0' cgroup.events; do sleep 0.1; done""")
