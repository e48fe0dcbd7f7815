"""A host described as a list of adapters, and written out as the kernel would lay it out in sysfs."""
import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from harness import run

GEN3, GEN4, GEN5 = (8, 16), (16, 16), (32, 16)
NDR, HDR, EDR = "400 Gb/sec (4X NDR)", "200 Gb/sec (4X HDR)", "100 Gb/sec (4X EDR)"
LINK_COUNTERS = ("port_xmit_data port_rcv_data port_xmit_packets port_rcv_packets port_xmit_wait symbol_error "
                 "link_downed port_rcv_errors").split()


@dataclass
class Function:
    """A PCI function. `link` and `best` are (GT/s, lanes); `above` is the bridge that it hangs from."""

    address: str
    above: "Function | None" = None
    ids: tuple = (0x15b3, 0x1021)
    kind: int = 0x020700
    driver: "str | None" = "mlx5_core"
    best: tuple = GEN5
    link: "tuple | None" = None
    physfn: "Function | None" = None
    files: dict = field(default_factory=dict)

    @property
    def path(self):
        return f"{self.above.path if self.above else 'devices/pci0000:00'}/{self.address}"


@dataclass
class Netdev:
    name: str
    megabits: int = 200000
    carrier: bool = True
    enabled: bool = True
    ups: int = 1
    downs: int = 1
    port_name: "str | None" = None
    members: list = field(default_factory=list)


@dataclass
class Port:
    layer: str = "InfiniBand"
    rate: str = NDR
    state: str = "4: ACTIVE"
    lid: int = 0
    counters: dict = field(default_factory=lambda: dict.fromkeys(LINK_COUNTERS, 0))
    hw_counters: dict = field(default_factory=dict)
    netdev: "Netdev | None" = None
    files: dict = field(default_factory=dict)


@dataclass
class Adapter:
    """An RDMA device. Without a name it is only a function on the bus."""

    name: "str | None"
    function: Function
    ports: list
    board: str = "MT_0000000838"
    guid: int = 0
    sub_function: "str | None" = None


def bridge(address, above=None, best=GEN5):
    return Function(address, above, ids=(0x1000, 0xc030), kind=0x060400, driver="pcieport", best=best)


def behind_switch(bus, best=GEN5):
    """The downstream port of a PCIe switch under a root port. A card there is at bus + 3."""
    root = bridge(f"0000:{bus:02x}:01.0", best=best)
    return bridge(f"0000:{bus + 2:02x}:00.0", bridge(f"0000:{bus + 1:02x}:00.0", root, best), best)


class Machine:
    def __init__(self, folder, adapters, rails=(), line=()):
        """`rails` are the adapters that jobs use, and `line` is the options that the machine's owner would give."""
        self.root, self.state = Path(folder) / "sys", Path(folder) / "state"
        self.adapters, self.rails, self.line = list(adapters), list(rails), list(line)
        self.files, self.own_netdevs = {}, []
        for number, adapter in enumerate(self.adapters, 1):
            adapter.guid = 0xb83fd20300000000 + number

    def put(self, path, text):
        path = self.root / path
        path.parent.mkdir(parents=True, exist_ok=True)
        new = self.root / "new"
        new.write_bytes(text if isinstance(text, bytes) else f"{text}\n".encode())
        new.replace(path)

    def link(self, path, target):
        path, target = self.root / path, self.root / target
        for folder in path.parent, target:
            folder.mkdir(parents=True, exist_ok=True)
        if not path.is_symlink():
            path.symlink_to(f"{os.path.relpath(target.parent, path.parent)}/{target.name}")

    def write_function(self, function):
        if function.above:
            self.write_function(function.above)
        self.link(f"bus/pci/devices/{function.address}", function.path)
        if function.driver:
            self.link(f"{function.path}/driver", f"bus/pci/drivers/{function.driver}")
        if function.physfn:
            self.link(f"{function.path}/physfn", function.physfn.path)
        files = {"vendor": f"{function.ids[0]:#06x}", "device": f"{function.ids[1]:#06x}",
                 "class": f"{function.kind:#08x}", **function.files}
        for name, (gts, lanes) in ("current", function.link or function.best), ("max", function.best):
            files |= {f"{name}_link_speed": f"{gts}.0 GT/s PCIe" if gts else "Unknown", f"{name}_link_width": lanes}
        for name, text in files.items():
            self.put(f"{function.path}/{name}", text)

    def write_netdev(self, netdev, owner):
        """`owner` is the folder of its function, or None for a virtual interface."""
        path = f"{owner if owner and not netdev.members else 'devices/virtual'}/net/{netdev.name}"
        self.link(f"class/net/{netdev.name}", path)
        for member in netdev.members:
            self.link(f"{path}/lower_{member.name}", self.write_netdev(member, owner))
            self.link(f"{owner}/net/{member.name}/master", path)
        if owner and not netdev.members:
            self.link(f"{path}/device", owner)
        files = {"speed": netdev.megabits if netdev.carrier else -1, "mtu": 9000, "phys_port_name": netdev.port_name,
                 "flags": "0x1003" if netdev.enabled else "0x1002", "operstate": "up" if netdev.carrier else "down",
                 "carrier": int(netdev.carrier) if netdev.enabled else None, "carrier_up_count": netdev.ups,
                 "carrier_down_count": netdev.downs, "bonding/mode": "802.3ad 4" if netdev.members else None,
                 "bonding/slaves": " ".join(member.name for member in netdev.members) or None}
        for name, text in files.items():
            if text is not None:
                self.put(f"{path}/{name}", text)
        return path

    def write_port(self, path, port, owner):
        is_down = port.state == "1: DOWN"
        files = {"state": port.state, "phys_state": "3: Disabled" if is_down else "5: LinkUp", "rate": port.rate,
                 "link_layer": port.layer, "lid": hex(port.lid), "sm_lid": hex(port.lid > 0), **port.files}
        files |= {f"counters/{name}": value for name, value in port.counters.items()}
        files |= {f"hw_counters/{name}": value for name, value in port.hw_counters.items()}
        if port.netdev:
            files["gid_attrs/ndevs/0"] = port.netdev.name
            self.write_netdev(port.netdev, owner)
        for name, text in files.items():
            self.put(f"{path}/{name}", text)

    def write_adapter(self, adapter):
        self.write_function(adapter.function)
        if not adapter.name:
            return
        owner = adapter.function.path + (f"/{adapter.sub_function}" if adapter.sub_function else "")
        path = f"{owner}/infiniband/{adapter.name}"
        self.link(f"class/infiniband/{adapter.name}", path)
        self.link(f"{path}/device", owner)
        self.put(f"{path}/node_guid", adapter.guid.to_bytes(8, "big").hex(":", 2))
        self.put(f"{path}/board_id", adapter.board)
        for number, port in enumerate(adapter.ports, 1):
            self.write_port(f"{path}/ports/{number}", port, owner)

    def write(self):
        """Lays the machine out as it is now, and returns the options that read it."""
        shutil.rmtree(self.root, ignore_errors=True)
        for adapter in self.adapters:
            self.write_adapter(adapter)
        for netdev in self.own_netdevs:
            self.write_netdev(netdev, None)
        for path, text in self.files.items():
            self.put(path, text)
        return "--sysfs", self.root

    def check(self, *options, status=None):
        done = run("check", "-i", 0.05, *self.write(), *options, status=None)
        assert status in (None, done.returncode), done.stdout + done.stderr
        return done
