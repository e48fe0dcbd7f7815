"""A larger fabric through the kernel's own MAD layer: whole SA tables, a fail-over, and a card that is pulled."""
import re

from harness import Terminal
from oracles import cables_of, ibnetdiscover_cables


def test_the_sa_gives_every_cable_and_changes_are_told_rightly(start_hca):
    lab = start_hca("--hosts", 200, "--radix", 24, "--adapters", 2)
    expected = ibnetdiscover_cables(lab.sh("ibnetdiscover -C hca0"))
    route = re.findall(r'"(spine\d+)"', lab.sh("ibtracert -C hca0 $(</sys/class/infiniband/hca0/ports/1/lid) 150"))
    lab.sh(": >$FABRIC_DIR/hca0.mads")
    document = lab.json("rdmatop --mads no-smp --fabric --json -i 0 --tables fabric_ports")
    assert cables_of(document) == expected and len(expected) > 400
    assert all(port["tx_bytes"] is not None for port in document["fabric_ports"])
    hops = lab.json("rdmatop route --mads no-smp --json -i 0 host2 150")["hops"]
    assert [hop["node"] for hop in hops if "spine" in hop["node"]] == route and route
    assert not re.search(r"^0x8?1 ", lab.sh("cat $FABRIC_DIR/hca0.mads"), re.M)

    with Terminal(lab, "rdmatop", (132, 40)) as terminal:
        terminal.expect("SM ok", "2 devices", seconds=60)
        terminal.press("6")
        terminal.expect("host1 .*\n│ standby")
        lab.sh("kill -KILL ${FABRIC_SM_PIDS%% *}")
        terminal.expect("SILENT, was master", "host1 .*\n│ master", seconds=120)
        lab.sh("kill ${HCA_PIDS##* }")
        terminal.press("7", "t")
        terminal.expect(r"host1 \(LID \d+\) took over from host0", "The device hca1 went away", absent="appeared",
                        seconds=60)
