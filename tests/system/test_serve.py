"""serve, with Debian's Prometheus as the judge, and the files in contrib."""
import gzip
import http.client
import json
import os
import re
import socket
import subprocess
import time
import urllib.error
import urllib.parse
import urllib.request
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from harness import ENV, RDMATOP, ROOT, eventually, run, snapshot

CONTRIB = ROOT / "contrib"
FROZEN = "--demo=ndr,freeze=5,odd=1"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def get(address, path="/metrics", **options):
    with DIRECT.open(urllib.request.Request(f"http://{address}{path}", **options), timeout=5) as reply:
        return reply.read().decode()


@contextmanager
def server_and_address(*options):
    """The address is on loopback."""
    with subprocess.Popen([RDMATOP, "serve", "--listen", "0", *options], env=ENV, stderr=subprocess.PIPE,
                          text=True) as server:
        try:
            announcement = next(line for line in server.stderr if "serving" in line)
            yield server, re.fullmatch(r"rdmatop: serving http://(127\.0\.0\.1:\d+)/metrics\n", announcement)[1]
        finally:
            server.terminate()
    assert server.returncode == 0


@contextmanager
def serving(*options):
    with server_and_address(*options) as (_, address):
        yield address


def health(address, path="/health"):
    try:
        return 200, get(address, path)
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def without_ages(page):
    return re.sub(r"^rdmatop_(source_age|sm_last_answer)_seconds.*\n", "", page, flags=re.M)


def write_port(root):
    port = root / "class/infiniband/mlx5_0/ports/1"
    (port / "counters").mkdir(parents=True)
    for name, text in (("state", "4: ACTIVE"), ("link_layer", "InfiniBand"), ("counters/port_xmit_data", "1000")):
        (port / name).write_text(text + "\n")
    return port


@pytest.fixture(scope="module")
def address():
    with serving(FROZEN, "-i", "0.2") as where:
        eventually(lambda: all(name in get(where) for name in (
            "rdmatop_finding_info", "rdmatop_sm_state", "stall_ratio", "rdmatop_job_estimated_tx")), 60)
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
        assert found or "> 0" in expression, expression
    # No port of this host is saturated; the unit tests have one that is.
    rules = (CONTRIB / "prometheus/rdmatop.rules.yml").read_text().replace("rdmatop_port_saturated", "")
    # test_metrics.py tests the alerts that need --fabric.
    for name in set(re.findall(r"rdmatop_\w+", text + rules)) - {"rdmatop_fabric_port_info"}:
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
    port = write_port(tmp_path)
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


def test_gzip_is_sent_to_those_who_accept_it():
    with serving(FROZEN, "--fabric", "-i", "3600") as where:
        eventually(lambda: health(where)[0] == 200)
        connection = http.client.HTTPConnection(where, timeout=10)

        def fetch(method, accepted):
            connection.request(method, "/metrics", headers={"Accept-Encoding": accepted})
            reply = connection.getresponse()
            assert reply.headers["Vary"] == "Accept-Encoding"
            return reply.headers["Content-Encoding"], reply.read()

        def both_forms_agree():
            (coding, packed), (_, plain) = fetch("GET", "gzip"), fetch("GET", "identity")
            assert coding == "gzip" and len(packed) < len(plain) / 5
            return without_ages(gzip.decompress(packed).decode()) == without_ages(plain.decode())

        eventually(both_forms_agree)
        for accepted, coding in (("br, GZIP;q=0.5", "gzip"), ("*", "gzip"), ("gzip; q=0.0, *", None), ("br", None)):
            assert fetch("HEAD", accepted) == (coding, b"")
        connection.request("HEAD", "/metrics", headers={"Accept-Encoding": "gzip"})
        assert connection.getresponse().will_close, "the last chunk would be read as the next reply"
        for version in ("--http1.0", "--http1.1"):
            page = subprocess.check_output(["curl", "-sSf", "--noproxy", "*", "--compressed", version,
                                            f"http://{where}/metrics"], text=True)
            assert "rdmatop_fabric_port_info{" in page and "rdmatop_source_up{" in page


def test_ages_go_on_while_the_page_is_shared():
    def age():
        return float(re.search(r'^rdmatop_source_age_seconds{name="ports"} (.*)', get(where), re.M)[1])

    with serving(FROZEN, "-i", "3600") as where:
        eventually(lambda: health(where)[0] == 200)
        first = age()
        eventually(lambda: age() > first + 1)


def start_slow_scrape(address):
    connection = http.client.HTTPConnection(address, timeout=30)
    connection.request("GET", "/metrics")
    return connection.getresponse()


@pytest.mark.parametrize("interval, most_pages", [("3600", 1.5), ("0.2", 4.5)])
def test_slow_scrapers_share_a_few_pages(interval, most_pages):
    def resident_bytes():
        return int(Path(f"/proc/{server.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    with server_and_address("--demo=huge,hosts=1400,qps=10", "--fabric", "--tables", "default,fabric_ports",
                            "-i", interval) as (server, where):
        eventually(lambda: health(where)[0] == 200, 60)
        size, before, replies = len(get(where)), resident_bytes(), []
        for _ in range(7):
            replies.append(start_slow_scrape(where))
            time.sleep(0.55)
        assert size > 20e6 and resident_bytes() - before < most_pages * size
        assert b"rdmatop_source_up{" in replies[-1].read()
        if interval == "0.2":
            with pytest.raises((http.client.IncompleteRead, ConnectionError)):
                replies[0].read()


def test_the_health_path_passes_what_was_not_asked_for():
    with serving("--demo=user=plain") as where:
        eventually(lambda: health(where) == (200, "ok\n"))
        assert health(where, "/healthz") == health(where, "/-/healthy") == (200, "ok\n")


@pytest.mark.parametrize("options, reason", [("--demo=user=plain --fabric", "fabric: .*umad"),
                                             ("--demo=user=plain --tables sms", "sms: .*umad"),
                                             ("--demo -d mlx_0", "ports: --device"), ("--sysfs {}", "ports: .*RDMA")])
def test_the_health_path_says_what_cannot_be_seen(options, reason, tmp_path):
    with serving(*options.format(tmp_path).split()) as where:
        eventually(lambda: re.search(reason, health(where)[1]), what=lambda: health(where))
        assert health(where)[0] == 503


def test_a_read_that_hangs_takes_its_series_off_the_page_and_fails_the_health_path(tmp_path):
    port = write_port(tmp_path)
    with serving("--sysfs", tmp_path, "-i", "0.1") as where:
        eventually(lambda: "rdmatop_port_tx_bytes_total{" in get(where) and health(where)[0] == 200)
        os.mkfifo(tmp_path / "hangs")
        (tmp_path / "hangs").rename(port / "state")
        eventually(lambda: "rdmatop_port_tx_bytes_total{" not in get(where) and health(where)[0] == 503)
