"""Is it cabled as planned? Plans in CSV and from ibnetdiscover, and crossed rails without a plan."""
import copy
import csv
import io
import json
import random
import subprocess

import pytest
from harness import ENV, RDMATOP, run, snapshot

DEMO = "--demo=ndr,calm=1,hosts=16,radix=16"
HEADER = ["node", "port", "peer_node", "peer_port"]


@pytest.fixture(scope="module")
def whole():
    return snapshot(DEMO, "--fabric", "--tables", "devices,ports,fabric_ports")


@pytest.fixture
def cables(whole):
    """Each cable once, with the adapter's or the leaf's end first."""
    return [[port[key] for key in HEADER] for port in whole["fabric_ports"] if port["node"] < port["peer_node"]]


def as_csv(rows, **options):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **options}).writerows(rows)
    return text.getvalue()


def check(folder, saved, plan, *options, status):
    """Checks a saved snapshot. Returns the `miscabled` findings, or the message if the verdict is UNKNOWN."""
    (folder / "saved.json").write_text(json.dumps(saved))
    if plan is not None:
        plan = as_csv([HEADER, *plan]) if isinstance(plan, list) else plan
        (folder / "plan.csv").write_bytes(plan.encode() if isinstance(plan, str) else plan)
        options += ("--expect", folder / "plan.csv")
    done = run("check", folder / "saved.json", *options, *["--json"] * (status != 3), status=status)
    if status == 3:
        return done.stdout + done.stderr
    return [finding for finding in json.loads(done.stdout)["findings"] if finding["kind"] == "miscabled"]


def row_of(cables, node):
    return next(row for row in cables if row[0] == node)


def swap_peers(cables, one, other):
    one, other = row_of(cables, one), row_of(cables, other)
    one[2:], other[2:] = other[2:], one[2:]


def with_guids(whole, rows, form):
    guids = {port["node"]: form(port["guid"]) for port in whole["fabric_ports"]}
    return [[guids[a], p, guids[b], q] for a, p, b, q in rows]


FORMS = {
    "clean": lambda rows, _: as_csv([HEADER, *rows]),
    "no header": lambda rows, _: as_csv(rows),
    "twice": lambda rows, _: as_csv([HEADER, *rows, *(row[2:] + row[:2] for row in rows)]),
    "Excel": lambda rows, _: "\ufeff" + as_csv([HEADER, *rows, [""] * 4], delimiter=";", lineterminator="\r\n"),
    "sep": lambda rows, _: "sep=;\n" + as_csv(rows, delimiter=";", quoting=csv.QUOTE_ALL),
    "UTF-16": lambda rows, _: as_csv([HEADER, *rows], delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "decimals": lambda rows, _: as_csv([[a, f"{p}.0", b, f"{q},0"] for a, p, b, q in rows], delimiter=";"),
    "columns": lambda rows, _: as_csv([["Rack 7, as built"], [], ["Peer Port", "Note", "Node", "PEER-NODE", "Port"],
                                       *([q, 'a "long",\nnote', f" {a.upper()}\xa0", b, p] for a, p, b, q in rows)]),
    "other titles": lambda rows, _: as_csv([["Source", "Source Port", "Destination", "Destination Port"], *rows]),
    "devices": lambda rows, _: as_csv([["Host", "Port", "Switch", "Port"],
                                       *(row[0].split() + row[2:] if " " in row[0] else row for row in rows)]),
    "unused ports": lambda rows, _: as_csv([HEADER, ["# spare"], ["leaf-01", 60, "", ""], *rows, HEADER]),
    "GUIDs": lambda rows, whole: as_csv(with_guids(whole, rows, str)),
    "bare GUIDs": lambda rows, whole: as_csv(with_guids(whole, rows, lambda guid: guid[2:].upper())),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_a_plan_gives_the_same_answer(tmp_path, whole, cables, form):
    assert check(tmp_path, whole, FORMS[form](cables, whole), "--fabric", status=0) == []
    assert check(tmp_path, whole, FORMS[form](cables, whole), status=0) == []
    swap_peers(cables, "gpu-004 mlx5_1", "gpu-005 mlx5_1")
    [finding] = check(tmp_path, whole, FORMS[form](cables, whole), "--fabric", status=1)
    assert finding["advice"] == "Swap the plugs in leaf-03/4 and leaf-03/5."


def test_hosts_may_be_named_without_their_adapters(tmp_path, whole, cables):
    swapped = copy.deepcopy(cables)
    swap_peers(swapped, "gpu-004 mlx5_1", "gpu-005 mlx5_1")
    plans = [[[row[0].split()[0], *row[1:]] for row in rows] for rows in (cables, swapped)]
    assert check(tmp_path, whole, plans[0], "--fabric", status=0) == check(tmp_path, whole, plans[0], status=0) == []
    [finding] = check(tmp_path, whole, plans[1], "--fabric", status=1)
    assert finding["advice"] == "Swap the plugs in leaf-03/4 and leaf-03/5."


def test_names_of_a_node_name_map(tmp_path, whole, cables):
    guid = next(port["guid"] for port in whole["fabric_ports"] if port["node"] == "leaf-01")
    (tmp_path / "names").write_text(f'{guid} "rack 1, top"\n')
    plan = [[cell if cell != "leaf-01" else "rack 1, top" for cell in row] for row in cables]
    for scope in ([], ["--fabric"]):
        run(DEMO, "check", *scope, "--expect", "-", "--node-name-map", tmp_path / "names", input=as_csv(plan))


def test_an_export_of_the_fabric_is_a_plan_even_through_a_pipe():
    plan = run(DEMO, "--fabric", "--csv", "fabric_ports").stdout
    assert "cabled as planned" in run(DEMO, "check", "--fabric", "--expect", "-", input=plan).stdout
    subprocess.run(["bash", "-c", f"{RDMATOP} {DEMO} check --expect <({RDMATOP} {DEMO} --json)"], env=ENV, check=True)


def test_missing_extra_and_moved_cables(tmp_path, whole, cables):
    cables.remove(row_of(cables, "gpu-007 mlx5_0"))
    row_of(cables, "gpu-003 mlx5_2")[3] = 40
    cables += [["leaf-01", 41, "spine-01", 41], ["leaf-99", 1, "spine-01", 42], ["spine-02", 42, "leaf-99", 2]]
    found = {finding["message"]: finding["advice"] for finding in check(tmp_path, whole, cables, "--fabric", status=1)}
    assert found.keys() == {"The cable from leaf-01/7 to gpu-007 mlx5_0/1 is not in the plan",
                            "gpu-003 mlx5_2/1 goes to leaf-05/3, but should go to leaf-05/40",
                            "The cable from leaf-01/41 to spine-01/41 is missing, or has no link",
                            "leaf-99 is not in the fabric, so 2 planned cables are missing"}
    assert "Move the plug from leaf-05/3 to leaf-05/40." in found.values()
    assert check(tmp_path, whole, cables, status=0) == [], "these are other hosts' cables"


def test_a_plan_may_list_only_the_hosts_cables(tmp_path, whole, cables):
    [note] = check(tmp_path, whole, [row for row in cables if " " in row[0]], "--fabric", status=0)
    assert note["severity"] == "info" and note["affected"] == sum(" " not in row[0] for row in cables)


def test_a_host_checks_its_own_cables(tmp_path, whole, cables):
    host = whole["host"]
    swap_peers(cables, f"{host} mlx5_1", f"{host} mlx5_2")
    swap_peers(cables, f"{host} mlx5_5", "gpu-006 mlx5_5")
    cables.append([f"{host} mlx5_9", 1, "leaf-01", 40])
    found = check(tmp_path, whole, cables, status=1)
    assert sorted(finding["advice"].split()[0] for finding in found) == ["Move", "Plug", "Swap"]
    assert "Swap the plugs in mlx5_1/1 and mlx5_2/1." in [finding["advice"] for finding in found]
    assert all(finding["own_fault"] for finding in found)


def test_what_cannot_be_compared_is_unknown(tmp_path, whole, cables):
    assert "no adapter of this host" in check(tmp_path, whole, [["a", 1, "b", 2]], status=3)
    assert "no node of this fabric" in check(tmp_path, whole, [["a", 1, "b", 2]], "--fabric", status=3)
    without_mads = snapshot(DEMO, "--mads", "none")
    assert "8 cables of the plan cannot be checked" in check(tmp_path, without_mads, cables, status=3)


@pytest.mark.parametrize("plan, words", [
    ("node,port,peer_node,peer_port\n\na,1,b,x\n", ":3: peer_port is 'x'"),
    ('node,port,peer_node,peer_port,note\na,1,b,2,"two\nlines"\na,1.5,b,3\n', ":4: port is '1.5'"),
    ("a,1,b,2\na,0,b,3\n", ":2: port is '0'"),
    ("a,1,b,2\na,2,b\n", ":2: peer_port is empty"),
    ("a,1,b,2\na,2\n", ":2: peer_node is empty"),
    ("a,1,b,2\n,2,b,3\n", ":2: node is empty"),
    ("a,1,b,2\na;2;b;3\na,3,b,4\n", ":2: "),
    ("a,1,b,2\na,1/1/2,b,3\n", ":2: port is '1/1/2'"),
    ("2.48E+15,1,b,2\n", ":1: a spreadsheet has rounded the GUID"),
    ('a,1,b,2\n"a,2,b,3\na,3,b,4\n', ":2: a quote opens"),
    ("node,port,peer_node\na,1,b\n", ":1: the header has no column peer_port"),
    ("node,port,peer_node,peer_port\n", "lists no cables"),
    ("a,1,b,\033[2J\n", "\\x1b[2J"),
    ("Dear all\n", ":1: this is neither"),
    (b"PK\3\4\0\0", "save the plan as CSV"),
    ("leaf-01,9,spine-01,1\nleaf-01,9,spine-02,1\n",
     ":2: leaf-01/9 leads to spine-02/1 here, but to spine-01/1 on line 1"),
    ('Switch 8 "S-0000000000200003"\n[1] "H-00000000001\n', ":2: a port's line"),
    ('Ca\t : 0x000000000010001c ports 1 devid 0x0 vendid 0x0 "host14"\n', "without -l"),
], ids=lambda value: "")
def test_a_mistake_is_named_with_its_line(tmp_path, whole, plan, words):
    assert words in check(tmp_path, whole, plan, "--fabric", status=3)


def test_plans_from_ibnetdiscover(fabric):
    def verdict(plan, *options):
        command = f"mad-tap rdmatop check -i 0.1 --ignore 'sm_*' --expect {plan} {' '.join(options)}"
        return fabric.attempt(command).stdout
    for option in ("", "-g", "-f", "-s", "-m", "-p"):
        fabric.sh(f"mad-tap ibnetdiscover {option} >plan{option} 2>&1")
        assert "cabled as planned" in verdict(f"plan{option}", "--fabric"), option
    assert "cabled as planned" in verdict("plan") and "cabled as planned" in verdict("plan-p")
    # Replaced adapters have other GUIDs, and keep their names.
    fabric.sh("sed 's/H-00000000001/H-00000000009/' plan >replaced")
    assert "cabled as planned" in verdict("replaced", "--fabric")
    for command in ('Unlink "leaf3"[1]', 'Unlink "leaf3"[2]', 'Unlink "leaf2"[1]', 'Link "leaf3"[1] "host13"[1]',
                    'Link "leaf3"[2] "host12"[1]'):
        fabric.console(command)
    for plan in ("plan", "plan-p"):
        text = verdict(plan, "--fabric", "--ignore", "port_init")
        assert text.count("miscabled:") == 2 and "from leaf2/1 to host8/1 is missing" in text, text
        assert "Swap the plugs in leaf3/1 and leaf3/2." in text or "Swap the plugs in leaf3/2 and leaf3/1." in text


def fabric_of(whole, hosts):
    """A snapshot with these hosts, each given as a dictionary from its adapters to their leaves."""
    guids, used, ports = {}, {}, []
    for host, rails in hosts.items():
        for device, leaf in rails.items():
            used[leaf] = used.get(leaf, 0) + 1
            ends = [(f"{host} {device}", 1, "ca"), (f"leaf{leaf}", used[leaf], "switch")]
            ends = [{"node": node, "guid": f"0x{guids.setdefault(node, len(guids) + 1):016x}", "port": port,
                     "type": kind} for node, port, kind in ends]
            ports += [{**whole["fabric_ports"][0], **near, **{f"peer_{key}": value for key, value in far.items()}}
                      for near, far in (ends, ends[::-1])]
    return {**{key: whole[key] for key in ("schema", "time", "host")},
            "fabric_ports": sorted(ports, key=lambda port: (port["guid"], port["port"]))}


def rail_optimised(count, rails=4, per_leaf=8):
    return {f"gpu{host:02}": {f"mlx5_{rail}": host // per_leaf * rails + rail for rail in range(rails)}
            for host in range(count)}


def test_crossed_rails_are_found_without_a_plan(tmp_path, whole):
    hosts = rail_optimised(16)
    hosts["gpu03"].update(mlx5_1=2, mlx5_2=1)
    hosts["gpu09"].update(mlx5_0=7)
    hosts["gpu12"].update(mlx5_3=3)
    found = check(tmp_path, fabric_of(whole, hosts), None, "--fabric", status=1)
    assert [(finding["severity"], finding["message"][:5], finding["advice"]) for finding in found] == [
        ("warning", "gpu03", "These rails are crossed. Swap the cables of mlx5_1 and mlx5_2 at the host."),
        ("warning", "gpu09", "Unless that is by design, move mlx5_0 to leaf4."),
        ("info", "gpu12", "Unless that is by design, move mlx5_3 to leaf7.")]
    saved = fabric_of(whole, hosts)
    assert check(tmp_path, saved, [[port[key] for key in HEADER] for port in saved["fabric_ports"]], "--fabric",
                 status=0) == [], "a plan overrules the inference"


def random_leaves():
    choice = random.Random(1)
    return {f"gpu{host}": {f"mlx5_{rail}": choice.randrange(4) for rail in range(4)} for host in range(60)}


@pytest.mark.parametrize("hosts", [
    rail_optimised(17),
    {f"gpu{host}": {f"mlx5_{rail}": (8 * host + rail) // 30 for rail in range(8)} for host in range(20)},
    {f"gpu{host}": {f"mlx5_{rail}": (host + rail) % 4 for rail in range(4)} for host in range(17)},
    random_leaves(),
    {**rail_optimised(8), "store1": {"mlx5_0": 1, "mlx5_1": 0}, "login1": {"mlx5_0": 3}, "gpu99": {"mlx5_0": 2}},
    {**rail_optimised(8), "gpu07": {"mlx5_0": 0, "mlx5_1": 2, "mlx5_2": 3}},
    {**rail_optimised(8), "gpu07": {f"mlx5_{rail + 1}": rail for rail in range(4)}},
    {**rail_optimised(8), "gpu07": {f"mlx5_{rail}": 0 for rail in range(4)}},
], ids=["half-filled rack", "leaves filled in turn", "striped", "random", "storage and login", "a missing card",
        "other device names", "all on one leaf"])
def test_other_designs_are_not_miscabled(tmp_path, whole, hosts):
    assert check(tmp_path, fabric_of(whole, hosts), None, "--fabric", status=0) == []
