"""Episodes in exports and on the time bar, and rdmatop report as text, JSON and a page."""
import json
import re
from datetime import datetime, timedelta
from html.parser import HTMLParser

import pytest
from harness import ENV, ROOT, Terminal, run, snapshot
from schemas import assert_valid

OLD = ROOT / "tests/data/version1-congestion.rec"
UTC = {"env": {**ENV, "TZ": "UTC"}}
MIDNIGHT = datetime(2026, 3, 1)
ATTACK = "<script>alert(1)</script>\"'><img src=x onerror=y>&amp;%s</title></style>\x1b[2J"


def stamp(second):
    return (MIDNIGHT + timedelta(seconds=second)).isoformat(timespec="milliseconds") + "Z"


def second_of(text):
    return text and round((datetime.fromisoformat(text[:-1]) - MIDNIGHT).total_seconds())


def write_night(path, seconds, spells, host="node1", stall=lambda second: 0):
    """JSON snapshots. Each spell is a finding, with the range of seconds in which it holds."""
    with open(path, "w") as file:
        for second in seconds:
            findings = [{"severity": "warning", "message": f"about {finding['kind']}", "since": stamp(span[0]),
                         **finding} for span, finding in spells if second in span]
            port = {"device": "mlx5_0", "port": 1, "state": "ACTIVE", "stall_basis": "tick",
                    "stall_ratio": stall(second)}
            print(json.dumps({"schema": 1, "time": stamp(second), "host": host, "ports": [port],
                              "findings": findings}), file=file)
    return path


def at_port(kind, device="mlx5_0", **more):
    return {"kind": kind, "device": device, "port": 1, **more}


@pytest.fixture
def night(tmp_path):
    """Errors bring a link down, which breaks a job. Another port stalls earlier, and for no such reason."""
    return write_night(tmp_path / "night.json", range(100), [
        (range(10, 20), at_port("port_stalled")),
        (range(30, 90), at_port("link_errors", "mlx5_1", own_fault=True)),
        (range(50, 60), at_port("link_down", "mlx5_1", severity="critical", own_fault=True)),
        (range(55, 100), {"kind": "qp_error", "device": "mlx5_1", "pid": 77}),
    ], stall=lambda second: {14: 0.9}.get(second, 0.2 * (10 <= second < 20)))


def report(*arguments, status=0):
    return json.loads(run("report", "--json", *arguments, status=status, **UTC).stdout)


def spans(episodes):
    return [(row["kind"], second_of(row["start"]), second_of(row["end"])) for row in episodes]


class Page(HTMLParser):
    """Fails on anything that could run or load."""

    TAGS = """html head meta title style body h1 h2 h3 h4 p div span a b i strong small code br table tr th td article
              dl dt dd details summary svg path""".split()
    ATTRIBUTES = "lang charset http-equiv content name class id href title style viewbox preserveaspectratio d open"

    def __init__(self, path):
        super().__init__()
        self.source, self.text, self.elements = path.read_text(), "", []
        self.feed(self.source)
        assert not re.search(r"url\(|@import|https?:|\x1b", self.source)
        ids = {attributes.get("id") for _, attributes in self.elements}
        assert all(attributes["href"][0] == "#" and attributes["href"][1:] in ids
                   for _, attributes in self.elements if "href" in attributes)

    def handle_starttag(self, tag, attributes):
        assert tag in self.TAGS and all(name in self.ATTRIBUTES.split() for name, _ in attributes)
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def strokes(self, shade):
        """Where a class is drawn, as shares of its strip's width."""
        for tag, attributes in self.elements:
            if tag == "svg":
                left, _, width, _ = map(float, attributes["viewbox"].split())
            if tag == "path" and attributes.get("class") == shade:
                x = -left
                for skip, length in re.findall(r"m(\d+) 0h(\d+)", attributes["d"]):
                    yield (x := x + int(skip)) / width, (x := x + int(length)) / width


def page_of(folder, *arguments):
    assert run("report", *arguments, "-o", folder / "page.html", **UTC).stdout == ""
    return Page(folder / "page.html")


def test_the_cause_comes_first_with_its_symptoms_beneath(night):
    document = report(night)
    errors, down, qps, stall = episodes = document["episodes"]
    assert spans(episodes) == [("link_errors", 30, 90), ("link_down", 50, 60), ("qp_error", 55, None),
                               ("port_stalled", 10, 20)]
    assert [row["symptom_of"] for row in episodes] == [None, errors["number"], down["number"], None]
    assert second_of(stall["worst"]) == 14 and (stall["seconds"], qps["seconds"]) == (10, None)
    assert_valid(document)
    text = run("report", night, **UTC).stdout
    assert re.findall(r"^( *[\d.]+) +\w+ (\w+):", text, re.M) == [
        ("1", "link_errors"), ("    1.1", "link_down"), ("    1.2", "qp_error"), ("2", "port_stalled")]
    assert "at fault in problems 1, 1.1." in text and "from 00:00:10 to 00:00:20. Worst at 00:00:14" in text


def test_a_period_keeps_true_starts_and_knows_no_later_ends(night):
    assert spans(report(night, "--from", "00:00:40", "--until", "00:00:52")["episodes"]) == [
        ("link_errors", 30, None), ("link_down", 50, None)]
    assert "Nothing wrong was found" in run("report", night, "--until", "+5s").stdout


def test_what_happened_at_0312_in_the_demo():
    """By the demo's script, a slow receiver holds up mlx5_1 in the first 40 of every 70 seconds since midnight."""
    episodes = report("--demo", "--from", "03:11", "--until", "03:14")["episodes"]
    ours = [row for row in episodes if row["device"] == "mlx5_1"]
    assert [(row["start"][11:19], row["seconds"] and round(row["seconds"])) for row in ours] == [
        ("03:11:21", 40), ("03:12:31", 40), ("03:13:41", None)]
    text = run("report", "--demo", "--fabric", "--from", "03:12:35", "--until", "03:12:40", **UTC).stdout
    assert re.search(r"^\d +warning congestion_root: Congestion starts at leaf-08/8", text, re.M)


def test_a_recording_of_the_first_release_has_episodes():
    samples = [json.loads(line) for line in run("replay", OLD, "--json").stdout.splitlines()]
    found = {(row["kind"], row["since"]) for sample in samples for row in sample["findings"]}
    exported = json.loads(run("replay", OLD, "--json", "--tables", "episodes").stdout.splitlines()[-1])
    for episodes in (report(OLD)["episodes"], exported["episodes"]):
        assert found and {(row["kind"], row["start"]) for row in episodes} == found
        # The demo's slow receiver holds up mlx5_1 for its first 40 s, and this has a sample every 2 s.
        assert [row["seconds"] for row in episodes if row["device"] == "mlx5_1"] == [pytest.approx(40, abs=2.5)]
    assert "Nothing points to this host" in run("report", OLD).stdout


def test_live_exports_have_episodes_and_recordings_and_metrics_do_not(tmp_path):
    document = snapshot("--demo", "-i", 0.05, "--tables", "findings,episodes")
    lasting = {(row["finding_id"], row["start"]) for row in document["episodes"] if row["end"] is None}
    assert lasting and lasting == {(row["id"], row["since"]) for row in document["findings"]}
    run("record", tmp_path / "a.rec", "--demo", "-i", 0.02, "-n", 2, "--tables", "episodes")
    assert "episodes" not in run("replay", tmp_path / "a.rec", "--json").stdout
    assert report(tmp_path / "a.rec")["episodes"]
    assert "episode" not in run("--demo", "-i", 0, "--prometheus").stdout
    assert "not served" in run("serve", "--demo", "--listen", "127.0.0.1:0", "--tables", "episodes", status=2).stderr


def test_the_page_draws_episodes_and_wait_at_their_times(night, tmp_path):
    page = page_of(tmp_path, night)
    assert list(page.strokes("critical")) == [pytest.approx((50 / 99, 60 / 99), abs=0.002)]
    # A rate is about the second before its sample.
    assert list(page.strokes("s8")) == [pytest.approx((13 / 99, 14 / 99), abs=0.003)]
    assert all(words in page.text for words in ("about link_down", "Probably a symptom of problem 1", "90%"))


def test_missing_samples_are_said_and_left_blank(tmp_path):
    path = write_night(tmp_path / "gap.json", [*range(100), *range(300, 401)],
                       [(range(90, 200), at_port("port_stalled"))])
    page = page_of(tmp_path, path)
    assert list(page.strokes("s2")) == [pytest.approx(span, abs=0.006) for span in ((0, 0.25), (0.75, 1))]
    assert "break off" in page.text and "9 s or more" in page.text
    assert [(second_of(row["end"]), row["interrupted"]) for row in report(path)["episodes"]] == [(99, True)]


def test_a_finding_in_only_the_last_sample_has_no_length(tmp_path):
    path = write_night(tmp_path / "late.json", range(10), [(range(9, 10), at_port("port_stalled"))])
    text = run("report", path).stdout
    assert "for one sample" in text and "0 ms" not in text


def write_restarts(path, seconds, period):
    """Each sample has a finding that began with it, as after a restart. With no period, it has no sources."""
    sample = snapshot("--demo=is3,qps=12", "-i", 0.02, "--tables", "ports,sources")
    sources = [{**source, "period_seconds": period} for source in sample.pop("sources")]
    path.write_text("".join(json.dumps({
        **sample, **({"sources": sources} if period else {}), "time": stamp(second),
        "findings": [at_port("port_stalled", severity="warning", since=stamp(second))]}) + "\n" for second in seconds))
    return path


@pytest.mark.parametrize("period", [1, None])
@pytest.mark.parametrize("seconds, breaks, covered", [
    ([0, *range(28800, 28805)], "1 time", "4 s"),
    ([*range(10), 3600, *range(14400, 14410)], "2 times", "18 s"),
])
def test_a_gap_is_never_taken_for_the_pace(tmp_path, period, seconds, breaks, covered):
    path = write_restarts(tmp_path / "gaps.json", seconds, period)
    assert f"{breaks}. They cover {covered} in all" in run("report", path).stdout
    episodes = report(path)["episodes"]
    assert sum(row["interrupted"] for row in episodes) == int(breaks[0])
    assert all((row["seconds"] or 0) < 10 for row in episodes)


def test_samples_that_state_their_period_are_judged_by_it(tmp_path):
    assert "break off" not in run("report", write_restarts(tmp_path / "slow", [0, 600, 1200], 600)).stdout
    assert "2 times" in run("report", write_restarts(tmp_path / "fast", [0, 600, 1200], 1)).stdout


def test_a_period_that_starts_in_a_gap_has_nothing_from_before_it(tmp_path):
    path = write_restarts(tmp_path / "gap.json", [0, 1, 2, *range(28800, 28805)], 1)
    assert spans(report(path, "--from", stamp(28500))["episodes"]) == [("port_stalled", 28800, None)]


def test_only_blind_spots_that_could_hide_a_finding_are_noted():
    denied, ethernet = (run("report", f"--demo={spec}", "--from=-5s").stdout for spec in ("user=plain", "roce"))
    assert re.search(r"Note: The source 'sms' .* needs root", denied) and "qp_mtu" not in denied
    assert "The source" not in ethernet and "--fabric" not in ethernet


def test_a_blind_recording_is_not_called_healthy(tmp_path):
    path = tmp_path / "n.rec"
    run("record", path, "--demo=ndr,calm=1", "-d", "nope", "-i", 0.02, "-n", 3, "--max-age", "1d")
    page = page_of(tmp_path, path)
    for text in (page.text, run("report", path).stdout):
        assert "Nothing could be seen" in text and "Nothing wrong" not in text and text.count("leave none of") == 1
    assert "lead good" not in page.source
    run("record", path, "--demo=ndr,calm=1", "-i", 0.02, "-n", 1, "--max-age", "1d")
    page = page_of(tmp_path, path)
    assert "3 of 4 samples" in page.text and "Nothing could" not in page.text and "lead good" not in page.source


def test_names_from_outside_stay_text(tmp_path):
    named = dict.fromkeys(("device", "node", "peer_node", "message", "evidence", "advice"), ATTACK)
    path = write_night(tmp_path / "<img src=x>.json", range(9),
                       [(span, {"kind": "link_down", "port": 1, **named}) for span in (range(2), range(4, 6))], ATTACK)
    page = page_of(tmp_path, path)
    assert page.text.count(ATTACK.replace("\x1b", r"\x1b")) > 8 and "<img src=x>.json" in page.text
    assert "\x1b" not in run("report", path).stdout
    assert "SIMULATED" in page_of(tmp_path, "--demo=odd=1,hosts=64", "--fabric", "--from=-5s").text


def test_a_storm_of_episodes_gives_a_small_page_that_says_what_it_leaves_out(tmp_path):
    words = {"message": "m" * 230, "evidence": "e" * 270, "advice": "a" * 190}
    spells = [(range(start, start + 1), at_port("port_stalled", f"mlx5_{device}", **words))
              for device in range(300) for start in range(0, 40, 2)]
    path = write_night(tmp_path / "storm.json", range(40), spells)
    page = page_of(tmp_path, path)
    listed = len(re.findall(r"<br><small>", page.source))
    left_out = sum(int(count.replace(",", "")) for count in re.findall(r"Not listed: ([\d,]+)", page.text))
    assert len(page.source) < 1e6 and listed + left_out == len(spells) == len(report(path)["episodes"])


def test_a_damaged_file_gives_what_can_be_read_and_says_so(night, tmp_path):
    night.write_bytes(night.read_bytes()[:-40])
    done = run("report", night, status=1)
    assert "link_down" in done.stdout and done.stderr.removeprefix("rdmatop: ") in done.stdout


@pytest.mark.parametrize("arguments, status, words", [
    ([], 2, "a FILE or --demo"),
    ([OLD, "--demo"], 2, "not both"),
    ([OLD, "--fabric"], 2, "is for record"),
    ([OLD, "--from", "soon"], 2, "not a time"),
    (["--demo=nothing"], 2, "--demo"),
    (["--demo", "--from", "01:00", "--until", "05:00"], 2, "within an hour"),
    (["absent.rec"], 1, "No such file"),
    (["bare.json"], 1, "no findings"),
    (["two.json"], 1, "several hosts"),
])
def test_mistakes_are_named_and_write_no_page(tmp_path, arguments, status, words):
    (tmp_path / "bare.json").write_text(json.dumps({"schema": 1, "time": stamp(0), "host": "a", "gids": []}))
    (tmp_path / "two.json").write_text("".join(write_night(tmp_path / host, [0], [], host).read_text()
                                               for host in "ab"))
    assert words in run("report", *arguments, "-o", "page.html", status=status, cwd=tmp_path).stderr
    assert not (tmp_path / "page.html").exists()


def test_the_time_bar_marks_episodes_and_brackets_go_to_them(here, night):
    with Terminal(here, f"TZ=UTC rdmatop replay {night} --speed 0.0625", (120, 30)) as terminal:
        terminal.expect(r"█─+!─+!─+!!─*!─+ 00:01:39")
        for key, second in [("]", 10), ("]", 30), ("]", 50), ("[", 30)]:
            terminal.press(key)
            terminal.expect(f"PAUSED 2026-03-01 00:00:{second}", "Begins here")
        for second in (50, 55):
            terminal.press("]")
            terminal.expect(f"PAUSED 2026-03-01 00:00:{second}")
        terminal.press("]")
        terminal.expect("PAUSED 2026-03-01 00:00:55", "No later episode or event")
        terminal.press("7", "t", "t")
        terminal.expect(r"00:00:55 +lasts +about qp_error", r"00:00:10 +10 s +about port_stalled")
        terminal.press("End", "Enter")
        terminal.expect("PAUSED 2026-03-01 00:00:14")


@pytest.mark.parametrize("rewind", [64, 0])
def test_the_live_dashboard_has_episodes(here, rewind):
    with Terminal(here, f"rdmatop --demo -i 0.2 --rewind {rewind}", (120, 30)) as terminal:
        terminal.expect("ACTIVE")
        terminal.press("7", "t", "t")
        screen = terminal.expect(r"lasts +gmx_mpi .* in ERR")
        if rewind:
            # An episode that began in the newest sample is not an earlier one, so wait for the next.
            terminal.expect("devices", absent=re.escape(re.search(r"tx .* rx \S+", screen)[0]))
            terminal.press("[")
            terminal.expect("PAUSED", "Begins here")
