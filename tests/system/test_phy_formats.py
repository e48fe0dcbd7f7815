"""Negative powers, tiny rates, bounds, lanes and histograms survive each format."""
import csv
import json

import pytest
from harness import run

DEMO = ("--demo=cables,hosts=8,radix=16,freeze=3", "--fabric")
TABLES = ("fabric_phy", "fabric_phy_lanes", "fabric_fec_histogram", "switch_vitals")
CHOSEN = ("--tables", ",".join(TABLES))


def values(text):
    document = json.loads(text)
    return {table: [{**row, "age_seconds": None} for row in document[table]] for table in TABLES}


@pytest.fixture(scope="module")
def exported():
    return run(*DEMO, *CHOSEN, "--json", "-i", 0).stdout


def test_json_replays_as_it_was(exported, tmp_path):
    ports = values(exported)["fabric_phy"]
    assert min(row["rx_power_dbm"] or 0 for row in ports) < -8
    assert any(row["symbol_ber_is_bound"] and 0 < row["symbol_ber"] < 1e-17 for row in ports)
    (tmp_path / "in.json").write_text(exported)
    assert values(run("replay", tmp_path / "in.json", *CHOSEN, "--json").stdout) == values(exported)


def test_a_recording_holds_what_json_holds(exported, tmp_path):
    run("record", tmp_path / "in.rec", *DEMO, *CHOSEN, "-i", 0, "-n", 1)
    assert values(run("replay", tmp_path / "in.rec", *CHOSEN, "--json").stdout) == values(exported)


def test_csv_has_the_weakest_lanes_first(exported):
    text = run(*DEMO, "--csv", "fabric_phy_lanes", "-i", 0, "--sort", "rx_power_dbm", "--limit", 5).stdout
    lanes = values(exported)["fabric_phy_lanes"]
    weakest = sorted(row["rx_power_dbm"] for row in lanes if row["rx_power_dbm"] is not None)[:5]
    assert [float(row["rx_power_dbm"]) for row in csv.DictReader(text.splitlines())] == weakest and weakest[-1] < 0


def test_a_bound_sorts_below_a_measured_rate():
    rows = json.loads(run(*DEMO, "--json", "-i", 0, "--tables", "fabric_phy", "--sort", "symbol_ber").stdout)
    assert [row["symbol_ber_is_bound"] for row in rows["fabric_phy"][:2]] == [False, True]
