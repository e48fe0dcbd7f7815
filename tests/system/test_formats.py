"""CSV, Prometheus and traces beside the JSON of the same samples, and JSON as people save it."""
import csv
import io
import json
import re
import signal
import subprocess
from datetime import datetime

import pytest
from harness import ENV, RDMATOP, ROOT, eventually, run

SNAPSHOTS = ROOT / "tests/data/version1.json"


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    """A recording with hostile names and a saturated counter, and its documents."""
    path = tmp_path_factory.mktemp("formats") / "odd.rec"
    run("record", path, "--demo=ndr,odd=1,hosts=48,qps=200", "--fabric", "-i", "0.1", "-n", 2)
    return path, [json.loads(line) for line in run("replay", path, "--json").stdout.splitlines()]


def test_csv_holds_what_json_holds_and_no_formula(odd):
    path, documents = odd
    defused = 0
    for table in ("ports", "counters", "qps", "processes", "fabric_nodes", "findings", "sources"):
        raw = subprocess.run([RDMATOP, "replay", path, "--csv", table], capture_output=True, check=True).stdout.decode()
        assert raw.count("\n") == raw.count("\r\n")
        # The one `host` column is the sample's, also for a finding about the fabric, which has no host of its own.
        expected = [{"time": document["time"], "host": None, **row} | {"host": document["host"]}
                    for document in documents for row in document[table]]
        for cells, row in zip(csv.DictReader(io.StringIO(raw, newline=""), strict=True), expected, strict=True):
            assert list(cells) == list(row)
            for cell, value in zip(cells.values(), row.values()):
                assert not re.match(r" *[=+@-]", cell)
                if isinstance(value, str):
                    defused += cell == "'" + value
                    assert cell in (value, "'" + value)
                else:
                    assert cell == " ".join(value) if isinstance(value, list) else json.loads(cell or "null") == value
    assert defused


@pytest.mark.parametrize("scenario", ["ndr,odd=1,hosts=48", "is3", "opa", "roce", "efa"])
def test_promtool_finds_nothing_wrong(scenario):
    text = run(f"--demo={scenario}", "--fabric", "--prometheus", "-i", "0.05").stdout
    checked = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True, text=True)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")
    series = [line.rpartition(" ")[0] for line in text.splitlines() if line[0] != "#"]
    assert len(series) == len(set(series)) and "qpn=" not in text and "rdmatop_port_tx_bytes_total" in text


def test_metrics_hold_the_values_of_json(odd):
    path, documents = odd
    text = run("replay", path, "--prometheus").stdout
    values = dict(line.rsplit(" ", 1) for line in text.splitlines() if line[0] != "#")
    for port in documents[0]["ports"]:
        labels = f'{{device="{port["device"]}",port="{port["port"]}"}}'
        assert int(values["rdmatop_port_tx_bytes_total" + labels]) == port["tx_bytes"]
        assert float(values["rdmatop_port_rate_bytes_per_second" + labels]) * 8 == port["rate_bps"]
        assert ("rdmatop_port_xmit_wait_total" + labels in values) == ("xmit_wait" not in port["saturated"])


def test_a_metrics_file_is_never_seen_in_part(tmp_path):
    path, versions = tmp_path / "rdma.prom", set()
    with subprocess.Popen([RDMATOP, "--demo=is3", "--prometheus", "-n", "30", "-i", "0.01", "-o", path]) as writer:
        eventually(path.exists)
        while writer.poll() is None:
            versions.add(path.read_text())
    assert len(versions) > 1 and [file.name for file in tmp_path.iterdir()] == ["rdma.prom"]
    assert all(text.count("# TYPE rdmatop_build_info") == 1 and "rdmatop_sm_stale{" in text for text in versions)


def test_a_trace_has_tracks_and_each_event_once_on_wall_time(tmp_path):
    documents = [json.loads(line) for line in SNAPSHOTS.read_text().splitlines()]
    for document in documents[1:]:
        document["events"] = [{"time": documents[1]["time"], "kind": "link_down", "message": 'a "cut"', "serial": 1}]
    (tmp_path / "a.json").write_text(json.dumps(documents))
    events = json.loads(run("replay", tmp_path / "a.json", "--trace").stdout)["traceEvents"]
    times = [round(datetime.fromisoformat(document["time"]).timestamp() * 1e6) for document in documents]
    assert [(event["ts"], event["args"]["tx_bps"]) for event in events if event["name"] == "ports mlx4_0/1"] == [
        (time, document["ports"][0]["tx_bps"]) for time, document in zip(times, documents)]
    assert [(event["name"], event["ph"], event["ts"], event["args"])
            for event in events if event.get("cat") == "events"] == [
        ("link_down", "i", times[1], {"message": 'a "cut"'})]
    assert events[0]["args"] == {"name": "gpu-017"}


def test_a_trace_has_a_finding_that_took_time_to_settle(here):
    quick = {"kind": "qp_error", "severity": "warning", "id": "0x1", "since": "2026-03-01T03:00:05Z"}
    slow = {"kind": "port_stalled", "severity": "warning", "id": "0x2", "since": "2026-03-01T03:00:01Z"}
    (here.folder / "a.json").write_text(json.dumps([
        {"schema": 1, "time": f"2026-03-01T03:00:0{second}Z", "findings": findings}
        for second, findings in ((5, [quick]), (6, [quick, slow]), (7, [slow, quick]))]))
    events = here.json("rdmatop replay a.json --trace")["traceEvents"]
    assert [event["name"] for event in events if event["ph"] == "i"] == ["qp_error", "port_stalled"]


def test_an_interrupted_trace_is_whole(tmp_path):
    path = tmp_path / "trace.json"
    with subprocess.Popen([RDMATOP, "--demo=is3", "--trace", "-n", "0", "-i", "0.02", "-o", path], env=ENV) as writer:
        eventually(lambda: path.exists() and path.read_text().count('"ph"') > 3)
        writer.send_signal(signal.SIGINT)
    assert writer.returncode == 0 and len(json.loads(path.read_text())["traceEvents"]) > 3


def test_json_with_marks_and_huge_counters_replays_as_it_was(odd, here):
    documents = json.loads(json.dumps(odd[1]))
    documents[0]["counters"][0].update(value=2.0**64, per_s=None, saturated=["value", "per_s"])
    documents[0]["counters"][1].update(value=2.0**63, per_s=None, reset=["value", "per_s"])
    documents[0]["counters"][2].update(per_s=None, stale=True)
    (here.folder / "a.json").write_text(json.dumps(documents))
    assert [json.loads(line) for line in here.sh("rdmatop replay a.json --json").splitlines()] == documents
    assert here.json("jq . a.json | rdmatop replay - --json -n 1")["counters"][:3] == documents[0]["counters"][:3]


def test_counters_are_read_to_the_last_digit(here):
    (here.folder / "a").write_bytes(START + b'"ports":[{"device":"a","tx_bytes":%d}]}' % (2**63 - 1))
    assert here.json("rdmatop replay a --json")["ports"][0]["tx_bytes"] == 2**63 - 1


def test_a_counter_beyond_63_bits_leaves_its_neighbours_exact(here):
    (here.folder / "a").write_bytes(
        START + b'"ports":[{"device":"a","tx_packets":%d,"tx_bytes":%d,"rx_packets":%d}]}' % (2**63, 2**63 - 1, 2**64))
    port = here.json("rdmatop replay a --json")["ports"][0]
    assert (port["tx_packets"], port["tx_bytes"], port["rx_packets"]) == (2.0**63, 2**63 - 1, 2.0**64)


def test_escapes_survive_every_position_in_the_read_buffer(here):
    rows = [{"name": f'{number}]}}\\",[é' + "\\" * (number % 5)} for number in range(30000)]
    (here.folder / "a").write_text(json.dumps({"schema": 1, "later": rows * 3, "devices": rows,
                                               "time": "2026-03-01T03:00:00Z"}))
    assert [row["name"] for row in here.json("rdmatop replay a --json")["devices"]] == [row["name"] for row in rows]


def test_a_document_in_a_pipe_is_read_without_waiting_for_the_next():
    with subprocess.Popen([RDMATOP, "replay", "-", "--json"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
        for host in ("a", "b"):
            reader.stdin.write(START + b'"host":"%s"}' % host.encode())
            reader.stdin.flush()
            assert json.loads(reader.stdout.readline())["host"] == host


@pytest.mark.parametrize("saving", ["jq .", "jq --sort-keys --tab .", "jq --slurp .", "jq --join-output -c .",
                                    "jq . | sed 's/$/\\r/'",
                                    "sed 's/^/\\xef\\xbb\\xbf/'", "jq '.later = [{a: [1]}] | .ports[0].novelty = {}'"])
def test_json_as_people_save_it(here, saving):
    here.sh(f"({saving}) <{SNAPSHOTS} >saved.json")
    assert here.sh("rdmatop replay saved.json --json") == here.sh(f"rdmatop replay {SNAPSHOTS} --json")


START = b'{"schema":1,"time":"2026-03-01T03:00:00Z",'


@pytest.mark.parametrize("content, words", [
    (START + b'"ports":[{"later":' + b"[" * 100000, "limit of 16 levels"),
    (START + b'"ports":[[]]}', "a row of ports must be an object"),
    (START + b'"ports":[{"device":"a\\u0000b"}]}', "'device'"),
    (START + b'"ports":[{"port":[1]}]}', "'port'"),
    (START + b'"ports":[' + b"{},\n" * 50000 + b"{port:1}]}", ":50001: not valid JSON at '{port'"),
    (START + b'"host":"' + b"x" * (2 << 20), "limit of 1 MiB"),
    (START + b'\n"ports":[{"tx_bytes":"many"}]}', ":2: ports: the value of 'tx_bytes'"),
    (START + b'"ports":[{"tx_bytes":-1}]}', "'tx_bytes'"),
    (START + b'"ports":{}}', "must be an array"),
    (START + b'"ports":[{}', "cut short"),
    (START + b'"ports":[{"device":"a\\', "cut short"),
    (START + b'"later":[{"a":"]}', "cut short"),
    (START + b'"later":' + b"[" * 17 + b"]" * 17 + b"}", "limit of 16 levels"),
    (START + b'\n"later":[{"a:1},\n{}]}', ":2: not valid JSON"),
    (START + b'"ports":[{"device:"a"},\n' + b'{"device":"a"},' * 100000, ":1: not valid JSON"),
    (START + b'\n\n"ports":[{} {}]}', ":3: not valid JSON at '\"ports\":[{} {': ',' or ']' expected"),
    (START + b'"host" "a"}', "':' expected"),
    (START + b'}', "a key in double quotes expected"),
    (START + b'"ports":[{},]}', "[{},]': a value expected"),
    (START + b'"devices":[{"driver":"mlx5"}]}', "has no 'name'"),
    (b'{"schema":2}', "newer"),
    (b'{"name":"left-pad"}', "no 'schema'"),
    ('{"schema":1}'.encode("utf-16"), "UTF-16"),
    (b"time,host\n", "neither a recording nor a snapshot"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_bad_json_gets_one_clear_line(tmp_path, content, words):
    (tmp_path / "bad.json").write_bytes(content)
    done = run("replay", tmp_path / "bad.json", "--json", status=1)
    assert words in done.stderr and done.stderr.count("\n") == 1 and not done.stdout


def test_an_unknown_word_is_null_with_a_warning(tmp_path):
    (tmp_path / "a.json").write_bytes(START + b'"ports":[{"device":"a","speed":"GDR"}]}')
    done = run("replay", tmp_path / "a.json", "--json")
    assert json.loads(done.stdout)["ports"][0]["speed"] is None and "'GDR' is no speed" in done.stderr


def test_text_in_a_file_cannot_steer_the_terminal(tmp_path):
    (tmp_path / "a.json").write_bytes(START + b'"host":"\\u001b[2J","devices":[{"name":"a\\nb"}]}')
    text = run("replay", tmp_path / "a.json").stdout
    assert "\\x1b[2J" in text and "a\\x0ab" in text


def test_a_snapshot_saved_without_findings_is_judged_on_request(here):
    here.sh(f"head -1 {SNAPSHOTS} | jq 'del(.findings) | .resources[0] |= (.curr = .max)' >a.json")
    assert "findings" not in here.json("rdmatop replay a.json --json")
    assert "resource_near_limit" in here.sh("rdmatop replay a.json --csv findings")


@pytest.mark.parametrize("options, words", [
    ("--csv nope", "no table 'nope'"),
    ("--csv ports --tables qps", "one table"),
    ("--json --trace", "together"),
    ("--csv fabric_ports", "needs --fabric"),
])
def test_mistakes_in_options(options, words):
    assert words in run("--demo", *options.split(), status=2).stderr
