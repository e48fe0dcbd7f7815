"""The Fabric view and Find, on snapshots that are replayed so that nothing moves."""
import copy
import json
import re

import pytest
from harness import Terminal, snapshot


@pytest.fixture(scope="module")
def calm():
    return snapshot("--demo=calm=1", "-i", "0.1", "--fabric")


def link(document, node, port):
    return next(row for row in document["fabric_ports"] if (row["node"], row["port"]) == (node, port))


def with_wait(document, waits):
    document = copy.deepcopy(document)
    for (node, port), ratio in waits.items():
        link(document, node, port).update(stall_ratio=ratio, stall_basis="tick")
    return document


def replay(here, document, size=(132, 43), variables=""):
    (here.folder / "fabric.json").write_text(json.dumps(document) + "\n")
    return Terminal(here, f"{variables} rdmatop replay fabric.json", size)


def test_every_one_of_1260_switches_has_a_cell_at_80x24(here):
    with Terminal(here, "rdmatop --demo=huge,calm=1,freeze=1 --fabric -i 60", (80, 24)) as terminal:
        terminal.expect("1,260 switches", "│ core ", "│ spine ", "│ leaf ", "to hosts.*uplinks")
        terminal.press("m", "m")
        screen = terminal.expect("Cables  discards", "▀{60}", absent=r"[?○]{3}")
    # Each character holds two switches, except in the last line of a tier: 260, 500 and 500 in rows of 70.
    assert screen.count("▀") == 2 * 70 + 2 * 4 * 70


def test_leaves_are_grouped_by_rail_and_the_cursor_walks_among_them(here, calm):
    with replay(here, calm) as terminal:
        terminal.press("5")
        terminal.expect("rail +" + " +".join(f"mlx5_{rail}" for rail in range(8)), "leaf-01/1 → ")
        terminal.press(*["Right"] * 4)
        terminal.expect("5 of 48", r"leaf-05/\d+ → ")
        terminal.press("Up")
        terminal.expect(r"spine-\d+/\d+ → leaf", "to leaves")


def test_host_ports_stand_apart_from_uplinks_however_they_are_numbered(here, calm):
    document = copy.deepcopy(calm)
    for row in document["fabric_ports"]:
        for name, port in (("node", "port"), ("peer_node", "peer_port")):
            if row[name].startswith("leaf-"):
                row[port] = 2 * row[port] if row[port] <= 32 else 2 * (row[port] - 32) - 1
    with replay(here, document) as terminal:
        terminal.press("5")
        terminal.expect("by tier")
        terminal.press("Enter", "Home", *["Left"] * 64)
        terminal.expect(r"to hosts +uplinks.*\n│ +2 +18 +34 +50 +1 +17 +33 +49 ", "leaf-01/2 → gpu-")
        terminal.press(*["Right"] * 31)
        terminal.expect("leaf-01/64 → gpu-")
        terminal.press("Right")
        terminal.expect("leaf-01/1 → spine-")


def test_rankings_are_in_order_and_shape_shows_the_level_without_colour(here, calm):
    waits = {("leaf-03", 40): 0.55, ("leaf-09", 41): 0.97, ("spine-02", 3): 0.7, ("leaf-01", 42): 0.02}
    with replay(here, with_wait(calm, waits), variables="NO_COLOR=1") as terminal:
        terminal.press("5")
        terminal.expect("by tier")
        terminal.press("s")
        screen = terminal.expect("worst first", "Ports with the most wait")
    ranked = [("97", "leaf-09"), ("70", "spine-02"), ("55", "leaf-03"), ("2.0", "leaf-01")]
    assert re.findall(r"([\d.]+)% (\S+)/\d+ to ", screen) == ranked
    rows = re.findall(r"^│ (\S+) +·+([▁-▇])·+ +([\d.]+)%", screen, re.M)
    assert rows == [(node, shape, wait) for (wait, node), shape in zip(ranked, "▇▆▆▂")]


def test_a_cable_has_a_column_for_each_end(here, calm):
    document = with_wait(calm, {("leaf-02", 64): 0.25, ("spine-16", 4): 0.5})
    link(document, "spine-16", 4)["symbol_errors"] = 77
    with replay(here, document, (80, 24)) as terminal:
        terminal.expect("ACTIVE")
        terminal.type(":leaf-02/64\n")
        terminal.expect("leaf-02/64 +spine-16/4", "wait +25% +50%", "symbol errors +0 +77")
        terminal.press("t")
        terminal.expect("VL15 dropped +0 +0")


def test_a_cable_says_which_end_counts_ticks_and_has_a_legend_for_each_chart(here, calm):
    document = with_wait(calm, {("leaf-08", 8): 0.25})
    link(document, "gpu-104 mlx5_1", 1).update(stall_ratio=None, stall_basis=None, xmit_wait_per_s=2e6)
    with replay(here, document) as terminal:
        terminal.expect("ACTIVE")
        terminal.type(":leaf-08/8\n")
        terminal.expect("wait +25% +2.00M/s", "gpu-104 mlx5_1 counts wait in ticks of unknown length",
                        "wait +0 +0.1", "wait ticks +0 +3M", "load +0 +1 +10", "errors +0 +<1")


def test_the_congestion_tree_shows_each_ports_wait_over_time(here):
    with Terminal(here, "rdmatop --demo --fabric -i 0.2", (132, 43)) as terminal:
        terminal.press("7")
        terminal.expect("◆ leaf-08/8 → gpu-104 mlx5_1 +▇[▇ ]{60}", "mlx5_1/1  this host +▇[▇ ]{60}")


@pytest.mark.parametrize("size", [(80, 24), (132, 43), (220, 60)])
def test_the_root_and_the_bad_cable_are_named_and_no_other_mark_is(here, size):
    with Terminal(here, "rdmatop --demo --fabric -i 0.2", size) as terminal:
        terminal.expect("◆ congestion starts at leaf-08/8.*B bad link leaf-02/64", absent="× down|○ stale")


@pytest.mark.parametrize("text, page", [
    ("leaf-08/8", "Fabric › leaf-08 port 8"),
    ("leaf-08 port 8,", "Fabric › leaf-08 port 8"),
    ("lid 232", "Fabric › gpu-104 mlx5_1"),
    ("LID=0xe8", "Fabric › gpu-104 mlx5_1"),
    ("mlx5_1:1", "Overview › mlx5_1 port 1"),
    ("a088:c203:0010:0910", "Overview › mlx5_1"),
    ("fe80::a088:c203:10:e80", "Fabric › gpu-104 mlx5_1"),
    ("fe80:0000:0000:0000:a088:c203:0010:0e80", "Fabric › gpu-104 mlx5_1"),
    ("10.40.0.201<31416>", "Overview › mlx5_0 › QPs"),
    ("::ffff:10.40.0.201", "Overview › mlx5_0 › QPs"),
])
def test_find_takes_what_logs_contain(here, calm, text, page):
    with replay(here, calm) as terminal:
        terminal.expect("ACTIVE")
        terminal.type(f":{text}\n")
        terminal.expect(f"^ {page}$")


def test_find_takes_the_gid_of_a_port_whose_guid_is_not_its_nodes(here, calm):
    document = copy.deepcopy(calm)
    link(document, "gpu-104 mlx5_1", 1)["port_guid"] = "0x0002c90300abcdef"
    with replay(here, document) as terminal:
        terminal.expect("ACTIVE")
        terminal.type(":fe80::2:c903:ab:cdef\n")
        terminal.expect("^ Fabric › gpu-104 mlx5_1 port 1$")


def test_find_knows_this_hosts_own_addresses(here):
    with Terminal(here, "rdmatop --demo=roce") as terminal:
        terminal.type(":10.40.2.17")
        terminal.expect("port +bnxt_re0/1 has the address 10.40.2.17")


def test_find_asks_which_meaning_a_number_has(here, calm):
    document = copy.deepcopy(calm)
    qp = next(row for row in document["qps"] if row["type"] == "RC" and row["device"] == "mlx5_2")
    qp["remote_qpn"] = 232
    with replay(here, document) as terminal:
        terminal.expect("ACTIVE")
        terminal.type(":232\n")
        terminal.expect("which one", "gpu-104 mlx5_1 has LID 232", f"{qp['qpn']} on mlx5_2, .* to remote QP 232")
        terminal.press("Down", "Enter")
        terminal.expect("^ Overview › mlx5_2 › QPs$")
        terminal.type(":lid 232\n")
        terminal.expect("^ Fabric › gpu-104 mlx5_1$")
        terminal.type(":rqpn 232\n")
        terminal.expect("^ Overview › mlx5_2 › QPs$")


def test_a_route_starts_on_the_targets_rail_and_a_key_tries_the_next(here):
    with Terminal(here, "rdmatop --demo=calm=1 --fabric -i 0.2", (132, 30)) as terminal:
        terminal.expect("by tier")
        terminal.type(":gpu-104 mlx5_5\nr")
        terminal.expect("│ +1 +gpu-017 mlx5_5 ")
        terminal.press("n")
        terminal.expect("│ +1 +gpu-017 mlx5_6 ")
