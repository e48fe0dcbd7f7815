"""rdmatop capture and --from-capture. The labs' other tests capture too: secured fabrics, modules, lldpd and NVML."""
import json
import re
import struct
import subprocess

import pytest
from captures import Capture, capture_in
from harness import Terminal, run, snapshot
from machines import hgx_h100
from schemas import assert_valid

# The simulator's SM_Key, M_Key, memory keys and Q_Key, and one process's argument.
PLANTED = [0x5ec2e75ec2e70001, 0x5ec2e75ec2e70002, 0x5ec2e703, 0x5ec2e704, "s3cr3t", "train.py"]
DEMOS = ["cables,hosts=32 --fabric", "is3,hosts=24 --fabric", "xdr,hosts=16 --fabric", "opa", "efa",
         "roce,ethtool=ioctl,container=1", "gpus --gpu-activity", "secured,hosts=32 --fabric", "ndr,user=plain",
         "huge,hosts=16,radix=8,dead=1,pma=busy,odd=1,churn=1 --fabric",
         "huge,hosts=16,radix=8,pma=redirect,grh=required,smp=barred --fabric",
         "ndr,hosts=32,qp-context=absent --exclude mlx5_1 --mads none"]
SMALL = "--demo=huge,hosts=16,radix=8,qps=20,objects=2,calm=1"


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    path = tmp_path_factory.mktemp("capture") / "small.cap"
    run("capture", path, SMALL, "--fabric", "-i", 0.05)
    return Capture(path)


def edited(capture, folder, keep):
    """A copy in plain text, with only the lines that `keep` accepts."""
    path = folder / "edited"
    path.write_text("".join(json.dumps(line, separators=",:") + "\n" for line in capture.lines if keep(line)))
    return path


@pytest.mark.parametrize("demo", DEMOS)
def test_a_demo_decodes_to_what_was_seen_and_its_secrets_are_gone(here, demo):
    capture = capture_in(here, f"--demo={demo} -n 1")
    last = capture.assert_round_trip()
    assert any(port["tx_packets_per_s"] for port in last["ports"]) and last["qps"]
    assert [secret for secret in PLANTED if capture.holds(secret)] == []
    assert capture.holds("python3")


def test_it_gives_what_an_ordinary_export_gives(here):
    demo = "--demo=cables,hosts=32,freeze=100 --fabric"
    ours = capture_in(here, f"{demo} -n 1").decoded()[0]
    columns = {"ports": "device port state lid tx_bytes rx_bytes peer_guid",
               "qps": "device qpn state mtu peer_host pid",
               "fabric_ports": "guid port peer_guid tx_bytes", "fabric_phy": "guid port serial rx_power_dbm",
               "sms": "guid priority", "processes": "device pid user job comm"}
    theirs = snapshot(*demo.split(), "-i", 0.05, "--tables", ",".join(columns))
    for table, keys in columns.items():
        rows = [sorted(str([row[key] for key in keys.split()]) for row in side[table]) for side in (ours, theirs)]
        assert rows[0] == rows[1] and rows[0], table


def test_every_output_says_where_it_comes_from(here, small):
    for command in "", "check --fabric", "cable mlx5_0", "cable leaf-01/1", "why lid 4", "--tables ports":
        done = run("--from-capture", small.path, *command.split(), status=None)
        assert "CAPTURE" in done.stdout.splitlines()[0] and "a capture of gpu-017" in done.stderr, command
    assert "a capture of gpu-017" in run("--from-capture", small.path, "--csv", "ports").stderr
    document = snapshot("--from-capture", small.path)
    assert_valid(document)
    assert document["captured"] and "fabric_ports" not in document
    assert "CAPTURE" in here.sh(f"rdmatop --from-capture - --json <{small.path} | rdmatop replay -")
    with Terminal(here, f"rdmatop --from-capture {small.path} --fabric", (132, 40)) as terminal:
        terminal.expect("CAPTURE", "leaf-01")
        for key, text in ("1", "mlx5_0"), ("3", "RTS"), ("4", "python3"), ("6", "master"):
            terminal.press(key)
            terminal.expect(text, absent="STALE|Reading")
        terminal.press("q")
        terminal.expect("EXIT=0")


def test_a_route_that_was_not_captured_is_no_suspect(small):
    text = run("why", "lid", 4, "--from-capture", small.path).stdout
    assert "cannot read routes from a capture" in text and re.search(r"Suspect: +None", text), text
    assert "does nothing for this command" in run("route", 4, "--from-capture", small.path, status=2).stderr


def test_the_viewers_machine_changes_nothing(here, small):
    (here.folder / "rdmatop").mkdir()
    (here.folder / "rdmatop/rdmatop.ini").write_text("[rdmatop]\nexclude = mlx5_0\nmads = none\ninterval = 7\n")
    command = f"rdmatop --from-capture {small.path} --fabric --json"
    output = here.sh(f"XDG_CONFIG_HOME=$PWD strace -f -o trace -e trace=%file,socket,uname,getuid {command}")
    assert output == here.sh(command) and json.loads(output)["time"] == small.snapshots[0]["time"]
    trace = (here.folder / "trace").read_text().split(str(small.path))[-1]
    assert not re.search(r'"/(sys/class|sys/bus|proc/\d|dev/infiniband|etc/hosts|etc/passwd)|socket\(|uname\(', trace)


def test_answers_are_found_by_request_and_what_is_missing_is_absent(here, small):
    def decode(keep):
        return snapshot("--from-capture", edited(small, here.folder, keep), "--fabric")

    whole = decode(lambda line: True)
    without_objects = decode(lambda line: not re.match("netlink 20 dump 513|read /proc", line.get("ask", "")))
    assert without_objects["fabric_ports"] == whole["fabric_ports"] and any(
        port["tx_bps"] for port in whole["fabric_ports"])

    # The counters of the first sample are gone. Those of the rounds around it must not stand in.
    starts = [line["ns"] for line in small.lines if line.get("poll") == "devices"]
    document = decode(lambda line: not (re.search(r" 0:0104.* 16:00(12|1d)|counters/|get 5137", line.get("ask", ""))
                                        and starts[1] < line["ns"] < starts[2]))
    assert document["fabric_ports"] and document["ports"]
    assert {port["tx_bps"] for port in document["fabric_ports"] + document["ports"]} == {None}
    assert not any(finding["kind"] == "node_unreachable" for finding in document["findings"])


def test_a_file_that_an_editor_saved_decodes_the_same(here, small):
    expected = run("--from-capture", small.path, "--json").stdout
    for text in "\ufeff" + small.text, small.text.rstrip(), small.text.replace("\n", "\r\n\r\n"):
        (here.folder / "saved").write_bytes(text.encode())
        assert run("--from-capture", here.folder / "saved", "--json").stdout == expected
    for path in small.path, here.folder / "saved":
        assert "--from-capture" in run("check", path, status=3).stderr


def test_a_check_judges_the_last_sample(tmp_path):
    machine = hgx_h100(tmp_path)
    run("capture", tmp_path / "cap", *machine.write(), "-n", 3, "-i", 0.05)
    capture = Capture(tmp_path / "cap")
    last_ns = min(line["ns"] for line in capture.lines if "poll" in line and line["round"] == 3)
    for line in capture.lines:
        if "mlx5_2/ports/1/state" in line.get("ask", "") and line["ns"] > last_ns:
            line["text"] = "1: DOWN\n"
    verdict = run("check", "--from-capture", edited(capture, tmp_path, lambda line: True), status=2).stdout
    assert verdict.startswith("CRITICAL: mlx5_2/1")


def test_a_bad_file_is_refused_clearly(here, small):
    packed, text = small.path.read_bytes(), small.text.encode()
    middle = len(packed) // 2
    bomb = text[:text.index(b'{"ask"')] + b'{"ask":"x","ns":900000000,"size":999999999999,"hex":""}\n'
    run("record", here.folder / "recording", SMALL, "-n", 1, "-i", 0)
    for content, words in [(b"", "empty"), (packed[:20], "cut short"), (packed[:middle], "cut short"),
                           (packed[:-1], "cut short"), (text[:text.rindex(b'{"end"')], "cut short"),
                           (packed[:middle] + bytes(64) + packed[middle + 64:], "damaged"),
                           (text.replace(b'"hex":"0', b'"hex":"z', 1), "not in hex"), (bomb, "wrong size"),
                           (text.replace(b'"capture":1', b'"capture":2', 1), "newer than this rdmatop"),
                           (text.replace(b'"little"', b'"big"', 1), "another byte order"),
                           ((here.folder / "recording").read_bytes(), "rdmatop replay"),
                           (json.dumps(small.snapshots[0]).encode(), "not a file of rdmatop capture"),
                           (subprocess.check_output(["zstd"], input=b"hello"), "not a file of rdmatop capture")]:
        (here.folder / "bad").write_bytes(content)
        done = run("--from-capture", here.folder / "bad", "--json", status=1)
        assert words in done.stderr and not done.stdout, done.stderr
    assert "No such file" in run("check", "--from-capture", here.folder / "none", status=3).stderr
    endless = here.attempt(f"{{ zstd -dc {small.path} | head -2; cat /dev/zero; }} | rdmatop --from-capture -")
    assert endless.returncode == 1 and "too large" in endless.stderr


def test_the_file_is_private_whole_and_never_replaces_an_input(here):
    path, capture = here.folder / "file", f"rdmatop capture {SMALL} -i 0.01 -n 1"
    path.write_text("precious")
    path.chmod(0o666)
    assert "--force replaces it" in here.attempt(f"{capture} file").stderr
    assert "File too large" in here.attempt(f"ulimit -f 1; {capture} file --force").stderr
    assert path.read_text() == "precious" and [entry.name for entry in here.folder.iterdir()] == ["file"]
    told = here.attempt(f"{capture} file --force").stderr
    assert path.stat().st_mode & 0o777 == 0o600 and "Left out are" in told and "users, processes" in told
    content = path.read_bytes()
    assert "would replace" in run("--from-capture", path, "--json", "-o", path, status=2).stderr
    assert "without --fabric" in run("--from-capture", path, "--fabric", status=2).stderr
    (here.folder / "ini").write_text("[rdmatop]\n")
    assert "would replace" in here.attempt(f"{capture} ini --force --config ini").stderr
    assert path.read_bytes() == content


def nldev_attributes(payload):
    """Every attribute's id, at any depth."""
    nests = {15, 16, 19, 20, 30, 31, 35, 36, 40, 41, 46, 47}
    while payload:
        length, kind = struct.unpack_from("HH", payload)
        yield kind & 0x3fff
        if kind & 0x3fff in nests:
            yield from nldev_attributes(payload[4:length])
        payload = payload[(length + 3) // 4 * 4:]


def test_a_real_kernel_decodes_elsewhere_without_its_keys(kernel):
    kernel.sh("API_TOKEN=hunter2 exec -a argument-s3cr3t qp-load -b 20")
    assert all("rkey" in region for region in kernel.json("rdma -j resource show mr"))
    capture = capture_in(kernel)
    last = capture.assert_round_trip()
    assert {qp["lqpn"] for qp in kernel.json("rdma -j resource show qp")} == {qp["qpn"] for qp in last["qps"]}
    assert last["host"] == kernel.sh("uname -n").strip() and len(last["qps"]) > 20 and last["mrs"]
    assert capture.holds("qp-load") and not capture.holds("s3cr3t") and not capture.holds("hunter2")

    kept = set()
    for datagram in capture.answers("^netlink 20 "):
        while datagram:
            length, kind = struct.unpack_from("IH", datagram)
            kept |= set(nldev_attributes(datagram[16:length])) if kind >= 16 else set()
            datagram = datagram[(length + 3) // 4 * 4:]
    mr_length, keys = 45, {42, 43, 44, 48, 49, 52}  # rkey, lkey, iova, a PD's two keys, the driver's own
    assert mr_length in kept and not kept & keys

    as_user = capture_in(kernel, runner="setpriv --reuid 65534 --regid 65534 --clear-groups").assert_round_trip()
    assert len(as_user["qps"]) == len(last["qps"])
