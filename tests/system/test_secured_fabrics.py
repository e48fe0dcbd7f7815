"""Partitions and keys, through the kernel's own MAD layer and with real OpenSMs."""
import re
import time

import pytest
from captures import capture_in
from commands import live_commands
from harness import Terminal, eventually

TENANT_FIRST = "Default=0x7fff: ALL=full; Tenant=0x12,indx0: ALL_CAS=full;"
LIMITED = "Default=0x7fff: ALL=limited, ALL_SWITCHES=full, SELF=full;"
M_KEY = 0x5ec2e75ec2e70002  # at protection level 0, anyone may read it
# The lab's options, whether the fabric can be listed, and the most refusals.
FABRICS = {
    "open": (["--keys", "readable"], True, 0),
    "tenant_key_first": (["--partitions", TENANT_FIRST], True, 0),
    "limited": (["--partitions", LIMITED], True, 0),
    "m_key_and_limited": (["--partitions", LIMITED, "--keys", "mkey"], True, 0),
    "m_key_and_trust_model": (["--keys", "mkey,saetm"], False, 2),
}


def tour(lab, seconds):
    """The dashboard, in the views that ask the fabric most."""
    with Terminal(lab, "rdmatop --fabric", (132, 40)) as terminal:
        until = time.monotonic() + seconds
        terminal.expect("SM ok", seconds=60)
        for key in "1", "2", "5", "6", "7":
            terminal.press(key)
            time.sleep(max(until - time.monotonic(), 0) / 3)
            terminal.expect("SM ok", absent="NO SM|not answer|SILENT")
        time.sleep(max(until - time.monotonic(), 0))


@pytest.mark.parametrize("name", FABRICS)
def test_a_healthy_fabric_passes_and_raises_no_trap(start_hca, name):
    options, can_be_listed, most_refusals = FABRICS[name]
    lab = start_hca(*options)
    text = lab.sh("rdmatop check --state state")
    assert text.startswith("OK: 1 port active") and "sm_" not in text

    done = lab.attempt("rdmatop check --fabric --state state")
    assert "sm_" not in done.stdout and "node_unreachable" not in done.stdout
    if can_be_listed:
        assert done.returncode == 0, done.stdout
        assert ("not permitted" in done.stdout) == ("limited" in name)
        lab.console('PerformanceSet "spine1"[2] PortCounters.SymbolErrorCounter=500')
        lab.console('PerformanceSet "leaf3"[1] PortCounters.SymbolErrorCounter=400')
        done = lab.attempt("rdmatop check --fabric --state state")
        assert done.returncode == 1 and "spine1/2 received 500 errors" in done.stdout, done.stdout
        assert "leaf3/1 received 400 errors" in done.stdout
    else:
        assert done.returncode == 3 and "not permitted" in done.stdout.splitlines()[0], done.stdout
    assert len(lab.refusals()) <= most_refusals

    lab.sh(": >$FABRIC_DIR/hca0.mads")
    tour(lab, 60 if most_refusals else 5)
    assert len(lab.refusals()) <= most_refusals

    capture = capture_in(lab, "--fabric -n 1")
    assert bool(capture.assert_round_trip()["fabric_ports"]) == can_be_listed
    if name == "open":
        assert f"{M_KEY:x}" in lab.sh("smpquery -K -D portinfo 0,1 0") and not capture.holds(M_KEY)

    # An export reads what record does, and check was tried above.
    commands = [command for command in live_commands("/tmp", "hca0", 1) if not re.search(" 0.05 (-|check)", command)]
    for command in commands if "m_key" in name else []:
        lab.attempt(f": >$FABRIC_DIR/hca0.mads; rdmatop --fabric {command}")
        assert lab.sh("cat $FABRIC_DIR/hca0.mads") and len(lab.refusals()) <= most_refusals, command


def test_switches_that_are_limited_members_too_are_not_asked(start_hca):
    lab = start_hca("--sms", 1, "--partitions", "Default=0x7fff: ALL=limited, SELF=full; Tenant=0x12: ALL=full;")
    for mads in "all", "no-smp":
        done = lab.attempt(f"rdmatop check --fabric --mads {mads}")
        assert done.returncode == 3 and "ALL_SWITCHES=full" in done.stdout.splitlines()[0], done.stdout
    assert lab.refusals() == []
    lab.sh(": >$FABRIC_DIR/hca0.mads; rdmatop check --mads none")
    assert lab.sh("cat $FABRIC_DIR/hca0.mads") == ""


def test_what_the_sa_hides_is_neither_lost_nor_passed_over(start_hca):
    lab = start_hca("--partitions", LIMITED)
    lab.sh("rdmatop --fabric --json -i 0 -o all.json")
    text = lab.sh("rdmatop check --fabric --expect all.json --mads no-smp")
    assert "the SA hides whether 15 switch ports are up" in text.splitlines()[0]
    done = lab.attempt("rdmatop route --mads no-smp host2 leaf3")
    assert done.returncode == 2 and "does not list the cable" in done.stderr

    lab.sh("rdmatop --fabric --mads no-smp --json -n 0 --tables findings,fabric_nodes >samples 2>&1 & echo $! >pid")
    eventually(lambda: "host0" in lab.sh("tail -n 1 samples"), 60)
    lab.sh("kill -KILL ${FABRIC_SM_PIDS%% *}")
    eventually(lambda: '"name":"host1"' in lab.sh("tail -n 2 samples"), 120)
    assert "node_unreachable" not in lab.sh("sleep 5; kill $(<pid); cat samples")


def test_hidden_switches_are_never_ok_and_a_known_key_is_not_tried_without_the_sa(start_hca):
    only_our_leaf = "Default=0x7fff: ALL=limited, 0x200000=full, SELF=full;"
    lab = start_hca("--sms", 1, "--keys", "mkey", "--partitions", only_our_leaf)
    done = lab.attempt("rdmatop check --fabric --state state")
    assert done.returncode == 3 and "does not list what lies behind" in done.stdout, done.stdout
    lab.attempt("kill -KILL $FABRIC_SM_PIDS; rdmatop check --state state")
    assert lab.refusals() == []
