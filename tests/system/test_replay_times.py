"""Finding a time in a recording, whatever its clock did; excerpts; and following a recorder."""
import itertools
import json
import os
import shutil
import signal
import subprocess
from datetime import datetime, timedelta, timezone

import pytest
from harness import ROOT, Terminal, eventually, run, snapshot
from recordings import HEADER, SMALL, frozen, header, history, replay, running, series, walk

START = datetime(2026, 3, 1, 3, tzinfo=timezone.utc)
STEADY = list(range(150))
CLOCKS = {
    "set back beyond its start": [*range(7200, 7270), *range(80)],
    "set back a little": [*range(100), *range(70, 150)],
    "wrong for a while": [*range(50), *range(9000, 9020), *range(70, 150)],
}


def stamp(second):
    return (START + timedelta(seconds=second)).isoformat(timespec="milliseconds").replace("+00:00", "Z")


@pytest.fixture(scope="module")
def make(tmp_path_factory):
    """Makes a recording whose samples are that many seconds after START, with the same beside it as JSON."""
    folder, names = tmp_path_factory.mktemp("times"), itertools.count()
    sample = snapshot("--demo=is3,qps=12", "-i", 0.02, "--tables", "ports,findings")

    def make(seconds):
        path = folder / f"{next(names)}.rec"
        path.with_suffix(".json").write_text("".join(json.dumps({**sample, "time": stamp(s)}) + "\n" for s in seconds))
        run("replay", path.with_suffix(".json"), "--excerpt", path)
        return path

    return make


def seconds_in(path, first=None, last=None, *options, status=0, piped=False):
    limits = [f"{option}={limit if isinstance(limit, str) else stamp(limit)}"
              for option, limit in (("--from", first), ("--until", last)) if limit is not None]
    done = run("replay", "-" if piped else path, "--json", "--tables", "findings", *limits, *options, status=status,
               encoding="latin-1", input=path.read_bytes().decode("latin-1") if piped else None)
    times = [datetime.strptime(json.loads(line)["time"], "%Y-%m-%dT%H:%M:%S.%f%z") for line in done.stdout.splitlines()]
    return [round((time - START).total_seconds()) for time in times], done.stderr


def as_0_1_0_wrote_it(path, last_ns=0):
    """That release made the times in the headers rise."""
    data = bytearray(path.read_bytes())
    for at, (key_distance, time_ns, _), end in list(walk(data)):
        data[at:at + HEADER.size] = header(end - at - HEADER.size, key_distance, last_ns := max(time_ns, last_ns + 1))
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("old", [False, True], ids=["new", "0.1.0"])
@pytest.mark.parametrize("clock", CLOCKS)
def test_limits_after_the_clock_was_stepped(make, clock, old):
    seconds = CLOCKS[clock]
    path = as_0_1_0_wrote_it(make(seconds)) if old else make(seconds)
    assert seconds_in(path) == (seconds, "")
    for at in range(3, len(seconds) - 9, 22):
        second = seconds[at]
        assert seconds_in(path, second) == (seconds[seconds.index(second):], "")
        assert seconds_in(path, None, second) == (seconds[:len(seconds) - seconds[::-1].index(second)], "")
        found = seconds_in(path, second - 0.5, second + 5)[0]
        assert [s for s in found if s >= second] == [s for s in seconds if second <= s <= second + 5]
        assert [s for s in found if s < second] == [second - 1]
    assert seconds_in(path, "-0")[0] == seconds[-1:] and seconds_in(path, None, "+2s")[0] == seconds[:3]


def test_a_file_that_0_1_0_began_after_the_step(make):
    path = as_0_1_0_wrote_it(make(STEADY), int((START.timestamp() + 7200) * 1e9))
    assert seconds_in(path, 70, 72) == ([70, 71, 72], "")


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))), ids=str)
def test_files_joined_in_any_order(make, tmp_path, order):
    parts, joined = [make(STEADY[at:at + 50]) for at in (0, 50, 100)], tmp_path / "all.rec"
    joined.write_bytes(b"".join(parts[at].read_bytes() for at in order))
    text = tmp_path / "all.json"
    text.write_bytes(b"".join(parts[at].with_suffix(".json").read_bytes() for at in order))
    assert seconds_in(joined) == (STEADY, "") and seconds_in(joined, "-1s")[0] == [148, 149]
    for first, last in ((49, None), (None, 75), (45, 105), (60, 60)):
        expected = STEADY[first:last and last + 1]
        assert seconds_in(joined, first, last) == (expected, "")
        if first is None or last is None or order[0] == 2:
            assert sorted(seconds_in(joined, first, last, piped=True)[0]) == expected
            assert sorted(seconds_in(text, first, last)[0]) == expected


def test_a_file_that_was_cut_in_mid_sample_costs_the_next_nothing(make, tmp_path):
    (tmp_path / "all").write_bytes(make(STEADY[:10]).read_bytes()[:-HEADER.size - 20] + make(STEADY[10:]).read_bytes())
    assert seconds_in(tmp_path / "all") == (STEADY[:9] + STEADY[10:], "")


@pytest.mark.parametrize("kind", [".rec", ".json"])
@pytest.mark.parametrize("first, last, expected, words", [
    (-600, 1, [0, 1], "starts at " + stamp(0)),
    (1003, 2000, [1003, 1004], "the last before that is from " + stamp(1004)),
    (500, 1000, [1000], f"it goes from {stamp(4)} to {stamp(1000)}"),
    (500, 600, [], "the last before that is from " + stamp(4)),
    (2000, None, [], "the last before that is from " + stamp(1004)),
    (-600, -500, [], "before the first sample"),
    (1002, 2, [], "is before the"),
])
def test_a_time_that_is_not_in_the_file_says_so(make, kind, first, last, expected, words):
    path = make([*range(5), *range(1000, 1005)]).with_suffix(kind)
    found, said = seconds_in(path, first, last, status=int(not expected))
    assert found == expected and words in said and said.count("\n") == 1


def test_an_excerpt_holds_nothing_from_before_a_gap(make, tmp_path):
    run("replay", make([0, 1, 2, 28800, 28801]), "--from", stamp(28500), "--excerpt", tmp_path / "cut.rec")
    assert seconds_in(tmp_path / "cut.rec") == ([28800, 28801], "")


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))), ids=str)
def test_a_pipe_is_not_said_to_lack_a_time_that_comes_later(make, tmp_path, order):
    (tmp_path / "all").write_bytes(b"".join(make(STEADY[at * 50:][:50]).read_bytes() for at in order))
    found, said = seconds_in(tmp_path / "all", 70, piped=True)
    assert sorted(found) == STEADY[70:] and not said


def test_the_dashboard_seeks_through_steps_and_joins(make, here):
    older, newer = as_0_1_0_wrote_it(make(CLOCKS["set back beyond its start"])), make(range(600, 700))
    here.sh(f"cat {newer} {older} >all.rec")
    with Terminal(here, "TZ=UTC rdmatop replay all.rec --from 03:00:30 --speed 0.0625", (80, 24)) as terminal:
        terminal.expect("PLAYING.* 03:00:3")
        terminal.press("Space")
        for typed, shown in (("03:10:05", "03:10:05"), ("03:05", "03:01:19 .*no sample at that time"),
                             ("2026-03-01 05:01:09", "05:01:09")):
            terminal.type(f"@{typed}")
            terminal.press("Enter")
            terminal.expect(f"PAUSED.* {shown}")
        terminal.press(".")
        terminal.expect("PAUSED.* 03:00:00")
        terminal.press("L")
        terminal.expect("PAUSED.* 03:11:39")


@pytest.fixture
def rotated(make, tmp_path):
    for name, at in (("h.rec.2", 0), ("h.rec.1", 50), ("h.rec", 100)):
        shutil.copy(make(STEADY[at:at + 50]), tmp_path / name)
    return tmp_path / "h.rec"


@pytest.mark.parametrize("first, last, expected", [
    (None, None, STEADY[100:]), (None, 120, STEADY[100:121]), ("+5s", "+6s", [105, 106]),
    (60, 70, STEADY[60:71]), (49.5, 100, STEADY[49:101]), (10, None, STEADY[10:]), (None, 55, STEADY[:56]),
    ("-60s", None, STEADY[89:]), ("03:00:20Z", "03:01:10Z", STEADY[20:71]),
])
def test_a_time_before_the_first_sample_is_found_in_the_rotated_files(rotated, first, last, expected):
    assert seconds_in(rotated, first, last) == (expected, "")


def test_rotated_files_serve_reports_excerpts_and_followers(rotated, tmp_path):
    assert "61 samples" in run("report", rotated, "--from", stamp(45), "--until", stamp(105)).stdout
    run("replay", rotated, "--from", stamp(45), "--excerpt", tmp_path / "cut.rec")
    assert seconds_in(tmp_path / "cut.rec") == (STEADY[45:], "")
    for first in (20, 49):
        assert seconds_in(rotated, first, None, "--follow", "-n", 150 - first) == (STEADY[first:], "")
    assert "starts at " + stamp(0) in seconds_in(rotated, -600)[1]
    assert "which is from " + stamp(0) in seconds_in(rotated, -600, -500, status=1)[1]


def test_a_time_of_day_may_be_of_the_evening_in_a_rotated_file(make, tmp_path):
    shutil.copy(make([-14400, -14399, -14398]), tmp_path / "h.rec.1")
    shutil.copy(make([0, 1]), tmp_path / "h.rec")
    assert seconds_in(tmp_path / "h.rec", "23:00Z", "23:00:01Z") == ([-14400, -14399], "")


@pytest.mark.parametrize("option, title", [("", "h.rec.1"), ("--follow", "h.rec")])
def test_the_dashboard_opens_the_rotated_file_that_has_the_time(rotated, here, option, title):
    with Terminal(here, f"TZ=UTC rdmatop replay {rotated} --from 03:01:10 --speed 0.0625 {option}",
                  (132, 24)) as terminal:
        terminal.expect("PLAYING.* 03:01:1")
        terminal.expect(title)


def test_an_excerpt_is_the_same_samples_and_stands_alone(tmp_path):
    whole, cut = tmp_path / "whole.rec", tmp_path / "cut.rec"
    run("record", whole, "--demo=is3,qps=12", "--fabric", "-i", 0.01, "-n", 90)
    times = [sample["time"] for sample in replay(whole, "--tables", "sources")[0]]
    span = ("--from", times[55], "--until", times[70])
    assert not run("replay", whole, *span, "--excerpt", cut).stderr
    assert replay(cut) == replay(whole, *span) and cut.stat().st_size < whole.stat().st_size / 2


@pytest.mark.parametrize("name", ["version1.rec", "version1.json"])
def test_an_excerpt_of_version_1(name, tmp_path):
    run("replay", ROOT / "tests/data" / name, "--excerpt", tmp_path / "cut.rec")
    assert replay(tmp_path / "cut.rec", "--tables", "ports,qps,findings") == replay(
        ROOT / "tests/data" / name, "--tables", "ports,qps,findings")


def test_an_excerpt_that_cannot_be_made_leaves_nothing(make, tmp_path):
    path, cut = make(STEADY), tmp_path / "cut.rec"
    before = path.read_bytes()
    assert "exists" in run("replay", path, "--excerpt", path, status=1).stderr and path.read_bytes() == before
    assert "no sample at" in run("replay", path, "--from", stamp(9999), "--excerpt", cut, status=1).stderr
    for option in ("--json", "--follow", "--speed=2", "--tables=ports"):
        run("replay", path, option, "--excerpt", cut, status=2)
    assert not os.listdir(tmp_path)


class Follower:
    """Compares what `replay --follow` prints with what is on disk."""

    def __init__(self, process):
        self.process, self.times = process, []

    def read(self):
        sample = json.loads(self.process.stdout.readline())
        if not sample["ports"][0]["stale"]:
            self.times.append(sample["time"])
        return sample

    def catch_up(self, files):
        times = [sample["time"] for file in files for sample in replay(file, "--tables", "ports")[0]]
        while len(self.times) < len(times) and self.times[-1:] != times[-1:]:
            self.read()
        assert self.times == times


@pytest.fixture
def following(tmp_path):
    """A recording of three samples, and a follower that has read them."""
    path = tmp_path / "a.rec"
    run("record", path, *SMALL, "-n", 3)
    with running("replay", path, "--follow", "--from", "+0", "--json", "--tables", "ports", stdout=subprocess.PIPE,
                 stderr=subprocess.PIPE) as process:
        follower = Follower(process)
        follower.catch_up([path])
        yield path, follower


def test_a_follower_that_is_held_up_over_rotations_skips_nothing(following):
    path, follower = following
    with frozen(follower.process):
        run("record", path, *SMALL, "-n", 30, "--max-age", 0.1, "--keep", 99)
    run("record", path, *SMALL, "-n", 30, "--max-age", 0.1, "--keep", 99)
    assert len(series(path)) > 6
    follower.catch_up(series(path))


def test_a_follower_goes_on_through_restarts_and_half_samples(following):
    path, follower = following
    for half in (b"", header(5000) + bytes(70), header(9)[:20]):
        os.truncate(path, path.stat().st_size - HEADER.size * bool(half))
        with open(path, "ab") as file:
            file.write(half)
        run("record", path, *SMALL, "-n", 6, "--max-age", "1d")
        follower.catch_up([path])


def test_a_follower_reads_the_copy_of_a_truncated_file(following):
    path, follower = following
    with frozen(follower.process):
        run("record", path, *SMALL, "-n", 3, "--max-age", "1d")
        shutil.copy(path, f"{path}.1")
        os.truncate(path, 0)
        run("record", path, *SMALL, "-n", 20, "--max-age", "1d")
    follower.catch_up(series(path))


def test_a_follower_whose_file_was_deleted_reads_all_that_is_left_and_says_so(following):
    path, follower = following
    with frozen(follower.process):
        run("record", path, *SMALL, "-n", 40, "--max-age", 0.1, "--keep", 2)
    oldest = replay(series(path)[0], "--tables", "ports")[0][0]["time"]
    while follower.times[-1] < oldest:
        follower.read()
    del follower.times[:-1]
    follower.catch_up(series(path))
    follower.process.kill()
    assert "samples may be missing" in follower.process.stderr.read()


def test_exports_of_a_dead_recorder_are_stale(tmp_path):
    path, metrics = tmp_path / "a.rec", tmp_path / "x.prom"

    def page():
        return metrics.read_text() if metrics.exists() else ""

    with running("record", path, *SMALL) as recorder:
        eventually(lambda: history(path)[1:])
        with running("replay", path, "-f", "--prometheus", "-n", 0, "-o", metrics, stderr=subprocess.PIPE) as follower:
            eventually(lambda: 'rdmatop_source_up{name="ports"} 1' in page())
            recorder.send_signal(signal.SIGKILL)
            eventually(lambda: 'rdmatop_source_up{name="ports"} 0' in page())
            assert "is the recorder running?" in follower.stderr.readline()
    # A power cut leaves zeros where the last samples were to go.
    count = len(history(path))
    path.write_bytes(path.read_bytes() + bytes(500))
    samples, _ = replay(path, "--follow", "--from", "+0", "--tables", "ports", "-n", count + 1)
    assert samples[-1]["ports"][0]["stale"]
    (sample,), said = replay(path, "--follow", "-n", 1)
    assert all(port["stale"] and port["tx_bps"] is None for port in sample["ports"]) and "stale" in said
    assert run("replay", path, "--follow", "--csv", "ports", "-n", 1).stderr == said


def test_a_filter_is_doubted_only_if_no_sample_has_the_name(tmp_path):
    path = tmp_path / "a.rec"
    for devices in ("mlx5_0", "mlx5_6", "mlx5_0"):
        run("record", path, "--demo", "-d", devices, "-i", 0.02, "-n", 1, "--max-age", "1d")
    for text, rows in (("device=mlx5_6", 1), ("device=mlx5_6 and port=9", 0)):
        done = run("replay", path, "--csv", "ports", "--filter", text)
        assert done.stdout.count("\n") == 1 + rows and not done.stderr
    assert run("replay", path, "--csv", "ports", "--filter", "device=mlx_0").stderr.count("no row has") == 1
