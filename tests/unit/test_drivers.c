/* Each driver's counters, and the shapes that hosts come in. */
#include "backend/device/driver_table.h"
#include "base/glob.h"
#include "base/text.h"
#include "rig.h"

#include <stdlib.h>
#include <string.h>

#define PORTS (TABLE(PORTS) | TABLE(DEVICES))

/* One counter rises by 1,000 in a second, and one field must show it. The names are the kernel's. */
static const struct expectation {
    const char *driver, *file, *key;
    double expected;
} expectations[] = {
    { "mlx5", "ports/1/hw_counters/out_of_buffer", "drops_per_s", 1000 },
    { "mlx5", "ports/1/counters/port_rcv_data", "rx_bps", 32000 },
    { "mlx5", "ports/1/hw_counters/rp_cnp_handled", "cnp_received_per_s", 1000 },
    { "mlx5", "ports/1/hw_counters/np_ecn_marked_roce_packets", "ecn_marked_per_s", 1000 },
    { "mlx5", "ports/1/hw_counters/packet_seq_err", "retransmits_per_s", 1000 },
    { "mlx4", "ports/1/hw_counters/sq_num_oos", "retransmits_per_s", 1000 },
    { "mlx4", "ports/1/counters/port_xmit_data", "tx_bps", 32000 },
    { "hfi1", "ports/1/hw_counters/TxWait", "xmit_wait_per_s", 1000 },
    { "hfi1", "ports/1/counters/port_xmit_data", "tx_bytes", 8000 },
    { "efa", "hw_counters/keep_alive_rcvd", NULL, 0 },
    { "efa", "ports/1/hw_counters/tx_bytes", "tx_bps", 8000 },
    { "efa", "ports/1/hw_counters/rdma_read_bytes", "rdma_read_bps", 8000 },
    { "efa", "ports/1/hw_counters/rx_drops", "drops_per_s", 1000 },
    { "efa", "ports/1/hw_counters/retrans_pkts", "retransmits_per_s", 1000 },
    { "efa", "ports/1/hw_counters/unresponsive_remote_events", "unresponsive_peers_per_s", 1000 },
    { "irdma", "ports/1/hw_counters/InRdmaWrites", "rdma_writes_per_s", 1000 },
    { "irdma", "ports/1/hw_counters/ip4InOctets", "rx_bps", 16000 },
    { "irdma", "ports/1/hw_counters/ip6InOctets", "rx_bps", 16000 },
    { "irdma", "ports/1/hw_counters/cnpSent", "cnp_sent_per_s", 1000 },
    { "irdma", "ports/1/hw_counters/tcpRetransSegs", "retransmits_per_s", 1000 },
    { "bnxt_re", "ports/1/hw_counters/active_qps", NULL, 0 },
    { "bnxt_re", "ports/1/hw_counters/rx_bytes", "rx_bps", 8000 },
    { "bnxt_re", "ports/1/hw_counters/rx_cnp_pkts", "cnp_received_per_s", 1000 },
    { "bnxt_re", "ports/1/hw_counters/np_cnp_pkts", "cnp_sent_per_s", 1000 },
    { "erdma", "ports/1/hw_counters/hw_rx_bytes_cnt", "rx_bps", 8000 },
    { "erdma", "ports/1/hw_counters/tx_bytes_cnt", "tx_bps", 8000 },
    { "erdma", "ports/1/hw_counters/rx_pps_limit_drop_cnt", "drops_per_s", 1000 },
    { "ionic", "ports/1/hw_counters/tx_rdma_ucast_bytes", "tx_bps", 8000 },
    { "ionic", "ports/1/hw_counters/rx_rdma_ecn_pkts", "ecn_marked_per_s", 1000 },
    { "ionic", "ports/1/hw_counters/tx_rdma_ack_timeout", "retransmits_per_s", 1000 },
    { "mana", "ports/1/hw_counters/received_cnps", "cnp_received_per_s", 1000 },
    { "mana", "hw_counters/sent_cnps", "cnp_sent_per_s", 1000 },
    { "mana", "ports/1/hw_counters/tx_packets", "tx_packets_per_s", 1000 },
    { "hns", "ports/1/hw_counters/rx_cnp_pkt", "cnp_received_per_s", 1000 },
    { "hns", "ports/1/hw_counters/tx_pkt", "tx_packets_per_s", 1000 },
    { "cxgb4", "hw_counters/ip4InSegs", "rx_packets_per_s", 1000 },
    { "rxe", "ports/1/hw_counters/ack_deferred", NULL, 0 },
    { "rxe", "ports/1/hw_counters/sent_pkts", "tx_packets_per_s", 1000 },
    { "siw", "/sys/class/net/eth0/statistics/rx_packets", "rx_packets_per_s", 1000 },
};

static void write_counters(struct rig *rig, const char *driver, const char *device, int value)
{
    char path[200];

    for (const struct expectation *each = expectations; each < expectations + ARRAY_LEN(expectations); each++)
        if (strcmp(each->driver, driver) == 0)
            rig_write(rig, *each->file == '/' ? each->file : FORMAT(path, "%s/%s", device, each->file), "%d\n", value);
}

static void every_driver_is_found_by_probing_and_read(void **state)
{
    for (const struct driver *driver = drivers + 1; driver < drivers + driver_count; driver++) {
        struct rig *rig = rig_open(NULL);
        /* The name must not reveal the driver, except for siw, which has no counters to identify it. */
        const char *device = driver->signature ? "rocep26s0f0" : "siw0";
        size_t checked = 0;
        rig_add_port(rig, device, words_have("hfi1 mlx4", driver->name) ? "InfiniBand" : "Ethernet",
                     "100 Gb/sec (4X EDR)");
        rig_write(rig, driver->signature ? "/unused" : "siw0/ports/1/gid_attrs/ndevs/0", "eth0\n");
        write_counters(rig, driver->name, device, 0);
        rig_poll(rig, PORTS);
        write_counters(rig, driver->name, device, 1000);
        rig_step(rig, PORTS, 1);
        assert_text(rig, DEVICES, "", "driver", driver->name);
        for (const struct expectation *each = expectations; each < expectations + ARRAY_LEN(expectations); each++) {
            if (each->key && strcmp(each->driver, driver->name) == 0) {
                assert_number(rig, PORTS, "", each->key, each->expected);
                checked++;
            }
        }
        assert_true(checked > 0);
        rig_close(rig);
    }
}

/*
 * Names in hw_counters/ as Linux's drivers define them, including near misses that must not be counted. Each of `sums`
 * is a field, the units in one count, and the counters whose meaning adds up to it.
 */
static const struct kernel_driver {
    const char *name, *port_counters, *device_counters, *sums[10];
} kernel_drivers[] = {
    { .name = "rxe", /* sw/rxe/rxe_hw_counters.c */
      .port_counters =
          "sent_pkts rcvd_pkts duplicate_request out_of_seq_request rcvd_rnr_err send_rnr_err rcvd_seq_err "
          "ack_deferred retry_exceeded_err retry_rnr_exceeded_err completer_retry_err send_err "
          "link_downed rdma_sends rdma_recvs",
      .sums = { "tx_packets_per_s 1 sent_pkts", "rx_packets_per_s 1 rcvd_pkts", "drops_per_s 1 send_err",
                "retransmits_per_s 1 completer_retry_err", "link_downed 1 link_downed" } },
    { .name = "mana", /* hw/mana/counters.c */
      .port_counters = "requester_timeout requester_oos_nak requester_rnr_nak responder_rnr_nak responder_oos "
                       "responder_dup_request requester_implicit_nak received_cnps num_qps_congested rate_inc_events "
                       "num_qps_recovered current_rate dup_rx_requests tx_bytes rx_bytes rx_send_requests "
                       "rx_write_requests rx_read_requests tx_packets rx_packets",
      .device_counters = "sent_cnps received_ecns received_cnp_count qp_congested_events qp_recovered_events",
      .sums = { "tx_bps 8 tx_bytes", "rx_bps 8 rx_bytes", "tx_packets_per_s 1 tx_packets",
                "rx_packets_per_s 1 rx_packets", "retransmits_per_s 1 requester_timeout requester_oos_nak",
                "cnp_received_per_s 1 received_cnps", "cnp_sent_per_s 1 sent_cnps", "ecn_marked_per_s 1 received_ecns",
                "rdma_reads_per_s 1 rx_read_requests", "rdma_writes_per_s 1 rx_write_requests" } },
    { .name = "bnxt_re", /* hw/bnxt_re/hw_counters.c */
      .port_counters = "active_pds active_ahs active_qps active_srqs active_cqs active_mrs active_mws rx_pkts rx_bytes "
                       "tx_pkts tx_bytes recoverable_errors rx_roce_errors rx_roce_discards to_retransmits "
                       "seq_err_naks_rcvd max_retry_exceeded rnr_naks_rcvd missing_resp dup_req tx_atomic_req "
                       "tx_read_req tx_read_resp tx_write_req tx_send_req rx_atomic_req rx_read_req rx_read_resp "
                       "rx_write_req rx_send_req rx_roce_good_pkts rx_roce_good_bytes",
      .sums = { "tx_bps 8 tx_bytes", "rx_bps 8 rx_bytes", "tx_packets_per_s 1 tx_pkts", "rx_packets_per_s 1 rx_pkts",
                "drops_per_s 1 rx_roce_discards", "retransmits_per_s 1 to_retransmits seq_err_naks_rcvd",
                "rdma_reads_per_s 1 tx_read_req rx_read_req", "rdma_writes_per_s 1 tx_write_req rx_write_req" } },
    { .name = "erdma", /* hw/erdma/erdma_verbs.c */
      .port_counters = "tx_reqs_cnt tx_packets_cnt tx_bytes_cnt tx_disable_drop_cnt tx_bps_limit_drop_cnt "
                       "tx_pps_limit_drop_cnt rx_packets_cnt rx_bytes_cnt rx_disable_drop_cnt rx_bps_limit_drop_cnt "
                       "rx_pps_limit_drop_cnt",
      .sums = { "tx_bps 8 tx_bytes_cnt", "rx_bps 8 rx_bytes_cnt", "tx_packets_per_s 1 tx_packets_cnt",
                "rx_packets_per_s 1 rx_packets_cnt",
                ("drops_per_s 1 tx_disable_drop_cnt tx_bps_limit_drop_cnt tx_pps_limit_drop_cnt rx_disable_drop_cnt "
                 "rx_bps_limit_drop_cnt rx_pps_limit_drop_cnt") } },
    { .name = "irdma", /* hw/irdma/verbs.c */
      .port_counters = "ip4InOctets ip4InPkts ip4InReasmRqd ip4InMcastPkts ip4OutOctets ip4OutPkts ip4OutSegRqd "
                       "ip4OutMcastPkts ip6InOctets ip6InPkts ip6InMcastPkts ip6OutOctets ip6OutPkts ip6OutMcastPkts "
                       "tcpInSegs tcpOutSegs tcpRetransSegs iwInRdmaReads iwInRdmaSends iwInRdmaWrites iwOutRdmaReads "
                       "iwOutRdmaSends iwOutRdmaWrites cnpHandled cnpIgnored cnpSent ip4InMcastOctets RxUDP TxUDP",
      .sums = { "tx_bps 8 ip4OutOctets ip6OutOctets", "rx_bps 8 ip4InOctets ip6InOctets",
                "tx_packets_per_s 1 ip4OutPkts ip6OutPkts", "rx_packets_per_s 1 ip4InPkts ip6InPkts",
                "rdma_reads_per_s 1 iwInRdmaReads iwOutRdmaReads", "rdma_writes_per_s 1 iwInRdmaWrites iwOutRdmaWrites",
                "retransmits_per_s 1 tcpRetransSegs", "cnp_received_per_s 1 cnpHandled cnpIgnored",
                "cnp_sent_per_s 1 cnpSent" } },
    { .name = "cxgb4", /* hw/cxgb4/provider.c */
      .device_counters =
          "ip4InSegs ip4OutSegs ip4RetransSegs ip4OutRsts ip6InSegs ip6OutSegs ip6RetransSegs ip6OutRsts",
      .sums = { "tx_packets_per_s 1 ip4OutSegs ip6OutSegs", "rx_packets_per_s 1 ip4InSegs ip6InSegs",
                "retransmits_per_s 1 ip4RetransSegs ip6RetransSegs" } },
};

/* Each counter rises by an amount of its own, so a sum with a wrong or missing part comes out wrong. */
static unsigned rise_of(const char *counter)
{
    return 100000 + hash_mix(text_hash(counter)) % 900000;
}

static void write_folder(struct rig *rig, const char *folder, const char *names, unsigned seconds)
{
    char name[64], path[200];

    while (names && item_next(&names, " ", name, sizeof(name)))
        rig_write(rig, FORMAT(path, "rdma0/%s/%s", folder, name), "%u\n", seconds * rise_of(name));
}

static void fields_add_up_from_the_kernels_own_counter_names(void **state)
{
    char key[64], units[8], name[64];

    for (size_t i = 0; i < ARRAY_LEN(kernel_drivers); i++) {
        const struct kernel_driver *driver = &kernel_drivers[i];
        struct rig *rig = rig_open(NULL);
        rig_add_port(rig, "rdma0", "Ethernet", "100 Gb/sec (4X EDR)");
        for (unsigned seconds = 0; seconds < 2; seconds++) {
            write_folder(rig, "ports/1/hw_counters", driver->port_counters, seconds);
            write_folder(rig, "hw_counters", driver->device_counters, seconds);
            rig_step(rig, PORTS, 1);
        }
        assert_text(rig, DEVICES, "", "driver", driver->name);
        for (size_t sum = 0; sum < ARRAY_LEN(driver->sums) && driver->sums[sum]; sum++) {
            const char *rest = driver->sums[sum];
            double expected = 0;
            assert_true(item_next(&rest, " ", key, sizeof(key)) && item_next(&rest, " ", units, sizeof(units)));
            while (item_next(&rest, " ", name, sizeof(name)))
                expected += strtod(units, NULL) * rise_of(name);
            assert_number(rig, PORTS, "", key, expected);
        }
        rig_close(rig);
    }
}

static void byte_counters_are_not_scaled_and_made_up_rates_are_not_shown(void **state)
{
    struct rig *rig = rig_open(NULL);

    rig_add_port(rig, "efa_0", "Unknown", "100 Gb/sec (4X EDR)");
    rig_add_port(rig, "efa_1", "Unknown", "400 Gb/sec (8X HDR)");
    rig_add_port(rig, "erdma_0", "Ethernet", "40 Gb/sec (4X QDR)");
    for (int sample = 0; sample < 2; sample++) {
        rig_write(rig, "efa_0/ports/1/hw_counters/tx_bytes", "%s\n", sample ? "12500000000" : "0");
        rig_write(rig, "erdma_0/ports/1/hw_counters/tx_bytes_cnt", "%s\n", sample ? "1250000000" : "0");
        rig_step(rig, PORTS, 1);
    }
    assert_number(rig, PORTS, "device=efa_0", "tx_bps", 100e9);
    assert_absent(rig, PORTS, "device=efa_0", "rate_bps");
    assert_number(rig, PORTS, "device=efa_1", "rate_bps", 400e9);
    assert_number(rig, PORTS, "device=erdma_0", "tx_bps", 10e9);
    assert_number(rig, PORTS, "device=erdma_0", "rate_bps", 40e9);
    rig_close(rig);
}

static void files_that_count_nothing_are_absent_not_zero(void **state)
{
    struct rig *rig = rig_open(NULL);

    rig_add_port(rig, "hfi1_0", "InfiniBand", "100 Gb/sec (4X EDR)");
    rig_add_port(rig, "mlx4_0", "Ethernet", "40 Gb/sec (4X QDR)");
    rig_write(rig, "hfi1_0/ports/1/counters/port_xmit_wait", "0\n");
    rig_write(rig, "hfi1_0/ports/1/counters/symbol_error", "0\n");
    rig_write(rig, "mlx4_0/ports/1/counters/port_xmit_wait", "0\n");
    rig_write(rig, "mlx4_0/ports/1/counters/symbol_error", "0\n");
    rig_add_port(rig, "bnxt_re0", "Ethernet", "400 Gb/sec (4X NDR)");
    rig_write(rig, "bnxt_re0/ports/1/counters/symbol_error", "0\n");
    rig_poll(rig, PORTS);
    assert_rows(rig, PORTS, "xmit_wait=null and symbol_errors=null", 3);
    rig_close(rig);
}

static void a_netdev_supplies_the_bytes_and_the_mtu(void **state)
{
    struct rig *rig = rig_open(NULL);

    rig_add_port(rig, "rxe0", "Ethernet", "2.5 Gb/sec (1X SDR)");
    rig_write(rig, "rxe0/ports/1/gid_attrs/ndevs/0", "eth0\n");
    rig_write(rig, "rxe0/ports/1/hw_counters/sent_pkts", "5\n");
    rig_write(rig, "/sys/class/net/eth0/mtu", "1500\n");
    rig_write(rig, "/sys/class/net/eth0/statistics/tx_bytes", "123\n");
    rig_write(rig, "/sys/class/net/eth0/statistics/tx_packets", "99\n");
    rig_poll(rig, PORTS);
    assert_text(rig, PORTS, "", "bytes_source", "netdev");
    assert_number(rig, PORTS, "", "tx_bytes", 123);
    assert_number(rig, PORTS, "", "tx_packets", 5);
    assert_number(rig, PORTS, "", "mtu", 1024);
    assert_absent(rig, PORTS, "", "rate_bps");
    rig_close(rig);
}

static void a_bond_has_the_capacity_of_its_members(void **state)
{
    for (int backup = 0; backup < 2; backup++) {
        struct rig *rig = rig_open(NULL);
        rig_add_port(rig, "mlx5_bond_0", "Ethernet", "200 Gb/sec (4X HDR)");
        rig_write(rig, "mlx5_bond_0/ports/1/gid_attrs/ndevs/0", "bond0\n");
        rig_write(rig, "/sys/class/net/bond0/bonding/slaves", "eth0 eth1\n");
        rig_write(rig, "/sys/class/net/bond0/bonding/mode", "%s\n", backup ? "active-backup 1" : "802.3ad 4");
        rig_write(rig, "/sys/class/net/eth0/speed", "200000\n");
        rig_write(rig, "/sys/class/net/eth1/speed", "200000\n");
        for (int sample = 0; sample < 2; sample++) {
            rig_write(rig, "mlx5_bond_0/ports/1/counters/port_xmit_data", "%s\n", sample ? "11625000000" : "0");
            rig_step(rig, PORTS, 1);
        }
        assert_number(rig, PORTS, "", "rate_bps", backup ? 200e9 : 400e9);
        if (!backup)
            assert_number(rig, PORTS, "", "tx_ratio", 0.93);
        rig_close(rig);
    }
}

static void gids_are_listed_with_type_address_and_netdev(void **state)
{
    struct rig *rig = rig_open(NULL);

    rig_add_port(rig, "mlx5_0", "Ethernet", "100 Gb/sec (4X EDR)");
    rig_write(rig, "mlx5_0/ports/1/gids/0", "fe80:0000:0000:0000:0202:c9ff:fe01:0203\n");
    rig_write(rig, "mlx5_0/ports/1/gid_attrs/types/0", "IB/RoCE v1\n");
    rig_write(rig, "mlx5_0/ports/1/gids/1", "0000:0000:0000:0000:0000:0000:0000:0000\n");
    rig_write(rig, "mlx5_0/ports/1/gids/3", "0000:0000:0000:0000:0000:ffff:c000:0207\n");
    rig_write(rig, "mlx5_0/ports/1/gid_attrs/types/3", "RoCE v2\n");
    rig_write(rig, "mlx5_0/ports/1/gid_attrs/ndevs/3", "eth0.100\n");
    rig_export(rig, TABLE(GIDS));
    assert_rows(rig, GIDS, "", 2);
    assert_rows(rig, GIDS, "index=0 and type~v1 and address=fe80::202:c9ff:fe01:203", 1);
    assert_rows(rig, GIDS, "index=3 and type='RoCE v2' and address=192.0.2.7 and netdev=eth0.100", 1);
    rig_close(rig);
}

static void pause_time_is_the_stall_of_roce(void **state)
{
    struct rig *rig = rig_open("roce");
    double worst = 0;

    for (int second = 0; second < 60; second++) {
        rig_step(rig, PORTS | TABLE(PRIORITIES), 1);
        double paused = 0;
        SECTION_EACH (const struct priority_row, row, rig->snapshot.sections[TABLE_PRIORITIES])
            paused = row->device == name_of("mlx5_0") ? MAX(paused, row->pause_ratio) : paused;
        if (second)
            assert_number(rig, PORTS, "device=mlx5_0", "stall_ratio", paused);
        worst = MAX(worst, paused);
    }
    assert_true(worst > 0.05 && worst <= 1);
    assert_text(rig, PORTS, "device=mlx5_0", "stall_basis", "pause");
    assert_rows(rig, PORTS, "xmit_wait!=null", 0);
    assert_rows(rig, PRIORITIES, "device=mlx5_0 and pfc=on and priority=3 and dscp~26", 1);
    assert_rows(rig, PORTS, "device=mlx5_0 and fec_corrected>0 and cnp_received_per_s>=0", 1);
    assert_rows(rig, PORTS, "device=mlx5_bond_0 and bond_members=2 and rate_bps=400G", 1);
    assert_number(rig, PORTS, "device=mlx5_1", "mtu", 1024);
    rig_close(rig);
}

static void a_container_uses_netlink_until_given_the_hosts_sysfs(void **state)
{
    struct rig *rig = rig_open("ndr,container=1,user=plain");

    rig_export(rig, PORTS | TABLE(COUNTERS));
    assert_rows(rig, COUNTERS, "name=out_of_buffer and value>=0", 8);
    assert_rows(rig, PORTS, "tx_bytes=null", 8);
    assert_rows(rig, SOURCES, "name=counters and reason~--sysfs", 1);
    rig_close(rig);

    rig = rig_open("ndr,container=1,user=plain");
    rig->backend.sysfs = rig->settings.sysfs = "/host/sys";
    rig_export(rig, PORTS | TABLE(RESOURCES));
    assert_rows(rig, PORTS, "tx_bytes>0", 8);
    assert_rows(rig, RESOURCES, "kind=qp", 8);
    assert_rows(rig, SOURCES, "name=counters", 0);
    rig_close(rig);
}

static void functions_follow_their_parent_in_natural_order(void **state)
{
    struct rig *rig = rig_open("vfs");
    const struct device_row *previous = NULL;
    const char *parent = NULL;

    rig_poll(rig, PORTS);
    assert_rows(rig, DEVICES, "", 300);
    assert_rows(rig, PORTS, "", 300);
    assert_rows(rig, DEVICES, "parent=null and pcie_width=16 and numa_node>=0", 4);
    SECTION_EACH (const struct device_row, device, rig->snapshot.sections[TABLE_DEVICES]) {
        parent = device->parent ? parent : device->name;
        assert_ptr_equal(device->parent ? device->parent : device->name, parent);
        if (previous && previous->parent && device->parent)
            assert_true(strverscmp(previous->name, device->name) < 0);
        previous = device;
    }
    rig_close(rig);
}

static void an_excluded_device_is_left_alone(void **state)
{
    table_set all = tables_flagged(TABLE_DEFAULT) | TABLE(SWITCH_PORTS);
    struct rig *rig = rig_open("ndr");

    *LIST_PUSH(rig->settings.exclude) = rig->forbidden = "mlx5_3";
    rig->forbidden_index = 4;
    rig_export(rig, all);
    rig_step(rig, all, 1);
    assert_rows(rig, DEVICES, "", 7);
    assert_rows(rig, DEVICES, "index=4", 0);
    assert_int_equal(rig->trespasses, 0);
    rig_close(rig);
}

static bool has_stranger;

static int list_with_a_stranger(struct io *io, const char *path, io_entry_fn *each, void *context)
{
    if (has_stranger && strcmp(path, "/sys/class/infiniband") == 0)
        each(context, "stranger0");
    return inner_of(io)->file_list(inner_of(io), path, each, context);
}

static void a_device_that_only_sysfs_knows_is_found_too(void **state)
{
    struct rig *rig = rig_open("ndr");

    rig->io.file_list = list_with_a_stranger;
    rig_poll(rig, TABLE(DEVICES));
    has_stranger = true;
    rig_step(rig, TABLE(DEVICES), 10);
    assert_rows(rig, DEVICES, "name=stranger0", 1);
    has_stranger = false;
    rig_step(rig, TABLE(DEVICES), 1);
    assert_rows(rig, DEVICES, "", 8);
    rig_close(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_driver_is_found_by_probing_and_read),
        cmocka_unit_test(fields_add_up_from_the_kernels_own_counter_names),
        cmocka_unit_test(byte_counters_are_not_scaled_and_made_up_rates_are_not_shown),
        cmocka_unit_test(files_that_count_nothing_are_absent_not_zero),
        cmocka_unit_test(a_netdev_supplies_the_bytes_and_the_mtu),
        cmocka_unit_test(a_bond_has_the_capacity_of_its_members),
        cmocka_unit_test(gids_are_listed_with_type_address_and_netdev),
        cmocka_unit_test(pause_time_is_the_stall_of_roce),
        cmocka_unit_test(a_container_uses_netlink_until_given_the_hosts_sysfs),
        cmocka_unit_test(functions_follow_their_parent_in_natural_order),
        cmocka_unit_test(an_excluded_device_is_left_alone),
        cmocka_unit_test(a_device_that_only_sysfs_knows_is_found_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
