"""What check says, and remembers, beyond a single fault on a healthy machine."""
import json
import os
import resource
import time

import pytest
from harness import ROOT, Terminal, run
from machines import aws_guest, azure_guest, bluefield, bonded_roce, gb200, hgx_b200, hgx_h100, hgx_rails, pod
from sysfs import EDR, GEN3, GEN4, HDR, NDR, Machine, Port
from test_machines import card_gone, card_without_driver, rail_down, rising, trade_names

CALM = "--demo=ndr,calm=1,hosts=32,radix=16"


def table(machine, name):
    return json.loads(run(*machine.write(), "--json", "-i", 0, "--tables", name).stdout)[name]


def findings(machine, *options, status):
    return json.loads(machine.check("--json", *options, status=status).stdout)["findings"]


def headline(machine, *options, status):
    return machine.check(*options, status=status).stdout.splitlines()[0]


def age_state(machine, seconds):
    """Moves every time in the state file back, as if the last run were that long ago."""
    def aged(value, key=""):
        if isinstance(value, dict):
            return {name: aged(each, name) for name, each in value.items()}
        if isinstance(value, list):
            return [aged(each, key) for each in value]
        return value - seconds * 10**9 if key.endswith("_ns") and value else value
    lines = machine.state.read_text().splitlines()
    machine.state.write_text("".join(json.dumps(aged(json.loads(line))) + "\n" for line in lines))


@pytest.fixture
def hgx(tmp_path):
    return hgx_h100(tmp_path)


@pytest.fixture
def state(hgx):
    """The option for a state in which `hgx` was healthy."""
    hgx.check("--state", hgx.state, status=0)
    return "--state", hgx.state


def test_each_port_has_its_role(tmp_path):
    roles = [(port["role"], port["counted"]) for port in table(bluefield(tmp_path), "ports")]
    assert {role: roles.count(role) for role in roles} == {
        ("physical", "yes"): 2, ("representor", "no"): 16, ("sub_function", "no"): 2, ("virtual_function", "no"): 2}
    assert [port["role"] for port in table(hgx_b200(tmp_path), "ports")[3:5]] == ["nvlink_management", "physical"]


def test_a_representor_does_not_repeat_the_uplinks_counters(tmp_path):
    metrics = run(*bluefield(tmp_path).write(), "--prometheus", "-i", 0).stdout
    assert metrics.count("\nrdmatop_port_tx_bytes_total{") == 6 and metrics.count('role="representor"') == 16


def test_functions_count_where_their_parent_is_left_out_of_view(tmp_path):
    assert headline(bluefield(tmp_path), "-d", "mlx5_[45]", "--expect-ports", 2, status=0) == "OK: 2 ports active"


def test_a_pods_own_interface_is_not_the_ports(tmp_path):
    port = table(pod(tmp_path), "ports")[0]
    assert (port["rate_bps"], port["netdev"], port["netdev_state"], port["mtu"]) == (400e9, None, "elsewhere", None)


def test_all_rails_down_is_one_finding_though_ethernet_is_up(tmp_path):
    machine = hgx_b200(tmp_path)
    for rail in machine.rails:
        rail.ports = [Port(state="1: DOWN")]
    machine.check(status=0)
    for rail in machine.rails:
        rail.ports[0].files["phys_state"] = "2: Polling"
    [finding] = findings(machine, status=2)
    assert finding["message"].startswith("8 ports are down: mlx5_4/1, mlx5_5/1") and finding["affected"] == 8


def test_a_silenced_port_leaves_its_group(hgx):
    for rail in hgx.rails[:3]:
        rail_down(hgx, rail)
    assert headline(hgx, "--silence", "mlx5_0", status=2) == "CRITICAL: 2 ports are down: mlx5_1/1, mlx5_2/1"


@pytest.mark.parametrize("expecting", [False, True])
def test_with_no_subnet_manager_that_is_the_headline(hgx, expecting):
    for adapter in hgx.adapters[:9]:
        adapter.ports[0].state, adapter.ports[0].lid = "2: INIT", 0
    text = hgx.check("--threshold", "init_grace=0.5", *hgx.line * expecting, status=2).stdout
    assert text.startswith("CRITICAL: There is no subnet manager: 9 ports") and "port_init" not in text


def test_an_interface_that_was_set_down_is_neither_down_nor_flapping(tmp_path):
    machine = bonded_roce(tmp_path)
    bond = machine.rails[0].ports[0].netdev
    for _ in range(3):
        for enabled in True, False:
            machine.rails[0].ports[0].state = "4: ACTIVE" if enabled else "1: DOWN"
            for netdev in bond, *bond.members:
                netdev.enabled = netdev.carrier = enabled
                netdev.downs += not enabled
            text = machine.check("--state", machine.state, status=0).stdout
    assert "was set down" in text


@pytest.mark.parametrize("driver, mode, status", [("vfio-pci", "Y", 0), ("mlx5_core", "N", 0), ("mlx5_core", "Y", 2)])
def test_a_card_without_a_device_is_a_fault_unless_it_may_be_elsewhere(hgx, state, driver, mode, status):
    hgx.rails[2].name, hgx.rails[2].function.driver = None, driver
    hgx.files["module/ib_core/parameters/netns_mode"] = mode
    assert "mlx5_2" in hgx.check(*state, status=status).stdout
    hgx.check(status=status)


def test_a_dead_card_can_be_left_out_or_silenced_by_its_address(hgx):
    address = card_without_driver(hgx, hgx.rails[0])
    for options in ["-x", address], ["--silence", address], ["-d", "mlx5_*"], ["--ignore", "device_missing"]:
        assert not hgx.check(*options, status=0).stderr


def test_a_slot_at_its_best_is_one_note(hgx):
    for rail in hgx.rails:
        rail.function.above.best = rail.function.link = GEN4
    [note] = [each for each in findings(hgx, status=0) if each["kind"] == "pcie_slow"]
    assert note["message"].startswith("8 adapters are limited by their PCIe slots")


def test_where_slots_are_out_of_view_like_cards_tell_a_low_link_from_an_old_slot(tmp_path):
    machine = Machine(tmp_path, hgx_rails(count=2))
    for adapter in machine.adapters:
        adapter.function.above, adapter.function.link = None, GEN4
    machine.check(status=0)
    machine.adapters[1].function.link = GEN3
    assert "limits mlx5_1 to 126 Gb/s" in headline(machine, status=1)


def test_slow_rails_are_a_fault_and_extra_slow_ports_a_note(hgx):
    hgx.adapters[8].ports[0].rate = HDR
    assert "mlx5_8/1 runs at only 4X HDR" in hgx.check(*hgx.line, status=0).stdout
    del hgx.adapters[8]
    hgx.rails[1].ports[0].rate = hgx.rails[6].ports[0].rate = HDR
    assert headline(hgx, status=1) == "WARNING: 2 ports run slower than similar ports: mlx5_1/1, mlx5_6/1"


def test_a_dead_link_stays_a_fault_through_days_and_reboots_until_it_is_forgotten(hgx, state):
    rail_down(hgx, hgx.rails[3])
    assert "last seen up at" in hgx.check(*state, status=2).stdout
    age_state(hgx, 30 * 86400)
    hgx.rails[3].ports = [Port(state="1: DOWN")]
    hgx.check(*state, status=2)
    hgx.check(*state, "--forget", "mlx5_3/1", status=0)
    hgx.check(*state, status=0)
    for port_state, status in ("4: ACTIVE", 0), ("1: DOWN", 2):
        hgx.rails[3].ports[0].state = port_state
        hgx.check(*state, status=status)


def test_forgetting_one_fault_leaves_the_others(hgx, state):
    card_gone(hgx, hgx.rails[0])
    rail_down(hgx, hgx.rails[1])
    hgx.rails[2].ports[0].rate = EDR
    assert headline(hgx, *state, "--forget", "mlx5_0", "--forget", "mlx5_1", status=1).startswith("WARNING: mlx5_2/1")
    assert [each["device"] for each in findings(hgx, *state, status=1) if each["severity"] != "info"] == ["mlx5_2"]
    assert "--forget needs --state" in hgx.check("--forget", "mlx5_0", status=3).stderr


def test_a_replaced_card_does_not_inherit_the_old_ones_counters(hgx, state):
    hgx.rails[0].guid += 1000
    hgx.rails[0].ports[0].counters |= {"link_downed": 9, "symbol_error": 900}
    hgx.check(*state, status=0)


def test_a_run_on_some_devices_leaves_the_state_of_the_others(hgx, state):
    rail_down(hgx, hgx.rails[5])
    hgx.rails[5].ports = [Port(state="1: DOWN")]
    card_gone(hgx, hgx.rails[6])
    hgx.check(*state, "-d", "mlx5_0", status=0)
    faults = [each["device"] for each in findings(hgx, *state, status=2) if each["severity"] != "info"]
    assert sorted(faults) == ["mlx5_5", "mlx5_6"]


def test_a_chosen_name_that_moved_to_another_card_loses_no_card(hgx, state):
    trade_names(hgx)
    hgx.check(*state, "-d", "mlx5_3", status=0)
    hgx.check(*state, status=0)


def test_an_expected_snapshot_follows_cards_and_spares_functions(tmp_path):
    machine = gb200(tmp_path)
    run(*machine.write(), "--json", "-i", 0, "-o", tmp_path / "good")
    trade_names(machine)
    machine.check("--expect", tmp_path / "good", status=0)
    machine = bluefield(tmp_path)
    run(*machine.write(), "--json", "-i", 0, "-o", tmp_path / "good")
    del machine.adapters[2:]
    machine.rails[0].ports[1].state = "1: DOWN"
    machine.check("--expect", tmp_path / "good", status=0)
    del machine.adapters[1]
    assert "mlx5_1: this device is missing" in headline(machine, "--expect", tmp_path / "good", status=2)


def test_errors_are_given_with_the_span_that_they_cover(hgx, state):
    counters = hgx.rails[0].ports[0].counters
    age_state(hgx, 600)
    counters["symbol_error"] += 300
    assert headline(hgx, *state, status=1) == "WARNING: mlx5_0/1 received 300 errors in 10 min"
    age_state(hgx, 10 * 3600)
    counters["symbol_error"] += 5000
    assert headline(hgx, *state, status=1) == "WARNING: mlx5_0/1 received 5,000 errors in 10 h"


def test_a_trickle_of_errors_within_the_limit_is_no_fault(hgx, state):
    for _ in range(14):
        age_state(hgx, 300)
        hgx.rails[0].ports[0].counters["symbol_error"] += 8
        hgx.check(*state, status=0)


def test_totals_of_unknown_age_are_one_note_that_points_to_state(hgx):
    hgx.rails[0].ports[0].counters["symbol_error"] = 900
    hgx.rails[1].ports[0].counters["link_downed"] = 4
    [note] = [each for each in findings(hgx, status=0) if each["kind"] == "error_totals"]
    assert note["affected"] == 2 and "--state" in note["advice"]
    assert "error_totals" not in hgx.check("--state", hgx.state, status=0).stdout


def test_a_file_says_how_long_its_rates_are(hgx, tmp_path):
    sysfs = hgx.write()
    with rising(hgx, {"class/infiniband/mlx5_0/ports/1/counters/symbol_error": 1}):
        run(*sysfs, "--json", "-i", 2, "-o", tmp_path / "snapshot")
    live = json.loads((tmp_path / "snapshot").read_text())["findings"][0]["message"]
    assert live.endswith("in 2 s")
    assert run("check", tmp_path / "snapshot", status=1).stdout.startswith(f"WARNING: {live}")


def test_ok_needs_rates_or_a_state_to_compare_with(hgx, state):
    assert headline(hgx, "-i", 0, status=3).startswith("UNKNOWN: there are no rates")
    hgx.check("-i", 0, *state, status=0)
    run("check", CALM, "--fabric", "-i", 0, status=3)
    rail_down(hgx, hgx.rails[0])
    hgx.check("-i", 0, status=2)


def test_what_could_not_be_read_is_said():
    text = run("check", f"{CALM},container=1,user=plain", "-i", 0.1).stdout
    assert text.startswith("OK: 8 ports active; error counters could not be read on 8 ports")
    assert "Not read: sms: needs root" in text
    assert "lists no more than 5000 QPs" in run("check", f"{CALM},qps=20000", "-i", 0.1).stdout


def test_an_expectation_that_cannot_be_checked_is_unknown(tmp_path):
    machine = aws_guest(tmp_path)
    machine.rails[0].ports[0].rate = EDR
    assert "no true rate for" in headline(machine, *machine.line, status=3)
    (tmp_path / "empty").mkdir()
    run("--sysfs", tmp_path / "empty", "--json", "-i", 0, "-o", tmp_path / "none")
    assert "has no ports" in machine.check("--expect", tmp_path / "none", status=3).stderr
    run(f"{CALM},user=plain", "--fabric", "--json", "-i", 0, "-o", tmp_path / "denied")
    assert "could not be read" in run("check", CALM, "--fabric", "--expect", tmp_path / "denied", status=3).stderr
    run(CALM, "--fabric", "--json", "-i", 0, "--tables", "fabric_ports", "-o", tmp_path / "fabric")
    assert "nothing was compared" in run("check", CALM, "-i", 0.1, "--expect", tmp_path / "fabric", status=3).stdout


def test_trouble_with_the_state_hides_no_fault(hgx, tmp_path):
    def full_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))
    rail_down(hgx, hgx.rails[0])
    (tmp_path / "notes").write_text("my notes\n")
    for path, limit in (hgx.state, full_disk), (tmp_path / "no/folder", None), (tmp_path / "notes", None):
        done = run("check", "-i", 0.05, *hgx.write(), "--state", path, status=2, preexec_fn=limit)
        assert done.stdout.startswith("CRITICAL") and str(path) in done.stderr
    assert (tmp_path / "notes").read_text() == "my notes\n"


def test_a_state_from_the_first_release_is_still_understood(tmp_path):
    """Version 0.1.0 wrote it for this machine, with mlx5_2 down and mlx5_3 having flapped."""
    machine = hgx_h100(tmp_path)
    heading, *ends = map(json.loads, (ROOT / "tests/data/version1.state").read_text().splitlines())
    machine.state.write_text("".join(json.dumps(each) + "\n" for each in [{**heading, "host": os.uname()[1]}, *ends]))
    age_state(machine, -int(time.time() - heading["host_seen_ns"] / 1e9))
    machine.rails[2].ports = [Port(state="1: DOWN")]
    machine.rails[3].ports[0].counters["link_downed"] = 2
    trade_names(machine)
    faults = [(each["kind"], each["device"]) for each in findings(machine, "--state", machine.state, status=2)]
    assert faults[:2] == [("link_down", "mlx5_3"), ("link_flapping", "mlx5_4")] and len(faults) == 3


def test_kinds_can_be_ignored(hgx, tmp_path):
    rail_down(hgx, hgx.rails[0])
    assert "(silenced)" in hgx.check("--ignore", "pcie_slow,link_down", status=0).stdout
    (tmp_path / "ini").write_text("ignore = pcie_slow, link_down\n")
    hgx.check("--config", tmp_path / "ini", status=0)
    assert "no kind of finding 'link_dawn'" in hgx.check("--ignore", "link_dawn", status=3).stderr


def test_a_name_that_matches_nothing_says_so(hgx, state):
    for option in "--silence", "--device", "--forget":
        assert f"{option} 'mlx6_0' matches no" in hgx.check(*state, option, "mlx5_0", option, "mlx6_0", status=0).stderr
        assert not hgx.check(*state, option, "mlx5_0", status=0).stderr


@pytest.mark.parametrize("file", ["node_desc", "node_guid", "ports/1/link_layer", "device/current_link_speed"])
def test_a_device_that_hangs_while_it_is_described_hides_no_other(hgx, state, file):
    sysfs = hgx.write()
    path = hgx.root / "class/infiniband/mlx5_1" / file
    path.unlink(missing_ok=True)
    os.mkfifo(path)
    document = json.loads(run(*sysfs, "--json", "-i", 0, "--timeout", 1).stdout)
    assert len(document["devices"]) == 11 and len(document["ports"]) >= 10
    done = run("check", *sysfs, *state, *hgx.line, "-i", 0.05, "--timeout", 1, status=3)
    assert "mlx5_1 has not answered" in done.stdout


def test_ethernet_is_named_in_its_own_terms_and_totals_count_rails(here):
    machine = bluefield(here.folder)
    with Terminal(here, "rdmatop " + " ".join(map(str, machine.write())), (132, 16)) as terminal:
        terminal.expect(r"mlx5_0 +ACTIVE +200 GbE", "Adapters 2 of 2 up", absent="HDR")
        terminal.press("2")
        terminal.expect("200 GbE", "RATE", absent="HDR")


def test_a_card_that_keeps_its_interface_and_loses_its_device_is_missed(tmp_path):
    machine = bluefield(tmp_path)
    machine.check("--state", machine.state, status=0)
    sysfs = machine.write()
    (machine.root / "class/infiniband/mlx5_1").unlink()
    assert "mlx5_1" in run("check", "-i", 0.05, *sysfs, "--state", machine.state, status=2).stdout.splitlines()[0]


def test_in_a_pod_a_rail_that_goes_down_was_not_handed_away(tmp_path):
    machine = pod(tmp_path)
    machine.check("--state", machine.state, status=0)
    machine.rails[0].ports[0].state = "1: DOWN"
    assert "set down" not in machine.check("--state", machine.state, status=None).stdout


def test_dark_rails_are_a_fault_beside_a_storage_port_that_is_up(hgx):
    hgx.adapters[8].board = "STORAGE"
    for rail in hgx.rails:
        rail.ports = [Port(state="1: DOWN", files={"phys_state": "2: Polling"})]
    hgx.rails[0].ports[0].files["phys_state"] = "3: Disabled"
    assert headline(hgx, status=2).startswith("CRITICAL: 8 ports are down")


@pytest.mark.parametrize("rates, status", [([NDR] * 9 + [EDR], 1), ([NDR] * 5 + [EDR], 1), ([NDR] * 8 + [EDR] * 2, 0),
                                           ([NDR] * 7 + ["200 Gb/sec (2X NDR)"], 0), ([NDR] * 4 + [HDR], 0),
                                           ([NDR] * 4 + ["100 Gb/sec (1X NDR)"] * 4, 1)])
def test_a_slow_port_is_a_rail_if_the_fast_ones_are_no_whole_set(tmp_path, rates, status):
    machine = Machine(tmp_path, hgx_rails(count=len(rates)))
    for adapter, rate in zip(machine.adapters, rates):
        adapter.ports[0].rate = rate
    assert "link_degraded" in machine.check(status=status).stdout


def test_each_member_of_a_bond_may_go_down_once(tmp_path):
    machine = bonded_roce(tmp_path)
    machine.check("--state", machine.state, status=0)
    for status in 0, 1:
        for member in machine.rails[0].ports[0].netdev.members:
            member.ups, member.downs = member.ups + 1, member.downs + 1
        machine.check("--state", machine.state, status=status)


def test_a_dead_card_keeps_its_name_for_choosing_it(hgx, state):
    card_without_driver(hgx, hgx.rails[2])
    hgx.check(*state, "-x", "mlx5_2", status=0)
    assert "mlx5_2" in headline(hgx, *state, "-d", "mlx5_*", status=2)


def test_a_guests_front_end_does_not_stand_in_for_a_rail(tmp_path):
    machine = azure_guest(tmp_path)
    machine.rails[0].ports[0].state = "1: DOWN"
    assert "Only 7 of the 8" in headline(machine, "--expect-ports", 8, status=2)


def test_an_expected_snapshot_without_roles_spares_ports_that_do_not_count(tmp_path):
    machine = hgx_b200(tmp_path)
    good = json.loads(run(*machine.write(), "--json", "-i", 0).stdout)
    for row in good["ports"] + good["devices"]:
        row.pop("role")
        row.pop("counted", None)
    (tmp_path / "good").write_text(json.dumps(good))
    machine.check("--expect", tmp_path / "good", status=0)
