"""The docs say what the program does: their commands run, their keys work, and what is generated is current."""
import json
import os
import re
import subprocess
import time

import pytest
from harness import BUILD, RDMATOP, ROOT, Terminal, run
from schemas import assert_valid, every_table

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SCENARIOS = re.findall(r"^  (\w+) ", run("--help").stdout.split("Demo scenarios:")[1], re.M)


def blocks(language):
    return [block for page in PAGES
            for block in re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)]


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


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())]
    assert links and [link for page, link in links if not (page.parent / link).exists()] == []


def test_example_files_are_accepted(tmp_path):
    for text in blocks("ini"):
        (tmp_path / "example.ini").write_text(text)
        (tmp_path / "themed.ini").write_text(f"theme = {tmp_path}/example.ini\n")
        run("--config", tmp_path / ("themed.ini" if "[colors]" in text else "example.ini"), "--demo", "-i", 0,
            "--tables", "devices")


def test_every_command_runs(here):
    """On the demo, with a stand-in for ssh, and with the files that the examples name. Endless ones are stopped."""
    tools = here.folder / "tools"
    tools.mkdir()
    (tools / "ssh").write_text('#!/bin/bash\nexec sh -c "${!#}"\n')
    (tools / "rdmatop").write_text(f"""#!/bin/bash
        case " $* " in *" replay "* | *" report "* | *" diff "* | *" check "*.json*" "* | *" --demo"*) demo= ;;
                       *) demo=--demo ;; esac
        [[ " $* " != *" --expect "* && " $* " != *" --state "* ]] || demo=--demo
        exec timeout 2 {RDMATOP} $demo "$@"\n""")
    for tool in tools.iterdir():
        tool.chmod(0o755)
    lines = {line for block in blocks("sh") for line in block.replace("\\\n", "").splitlines()
             if line.startswith("rdmatop ")}
    assert len(lines) > 25
    here.sh("rdmatop --demo --fabric --json -i 0.05 -o sample.json; rdmatop --demo record -i 0.05 -n 3 sample.rec")
    # A zone in which it is now 03:05, since the examples replay from 03:00 until 03:10.
    zone = time.strftime("LAB%H:%M", time.gmtime(time.time() - 185 * 60))
    started = []
    for number, line in enumerate(sorted(lines)):
        # Nothing outside the test's folder, no large crowd of hosts, and only the loopback.
        line = re.sub(r"(?<= )/[\w/.-]*/", "", line).replace("[001-064]", "[001-002]").replace("[01-16]", "[01-02]")
        line = re.sub(r"--listen \S+", "--listen 127.0.0.1:0", line)
        folder = here.folder / str(number)
        folder.mkdir()
        (folder / "rack7.txt").write_text("gpu001\n")
        for name, kind in re.findall(r"(?<!-o )(?<!record )(?<!--state )(?<!--excerpt )\b(\w+\.(json|rec))\b", line):
            os.link(here.folder / f"sample.{kind}", folder / name)
        env = {**here.env, "PATH": f"{tools}:{here.env['PATH']}", "SLURM_JOB_NODELIST": "gpu[1-2]", "TZ": zone}
        started.append((line, subprocess.Popen(["bash", "-c", line], cwd=folder, env=env, text=True,
                                               stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)))
        if number % 6 == 5:
            started[-1][1].wait()
    for line, process in started:
        complaint = process.communicate()[1]
        verdicts = (1, 2) if " check" in line else (1,) if " diff " in line else ()
        assert process.returncode in (0, 124, *verdicts), f"{line}: {complaint}"


GUIDE_RESULTS = [
    ["Congestion starts at leaf-08/8 to gpu-104", "◆ leaf-08/8"],
    [r"leaf-02/64 → spine", r"errors [1-9]"],
    ["qp holders", r"QPS▾.*\n.*daos_agent", "memlock limit"],
    ["master +priority", "standby +priority", "last answer"],
    [r"PRIO +PFC +PAUSED", r"3 +on .* 26"],
]


@pytest.mark.parametrize("task", range(len(GUIDE_RESULTS)))
def test_each_task_of_the_guide_takes_at_most_five_keys(here, task):
    tasks = re.findall(r"^(rdmatop \S+) +# keys: (.*)$", (ROOT / "docs/guide.md").read_text(), re.M)
    command, keys = tasks[task]
    assert len(tasks) == len(GUIDE_RESULTS) and len(keys.split()) <= 5
    with Terminal(here, command) as terminal:
        terminal.expect("ACTIVE")
        terminal.press(*keys.split())
        terminal.expect(*GUIDE_RESULTS[task])
