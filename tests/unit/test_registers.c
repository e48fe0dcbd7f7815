/* Reading the physical layer in band: values, cost, and nodes that refuse or ignore the requests. */
#include "backend/fabric/extended_speeds_counters.h"
#include "backend/fabric/fabric_refresh.h"
#include "backend/fabric/own_cable.h"
#include "backend/fabric/phy_tables.h"
#include "backend/fabric/register_layouts.h"
#include "backend/io/mad_gate.h"
#include "rig.h"
#include "sim_faults.h"

#include <math.h>
#include <string.h>

#define PHY (TABLE(FABRIC_NODES) | TABLE(FABRIC_PORTS) | TABLE(FABRIC_PHY))
#define ALL_PHY (TABLE(FABRIC_NODES) | TABLE(FABRIC_PORTS) | PHY_TABLES)
/* 64 adapters, 8 leaves and 4 spines. */
#define SMALL "ndr,calm=1,hosts=8,radix=16"
#define assert_near(rig, table, filter, key, expected, tolerance) \
    assert_true(rig_is_near(rig_value(rig, TABLE_##table, filter, key), expected, tolerance))

/* The master and the standby are not asked for the standard counters. */
enum { SM_HOSTS = 2 };

static unsigned port_ends, nodes;
/* A test may set these to change what is sent and received. */
static void (*change_reply)(uint8_t *mad);
static bool drops_registers;

static int send_through_gate(struct io *io, void *channel, const struct mad_address *to, const uint8_t *mad,
                             size_t length, unsigned timeout_ms, unsigned retries)
{
    struct mad_address nowhere = { .lid = 0xbfff, .qpn = 1, .qkey = to->qkey };

    assert_true(mad_is_read_only(mad, length));
    return inner_of(io)->mad_send(inner_of(io), channel, drops_registers && mad[1] == MELLANOX_CLASS ? &nowhere : to,
                                  mad, length, timeout_ms, retries);
}

static int receive_changed(struct io *io, void *channel, unsigned wait_ms, struct mad_packet *packet)
{
    static uint8_t copy[IB_MAD_SIZE];
    int error = inner_of(io)->mad_receive(inner_of(io), channel, wait_ms, packet);

    if (!error && change_reply && packet->length == IB_MAD_SIZE) {
        packet->bytes = memcpy(copy, packet->bytes, IB_MAD_SIZE);
        change_reply(copy);
    }
    return error;
}

static struct rig *open_rig(const char *spec)
{
    struct rig *rig = rig_open(spec);

    rig->io.mad_send = send_through_gate;
    rig->io.mad_receive = receive_changed;
    change_reply = NULL;
    drops_registers = false;
    rig_export(rig, TABLE(FABRIC_NODES) | TABLE(FABRIC_PORTS));
    port_ends = (unsigned)rig_count(rig, TABLE_FABRIC_PORTS, "");
    nodes = (unsigned)rig_count(rig, TABLE_FABRIC_NODES, "");
    assert_int_equal(sim_statistics(rig->sim).vendor_mads > 0, strncmp(spec, "is3", 3) == 0);
    return rig;
}

static void close_rig(struct rig *rig)
{
    assert_int_equal(sim_statistics(rig->sim).side_effects, 0);
    rig_close(rig);
}

/* Returns the vendor MADs that the export took. */
static uint64_t export_after(struct rig *rig, table_set wanted, unsigned seconds)
{
    uint64_t before = sim_statistics(rig->sim).vendor_mads;

    sim_advance(rig->sim, seconds * SECOND);
    rig_export(rig, wanted);
    return sim_statistics(rig->sim).vendor_mads - before;
}

static void every_fault_of_the_demo_shows_at_its_own_port(void **state)
{
    struct rig *rig = open_rig("cables");

    export_after(rig, PHY | TABLE(SWITCH_VITALS), 1);
    assert_rows(rig, FABRIC_PHY, "ber_basis=since-clear source=registers fec=rs544 serial!=null", port_ends);
    export_after(rig, PHY | TABLE(SWITCH_VITALS), 1);
    assert_rows(rig, FABRIC_PHY, "ber_basis=measured stale=no", port_ends);

    const char *faults[][2] = {
        { "raw_ber>1e-5 or effective_ber>1e-20 or symbol_ber>1e-20 or raw_ber_trend>2", "node=leaf-03 port=35" },
        { "tx_power_dbm<-3", "node='gpu-041 mlx5_0' tx_lane=1" },
        { "rx_power_max_dbm<-5dBm", "node='gpu-017 mlx5_2'" },
        { "rx_power_dbm<-5 rx_power_max_dbm>-5", "peer_node='gpu-041 mlx5_0' rx_lane=1" },
        { "temperature_celsius>65", "node=spine-05 port=9 temperature_high_celsius=80" },
        { "worst_lane_ber>1e-6 other_lanes_ber<1e-7", "node=leaf-07 port=40 worst_lane=2" },
        { "down_reason='high BER'", "node='gpu-071 mlx5_3' down_side=local link_downs=6" },
        { "peer_down_reason='high BER'", "peer_node='gpu-071 mlx5_3' down_side=remote" },
    };
    for (size_t i = 0; i < ARRAY_LEN(faults); i++) {
        assert_rows(rig, FABRIC_PHY, faults[i][0], 1);
        assert_ptr_equal(rig_row(rig, TABLE_FABRIC_PHY, faults[i][0]), rig_row(rig, TABLE_FABRIC_PHY, faults[i][1]));
    }
    assert_rows(rig, FABRIC_PHY, "cable_type=passive-copper temperature_celsius!=null", 0);
    assert_rows(rig, SWITCH_VITALS, "fans=12 supplies_uncertain=2 stale=no", 48);
    assert_text(rig, SWITCH_VITALS, "fans_failed>0", "node", "spine-02");
    assert_text(rig, SWITCH_VITALS, "slowest_fan_rpm<5000", "failed_fans", "3");
    close_rig(rig);
}

static void a_real_link_decodes_to_its_values(void **state)
{
    static const uint64_t lanes[] = { 5550000, 28835305, 14640119, 16746846 };
    static const uint64_t bins[] = { 22858119037881, 65755507, 7970, 177, 64, 2, 1, 1, 3, 0 };
    struct rig *rig = open_rig(SMALL ",fault=real,freeze=0");
    const struct phy_lane_row *lane;
    const struct fec_bin_row *bin;

    export_after(rig, ALL_PHY, 1);
    const char *port = "node='gpu-017 mlx5_0'";
    assert_near(rig, FABRIC_PHY, port, "raw_ber", 5.29e-10, 1e-3);
    assert_number(rig, FABRIC_PHY, port, "ber_seconds", 4876.6 * 60);
    assert_number(rig, FABRIC_PHY, port, "temperature_celsius", 62);
    assert_number(rig, FABRIC_PHY, port, "rx_power_dbm", 2.7);
    assert_number(rig, FABRIC_PHY, port, "rx_power_max_dbm", 3.6);
    assert_number(rig, FABRIC_PHY, port, "fec_worst_bin", 8);
    const struct phy_row *row = rig_row(rig, TABLE_FABRIC_PHY, port);
    assert_true(row->effective_ber.is_bound && row->effective_ber.value < 1e-16);
    assert_int_equal(phy_lanes_of(&rig->snapshot, row, &lane), ARRAY_LEN(lanes));
    assert_int_equal(phy_bins_of(&rig->snapshot, row, &bin), 16);
    for (size_t i = 0; i < ARRAY_LEN(lanes); i++)
        assert_int_equal(lane[i].raw_errors, lanes[i]);
    for (size_t i = 0; i < ARRAY_LEN(bins); i++)
        assert_int_equal(bin[i].codewords, bins[i]);
    close_rig(rig);
}

/* The local ports of these switches are odd, rotated, and above 255. */
static void local_ports_are_mapped_once_and_a_port_then_costs_three_mads(void **state)
{
    static const char *const specs[][3] = { { SMALL, "leaf-02", "node=leaf-02 port=11" },
                                            { "huge,calm=1,hosts=40,radix=12", "leaf-02", "node=leaf-02 port=11" },
                                            { "xdr,calm=1,hosts=80", "leaf-01", "node=leaf-01 port=141" } };

    for (size_t i = 0; i < ARRAY_LEN(specs); i++) {
        struct rig *rig = open_rig(specs[i][0]);
        assert_int_equal(sim_plant_cable_fault(rig->sim, specs[i][1], i == 2 ? 141 : 11, SIM_HOT_MODULE), 0);
        assert_in_range(export_after(rig, PHY, 1), 3 * port_ends, 3.5 * port_ends + 2 * nodes + 10);
        assert_rows(rig, FABRIC_PHY, "temperature_celsius>80", 1);
        assert_number(rig, FABRIC_PHY, specs[i][2], "temperature_celsius", 83);
        for (int pass = 0; pass < 3; pass++)
            assert_in_range(export_after(rig, PHY, 30), 2 * port_ends, 3 * port_ends);
        assert_int_equal(export_after(rig, PHY, 1), port_ends);
        assert_rows(rig, FABRIC_PHY, "stale=no raw_ber>0", port_ends);
        close_rig(rig);
    }
}

static void the_dashboard_reads_all_for_a_tenth_more_mads(void **state)
{
    struct rig *rig = open_rig(SMALL);
    const table_set wanted = PHY | TABLE(SWITCH_VITALS);

    for (unsigned second = 0; second < 300; second++) {
        uint64_t before = sim_statistics(rig->sim).vendor_mads;
        rig_step(rig, wanted, 1);
        /* A switch's vitals are saved up for, and then read together. */
        assert_in_range(sim_statistics(rig->sim).vendor_mads - before, 0, port_ends / 10 + 30);
        assert_rows(rig, FABRIC_PHY, "stale=yes", 0);
        assert_rows(rig, SWITCH_VITALS, "stale=yes", 0);
    }
    struct sim_statistics sent = sim_statistics(rig->sim);
    assert_true(sent.vendor_mads <= sent.performance_mads / 10);
    assert_rows(rig, FABRIC_PHY, "ber_basis=measured ber_seconds>2min retransmissions_per_s=0", port_ends);
    assert_rows(rig, SWITCH_VITALS, "", rig_count(rig, TABLE_FABRIC_NODES, "type=switch"));
    close_rig(rig);
}

static void one_cable_is_read_in_full_without_a_sweep(void **state)
{
    struct rig *rig = open_rig(SMALL);
    const struct node_row *leaf = rig_row(rig, TABLE_FABRIC_NODES, "name=leaf-02");

    rig->demand = (struct demand){ .only_focus = true, .focus = { .node_guid = leaf->guid, .port = 12 } };
    assert_int_equal(sim_set_ber(rig->sim, "leaf-02", 12, 1e-5, 1e-9, 0), 0);
    uint64_t counters = sim_statistics(rig->sim).performance_mads;
    assert_in_range(export_after(rig, PHY_TABLES, 1), 1, 45);
    assert_in_range(export_after(rig, PHY_TABLES, 2), 1, 12);
    /* Only the two ends' counters are read, for the ticket's count of failures. */
    assert_in_range(sim_statistics(rig->sim).performance_mads - counters, 4, 8);
    assert_rows(rig, FABRIC_PHY, "", 2);
    assert_rows(rig, FABRIC_PHY_LANES, "", 8);
    assert_rows(rig, FABRIC_FEC_HISTOGRAM, "", 32);
    assert_rows(rig, SWITCH_VITALS, "", 1);
    assert_text(rig, FABRIC_PHY, "node=leaf-02", "cage", "6/2");
    assert_near(rig, FABRIC_PHY, "node=leaf-02", "effective_ber", 1e-9, 0.01);
    assert_near(rig, FABRIC_PHY, "peer_node=leaf-02", "retransmissions_per_s", 425.0 / 16, 0.05);
    close_rig(rig);
}

static void a_host_reads_both_ends_of_its_own_cable(void **state)
{
    struct rig *rig = open_rig("cables");
    const struct demand demand = { 0 };
    struct source_poll poll = poll_create(&rig->backend, &fabric_source, &demand, SECOND);
    struct local_ports locals;
    int error;

    local_ports_list(&poll, SECOND, &locals);
    const struct local_port *local = &locals.ports.items[2];
    struct fabric *fabric = fabric_open(local->device, &local->status, SCOPE_CABLE, &error);
    assert_true(fabric_discover(fabric, (struct mad_limits){ 0 }));
    for (int reading = 0; reading < 3; reading++) {
        uint64_t before = sim_statistics(rig->sim).vendor_mads;
        sim_advance(rig->sim, 30 * SECOND);
        own_cable_read(fabric, PHY_ROUTINE);
        assert_in_range(sim_statistics(rig->sim).vendor_mads - before, 4, reading ? 6 : 12);
    }
    struct own_cable cable = own_cable_result(fabric, 30 * SECOND);
    assert_string_equal(cable.near.row.device, "mlx5_2");
    assert_true(cable.near.row.rx_power_dbm < -8 && cable.far.row.tx_power_dbm > 0 && !cable.denial);
    assert_string_equal(cable.far.row.node, "leaf-09");
    assert_string_equal(cable.far.row.cage, "9/1");
    assert_int_equal(cable.far.row.fec, FEC_RS544);
    fabric_close(fabric);
    local_ports_free(&locals);
    close_rig(rig);
}

static void a_cut_a_swap_and_cleared_counters_are_followed(void **state)
{
    struct rig *rig = open_rig(SMALL);
    const char *port = "node=leaf-02 port=12";

    export_after(rig, PHY, 1);
    sim_set_ber(rig->sim, "leaf-02", 12, 1e-4, 0, 0);
    export_after(rig, PHY, 20);
    assert_near(rig, FABRIC_PHY, port, "raw_ber", 1e-4, 0.01);

    sim_cut_cable(rig->sim, "leaf-02", 12);
    for (int i = 0; i < 3; i++)
        export_after(rig, PHY, 5);
    assert_text(rig, FABRIC_PHY, port, "diagnosis", "no signal");
    assert_text(rig, FABRIC_PHY, port, "down_reason", "lost block lock");
    assert_number(rig, FABRIC_PHY, port, "rx_power_dbm", -40);

    sim_plant_cable_fault(rig->sim, "leaf-02", 12, SIM_SWAPPED_MODULE);
    sim_restore_cable(rig->sim, "leaf-02", 12);
    for (int i = 0; i < 4; i++)
        export_after(rig, PHY, 10);
    assert_rows(rig, FABRIC_PHY, "serial~MT2411 raw_ber<1e-7 ber_basis=measured diagnosis=null fec=rs544", 1);

    sim_plant_cable_fault(rig->sim, "leaf-02", 12, SIM_CLEARED_COUNTERS);
    export_after(rig, PHY, 5);
    assert_text(rig, FABRIC_PHY, port, "ber_basis", "since-clear");
    assert_number(rig, FABRIC_PHY, port, "ber_seconds", 5);
    close_rig(rig);
}

static void a_node_that_refuses_costs_one_trial_an_hour(void **state)
{
    struct rig *rig = open_rig(SMALL ",registers=refused");

    sim_set_ber(rig->sim, "leaf-02", 12, 1e-6, 0, 0);
    for (int minute = 0; minute < 59; minute++)
        export_after(rig, ALL_PHY, minute ? 60 : 0);
    assert_int_equal(sim_statistics(rig->sim).register_mads, nodes);
    assert_int_equal(sim_statistics(rig->sim).vendor_mads, 2 * nodes);
    assert_rows(rig, FABRIC_PHY, "source=extended-speeds serial=null symbol_ber=null", port_ends - SM_HOSTS);
    assert_text(rig, FABRIC_PHY, "raw_ber>5e-7", "ber_basis", "estimated");
    assert_near(rig, FABRIC_PHY, "node=leaf-02 port=12", "raw_ber", 1e-6, 0.05);
    assert_int_equal(export_after(rig, PHY, 180), 2 * nodes);
    close_rig(rig);

    rig = open_rig(SMALL ",registers=absent");
    assert_int_equal(export_after(rig, ALL_PHY, 1) + export_after(rig, ALL_PHY, 60), nodes);
    assert_int_equal(sim_statistics(rig->sim).register_mads, 0);
    close_rig(rig);
}

static void a_key_costs_at_most_four_traps_an_hour(void **state)
{
    static const struct {
        const char *spec;
        unsigned traps;
        const char *answered;
    } cases[] = {
        { SMALL ",registers=keyed", 4, "port=0" },
        { SMALL ",smp=keyed", 0, "port=0" },
        { SMALL ",smp=keyed,pkey=limited", 0, "port=0" },
        { SMALL ",pkey=limited", 0, "type=switch" },
    };

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct rig *rig = open_rig(cases[i].spec);
        uint64_t before = sim_statistics(rig->sim).refused_mads;
        for (int minute = 0; minute < 55; minute += 5)
            export_after(rig, ALL_PHY, 300);
        for (int second = 0; second < 20; second++)
            rig_step(rig, ALL_PHY, 1);
        assert_int_equal(sim_statistics(rig->sim).refused_mads - before, cases[i].traps);
        assert_rows(rig, FABRIC_PHY, "source=registers", rig_count(rig, TABLE_FABRIC_PORTS, cases[i].answered));
        assert_rows(rig, SOURCES, "name=registers status=denied", i < 3);
        close_rig(rig);
    }
}

static void switches_that_ignore_registers_are_each_tried_twice(void **state)
{
    struct rig *rig = open_rig(SMALL ",registers=managed");

    for (int minute = 0; minute < 55; minute++)
        export_after(rig, ALL_PHY, 60);
    assert_int_equal(sim_statistics(rig->sim).refused_mads, 2 * (nodes - 64));
    assert_rows(rig, FABRIC_PHY, "type=ca source=registers fec=rs544", 64);
    assert_rows(rig, FABRIC_PHY, "type=switch source=extended-speeds", port_ends - 64);
    close_rig(rig);
}

static void a_key_that_is_set_later_stops_the_requests(void **state)
{
    struct rig *rig = open_rig(SMALL);

    export_after(rig, PHY, 1);
    drops_registers = true;
    /* What was in flight, and one more for each of the first few timeouts. */
    assert_in_range(export_after(rig, PHY, 30), 1, 80);
    assert_in_range(export_after(rig, PHY, 200) + export_after(rig, PHY, 600), 1, 4);
    assert_rows(rig, FABRIC_PHY, "source=extended-speeds serial=null", port_ends - SM_HOSTS);
    drops_registers = false;
    export_after(rig, PHY, 3700);
    assert_rows(rig, FABRIC_PHY, "source=registers stale=no", port_ends);
    close_rig(rig);
}

static bool is_reply(const uint8_t *mad, unsigned class, unsigned attribute)
{
    return (mad[1] & 0x7f) == class && bytes_get(mad, 16, 2) == attribute;
}

static void refuse_mapping(uint8_t *mad)
{
    if (is_reply(mad, MELLANOX_CLASS, 0x51) && bytes_get(mad, 20, 4) == 0x500a)
        bytes_put(mad, 4, 2, 0x14);
}

static void map_all_to_no_port(uint8_t *mad)
{
    if (is_reply(mad, MELLANOX_CLASS, 0x51) && bytes_get(mad, 20, 4) == 0x500a)
        bytes_put(mad, 38, 2, 0x3ff);
}

static void a_port_is_never_read_under_a_guessed_number(void **state)
{
    void (*const changes[])(uint8_t *) = { refuse_mapping, map_all_to_no_port };

    for (size_t i = 0; i < ARRAY_LEN(changes); i++) {
        struct rig *rig = open_rig(SMALL);
        change_reply = changes[i];
        export_after(rig, PHY, 1);
        assert_int_equal(export_after(rig, PHY, 1), 2 * 64);
        assert_rows(rig, FABRIC_PHY, "type=switch source=extended-speeds stale=no", port_ends - 64);
        close_rig(rig);
    }
}

static void refuse_lane_map(uint8_t *mad)
{
    if (is_reply(mad, MELLANOX_CLASS, 0x51) && bytes_get(mad, 20, 4) == 0x5002)
        bytes_put(mad, 4, 2, 0x14);
}

static void each_port_of_a_twin_module_has_its_own_light(void **state)
{
    enum { EXPORT, DASHBOARD, NO_MAP };

    for (int way = EXPORT; way <= NO_MAP; way++) {
        struct rig *rig = open_rig(SMALL ",registers=twin");
        change_reply = way == NO_MAP ? refuse_lane_map : NULL;
        assert_int_equal(sim_plant_cable_fault(rig->sim, "leaf-02", 11, SIM_DIRTY_FIBRE), 0);
        assert_int_equal(sim_plant_cable_fault(rig->sim, "leaf-02", 14, SIM_DIRTY_FIBRE), 0);
        for (unsigned second = 0; way == DASHBOARD && second < 300; second++)
            rig_step(rig, PHY, 1);
        if (way == DASHBOARD)
            assert_true(sim_statistics(rig->sim).vendor_mads <= sim_statistics(rig->sim).performance_mads / 10);
        else
            export_after(rig, PHY, 1);
        assert_rows(rig, FABRIC_PHY, "rx_power_dbm<-5", way == NO_MAP ? 0 : 2);
        assert_rows(rig, FABRIC_PHY, "rx_power_dbm<-5 node=leaf-02 port=11", way != NO_MAP);
        assert_rows(rig, FABRIC_PHY, "rx_power_dbm<-5 node=leaf-02 port=14", way != NO_MAP);
        assert_rows(rig, FABRIC_PHY, "serial!=null", port_ends);
        assert_in_range(export_after(rig, PHY, 30), 2 * port_ends, 3 * port_ends);
        close_rig(rig);
    }
}

/* Makes every link an EDR link with RS-FEC. The simulator has no PortInfoExtended. */
static void pretend_edr(uint8_t *mad)
{
    enum { DATA = 64 };

    if (is_reply(mad, IB_SMI_CLASS, IB_ATTR_PORT_INFO)) {
        mad[DATA + 62] = (uint8_t)(mad[DATA + 62] & 0x0f) | 2 << 4;
        mad[DATA + 61] |= 2;
    } else if (is_reply(mad, IB_SMI_CLASS, 0x33)) {
        mad[5] = 0;
        mad[DATA + 5] = 2;
    }
}

static void the_standard_counters_are_read_in_the_layout_of_the_links_fec(void **state)
{
    struct rig *rig = rig_open(SMALL ",registers=absent");

    rig->io.mad_receive = receive_changed;
    change_reply = pretend_edr;
    rig_export(rig, PHY);
    sim_set_ber(rig->sim, "leaf-02", 12, 0, 16e-9, 0);
    export_after(rig, PHY, 10);
    assert_number(rig, FABRIC_PHY, "node=leaf-02 port=12 speed=EDR fec=rs528", "effective_errors", 4250);
    close_rig(rig);

    /* FDR links have no FEC, and slower links no such counters. */
    rig = open_rig("is3,calm=1");
    export_after(rig, PHY, 1);
    export_after(rig, PHY, 1);
    assert_true(rig_count(rig, TABLE_FABRIC_PORTS, "speed=FDR") > 0);
    assert_rows(rig, FABRIC_PHY, "raw_ber_is_bound=yes", rig_count(rig, TABLE_FABRIC_PORTS, "speed=FDR"));
    close_rig(rig);

    uint8_t data[IB_PC_DATA_SZ] = { [44] = 0xff, 0xff, 0xff, 0xff, [51] = 7 };
    struct ber_counts counts = { .lanes = 2 };
    decode_extended_speeds(data, true, &counts);
    assert_false(ber_counts_have(&counts, BER_RAW) || ber_counts_have(&counts, BER_LANE_0));
    assert_int_equal(counts.errors[BER_LANE_0 + 1], 7);
}

static void older_firmware_gives_whole_dbm_and_no_false_zeros(void **state)
{
    struct rig *rig = open_rig(SMALL ",registers=old,fault=real");

    export_after(rig, PHY, 1);
    assert_number(rig, FABRIC_PHY, "node='gpu-017 mlx5_0'", "rx_power_dbm", 3);
    assert_number(rig, FABRIC_PHY, "node='gpu-017 mlx5_0'", "rx_power_low_dbm", -8);
    close_rig(rig);

    /* 1000 ms, 256 bits and 9 errors at offset 0x18. */
    uint8_t reg[REGISTER_BLOCK_BYTES] = { [0x0e] = 0x03, 0xe8, [0x16] = 1, [0x1f] = 9 };
    struct ber_counts edr = { .lanes = 4 }, hdr = edr;
    decode_bit_errors(reg, 28, &edr);
    decode_bit_errors(reg, 16, &hdr);
    assert_true(edr.errors[BER_EFFECTIVE] == 9 && !ber_counts_have(&edr, BER_SYMBOL));
    assert_true(hdr.errors[BER_SYMBOL] == 9 && !ber_counts_have(&hdr, BER_EFFECTIVE));

    for (int fill = 0; fill <= 0xff; fill += 0xff) {
        struct ber_counts counts = { .lanes = 4 };
        memset(reg, fill, sizeof(reg));
        decode_bit_errors(reg, 7, &counts);
        struct module_reading module = decode_module(reg, 4, NULL);
        assert_true(!counts.known && !module.cable_type && !*module.serial);
        assert_true(isnan(module.temperature_celsius) && isnan(module.lanes[0].rx_power_dbm));
    }
}

static void a_module_that_is_starting_has_no_readings(void **state)
{
    /* A transceiver that has all five monitors. */
    uint8_t reg[REGISTER_BLOCK_BYTES] = { [0x0c] = 0x20, [0x44] = 'S', [0xa6] = 0x1f };
    struct module_reading module = decode_module(reg, 4, NULL);

    assert_string_equal(module.serial, "S");
    assert_true(isnan(module.temperature_celsius) && isnan(module.voltage) && isnan(module.lanes[0].bias_ma));
}

static void a_split_connector_is_named_as_on_the_switch(void **state)
{
    uint8_t reg[REGISTER_BLOCK_BYTES] = { [3] = 17 };

    assert_string_equal(decode_cage(reg), "17");
    bytes_put(reg, 4, 4, 0x01010200);
    assert_string_equal(decode_cage(reg), "17/2/1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_fault_of_the_demo_shows_at_its_own_port),
        cmocka_unit_test(a_real_link_decodes_to_its_values),
        cmocka_unit_test(local_ports_are_mapped_once_and_a_port_then_costs_three_mads),
        cmocka_unit_test(the_dashboard_reads_all_for_a_tenth_more_mads),
        cmocka_unit_test(one_cable_is_read_in_full_without_a_sweep),
        cmocka_unit_test(a_host_reads_both_ends_of_its_own_cable),
        cmocka_unit_test(a_cut_a_swap_and_cleared_counters_are_followed),
        cmocka_unit_test(a_node_that_refuses_costs_one_trial_an_hour),
        cmocka_unit_test(a_key_costs_at_most_four_traps_an_hour),
        cmocka_unit_test(switches_that_ignore_registers_are_each_tried_twice),
        cmocka_unit_test(a_key_that_is_set_later_stops_the_requests),
        cmocka_unit_test(a_port_is_never_read_under_a_guessed_number),
        cmocka_unit_test(each_port_of_a_twin_module_has_its_own_light),
        cmocka_unit_test(the_standard_counters_are_read_in_the_layout_of_the_links_fec),
        cmocka_unit_test(older_firmware_gives_whole_dbm_and_no_false_zeros),
        cmocka_unit_test(a_module_that_is_starting_has_no_readings),
        cmocka_unit_test(a_split_connector_is_named_as_on_the_switch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
