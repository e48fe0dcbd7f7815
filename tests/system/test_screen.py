"""The real program in tmux, on the demo: every view, the keys, and the terminal's state afterwards."""
import json
import os
import re
import select
import signal
import subprocess
import termios
import time
import unicodedata

import pytest
from harness import ENV, RDMATOP, Terminal, eventually
from tours import drill_down, visit_every_view

RESTORED = ("^icanon$", "^echo$")


@pytest.mark.parametrize("size", [(80, 24), (200, 50)])
def test_every_view_and_a_drill_down(here, size):
    with Terminal(here, "rdmatop --demo", size) as terminal:
        terminal.expect("SIMULATED", r"qp .*2,\d\d\d/8,192 +3\d%", "ACTIVE 4X NDR", r"\d+ Gb/s")
        visit_every_view(terminal, [
            ("xmit-wait", "Our switches", r"mlx5_1/1 .*[▃▅▆▇] +~\d\d%", r"wait \d+% +leaf-\d+/\d+ → "),
            (r"QPN +TYPE.*STATE +MTU", r"UD .*RTS +\(4096\)", r"\(n\) is the port's MTU"),
            (r"python3 .*slurm:48213", "daos_agent"),
            (r"leaf-08 .*◆", "congestion starts at leaf-08/8", r"4,096 ports in"),
            ("gpu-001 mlx5_0", "master +priority 15", "standby +priority 14", "last answer "),
            ("leaf-08.*gpu-104", "--silence congestion_root", "[├└] "),
        ])
        drill_down(terminal, "mlx5_0", "python3")
        terminal.press("q")
        terminal.expect("EXIT=0", *RESTORED, absent="SIMULATED")


def test_a_tiny_terminal_says_what_it_needs_and_recovers(here):
    with Terminal(here, "rdmatop --demo", (20, 4)) as terminal:
        for key in (*"234567", "Enter", "Down", "Enter", "Escape", "1"):
            terminal.press(key)
            terminal.expect("Too small", "50x12")
        terminal.resize(50, 12)
        visit_every_view(terminal, [("mlx5_0/1",), ("QPN",), ("gmx_mpi",), ("leaf-",), ("master",), ("Findings",)])
        terminal.resize(132, 43)
        terminal.press("1")
        terminal.expect("mlx5_7 7 +ACTIVE", "xmit-wait")


def test_filter_sort_scroll_and_owners(here):
    with Terminal(here, "rdmatop --demo", (132, 30)) as terminal:
        terminal.press("3")
        terminal.expect(r" 1 of 4,\d\d\d ")
        terminal.press("End")
        terminal.expect(r" (4,\d\d\d) of \1 ", "mlx5_7 .*ib_core")
        terminal.press("PPage", "PPage", "PPage")
        terminal.expect(r"mlx5_7 .* RC .*RTS +4096 ", r"active +[\d.]+[kM]")
        terminal.type("/state=ERR and colour")
        terminal.type("=red")
        terminal.expect("no field 'colour'")
        terminal.press("C-w")
        terminal.type("comm~gmx")
        terminal.press("Enter")
        terminal.expect(" 1 of 5 ", "ERR", absent="RTS")
        terminal.press("Escape", "Right", "Right", "Right")
        terminal.expect(r"QPN \(qpn\): QP number")
        terminal.press("s", "S")
        screen = terminal.expect("QPN▾")
        numbers = [int(number) for number in re.findall(r"^│ mlx5_\d +\S+ +(\d+)", screen, re.M)]
        assert len(numbers) > 10 and numbers == sorted(numbers, reverse=True)
        terminal.press("1", "Right", "Right", "Right", "Enter")
        terminal.expect("mlx5_0 mr holders", r"MRS▾.*\n.*daos_agent")
        terminal.press("b")
        terminal.expect(r"\+QPS", r"since \d\d:")
        terminal.press("4", "g")
        terminal.expect(r"slurm:48213 +\w+ +8 ")


def test_fabric_search_narrowing_and_crossing_a_cable(here):
    with Terminal(here, "rdmatop --demo --fabric", (132, 43)) as terminal:
        terminal.expect(" of 48, by tier")
        terminal.type("/gpu-[001-002]")
        terminal.press("Enter")
        terminal.expect(r"hosts: gpu-\[001-002\]", " of 8, ")
        terminal.press("t")
        terminal.expect("FROM", r"gpu-00[12] mlx5", absent="gpu-003|spine")
        terminal.press("Escape", "t", "t", "t", "m", "m", "m")
        terminal.expect(r"Cables  errors", r"most errors.*\n.* leaf-02/64 from spine-16/4")
        terminal.type(":leaf-08")
        terminal.press("Enter")
        terminal.expect("Fabric › leaf-08", "model Quantum-2", r"firmware 31\.")
        terminal.press(*["Down"] * 7, "Enter")
        terminal.expect("leaf-08/8 → gpu-104", r"head of queue +[1-9]", "Virtual lanes")
        terminal.press("Enter")
        terminal.expect("port 8 › gpu-104 mlx5_1", "type ca")
        terminal.press("r")
        terminal.expect("route to gpu-104", "│ +1 +gpu-017 mlx5_1 ", "spine-", "adaptive routing")


@pytest.mark.parametrize("text, found", [("mlx5_3", "Overview › mlx5_3"), ("52310", "Processes › gmx_mpi 52310"),
                                         ("48213", "Processes › slurm:48213"), ("145", "mlx5_1 port 1"),
                                         ("0xa088c20300101110", "Overview › mlx5_2"), ("1024", "mlx5_0 › QPs")])
def test_one_search_jumps_to_anything(here, text, found):
    with Terminal(here, "rdmatop --demo") as terminal:
        terminal.expect("Gb/s")
        terminal.type(":" + text)
        terminal.expect("Matches")
        terminal.press("Enter", *["Enter"] * (text == "1024"))
        terminal.expect(found)


@pytest.mark.parametrize("scenario, keys, patterns", [
    ("roce", ["2", "Enter", "t"], ["PRIO +PFC", r"3 +on"]),
    ("roce", ["6"], ["RoCE has no subnet manager"]),
    ("roce", ["2", "Enter", "t", "t"], ["RoCE v2 +[0-9.]+"]),
    ("opa", ["2", "Enter", "t", "End"], [r"VL .*WAIT%", r"│ 15 "]),
    ("efa", ["1"], [r"efa_3 +ACTIVE .*b/s +[▁-█]", "automatic scale"]),
    ("efa", ["3"], ["DRIVER"]),
    ("vfs", ["End"], ["300 of 300", "function of"]),
    ("qps", ["3", "End"], ["100,000 of 100,000"]),
    ("is3", ["5", "Enter"], ["leaf-", "1G/s"]),
    ("xdr", ["2"], ["uplinks +73 "]),
    ("huge", ["5", "Enter"], ["60,000 ports in"]),
    ("ndr,user=plain", ["2"], ["mlx5_1/1 .*\\+ +overflow", "counter overflowed", "needs root"]),
    ("ndr,user=plain", ["i"], ["qp_mtu +denied", "sms +denied"]),
])
def test_each_scenario_shows_what_is_particular_to_it(here, scenario, keys, patterns):
    with Terminal(here, f"rdmatop --demo={scenario}") as terminal:
        terminal.expect("b/s")
        for key in keys:
            terminal.press(key)
            terminal.expect("SIMULATED", absent="Reading")
        terminal.expect(*patterns)


def test_hostile_names_leave_the_screen_whole(here):
    with Terminal(here, "rdmatop --demo=odd=1 --fabric", (120, 24)) as terminal:
        terminal.expect("by tier")
        terminal.press("t", "t")
        terminal.type("/x1b")
        screen = terminal.expect(r"\\x1b.*\\xff")
        assert all(line.endswith(("│", "╮", "╯")) for line in screen.splitlines()[2:-2])
        terminal.press("Escape", "4", "/", "c", "m", "d")
        terminal.expect(r"=cmd\(\)")


def test_help_columns_units_and_the_mouse(here):
    with Terminal(here, "rdmatop --demo", (100, 50)) as terminal:
        terminal.expect("Gb/s")
        terminal.press("u")
        terminal.expect("GB/s", absent="Gb/s")
        terminal.type("\x1b[M " + chr(32 + 25) + chr(32 + 2))
        terminal.expect("QPN")
        terminal.type("\x1b[Ma" + chr(32 + 25) + chr(32 + 9))
        terminal.expect(" 4 of ")
        terminal.press("?")
        terminal.expect("QPs › Help", "Enter +Open the process that owns it", "QPN +QP number")
        terminal.press("Escape", "c", "Down", "Down", "Space")
        terminal.expect(r"\[ \] qpn")
        terminal.press("Escape")
        terminal.expect("TYPE", absent="(?<!PEER )QPN")
        terminal.press("-", "a")
        terminal.expect("every 500ms", "avg 10s")


def test_the_selection_stays_on_its_object_while_rows_move(here):
    with Terminal(here, "rdmatop --demo --fabric -i 0.1", (132, 30)) as terminal:
        terminal.expect("by tier")
        terminal.press("t", "m", "Space")
        terminal.expect("PAUSED", "TX%▾")
        terminal.press(*["Down"] * 9)
        terminal.expect(" 10 of ")
        chosen = re.split(r"\s{2,}", terminal.screen().splitlines()[13].strip("│ "))
        terminal.press("Space")
        terminal.expect(absent=" 10 of |PAUSED")
        terminal.press("Enter")
        terminal.expect(f"Fabric › {chosen[0]} port {chosen[1]}$")


def test_w_writes_a_whole_snapshot_and_never_overwrites(here):
    taken = [here.folder / time.strftime("rdmatop-gpu-017-%Y%m%d-%H%M%S.json", time.localtime(time.time() + ahead))
             for ahead in range(30)]
    for file in taken:
        file.write_text("mine")
    with Terminal(here, "rdmatop --demo") as terminal:
        terminal.expect("Gb/s")
        terminal.press("w")
        name = re.search(r"Wrote (\S+)", terminal.expect("Wrote "))[1]
        terminal.press("w", "q")
        terminal.expect("EXIT=0")
    document = json.loads((here.folder / name).read_text())
    assert document["simulated"] and all(port["tx_bps"] > 0 for port in document["ports"])
    assert all(qp["mtu"] for qp in document["qps"] if qp["type"] == "RC" and qp["state"] == "RTS")
    assert all(file.read_text() == "mine" for file in taken)
    assert len(list(here.folder.iterdir())) == len(taken) + 2


def test_rewind_and_a_paused_screen_that_sends_nothing(here):
    with Terminal(here, "rdmatop --demo -i 0.25") as terminal:
        terminal.expect("Gb/s")
        time.sleep(3)
        terminal.press("Space")
        paused = terminal.expect("PAUSED", "history reaches back")
        time.sleep(0.5)
        terminal.ask(f"pipe-pane 'cat >{here.folder}/sent'")
        time.sleep(2.5)
        assert (here.folder / "sent").read_bytes() == b""
        terminal.press(*[","] * 8)
        eventually(lambda: terminal.screen().splitlines()[0] != paused.splitlines()[0])
        terminal.press("4")
        terminal.expect("PAUSED", "daos_agent")
        terminal.press("Space", "R")
        name = re.search(r"Recording to (\S+)", terminal.expect("Recording to", "REC", absent="PAUSED"))[1]
        time.sleep(1.5)
        terminal.press("q")
        terminal.expect("EXIT=0")
    with Terminal(here, f"rdmatop replay {name}") as terminal:
        terminal.expect("SIMULATED", "PLAYING|PAUSED", "mlx5_7 .*Gb/s")


def test_the_cluster_view_opens_a_host(here):
    shell = here.folder / "shell"
    shell.write_text('#!/bin/sh\n[ "$1" = n3 ] && exit 255\nshift; exec sh -c "$*"\n')
    shell.chmod(0o755)
    with Terminal(here, f"rdmatop --demo --hosts 'n[1-4]' --ssh {shell}") as terminal:
        terminal.expect(r"RAILS.*\n│ n3 +down", r"n4 +ok +\S.*Tb/s", "4 hosts, 1 not answering")
        terminal.press("Down", "Enter")
        terminal.expect("mlx5_7 .*Gb/s", "Showing n")
        terminal.type(":n3\n")
        terminal.expect("This host cannot be reached", "255")


def pid_in(terminal):
    shell = terminal.ask("display -p '#{pane_pid}'").strip()
    return int(terminal.host.sh(f"pgrep -x -P {shell} rdmatop"))


@pytest.mark.parametrize("how, status",
                         [("C-c", 0), (signal.SIGTERM, 143), (signal.SIGSEGV, 139), (signal.SIGABRT, 134)])
def test_the_terminal_is_restored(here, how, status):
    with Terminal(here, "ulimit -c 0; rdmatop --demo") as terminal:
        terminal.expect("Gb/s")
        terminal.press(how) if how == "C-c" else os.kill(pid_in(terminal), how)
        terminal.expect(f"EXIT={status}", *RESTORED, absent="SIMULATED")
        assert terminal.ask("display -p '#{alternate_on}#{cursor_flag}#{mouse_any_flag}'").strip() == "010"


def test_ctrl_z_gives_the_terminal_back_and_fg_takes_it_again(here):
    with Terminal(here, "PS1='$ ' exec bash --norc -i", shell=True) as terminal:
        terminal.type("rdmatop --demo\n")
        terminal.expect("Gb/s")
        terminal.press("C-z")
        terminal.expect("Stopped", absent="SIMULATED")
        assert terminal.ask("display -p '#{alternate_on}#{cursor_flag}#{mouse_any_flag}'").strip() == "010"
        terminal.type("fg\n")
        terminal.expect("Gb/s")
        terminal.press("6")
        terminal.expect("master +priority")


def test_a_terminal_that_hangs_up_ends_it(here):
    with Terminal(here, "trap '' HUP; rdmatop --demo") as terminal:
        terminal.expect("Gb/s")
        pid, shell = pid_in(terminal), int(terminal.ask("display -p '#{pane_pid}'"))
    eventually(lambda: not os.path.exists(f"/proc/{pid}"), 5)
    here.attempt(f"pkill -KILL -s {shell}")


def test_a_hung_source_goes_stale_and_delays_neither_keys_nor_others(here):
    for device in ("mlx5_0", "mlx5_1"):
        port = here.folder / f"sys/class/infiniband/{device}/ports/1"
        (port / "counters").mkdir(parents=True)
        for name, text in (("state", "4: ACTIVE"), ("rate", "100 Gb/sec (4X EDR)"), ("link_layer", "InfiniBand"),
                           ("counters/port_xmit_data", "5"), ("counters/port_rcv_data", "5")):
            (port / name).write_text(text)
    stuck = here.folder / "sys/class/infiniband/mlx5_0/ports/1/counters/port_xmit_data"
    with Terminal(here, "rdmatop --sysfs sys") as terminal:
        terminal.expect("mlx5_0 ACTIVE", "0 b/s")
        stuck.unlink()
        os.mkfifo(stuck)  # opening it blocks, as a read of hung firmware does
        hung_at = time.monotonic()
        terminal.expect("mlx5_0 stale", "STALE", seconds=6)
        while time.monotonic() < hung_at + 10:
            terminal.press("i")
            terminal.expect("mlx5_0 has not answered", seconds=1)
            terminal.press("Escape")
            terminal.expect("mlx5_0 stale", "mlx5_1 ACTIVE.* 0 b/s", seconds=1)
        terminal.press("q")
        terminal.expect("EXIT=0", *RESTORED, seconds=1)
    document = here.json("rdmatop --sysfs sys --json --timeout 1")
    assert [(port["device"], port["tx_bps"]) for port in document["ports"]] == [("mlx5_1", 0)]
    assert [source["status"] for source in document["sources"] if source["name"] == "ports"] == ["stale"]


def test_without_a_device_it_says_so_and_does_not_pretend(here):
    with Terminal(here, "rdmatop --sysfs .") as terminal:
        terminal.expect("No RDMA device", "--demo", absent="SIMULATED")


@pytest.mark.parametrize("term", ["nonesuch", "dumb", ""])
def test_an_unusable_terminal_gets_one_line(here, term):
    with Terminal(here, f"TERM={term} rdmatop --demo", (200, 24)) as terminal:
        terminal.expect(r"\Ardmatop: TERM=.*\nEXIT=1")


def test_a_key_that_waits_beside_a_resize_acts_on_the_new_size(here):
    with Terminal(here, "(echo $BASHPID >pid; exec rdmatop --demo)", (40, 10)) as terminal:
        terminal.expect("Too small")
        here.sh("kill -STOP $(cat pid)")
        terminal.resize(80, 24)
        time.sleep(0.5)
        terminal.press("6")
        time.sleep(0.2)
        here.sh("kill -CONT $(cat pid)")
        terminal.expect("master +priority")


def test_a_command_line_is_shown_without_its_secret(here):
    with Terminal(here, "rdmatop --demo=efa") as terminal:
        terminal.press("4")
        terminal.expect(r"llm-70b.yaml --token=\*\*\* ")


def paste(terminal, text):
    (terminal.host.folder / "pasted").write_text(text)
    terminal.ask("load-buffer pasted \\; paste-buffer -p")


def test_pasted_text_is_text_and_never_keys(here):
    with Terminal(here, "PS1='$ ' exec bash --norc -i", (132, 30), shell=True) as terminal:
        terminal.type("rdmatop --demo; echo EXIT=$?; cat -v\n")
        terminal.expect("Gb/s")
        paste(terminal, "w R 6\nq\n")
        terminal.expect("Pasted text is not taken as keys", "╭ mlx5_0 |mlx5_0 +0 +ACTIVE")
        terminal.press("3", "/")
        paste(terminal, "state=ERR\r\ngmx\n")
        terminal.expect("Filter: state=ERR gmx", " 1 of 5 ", "Accept")
        terminal.press("Enter", "q")
        terminal.expect("EXIT=0")
        paste(terminal, "unmarked\n")
        terminal.expect("^unmarked\nunmarked$")
    assert [file.name for file in here.folder.iterdir()] == ["pasted"]


def test_pastes_are_still_known_after_ctrl_z(here):
    with Terminal(here, "PS1='$ ' exec bash --norc -i", shell=True) as terminal:
        terminal.type("rdmatop --demo\n")
        terminal.expect("Gb/s")
        terminal.press("C-z")
        terminal.expect("Stopped")
        terminal.type("fg\n")
        terminal.expect("Gb/s")
        terminal.press("6")
        terminal.expect("master +priority")
        paste(terminal, "q")
        terminal.expect("Pasted text")


def test_a_filter_that_matches_nothing_offers_a_near_name(here):
    with Terminal(here, "rdmatop --demo") as terminal:
        terminal.expect("Gb/s")
        terminal.type("3/OWNER=pyhton3\n")
        terminal.expect("Nothing matches", "did you mean 'python3'")


def test_combining_marks_print_and_can_be_typed(here):
    name = "Zu\u0308rich-น้ำ"
    guid = here.json("rdmatop --demo --fabric --json -i 0 --filter name=leaf-01")["fabric_nodes"][0]["guid"]
    (here.folder / "map").write_text(f'{guid} "{name}"\n', encoding="utf-8")
    with Terminal(here, "rdmatop --demo --fabric --node-name-map map", (120, 24)) as terminal:
        terminal.expect("by tier")
        terminal.press("t", "t")
        terminal.type("/u\u0308r\n")
        lines = terminal.expect(f"│ {name} .*switch", " 1 of 1 ").splitlines()[2:-2]
        assert {sum(unicodedata.category(letter) != "Mn" for letter in line) for line in lines} == {120}


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_it_on_a_terminal_that_takes_no_output(here, stop):
    ours, its = os.openpty()
    modes = termios.tcgetattr(its)
    process = subprocess.Popen([RDMATOP, "--demo", "-i", "0.05"], stdin=its, stdout=its, stderr=its, cwd=here.folder,
                               env={**ENV, "TERM": "xterm-256color"})
    try:
        for wanted in b"Gb/s", b"Recording":
            shown = b""
            while wanted not in shown:
                assert select.select([ours], [], [], 20)[0]
                shown += os.read(ours, 65536)
            os.write(ours, b"R" if wanted == b"Gb/s" else b"")
        eventually(lambda: any(file.stat().st_size for file in here.folder.glob("*.rec")))
        termios.tcflow(its, termios.TCOOFF)
        time.sleep(0.3)
        process.send_signal(stop)
        assert process.wait(30) == -stop
        assert termios.tcgetattr(its) == modes
    finally:
        process.kill()
        os.close(ours)
        os.close(its)
    replayed = here.attempt("rdmatop replay *.rec --csv devices")
    assert "mlx5_0" in replayed.stdout and not replayed.stderr
