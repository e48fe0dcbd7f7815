"""Debian's own tools read the simulator through a preload, and must print what rdmatop shows."""
import re

import pytest
from harness import BUILD, snapshot
from oracles import cables_of, ibnetdiscover_cables, labelled_values, saquery_managers


def tool(here, spec, command):
    return here.sh(f"RDMATOP_SIM={spec} LD_PRELOAD={BUILD}/tests/oracle/libumad-preload.so {command}")


def tables(spec, names):
    return snapshot(f"--demo={spec}", "-i", 0, "--fabric", "--tables", names)


@pytest.mark.parametrize("spec, options", [("ndr", ""), ("is3", ""), ("xdr", "-C smi1")])
def test_ibnetdiscover(here, spec, options):
    speeds = spec != "xdr"  # Debian 12's does not know XDR
    theirs = ibnetdiscover_cables(tool(here, spec, f"ibnetdiscover {options}"), speeds)
    assert cables_of(tables(spec, "fabric_ports"), speeds) == theirs


def test_saquery(here):
    ours = {(sm["lid"], sm["guid"], sm["priority"], sm["state"]) for sm in tables("ndr,sms=32", "sms")["sms"]}
    assert len(ours) == 32 and ours == saquery_managers(tool(here, "ndr,sms=32", "saquery SMIR"))


def test_perfquery(here):
    spec, names = "ndr,freeze=30", {"xmit_wait": "PortXmitWait", "xmit_discards": "PortXmitDiscards",
                                    "symbol_errors": "SymbolErrorCounter", "rx_packets": "PortRcvPkts"}
    rows = tables(spec, "fabric_ports")["fabric_ports"]
    for largest in names:
        row = max(rows, key=lambda row: row[largest])
        theirs = labelled_values(tool(here, spec, f"perfquery -x {row['lid']} {row['port']}"))
        assert row[largest] > 0
        assert {key: row[key] for key in names} == {key: int(theirs[name]) for key, name in names.items()}
        assert (row["tx_bytes"], row["rx_bytes"]) == (4 * int(theirs["PortXmitData"]), 4 * int(theirs["PortRcvData"]))


@pytest.mark.parametrize("model", ["InfiniScale 3", "SwitchX", "ConnectX-3"])
def test_vendstat_general_info(here, model):
    spec = "is3,freeze=9"
    document = tables(spec, "fabric_nodes,node_details")
    ours = next(node for node in document["node_details"] if node["model"] == model)
    lid = next(node["lid"] for node in document["fabric_nodes"] if node["guid"] == ours["guid"])
    theirs = dict(re.findall(r"^(\w+):\s+(.*)$", tool(here, spec, f"vendstat -N {lid}"), re.M))
    month, day, year = theirs["fw_date"].split("/")
    assert ours["firmware"].split(".") == [str(int(part)) for part in theirs["fw_version"].split(".")]
    assert ours["firmware_date"] == f"{year}-{month}-{day}"
    assert ours["psid"] == theirs["fw_psid"].strip("'")
    assert [ours["device_id"], ours["uptime_seconds"]] == [int(theirs[key], 16) for key in ("hw_dev_id", "hw_uptime")]


def test_vendstat_is3_wait(here):
    spec = "is3,freeze=9"
    rows = [row for row in tables(spec, "fabric_ports")["fabric_ports"] if row["node"] == "leaf-01"]
    theirs = [int(value, 16)
              for value in re.findall(r"^Port \d+: PortXmitWait (\w+)", tool(here, spec, "vendstat -w 97"), re.M)]
    # vendstat prints the slots in order, under wrong port numbers, and leaves out zeros.
    assert theirs and theirs == [row["xmit_wait"] for row in sorted(rows, key=lambda row: row["wait_slot"])
                                 if row["xmit_wait"]]


def test_opapmaquery(here):
    spec = "opa,freeze=9"
    document = snapshot(f"--demo={spec}", "-i", 0, "--tables", "ports,vls")
    lanes = [lane for lane in document["vls"] if lane["vl"] in (0, 1, 15)]
    text = tool(here, spec, "opapmaquery -o getportstatus -w 0x8003")
    for key, label in (("xmit_wait", "Xmit Wait"), ("xmit_discards", "Xmit Discards")):
        theirs = [int(value) for value in re.findall(rf"{label}\s+(\d+)", text)]
        assert theirs == [row[key] for row in document["ports"] + lanes]
    assert lanes[0]["xmit_wait"] > lanes[1]["xmit_wait"] > 0
