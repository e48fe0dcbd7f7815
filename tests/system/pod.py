"""Turns a pod's specification into a bundle for runc, as a kubelet and its container runtime would."""
import json
import re
from pathlib import Path

from harness import RDMATOP

SECCOMP_PROFILE = Path("/usr/share/containers/seccomp.json")  # the default of CRI-O and Podman
MASKED = "/proc/acpi /proc/kcore /proc/keys /proc/timer_list /proc/scsi /sys/firmware".split()
READ_ONLY = "/proc/bus /proc/fs /proc/irq /proc/sys /proc/sysrq-trigger".split()


def seccomp_without_capabilities():
    profile = json.loads(SECCOMP_PROFILE.read_text())
    rules = [rule for rule in profile["syscalls"] if not rule["includes"].get("caps")
             and "amd64" in rule["includes"].get("arches", ["amd64"])]
    return {**profile, "syscalls": rules}


def bind(source, target, mode="ro"):
    return {"type": "bind", "source": str(source), "destination": target, "options": ["rbind", mode]}


def write_bundle(folder, pod, address, cgroup):
    """The image is this machine's libraries and the built program. The device cgroup allows only runc's defaults."""
    container, = pod["containers"]
    security = container["securityContext"]
    assert not security.get("privileged") and security["capabilities"] == {"drop": ["ALL"]}
    assert security["seccompProfile"] == {"type": "RuntimeDefault"}
    env = {each["name"]: {"status.podIP": address}[each["valueFrom"]["fieldRef"]["fieldPath"]]
           for each in container["env"]}
    words = [re.sub(r"\$\((\w+)\)", lambda name: env[name[1]], word)
             for word in container["command"] + container["args"]]
    volumes = {volume["name"]: volume["hostPath"]["path"] for volume in pod["volumes"]}
    mounts = [{"type": "proc", "source": "proc", "destination": "/proc"},
              {"type": "tmpfs", "source": "tmpfs", "destination": "/dev"},
              {"type": "sysfs", "source": "sysfs", "destination": "/sys", "options": ["ro"]},
              {"type": "cgroup", "source": "cgroup", "destination": "/sys/fs/cgroup", "options": ["ro"]},
              bind(RDMATOP, "/usr/bin/rdmatop"),
              *(bind(path, path) for path in ("/lib", "/lib64", "/usr/lib", "/etc/libibverbs.d")),
              *(bind(volumes[each["name"]], each["mountPath"], "ro" if each.get("readOnly") else "rw")
                for each in container["volumeMounts"])]
    shared = {"network": pod.get("hostNetwork"), "uts": pod.get("hostNetwork"), "pid": pod.get("hostPID"),
              "ipc": pod.get("hostIPC"), "mount": False, "cgroup": False}
    mebibytes, = re.fullmatch(r"(\d+)Mi", container["resources"]["limits"]["memory"]).groups()
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps({
        "ociVersion": "1.0.2",
        "root": {"path": "/run/image", "readonly": security["readOnlyRootFilesystem"]},
        "process": {"args": words, "cwd": "/", "env": [f"{name}={value}" for name, value in env.items()],
                    "user": {"uid": security["runAsUser"], "gid": security["runAsGroup"]}, "capabilities": {},
                    "noNewPrivileges": not security["allowPrivilegeEscalation"]},
        "mounts": mounts,
        "linux": {"namespaces": [{"type": kind} for kind, is_shared in shared.items() if not is_shared],
                  "cgroupsPath": cgroup, "maskedPaths": MASKED, "readonlyPaths": READ_ONLY,
                  "seccomp": seccomp_without_capabilities(),
                  "resources": {"devices": [{"allow": False, "access": "rwm"}],
                                "memory": {"limit": int(mebibytes) << 20}}}}))
