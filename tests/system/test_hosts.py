"""--hosts: through a real sshd on loopback, and through a shell that stays on this machine."""
import json
import os
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from harness import ENV, RDMATOP, eventually, run, snapshot
from services import descendants

SMALL = "--demo=is3,qps=12,hosts=4"
LOCAL = "sh -c 'eval \"exec $2\"' --"


def documents(*arguments, **options):
    done = run("--json", *arguments, **options)
    return [json.loads(line) for line in done.stdout.splitlines()], done.stderr


def failure(document):
    return next((row["reason"] for row in document["sources"] if row["name"] == "connection"), None)


class Sshd:
    """An sshd with its own keys and configuration, on a loopback port."""

    def __init__(self, folder, name):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.config = folder / f"{name}.conf"
        self.config.write_text(f"""ListenAddress 127.0.0.1:{self.port}
            HostKey {folder}/host
            AuthorizedKeysFile {folder}/user.pub
            PidFile none
            StrictModes no
            UsePAM no
            SetEnv HOME={folder} PATH={ENV['PATH']}""")
        self.start()

    def start(self):
        self.process = subprocess.Popen([shutil.which("sshd", path=ENV["PATH"]), "-Def", self.config],
                                        stderr=subprocess.PIPE, text=True)
        assert "listening" in self.process.stderr.readline()

    def die(self):
        for pid in [self.process.pid, *descendants(self.process.pid)]:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.process.communicate()


@pytest.fixture
def site(tmp_path):
    """Two servers, and an environment whose `ssh` is the real one with a configuration that knows only them."""
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / key], check=True)
    servers = {name: Sshd(tmp_path, name) for name in ("gpu1", "gpu2")}
    (tmp_path / "known").write_text("ours " + (tmp_path / "host.pub").read_text())
    (tmp_path / "config").write_text(f"""
        Host stranger
            HostKeyAlias unknown
        Host locked
            PubkeyAuthentication no
        Host gpu2
            Port {servers['gpu2'].port}
        Host *
            HostName 127.0.0.1
            Port {servers['gpu1'].port}
            HostKeyAlias ours
            IdentityFile {tmp_path}/user
            IdentitiesOnly yes
            IdentityAgent none
            UserKnownHostsFile {tmp_path}/known
            GlobalKnownHostsFile none
            KexAlgorithms curve25519-sha256""")
    (tmp_path / "ssh").write_text(f'#!/bin/sh\nexec {shutil.which("ssh")} -F {tmp_path}/config "$@"\n')
    (tmp_path / "ssh").chmod(0o755)
    yield servers, {**ENV, "PATH": f"{tmp_path}:{ENV['PATH']}"}
    for server in servers.values():
        server.die()


@contextmanager
def watching(*arguments, env=ENV):
    """Gives a function that reads on until a host is up, or down, and returns that document."""
    def read_until(host, up):
        def fitting():
            document = json.loads(viewer.stdout.readline())
            return document["host"] == host and up != bool(failure(document)) and document
        return eventually(lambda: next(filter(None, (fitting() for _ in range(50))), None), 60)

    with subprocess.Popen([RDMATOP, "--json", "-n", "0", *arguments], env=env, stdout=subprocess.PIPE) as viewer:
        try:
            yield read_until
        finally:
            viewer.kill()


def test_each_host_sends_its_tables_and_ssh_never_prompts(site):
    found, said = documents("--hosts", "gpu[1-2],stranger,locked", f"{SMALL},freeze=5", "-i", "0.1", "-x",
                            "it's $(odd)", env=site[1], status=1)
    local = snapshot(f"{SMALL},freeze=5", "-i", "0.1")
    assert [document["host"] for document in found] == ["gpu1", "gpu2", "stranger", "locked"]
    for document in found[:2]:
        assert list(document) == list(local) and all(document[table] == local[table]
                                                     for table in ("ports", "qps", "counters"))
    assert "Host key verification failed" in failure(found[2]) and "Permission denied" in failure(found[3])
    assert "ports" not in found[2] and said.count("\n") == 4 and said.count("'$(odd)' matches no device") == 2


def test_a_host_dies_and_returns_while_the_other_carries_on(site):
    servers, env = site
    with watching("--hosts", "gpu[1-2]", SMALL, "-i", "0.2", "--tables", "ports,sources", env=env) as read_until:
        read_until("gpu2", up=True)
        servers["gpu2"].die()
        read_until("gpu2", up=False)
        assert read_until("gpu1", up=True)["ports"][0]["tx_bps"] > 0
        servers["gpu2"].start()
        assert read_until("gpu2", up=True)["ports"][0]["tx_bps"] > 0
    eventually(lambda: not any(list(descendants(server.process.pid)) for server in servers.values()),
               what="the remotes to end")


def test_thresholds_and_node_names_apply_on_every_host(site, tmp_path):
    options = ("--hosts", "gpu[1-2]", "--demo=freeze=5", "-i", "0.1")
    (plain, _), _ = documents(*options, env=site[1])
    port = plain["ports"][0]
    (tmp_path / "map").write_text("# more than a command line holds\n" * 9000 + f'{port["peer_guid"]} "rack 4"\n')
    (tmp_path / "ini").write_text("[thresholds]\nlimit_warning = 0.0001%\n")
    found, said = documents(*options, "--config", tmp_path / "ini", "--node-name-map", tmp_path / "map", "--silence",
                            "mlx5_3", env=site[1])
    assert len(found) == 2 and not said and "resource_near_limit" not in {row["kind"] for row in plain["findings"]}
    for document in found:
        assert document["ports"][0]["peer_node"] == "rack 4"
        assert "resource_near_limit" in {row["kind"] for row in document["findings"]}
        assert {row["device"] for row in document["findings"] if row["silenced"]} == {"mlx5_3"}


def test_a_host_that_goes_down_later_is_named_once_and_fails_the_export(tmp_path):
    (tmp_path / "shell").write_text(f"""[ $1 = steady ] && eval "exec $2"
        mkdir {tmp_path}/tried 2>/dev/null && eval "$2 -n 1"; echo gone >&2""")
    done = run("--hosts", "steady,brief", "--ssh", f"exec sh {tmp_path}/shell", SMALL, "-i", "0.1", "-n", 5, "--csv",
               "ports", status=1)
    assert ",brief," in done.stdout and done.stderr.startswith("rdmatop: brief: ") and done.stderr.count("\n") == 1


def test_a_table_that_a_host_lacks_is_explained_under_its_name():
    _, said = documents("--hosts", "a,b", "--ssh", LOCAL, "--demo=user=plain", "-i", "0", "--tables", "sms")
    assert [line.split(": ")[1] for line in said.splitlines() if "umad" in line] == ["a", "b"]


def test_256_hosts():
    found, said = documents("--hosts", "gpu[001-256]", "--ssh", LOCAL, SMALL, "--tables", "ports", "-n", 2)
    assert [document["host"] for document in found] == [f"gpu{number:03}" for number in range(1, 257)] * 2 and not said
    assert all(later["ports"][0]["tx_bytes"] > first["ports"][0]["tx_bytes"]
               for first, later in zip(found, found[256:]))


def test_hosts_that_misbehave_cost_only_their_own_document(tmp_path):
    (tmp_path / "shell").write_text(r"""case $1 in
        greets) echo Welcome;;
        hangs) exec sleep 60;;
        babbles) exec yes;;
        newer) printf '\211RDMATOP\3\0\0\0'; exec sleep 60;;
        bare) printf 'noise\n\033[2Jrdmatop: not found\n' >&2; exit 127;;
        esac; eval "exec $2" """)
    found, _ = documents("--hosts", "greets,hangs,babbles,newer,bare", "--ssh", f"exec sh {tmp_path}/shell", SMALL,
                         "-i", "0.05", "--timeout", "1", status=1)
    assert found[0]["ports"] and not failure(found[0])
    for document, words in zip(found[1:], ("no sample for", "not an rdmatop recording", "newer",
                                           "\\x1b[2Jrdmatop: not found"), strict=True):
        assert words in failure(document)


@pytest.mark.parametrize("hosts", ["-oProxyCommand=x", "a;b", "$(a)", "`a`", "a'b", "me@-x", "a|b", "gpu[2-1]",
                                   "gpu[1-5000]", ","])
def test_what_is_no_host_name_starts_nothing(hosts, tmp_path):
    done = run(f"--hosts={hosts}", "--ssh", f"touch {tmp_path}/ran; false", "--json", status=2)
    assert done.stderr.count("\n") == 1 and not list(tmp_path.iterdir())


def test_a_file_of_hosts_as_windows_saves_it(tmp_path):
    (tmp_path / "hosts").write_bytes(b"\xef\xbb\xbf# rack 1\r\ngpu[08-10]  # new\r\n\r\nlogin1\r\ngpu09\r\n")
    found, _ = documents("--hosts", f"@{tmp_path}/hosts", "--ssh", LOCAL, SMALL, "-i", "0")
    assert [document["host"] for document in found if document["ports"]] == ["gpu08", "gpu09", "gpu10", "login1"]


def test_metrics_from_a_saved_export_are_all_of_its_first_host(tmp_path):
    first = json.loads(run("--demo=is3", "--json", "-i", 0).stdout)
    other = {**first, "host": "another", "ports": [{**first["ports"][0], "xmit_discards": 777}]}
    (tmp_path / "saved").write_text(f"{json.dumps(first)}\n{json.dumps(other)}\n")
    run("replay", tmp_path / "saved", "--prometheus", "-n", 0, "-o", tmp_path / "metrics")
    assert f'xmit_discards_total{{device="mlx4_0",port="1"}} {first["ports"][0]["xmit_discards"]}\n' in (
        tmp_path / "metrics").read_text()


@pytest.mark.parametrize("text, hosts", [
    ("gpu1 slots=8 max_slots=16\ngpu2\tslots = 8  # new\ngpu1 cpu=2\n", "gpu1 gpu2"),
    ("// rack 1\ngpu[1-3] slots=8 port=22\n/* gpu4\n   gpu5 */\n^gpu2\n", "gpu1 gpu3"),
    ("gpu1 username=ann\nbob@gpu2 slots=1\n", "ann@gpu1 bob@gpu2"),
    ("rank 0=gpu1 slot=1:0-2\nrank 1 = gpu2 slot=0,1\nrank2\n", "gpu1 gpu2 rank2"),
    ("gpu1:8\ngpu2:8 ifhn=10.0.0.2 binding=user:0,1 user=ann\ngpu1:4\ngpu3:2:mlx5_0\n", "gpu1 ann@gpu2 gpu3"),
    ("fd00::1\nfd00:1:2:3:4:5:6:7 slots=2\n10.0.0.1:4\n", "fd00::1 fd00:1:2:3:4:5:6:7 10.0.0.1"),
    ("gpu1\n" * 70000 + "gpu2", "gpu1 gpu2"),
    ("n1 4 all.q@n1 UNDEFINED\nn2\t16 gpu.q@n2 <NULL>\nn3 2 all.q@n3 0,0:0,1\n", "n1 n2 n3"),
], ids=["open-mpi", "comments", "users", "rank-file", "mpich", "addresses", "a-line-for-each-rank", "grid-engine"])
def test_the_host_files_of_mpi(text, hosts, tmp_path):
    (tmp_path / "hosts").write_text(text)
    found, _ = documents("--hosts", f"@{tmp_path}/hosts", "--ssh", "sh -c 'echo \"$1\" >&2' --", status=1)
    assert [failure(document) for document in found] == hosts.split()


@pytest.mark.parametrize("line, complaint", [("slots=8", ":2: a line must start with a host"), ("gpu[1-", ":2: a [ is"),
                                             ("gpu2 port=2222", ":2: port=2222"), ("gpu2 8", ":2: '8' is no host"),
                                             ("gpu2 slots=8 gpu3", ":2: 'gpu3' follows"), ("^gpu1", "names no host"),
                                             ("gpu2 user=-oProxyCommand", "not a host name"),
                                             ("a slots 4", ":2: '4' is no host"), ("a 4 b 4", ":2: '4' is no host"),
                                             ("4 a", ":2: '4' is no host"),
                                             ("/* gpu2", "not a host")])
def test_a_bad_host_file_starts_nothing(line, complaint, tmp_path):
    (tmp_path / "hosts").write_text(f"gpu1\n{line}\n")
    done = run("--hosts", f"@{tmp_path}/hosts", "--ssh", f"touch {tmp_path}/ran; false", "--json", status=2)
    assert complaint in done.stderr and not (tmp_path / "ran").exists()


def test_more_hosts_than_descriptors_are_refused(here):
    done = here.attempt("ulimit -n 256; rdmatop --hosts 'gpu[1-200]' --ssh false --json")
    assert done.returncode == 2 and "200 hosts need" in done.stderr and not done.stdout


def is_running(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"


def pid_in(path):
    return int(eventually(lambda: path.exists() and path.read_text()))


# timeout(1) leaves the process group, and a shell that waits for its command hides that from PR_SET_PDEATHSIG.
@pytest.mark.parametrize("wrapper", ["", "exec", "timeout 60"])
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_no_remote_shell_outlives_rdmatop(wrapper, ending, tmp_path):
    (tmp_path / "shell").write_text("trap '' TERM HUP PIPE; sleep 60 & echo $! >$1.child; echo $$ >$1; wait")
    with subprocess.Popen([RDMATOP, "--json", "--hosts", "a,b", "--ssh", f"{wrapper} sh shell"], env=ENV, cwd=tmp_path,
                          start_new_session=True) as viewer:
        try:
            started = {pid_in(tmp_path / name) for name in ("a", "a.child", "b", "b.child")}
            started |= set(descendants(viewer.pid))
        finally:
            os.killpg(viewer.pid, ending)
    eventually(lambda: not any(map(is_running, started)), what="the shells to end")


def test_a_single_export_lets_go_of_each_host_that_has_answered(tmp_path):
    (tmp_path / "shell").write_text("""[ $1 = slow ] && until [ -e go ]; do sleep 0.1; done
        echo $$ >$1; eval "$2"; exec sleep 60""")
    with subprocess.Popen([RDMATOP, "--json", "--hosts", "slow,quick", "--ssh", "timeout 60 sh shell", SMALL, "-i",
                           "0.1"], env=ENV, cwd=tmp_path, stdout=subprocess.PIPE) as viewer:
        quick = pid_in(tmp_path / "quick")
        eventually(lambda: not is_running(quick))
        (tmp_path / "go").touch()
        assert [bool(json.loads(line)["ports"]) for line in viewer.stdout] == [True, True]
    assert viewer.returncode == 0


def test_silent_and_dead_hosts_do_not_hold_up_an_endless_export(tmp_path):
    (tmp_path / "shell").write_text("""case $1 in
        dead*) exit 255;;
        silent*) exec sleep 300;;
        stops) eval "$2 -n 1"; exec sleep 300;;
        esac; eval "exec $2" """)
    with watching("--hosts", "silent[1-20],stops,dead[1-20],live", "--ssh", f"exec sh {tmp_path}/shell", SMALL, "-i",
                  "0.1", "--timeout", "300", "--tables", "ports,sources") as read_until:
        sent = [read_until("live", up=True)["ports"][0]["tx_bytes"] for _ in range(3)]
        assert sent == sorted(set(sent))
        late = eventually(lambda: read_until("stops", up=False).get("ports"))
        assert all(port["stale"] and port["tx_bps"] is None for port in late)


def test_a_shell_that_ends_in_silence_is_explained_by_its_status():
    found, _ = documents("--hosts", "0,7", "--ssh", "sh -c 'exit $1' --", status=1)
    assert list(map(failure, found)) == ["the connection closed", "the remote shell ended with status 7"]


def test_a_mistyped_filter_gets_one_hint():
    words = ("--hosts", "a,b", "--ssh", LOCAL, "--remote-command", RDMATOP, SMALL, "-i", 0, "--csv", "ports")
    assert run(*words, "--filter", "device=mlx_0").stderr.count("did you mean 'mlx4_0'?") == 1
    assert not run(*words, "--filter", "device=mlx4_0").stderr


def test_an_exclusion_that_matches_nothing_is_named_for_each_host():
    words = ("--hosts", "a,b", "--ssh", LOCAL, "--remote-command", RDMATOP, "--demo", "-i", 0.05, "-n", 2, "--json")
    assert run(*words, "-x", "mlx5_0,mlx_1").stderr.splitlines() == [
        f"rdmatop: {host}: --exclude 'mlx_1' matches no device; did you mean 'mlx5_1'?" for host in "ab"]
    assert not run(*words, "-x", "mlx5_0").stderr
