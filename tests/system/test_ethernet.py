"""Modules, FEC, DCB and LLDP on a real kernel, with ethtool, dcb and lldpd as the oracles, and RoCE in the demo."""
import math
import random
import re
import struct
import subprocess

import pytest
from captures import capture_in
from conftest import on_recent_kernel
from harness import LAB, Terminal, eventually, run, snapshot
from schemas import assert_valid

AS_USER = "setpriv --reuid 65534 --regid 65534 --clear-groups"
PHY = "rdmatop --json -i 0 --device rxe_nic --tables phy,phy_lanes,sources"
# With this, both programs behave as on a kernel from before ethtool's netlink.
NO_GENERIC_NETLINK = """#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>
int socket(int family, int type, int protocol)
{
    return family == 16 && protocol == 16 ? (errno = EPROTONOSUPPORT, -1) : syscall(SYS_socket, family, type, protocol);
}"""


@pytest.fixture
def nic(kernel):
    """The guest, with Soft-RoCE on the lab's interface nic0. The driver is built for Linux 6.12."""
    folder = subprocess.check_output([LAB / "build-module", "nic"], text=True).strip()
    module = kernel.folder / "lab_nic.ko"
    subprocess.run(["cp", f"{folder}/lab_nic.ko", module], check=True)
    kernel.sh(f"insmod {module}; ip link set nic0 up; rdma link add rxe_nic type rxe netdev nic0")
    yield kernel
    kernel.sh("rdma link delete rxe_nic; rmmod lab_nic")


def module_image(settings, texts):
    """Every word is random, so a value that is read from the wrong offset cannot be right by chance."""
    chance = random.Random(settings[0])
    image = bytearray(b"".join(struct.pack(">H", chance.randrange(2000, 30000)) for _ in range(64 * 20)))
    image[128:256] = bytes(128) if settings[0] != 3 else image[128:256]
    for offset, value in settings.items():
        image[offset] = value
    for offset, (text, width) in texts.items():
        image[offset:offset + width] = text.ljust(width).encode()
    return image


def order_limits(image, start):
    for offset in range(start, start + 72, 8):
        image[offset:offset + 8] = struct.pack(">4H", *sorted(struct.unpack_from(">4H", image, offset))[::-1])
    return image


def names_at(vendor, part, serial, revision, revision_width=2):
    return {vendor: ("ACME Optics", 16), part: ("PART-0123456789X", 16), serial: ("SN42", 16),
            revision: ("B7", revision_width)}


# An image, the bytes in it that clear when read, and the number of lanes.
MODULES = {
    "SFF-8636": (order_limits(module_image({0: 0x11, 2: 0, 128: 0x11, 130: 0x0c, 186: 0x42, 187: 0x68, 220: 0x3c},
                                           names_at(148, 168, 196, 184)), 512), [*range(3, 22)], 4),
    "CMIS": (order_limits(module_image({0: 0x18, 1: 0x50, 2: 0, 85: 2, 128: 0x18, 203: 0x0c, 212: 6, 128 + 142: 0,
                                        128 + 151: 0x10, 128 + 159: 3, 128 + 160: 7},
                                       names_at(129, 148, 166, 164)), 384),
             [*range(8, 14), *range(0x11 * 128 + 134, 0x11 * 128 + 154)], 8),
    "SFP": (order_limits(module_image({0: 3, 1: 4, 2: 7, 8: 0, 60: 0x05, 61: 0x1e, 92: 0x68, 93: 0x80},
                                      names_at(20, 40, 68, 56, 4)), 256), [*range(256 + 112, 256 + 118)], 1),
}
# Our fields, ethtool's names for them, and how far its rounding may move them.
NUMBERS = {
    "temperature_celsius": ("Module temperature", 0.01), "supply_volts": ("Module voltage", 0.0001),
    "wavelength_nm": ("Laser wavelength", 0.51),
    **{f"{ours}_{side}_{unit}": (f"{theirs} {side} alarm threshold", 0.011) for side in ("high", "low")
       for ours, unit, theirs in [("temperature", "celsius", "Module temperature"),
                                  ("supply", "volts", "Module voltage"),
                                  ("rx_power", "dbm", "Laser rx power"), ("tx_power", "dbm", "Laser output power"),
                                  ("bias", "ma", "Laser bias current")]},
}
LANE_NUMBERS = {"rx_power_dbm": r"(?:Rcvr signal avg|Receiver signal average) optical power ?(?:\(Channel \d\))?",
                "tx_power_dbm": r"Transmit avg optical power \(Channel \d\)|Laser output power",
                "bias_ma": r"Laser tx bias current \(Channel \d\)|Laser bias current"}


def printed_numbers(text, label):
    """The value in dBm where a line has one, or else its first number."""
    values = re.findall(rf"^\s*(?:{label})\s*: (.*)", text, re.M)
    return [float((re.search(r"(\S+) dBm", value) or re.match(r"([-\d.]+)", value))[1]) for value in values]


@pytest.mark.parametrize("kind, by_ioctl", [("SFF-8636", False), ("CMIS", False), ("SFP", False), ("SFF-8636", True),
                                            ("SFP", True)])
@on_recent_kernel
def test_a_module_reads_as_in_ethtool_and_its_flags_are_left_alone(nic, kind, by_ioctl):
    image, flags, lane_count = MODULES[kind]
    name = f"{kind}-{by_ioctl}"
    (nic.folder / name).write_bytes(image)
    prefix = ""
    if by_ioctl:
        subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", nic.folder / f"{name}.so"], check=True, text=True,
                       input=NO_GENERIC_NETLINK)
        prefix = f"ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD={nic.folder}/{name}.so"
    document = nic.json(f"cat {nic.folder}/{name} >/proc/lab_nic; {prefix} {PHY}")
    was_read = nic.sh("tr '\\0\\1' ny </proc/lab_nic")
    text = nic.sh(f"{prefix} ethtool -m nic0")
    [row] = document["phy"]

    assert was_read[0] == "y" and {was_read[offset] for offset in flags} == {"n"}
    for field, label in {"vendor": "name", "part": "PN", "serial": "SN", "revision": "rev"}.items():
        assert row[field] == re.search(rf"Vendor {label}\s*: (.*)", text)[1].strip()
    for field, (label, tolerance) in NUMBERS.items():
        assert [row[field]] == pytest.approx(printed_numbers(text, label), abs=tolerance), field
    for field, label in LANE_NUMBERS.items():
        ours = [lane[field] for lane in document["phy_lanes"] if lane[field] is not None]
        assert len(ours) == lane_count and ours == pytest.approx(printed_numbers(text, label), abs=0.011), field
    assert row["rx_power_dbm"] == pytest.approx(min(printed_numbers(text, LANE_NUMBERS["rx_power_dbm"])), abs=0.011)
    assert_valid(document)


@on_recent_kernel
def test_fec_and_the_reason_for_a_link_down_need_no_privilege(nic):
    theirs = nic.json("ethtool --json -I --show-fec nic0")[0]
    assert capture_in(nic, "--device rxe_nic -n 1").assert_round_trip()["phy"]
    document = nic.json(f"{AS_USER} {PHY.replace('-i 0', '-i 0.2')}")
    [row] = document["phy"]
    bits = theirs["statistics"]["corrected_bits"]
    assert (row["fec"], theirs["active"]) == ("rs", ["RS"])
    assert row["raw_errors"] == bits["total"]
    assert [lane["raw_errors"] for lane in document["phy_lanes"]] == bits["lanes"]
    assert row["effective_errors"] == theirs["statistics"]["uncorrectable_blocks"]["total"]
    assert row["raw_ber_is_bound"] and math.isclose(row["raw_ber"], 3 / (103.125e9 * row["ber_seconds"]), rel_tol=1e-3)
    assert row["serial"] is None
    [note] = [source for source in document["sources"] if source["name"] == "modules"]
    assert note["status"] == "denied" and "CAP_NET_ADMIN" in note["reason"]

    assert "RS FEC is not locked" in nic.sh("ip link set nic0 carrier off; ethtool nic0")
    [row] = nic.json(f"{AS_USER} {PHY}")["phy"]
    assert (row["state"], row["down_reason"], row["raw_ber"]) == ("DOWN", "RS-FEC has no lock", None)


@on_recent_kernel
def test_the_verdict_follows_what_dcb_and_configfs_set(nic):
    def after(command):
        document = nic.json(f"{command}; rdmatop --json -i 0 --device rxe_nic --tables roce,findings")
        assert "roce_lossy" not in {finding["kind"] for finding in document["findings"]}
        return document["roce"][0]["summary"]

    assert after("true") == "DSCP 0 (assumed) > trust PCP > priority 0 (assumed) > PFC off > ECN unknown: lossy"
    assert after("dcb pfc set dev nic0 prio-pfc 4:on; dcb app add dev nic0 dscp-prio 40:4 41:4").endswith(
        "trust DSCP > priority 0 (assumed) > PFC off > ECN unknown: lossless only if a program sets DSCP 40-41")
    folder = "/sys/kernel/config/rdma_cm/rxe_nic"
    try:
        assert after(f"mount -t configfs none /sys/kernel/config; mkdir {folder};"
                     f"echo 162 >{folder}/ports/1/default_roce_tos") == (
            "DSCP 40 (rdma_cm default) > trust DSCP > priority 4 > PFC on > ECN unknown: lossless")
    finally:
        nic.sh(f"rmdir {folder}; umount /sys/kernel/config")


@on_recent_kernel
def test_lldpd_names_the_switch_port_and_cannot_hold_up_an_export(kernel):
    export = "rdmatop --json -i 0 --device rxe_lldp --tables lldp_neighbors,sources"
    kernel.sh("""ip netns add switch; ip link add uplink type veth peer swp7 netns switch
                 ip link set uplink up; ip -n switch link set swp7 up; rdma link add rxe_lldp type rxe netdev uplink""")
    try:
        assert kernel.json(export)["lldp_neighbors"] == []
        kernel.sh("""printf 'configure %s\\n' 'system hostname leaf-9' 'lldp portidsubtype ifname' \\
                         'lldp tx-interval 2' >switch.conf
                     ip netns exec switch lldpd -d -u /run/switch.socket -O switch.conf &>/dev/null &
                     setsid lldpd -d -r -I uplink &>/dev/null & echo $! >lldpd.pid""")
        expected = [("rxe_lldp", "uplink", "leaf-9", "swp7")]
        eventually(lambda: expected == [(row["device"], row["netdev"], row["switch_name"], row["switch_port"])
                                        for row in kernel.json(export)["lldp_neighbors"]], 200, "the switch's name")
        eventually(lambda: capture_in(kernel, "--device rxe_lldp -n 1").assert_round_trip()["lldp_neighbors"], 200)

        document = kernel.json(f"kill -STOP $(<lldpd.pid) $(pgrep -P $(<lldpd.pid)); {export}")
        assert document["lldp_neighbors"] == []
        assert [source["reason"] for source in document["sources"] if source["name"] == "lldp"] == [
            "switch ports are not named: lldpd did not answer in time"]
    finally:
        kernel.sh("rdma link delete rxe_lldp; ip link delete uplink; ip netns delete switch; rm -rf /run/lldpd*")


def test_check_fails_only_for_a_port_that_is_set_up_unlike_its_siblings():
    assert "RoCE on mlx5_1/1 is lossy" in run("check", "--demo=roce,calm=1,qos=one-lossy", "-i", 0.1, status=1).stdout
    for keys in "qos=all-lossy", "qos=unmarked", "storm=1":
        assert "roce_lossy" not in run("check", f"--demo=roce,calm=1,{keys}", "-i", 0.1).stdout


def test_hosts_are_compared_without_failing_the_one_that_differs():
    shell = "sh -c 'case $1 in n4) keys=,qos=all-lossy;; esac; eval \"exec $2 --demo=roce,calm=1$keys\"' --"
    text = run("check", "--hosts", "n[1-4]", "--ssh", shell, "-i", 0.1).stdout
    assert re.findall(r"(\S+) differs from most hosts in its (.*?):", text) == [("n4", "PFC priorities")]


def test_the_line_is_recorded_and_shown(here):
    run("record", here.folder / "roce.rec", "--demo=roce,qos=one-lossy", "-n", 2, "-i", 0.1)
    live = snapshot("--demo=roce,qos=one-lossy", "-i", 0.1)
    replayed = here.json("rdmatop replay roce.rec --json -n 1")
    assert [row["verdict"] for row in replayed["roce"]] == [row["verdict"] for row in live["roce"]]
    assert replayed["lldp_neighbors"] == live["lldp_neighbors"] != []
    with Terminal(here, "rdmatop --demo=roce,qos=one-lossy", size=(132, 43)) as terminal:
        terminal.expect("mlx5_1")
        terminal.press("2")
        terminal.expect("mlx5_1/1 eth1 +DSCP 26 .* PFC off > ECN on: lossy with ECN +leaf-02 swp17")
        terminal.press("Enter")
        terminal.expect("eth2 +DSCP .*: lossless +leaf-03 swp17")
