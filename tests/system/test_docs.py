"""The docs say what the program does: their commands run, their keys work, and what is generated is current."""
import json
import os
import re
import shlex
import signal
import subprocess
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
from doc_examples import PAGES, PATIENCE, blocks, documented_steps, real_steps, transcripts, without_numbers
from harness import BUILD, ROOT, Host, Terminal, eventually, run
from schemas import assert_valid, every_table

SCENARIOS = re.findall(r"^  (\w+) ", run("--help-all").stdout.split("Demo scenarios:")[1], re.M)
LINKED_PAGES = [*PAGES, ROOT / "CHANGELOG.md", ROOT / "tests/lab/README.md"]
NUMBERING_TERMINALS = threading.Lock()


@pytest.mark.parametrize("part, file", [("fields", "fields.md"), ("schema", "schema.json")])
def test_generated_pages_are_current(part, file):
    assert subprocess.check_output([BUILD / "src/docgen/docgen", part],
                                   text=True) == (ROOT / "docs" / file).read_text()


@pytest.mark.parametrize("scenario", [*SCENARIOS, "odd=1,dead=3", "user=plain"])
def test_demo_exports_fit_the_schema(scenario):
    tables = ["--tables", every_table()] if scenario != "huge" else []
    assert_valid(json.loads(run(f"--demo={scenario}", "--fabric", "--json", "-i", 0.05, *tables).stdout))


def test_lab_exports_fit_the_schema(fabric):
    assert_valid(fabric.json(f"mad-tap rdmatop --fabric --json -i 0.1 --tables {every_table()}"))


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """The anchors that GitHub gives a page's headings."""
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)$", prose(page), re.M)}


def links(page):
    """The file and the anchor of each link that stays in the repository."""
    return [((page.parent / path).resolve() if path else page, anchor)
            for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", prose(page))]


def test_links_lead_to_files_and_headings():
    every = [(page, target, anchor) for page in LINKED_PAGES for target, anchor in links(page)]
    assert sum(bool(anchor) for _, _, anchor in every) > 20
    assert [f"{page.name}: {target.name}#{anchor}" for page, target, anchor in every
            if not target.exists() or (anchor and anchor not in anchors(target))] == []


def test_the_readme_leads_to_every_page():
    indexes = [ROOT / "README.md", ROOT / "docs/internals/README.md"]
    assert set(PAGES[1:]) - {target for index in indexes for target, _ in links(index)} == set()


def test_paths_in_the_docs_exist():
    paths = [(page, path) for page in LINKED_PAGES for path in
             re.findall(r"`((?:src|tests|scripts|bench|contrib|docs|themes)/[\w./*-]+)[` ]", page.read_text())]
    assert paths and [f"{page.name}: {path}" for page, path in paths if not any(ROOT.glob(path.rstrip("/")))] == []


def test_pages_that_the_source_names_exist():
    files = [file for folder in ("src", "scripts", "tests", "bench", "contrib") for file in (ROOT / folder).rglob("*")
             if file.is_file() and file.suffix in ("", ".c", ".h", ".py", ".service", ".yml")]
    named = {name for file in files for name in re.findall(r"docs/[\w/-]+\.md", file.read_text(errors="replace"))}
    assert named and [name for name in named if not (ROOT / name).exists()] == []


def test_every_kind_of_finding_is_explained():
    explained = set(re.findall(r"^\| `(\w+)`", (ROOT / "docs/findings.md").read_text(), re.M))
    schema = json.loads((ROOT / "docs/schema.json").read_text())
    kinds = set(schema["properties"]["findings"]["items"]["properties"]["kind"]["enum"]) - {None}
    assert len(kinds) > 20 and kinds - explained == set()


def test_example_files_are_accepted(tmp_path):
    for _, text in blocks("ini"):
        (tmp_path / "example.ini").write_text(text)
        (tmp_path / "themed.ini").write_text(f"theme = {tmp_path}/example.ini\n")
        run("--config", tmp_path / ("themed.ini" if "[colors]" in text else "example.ini"), "--demo", "-i", 0,
            "--tables", "devices")


def test_sample_output_is_current(tmp_path):
    """After a change to a message, run tests/system/doc_examples.py to refresh the samples."""
    def check(number, page, block):
        (tmp_path / str(number)).mkdir()
        real = real_steps(block, tmp_path / str(number))
        assert [step.comparable() for step in documented_steps(block)] == [step.comparable() for step in real], page

    assert len(transcripts()) > 10
    run_together(check, [(number, *transcript) for number, transcript in enumerate(transcripts())])


def test_samples_may_differ_in_numbers_but_not_in_words():
    sample = without_numbers(["mlx5_1  ACTIVE  129 Gb/s  4.08G  ~65%  0.0ms  2026-03-01T03:00:00.000Z"])
    assert sample == without_numbers(["mlx5_1 ACTIVE 0 b/s 0 <0.1% 1.2s 2027-11-24T19:36:23.686Z"])
    assert sample != without_numbers(["mlx5_1  DOWN  129 Gb/s  4.08G  ~65%  0.0ms  2026-03-01T03:00:00.000Z"])
    assert sample != without_numbers(["mlx5_1  ACTIVE  129 Gb/s  -  ~65%  0.0ms  2026-03-01T03:00:00.000Z"])


def run_together(function, cases):
    """The commands mostly wait for their next sample, so a few can run at once."""
    with ThreadPoolExecutor(5) as pool:
        for outcome in [pool.submit(function, *case) for case in cases]:
            outcome.result()


def is_dashboard(words):
    others = {"check", "route", "diff", "record", "report", "serve", "--json", "--csv", "--prometheus", "--trace",
              "cable", "why", "capture", "--tables", "--filter", "--sort", "--limit", "--excerpt", "-n", "-o"}
    return not others & set(words)


def runs_until_stopped(words):
    if "-n" in words:
        return words[words.index("-n") + 1] == "0"
    return bool({"serve", "record", "--follow"} & set(words))


def assert_dashboard_draws_and_quits(host, line):
    with NUMBERING_TERMINALS:
        terminal = Terminal(host, line, size=(132, 43))
    with terminal:
        # The followed recording has no recorder, so its rows are stale and have no rates.
        # A job that hangs sends nothing.
        terminal.expect("mlx5_7" if "--follow" in line else "Suspect" if "--demo=hang" in line else r"\d [GMT]b/s",
                        seconds=PATIENCE)
        terminal.press("q")
        terminal.expect("EXIT=0", seconds=PATIENCE)


def has_worked(words, folder, output):
    """Whether a command that runs until it is stopped has done its work at least once."""
    if "serve" in words:
        address = re.search(r"http://127\.0\.0\.1:\d+/metrics", output)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        return address and b"\nrdmatop_port_tx_bytes_total{" in direct.open(address[0], timeout=PATIENCE).read()
    if "record" in words:
        return "mlx5_0" in run("replay", folder / words[words.index("record") + 1], "--json", status=None).stdout
    if "-o" in words:
        file = folder / words[words.index("-o") + 1]
        return file.exists() and "mlx5_0" in file.read_text()
    return "mlx5_0" in output


def assert_command_works(host, line):
    """It must end by itself with status 0, unless it runs until stopped. Then it must work first, and stop cleanly."""
    words, log, statuses = shlex.split(line), host.folder / "output", {0}
    with log.open("w") as output:
        process = subprocess.Popen(["bash", "-c", f"exec {line}"], cwd=host.folder, env=host.env,
                                   stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        if runs_until_stopped(words):
            eventually(lambda: process.poll() is not None or has_worked(words, host.folder, log.read_text()),
                       PATIENCE, line)
            assert process.poll() is None, f"{line}: {log.read_text()}"
            process.terminate()
            if not {"serve", "record", "--trace"} & set(words):
                statuses = {-signal.SIGTERM, 128 + signal.SIGTERM}
        assert process.wait(PATIENCE) in statuses, f"{line}: {log.read_text()[:2000]}"
    finally:
        process.kill()
        process.wait()
    files = [words[at + 1] for at, word in enumerate(words) if word in ("-o", "--excerpt", "record")]
    if "diff" in words:
        assert log.read_text() == "", "both files are the same sample"
    else:
        assert all((host.folder / name).stat().st_size for name in files or [log.name]), f"{line} wrote nothing"


def on_the_demo(line):
    """The command on a healthy simulated cluster: inside the test's folder, on few hosts, and on the loopback."""
    line = re.sub(r"\s+# .*", "", line)
    line = re.sub(r"(?<= )/[\w/.-]*/", "", line).replace("[001-064]", "[001-002]")
    if " serve" in line:
        line = re.sub(r" --listen \S+", "", line) + " --listen 127.0.0.1:0"
    if not re.search(r" (--demo|replay |report |diff |check \S+\.(json|rec))", line):
        line += " --demo=calm=1"
    return line


def test_every_command_works(here):
    """With a stand-in for ssh, and with the files that the examples name."""
    ssh = here.folder / "tools/ssh"
    ssh.parent.mkdir()
    ssh.write_text('#!/bin/bash\nexec sh -c "${!#}"\n')
    ssh.chmod(0o755)
    # A zone in which it is now 03:05, since the examples replay from 03:00 until 03:10.
    zone = time.strftime("LAB%H:%M", time.gmtime(time.time() - 185 * 60))
    run("--demo=calm=1", "record", "-i", 0.05, "-n", 3, here.folder / "sample.rec")
    run("--demo=calm=1", "--fabric", "--json", "-i", 0.05, "-o", here.folder / "sample.json")

    def check(number, line):
        host = Host(here.folder / str(number))
        host.env = {**here.env, "PATH": f"{ssh.parent}:{here.env['PATH']}", "SLURM_JOB_NODELIST": "gpu[1-2]",
                    "TZ": zone}
        host.folder.mkdir()
        (host.folder / "rack7.txt").write_text("gpu001\n")
        (host.folder / "job.log").write_text("completion failed: transport retry counter exceeded\n")
        for name, kind in re.findall(r"(?<!-o )(?<!record )(?<!--state )(?<!--excerpt )\b(\w+\.(json|rec))\b", line):
            os.link(here.folder / f"sample.{kind}", host.folder / name)
        if "--expect plan.csv" in line:
            run("--demo=calm=1", "--fabric", "--csv", "fabric_ports", "-i", 0, "-o", host.folder / "plan.csv")
        (assert_dashboard_draws_and_quits if is_dashboard(shlex.split(line)) else assert_command_works)(host, line)

    lines = {on_the_demo(line) for _, block in blocks("sh") for line in block.replace("\\\n", "").splitlines()
             if line.startswith("rdmatop ")}
    assert len(lines) > 40
    run_together(check, enumerate(sorted(lines)))


GUIDE_RESULTS = [
    ["Congestion starts at leaf-08/8 to gpu-104", "◆ leaf-08/8"],
    [r"QPN .*STATE", r"RC +RTS", "gpu-048"],
    [r"leaf-02/64 → spine", r"errors [1-9]"],
    ["qp holders", r"QPS▾.*\n.*daos_agent", "memlock limit"],
    ["master +priority", "standby +priority", "last answer"],
    ["Is RoCE lossless", r"mlx5_1/1 .*PFC off > ECN on: lossy with ECN"],
]


@pytest.mark.parametrize("task", range(len(GUIDE_RESULTS)))
def test_each_task_of_the_guide_takes_at_most_five_keys(here, task):
    tasks = re.findall(r"^(rdmatop .*\S) +# keys: (.*)$", (ROOT / "docs/guide.md").read_text(), re.M)
    command, keys = tasks[task]
    assert len(tasks) == len(GUIDE_RESULTS) and len(keys.split()) <= 5
    with Terminal(here, command) as terminal:
        terminal.expect("ACTIVE|probably waiting for")
        terminal.press(*keys.split())
        terminal.expect(*GUIDE_RESULTS[task])
