"""record, left to run: through kills, restarts, full disks, clock steps, and other programs' work on its files.

RDMATOP_SEED chooses other random tricks.
"""
import contextlib
import fcntl
import os
import pty
import random
import re
import resource
import shlex
import shutil
import signal
import struct
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest
from harness import BUILD, ENV, RDMATOP, ROOT, eventually, run
from recordings import HEADER, SMALL, frozen, history, replay, running, samples_in, series

UNIT = (ROOT / "contrib/systemd/rdmatop-record.service").read_text()
COMMAND_OF_0_1_0 = "record /var/log/rdmatop/host.rec --max-age 1d --max-size 512MiB --keep 7 $OPTIONS"
DAILY = ("--max-age", "1d")
UNLIMITED = resource.RLIM_INFINITY
# ThreadSanitizer would write a temporary file before main, and die of the limit on size.
LIMITED_ENV = {**ENV, "TMPDIR": "/proc/nonexistent"}
HOUR, DAY = 3600, 86400


class Disk:
    """A small file system that can really be filled, where the kernel lets us mount one; else a plain folder."""

    def __init__(self, folder):
        mount = 'mount -t tmpfs -o size=16m disk "$0" && echo && cat'
        self.holder = subprocess.Popen(["unshare", "-rm", "sh", "-c", mount, folder], stdin=subprocess.PIPE,
                                       stdout=subprocess.PIPE)
        self.is_real = bool(self.holder.stdout.readline())
        self.prefix = ["nsenter", "-U", "-m", "--preserve-credentials", "-t", self.holder.pid] * self.is_real
        self.inside = folder
        self.outside = Path(f"/proc/{self.holder.pid}/root{folder}") if self.is_real else folder

    def fill(self):
        with open(self.outside / "filler", "ab", buffering=0) as filler, contextlib.suppress(OSError):
            while self.is_real:
                filler.write(bytes(1 << 20))

    def free(self):
        (self.outside / "filler").unlink(missing_ok=True)


@pytest.fixture
def disk(tmp_path):
    (tmp_path / "disk").mkdir()
    disk = Disk(tmp_path / "disk")
    yield disk
    disk.holder.communicate()


def await_growth(path, count=1):
    """Until that many samples have been added. A file that is being cut or moved is read again."""
    def newest():
        with contextlib.suppress(FileNotFoundError):
            return samples_in(path)[-1:]

    for _ in range(count):
        before, deadline = newest(), time.monotonic() + 30
        while not (now := newest()) or now == before:
            assert time.monotonic() < deadline, f"{path} does not grow"
            time.sleep(0.005)


class Service:
    """The unit's command, with a disk and a clock to play tricks with."""

    def __init__(self, disk, step_file, options):
        command = re.search(r"^ExecStart=rdmatop (.*)", UNIT, re.M)[1].replace("/var/log/rdmatop", str(disk.inside))
        self.words = shlex.split(command.replace("$OPTIONS", options))
        self.prefix = [*disk.prefix, "env", f"LD_PRELOAD={BUILD}/tests/unit/export/libclock-step.so",
                       f"CLOCK_STEP_FILE={step_file}"]
        self.disk, self.step_file, self.path = disk, step_file, disk.outside / "host.rec"
        self.size_limit, self.is_full = UNLIMITED, False
        step_file.write_bytes(bytes(8))
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            [*map(str, self.prefix), RDMATOP, *self.words], env=LIMITED_ENV,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (self.size_limit, UNLIMITED)),
            stderr=subprocess.DEVNULL)

    def restart(self, stop):
        self.process.send_signal(stop)
        assert self.process.wait(30) in (0, -stop, 128 + stop)
        self.start()

    def step_clock(self, seconds):
        with open(self.step_file, "r+b") as file:
            file.write(struct.pack("q", seconds))

    def limit_size(self, size):
        self.size_limit = size
        resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE, (size, UNLIMITED))

    def fill_disk(self, luck):
        self.is_full = True
        if self.disk.is_real and luck.random() < 0.5:
            self.disk.fill()
        else:
            size = self.path.stat().st_size if self.path.exists() else 0
            self.limit_size(luck.choice((0, size + luck.randrange(2000))))

    def free_disk(self):
        self.is_full = False
        self.disk.free()
        self.limit_size(UNLIMITED)


@pytest.mark.parametrize("file_bytes", [None, 10000], ids=["as shipped", "rotating"])
def test_no_sample_inside_the_retention_is_lost(disk, tmp_path, file_bytes):
    seed = int(os.environ.get("RDMATOP_SEED", 14))
    luck, tricks, seen = random.Random(seed), Counter(), []
    options = "--demo=is3,qps=12 -i 0.01" + (f" --max-size {file_bytes}" if file_bytes else "")
    service = Service(disk, tmp_path / "step", options)

    def check():
        with frozen(service.process):
            kept, sizes = history(service.path), [file.stat().st_size for file in series(service.path)]
        lost = len(seen) if not kept or kept[0] not in seen else seen.index(kept[0])
        assert kept[:len(seen) - lost] == seen[lost:], f"seed {seed}: a sample is missing from the middle"
        seen[lost:] = kept
        if lost:
            fullest = file_bytes and file_bytes - max(len(sample.body) for sample in seen) - 2 * HEADER.size
            assert fullest and sum(size >= fullest for size in sizes) >= 7, f"seed {seed}: {lost} lost, of {sizes}"
        # A kill just before the oldest file goes leaves it until the next rotation.
        assert not file_bytes or sum(sizes) <= 10 * file_bytes

    try:
        await_growth(service.path)
        for _ in range(240):
            trick = luck.choice(("kill", "restart", "disk", "clock"))
            tricks[trick] += 1
            if trick in ("kill", "restart"):
                service.restart(signal.SIGKILL if trick == "kill" else signal.SIGTERM)
            elif trick == "clock":
                service.step_clock(luck.choice((0, 1, -1)) * luck.choice((1, HOUR, 9 * DAY, 3650 * DAY)))
            elif service.is_full:
                service.free_disk()
            else:
                service.fill_disk(luck)
            if luck.random() < 0.5 and not service.is_full:
                await_growth(service.path)
            time.sleep(luck.random() * 0.025)
            check()
            assert service.process.poll() is None, f"seed {seed}: the recorder gave up"
        service.free_disk()
        await_growth(service.path, 2)
        check()
        service.process.terminate()
        assert service.process.wait(30) == 0
    finally:
        service.process.kill()
        service.process.wait()
    assert min(tricks.values()) > 30 and len(seen) > 50
    assert (history(service.path)[0] != seen[0]) == bool(file_bytes)
    assert {file.name for file in disk.outside.iterdir()} == {file.name for file in series(service.path)}
    for file in series(service.path):
        assert len(replay(file, "--tables", "ports")[0]) == len(samples_in(file))


def test_the_unit_of_0_1_0_has_the_same_command():
    assert f"ExecStart=rdmatop {COMMAND_OF_0_1_0}\n" in UNIT


@pytest.mark.parametrize("call", ["rename", "renameat2", "unlink", "fsync", "fdatasync", "ftruncate", "write"])
def test_a_kill_at_each_step_of_a_rotation_loses_nothing(tmp_path, call):
    """Every sample fills a file, so each start rotates."""
    path, options = tmp_path / "a.rec", ("--demo=ndr,qps=200", "-i", 0, "--max-size", "4KiB", "--keep", 3)
    run("record", path, *options, "-n", 4)
    for nth in (1, 2, 3):
        before = history(path)
        subprocess.run(["strace", "-o", "/dev/null", "-e", f"inject=?{call}:signal=KILL:when={nth}", RDMATOP, "record",
                        path, *map(str, options), "-n", "1"], env=ENV)
        after = history(path)
        assert after[-len(before):] == before or after[-4:-1] == before[-3:]
        run("record", path, *options, "-n", 1)
        assert history(path)[:-1][-3:] == after[-3:]
    run("record", path, *options, "-n", 2)
    assert sorted(os.listdir(tmp_path)) == ["a.rec", "a.rec.1", "a.rec.2", "a.rec.3"]


def test_files_that_are_not_full_do_not_count_as_full(tmp_path):
    """Release 0.1.0 began a file at each start."""
    path = tmp_path / "a.rec"
    for number in range(1, 4):
        shutil.copy(ROOT / "tests/data/version1.rec", f"{path}.{number}")
    shutil.copy(ROOT / "tests/data/version1.rec", path)
    before = history(path)
    for host in ("ndr", "roce", "ndr"):
        run("record", path, f"--demo={host},qps=12", "-i", 0, "-n", 1, *DAILY, "--max-size", "512MiB", "--keep", 2)
    assert history(path)[:-3] == before
    assert all(len({sample["host"] for sample in replay(file)[0]}) == 1 for file in series(path))


def test_age_counts_across_restarts_and_old_files_go(tmp_path):
    path = tmp_path / "a.rec"
    for _ in range(12):
        run("record", path, *SMALL, "-n", 4, "--max-age", 0.15, "--keep", 2)
    assert len(series(path)) == 3 and len(history(path)) < 48


def test_a_file_beyond_the_kept_numbers_that_is_no_recording_stays(tmp_path):
    (tmp_path / "a.rec.2").write_text("notes")
    run("record", tmp_path / "a.rec", *SMALL, "-n", 25, "--max-age", 0.1, "--keep", 1)
    assert sorted(os.listdir(tmp_path)) == ["a.rec", "a.rec.1", "a.rec.2"]
    assert (tmp_path / "a.rec.2").read_text() == "notes"


def test_a_restart_goes_on_after_half_a_sample_and_leaves_another_version_alone(tmp_path):
    path = tmp_path / "a.rec"
    run("record", path, *SMALL, "-n", 3)
    os.truncate(path, path.stat().st_size - HEADER.size - 5)
    run("record", path, *SMALL, "-n", 2, *DAILY)
    assert (len((found := replay(path))[0]), found[1]) == (4, "") and series(path) == [path]
    path.write_bytes(newer := path.read_bytes().replace(b"RDMATOP\1", b"RDMATOP\3"))
    run("record", path, *SMALL, "-n", 1, *DAILY)
    assert (tmp_path / "a.rec.1").read_bytes() == newer


@pytest.mark.parametrize("options", [(), DAILY])
def test_a_full_disk_pauses_and_says_so(disk, options):
    if not disk.is_real:
        pytest.skip("no file system can be mounted here")
    path = disk.outside / "a.rec"
    disk.fill()
    with running("record", disk.inside / "a.rec", *SMALL, *options, prefix=disk.prefix,
                 stderr=subprocess.PIPE) as recorder:
        for _ in range(2):
            disk.fill()
            assert re.search("No space left on device; recording is paused", recorder.stderr.readline())
            disk.free()
            assert re.search(r"room again.* \d+ samples? w\w+ not written", recorder.stderr.readline())
        recorder.terminate()
        assert recorder.wait() == 0
    samples, said = replay(path)
    assert len(samples) == len(samples_in(path)) > 1 and not said


def test_a_count_that_ends_with_no_room_fails_and_deletes_nothing(tmp_path):
    path, options = tmp_path / "a.rec", (*SMALL, "--max-age", 0.1, "--keep", 1)
    run("record", path, *options, "-n", 15)
    before = history(path)
    said = run("record", path, *options, "-n", 15, status=1, env=LIMITED_ENV,
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))).stderr
    assert "paused" in said and history(path) == before and len(os.listdir(tmp_path)) == 2


@pytest.mark.parametrize("options", [(), ("--max-age", 0.1, "--keep", 999)])
def test_one_recorder_holds_a_file(tmp_path, options):
    path = tmp_path / "a.rec"
    (tmp_path / "link").symlink_to(path)
    with running("record", path, *SMALL, *options) as recorder:
        await_growth(path, 8)
        with frozen(recorder):
            before = history(path)
            for words in (("record", path), ("record", path, "--force"), ("record", tmp_path / "link", *DAILY),
                          ("--json", "-o", path)) if path.exists() else ():
                assert "a recorder is already writing it" in run(*words, *SMALL, "-n", 1, status=1).stderr
            assert history(path) == before
    run("record", path, *SMALL, "-n", 1, *DAILY)


def test_a_recorder_that_takes_no_lock_keeps_its_file(tmp_path):
    """Release 0.1.0 only holds it open."""
    path = tmp_path / "a.rec"
    run("record", path, *SMALL, "-n", 2)
    with open(path, "r+b"):
        assert "already writing it" in run("record", path, *SMALL, "-n", 1, *DAILY, status=1).stderr
        assert len(samples_in(path)) == 2
    run("record", path, *SMALL, "-n", 1, *DAILY)
    assert len(samples_in(path)) == 3


def test_a_reader_cannot_lock_the_recorder_out(tmp_path):
    run("record", tmp_path / "a.rec", *SMALL, "-n", 1)
    with open(tmp_path / "a.rec") as reader:
        fcntl.lockf(reader, fcntl.LOCK_SH)
        fcntl.flock(reader, fcntl.LOCK_EX)
        run("record", tmp_path / "a.rec", *SMALL, "-n", 1, *DAILY)
    assert len(samples_in(tmp_path / "a.rec")) == 2


def between_samples(recorder, act):
    """It holds back SIGTERM from when it looks at its file until it has written."""
    with frozen(recorder):
        blocked = int(re.search(r"SigBlk:\s*(\w+)", Path(f"/proc/{recorder.pid}/status").read_text())[1], 16)
        if idle := not blocked & 1 << signal.SIGTERM - 1:
            act()
    return idle


def move_and_create(path):
    path.rename(path.with_name("moved"))
    path.touch(0o640)


@pytest.mark.parametrize("options", [(), DAILY])
@pytest.mark.parametrize("act, word", [
    (lambda path: os.truncate(path, 0), "truncated"),
    (lambda path: os.truncate(path, path.stat().st_size - 9), "truncated"),
    (Path.unlink, "removed"),
    (lambda path: path.rename(path.with_name("moved")), "moved"),
    (move_and_create, "moved"),
], ids=["emptied", "shortened", "removed", "moved", "logrotate"])
def test_what_is_done_to_the_file_is_noticed(tmp_path, act, word, options):
    path = tmp_path / "a.rec"
    with running("record", path, *SMALL, *options, stderr=subprocess.PIPE, start_new_session=True,
                 umask=0o077) as recorder:
        await_growth(path, 2)
        path.chmod(0o640)
        eventually(lambda: between_samples(recorder, lambda: act(path)))
        recorder.send_signal(signal.SIGHUP)
        assert f"a.rec was {word}" in recorder.stderr.readline()
        await_growth(path, 2)
        recorder.terminate()
        assert recorder.wait() == 0
    for file in tmp_path.iterdir():
        samples, said = replay(file, "--tables", "ports")
        assert len(samples) > 1 and not said
    assert act is move_and_create or path.stat().st_mode & 0o777 == 0o640


def test_a_file_that_takes_the_name_is_not_written_to(tmp_path):
    with running("record", tmp_path / "a.rec", *SMALL, *DAILY, stderr=subprocess.PIPE) as recorder:
        await_growth(tmp_path / "a.rec")
        (tmp_path / "thesis").write_text("years of work")
        (tmp_path / "thesis").rename(tmp_path / "a.rec")
        assert recorder.wait(30) == 1 and "left as it is" in recorder.stderr.read()
    assert (tmp_path / "a.rec").read_text() == "years of work"


@pytest.mark.parametrize("options", [(), DAILY, (*DAILY, "--force")])
@pytest.mark.parametrize("lines", [10, 100000], ids=["shorter", "longer"])
def test_what_is_copied_over_the_file_is_left_as_it_is(tmp_path, options, lines):
    path, notes = tmp_path / "a.rec", "years of work\n" * lines
    with running("record", path, *SMALL, *options, stderr=subprocess.PIPE) as recorder:
        await_growth(path, 2)
        eventually(lambda: between_samples(recorder, lambda: path.write_text(notes)))
        assert recorder.wait(30) == 1
        assert recorder.stderr.read() == f"rdmatop: {path} exists, and is left as it is\n"
    assert path.read_text() == notes and os.listdir(tmp_path) == ["a.rec"]


def test_a_sample_that_lands_just_after_a_truncation_is_taken_back(tmp_path):
    def leave_only_the_last_sample():
        path.write_bytes(path.read_bytes()[-HEADER.size - len(samples_in(path)[-1].body):])

    path = tmp_path / "a.rec"
    with running("record", path, *SMALL, stderr=subprocess.PIPE) as recorder:
        await_growth(path, 2)
        eventually(lambda: between_samples(recorder, leave_only_the_last_sample))
        assert "was truncated" in recorder.stderr.readline()
        await_growth(path, 2)
    assert replay(path, "--tables", "ports")[0]


def test_closing_the_terminal_still_ends_a_recorder(tmp_path):
    master, terminal = pty.openpty()
    with running("record", tmp_path / "a.rec", *SMALL, prefix=("setsid", "--ctty"), stdin=terminal) as recorder:
        os.close(terminal)
        await_growth(tmp_path / "a.rec")
        recorder.send_signal(signal.SIGHUP)
        await_growth(tmp_path / "a.rec", 3)
        os.close(master)
        assert recorder.wait(30) == 0
    assert not replay(tmp_path / "a.rec")[1]


def permissions(path):
    found = path.stat()
    return found.st_mode, found.st_uid, found.st_gid, {key: os.getxattr(path, key) for key in os.listxattr(path)}


@pytest.mark.parametrize("with_acl", [False, True])
def test_a_replaced_or_rotated_file_keeps_its_permissions(tmp_path, with_acl):
    path = tmp_path / "a.rec"
    path.touch()
    path.chmod(0o664)
    if os.geteuid() == 0:
        os.chown(path, 65534, 65533)
    if with_acl:
        entries = ((1, 6, -1), (2, 4, 1234), (4, 0, -1), (16, 4, -1), (32, 0, -1))
        os.setxattr(path, "system.posix_acl_access", b"\2\0\0\0" + b"".join(struct.pack("<HHi", *e) for e in entries))
    before = permissions(path)
    for words in (("--prometheus", "-o", path, "-n", 2), ("record", path, "--force", "-n", 1),
                  ("record", path, "--max-age", 0.1, "-n", 15)):
        run(*words, *SMALL, umask=0o077)
        assert all(permissions(file) == before for file in tmp_path.iterdir())
    assert len(series(path)) > 1


def test_kills_leave_one_temporary_which_the_next_run_removes(tmp_path):
    words = [*SMALL, "--prometheus", "-o", str(tmp_path / "x.prom")]
    (tmp_path / "x.prom.20260301~").write_text("a backup")
    for _ in range(3):
        subprocess.run(["strace", "-o", "/dev/null", "-e", "inject=fsync:signal=KILL", RDMATOP, *words], env=ENV)
        assert len(os.listdir(tmp_path)) == 2
    run(*words)
    assert sorted(os.listdir(tmp_path)) == ["x.prom", "x.prom.20260301~"]


def test_writers_of_one_export_leave_each_others_temporaries_alone(tmp_path):
    words = ("--demo=is3,qps=12", "-i", 0, "--prometheus", "-o", tmp_path / "x.prom")
    with running(*words, "-n", 0) as first:
        eventually((tmp_path / "x.prom").exists)
        for _ in range(10):
            run(*words)
        assert first.poll() is None


@pytest.mark.parametrize("command", ["record - -n 3", "--json -n 3", "--trace -n 3", "--prometheus"])
@pytest.mark.parametrize("options, words", [
    ("--demo=is3,user=plain --fabric", "fabric: needs root"),
    ("--demo=is3 -x mlx4_*", "devices: --device and --exclude leave none"),
    ("--demo=qps=12 -d mlx5_0 -d mlx_1", "--device 'mlx_1' matches no device"),
    ("--demo=is3,user=plain", None),
])
def test_what_cannot_be_seen_is_told_once(command, options, words):
    said = run(*command.split(), *options.split(), "-i", 0.02, errors="replace").stderr
    assert said.count("\n") == 1 and words in said if words else not said
