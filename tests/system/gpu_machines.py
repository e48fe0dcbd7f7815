"""Made-up hosts with GPUs, in the shapes of real ones, written out as sysfs and procfs."""
import json
import struct
from dataclasses import dataclass

from harness import run
from sysfs import GEN4, Adapter, Function, Machine, Port

ISOLATING, DIRECT_TRANSLATED = 0x1d, 0x40
BROADCOM, CONNECTX_SWITCH = (0x1000, 0xc030), (0x15b3, 0x197c)
VERSION = "NVRM version: NVIDIA UNIX {}Kernel Module for x86_64  570.133.20"


@dataclass(eq=False)
class Part(Function):
    """A PCI function with a configuration space. `root` is its host bridge, if it has no bridge above it."""

    root: str = ""
    numa: int = 0
    acs: "int | None" = None
    ats: bool = False
    device_control: int = 0x5010

    @property
    def path(self):
        above = self.above.path if self.above else "devices/" + (self.root or "pci" + self.address[:-5])
        return f"{above}/{self.address}"

    @property
    def bus(self):
        return int(self.address[-7:-5], 16)

    def chain(self):
        return (self.above.chain() if self.above else []) + [self]


def bridge(address, above=None, ids=BROADCOM, **more):
    return Part(address, above, ids=ids, kind=0x060400, driver="pcieport", **more)


def gpu(address, above, **more):
    return Part(address, above, **{"ids": (0x10de, 0x2330), "kind": 0x030200, "driver": "nvidia", **more})


def vpd(card):
    fields = b"PN\x04test" + b"V3" + bytes([len(card)]) + card.encode()
    return b"\x82\x04\x00card\x90" + struct.pack("<H", len(fields)) + fields + b"\x78"


class GpuMachine(Machine):
    def __init__(self, folder, gpus, cards, others=()):
        super().__init__(folder, [Adapter(f"mlx5_{n}", card, [Port(lid=n + 1)]) for n, card in enumerate(cards)])
        self.gpus, self.cards, self.others, self.is_root = list(gpus), list(cards), list(others), True
        self.files = {"module/nvidia_peermem/version": "570.133.20",
                      "../proc/driver/nvidia/version": VERSION.format("")}

    def parts(self):
        ends = self.gpus + self.cards + self.others
        return list({part.address: part for end in ends for part in end.chain()}.values())

    def config_of(self, part):
        space = bytearray(4096)
        struct.pack_into("<HHxxH3xH", space, 0, *part.ids, 0x10, 0)
        struct.pack_into("<H", space, 10, part.kind >> 8)
        if part.kind == 0x060400:
            beneath = [other.bus for other in self.parts() if part in other.chain()[:-1]]
            space[14], space[24:27] = 1, bytes([part.bus, min(beneath), max(beneath)])
        space[0x34], space[0x40:0x42], space[0x60] = 0x40, b"\x01\x60", 0x10
        struct.pack_into("<H", space, 0x68, part.device_control)
        struct.pack_into("<I", space, 0x100, 0x0001 | 0x1b0 << 20)
        struct.pack_into("<IHH", space, 0x1b0, 0x0f | (0 if part.acs is None else 0x220 << 20), 0, part.ats << 15)
        struct.pack_into("<IHH", space, 0x220, 0x0d, 0x5f, part.acs or 0)
        return bytes(space[:4096 if self.is_root else 64])

    def write_function(self, function):
        if function.address not in self.written:
            self.written.add(function.address)
            function.files |= {"config": self.config_of(function), "numa_node": function.numa}
            super().write_function(function)

    def write(self):
        self.written = set()
        line = super().write()
        for part in self.gpus + self.others:
            self.write_function(part)
        for part in self.gpus:
            (self.root / "../proc/driver/nvidia/gpus" / part.address).mkdir(parents=True, exist_ok=True)
            if hasattr(part, "group"):
                self.link(f"{part.path}/iommu_group", f"kernel/iommu_groups/{part.group}")
        for part in self.others + self.cards:
            if hasattr(part, "group"):
                self.link(f"{part.path}/iommu_group", f"kernel/iommu_groups/{part.group}")
        return *line, "--procfs", self.root / "../proc"

    def tables(self, names="gpus,affinity,pcie_tree,findings,sources"):
        return json.loads(run("--json", "-i", 0, "--tables", names, *self.write()).stdout)


def switched(folder, switches=4):
    """As an HGX server: a switch for each GPU and adapter, and isolating ACS only where no such traffic passes."""
    gpus, cards = [], []
    for number in range(switches):
        bus, numa = 0x10 + 0x20 * number, number * 2 // switches
        top = bridge(f"0000:{bus + 1:02x}:00.0", bridge(f"0000:{bus:02x}:01.0", ids=(0x8086, 0x352a), acs=ISOLATING))
        gpus.append(gpu(f"0000:{bus + 3:02x}:00.0", bridge(f"0000:{bus + 2:02x}:00.0", top, acs=0), numa=numa))
        cards.append(Part(f"0000:{bus + 4:02x}:00.0", bridge(f"0000:{bus + 2:02x}:01.0", top, acs=1), numa=numa))
    nvswitch_port = bridge("0000:f2:00.0", bridge("0000:f1:00.0", bridge("0000:f0:01.0")), acs=ISOLATING)
    others = [Part("0000:f3:00.0", nvswitch_port, ids=(0x10de, 0x22a3), kind=0x068000, driver="nvidia-nvswitch"),
              Part("0000:01:00.0", bridge("0000:00:0c.0"), ids=(0x1a03, 0x2000), kind=0x030000, driver="ast"),
              Part("0000:02:00.0", bridge("0000:00:0d.0"), ids=(0x1002, 0x515e), kind=0x030000, driver="radeon")]
    return GpuMachine(folder, gpus, cards, others)


def nested(folder):
    """Two GPUs and two adapters share a switch, one GPU through a second switch. A third adapter has its own port."""
    top = bridge("0000:41:00.0", bridge("0000:40:01.0"))
    lower = bridge("0000:46:00.0", bridge("0000:42:03.0", top))
    gpus = [gpu("0000:43:00.0", bridge("0000:42:00.0", top)), gpu("0000:48:00.0", bridge("0000:47:00.0", lower))]
    cards = [Part(f"0000:{0x44 + n:02x}:00.0", bridge(f"0000:42:0{1 + n}.0", top)) for n in range(2)]
    return GpuMachine(folder, gpus, cards + [Part("0000:49:00.0", bridge("0000:40:03.0", best=GEN4))])


def data_direct(folder):
    """As a GB300: each adapter is in a PCI domain of its own, and its DMA function is beside the GPU."""
    gpus, cards, functions = [], [], []
    for number in range(2):
        far, near = f"{number:04x}", f"{number + 8:04x}"
        top = bridge(f"{near}:01:00.0", bridge(f"{near}:00:00.0", ids=(0x10de, 0x22b1), acs=0x1c), CONNECTX_SWITCH)
        lower = bridge(f"{near}:04:00.0", bridge(f"{near}:02:01.0", top, CONNECTX_SWITCH, acs=0x15), CONNECTX_SWITCH)
        gpus.append(gpu(f"{near}:06:00.0", bridge(f"{near}:05:00.0", lower, CONNECTX_SWITCH, acs=ISOLATING)))
        functions.append(Part(f"{near}:03:00.0", bridge(f"{near}:02:00.0", top, CONNECTX_SWITCH, acs=0x19),
                              ids=(0x15b3, 0x2100), kind=0x080100, files={"vpd": vpd(f"card{number}")}))
        cards.append(Part(f"{far}:01:00.0", bridge(f"{far}:00:00.0", ids=(0x10de, 0x22b2), acs=ISOLATING),
                          ids=(0x15b3, 0x1023), files={"vpd": vpd(f"card{number}")}))
        gpus[-1].group = functions[-1].group = number
    return GpuMachine(folder, gpus, cards, functions)
