"""rdmatop job finds its hosts through a real slurmctld and slurmd, on loopback. The hosts' rdmatop is the demo."""
import json

import pytest
from harness import run
from slurm_cluster import Slurm, running_cluster


class WatchedSlurm(Slurm):
    def watch(self, job, **env):
        """Returns the hosts that rdmatop logs in to, and the job's names that it gives them."""
        logins = self.folder / "logins"
        logins.write_text("")
        shell = f'sh -c \'echo "$1 $2" >>{logins}; eval exec "$2" --demo=efa\' --'
        done = run("job", job, "--json", "-i0", "--ssh", shell, env={**self.env, **env}, status=None)
        documents = [json.loads(line) for line in done.stdout.splitlines()]
        assert documents and all(each["job_parts"][0]["hosts_from"] == "slurm" for each in documents), done.stderr
        names, = {line.split("--job-qps='")[1].split("'")[0] for line in logins.read_text().splitlines()}
        return sorted(each["host"] for each in documents), sorted(names.split(","))

    def refusal(self, job, **env):
        done = run("job", job, "--json", env={**self.env, **env}, status=1)
        assert done.stderr.count("\n") == 1 and not done.stdout
        return done.stderr


@pytest.fixture(scope="module")
def slurm():
    with running_cluster(WatchedSlurm) as cluster:
        yield cluster


def check_running_jobs(slurm):
    job = slurm.submit("-N3", script="srun -N1 -n1 -wn2 sleep 600")
    everywhere = ["gpu-001", "gpu-002", "n3"], [f"slurm:{job}"]
    assert slurm.watch(job) == everywhere
    assert slurm.watch(f"slurm:{job}", SQUEUE_USERS="nobody", SQUEUE_FORMAT="%j") == everywhere
    slurm.wait_for(lambda: f"{job}.0" in slurm.ask("squeue", "-s"))
    assert slurm.watch(f"{job}.0") == (["gpu-002"], [f"slurm:{job}"])
    assert "is not running" in slurm.refusal(f"{job}.7")


def check_arrays_and_heterogeneous_jobs(slurm):
    array = slurm.submit("--array=1-2", "-wn3", states=["RUNNING"] * 2)
    numbers = dict(line.split() for line in slurm.ask("squeue", "-h", f"-j{array}", "-o%i %A").splitlines())
    for task, number in numbers.items():
        assert slurm.watch(task) == (["n3"], [f"slurm:{number}"])
    assert "is an array" in slurm.refusal(array)
    mixed = slurm.submit("-wn1", ":", "-wn2", states=["RUNNING"] * 2)
    names = [f"slurm:{mixed}", f"slurm:{int(mixed) + 1}"]
    assert slurm.watch(mixed) == (["gpu-001", "gpu-002"], sorted(names))
    assert slurm.watch(f"{mixed}+1") == (["gpu-002"], names[1:])


def check_jobs_that_do_not_run(slurm):
    assert "has not started" in slurm.refusal(slurm.submit("--hold", states=["PENDING"]))
    assert "has ended as FAILED; it ran on n1" in slurm.refusal(slurm.submit("-wn1", script="false", states=["FAILED"]))
    assert "knows no job 99999" in slurm.refusal(99999)
    (slurm.folder / "dead.conf").write_text(f"{slurm.settings}SlurmctldPort={slurm.unused_port}\nMessageTimeout=1\n")
    assert "--hosts works without" in slurm.refusal(1, SLURM_CONF=str(slurm.folder / "dead.conf"))


def test_slurm_gives_the_hosts(slurm):
    """One test, so that parallel workers do not each start a cluster."""
    check_running_jobs(slurm)
    check_arrays_and_heterogeneous_jobs(slurm)
    check_jobs_that_do_not_run(slurm)
