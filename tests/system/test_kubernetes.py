"""The files in contrib/kubernetes. tests/kubernetes-api also gives the DaemonSet to a real API server."""
import json
import re
import shlex

import pytest
import yaml
from harness import ROOT, eventually
from kubernetes.client import models
from pod import write_bundle

FOLDER = ROOT / "contrib/kubernetes"
NAMESPACE, DAEMON_SET = yaml.safe_load_all((FOLDER / "daemonset.yaml").read_text())
POD = DAEMON_SET["spec"]["template"]["spec"]
CONTAINER, = POD["containers"]
PORTS = {port["name"]: port["containerPort"] for port in CONTAINER["ports"]}
ADDRESS, USER_POD = "192.0.2.1", "3f2a9c1e-7b4d-4e8a-9c55-0d1e2f3a4b5c"


def validate(value, kind):
    """The official client's models are generated from the OpenAPI document. They refuse a missing required field."""
    if item := re.fullmatch(r"list\[(.*)]", kind):
        return [validate(each, item[1]) for each in validate(value, "list")]
    if item := re.fullmatch(r"dict\(str, (.*)\)", kind):
        return {key: validate(each, item[1]) for key, each in value.items()}
    if not kind.startswith("V1"):
        assert kind in (type(value).__name__, "object"), value
        return value
    model = getattr(models, kind)
    members = {key: member for member, key in model.attribute_map.items()}
    return model(**{members[key]: validate(each, model.openapi_types[members[key]]) for key, each in value.items()})


def test_the_manifest_fits_the_published_schema():
    validate(NAMESPACE, "V1Namespace")
    validate(DAEMON_SET, "V1DaemonSet")
    for wrong in {"hostPid": True}, {"hostPID": "yes"}, {"containers": [{}]}:
        with pytest.raises((KeyError, AssertionError, ValueError)):
            validate({**POD, **wrong}, "V1PodSpec")


def test_the_pod_monitor_scrapes_the_pods_as_the_job_that_the_alerts_name():
    monitor = yaml.safe_load((FOLDER / "podmonitor.yaml").read_text())
    labels, spec = DAEMON_SET["spec"]["template"]["metadata"]["labels"], monitor["spec"]
    assert monitor["metadata"]["namespace"] == DAEMON_SET["metadata"]["namespace"] == NAMESPACE["metadata"]["name"]
    assert validate(spec["selector"], "V1LabelSelector").match_labels.items() <= labels.items()
    assert [endpoint["port"] for endpoint in spec["podMetricsEndpoints"]] == list(PORTS)
    assert f'up{{job="{labels[spec["jobLabel"]]}"}}' in (ROOT / "contrib/prometheus/rdmatop.rules.yml").read_text()


class Pod:
    def __init__(self, kernel, name, spec):
        self.kernel, self.name = kernel, name
        write_bundle(kernel.folder / name, spec, ADDRESS, f"/kubepods/pod00000000-0000-4000-8000-000000000000/{name}")
        kernel.sh(f"runc run --detach --bundle {kernel.folder / name} {name} </dev/null &>{name}.log || "
                  f"! cat {name}.log")

    def get(self, path, port="metrics"):
        return self.kernel.attempt(f"curl -sf --noproxy '*' http://{ADDRESS}:{PORTS[port]}{path}").stdout

    def page_with(self, pattern):
        return eventually(lambda: re.search(pattern, page := self.get("/metrics"), re.M) and page, 300,
                          lambda: f"{pattern} in {self.get('/metrics')}{self.kernel.sh(f'cat {self.name}.log')}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kernel.sh(f"runc delete --force {self.name}")


def check_the_daemon_set(kernel):
    with Pod(kernel, "as-supplied", POD) as pod:
        page = pod.page_with(f'^rdmatop_job_info{{job_id="pod:{USER_POD}".*pod="training/worker-0"')
        assert f'\nrdmatop_job_qps{{job_id="pod:{USER_POD}"}} 30\n' in page
        assert f'\nrdmatop_job_qps_err{{job_id="pod:{USER_POD}"}} 6\n' in page
        for metric in "port_tx_packets_total", "port_tx_bytes_total", "driver_events_total":
            pod.page_with(f'^rdmatop_{metric}{{device="rxe_va"')
        eventually(lambda: pod.get(**CONTAINER["readinessProbe"]["httpGet"]) == "ok\n", 300)
        kernel.sh(f": </dev/tcp/{ADDRESS}/{PORTS[CONTAINER['livenessProbe']['tcpSocket']['port']]}")
        status = kernel.sh(f"cat /proc/{kernel.json(f'runc state {pod.name}')['pid']}/status")
        assert re.search(r"^Uid:\t59879.*^CapPrm:\t0+$.*^NoNewPrivs:\t1.*^Seccomp:\t2", status, re.M | re.S)


def check_that_each_shared_namespace_is_needed(kernel):
    with Pod(kernel, "own-pids", {**POD, "hostPID": False}) as pod:
        assert USER_POD not in pod.page_with(r"^rdmatop_job_qps \d")
    write_bundle(kernel.folder / "own-network", {**POD, "hostNetwork": False, "containers": [
        {**CONTAINER, "args": ["--json", "-i", "0", "--tables", "ports"]}]}, ADDRESS, "/kubepods/own-network")
    ports = kernel.json(f"runc run --bundle {kernel.folder}/own-network own-network")["ports"]
    assert ports and [port["tx_bytes"] for port in ports] == [None] * len(ports)


def check_the_plugin_of_the_problem_detector(kernel):
    config = json.loads((FOLDER / "node-problem-detector.json").read_text())
    rule, = config["rules"]
    assert rule["condition"] in [condition["type"] for condition in config["conditions"]]
    command = shlex.join([rule["path"].replace("/usr/share/rdmatop", str(ROOT)), *rule["args"]])

    def answer():
        """A busy machine may time out."""
        return eventually(lambda: (done := kernel.attempt(command)).returncode != 2 and done, 300)

    healthy = answer()
    assert healthy.returncode == 0 and healthy.stdout.startswith("OK: 3 ports active")
    kernel.sh("ip link set vb down")  # rxe_va loses its carrier
    eventually(lambda: "DOWN" in kernel.sh("rdma link show rxe_va/1"), 300)
    broken = answer()
    assert broken.returncode == 1 and re.fullmatch(r"CRITICAL: .*rxe_va/1.*\n", broken.stdout)
    assert kernel.attempt(f"RDMATOP=false {command}").returncode == 2


def test_on_a_real_kernel_under_runc(start_kernel):
    """A user's pod holds 30 QPs, of which 6 are in ERR."""
    kernel = start_kernel("6.12")
    kernel.sh(f"""rxe-pair; mkdir -p /run/image /var/log/pods/training_worker-0_{USER_POD}; cd /sys/fs/cgroup
                  mkdir -p kubepods/pod{USER_POD}/main; echo $$ >kubepods/pod{USER_POD}/main/cgroup.procs
                  qp-load -b -d rxe0 30 >/dev/null""")
    check_the_daemon_set(kernel)
    check_that_each_shared_namespace_is_needed(kernel)
    check_the_plugin_of_the_problem_detector(kernel)
