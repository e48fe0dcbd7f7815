"""serve, with Debian's Prometheus as the judge, and the files in contrib."""
import json
import re
import socket
import subprocess
import urllib.error
import urllib.parse
import urllib.request
from contextlib import ExitStack, contextmanager

import pytest
from harness import ENV, RDMATOP, ROOT, eventually, run, snapshot

CONTRIB = ROOT / "contrib"
FROZEN = "--demo=ndr,freeze=5,odd=1"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def get(address, path="/metrics", **options):
    with DIRECT.open(urllib.request.Request(f"http://{address}{path}", **options), timeout=5) as reply:
        return reply.read().decode()


@contextmanager
def serving(*options):
    """Gives the address, which is on loopback."""
    with subprocess.Popen([RDMATOP, "serve", "--listen", "0", *options], env=ENV, stderr=subprocess.PIPE,
                          text=True) as server:
        try:
            yield re.fullmatch(r"rdmatop: serving http://(127\.0\.0\.1:\d+)/metrics\n", server.stderr.readline())[1]
        finally:
            server.terminate()
    assert server.returncode == 0


@pytest.fixture(scope="module")
def address():
    with serving(FROZEN, "-i", "0.2") as where:
        eventually(lambda: all(name in get(where)
                               for name in ("rdmatop_finding_info", "rdmatop_sm_state", "stall_ratio")))
        yield where


@pytest.fixture(scope="module")
def query(address, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prometheus")
    (folder / "config").write_text(json.dumps({"scrape_configs": [
        {"job_name": "rdmatop", "scrape_interval": "200ms", "static_configs": [{"targets": [address]}]}]}))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        own = f"127.0.0.1:{probe.getsockname()[1]}"

    def ask(expression):
        try:
            reply = get(own, "/api/v1/query?" + urllib.parse.urlencode({"query": expression}))
            return json.loads(reply)["data"]["result"]
        except urllib.error.URLError as error:
            assert getattr(error, "code", 503) == 503, f"{expression}: {error}"

    with subprocess.Popen(["prometheus", f"--config.file={folder}/config", f"--storage.tsdb.path={folder}/data",
                           f"--web.listen-address={own}"], stderr=subprocess.DEVNULL) as server:
        try:
            eventually(lambda: ask("count_over_time(rdmatop_build_info[1m]) > 2"), 60)
            yield ask
        finally:
            server.kill()


def test_prometheus_answers_with_the_values_of_the_json_export(query):
    document = snapshot(FROZEN, "-i", "0")
    sent = {row["metric"]["device"]: float(row["value"][1]) for row in query("rdmatop_port_tx_bytes_total")}
    assert sent == {port["device"]: float(port["tx_bytes"]) for port in document["ports"]} and len(sent) == 8
    assert int(query('sum(rdmatop_resource_used{kind="qp"})')[0]["value"][1]) == len(document["qps"])


def test_every_query_of_the_dashboard_runs_and_names_metrics_that_exist(query):
    text = (CONTRIB / "grafana/rdmatop.json").read_text()
    expressions = [target["expr"] for panel in json.loads(text)["panels"] for target in panel["targets"]]
    assert len(expressions) > 10
    for expression in expressions:
        found = query(expression.replace("$instance", ".*").replace("$__rate_interval", "1m"))
        assert found or expression.endswith("> 0"), expression
    # No port of this host is saturated; the unit tests have one that is.
    rules = (CONTRIB / "prometheus/rdmatop.rules.yml").read_text().replace("rdmatop_port_saturated", "")
    for name in set(re.findall(r"rdmatop_\w+", text + rules)):
        assert query(name), name


def test_promtool_accepts_the_metrics_and_every_alert_passes_its_test(address):
    subprocess.run(["promtool", "check", "metrics"], input=get(address), text=True, check=True)
    subprocess.run(["promtool", "test", "rules", "rdmatop.rules.test.yml"], cwd=CONTRIB / "prometheus", check=True)
    assert re.findall(r"alert: (\w+)", (CONTRIB / "prometheus/rdmatop.rules.yml").read_text()) == re.findall(
        r"alertname: (\w+)", (CONTRIB / "prometheus/rdmatop.rules.test.yml").read_text())


def test_slow_and_malformed_clients_stall_nobody(address):
    host, port = address.split(":")
    whole = b"GET /metrics HTTP/1.1\r\nHost: x\r\n\r\n"
    with ExitStack() as clients:
        for request in [b"", b"GET /metr", whole * 100, b"\0\xff\r\n\r\n", b"GET /" + b"a" * 30000,
                        b"GET /metrics HTTP/1.1\r\nContent-Length: 999\r\n\r\n"] * 20:
            client = clients.enter_context(socket.socket())
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
            client.connect((host, int(port)))
            client.sendall(request)
        assert "rdmatop_port_tx_bytes_total" in get(address)
    for path, options, code in (("/other", {}, 404), ("/metrics", {"method": "DELETE"}, 405)):
        with pytest.raises(urllib.error.HTTPError, match=str(code)):
            get(address, path, **options)


def test_scrapes_read_no_device(tmp_path):
    port = tmp_path / "class/infiniband/mlx5_0/ports/1"
    (port / "counters").mkdir(parents=True)
    for name, text in (("state", "4: ACTIVE"), ("link_layer", "InfiniBand"), ("counters/port_xmit_data", "1000")):
        (port / name).write_text(text + "\n")
    line = 'rdmatop_port_tx_bytes_total{device="mlx5_0",port="1"} 4000\n'
    with serving("--sysfs", tmp_path, "-i", "3600") as where:
        eventually(lambda: line in get(where))
        (port / "counters/port_xmit_data").write_text("2000\n")
        assert all(line in get(where) for _ in range(50))


def test_addresses_that_cannot_be_used(address):
    assert "Address already in use" in run("serve", "--demo", "--listen", address, status=2).stderr
    for wrong in ("localhost", ":9879", "127.0.0.1:65536", "::1:9879"):
        assert "is not ADDRESS:PORT" in run("serve", "--demo", "--listen", wrong, status=2).stderr


@pytest.mark.parametrize("unit", ["rdmatop-serve.service", "rdmatop-record.service"])
def test_systemd_finds_the_units_sound_and_confined(unit, tmp_path):
    text = (CONTRIB / "systemd" / unit).read_text()
    (tmp_path / unit).write_text(text.replace("ExecStart=rdmatop", f"ExecStart={RDMATOP}"))
    checked = subprocess.run(["systemd-analyze", "verify", "--man=no", tmp_path / unit], capture_output=True, text=True)
    assert (checked.returncode, checked.stderr) == (0, "")
    subprocess.run(["systemd-analyze", "security", "--offline=true", "--threshold=25", tmp_path / unit], check=True,
                   stdout=subprocess.DEVNULL)


def test_a_filter_leaves_the_health_of_the_sources():
    with serving(FROZEN, "--filter", "mlx5_1") as where:
        page = eventually(lambda: 'device="mlx5_1"' in (text := get(where)) and text)
    assert "rdmatop_source_up{" in page and 'rdmatop_port_tx_bytes_total{device="mlx5_2"' not in page
