"""Every command, watched from outside: it writes only its own output, and no secret is in that."""
import re

COMMANDS = ["--json -o {}", "-o {}", "--csv ports -o {}", "--prometheus -o {}", "--trace -o {}",
            "check -o {} --state {}.state",
            "record -n 2 {}"]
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


def test_on_a_real_kernel_nothing_else_is_written(kernel):
    kernel.sh("qp-load -b 20; mkdir -p /tmp/out")
    commands = [command.replace("{}", f"/tmp/out/{number}") for number, command in enumerate(COMMANDS)]
    script = "; ".join([*(f"rdmatop -i 0.05 {command}" for command in commands),
                        "timeout 2 rdmatop serve --listen 127.0.0.1:0",
                        "rdmatop diff /tmp/out/0 /tmp/out/0", "rdmatop replay /tmp/out/6"])
    trace = kernel.sh(f"strace -f -e trace={CHANGES_FILES},sendto -o /tmp/trace -X verbose "
                      f"sh -c '{script}' >/dev/null; "
                      "cat /tmp/trace; rm -r /tmp/out")
    outputs = {path for path in changed_paths(trace) if path.startswith("/tmp/out/")}
    assert len(outputs) > len(COMMANDS) and changed_paths(trace) - outputs == {"/dev/infiniband/uverbs0"}
    asked = {int(kind, 16) - (5 << 10) for kind in re.findall(r"nlmsg_type=(0x14\w\w)", trace)}
    assert {1, 9, 10} <= asked <= READING_COMMANDS


def test_on_a_fabric_nothing_is_set(fabric):
    commands = [command.replace("{}", f"out{number}") for number, command in enumerate(COMMANDS)]
    for command in [*(f"--fabric {command}" for command in commands), "route host0 host15",
                    "--fabric --tables vls,discards,node_details,switch_ports"]:
        counts = fabric.tapped(f"rdmatop -i 0.05 {command}")[1]
        assert counts["writes"] == 0 and counts["perf"] > 0, command


def test_no_output_holds_a_secret(here):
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
