"""rdmatop job finds its hosts through a real slurmctld and slurmd, on loopback. The hosts' rdmatop is the demo."""
import getpass
import json
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import ENV, eventually, run

# Slurm's name for each node, and its host's name.
NODES = {"n1": "gpu-001", "n2": "gpu-002", "n3": "n3"}


def free_ports(count):
    """Below the range from which the kernel picks ports for other tests."""
    ports = []
    for port in range(20000 + os.getpid() % 1000 * 10, 32000):
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        ports.append(port)
        if len(ports) == count:
            return ports


class Slurm:
    def __init__(self, folder):
        self.folder, self.daemons = folder, []
        self.env = {**ENV, "SLURM_CONF": str(folder / "slurm.conf")}
        controller, self.unused_port, *ports = free_ports(2 + len(NODES))
        self.settings = f"""
            ClusterName=test
            SlurmctldHost=localhost(127.0.0.1)
            SlurmUser={getpass.getuser()}
            SlurmdUser={getpass.getuser()}
            AuthInfo=socket={folder}/munge.socket
            StateSaveLocation={folder}
            SlurmdSpoolDir={folder}/spool-%n
            SlurmctldPidFile={folder}/slurmctld.pid
            SlurmdPidFile={folder}/slurmd-%n.pid
            ProctrackType=proctrack/pgid
            TaskPlugin=task/none
            MpiDefault=none
            MailProg=/bin/true
            SelectType=select/cons_tres
            SelectTypeParameters=CR_CPU
            SlurmdParameters=config_overrides
            SchedulerParameters=bf_interval=1,sched_interval=1,batch_sched_delay=0
            ReturnToService=2
            PartitionName=all Nodes=ALL Default=YES
            """ + "".join(f"NodeName={node} NodeHostName={host} NodeAddr=127.0.0.1 Port={port} CPUs=16\n"
                          for (node, host), port in zip(NODES.items(), ports))
        (folder / "slurm.conf").write_text(f"{self.settings}SlurmctldPort={controller}\nMessageTimeout=60\n")

    def start(self):
        key = self.folder / "munge.key"
        key.write_bytes(os.urandom(64))
        key.chmod(0o600)
        self.spawn("munged", "--foreground", "--force", f"--key-file={key}",
                   *(f"--{option}={self.folder}/munge.{option}" for option in ("socket", "pid-file", "seed-file")))
        self.wait_for((self.folder / "munge.socket").exists)
        self.spawn("slurmctld", "-D", "-c")
        for node in NODES:
            (self.folder / f"spool-{node}").mkdir()
            self.spawn("slurmd", "-D", "-N", node)
        self.wait_for(lambda: self.ask("sinfo", "-hN", "-o%t").split() == ["idle"] * len(NODES))

    def spawn(self, *command):
        with open(self.folder / "log", "a") as log:
            self.daemons.append(subprocess.Popen(command, env=self.env, stdout=log, stderr=log, cwd=self.folder))

    def wait_for(self, probe):
        return eventually(probe, 120, lambda: (self.folder / "log").read_text()[-3000:])

    def ask(self, *command):
        return subprocess.run(command, env=self.env, capture_output=True, text=True, cwd=self.folder).stdout

    def states(self, job):
        return self.ask("squeue", "-h", "-r", "-tall", f"-j{job}", "-o%T").split()

    def submit(self, *options, script="sleep 600", states=("RUNNING",)):
        job = self.ask("sbatch", "--parsable", "-o/dev/null", *options, f"--wrap={script}").strip()
        self.wait_for(lambda: self.states(job) == list(states))
        return job

    def stop(self):
        if len(self.daemons) > 1 and self.daemons[1].poll() is None:
            self.ask("scancel", "--signal=KILL", "--full", f"--user={getpass.getuser()}")
            self.ask("scancel", f"--user={getpass.getuser()}")
            self.wait_for(lambda: not self.ask("squeue", "-h"))
        for daemon in reversed(self.daemons):
            daemon.kill()
            daemon.wait()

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
    if not shutil.which("slurmctld", path=ENV["PATH"]):
        pytest.skip("slurmctld is not installed")
    # The path of munge's socket must be short.
    with tempfile.TemporaryDirectory(prefix="slurm-", ignore_cleanup_errors=True) as folder:
        cluster = Slurm(Path(folder))
        try:
            cluster.start()
            yield cluster
        finally:
            cluster.stop()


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
