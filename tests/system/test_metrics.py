"""What the default Prometheus page costs on a large fabric or with many virtual functions, and how to get the rest."""
import json
import re
import subprocess
from collections import Counter

from harness import ROOT, eventually, run, snapshot
from machines import azure_guest, bluefield

SMALL_FABRIC = "--demo=ndr,hosts=16,qps=40,freeze=5", "--fabric"


def parse(page):
    """Each series as its name without the prefix, and its labels."""
    return [(name, dict(re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels)))
            for name, labels in re.findall(r"^rdmatop_(\w+)(.*)$", page, re.M)]


def series(*options):
    return parse(run(*options, "--prometheus", "-i", 0.05).stdout)


def names(rows, **wanted):
    return {name for name, labels in rows if wanted.items() <= labels.items()}


def test_a_fabric_port_costs_at_most_ten_series():
    rows = series("--demo=ndr,qps=40", "--fabric")
    by_port = Counter((labels["guid"], labels["port"]) for name, labels in rows
                      if name.startswith(("fabric_", "congestion_")) and "port" in labels)
    assert len(by_port) == 4096 and max(by_port.values()) <= 10 and len(rows) <= 10 * len(by_port)
    assert {"fabric_port_xmit_wait_total", "fabric_port_errors_total", "fabric_phy_raw_ber"} <= names(rows)


def test_a_virtual_function_costs_five_series():
    rows = series("--demo=vfs")
    functions = {labels["device"] for name, labels in rows if name == "port_info" and labels["counted"] == "no"}
    by_device = Counter(labels.get("device", labels.get("name")) for name, labels in rows if "finding" not in name)
    assert len(functions) == 296 and {by_device[device] for device in functions} == {5}
    assert {"port_errors_total", "driver_events_total", "resource_ratio"} <= names(rows, device="mlx5_0")


def test_only_ports_that_are_not_counted_lose_series(tmp_path):
    switchdev = series(*bluefield(tmp_path / "a").write())
    assert "driver_events_total" in names(switchdev, device="mlx5_0", port="1")
    assert names(switchdev, device="mlx5_0", port="2") == {"port_info", "port_state"}
    assert "port_errors_total" in names(series(*azure_guest(tmp_path / "b").write()), device="mlx5_ib0")


def test_a_named_table_is_whole_and_default_keeps_the_rest():
    usual, named, both = (names(series(*SMALL_FABRIC, *tables)) for tables in (
        (), ("--tables", "fabric_ports"), ("--tables", "default,fabric_ports")))
    assert {"fabric_port_symbol_errors_total", "fabric_port_state", "fabric_port_stale"} <= named - usual
    assert {"port_tx_bytes_total", "fabric_phy_raw_ber"} <= both - named and named <= both
    assert "fabric_phy_temperature_celsius" not in both
    assert "port_errors_total" in names(series("--demo=vfs", "--tables", "default,ports"), device="mlx5_9")
    assert {"ports", "mrs"} <= set(snapshot("--demo=is3,qps=12", "-i", 0, "--tables", "default,mrs"))
    assert "one table" in run("--demo", "--csv", "ports", "--tables", "default", status=2).stderr


def test_identifiers_are_labels_in_every_table():
    page = run(*SMALL_FABRIC, "--prometheus", "-i", 0.05, "--tables", "*").stdout
    checked = subprocess.run(["promtool", "check", "metrics"], input=page, capture_output=True, text=True)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")
    rows = parse(page)
    assert [name for name in names(rows) if re.search(r"(_[lpt]?id|_index|_port|qpn|_numa_node)$", name)] == []
    ports = snapshot(*SMALL_FABRIC, "-i", 0, "--tables", "fabric_ports")["fabric_ports"]
    keys = "guid", "port", "lid", "peer_port"
    assert {tuple(labels[key] for key in keys) for name, labels in rows if name == "fabric_port_info"} == {
        tuple(str(port[key]) for key in keys) for port in ports}


def test_a_bound_on_a_bit_error_rate_is_not_shown_without_its_flag(tmp_path):
    document = snapshot(*SMALL_FABRIC, "-i", 0, "--tables", "fabric_phy")
    bound, measured = document["fabric_phy"] = document["fabric_phy"][:2]
    bound["raw_ber_is_bound"] = True
    (tmp_path / "saved.json").write_text(json.dumps(document))
    rows = parse(run("replay", tmp_path / "saved.json", "--prometheus").stdout)
    assert [(labels["guid"], labels["port"]) for name, labels in rows if name == "fabric_phy_raw_ber"] == [
        (measured["guid"], str(measured["port"]))]


def test_the_alerts_name_the_cables_between_switches_of_a_real_subnet(fabric):
    """The default page of the fabric lab is the input of the supplied rules."""
    def page_with(*wanted):
        page = metrics.read_text() if metrics.exists() else ""
        return all(re.search(pattern, page, re.M) for pattern in wanted) and page

    metrics = fabric.folder / "page"
    with subprocess.Popen(["mad-tap", "rdmatop", "--fabric", "--prometheus", "-n", "0", "-i", "0.3", "-o", metrics],
                          env=fabric.env, stderr=subprocess.DEVNULL) as exporter:
        try:
            eventually(lambda: page_with('^rdmatop_fabric_port_errors_total.*"leaf1",port="5"',
                                         '^rdmatop_fabric_port_errors_total.*"leaf1",port="2"'), 120)
            for port in 2, 5:  # to a host, and to a spine
                fabric.console(f'PerformanceSet "leaf1"[{port}] PortCounters.SymbolErrorCounter=500')
            errors = [f'kind="link_errors",node="leaf1",port="{port}"' for port in (2, 5)]
            eventually(lambda: page_with(*errors), 120)
            fabric.console('Unlink "leaf2"[6]')
            page = eventually(lambda: page_with(*errors, 'severity="warning",kind="link_down"',
                                                '^rdmatop_fabric_port_state.*"leaf2",port="6",state="DOWN"',
                                                '^rdmatop_fabric_port_info.*"leaf1",port="5"'), 120)
        finally:
            exporter.terminate()
    inputs = [{"series": line.rpartition(" ")[0], "values": "1x10"} for line in page.splitlines()
              if line.startswith(("rdmatop_finding_info", "rdmatop_fabric_port_info"))]
    query = 'count by (alertname, node, port) (ALERTS{alertname=~"RdmaSwitchLink.*",alertstate="firing"})'
    down, = (labels for name, labels in parse(page) if name == "finding_info" and labels["kind"] == "link_down")
    assert ("leaf2", "6") in ((down["node"], down["port"]), (down["peer_node"], down["peer_port"]))
    firing = [("RdmaSwitchLinkDown", down["node"], down["port"]), ("RdmaSwitchLinkFaulty", "leaf1", 5)]
    (fabric.folder / "test.yml").write_text(json.dumps({
        "rule_files": [str(ROOT / "contrib/prometheus/rdmatop.rules.yml")],
        "tests": [{"interval": "1m", "input_series": inputs, "promql_expr_test": [{
            "expr": query, "eval_time": "5m",
            "exp_samples": [{"labels": '{alertname="%s",node="%s",port="%s"}' % alert, "value": 1}
                            for alert in firing]}]}]}))
    fabric.sh("promtool test rules test.yml")
