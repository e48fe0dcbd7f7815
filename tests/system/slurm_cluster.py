"""A real slurmctld and three real slurmd, on loopback."""
import getpass
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import ENV, eventually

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
    def __init__(self, folder, more_settings):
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
            {more_settings}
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


@contextmanager
def running_cluster(kind=Slurm, more_settings="ReturnToService=2"):
    if not shutil.which("slurmctld", path=ENV["PATH"]):
        pytest.skip("slurmctld is not installed")
    # The path of munge's socket must be short.
    with tempfile.TemporaryDirectory(prefix="slurm-", ignore_cleanup_errors=True) as folder:
        cluster = kind(Path(folder), more_settings)
        try:
            cluster.start()
            yield cluster
        finally:
            cluster.stop()
