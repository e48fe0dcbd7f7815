"""What people type by mistake either works or gets a message with the right form. It is never an empty answer."""
import csv
import re
import shlex

import pytest
from harness import ROOT, Terminal, run, snapshot

DEMO = ("--demo=freeze=9", "-i", 0)
RECORDING = ROOT / "tests/data/version1.rec"


def rows(table, *options):
    done = run(*DEMO, "--csv", table, *options)
    return list(csv.DictReader(done.stdout.splitlines())), done.stderr


def names(*options):
    found, said = rows("devices", *options)
    assert not said
    return [row["name"] for row in found]


@pytest.mark.parametrize("line, advice", [
    ("chek", "'check'"), ("--check", "command 'check'"), ("help", "'--help'"), ("ports", "--tables ports"),
    ("—json", "'--json'"), ("--jsn", "'--json'"), ("-demo", "'--demo'"), ("--th x", "--theme --threshold"),
    ("--demo huge", "--demo=huge"), (f"{RECORDING}", "rdmatop replay"), ("-o --json", "needs a value"),
    ("-d mlx5_0 mlx5_1", "commas"), ("-d ''", "needs a name"), ("--filter state=ERR and gmx", "quotes"),
    ("--until 03:00", "for replay"), ("--csv port", "'ports'"), ("--tables 'ports, qp'", "'qps'"),
    ("--tables 'z*'", "no table matches"), ("--sort tx_bsp", "'tx_bps'"), ("--sort tx,rx", "one field"),
    ("--sort tx --sort rx", "one --sort"), ("--filter state=ERROR", "'ERR'"), ("--filter stat=ERR", "'state'"),
    ("--filter kind=qp_errors", "'qp_error'"), ("--csv processes --filter COMMAND~token", "secret"),
    ("--columns qps=qpn,stat", "'state'"), ("--columns qp=qpn", "'qps'"), ("--theme nrod", "'nord'"),
    ("--threshold stal=5%", "'stall'"), ("--ignore link_down,link_eror", "'link_errors'"),
])
def test_a_mistake_is_refused_with_the_right_form(line, advice):
    done = run("--demo", *shlex.split(line), status=2)
    assert re.fullmatch("rdmatop: .+\n", done.stderr) and advice in done.stderr and not done.stdout


@pytest.mark.parametrize("text, advice", [("exlude = a", "'exclude'"), ("stall = 5%", "[thresholds]"),
                                          ("qps = qpn", "[columns]"), ("[threshold]\nstall = 5%", "'thresholds'")])
def test_a_mistaken_setting_is_refused_with_the_right_form(tmp_path, text, advice):
    (tmp_path / "ini").write_text(text + "\n")
    assert advice in run(*DEMO, "--config", tmp_path / "ini", status=2).stderr


@pytest.mark.parametrize("table, text, advice", [
    ("qps", "comm=pyhton3", "'python3'"), ("qps", "pyhton3", "'python3'"), ("qps", "job=48213", "'slurm:48213'"),
    ("qps", "state is ERR", "state=VALUE"), ("qps", "mtu=4k", "'4ki'"), ("qps", "comm~gmx.*", "glob"),
    ("qps", "comm=g?x", "'comm~g?x'"), ("qps", "comm=ERR", "'state=ERR'"), ("ports", "stall_ratio>5", "'5%'"),
    ("ports", "link_layer=IB", "'InfiniBand'"),
])
def test_a_name_is_never_refused_but_a_near_one_is_offered(table, text, advice):
    found, said = rows(table, "--filter", text)
    assert not found and advice in said


@pytest.mark.parametrize("text", ["state=SQE", "comm=zookeeper", "comm=python3 state=ERR", "qpn=999999"])
def test_a_true_empty_answer_is_quiet(text):
    assert rows("qps", "--filter", text) == ([], "")


def test_a_word_needs_only_one_of_the_chosen_tables_to_know_it():
    document = snapshot(*DEMO, "--filter", "state=ERR,ACTIVE")
    assert {qp["state"] for qp in document["qps"]} == {"ERR"} and len(document["ports"]) == 8
    assert snapshot(*DEMO, "--filter", "state=ERR")["ports"] == []
    # KIND is a title in qps, and must not take rows from it while `kind` is a key elsewhere.
    assert snapshot(*DEMO, "--filter", "kind=qp_error")["qps"] == snapshot(*DEMO)["qps"]
    assert "'RC'" in run(*DEMO, "--json", "--filter", "type=RCC").stderr


def test_titles_lists_and_globs_work_in_options():
    assert names("-x", "mlx5_0,mlx5_1", "-x", "mlx5_[4-11]") == ["mlx5_2", "mlx5_3"]
    assert names("-d", "mlx5_[0,1], mlx5_7") == ["mlx5_0", "mlx5_1", "mlx5_7"]
    sent = [int(row["tx_bytes"]) for row in rows("Ports", "--sort", "TXTOTAL")[0]]
    assert sent == sorted(sent, reverse=True)
    assert set(snapshot(*DEMO, "--tables", "?qs,ports,")) - {"schema", "time", "host", "simulated"} == {"cqs", "ports"}


@pytest.mark.parametrize("option", ["--device", "--exclude"])
def test_a_device_that_is_not_there_is_named(option):
    assert f"{option} 'mlx_1' matches no device; did you mean 'mlx5_1'?" in rows("ports", option, "mlx5_0,mlx_1")[1]


def test_lists_and_globs_silence_findings():
    def check(*options, status):
        return run("check", "--demo=ndr,hosts=32,radix=16", "--fabric", "-i", 0.1, *options, status=status)

    check(status=1)
    check("--ignore", "*", "--threshold", "stall=5%,SM-grace=1min", status=0)
    said = check("--silence", "leaf-*, spine-*,gpu-[001-064]*,mlx5_*,mlx_2,link_errors", status=0).stderr
    assert len(said.splitlines()) == 2 and "'mlx5_2'?" in said and "--ignore" in said


@pytest.mark.parametrize("line", [
    "--demo --theme nord", "--demo --json --ascii", "--demo --csv qps --no-mouse", "--demo --json --rewind 1",
    "--demo --json --bytes", "--demo --csv qps --columns qps=qpn", "--demo --tables ports --columns qps=qpn",
    "--demo --sysfs /", "--demo --procfs /", "--demo --mads none -C mlx5_0", "route 1 2 --procfs /",
    "--demo --tables ports --silence mlx5_0", "serve --demo --listen 127.0.0.1:0 --tables qps --threshold stall=5%",
    f"replay {RECORDING} --json --theme nord",
    *(f"check {RECORDING} {option}" for option in ("--demo", "--timeout 1", "-C mlx5_0", "-P 1", "--mads none",
                                                   "--sysfs /", "--procfs /", "--node-name-map /dev/null")),
])
def test_an_option_that_would_be_ignored_is_refused(line):
    assert re.fullmatch("rdmatop: --[\\w-]+ does nothing .+\n",
                        run(*line.split(), status=3 if line.startswith("check") else 2).stderr)


@pytest.mark.parametrize("line", ["--demo --json --ascii", f"replay {RECORDING} --until +1s --ascii",
                                  f"replay {RECORDING} --rewind 1", "--hosts a --ssh false --rewind 1"])
def test_an_option_that_would_be_ignored_is_refused_on_a_terminal(here, line):
    with Terminal(here, f"rdmatop {line}", (200, 24)) as terminal:
        terminal.expect("does nothing", "EXIT=2")


def test_settings_serve_every_command_and_leave_plain_tables_alone(tmp_path):
    (tmp_path / "ini").write_text("theme = nord\nascii = yes\nbytes = yes\nmouse = no\nrewind = 1\ntimeout = 9\n"
                                  "mads = none\nsilence = mlx5_0\nignore = pcie_slow\nexclude = smi*\n"
                                  "[columns]\nports = lid\nqps = qpn\n[thresholds]\nstall = 5%\n")
    config = ("--config", tmp_path / "ini")
    done = run(*DEMO, *config, "--tables", "ports")
    assert re.search("DEVICE .*\nmlx5_0 .* 400 Gb/s", done.stdout) and not done.stderr
    run(*DEMO, *config, "--json")
    run("replay", RECORDING, *config, "--json")
    assert "does nothing" not in run("check", RECORDING, *config, status=None).stderr


def test_columns_and_bytes_apply_to_plain_tables():
    text = run(*DEMO, "--tables", "ports", "--bytes", "--columns", "ports=device,RATE,CABLED TO").stdout
    assert re.search(r"^DEVICE +RATE +CABLED TO\nmlx5_0 +50.0 GB/s +leaf-01$", text, re.M)
