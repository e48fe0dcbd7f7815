"""record and replay, through the command line."""
import json
import re
import resource
import signal
import struct
import subprocess

import pytest
from harness import ENV, RDMATOP, ROOT, eventually, run, snapshot
from recordings import HEADER, SMALL, header, history, replay, walk

DATA = ROOT / "tests/data"
# What two runs cannot agree on, even on a frozen simulator.
CLOCKS = {"time", "since", "poll_seconds", "period_seconds", "age_seconds", "last_answer_seconds", "act_count",
          "act_per_s"}
# A BER is measured over the time between two readings. test_phy_formats.py checks that recordings keep it.
CLOCKS |= {"ber_seconds", "ber_bits", "ber_basis", "raw_ber_trend", "worst_lane", "since_clear_seconds"}
CLOCKS |= {f"{kind}_ber{bound}" for kind in ("raw", "effective", "symbol", "recent_raw", "worst_lane", "other_lanes")
           for bound in ("", "_is_bound")}


def without(keys, document):
    """Also without the order of rows, and the note that a busy machine brings."""
    def digest(rows):
        return sorted(str([(key, None if str(value).startswith("interval stretched") else value)
                           for key, value in row.items() if key not in keys]) for row in rows)

    return {key: digest(rows) if isinstance(rows, list) else rows for key, rows in document.items() if key not in keys}


def sample_ends(data):
    return [end for _, _, end in walk(data)]


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("recording") / "host.rec"
    run("record", path, "--demo=is3,qps=12", "-i", "0.01", "-n", 70)
    return path


@pytest.fixture
def start_recorder():
    processes = []

    def start(*arguments):
        processes.append(subprocess.Popen([RDMATOP, "record", *map(str, arguments)], env=ENV))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()


@pytest.mark.parametrize("scenario",
                         "ndr huge,hosts=400 is3 opa xdr qps,qps=5000 roce efa vfs ndr,odd=1,user=plain".split())
def test_a_recording_gives_the_tables_of_the_live_export(scenario, tmp_path):
    options = (f"--demo={scenario},freeze=5", "--fabric", "-i", "0.05")
    run("record", tmp_path / "a.rec", "-n", 1, *options)
    (replayed,), said = replay(tmp_path / "a.rec")
    assert replayed["ports"] and not said
    assert without(CLOCKS, replayed) == without(CLOCKS, snapshot(*options))


def test_in_the_fabric_lab(fabric):
    fabric.console('PerformanceSet "leaf0"[1] PortCounters.SymbolErrorCounter=77')
    fabric.sh("mad-tap rdmatop record a.rec --fabric -n 1 -i 0.1")
    replayed, live = fabric.json("rdmatop replay a.rec --json"), fabric.json("mad-tap rdmatop --json --fabric -i 0.1")
    assert 77 in {row["symbol_errors"] for row in replayed["fabric_ports"]}
    moved_by_queries = {key for key in live["fabric_ports"][0] if key[:3] in ("tx_", "rx_")}
    assert without(CLOCKS | moved_by_queries, replayed) == without(CLOCKS | moved_by_queries, live)


def test_in_the_kernel_lab_and_on_a_machine_with_no_rdma(kernel):
    kernel.sh(f"qp-load -b 200; rdmatop record --force {kernel.folder}/a.rec -n 1 -i 0.2")
    (replayed,), _ = replay(kernel.folder / "a.rec")
    assert len(replayed["qps"]) == 201
    # The interface sends a packet of its own now and then.
    moving = CLOCKS | {key for key in replayed["ports"][0] if key[:3] in ("tx_", "rx_")}
    assert without(moving, replayed) == without(moving, kernel.json("rdmatop --json -i 0.2"))


def test_later_samples_read_costly_tables_at_their_own_pace(recording):
    samples, _ = replay(recording, "--tables", "ports,sms,qps,sources")
    assert len(samples) == 70 and all(len(sample["qps"]) == 12 for sample in samples)
    assert len({sample["ports"][0]["tx_bytes"] for sample in samples}) > 35
    assert len({sample["sms"][0]["act_count"] for sample in samples}) < 4


def test_every_sample_has_the_tables_that_explain_a_finding(tmp_path):
    run("record", tmp_path / "ports.rec", "--demo=roce", "--tables", "ports", "-n", 4, "-i", 0.05)
    samples, _ = replay(tmp_path / "ports.rec", "--tables", "priorities")
    assert len(samples) == 4 and all(sample["priorities"] for sample in samples)


@pytest.mark.parametrize("name", ["version1.rec", "version1.json"])
def test_version_1_still_opens(name):
    expected = [json.loads(line) for line in (DATA / "version1.json").read_text().splitlines()]
    replayed, said = replay(DATA / name)
    assert len(replayed) == len(expected) == 3 and not said
    for old, new in zip(expected, replayed):
        for key, value in old.items():
            if not isinstance(value, list):
                assert new[key] == value
                continue
            for old_row, new_row in zip(value, new[key], strict=True):
                assert {field: new_row[field] for field in old_row} == old_row


def test_each_sample_is_a_zstd_frame(recording):
    data = recording.read_bytes()
    plain = subprocess.run(["zstd", "-d"], input=data[12 + HEADER.size:sample_ends(data)[0]], capture_output=True,
                           check=True)
    assert data[:12] == b"\x89RDMATOP\1\0\0\0" and b"gpu-017" in plain.stdout


def test_a_cut_recording_replays_its_whole_samples_and_says_so(recording, tmp_path):
    data, whole = recording.read_bytes(), replay(recording, "--tables", "ports")[0]
    ends = sample_ends(data)
    for size in (0, 5, 12, ends[0] - 1, ends[0], ends[1] + 9, ends[60] - 1, ends[-1], len(data) - 1):
        (tmp_path / "cut.rec").write_bytes(data[:size])
        samples, said = replay(tmp_path / "cut.rec", "--tables", "ports", status=int(size < ends[0]))
        assert samples == whole[:sum(end <= size for end in ends)]
        assert "cut short" in said and said.count("\n") == 1


def test_damaged_newer_and_oversized_recordings(recording, tmp_path):
    data, whole = recording.read_bytes(), replay(recording, "--tables", "ports")[0]
    middle = sample_ends(data)[9] + 50
    bomb = b"\x28\xb5\x2f\xfd\xe0" + struct.pack("<Q", 1 << 40)
    for changed, kept, words in (
        (data[:middle] + b"damage" + data[middle + 6:], whole[:10] + whole[60:], "damaged after"),
        (data[:8] + b"\3" + data[9:], [], "version 3 recording, newer"),
        (b"\x89PNG\r\n\x1a\n" + bytes(99), [], "not an rdmatop recording"),
        (data[:12] + header(1 << 31), [], "limit of 128 MiB"),
        (data[:12] + header(len(bomb)) + bomb, [], "limit of 128 MiB"),
    ):
        (tmp_path / "bad.rec").write_bytes(changed)
        samples, said = replay(tmp_path / "bad.rec", "--tables", "ports", status=1)
        assert samples == kept and words in said and said.count("\n") == 1


def test_from_and_until_agree_for_files_and_pipes(recording, here):
    times = [sample["time"] for sample in replay(recording, "--tables", "sources")[0]]
    here.sh(f"rdmatop replay {recording} --json --tables sources >all.json")
    for source in (recording, "all.json", f"<(cat {recording})"):
        for first, last in ((0, 3), (59, 61), (65, 69)):
            found = here.sh(f"rdmatop replay {source} --json --from {times[first]} --until {times[last]} | jq -r .time")
            assert found.split() == [time for time in times if times[first] <= time <= times[last]]
    assert [sample["time"] for sample in replay(recording, "--from=-0")[0]] == times[-1:]
    assert "not a time" in replay(recording, "--from", "teatime", status=2)[1]


def test_a_span_with_no_sample_is_an_error(recording):
    for span in (("--until", "2001-01-01"), ("--from=-0", "--until", "+0")):
        samples, said = replay(recording, *span, status=1)
        assert not samples and "is before the first sample" in said


@pytest.mark.parametrize("name", ["version1.rec", "version1.json"])
def test_reading_only_some_tables_changes_none_of_them(name):
    whole = replay(DATA / name)[0]
    for table in ("ports", "qps", "processes"):
        assert [sample[table] for sample in replay(DATA / name, "--tables", table)[0]] == [
            sample[table] for sample in whole]


def test_an_existing_file_is_replaced_only_when_asked(tmp_path):
    path = tmp_path / "thesis"
    path.write_text("years of work")
    for options in ((), ("--max-size", "1M")):
        assert "exists" in run("record", path, *SMALL, "-n", 1, *options, status=1).stderr
    assert path.read_text() == "years of work"
    run("record", path, *SMALL, "-n", 1, "--force")
    assert len(replay(path)[0]) == 1 and [file.name for file in tmp_path.iterdir()] == ["thesis"]


@pytest.mark.parametrize("stop, status", [(signal.SIGTERM, 0), (signal.SIGINT, 0), (signal.SIGKILL, -signal.SIGKILL)])
def test_stopping_keeps_what_was_written(start_recorder, tmp_path, stop, status):
    recorder = start_recorder(tmp_path / "a.rec", *SMALL)
    seen = eventually(lambda: (samples := replay(tmp_path / "a.rec", status=None)[0])[2:] and samples)
    recorder.send_signal(stop)
    assert recorder.wait(10) == status
    samples, said = replay(tmp_path / "a.rec")
    assert samples[:len(seen)] == seen and ("cut short" in said) == bool(status)


def test_a_full_disk_loses_only_the_last_sample(tmp_path):
    done = run("record", tmp_path / "a.rec", *SMALL, status=1,
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)))
    assert re.fullmatch(r"rdmatop: cannot write .*a.rec: File too large\n", done.stderr)
    assert len(replay(tmp_path / "a.rec")[0]) > 3 and (tmp_path / "a.rec").stat().st_size > 7500


@pytest.mark.parametrize("limit", [("--max-size", "6KiB"), ("--max-age", "0.1")])
def test_rotation_keeps_the_newest_files(here, limit):
    run("record", here.folder / "a.rec", *SMALL, "-n", 40, "--keep", 2, *limit)
    assert sorted(file.name for file in here.folder.iterdir()) == ["a.rec", "a.rec.1", "a.rec.2"]
    parts = [replay(here.folder / name) for name in ("a.rec.2", "a.rec.1", "a.rec")]
    times = [sample["time"] for samples, _ in parts for sample in samples]
    assert times == sorted(times) and not any(said for _, said in parts)
    assert here.sh("cat a.rec.2 a.rec.1 a.rec | rdmatop replay - --json | jq -r .time").split() == times
    assert limit[0] != "--max-size" or all(file.stat().st_size <= 6144 for file in here.folder.iterdir())
    before = history(here.folder / "a.rec")
    run("record", here.folder / "a.rec", *SMALL, "-n", 1, *limit)
    assert history(here.folder / "a.rec")[:-1] == before
