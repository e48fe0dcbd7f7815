"""check on the machines that people own: no alarm while they are healthy, and each single fault named."""
import contextlib
import threading

import pytest
from harness import run
from machines import MACHINES, aws_guest, azure_guest, bluefield, bonded_roce, gb200, hgx_b200, hgx_h100, pod

WITH_CABLES = set(MACHINES) - {aws_guest, azure_guest}


def netdevs_of(port):
    return (port.netdev.members or [port.netdev]) if port.netdev else []


def nothing(machine):
    pass


def trade_names(machine):
    named = [adapter for adapter in machine.adapters if adapter.name]
    names = [adapter.name for adapter in named]
    for adapter, name in zip(named, names[1:] + names[:1]):
        adapter.name = name


def trade_names_without_guids(machine):
    trade_names(machine)
    for adapter in machine.adapters:
        adapter.guid = 0


def withdraw_functions(machine):
    """Guests and pods end: functions that are not rails go, and representors go down."""
    machine.adapters = [adapter for adapter in machine.adapters if adapter in machine.rails
                        or not (adapter.sub_function or adapter.function.link == (0, 0))]
    for adapter in machine.rails:
        for port in adapter.ports[1:]:
            port.state = "1: DOWN"


def one_burst_of_errors(machine):
    counters = machine.rails[0].ports[0].counters
    if counters:
        counters["symbol_error"] += 40


@pytest.mark.parametrize("change", [nothing, trade_names, trade_names_without_guids, withdraw_functions,
                                    one_burst_of_errors])
@pytest.mark.parametrize("build", MACHINES)
def test_a_healthy_machine_passes(build, change, tmp_path):
    machine = build(tmp_path)
    machine.check("--state", machine.state, status=0)
    change(machine)
    for options in [], machine.line, ["--state", machine.state], [*machine.line, "--state", machine.state]:
        assert machine.check(*options, status=0).stdout.startswith("OK: ")


def rail_down(machine, rail):
    port = rail.ports[0]
    port.state = "1: DOWN"
    port.counters["link_downed"] += 1
    for netdev in {id(each): each for each in [*netdevs_of(port), port.netdev] if each}.values():
        netdev.carrier, netdev.downs = False, netdev.downs + 1


def rail_slow(machine, rail):
    port = rail.ports[0]
    port.rate = "50 Gb/sec (1X HDR)"
    for netdev in netdevs_of(port):
        netdev.megabits = 50000


def rail_flapping(machine, rail):
    port = rail.ports[0]
    port.counters["link_downed"] += 0 if port.netdev else 3
    for netdev in netdevs_of(port)[:1]:
        netdev.ups, netdev.downs = netdev.ups + 3, netdev.downs + 3


def card_gone(machine, rail):
    machine.adapters = [adapter for adapter in machine.adapters
                        if rail.function not in (adapter.function, adapter.function.physfn)]


def card_gone_and_names_close_up(machine, rail):
    names = [adapter.name for adapter in machine.rails]
    card_gone(machine, rail)
    for adapter, name in zip([adapter for adapter in machine.rails if adapter is not rail], names):
        adapter.name = name
    return rail.function.address if rail is not machine.rails[-1] else rail.name


def card_without_driver(machine, rail):
    card_gone(machine, rail)
    machine.adapters.append(rail)
    rail.name = rail.function.driver = None
    return rail.function.address


def card_trained_low(machine, rail):
    rail.function.link = (8, 4)


def switch_trained_low(machine, rail):
    rail.function.above.above.link = (8, 4)


def bond_member_down(machine, rail):
    member = rail.ports[0].netdev.members[1]
    member.carrier, member.downs = False, member.downs + 1
    return member.name


def errors_rising(machine, rail):
    pass


@contextlib.contextmanager
def rising(machine, paths):
    """Raises each of these files by its step, a few hundred times a second."""
    stop = threading.Event()

    def work():
        turn = 0
        while not stop.wait(0.003):
            turn += 1
            for path, step in paths.items():
                machine.put(path, turn * step)

    thread = threading.Thread(target=work)
    thread.start()
    yield
    stop.set()
    thread.join()


# Each fault, the machines to which it applies, and those of them on which check names it with no options at all.
FAULTS = [
    (rail_down, set(MACHINES) - {aws_guest}, WITH_CABLES - {pod}),
    (rail_slow, MACHINES, {hgx_h100, hgx_b200, gb200, aws_guest}),
    (rail_flapping, WITH_CABLES, []),
    (card_gone, MACHINES, []),
    (card_gone_and_names_close_up, set(MACHINES) - {azure_guest, bluefield, pod}, []),
    (card_without_driver, set(MACHINES) - {azure_guest}, set(MACHINES) - {azure_guest}),
    (card_trained_low, set(MACHINES) - {azure_guest}, set(MACHINES) - {azure_guest}),
    (switch_trained_low, set(MACHINES) - {azure_guest, bonded_roce}, set(MACHINES) - {azure_guest, bonded_roce}),
    (bond_member_down, [bonded_roce], [bonded_roce]),
    (errors_rising, WITH_CABLES, WITH_CABLES),
]
PLANTED = [pytest.param(build, fault, with_state, id=f"{build.__name__}-{fault.__name__}-{'state' * with_state}")
           for fault, applies, seen_plainly in FAULTS for build in MACHINES for with_state in (True, False)
           if build in (applies if with_state else seen_plainly)]


@pytest.mark.parametrize("build, fault, with_state", PLANTED)
def test_a_single_fault_is_named(build, fault, with_state, tmp_path):
    machine = build(tmp_path)
    options = [*machine.line, "--state", machine.state] if with_state else []
    rail = machine.rails[0]
    machine.check(*options, status=0)
    name = fault(machine, rail) or rail.name
    counter = f"class/infiniband/{rail.name}/ports/1/counters/symbol_error"
    sysfs = machine.write()
    with rising(machine, {counter: 5} if fault is errors_rising else {}):
        done = run("check", "-i", 0.2 if fault is errors_rising else 0.05, *sysfs, *options, status=None)
    # In a guest the headline is the unmet expectation, and a note beneath it names a rail that has gone.
    text = done.stdout if (build, fault) == (azure_guest, card_gone) else done.stdout.splitlines()[0]
    assert done.returncode in (1, 2) and name in text, done.stdout


@pytest.mark.parametrize("fault", [rail_flapping, one_burst_of_errors, rail_down])
def test_trouble_on_a_guests_rail_is_a_note_unless_it_is_expected_to_be_up(fault, tmp_path):
    machine = azure_guest(tmp_path)
    machine.check("--state", machine.state, status=0)
    fault(machine) if fault is one_burst_of_errors else fault(machine, machine.rails[0])
    assert "mlx5_ib0/1" in machine.check("--state", machine.state, status=0).stdout


def test_efa_resends_and_unresponsive_peers_are_findings_that_do_not_drain(tmp_path):
    machine = aws_guest(tmp_path)
    folders = [f"class/infiniband/{rail.name}/ports/1/hw_counters" for rail in machine.rails]
    sysfs = machine.write()
    with rising(machine, {f"{folders[0]}/tx_pkts": 100, f"{folders[0]}/retrans_pkts": 50,
                          f"{folders[1]}/tx_pkts": 100000, f"{folders[1]}/retrans_pkts": 50,
                          f"{folders[2]}/unresponsive_remote_events": 1}):
        text = run("check", "-i", 0.5, *sysfs).stdout
    names = [rail.name for rail in machine.rails]
    assert f"retransmits: {names[0]}/1 resends" in text and names[1] not in text
    assert f"peers_unresponsive: {names[2]}/1" in text
