"""Running out of memory, threads or room for names gives a message and a failing status, never a wrong answer."""
import json
import re
import resource
import subprocess
from contextlib import suppress

import pytest
from harness import ENV, RDMATOP, Terminal, run

MIB = 1 << 20


def limited(stack, memory):
    """A thread's stack is as large as the limit on the main one."""
    def apply():
        resource.setrlimit(resource.RLIMIT_STACK, (stack, stack))
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    return apply


def document(second, **tables):
    return json.dumps({"schema": 1, "time": f"2026-03-01T{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}Z",
                       "host": "h", **tables}) + "\n"


def replay_stream(documents, *options, **limits):
    with subprocess.Popen([RDMATOP, "replay", "-", *options], env=ENV, text=True, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, **limits) as process:
        with suppress(BrokenPipeError):
            process.stdin.writelines(documents)
        out, said = process.communicate()
    return process.returncode, out, said


@pytest.mark.parametrize("command, status", [("--json", 1), ("record out.rec", 1), ("serve --listen 0", 1),
                                             ("check", 3), ("--json --hosts a --ssh false", 1)])
def test_a_thread_that_cannot_start(command, status, tmp_path):
    done = run(*command.split(), "--demo", status=status, cwd=tmp_path, preexec_fn=limited(4096 * MIB, 2048 * MIB))
    assert re.fullmatch("rdmatop: cannot start a thread: .*\n", done.stderr) and not done.stdout


def test_the_dashboard_gives_the_terminal_back_before_it_says_why_it_ends(here):
    with Terminal(here, "(ulimit -s 4000000 -v 2000000; exec rdmatop --demo --rewind 0)", size=(120, 24)) as terminal:
        terminal.expect("^rdmatop: cannot start a thread", "^EXIT=1", "^icanon", "^echo")
        assert terminal.ask("display -p '#{alternate_on}'").strip() == "0"


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    run("record", folder / "in.rec", "--demo", "--fabric", "-n", 2, "-i", 0.02)
    run("replay", folder / "in.rec", "--json", "-n", 1, "-o", folder / "in.json")
    return folder


@pytest.fixture(scope="module")
def memory_to_start():
    return next(memory for memory in range(4 * MIB, 64 * MIB, MIB // 4)
                if not run("--version", status=None, preexec_fn=limited(MIB // 2, memory)).returncode)


@pytest.mark.parametrize("command, failure", [("--demo --fabric --json -i 0", 1), ("replay in.json --csv qps", 1),
                                              ("record --force out.rec --demo --fabric -n 1 -i 0", 1),
                                              ("replay in.rec --csv qps", 1), ("check in.rec", 3),
                                              ("diff in.json in.json", 2)])
def test_memory_runs_out_at_every_stage(command, failure, samples, memory_to_start):
    """The limit rises until the command ends as it does without one."""
    usual = run(*command.split(), status=None, cwd=samples)
    failures = 0
    for memory in range(memory_to_start, 256 * MIB, MIB // 4):
        done = run(*command.split(), status=None, cwd=samples, preexec_fn=limited(MIB // 2, memory),
                   env={**ENV, "MALLOC_ARENA_MAX": "1"})
        if (done.returncode, done.stderr) == (usual.returncode, usual.stderr):
            break
        assert done.returncode == failure and re.fullmatch("rdmatop: .*memory.*\n", done.stderr), (memory, done.stderr)
        failures += 1
    assert failures and done.returncode == usual.returncode
    assert "--demo" in command or done.stdout == usual.stdout


def test_messages_that_keep_changing_take_no_lasting_memory():
    finding = {"kind": "port_stalled", "severity": "critical"}
    documents = (document(second, findings=[{**finding, "message": f"{second} {row} {'x' * 180}"}
                                            for row in range(100)]) for second in range(2001))
    status, out, said = replay_stream(documents, "--from", "+2000s", "--json", preexec_fn=limited(MIB, 32 * MIB))
    assert (status, said) == (0, "")
    assert [(row["severity"], row["message"].split()[:2]) for row in json.loads(out)["findings"]] == [
        ("critical", ["2000", str(row)]) for row in range(100)]


def job_documents(count):
    return (document(second, jobs=[{"job": f"{second}:{row}:{'x' * 990}"} for row in range(100)])
            for second in range(count))


def test_many_names_stay_apart():
    status, out, _ = replay_stream(job_documents(801), "--from", "+800s", "--json")
    assert status == 0 and [row["job"].rstrip("x") for row in json.loads(out)["jobs"]] == [
        f"800:{row}:" for row in range(100)]


def test_names_beyond_the_limit_end_the_program():
    status, out, said = replay_stream(job_documents(3001), "--from", "+3000s", "--json")
    assert (status, out) == (1, "") and re.fullmatch(r"rdmatop: \d+ different names .* limit of 256 MiB\n", said)
