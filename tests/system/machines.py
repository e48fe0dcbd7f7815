"""Healthy machines of the kinds that people own. Their shapes follow public listings; none is a capture."""
from sysfs import EDR, GEN4, GEN5, HDR, NDR, Adapter, Function, Machine, Netdev, Port, behind_switch, bridge

ETHERNET = 0x020000
NO_LINK = (0, 0)


def infiniband(name, function, lid, **port):
    adapter = Adapter(name, function, [Port(lid=lid, **port)])
    adapter.ports[0].counters["port_xmit_data"] = 10**12
    return adapter


def roce(name, function, netdev, board="MT_0000000359", **adapter):
    rate = {25000: "25 Gb/sec (1X EDR)", 100000: EDR, 200000: HDR, 400000: NDR}[netdev.megabits]
    state = "4: ACTIVE" if netdev.carrier else "1: DOWN"
    return Adapter(name, function, [Port("Ethernet", rate, state, netdev=netdev)], board, **adapter)


def uncabled(name):
    return Netdev(name, 100000, carrier=False, ups=0)


def front_end(first, bus=0xe0):
    """A dual-port ConnectX-6 Dx with one port cabled."""
    slot = bridge(f"0000:{bus:02x}:01.0")
    slot.link = GEN4
    functions = [Function(f"0000:{bus + 1:02x}:00.{i}", slot, (0x15b3, 0x101d), ETHERNET, best=GEN4) for i in (0, 1)]
    return [roce(f"mlx5_{first}", functions[0], Netdev(f"ens{bus}f0", 100000)),
            roce(f"mlx5_{first + 1}", functions[1], uncabled(f"ens{bus}f1"))]


def hgx_rails(first=0, count=8):
    return [infiniband(f"mlx5_{first + i}", Function(f"0000:{16 * i + 19:02x}:00.0", behind_switch(16 * i + 16)),
                       10 + i)
            for i in range(count)]


def expecting(count, rate):
    return "--expect-ports", count, "--expect-rate", rate


def hgx_h100(folder):
    """Eight NDR rails behind PCIe switches, an NDR200 storage port of the same make, and Ethernet."""
    rails = hgx_rails()
    storage = infiniband("mlx5_8", Function("0000:a1:00.0", bridge("0000:a0:01.0")), 30, rate="200 Gb/sec (2X NDR)")
    return Machine(folder, [*rails, storage, *front_end(9)], rails, expecting(8, "400G"))


def hgx_b200(folder):
    """Also four functions that manage NVLink, of which two carry the mark, and which wait in INIT."""
    rails, managers = hgx_rails(4), []
    for i in range(4):
        vpd = b"\x82\x04\x00mezz\x90\x11\x00VA\x0eMLX:SMDL=SW_MNG\x78" if i < 2 else b"\x82\x04\x00mezz\x78"
        function = Function(f"0000:05:00.{i}", bridge("0000:00:05.0"), best=(8, 2), files={"vpd": vpd})
        managers.append(Adapter(f"mlx5_{i}", function, [Port(rate="100 Gb/sec (2X HDR)", state="2: INIT")], "MT_1121"))
    return Machine(folder, [*managers, *rails, *front_end(12)], rails, expecting(8, "400G"))


def gb200(folder):
    """Four ConnectX-8 at 800 Gb/s, each with its own PCIe switch under a Gen5 port of Grace, in its own domain."""
    rails = []
    for i, domain in enumerate(("0000", "0002", "0010", "0012")):
        upstream = bridge(f"{domain}:01:00.0", bridge(f"{domain}:00:00.0"), (64, 16))
        upstream.link = GEN5
        function = Function(f"{domain}:03:00.0", bridge(f"{domain}:02:00.0", upstream, (64, 16)), (0x15b3, 0x1023),
                            best=(64, 16))
        rails.append(infiniband(f"mlx5_{i}", function, 10 + i, rate="800 Gb/sec (4X XDR)"))
    direct = Adapter(None, Function("0008:03:00.0", ids=(0x15b3, 0x2100), kind=0x080100, driver="mlx5_ib"), [])
    return Machine(folder, [*rails, direct, *front_end(4)], rails, expecting(4, "800G"))


def azure_guest(folder):
    """Every adapter is a virtual function that has no physfn, the front end's too."""
    rails = [infiniband(f"mlx5_ib{i}", Function(f"010{i + 1}:00:00.0", ids=(0x15b3, 0x101e), link=NO_LINK), 10 + i)
             for i in range(8)]
    front = Function("7a3c:00:02.0", ids=(0x15b3, 0x101a), kind=ETHERNET, link=NO_LINK)
    return Machine(folder, [*rails, roce("mlx5_an0", front, Netdev("enP31292s1", 100000))], rails, expecting(8, "400G"))


def aws_guest(folder):
    """Sixteen EFA devices, in pairs behind switches."""
    rails = []
    for i in range(16):
        function = Function(f"0000:{8 * i + 19:02x}:00.0", behind_switch(8 * i + 16), (0x1d0f, 0xefa2), ETHERNET, "efa")
        counters = dict.fromkeys("tx_bytes rx_bytes tx_pkts retrans_pkts unresponsive_remote_events".split(), 0)
        port = Port("Unknown", HDR, counters={}, hw_counters=counters)
        rails.append(Adapter(f"rdmap{8 * i + 19}s0", function, [port]))
    ena = Adapter(None, Function("0000:00:05.0", ids=(0x1d0f, 0xec20), kind=ETHERNET, driver="ena"), [])
    return Machine(folder, [*rails, ena], rails, expecting(16, "200G"))


def bluefield(folder):
    """Two uplinks in switchdev mode, each with representors that are mostly down, a sub-function and a VF."""
    rails, functions, slot = [], [], behind_switch(0)
    for i in 0, 1:
        function = Function(f"0000:03:00.{i}", slot, (0x15b3, 0xa2dc), ETHERNET)
        rails.append(roce(f"mlx5_{i}", function, Netdev(f"p{i}", port_name=f"p{i}")))
        for vf in range(8):
            mirrored = {"port_xmit_data": 10**12, "symbol_error": 7, "link_downed": 3}
            rails[i].ports.append(Port("Ethernet", HDR, "1: DOWN" if vf % 4 else "4: ACTIVE", counters=mirrored))
        functions.append(roce(f"mlx5_{2 + i}", function, Netdev(f"enp3s0f{i}s0"), sub_function=f"mlx5_core.sf.{2 + i}"))
        virtual = Function(f"0000:03:00.{2 + i}", slot, (0x15b3, 0x101e), ETHERNET, link=NO_LINK, physfn=function)
        functions.append(roce(f"mlx5_{4 + i}", virtual, Netdev(f"enp3s0f{i}v0")))
    return Machine(folder, [*rails, *functions], rails, expecting(2, "200G"))


def bonded_roce(folder):
    """Four cards whose two ports are bonded, so that the second function of each has no RDMA device."""
    rails, seconds = [], []
    for i in range(4):
        slot = bridge(f"0000:{16 * i + 16:02x}:01.0")
        first, second = (Function(f"0000:{16 * i + 17:02x}:00.{j}", slot, kind=ETHERNET) for j in (0, 1))
        bond = Netdev(f"bond{i}", members=[Netdev(f"eth{2 * i + j}") for j in (0, 1)])
        rails.append(roce(f"mlx5_bond_{i}", first, bond))
        bond.megabits *= 2
        seconds.append(Adapter(None, second, []))
    return Machine(folder, [*rails, *seconds], rails, expecting(4, "400G"))


def pod(folder):
    """Two RoCE cards, whose GIDs name the host's interfaces. The pod has an eth0 of its own, and sees every card."""
    rails, others = [], []
    for i in range(8):
        function = Function(f"0000:{16 * i + 19:02x}:00.0", behind_switch(16 * i + 16), kind=ETHERNET)
        port = Port("Ethernet", files={"gid_attrs/ndevs/0": f"eth{i}"})
        (rails if i < 2 else others).append(Adapter(f"mlx5_{i}" if i < 2 else None, function, [port]))
    machine = Machine(folder, [*rails, *others], rails, expecting(2, "400G"))
    machine.own_netdevs = [Netdev("eth0", 10000)]
    machine.files = {"module/ib_core/parameters/netns_mode": "N"}
    return machine


MACHINES = [hgx_h100, hgx_b200, gb200, azure_guest, aws_guest, bluefield, bonded_roce, pod]
