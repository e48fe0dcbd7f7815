"""A poll and a scrape beside node_exporter's infiniband collector, on one sysfs tree."""
import socket
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from common import Host, Result

from .processes import cpu_seconds, running

DEVICES = 64
COUNTERS = """VL15_dropped excessive_buffer_overrun_errors link_downed link_error_recovery local_link_integrity_errors
    multicast_rcv_packets multicast_xmit_packets port_rcv_constraint_errors port_rcv_data port_rcv_errors
    port_rcv_packets port_rcv_remote_physical_errors port_rcv_switch_relay_errors port_xmit_constraint_errors
    port_xmit_data port_xmit_discards port_xmit_packets port_xmit_wait symbol_error unicast_rcv_packets
    unicast_xmit_packets""".split()
# node_exporter 1.5 does not read these, so they count only against rdmatop.
HW_COUNTERS = """duplicate_request implied_nak_seq_err local_ack_timeout_err out_of_buffer out_of_sequence
    packet_seq_err req_cqe_error req_cqe_flush_error req_remote_access_errors req_remote_invalid_request resp_cqe_error
    resp_cqe_flush_error resp_local_length_error resp_remote_access_errors rnr_nak_retry_err roce_adp_retrans
    rx_atomic_requests rx_dct_connect rx_icrc_encapsulated rx_read_requests rx_write_requests""".split()
FILES = {"board_id": "MT_0000000838", "fw_ver": "28.39.1002", "hca_type": "MT4129", "node_type": "1: CA",
         "ports/1/state": "4: ACTIVE", "ports/1/phys_state": "5: LinkUp", "ports/1/link_layer": "InfiniBand",
         "ports/1/rate": "400 Gb/sec (4X NDR)", "ports/1/lid": "0x7",
         **{f"ports/1/counters/{name}": "123456789" if name.endswith(("data", "packets")) else "3"
            for name in COUNTERS},
         **{f"ports/1/hw_counters/{name}": "12" for name in HW_COUNTERS}}
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def write_tree(root: Path) -> None:
    for device in range(DEVICES):
        for name, text in FILES.items():
            path = root / f"class/infiniband/mlx5_{device}" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text + "\n")


def scrape_cpu(host: Host, metric: str, series: int, command: str, scrapes: int = 40, interval: float = 0.25) -> float:
    """One scrape each interval, so rdmatop's figure holds one poll too. The command ends with its address's option."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    with running(host, *command.format(interval=interval).split(), address, stderr=subprocess.DEVNULL) as process:
        time.sleep(2)
        before, start = cpu_seconds(process.pid), time.monotonic()
        for scrape in range(1, scrapes + 1):
            with DIRECT.open(f"http://{address}/metrics") as reply:
                assert reply.read().decode().count(f"\n{metric}{{") >= series
            time.sleep(max(0, start + scrape * interval - time.monotonic()))
        return (cpu_seconds(process.pid) - before) / scrapes


def measure(host: Host) -> Iterator[Result]:
    write_tree(host.folder / "sys")
    ours = scrape_cpu(host, "rdmatop_port_tx_bytes_total", DEVICES, "rdmatop serve --sysfs sys -i {interval} --listen")
    theirs = scrape_cpu(host, "node_infiniband_port_data_transmitted_bytes_total", DEVICES,
                        "prometheus-node-exporter --path.sysfs sys --collector.disable-defaults "
                        "--collector.infiniband --web.disable-exporter-metrics --web.listen-address")
    yield Result(f"CPU of a poll and a scrape, {DEVICES} devices", ours, "node_exporter", theirs, faster=2)
