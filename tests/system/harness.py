"""Running the built program: here, in tmux, and in the labs."""
import json
import os
import re
import shlex
import signal
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("RDMATOP_BUILD", ROOT / "build")).resolve()
RDMATOP = str(BUILD / "rdmatop")
LAB = ROOT / "tests/lab"
ENV = {**os.environ, "LANG": "C.UTF-8", "LC_ALL": "", "NO_COLOR": "", "TMUX": "", "COLORTERM": "",
       "SLURM_CONF": "/dev/null",  # so that squeue never looks for a real cluster
       "XDG_CONFIG_HOME": "/proc/nonexistent", "PATH": f"{BUILD}:{BUILD}/tests:{LAB}:{os.environ['PATH']}:/usr/sbin"}


def run(*arguments, status=0, **options):
    """Runs rdmatop and checks its exit status, unless that is None."""
    done = subprocess.run([RDMATOP, *map(str, arguments)], capture_output=True, text=True,
                          **{"env": ENV, "timeout": 120, **options})
    assert status is None or done.returncode == status, done.stderr
    return done


def snapshot(*arguments):
    return json.loads(run("--json", *arguments).stdout)


def eventually(probe, seconds=15, what="the condition"):
    """Returns the first true result of probe()."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, f"gave up waiting for {what() if callable(what) else what}"
        time.sleep(0.05)
    return result


class LabUnavailable(Exception):
    pass


class Host:
    """A place to run shell commands, with rdmatop and the lab's tools on PATH."""

    patience = 300  # seconds for one command

    def __init__(self, folder):
        self.folder, self.env = Path(folder), ENV

    def attempt(self, command):
        return subprocess.run(["bash", "-c", command], env=self.env, cwd=self.folder, capture_output=True, text=True,
                              errors="replace", timeout=self.patience)

    def sh(self, command):
        done = self.attempt(command)
        assert done.returncode == 0, f"{command}: exit {done.returncode}\n{done.stdout}{done.stderr}"
        return done.stdout

    def json(self, command):
        return json.loads(self.sh(command))


class FabricLab(Host):
    """ibsim with real OpenSMs. Put mad-tap before each command that should see the fabric."""

    def __init__(self, folder, *options):
        super().__init__(folder)
        self.process = subprocess.Popen([LAB / "fabric-lab", *map(str, options), "--", "sh", "-c", "env -0; echo; cat"],
                                        env=ENV, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        listing = ""
        while not listing.endswith("\0\n"):
            line = self.process.stdout.readline()
            if not line:
                raise LabUnavailable("the fabric lab did not start")
            listing += line
        self.env = dict(entry.split("=", 1) for entry in listing.split("\0")[:-1])

    def console(self, command):
        with open(self.env["FABRIC_CONSOLE"], "w") as console:
            print(command, file=console)
        time.sleep(0.1)

    def kill_sm(self, position):
        """0 is the master, 1 the standby."""
        os.kill(int(self.env["FABRIC_SM_PIDS"].split()[position]), signal.SIGKILL)

    def tapped(self, command):
        """The command's output, and mad-tap's counts."""
        done = self.attempt(f"mad-tap {command}")
        assert done.returncode == 0, done.stderr
        return done.stdout, tap_counts(done.stderr)

    def close(self):
        self.process.communicate(timeout=30)


def tap_counts(text):
    return {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", text[text.rindex("mad-tap:"):])}


class KernelLab(Host):
    """A Debian kernel in QEMU. It boots once, and takes commands through the folder that it shares."""

    # It sleeps by reading a silent pipe, since a new process for each nap would keep an idle guest busy.
    AGENT = """exec 9<> <(:); n=0; while n=$((n + 1)); do until [ -e $n.sh ]; do read -rt 0.1 -u 9; done
               bash $n.sh 9<&- >/tmp/$n.out 2>/tmp/$n.err; echo $? >$n.tmp
               cp /tmp/$n.{out,err} .; mv $n.tmp $n.status; done"""

    def __init__(self, folder, kernel):
        self.kernel = kernel
        self.boot(folder, "kernel-lab", "--kernel", kernel)

    def boot(self, folder, lab, *options):
        Host.__init__(self, folder)
        self.commands, self.prelude = 0, ""
        self.process = subprocess.Popen([LAB / lab, *map(str, options), "--rw", self.folder, "--timeout", "3000",
                                         "--", "bash", "-c", self.AGENT], env=ENV, cwd=self.folder)
        self.sh("true")

    def attempt(self, command):
        self.commands += 1
        script, out, err, status = (self.folder / f"{self.commands}.{kind}" for kind in ("sh", "out", "err", "status"))
        (self.folder / "next").write_text(f"cd /tmp\n{self.prelude}\n{command}\n")
        (self.folder / "next").rename(script)
        eventually(lambda: status.exists() or self.process.poll() is not None, 600, command)
        if not status.exists():
            raise (LabUnavailable if self.commands == 1 else AssertionError)("the kernel lab stopped")
        return subprocess.CompletedProcess(command, int(status.read_text()), out.read_text(errors="replace"),
                                           err.read_text(errors="replace"))

    def close(self):
        self.process.terminate()
        self.process.wait()


class HcaLab(KernelLab):
    """The same guest with a virtual adapter, hca0, on ibsim. MADs go through the kernel, to two real OpenSMs."""

    def __init__(self, folder, *options):
        self.boot(folder, "hca-lab", *options)

    def console(self, command):
        self.sh(f"echo {shlex.quote(command)} >$FABRIC_CONSOLE; sleep 0.3")

    def refusals(self):
        """The lines of the MAD log that would each be a security event on a real fabric."""
        return [line for line in self.sh("cat $FABRIC_DIR/hca0.mads").splitlines() if not line.endswith(" ok")]


class Terminal:
    """A command in tmux, followed by a shell's report of its exit status and of the terminal's modes."""

    count = 0

    def __init__(self, host, command, size=(80, 24), shell=False):
        Terminal.count += 1
        self.host, self.tmux = host, f"tmux -u -f /dev/null -L rdmatop-{os.getpid()}-{Terminal.count}"
        if not shell:
            modes = "stty -a | grep -ow -e '-\\?echo' -e '-\\?icanon'"
            command = f"trap : INT; {command}; echo EXIT=$?; {modes}; sleep 999"
        host.sh(f"{self.tmux} set -g escape-time 0 \\; set -g default-terminal tmux-256color \\; "
                f"new-session -d -x {size[0]} -y {size[1]} bash -c {shlex.quote(command)}")

    def ask(self, arguments):
        return self.host.sh(f"{self.tmux} {arguments}")

    def screen(self, colours=False):
        return self.ask("capture-pane -p" + " -e -N" * colours)

    def press(self, *keys):
        self.ask("send-keys " + " ".join(map(shlex.quote, keys)))

    def type(self, text):
        self.ask(f"send-keys -l -- {shlex.quote(text)}")

    def resize(self, width, height):
        self.ask(f"resize-window -x {width} -y {height}")

    def expect(self, *patterns, absent=None, seconds=float(os.environ.get("RDMATOP_PATIENCE", 20))):
        """Waits until the screen matches every regular expression, and returns it."""
        def matches():
            screen = self.screen()
            found = all(re.search(pattern, screen, re.M) for pattern in patterns)
            return found and not (absent and re.search(absent, screen, re.M)) and screen
        return eventually(matches, seconds, lambda: f"{patterns} without {absent} in\n{self.screen()}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.host.attempt(f"{self.tmux} kill-server")
