"""Every command, watched from outside: it writes only its own output, and no secret is in that."""
import re
import shlex

from commands import SERVE, file_commands, live_commands
from conftest import on_recent_kernel
from harness import tap_counts

CHANGES_FILES = ("openat,open,creat,rename,renameat,renameat2,link,linkat,unlink,unlinkat,mkdir,mkdirat,truncate,"
                 "chmod,symlink")
# GET, PORT_GET, the RES_*_GETs, STAT_GET, RES_QP_GET_RAW, and what libibverbs asks: SYS_GET and GET_CHARDEV.
READING_COMMANDS = {1, 5, 6, 9, 10, 11, 12, 13, 14, 15, 17, 19, 22, 23}
# The simulator's SM_Key, M_Key, memory keys and Q_Key, in hex and in decimal, and one process's argument.
SECRETS = "|".join(["5ec2e7", "s3cr3t", "--token", str(0x5ec2e75ec2e70001)[:12], rf"\b{0x5ec2e703}\b",
                    rf"\b{0x5ec2e704}\b"])


def changed_paths(trace):
    lines = [line for line in trace.splitlines() if re.search(r"O_WRONLY|O_RDWR|O_CREAT| (?!open)\w+\(.*\"/", line)]
    return {path for line in lines if "sendto(" not in line for path in re.findall(r'"([^"]+)"', line)}


def test_these_tests_use_every_command(here):
    offered = set(re.findall(r"^  ([a-z]+) ", here.sh("rdmatop --help").split("\n\n")[1], re.M))
    used = shlex.split(" ".join([*live_commands(".", "mlx5_0", 4), *file_commands("."), SERVE]))
    assert "check" in offered and offered <= set(used)


@on_recent_kernel
def test_on_a_real_kernel_nothing_else_is_written(kernel):
    kernel.sh("qp-load -b 20; mkdir -p /tmp/out")
    commands = [*live_commands("/tmp/out", "rxe0", 4), *file_commands("/tmp/out")]
    script = "; ".join([*(f"rdmatop {command}" for command in commands), f"timeout 2 rdmatop {SERVE}"])
    trace = kernel.sh(f"strace -f --seccomp-bpf -e trace={CHANGES_FILES},sendto -o /tmp/trace -X verbose "
                      f"sh -c '{script}' >/dev/null; "
                      "cat /tmp/trace; rm -r /tmp/out")
    outputs = {path for path in changed_paths(trace) if path.startswith("/tmp/out/")}
    assert len(outputs) > len(commands) and changed_paths(trace) - outputs == {"/dev/infiniband/uverbs0"}
    asked = {int(kind, 16) - (5 << 10) for kind in re.findall(r"nlmsg_type=(0x14\w\w)", trace)}
    assert {1, 9, 10} <= asked <= READING_COMMANDS


def test_on_a_fabric_nothing_is_set(fabric):
    for command in [*live_commands(".", "ibsim0", 1), "-i 0.05 --tables vls,discards,node_details,switch_ports"]:
        done = fabric.attempt(f"mad-tap rdmatop --fabric {command}")
        counts = tap_counts(done.stderr)
        assert counts["writes"] == 0 and counts["perf"] > 0, command + done.stderr


def test_no_command_shows_a_secret_or_passes_on_control_characters(here):
    """The node with LID 4 has an escape sequence and a broken character in its name."""
    demo = "--demo=ndr,odd=1,hosts=32 --fabric"
    for command in [*(f"{demo} {command}" for command in live_commands(".", "mlx5_3", 4)), *file_commands(".")]:
        done = here.attempt(f"rdmatop {command}")
        assert not re.search(f"{SECRETS}|\x1b", done.stdout + done.stderr, re.I), command
        assert (here.folder / command.split()[-1]).exists(), command
    # These are compressed. The next test looks inside a recording, and test_capture.py inside captures.
    texts = {path.name: path.read_bytes().decode() for path in here.folder.iterdir()
             if path.name not in ("rec", "excerpt", "capture")}
    for name, text in texts.items():
        assert not re.search(f"{SECRETS}|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]", text, re.I), name
    assert all("x1b[31m" in texts[name] for name in ("json", "replay", "route", "why-lid"))


def test_no_table_holds_a_secret(here):
    tables = re.search(r"Tables:\n(.*?)\n\n", here.sh("rdmatop --help"), re.S)[1].split()
    everything = "--tables " + ",".join(table for table in tables if table != "hops")
    demo = "rdmatop --demo=ndr,hosts=32 --fabric -i 0.05"
    text = here.sh(f"""exec 2>&1; {demo} --json {everything}; {demo} {everything}; {demo} --prometheus {everything}
                       {demo} --csv processes; {demo} --csv sms; {demo} --csv mrs; {demo} --trace; {demo} check
                       {demo} record -n 2 {everything} - | tee file.rec | rdmatop replay - --json {everything}""")
    assert text.count("python3") > 1000 and text.count("qp_context") > 1000 and not re.search(SECRETS, text, re.I)
    # The recording's own bytes too, not only what a replay shows of them.
    frames = (here.folder / "file.rec").read_bytes().split(b"\x89smp")[1:-1]
    for number, frame in enumerate(frames):
        (here.folder / f"{number}.zst").write_bytes(frame[28:])
    content = here.sh("zstd -dc *.zst")
    assert len(frames) == 2 and "python3" in content and not re.search(SECRETS, content)
