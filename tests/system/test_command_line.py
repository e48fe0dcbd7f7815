"""Options, JSON and output files, on the demo and on folders that the tests make."""
import json
import os
import re
import subprocess

import pytest
from harness import ENV, RDMATOP, ROOT, run, snapshot

CONTRACT = {
    "sources": "name status reason poll_seconds age_seconds",
    "devices": "name driver guid firmware",
    "resources": "device kind curr max max_source",
    "ports": "device port state link_layer lid mtu width speed rate_bps tx_bytes rx_bytes tx_bps rx_bps xmit_wait "
             "xmit_wait_per_s stall_ratio xmit_discards symbol_errors link_downed saturated reset",
    "counters": "device port name value per_s",
    "qps": "device port qpn type state mtu mtu_source port_mtu remote_qpn pid comm",
    "processes": "pid comm user job qps mrs mr_bytes memlock_limit_bytes",
    "sms": "subnet lid guid name priority state act_count",
    "fabric_nodes": "subnet guid name type lid",
    "fabric_ports": "subnet guid node port peer_guid peer_node peer_port stale width speed rate_bps tx_bps stall_ratio",
    "findings": "kind severity message advice device node port pid",
}


def test_the_documented_names_are_there_and_no_secret_is():
    text = run("--demo=odd=1", "--json", "--fabric").stdout
    document = json.loads(text)
    assert document["schema"] == 1 and document["simulated"] is True and document["host"] == "gpu-017"
    for table, keys in CONTRACT.items():
        assert set(keys.split()) <= set(document[table][0]), table
    assert "=cmd()" in {process["comm"] for process in document["processes"]}
    assert any(len(node["name"]) == 64 for node in document["fabric_nodes"])
    assert not re.search("5ec2e7|s3cr3t|--token|\x1b", text)


def test_count_interval_and_tables():
    first, second = map(json.loads, run("--demo", "--json", "-i", 0, "-n", 2, "--tables", "ports").stdout.splitlines())
    assert set(first) == {"schema", "time", "host", "simulated", "ports"}
    assert {port["tx_bps"] for port in first["ports"]} == {None}
    assert all(port["tx_bps"] is not None for port in second["ports"])
    assert all(port["tx_bps"] > 0 for port in snapshot("--demo", "-i", 0.1, "--tables", "ports")["ports"])


def test_filter_sort_limit_and_devices():
    def values(table, key, *options):
        return [row[key] for row in snapshot("--demo=freeze=9", "-i", 0, "--tables", table, *options)[table]]

    assert values("qps", "state", "--filter", "state=ERR and comm~gmx") == ["ERR"] * 5
    sent = values("ports", "tx_bytes")
    assert values("ports", "tx_bytes", "--sort", "tx_bytes", "--limit", 3) == sorted(sent, reverse=True)[:3]
    assert values("ports", "tx_bytes", "--sort", "+tx_bytes") == sorted(sent)
    assert values("devices", "name", "-d", "mlx5_[1-3]", "-d", "mlx5_7", "-x", "*2") == ["mlx5_1", "mlx5_3", "mlx5_7"]


def test_a_host_without_rdma_exports_empty_tables_and_says_why(tmp_path):
    document = snapshot("--sysfs", tmp_path, "-i", 0)
    assert document["simulated"] is False and document["devices"] == document["qps"] == document["ports"] == []
    assert "--demo" in document["sources"][0]["reason"]
    assert "--demo" in run("--sysfs", tmp_path, "-i", 0).stdout


def test_a_table_that_is_denied_is_absent_and_explained():
    done = run("--demo=user=plain", "--json", "--tables", "sms")
    assert "sms" not in json.loads(done.stdout) and "umad" in done.stderr


def test_counters_beyond_63_bits_read_back(tmp_path):
    counters = tmp_path / "class/infiniband/mlx5_0/ports/1/hw_counters"
    counters.mkdir(parents=True)
    for name, value in (("big", 2**63 + 4096), ("full", 2**64 - 1), ("exact", 2**63 - 1)):
        (counters / name).write_text(f"{value}\n")
    rows = {row["name"]: row for row in snapshot("--sysfs", tmp_path, "-i", 0)["counters"]}
    assert isinstance(rows["big"]["value"], float) and rows["big"]["value"] == 2**63 + 4096
    assert rows["exact"]["value"] == 2**63 - 1
    assert "value" in rows["full"]["saturated"] and not rows["big"]["saturated"]


@pytest.mark.parametrize("options", [
    "--nonesuch", "-Z", "frobnicate", "--demo huge", "-i", "-i -1", "-i soon", "-i 5m", "-n -1", "--limit 0",
    "--json=1", "--tables nonesuch", "--tables fabric_ports", "--sort nonesuch", "--filter state=",
    "--filter colour=red", "--tables qps --filter qpn>many", "--demo=nonesuch", "--sysfs /proc/nonexistent",
    "--node-name-map /proc/nonexistent", "-P 0",
])
def test_a_bad_option_gets_one_line(options):
    done = run(*options.split(), status=2)
    assert re.fullmatch("rdmatop: .+\n", done.stderr) and not done.stdout


@pytest.mark.parametrize("path", ["/proc/nonexistent/out.json", "/dev/full", "/"])
def test_an_unwritable_output_gets_one_line(path):
    assert re.fullmatch(f"rdmatop: cannot write {path}: .+\n",
                        run("--demo", "--json", "-i", 0, "-o", path, status=1).stderr)


def test_help_that_cannot_be_written_is_an_error(here):
    assert here.sh("rdmatop --help 2>&1 >/dev/full; echo $?") == "rdmatop: cannot write to standard output\n1\n"


def test_a_file_appears_whole_or_not_at_all(here):
    here.sh("echo old >kept.json; chmod 600 kept.json")
    for name in ("kept.json", "new.json"):
        assert here.attempt(f"ulimit -f 100; rdmatop --demo --json -i 0 -o {name}").returncode == 1
    assert [(file.name, file.read_text()) for file in here.folder.iterdir()] == [("kept.json", "old\n")]
    here.attempt("ulimit -f 100; rdmatop --demo --json -i 0 -n 0 --tables ports -o kept.json")
    assert len([json.loads(line) for line in (here.folder / "kept.json").read_text().splitlines()]) > 2
    assert (here.folder / "kept.json").stat().st_mode & 0o777 == 0o600


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make a link that another user owns")
@pytest.mark.parametrize("command", ["--json -i 0 -o", "--prometheus -i 0 -o", "record -n 1", "check -i 0 --state"])
def test_a_planted_link_does_not_redirect_roots_output(here, command):
    here.sh("mkdir -m 1777 shared; mkdir private; echo mine >private/file; ln -s ../private/file shared/out; "
            "ln -s ../private shared/folder; chown -h 65534 shared/*")
    for path in ("shared/out", "shared/folder/new"):
        assert here.attempt(f"rdmatop --demo {command} {path}").returncode != 0
    assert here.sh("ls private; cat private/file") == "file\nmine\n"


def test_a_closed_pipe_ends_an_endless_export():
    process = subprocess.Popen([RDMATOP, "--demo", "--json", "-n", "0", "-i", "0"], stdout=subprocess.PIPE, env=ENV)
    assert json.loads(process.stdout.readline())["ports"]
    process.stdout.close()
    assert process.wait(10) != 0


@pytest.mark.parametrize("line, complaint", [("leaf 0x1", "must start with a GUID"), ("0x1g a", "with a GUID")])
def test_a_bad_name_map_names_its_line(tmp_path, line, complaint):
    (tmp_path / "map").write_text(f"# names\n{line}\n")
    assert re.search(f"map:2: .*{complaint}", run("--node-name-map", tmp_path / "map", status=2).stderr)


def test_a_name_map_on_the_command_line_replaces_that_of_the_configuration(tmp_path):
    options = ("--demo", "-i", 0, "--fabric", "--tables", "fabric_nodes", "--sort", "+guid", "--limit", 1)
    guid = snapshot(*options)["fabric_nodes"][0]["guid"]
    for name in ("old", "new"):
        (tmp_path / name).write_text(f'{guid} "{name}"\n')
    (tmp_path / "ini").write_text(f"node-name-map = {tmp_path}/old\n")
    renamed = snapshot(*options, "--config", tmp_path / "ini", "--node-name-map", tmp_path / "new")
    assert renamed["fabric_nodes"][0]["name"] == "new"


def test_the_output_never_replaces_an_input(tmp_path):
    saved, alias = tmp_path / "saved", tmp_path / "alias"
    run("--demo=is3", "--json", "-i", 0, "-o", saved)
    alias.symlink_to(saved)
    before = saved.read_bytes()
    for *words, status in (("replay", alias, "--csv", "ports", 2), ("check", saved, 3), ("diff", alias, alias, 2),
                           ("check", "--demo", "--expect", saved, 3)):
        assert "would replace" in run(*words, "-o", saved, status=status).stderr
    for *words, status in (("report", "-", 2), ("replay", "-", "--json", 2), ("check", "-", 3), ("diff", "-", "-", 2)):
        with open(saved) as redirected:
            assert "would replace" in run(*words, "-o", saved, status=status, stdin=redirected).stderr
    assert saved.read_bytes() == before


def test_the_output_replaces_no_rotated_file_or_host_file(tmp_path):
    for name in ("h.rec", "h.rec.1"):
        run("record", tmp_path / name, "--demo=is3", "-n", 1, "-i", 0.02)
    (tmp_path / "hosts").write_text("a\n")
    for words in (("report", "h.rec", "--from=-1h", "-o", "h.rec.1"),
                  ("--hosts", "@hosts", "--ssh", "false", "--json", "-o", "hosts")):
        assert "would replace" in run(*words, status=2, cwd=tmp_path).stderr


def test_an_option_that_would_do_nothing_is_refused():
    assert "one --filter" in run("--demo", "--filter", "a", "--filter", "b", status=2).stderr
    assert "not paced" in run("replay", ROOT / "tests/data/version1.rec", "--json", "--speed", 2, status=2).stderr


def test_help_is_short_and_each_command_has_its_own():
    overview = run("--help").stdout
    assert len(overview.splitlines()) <= 50 and "Examples:" in overview
    commands = re.findall(r"^  ([a-z]+) ", overview.split("Common options:")[0], re.M)
    assert {"check", "route", "record"} <= set(commands)
    for command in commands:
        text = run(command, "--help").stdout
        assert text.startswith(f"Usage: rdmatop {command} ") and f"\n  rdmatop {command}" in text
    assert "--expect-ports N" in run("check", "--help").stdout and "--expect-ports" not in run("diff", "-h").stdout


@pytest.mark.parametrize("demo", ["ndr", "vfs", "roce", "ndr,user=plain"])
def test_piped_output_is_a_summary(demo):
    summary = run(f"--demo={demo}").stdout
    assert len(summary.splitlines()) < 80
    assert all(f"\n{table}" in summary for table in ("findings", "ports", "jobs"))
    assert ("more; --tables ports lists them all" in summary) == (demo == "vfs")
    assert ("denied" in summary) == ("plain" in demo)


def test_a_filter_alone_still_searches_every_table():
    assert "\nqps\n" in run("--demo", "-i", "0", "--filter", "gmx_mpi").stdout
