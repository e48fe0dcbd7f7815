"""Bad cables through check, cable, diff, report, the exports and the dashboard. All of it runs on the simulator."""
import json
import re

import pytest
from harness import Terminal, run, snapshot

SMALL = "--demo=ndr,calm=1,hosts=16,radix=16,qps=8"
QUICK = ("-i", 0.2)


def alarms(*arguments, status):
    answer = json.loads(run(*arguments, "--json", status=status).stdout)
    return [finding for finding in answer["findings"] if finding["severity"] != "info"]


def test_each_fault_of_the_demo_gives_one_finding():
    found = alarms("--demo=cables", "check", "--fabric", *QUICK, "--ignore", "link_flapping", status=1)
    assert sorted((each["kind"], each["cause"] or "", each["device"] or each["node"], each["port"], each["own_fault"])
                  for each in found) == [
        ("link_ber", "", "leaf-03", 35, False), ("link_ber", "bad_lane", "leaf-07", 40, False),
        ("miscabled", "", "gpu-051 mlx5_4", 1, False), ("module_hot", "", "spine-05", 9, False),
        ("optics_power", "dirty_fibre", "mlx5_2", 1, True),
        ("optics_power", "weak_transmitter", "gpu-041 mlx5_0", 1, False),
        ("switch_hardware", "", "spine-02", None, False)]


def test_a_host_answers_only_for_its_own_cables():
    [finding] = alarms("--demo=cables", "check", *QUICK, status=1)
    assert "Clean and reseat it at mlx5_2/1, then at leaf-09/17" in finding["advice"]
    assert alarms("--demo=cables", "check", *QUICK, "--exclude", "mlx5_2", status=0) == []


@pytest.mark.parametrize("demo", [f"{SMALL},fault=real", f"{SMALL},registers=old", f"{SMALL},registers=absent",
                                  "--demo=xdr,calm=1,hosts=8"])
def test_healthy_cables_raise_nothing(demo):
    findings = json.loads(run(demo, "check", "--fabric", *QUICK, "--json").stdout)["findings"]
    assert not [each for each in findings if re.match("link_ber|optics|module|switch_hard|miscabled", each["kind"])]


@pytest.fixture(scope="module")
def roce():
    return snapshot("--demo=roce,calm=1", *QUICK, "--tables", "devices,ports,phy")


def saved(folder, source, minutes=0, **changes):
    """The snapshot as if it were taken that much later, with other values at the module of mlx5_0."""
    source = json.loads(json.dumps(source))
    source["time"] = f"2030-01-01T{minutes // 60:02}:{minutes % 60:02}:00.000Z"
    next(row for row in source["phy"] if row["device"] == "mlx5_0").update(changes)
    (folder / "saved.json").write_text(json.dumps(source))
    return folder / "saved.json"


def test_roce_cables_count_against_the_host(tmp_path, roce):
    for kind, changes in (("optics_power", {"rx_power_dbm": -13}), ("module_hot", {"temperature_celsius": 78}),
                          ("link_ber", {"raw_ber": 3e-4})):
        [finding] = alarms("check", saved(tmp_path, roce, **changes), status=1)
        assert (finding["kind"], finding["device"]) == (kind, "mlx5_0")


def test_the_state_file_shows_errors_that_no_single_run_sees(tmp_path, roce):
    def check(minutes, errors, *options, status, **changes):
        path = saved(tmp_path, roce, minutes, effective_errors=errors, symbol_errors=errors, **changes)
        return alarms("check", path, "--state", tmp_path / "state", *options, status=status)
    check(0, 10**6, status=0)
    check(10, 10**6 + 20, status=0)
    [finding] = check(20, 10**6 + 5000, status=1)
    assert finding["kind"] == "link_ber" and "5,000 symbol errors in 20 min" in finding["evidence"]
    check(30, 10**6 + 5000, status=1)
    check(40, 10**6 + 5000, "--forget", "mlx5_0", status=0)
    check(50, 10**6 + 9000, status=1)
    check(60, 10**6 + 9000, status=0, serial="NEW")


def test_the_ticket_names_both_ends_and_their_parts():
    text = run("--demo=cables", "cable", "leaf-03/35", *QUICK).stdout
    answer = json.loads(run("--demo=cables", "cable", "spine-03/5", *QUICK, "--json").stdout)
    ends = {end["node"]: end for end in answer["fabric_phy"]}
    assert sorted(ends) == ["leaf-03", "spine-03"] and len(answer["fabric_phy_lanes"]) == 8
    assert [(each["kind"], each["node"]) for each in answer["findings"]] == [("link_ber", "leaf-03")]
    for label, key in (("Serial number", "serial"), ("Part number", "part"), ("Front-panel cage", "cage")):
        assert re.search(rf"^{label} +{ends['leaf-03'][key]} +{ends['spine-03'][key]}$", text, re.M), text
    assert "module in leaf-03/35" in text and max(map(len, text.splitlines())) <= 80


def test_the_ticket_of_a_link_that_flaps_says_how_often_it_went_down():
    text = run("--demo=cables", "cable", "gpu-071 mlx5_3", *QUICK).stdout
    times = re.search(r"^Times down +(\d+) +\1$", text, re.M)[1]
    assert int(times) >= 6 and f"has gone down {times} times" in text


def test_the_ticket_of_a_local_port():
    answer = json.loads(run(SMALL, "cable", "mlx5_1/1", *QUICK, "--json").stdout)
    assert [len(answer[table]) for table in ("ports", "phy", "peer_phy", "findings")] == [1, 1, 1, 0]
    assert "None was found at either end" in run(SMALL, "cable", "mlx5_1", *QUICK).stdout
    assert "the other end was not read" in run(SMALL, "cable", "mlx5_1", *QUICK, "--mads", "none").stdout
    assert "to gpu-002 mlx5_0/1" in run(f"{SMALL},registers=absent", "cable", "leaf-01/2", *QUICK).stdout
    assert "Unknown, since neither end" in run("--demo=is3,calm=1", "cable", "leaf-02/1", *QUICK).stdout


@pytest.mark.parametrize("typed, words", [("1", "several ports"), ("mlx5_0/2", "no port 2"), ("leaf-01", "name one"),
                                          ("gpu-002", "several nodes"), ("nowhere/1", "no node is named"),
                                          ("leaf-01/0", "is not a port"), ("leaf-01/9/1", "looks like a cage")])
def test_a_cable_that_cannot_be_found(typed, words):
    assert words in run(SMALL, "cable", typed, "-i", 0, status=2).stderr


@pytest.mark.parametrize("scope", [(), ("--fabric",)])
def test_diff_sees_a_swapped_module_and_expect_accepts_it(tmp_path, scope):
    for name, demo in (("before", SMALL), ("after", f"{SMALL},fault=swap")):
        run(demo, *scope, "--json", *QUICK, "-o", tmp_path / name)
    lines = run("diff", tmp_path / "before", tmp_path / "after", status=1).stdout.splitlines()[2:]
    assert len(lines) == 1 and re.search(r"mlx5_0/1: the module was swapped: serial MT\w+ -> MT\w+", lines[0])
    run("check", *scope, tmp_path / "after", "--expect", tmp_path / "before")


def test_a_report_tells_of_bad_cables_and_why_a_link_flaps():
    text = run("report", f"{SMALL},fault=all", "--fabric").stdout
    assert all(f"{kind}:" in text for kind in ("link_ber", "optics_power", "module_hot", "switch_hardware")), text
    assert re.search(r"flaps: .*the last reason was: high BER, at gpu-\d+ mlx5_3/1", text), text


def test_a_cable_has_few_series():
    metrics = run(SMALL, "--fabric", "--prometheus", *QUICK).stdout
    names = set(re.findall(r"^(rdmatop_fabric_phy_\w+)\{", metrics, re.M))
    assert "rdmatop_fabric_phy_rx_power_dbm" in names and len(names) <= 8
    assert re.search(r'^rdmatop_phy_raw_ber\{device="mlx5_0",port="1"\} \d', metrics, re.M)


def test_the_dashboard_leads_from_the_worst_cable_to_its_ticket(here):
    with Terminal(here, f"rdmatop {SMALL},fault=ber --fabric -i 0.1") as terminal:
        terminal.expect("mlx5_0")
        terminal.press("5")
        terminal.expect("bad link leaf-03/11", seconds=60)
        terminal.press("m", "m", "m", "m")
        terminal.expect(r"leaf-03/11 → spine", r"raw BER +1\.\de-[45]")
        terminal.press("t", "t", "t")
        terminal.expect(r"RAWBER.*\n.*leaf-03 +11 ")
        terminal.press("Enter")
        terminal.expect("LANE +RAW BER", r"trend 1\.\de-5", "FEC codewords")
        terminal.press("y")
        terminal.expect("Cable from leaf-03/11 to spine", "Action:")
        terminal.press("Enter")
        terminal.expect("Wrote rdmatop-")
    assert "Serial number" in here.sh("cat rdmatop-*.cable.txt")
