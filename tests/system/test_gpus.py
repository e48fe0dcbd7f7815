"""GPUs from sysfs: the tree against lstopo, distances, and each fault of GPUDirect beside its healthy look-alikes."""
import json
import shutil
import struct
import subprocess
from xml.etree import ElementTree

import pytest
from gpu_machines import (DIRECT_TRANSLATED, ISOLATING, VERSION, GpuMachine, Part, bridge, data_direct, gpu, nested,
                          switched)
from harness import ENV, RDMATOP, Terminal, run, snapshot

SHAPES = switched, nested, data_direct


def distances(tables):
    return [[row["distance"] for row in tables["affinity"] if row["gpu"] == each["pci_address"]]
            for each in tables["gpus"]]


def findings(machine):
    return [(row["kind"], row["severity"]) for row in machine.tables()["findings"]
            if row["kind"].startswith(("gpu", "pcie"))]


def lstopo_parents(root):
    """The bridge above each PCI function, which hwloc takes from bus numbers in the configuration space."""
    xml = subprocess.run(["lstopo-no-graphics", "--whole-io", "--of", "xml"], capture_output=True, text=True,
                         env={**ENV, "HWLOC_FSROOT": str(root.parent), "HWLOC_COMPONENTS": "linux,stop"},
                         check=True).stdout
    return {child.get("pci_busid"): above.get("pci_busid") or "pci" + above.get("bridge_pci").replace("[", "")[:7]
            for above in ElementTree.fromstring(xml).iter("object") for child in above if child.get("pci_busid")}


@pytest.mark.parametrize("shape", SHAPES)
def test_healthy_trees_nest_as_in_lstopo_and_raise_nothing(tmp_path, shape):
    machine = shape(tmp_path)
    machine.files |= {"devices/system/cpu/online": "0", "devices/system/cpu/cpu0/topology/thread_siblings": "1",
                      "devices/system/cpu/cpu0/topology/core_siblings": "1"}
    tables = machine.tables()
    ours = {row["pci_address"]: row["parent"] for row in tables["pcie_tree"] if row["role"] != "host_bridge"}
    theirs = lstopo_parents(machine.root)
    assert ours == {address: theirs[address] for address in ours}
    assert {part.address for part in machine.gpus + machine.cards} <= set(ours)
    assert [(row["pci_address"], row["model"], row["gpudirect"]) for row in tables["gpus"]] == \
        [(part.address, "NVIDIA H100", "ready") for part in machine.gpus]
    assert findings(machine) == []


@pytest.mark.parametrize("has_devices", [False, True])
def test_a_capture_without_drivers_has_no_missing_adapters(tmp_path, has_devices):
    machine = switched(tmp_path, 2)
    for part in machine.parts():
        part.driver = None
    line = machine.write()
    for card in machine.cards:
        next((machine.root / card.path).glob("infiniband/*/device")).unlink()
        if not has_devices:
            shutil.rmtree(machine.root / card.path / "infiniband")
    if not has_devices:
        shutil.rmtree(machine.root / "class/infiniband")
    line = "--json", "-i", 0, "--tables", "gpus,findings", *line
    tables = json.loads(run(*line).stdout)
    assert len(tables["gpus"]) == 2 and tables["findings"] == []
    (machine.root / "bus/pci/drivers").mkdir()
    assert {row["kind"] for row in json.loads(run(*line).stdout)["findings"]} == \
        (set() if has_devices else {"device_missing"})


def test_distances(tmp_path):
    assert distances(switched(tmp_path).tables())[1:3] == [["NODE", "PIX", "SYS", "SYS"], ["SYS", "SYS", "PIX", "NODE"]]
    assert distances(nested(tmp_path).tables()) == [["PIX", "PIX", "PHB"], ["PXB", "PXB", "PHB"]]
    assert distances(data_direct(tmp_path).tables()) == [["PXB", "NODE"], ["NODE", "PXB"]]


def test_without_numa_nodes_the_distance_between_host_bridges_is_not_guessed(tmp_path):
    machine = switched(tmp_path, 2)
    for part in machine.parts():
        part.numa = -1
    tables = machine.tables()
    assert distances(tables) == [["PIX", None], [None, "PIX"]] and tables["gpus"][0]["numa_node"] is None
    machine.files["devices/system/node/node0/cpumap"] = "ff"
    assert distances(machine.tables()) == [["PIX", "NODE"], ["NODE", "PIX"]]


@pytest.mark.parametrize("ports", [None, (0x1b36, 0x000c)])
def test_a_flat_guest_is_unknown_and_not_far(tmp_path, ports):
    above = [ports and bridge(f"0000:00:0{n}.0", ids=ports, acs=ISOLATING) for n in (1, 2)]
    machine = GpuMachine(tmp_path, [gpu("0000:01:00.0" if ports else "0000:00:1c.0", above[0])],
                         [Part("0000:02:00.0" if ports else "0000:00:1b.0", above[1])])
    tables = machine.tables()
    assert distances(tables) == [[None]] and tables["gpus"][0]["obstacle"] == "topology_hidden"
    machine.check(status=0)


def test_a_vmd_domain_is_not_a_switch(tmp_path):
    root = "pci0000:00/0000:00:0e.0/pci10000:e0"
    machine = GpuMachine(tmp_path, [gpu("10000:e1:00.0", bridge("10000:e0:02.0", root=root))],
                         [Part("10000:e2:00.0", bridge("10000:e0:03.0", root=root))])
    assert distances(machine.tables()) == [["PHB"]]


@pytest.mark.parametrize("end, acs", [("cards", 0x04), ("cards", ISOLATING), ("gpus", 0x08)])
def test_a_redirect_between_adapter_and_gpu_is_named(tmp_path, end, acs):
    machine = switched(tmp_path, 2)
    port = getattr(machine, end)[1].above
    port.acs = acs
    text = machine.check(status=1).stdout
    assert f"gpudirect_blocked: ACS on {port.address} sends GPUDirect traffic between mlx5_1 and GPU 1" in text
    assert f"setpci -s {port.address} ECAP_ACS+0x6.w={acs & ~0xc:04x}" in text
    machine.is_root = False
    assert "ACS between GPUs and adapters could not be read" in machine.check(status=0).stdout
    assert {row["name"]: row["status"] for row in machine.tables()["sources"]}["gpudirect"] == "denied"


def test_acs_on_the_bridges_of_an_aws_guest_is_no_fault(tmp_path):
    machine = switched(tmp_path, 1)
    port = machine.cards[0].above
    port.acs, port.ids = ISOLATING, (0x1d0f, 0x0200)
    assert findings(machine) == []


def test_acs_is_right_with_ats_in_a_guest_and_for_a_guest(tmp_path):
    machine = switched(tmp_path, 1)
    card = machine.cards[0]
    card.above.acs = machine.gpus[0].above.acs = ISOLATING
    card.ats = True
    assert machine.tables()["gpus"][0]["obstacle"] == "ats_redirected"
    assert findings(machine) == [("gpudirect_blocked", "warning")]
    card.above.acs |= DIRECT_TRANSLATED
    assert findings(machine) == []
    card.ats = False
    assert findings(machine) == [("gpudirect_blocked", "warning")]
    machine.gpus[0].driver = "vfio-pci"
    assert findings(machine) == []
    machine.gpus[0].driver, machine.files["class/dmi/id/sys_vendor"] = "nvidia", "QEMU"
    assert findings(machine) == []


@pytest.mark.parametrize("port, needed", [("0009:02:00.0", 0x19), ("0009:02:01.0", 0x15), ("0009:00:00.0", 0x1c)])
def test_data_direct_needs_its_own_acs(tmp_path, port, needed):
    machine = data_direct(tmp_path)
    next(part for part in machine.parts() if part.address == port).acs = ISOLATING
    text = machine.check(status=1).stdout
    assert f"Data Direct to GPU 1 is blocked by ACS on {port}" in text and f"needs {needed:#06x}" in text


def test_data_direct_without_root(tmp_path):
    machine = data_direct(tmp_path)
    machine.is_root = False
    for part in machine.parts():
        part.files.pop("vpd", None)
    assert distances(machine.tables()) == [[None, None], [None, None]] and findings(machine) == []
    machine.others[0].group = 9
    assert "Data Direct to GPU 0 is blocked by its IOMMU group" in machine.check(status=1).stdout


@pytest.mark.parametrize("module, release, blocked", [("", "6.8.0", True), ("Open ", "6.8.0", False),
                                                      ("Open ", "5.4.0", True), ("Open ", "4.18.0-553.el8", False)])
def test_no_peermem_is_a_fault_only_without_dma_buf(tmp_path, module, release, blocked):
    machine = switched(tmp_path, 2)
    machine.files = {"../proc/driver/nvidia/version": VERSION.format(module), "../proc/sys/kernel/osrelease": release}
    assert findings(machine) == [("gpudirect_blocked", "warning")] * blocked


def test_settings_are_only_notes(tmp_path):
    machine = switched(tmp_path, 2)
    machine.cards[0].device_control, machine.cards[1].group = 0x2000, 7
    machine.files["kernel/iommu_groups/7/type"] = "DMA-FQ"
    text = machine.check(status=0).stdout
    assert all(words in text for words in ("iommu=pt", "MaxReadReq is below 4096", "relaxed ordering is off"))


def test_an_idle_gpu_is_slow_but_only_a_narrow_one_is_degraded(tmp_path):
    machine = switched(tmp_path, 2)
    machine.gpus[0].link = 2, 16
    machine.gpus[0].files |= {"aer_dev_correctable": "RxErr 5\nTOTAL_ERR_COR 7", "aer_dev_fatal": "TOTAL_ERR_FATAL 1",
                              "aer_dev_nonfatal": "TOTAL_ERR_NONFATAL 2"}
    tables = machine.tables()
    row = next(row for row in tables["pcie_tree"] if row["name"] == "GPU 0")
    assert (row["link"], row["correctable_errors"], row["uncorrectable_errors"]) == ("power_saving", 7, 3)
    assert tables["affinity"][0]["pcie_bps"] == pytest.approx(32e9 * 16 * 128 / 130, 1e-4) and findings(machine) == []
    machine.gpus[1].link = 32, 8
    assert "PCIe trained low for GPU 1" in machine.check(status=1).stdout


def opened(tmp_path, *line):
    subprocess.run(["strace", "-f", "-qq", "-e", "trace=openat,execve", "-o", tmp_path / "trace", RDMATOP,
                    "--json", "-i0", *line], env={**ENV, "ASAN_OPTIONS": "detect_leaks=0"},
                   capture_output=True, check=True)
    return (tmp_path / "trace").read_text()


def test_a_suspended_gpu_is_not_woken(tmp_path):
    machine = switched(tmp_path, 1)
    machine.gpus[0].files["power/runtime_status"] = "suspended"
    trace, folder = opened(tmp_path, "--gpu-activity", *machine.write()), machine.gpus[0].address
    assert f"{folder}/vendor" in trace and "rdmatop-nvml" not in trace
    assert not any(f"{folder}/{name}" in trace for name in ("config", "current_link", "max_link", "vpd"))


def test_a_host_without_gpus_reads_nothing_but_the_classes(tmp_path):
    machine = switched(tmp_path, 2)
    machine.gpus = []
    trace = opened(tmp_path, "--gpu-activity", *machine.write())
    assert "/class\"" in trace
    assert not any(word in trace for word in (".0/config", "aer_dev", "runtime_status", "/nvidia/", "rdmatop-nvml"))
    assert machine.tables()["pcie_tree"] == []


@pytest.mark.parametrize("minor, reads_at", [(4, 104), (5, 176), (6, 128), (7, 136), (8, 136), (9, None)])
def test_amd_from_sysfs(tmp_path, minor, reads_at):
    machine = switched(tmp_path, 1)
    part, metrics = machine.gpus[0], bytearray(1024)
    part.ids, part.kind, part.driver = (0x1002, 0x74a1), 0x120000, "amdgpu"
    struct.pack_into("<HBB8xH", metrics, 0, len(metrics), 1, minor, 87)
    struct.pack_into("<16Q8H", metrics, reads_at or 136, 2**64 - 1, *range(1, 8), 2**64 - 1, *range(11, 18),
                     0xffff, 0, *[1] * 6)
    part.files |= {"gpu_metrics": bytes(metrics), "gpu_busy_percent": 50}
    machine.files |= {"class/kfd/kfd/topology/nodes/2/gpu_id": 4242, "class/kfd/kfd/proc/77/vram_4242": 4096,
                      "class/kfd/kfd/topology/nodes/2/properties": f"location_id {part.bus << 8}\ndomain 0",
                      "class/kfd/kfd/proc/78/vram_4242": 0}
    tables = machine.tables("gpus,gpu_activity,gpu_links,gpu_processes")
    activity = tables["gpu_activity"][0]
    assert tables["gpus"][0]["model"] == "AMD MI300X" and [row["pid"] for row in tables["gpu_processes"]] == [77]
    assert (activity["busy_ratio"], activity["rx_bytes"], activity["tx_bytes"], activity["links_up"]) == \
        ((0.87, 28 * 1024, 98 * 1024, 6 if minor >= 7 else None) if reads_at else (0.5, None, None, None))


def test_the_demos(tmp_path):
    found = snapshot("--demo=gpus", "-i", 0.05, "--gpu-activity")["findings"]
    assert [(row["kind"], row["device"], row["pid"]) for row in found] == \
        [("gpudirect_blocked", "mlx5_2", None), ("pcie_slow", "mlx5_5", None), ("gpu_far_adapter", "mlx5_7", 23877)]
    run("check", "--demo=gpus", "-i", 0.05, "--gpu-activity", "--ignore", "gpudirect_blocked,pcie_slow")
    healthy = snapshot("--demo=ndr", "-i", 0.05, "--gpu-activity")
    assert [row["gpudirect"] for row in healthy["gpus"]] == ["ready"] * 8
    assert not [row for row in healthy["findings"] if row["kind"].startswith("gpu")]
    run("record", tmp_path / "gpus.rec", "--demo=gpus", "-i", 0.05, "--gpu-activity", "-n", 3)
    assert "ACS on 0000:4e:00.0" in run("check", tmp_path / "gpus.rec", status=1).stdout
    last = json.loads(run("replay", tmp_path / "gpus.rec", "--json").stdout.splitlines()[-1])
    assert len(last["gpu_links"]) == 8 * 18 and len(last["affinity"]) == 64


def test_the_page(here):
    with Terminal(here, "rdmatop --demo=gpus", (132, 43)) as terminal:
        terminal.expect(r"DEVICE +GPU", r"mlx5_2 +2! ")
        terminal.press("g")
        terminal.expect(r"2 +NVIDIA H100 +mlx5_2 +PIX +blocked", r"18/18", r"mlx5_2 .*0000:4e:00.0 +! blocks")
        terminal.press("t")
        terminal.expect(r"mlx5_2 +NODE +NODE +PIX ! +NODE +SYS")
    with Terminal(here, "rdmatop --demo=roce", (132, 43)) as terminal:
        terminal.expect("mlx5_0", absent="GPU")
