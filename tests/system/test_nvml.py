"""The NVML helper, against a stand-in library. Nothing here has run on a GPU."""
import ctypes
import importlib.util
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from captures import Capture
from gpu_machines import switched
from harness import BUILD, ENV, ROOT, eventually, run

HEADER = ROOT / "src/backend/io/nvml_abi.h"
TABLES = "gpus,gpu_activity,gpu_links,gpu_processes,sources"
STRUCTS = {"nvml_field_value": ("nvmlFieldValue_st", "c_nvmlFieldValue_t"),
           "nvml_pci_info": ("nvmlPciInfo_st", "nvmlPciInfo_t"),
           "nvml_process_info": ("nvmlProcessInfo_st", "c_nvmlProcessInfo_v3_t"),
           "nvml_utilization": ("nvmlUtilization_st", "c_nvmlUtilization_t")}


def debian_bindings():
    """Constants and structs from the Rust that bindgen made of nvml.h. It is older than NVLink 5."""
    text = next(Path("/usr/share/cargo/registry").glob("nvml-wrapper-sys-*/src/bindings.rs")).read_text()
    types = {"c_ulonglong": ctypes.c_uint64, "c_longlong": ctypes.c_int64, "nvmlValue_t": ctypes.c_uint64}

    def member(kind):
        array = re.match(r"\[raw::c_char; (\d+)", kind)
        return ctypes.c_char * int(array[1]) if array else types.get(kind.removeprefix("raw::"), ctypes.c_uint32)

    def struct(name):
        members = re.findall(r"pub (\w+): (.*),", re.search(rf"pub struct {name} {{(.*?)}}", text, re.S)[1])
        return type(name, (ctypes.Structure,), {"_fields_": [(key, member(kind)) for key, kind in members]})

    constants = {name: int(value) for name, value in re.findall(r"const \w*?(NVML_\w+):\s+\w+ =\s+(\d+);", text)}
    return constants, {ours: struct(names[0]) for ours, names in STRUCTS.items()}


def nvidia_bindings():
    spec = importlib.util.spec_from_file_location("pynvml", os.environ["RDMATOP_PYNVML"])
    module = sys.modules["pynvml"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return vars(module), {ours: getattr(module, names[1]) for ours, names in STRUCTS.items()}


@pytest.mark.parametrize("bindings", [debian_bindings] + [nvidia_bindings] * ("RDMATOP_PYNVML" in os.environ))
def test_the_layouts_and_constants_are_nvidias(bindings):
    constants, structs = bindings()
    ours = re.findall(r"(NVML_\w+) = \d+", HEADER.read_text())
    newer = [name for name in ours if name not in constants]
    assert all(bindings is debian_bindings and re.search("_COUNT_|SIGNED_(INT|SHORT)", name) for name in newer), newer
    claims = [f"{name} == {constants[name]}" for name in ours if name in constants]
    for name, theirs in structs.items():
        claims.append(f"sizeof(struct {name}) == {ctypes.sizeof(theirs)}")
        for member, _ in theirs._fields_:
            snake = re.sub("[A-Z]", lambda letter: "_" + letter[0].lower(), member)
            claims.append(f"__builtin_offsetof(struct {name}, {snake}) == {getattr(theirs, member).offset}")
    subprocess.run(["cc", "-fsyntax-only", "-include", HEADER, "-xc", "-"], text=True, check=True,
                   input="".join(f'_Static_assert({claim}, "{claim}");\n' for claim in claims))


class StandIn:
    def __init__(self, folder, behaviour=""):
        self.line, self.log = switched(folder, 2).write(), folder / "log"
        self.log.write_text("")
        self.env = {**ENV, "LD_LIBRARY_PATH": str(BUILD / "tests/oracle"), "NVML_STAND_IN": behaviour,
                    "NVML_STAND_IN_LOG": str(self.log)}

    def run(self, *options):
        return run(*options, *self.line, env=self.env)

    def read(self, *options):
        tables = json.loads(self.run("--json", "-i", 0.05, "--tables", TABLES, *options).stdout)
        return tables, next(row["reason"] for row in tables["sources"] if row["name"] == "gpu_activity")

    def calls(self):
        return [line.split() for line in self.log.read_text().splitlines()]


@pytest.mark.parametrize("behaviour", ["hopper", "r535", "blackwell"])
def test_links_load_and_processes(tmp_path, behaviour):
    nvml = StandIn(tmp_path, behaviour)
    tables, reason = nvml.read()
    assert reason is None
    assert [(row["state"], row["peer"], row["rate_bps"], row["rx_bytes"], row["errors"], row["recoveries"])
            for row in tables["gpu_links"][:4]] == \
        [("up", "NVSwitch", 200e9, 5120, 10, 2), ("up", "0000:33:00.0", 200e9, 5120, 11, 2),
         ("up", None, 200e9, 5120, 12, 2), ("down", None, None, 5120, 13, 2)]
    first = tables["gpu_activity"][0]
    assert (first["busy_ratio"], first["links"], first["links_up"], first["errors"]) == (0.73, 4, 3, 46)
    assert first["tx_bps"] > 0 and first["rx_bps"] == 0
    assert [row["pid"] for row in tables["gpu_processes"]] == [700, 701, 702] * 2
    # Each reading has a process of its own, which detaches from the GPUs.
    calls = nvml.calls()
    assert [name for name, _ in calls] == ["init", "shutdown"] * 2 and len({pid for _, pid in calls}) == 2


def test_a_capture_holds_nvmls_answers(tmp_path):
    StandIn(tmp_path, "hopper").run("capture", tmp_path / "gpus.cap", "--gpu-activity", "-i", 0.05)
    assert Capture(tmp_path / "gpus.cap").assert_round_trip()["gpu_activity"][0]["tx_bps"] > 0


def test_a_gpu_under_mig_has_no_load(tmp_path):
    assert StandIn(tmp_path, "mig").read()[0]["gpu_activity"][0]["busy_ratio"] is None


@pytest.mark.parametrize("behaviour, read, words", [
    ("crash", 1, "GPU 1: NVML crashed"), ("no-driver", 0, "GPU 0 and 1 more: NVML did not start: Driver Not")])
def test_failures_are_named(tmp_path, behaviour, read, words):
    tables, reason = StandIn(tmp_path, behaviour).read()
    assert len(tables["gpu_activity"]) == read and len(tables["gpus"]) == 2 and words in reason


def test_a_hung_driver_holds_up_only_the_helper(tmp_path):
    nvml = StandIn(tmp_path, "hang")
    tables, reason = nvml.read("--timeout", 6)
    assert "NVML does not answer" in reason and len(tables["gpus"]) == 2
    (_, pid), = nvml.calls()
    eventually(lambda: not Path(f"/proc/{pid}/exe").exists(), what="the helper to end")


def test_only_a_request_loads_nvml(tmp_path):
    nvml = StandIn(tmp_path)
    for line in ["check"], ["--json"], ["--prometheus"], ["record", tmp_path / "host.rec", "-n", 2]:
        nvml.run(*line, "-i", 0.05)
    assert nvml.calls() == []
    assert "rdmatop_gpu_link_tx_bytes_total{" in nvml.run("--prometheus", "-i", 0.05, "--gpu-activity").stdout
