"""NVIDIA's mstlink and mstreg read the simulator's registers, and must print what rdmatop shows.

This checks the layouts of the registers. It says nothing about how firmware behaves.
"""
import csv
import functools
import json
import re

import pytest
from conftest import start_lab
from harness import BUILD, LabUnavailable, snapshot

PRELOAD = BUILD / "tests/oracle/libumad-preload.so"
TABLES = "fabric_nodes,fabric_phy,fabric_phy_lanes,fabric_fec_histogram,switch_vitals"
CABLES = "cables,freeze=3,hosts=72"


@functools.cache
def tables(spec):
    return snapshot(f"--demo={spec}", "-i", 0, "--fabric", "--tables", TABLES)


def rows(spec, table, node, port):
    return [row for row in tables(spec)[table] if (row["node"], row["port"]) == (node, port)]


def mstflint(here, spec, node, command):
    lid = next(row["lid"] for row in tables(spec)["fabric_nodes"] if row["name"] == node)

    def attempt():
        done = here.attempt(f"RDMATOP_SIM={spec} mstflint-lab {PRELOAD} {command} -d lid-{lid}")
        if done.returncode == 125:
            raise LabUnavailable(done.stderr)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return start_lab(attempt)


def mstlink(here, spec, node, options):
    return json.loads(mstflint(here, spec, node, f"mstlink {options} --json"))["result"]["output"]


def mstreg(here, node, register, indexes=""):
    text = mstflint(here, CABLES, node, f"mstreg --get --reg_name {register} {indexes and '--indexes ' + indexes}")
    return {name: int(value, 16) for name, value in re.findall(r"^(\S+)\s+\| (0x\w+)", text, re.M)}


def numbers(text):
    """Such as '0.4,0.7 [-8..6]'."""
    return [float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", text.replace("..", " "))]


@pytest.mark.parametrize("spec, node, port, cage", [
    (CABLES, "leaf-03", 35, "18/1"), (CABLES, "gpu-041 mlx5_0", 1, None), (CABLES, "gpu-017 mlx5_2", 1, None),
    (CABLES, "spine-05", 9, "5/1"), ("ndr,hosts=4,fault=real,freeze=0", "gpu-017 mlx5_0", 1, None),
    ("huge,hosts=60,freeze=3", "leaf-01", 23, "23"), ("xdr,hosts=80,freeze=3", "leaf-01", 66, "33/2"),
    (f"{CABLES},registers=twin", "leaf-03", 36, "18/2")])
def test_errors_and_module(here, spec, node, port, cage):
    theirs = mstlink(here, spec, node, f"-c -m {'-p ' + cage if cage else ''}")
    [ours], lanes = rows(spec, "fabric_phy", node, port), rows(spec, "fabric_phy_lanes", node, port)

    counters = theirs["Physical Counters and BER Info"]
    assert [lane["raw_errors"] for lane in lanes] == list(map(int, counters["Raw Physical Errors Per Lane"]["values"]))
    assert ours["effective_errors"] == int(counters["Effective Physical Errors"])
    assert ours["symbol_errors"] == int(counters["Symbol Errors"])
    assert ours["ber_seconds"] / 60 == pytest.approx(float(counters["Time Since Last Clear [Min]"]), abs=0.06)
    for key, name in (("raw_ber", "Raw Physical BER"), ("effective_ber", "Effective Physical BER"),
                      ("symbol_ber", "Symbol BER")):
        digit, exponent = f"{ours[key]:e}".split("e")
        assert counters[name] == ("15E-255" if ours[f"{key}_is_bound"] else f"{digit[0]}E{int(exponent)}")
    fec = theirs["Operational Info"]["FEC"]
    assert (ours["fec"], ours["retransmits"]) == ("rs" + re.search(r"\((\d+),", fec)[1], "PLR" in fec)

    module = theirs["Module Info"]
    names = {"vendor": "Vendor Name", "part": "Vendor Part Number", "serial": "Vendor Serial Number", "revision": "Rev",
             "module_firmware": "FW Version", "form_factor": "Identifier"}
    assert {key: ours[key] for key in names} == {key: module[name] for key, name in names.items()}
    assert ours["wavelength_nm"] == int(module["Wavelength [nm]"])
    assert (ours["length_meters"] or 0) == float(module["Transfer Distance [m]"])
    assert (ours["cable_type"] == "transceiver") == ("separated" in module["Cable Type"])
    assert numbers(module["Temperature [C]"]) == [
        int(ours[f"temperature{part}_celsius"]) for part in ("", "_low", "_high")]
    assert numbers(module["Voltage [mV]"]) == pytest.approx(
        [1000 * ours[f"supply{part}_volts"] for part in ("", "_low", "_high")])
    for key, unit, name in (("rx_power", "dbm", "Rx Power Current [dBm]"),
                            ("tx_power", "dbm", "Tx Power Current [dBm]"), ("bias", "ma", "Bias Current [mA]")):
        values = [lane[f"{key}_{unit}"] for lane in lanes] + [ours[f"{key}_{side}_{unit}"] for side in ("low", "high")]
        assert numbers(module[name]) == pytest.approx(values, abs=0.006)


def test_histogram(here):
    theirs = mstlink(here, CABLES, "leaf-03", "-p 18/1 --rx_fec_histogram --show_histogram")["Histogram of FEC Errors"]
    ours = rows(CABLES, "fabric_fec_histogram", "leaf-03", 35)
    assert len(ours) == 16 and ours[15]["codewords"] > 0
    for row in ours:
        assert theirs[f"Bin {row['bin']}"]["values"] == [f"[{row['bad_symbols_from']}]", str(row["codewords"])]


def test_reason_for_a_flap(here):
    mstflint(here, CABLES, "gpu-071 mlx5_3", "mstlink --amber_collect amber.csv")
    [theirs] = csv.DictReader((here.folder / "amber.csv").read_text().splitlines())
    [ours] = rows(CABLES, "fabric_phy", "gpu-071 mlx5_3", 1)
    assert (ours["down_reason"], theirs["local_reason_opcode"]) == ("high BER", "Hi_SER_or_Hi_BER")
    assert (ours["down_side"], theirs["down_blame"]) == ("local", "Local_phy")
    assert ours["link_downs"] == int(theirs["Link_Down"])


def test_retransmissions(here):
    ours = snapshot(f"--demo={CABLES}", "-i", 0.1, "--fabric", "--tables", "fabric_phy",
                    "--filter", "retransmissions>0")
    [row] = ours["fabric_phy"]
    theirs = mstreg(here, row["node"], "PPCNT",
                    f"local_port={2 * row['port'] - 1},lp_msb=0,pnat=0,swid=0,grp=0x22,prio_tc=0,port_type=0,"
                    "plane_ind=0,grp_profile=0,lp_gl=0")
    assert (row["peer_node"], row["peer_port"]) == ("leaf-03", 35)
    assert row["retransmissions"] == theirs["plr_xmit_retry_codes_low"]


def test_switch_vitals(here):
    [ours] = [row for row in tables(CABLES)["switch_vitals"] if row["node"] == "spine-02"]
    sensor = mstreg(here, "spine-02", "MTMP", "sensor_index=0,slot_index=0,asic_index=0,ig=0,i=0")
    assert [8 * ours[f"temperature{part}_celsius"] for part in ("", "_peak", "_high")] == [
        sensor["temperature"], sensor["max_temperature"], sensor["temperature_threshold_hi"]]
    fans = mstreg(here, "spine-02", "MFCR")
    assert ours["fans"] == fans["tacho_active"].bit_count() + fans["tacho_active_msb"].bit_count()
    assert 1 << int(ours["failed_fans"]) == mstreg(here, "spine-02", "FORE")["fan_under_limit"]
    assert ours["slowest_fan_rpm"] == mstreg(here, "spine-02", "MFSM", f"tacho={ours['failed_fans']}")["rpm"]
    names = mstreg(here, "spine-02", "MSGI")
    for key in ("serial", "part"):
        words = (value.to_bytes(4, "big") for name, value in names.items() if name.startswith(f"{key}_number"))
        assert ours[key] == b"".join(words).rstrip(b"\0").decode()
