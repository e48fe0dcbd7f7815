/*
 * Replies that go wrong on the way, and addresses that change hands. The fabric is frozen, so any rate but 0 is a
 * false spike, and any total that an undisturbed twin lacks is shown against the wrong port.
 */
#include "analysis/analysis_rig.h"
#include "backend/mad/in_flight_limits.h"
#include "base/hash_map.h"
#include "model/fabric_rows.h"

#include <endian.h>
#include <errno.h>
#include <string.h>

#define FROZEN "huge,hosts=12,radix=8,qps=8,calm=1,freeze=100"
#define WANTED (TABLE(PORTS) | ANALYSIS_FABRIC_INPUTS)

enum { CLASS_AT = 1, ATTRIBUTE_AT = 16, MODIFIER_END = 23, SA_STRIDE_AT = 44, SA_DATA_AT = 56, DATA_AT = 64 };
enum { SA_CLASS = 3, PERFORMANCE_CLASS = 4, PORT_INFO = 0x15, PORT_RECORD = 0x12, LINK_RECORD = 0x20 };
enum { GENERAL_INFO = 0x17, DISCARD_DETAILS = 0x16, EXTENDED_COUNTERS = 0x1d };
enum { LID_AT = 16, STATE_AT = 32, TRAFFIC_AT = 8, TRAFFIC_BYTES = 32 };
enum fault { SOUND, LOST, TIMED_OUT, LATE, DUPLICATE, SHORT, OTHER_ATTRIBUTE, OTHER_PORT, ODD_STATE, FAULT_COUNT };

struct reply {
    void *channel;
    uint64_t due_ns;
    size_t length;
    uint8_t bytes[16384];
};

static struct {
    enum fault fault;
    unsigned one_in, replies, spoiled;
    unsigned only_attribute; /* 0 to spoil any */
    bool is_idle;            /* no port has ever carried traffic */
    uint64_t delay_ns;
    uint16_t swapped[2];
    struct reply current, held[64];
} wire;

static uint16_t swap(uint16_t lid)
{
    return lid == wire.swapped[0] ? wire.swapped[1] : lid == wire.swapped[1] ? wire.swapped[0] : lid;
}

static unsigned word_at(const uint8_t *at)
{
    return at[0] << 8 | at[1];
}

static void swap_at(uint8_t *at)
{
    memcpy(at, &(uint16_t){ htobe16(swap((uint16_t)word_at(at))) }, 2);
}

static void swap_lids_in(uint8_t *mad, size_t length)
{
    unsigned attribute = word_at(mad + ATTRIBUTE_AT), stride = 8 * word_at(mad + SA_STRIDE_AT);

    if (mad[CLASS_AT] % 0x80 == 1 && attribute == PORT_INFO)
        swap_at(mad + DATA_AT + LID_AT);
    for (size_t at = SA_DATA_AT; mad[CLASS_AT] == SA_CLASS && stride && at + stride <= length; at += stride) {
        swap_at(mad + at);
        if (attribute == LINK_RECORD || attribute == PORT_RECORD)
            swap_at(mad + at + 4 + (attribute == PORT_RECORD ? LID_AT : 0));
    }
}

static int send_swapped(struct io *io, void *channel, const struct mad_address *to, const uint8_t *mad, size_t length,
                        unsigned timeout_ms, unsigned retries)
{
    struct mad_address swapped = *to;

    swapped.lid = swap(to->lid);
    return inner_of(io)->mad_send(inner_of(io), channel, &swapped, mad, length, timeout_ms, retries);
}

static void hold(uint64_t due_ns)
{
    struct reply *place = wire.held;

    while (place->channel && place < wire.held + ARRAY_LEN(wire.held) - 1)
        place++;
    *place = wire.current;
    place->due_ns = due_ns;
}

/* A reply that is about something else holds other numbers. */
static void mislabel(uint8_t *mad, size_t label_at)
{
    mad[label_at]++;
    memset(mad + DATA_AT + 2, 1, 62);
}

static int spoil(struct mad_packet *packet, uint64_t now_ns)
{
    uint8_t *mad = wire.current.bytes;

    wire.spoiled++;
    if (wire.fault == LATE || wire.fault == DUPLICATE)
        hold(now_ns + wire.delay_ns);
    if (wire.fault == SHORT)
        packet->length = wire.spoiled % 100;
    if (wire.fault == OTHER_ATTRIBUTE)
        mislabel(mad, ATTRIBUTE_AT + 1);
    if (wire.fault == OTHER_PORT && mad[CLASS_AT] != PERFORMANCE_CLASS)
        mislabel(mad, MODIFIER_END);
    else if (wire.fault == OTHER_PORT && word_at(mad + ATTRIBUTE_AT) != 1)
        mislabel(mad, DATA_AT + 1);
    if (wire.fault == ODD_STATE && word_at(mad + ATTRIBUTE_AT) == PORT_INFO)
        mad[DATA_AT + STATE_AT] |= 0xf;
    packet->timed_out = wire.fault == TIMED_OUT;
    return wire.fault == LOST || wire.fault == LATE ? -EAGAIN : 0;
}

static int receive_spoiled(struct io *io, void *channel, unsigned wait_ms, struct mad_packet *packet)
{
    for (struct reply *held = wire.held; held < wire.held + ARRAY_LEN(wire.held); held++) {
        if (held->channel == channel && held->due_ns <= io_now(io)) {
            held->channel = NULL;
            *packet = (struct mad_packet){ .bytes = held->bytes, .length = held->length };
            return 0;
        }
    }
    int error = inner_of(io)->mad_receive(inner_of(io), channel, wait_ms, packet);
    if (error || packet->timed_out)
        return error;
    assert_true(packet->length <= sizeof(wire.current.bytes));
    wire.current.channel = channel;
    wire.current.length = packet->length;
    packet->bytes = memcpy(wire.current.bytes, packet->bytes, packet->length);
    swap_lids_in(wire.current.bytes, packet->length);
    unsigned attribute = word_at(packet->bytes + ATTRIBUTE_AT);
    if (wire.is_idle && attribute == EXTENDED_COUNTERS)
        memset(wire.current.bytes + DATA_AT + TRAFFIC_AT, 0, TRAFFIC_BYTES);
    if (wire.only_attribute && attribute != wire.only_attribute)
        return 0;
    return wire.fault && hash_mix(++wire.replies) % wire.one_in == 0 ? spoil(packet, io_now(io)) : 0;
}

static struct analysis_rig wired(const char *spec, table_set wanted)
{
    struct analysis_rig fixture = analysis_rig_open(spec, wanted);

    memset(&wire, 0, sizeof(wire));
    fixture.rig->io.mad_send = send_swapped;
    fixture.rig->io.mad_receive = receive_spoiled;
    return fixture;
}

static void assert_true_to_twin(const struct rig *rig, const struct rig *twin, enum table_id id)
{
    static const char *const keys[] = { "peer_guid", "peer_port",       "width",         "tx_bytes",
                                        "rx_bytes",  "xmit_wait",       "symbol_errors", "tx_bps",
                                        "rx_bps",    "xmit_wait_per_s", "head_of_queue" };
    const struct section *rows = rig->snapshot.sections[id], *truths = twin->snapshot.sections[id];
    struct map by_identity = { 0 };

    for (size_t i = 0; i < truths->count; i++)
        map_put(&by_identity, table_identity(tables[id], section_row(truths, i)), i);
    for (size_t i = 0; i < section_count(rows); i++) {
        uint32_t at = map_get(&by_identity, table_identity(tables[id], section_row(rows, i)));
        assert_int_not_equal(at, MAP_MISSING);
        for (size_t key = 0; key < ARRAY_LEN(keys); key++) {
            const struct field *field = table_field(tables[id], keys[key]);
            if (!field)
                continue;
            struct value shown = field_value(field, section_row(rows, i), &rig->snapshot.at);
            struct value truth = field_value(field, section_row(truths, at), &twin->snapshot.at);
            if (shown.type && value_number(shown) != value_number(truth))
                fail_msg("fault %d: %s of row %zu of %s is %g, not %g", wire.fault, keys[key], i, tables[id]->name,
                         value_number(shown), value_number(truth));
        }
    }
    map_clear(&by_identity);
}

static void watch(const struct analysis_rig *fixture, const struct rig *twin, unsigned seconds)
{
    while (seconds--) {
        analysis_rig_steps(fixture, 1);
        assert_true_to_twin(fixture->rig, twin, TABLE_FABRIC_PORTS);
        assert_true_to_twin(fixture->rig, twin, TABLE_PORTS);
        SECTION_EACH (const struct fabric_port_row, row, fixture->rig->snapshot.sections[TABLE_FABRIC_PORTS])
            assert_true(row->link.state < PORT_STATE_END);
    }
}

static struct rig *twin_of(const char *spec)
{
    struct rig *twin = rig_open(spec);

    for (int second = 0; second < 3; second++)
        rig_step(twin, WANTED, 1);
    return twin;
}

static void assert_recovered(const struct rig *rig, const struct rig *twin)
{
    assert_rows(rig, FABRIC_PORTS, "stale=no and tx_bps=0 and width>0", rig_count(twin, TABLE_FABRIC_PORTS, ""));
}

static void spoiled_replies_show_nothing_false_and_leave_no_trace(void **state)
{
    struct rig *twin = twin_of(FROZEN);

    for (enum fault fault = LOST; fault < FAULT_COUNT; fault++) {
        for (unsigned head_start = 0; head_start <= 2; head_start += 2) {
            struct analysis_rig fixture = wired(FROZEN, ANALYSIS_FABRIC_INPUTS);
            watch(&fixture, twin, head_start);
            wire.fault = fault;
            wire.one_in = 9;
            wire.delay_ns = fault == LATE ? 2 * SECOND : 0;
            watch(&fixture, twin, 12);
            assert_true(wire.spoiled > 5);
            wire.fault = SOUND;
            watch(&fixture, twin, 40);
            assert_recovered(fixture.rig, twin);
            analysis_rig_close(&fixture);
        }
    }
    rig_close(twin);
}

static void details_of_another_port_are_dropped(void **state)
{
    struct rig *twin = rig_open(FROZEN);
    struct analysis_rig fixture = wired(FROZEN, ANALYSIS_FABRIC_INPUTS | TABLE(DISCARDS) | TABLE(VLS));

    twin->demand.fabric_vls = fixture.rig->demand.fabric_vls = true;
    for (int second = 0; second < 2; second++)
        rig_step(twin, fixture.wanted, 1);
    analysis_rig_steps(&fixture, 1);
    wire.fault = OTHER_PORT;
    wire.one_in = 4;
    analysis_rig_steps(&fixture, 1);
    for (const enum table_id *id = (const enum table_id[]){ TABLE_DISCARDS, TABLE_VLS, TABLE_COUNT };
         *id != TABLE_COUNT; id++) {
        assert_true_to_twin(fixture.rig, twin, *id);
        assert_in_range(rig_count(fixture.rig, *id, ""), 1, rig_count(twin, *id, "") - 1);
    }
    analysis_rig_close(&fixture);
    rig_close(twin);
}

static void lose_every(unsigned attribute)
{
    wire.fault = TIMED_OUT;
    wire.one_in = 1;
    wire.only_attribute = attribute;
}

static uint64_t guid_of(const struct rig *rig, const char *filter)
{
    return rig_value(rig, TABLE_FABRIC_NODES, filter, "guid").whole;
}

static void details_that_were_lost_are_asked_for_again(void **state)
{
    struct analysis_rig fixture = wired(FROZEN, ANALYSIS_FABRIC_INPUTS);

    analysis_rig_steps(&fixture, 1);
    fixture.rig->demand.focus = (struct focus){ .node_guid = guid_of(fixture.rig, "name=leaf-02"), .port = 1 };
    lose_every(DISCARD_DETAILS);
    analysis_rig_steps(&fixture, 20);
    assert_rows(fixture.rig, DISCARDS, "", 0);
    assert_in_range(wire.spoiled, 1, 4);
    wire.fault = SOUND;
    analysis_rig_steps(&fixture, 20);
    assert_rows(fixture.rig, DISCARDS, "node=leaf-02 and port=1", 1);
    analysis_rig_close(&fixture);
}

static void an_is3_that_drops_general_info_still_gives_its_wait(void **state)
{
    struct analysis_rig fixture = wired("is3", ANALYSIS_FABRIC_INPUTS);

    analysis_rig_steps(&fixture, 2);
    fixture.rig->demand.focus.node_guid = guid_of(fixture.rig, "name=leaf-01");
    lose_every(GENERAL_INFO);
    uint64_t before = sim_statistics(fixture.rig->sim).vendor_mads;
    analysis_rig_steps(&fixture, 10);
    size_t switches = rig_count(fixture.rig, TABLE_FABRIC_NODES, "device_id=47396");
    assert_true(wire.spoiled);
    assert_int_equal(sim_statistics(fixture.rig->sim).vendor_mads - before - wire.spoiled, 10 * 2 * switches);
    analysis_rig_close(&fixture);
}

/* The counters in a late reply are older than they seem, so the next ones seem to have gained too fast. */
static void a_late_reply_makes_no_spike_after_it(void **state)
{
    struct analysis_rig fixture = wired("huge,hosts=12,radix=8,qps=8,calm=1", ANALYSIS_FABRIC_INPUTS);
    size_t rates = 0;

    analysis_rig_steps(&fixture, 2);
    wire.fault = LATE;
    wire.one_in = 12;
    wire.delay_ns = 450 * MILLISECOND;
    for (int round = 0; round < 30; round++) {
        rig_step(fixture.rig, fixture.wanted, 0.3);
        assert_rows(fixture.rig, FABRIC_PORTS, "tx_bps>220G", 0);
        rates += rig_count(fixture.rig, TABLE_FABRIC_PORTS, "tx_bps>120G");
    }
    assert_true(rates > 100);
    analysis_rig_close(&fixture);
}

static uint16_t lid_of(const struct rig *rig, const char *filter)
{
    return ((const struct node_row *)rig_row(rig, TABLE_FABRIC_NODES, filter))->lid;
}

static void trade_lids(const struct rig *rig, const char *first, const char *second)
{
    wire.swapped[0] = lid_of(rig, first);
    wire.swapped[1] = lid_of(rig, second);
}

static void swap_and_watch(const char *spec, const char *first, const char *second)
{
    struct rig *twin = twin_of(spec);
    struct analysis_rig fixture = wired(spec, WANTED);

    watch(&fixture, twin, 3);
    trade_lids(twin, first, second);
    watch(&fixture, twin, 20);
    assert_int_equal(lid_of(fixture.rig, first), wire.swapped[1]);
    assert_recovered(fixture.rig, twin);
    assert_rows(fixture.rig, EVENTS, "kind~reset", 0);
    analysis_rig_close(&fixture);
    rig_close(twin);
}

static void nodes_that_trade_lids_never_show_each_others_counters(void **state)
{
    swap_and_watch(FROZEN, "name~gpu-005", "name~gpu-009");
    swap_and_watch(FROZEN, "name=leaf-02", "name=spine-01");
    swap_and_watch(FROZEN, "name~gpu-017", "name~gpu-009");
}

static void traded_lids_show_no_wrong_counters_without_smps(void **state)
{
    swap_and_watch(FROZEN ",smp=barred", "name~gpu-005", "name~gpu-009");
}

/* The fabric is too large for the routine check to notice in time. With no traffic, only errors differ. */
static struct analysis_rig idle_fabric_with_errors_on_one_host(void)
{
    struct analysis_rig fixture = wired("huge,hosts=900,qps=8,calm=1,freeze=100", ANALYSIS_FABRIC_INPUTS);

    wire.is_idle = true;
    assert_int_equal(sim_raise_error(fixture.rig->sim, "gpu-809 mlx5_0", 1, SIM_SYMBOL_ERRORS, 77), 0);
    analysis_rig_steps(&fixture, 2);
    return fixture;
}

static void a_lid_trade_is_found_from_the_node_whose_counters_fell(void **state)
{
    struct analysis_rig fixture = idle_fabric_with_errors_on_one_host();

    trade_lids(fixture.rig, "name~gpu-805", "name~gpu-809");
    for (int second = 0; second < 3; second++) {
        analysis_rig_steps(&fixture, 1);
        assert_rows(fixture.rig, FABRIC_PORTS, "node~gpu-805 and symbol_errors>0", 0);
    }
    assert_number(fixture.rig, FABRIC_PORTS, "node~gpu-809", "symbol_errors", 77);
    assert_rows(fixture.rig, FINDINGS, "", 0);
    assert_rows(fixture.rig, EVENTS, "", 0);
    analysis_rig_close(&fixture);
}

static void a_dead_node_whose_lid_is_given_away_does_not_come_back_to_life(void **state)
{
    struct analysis_rig fixture = idle_fabric_with_errors_on_one_host();

    assert_int_equal(sim_silence_node(fixture.rig->sim, "gpu-805 mlx5_0", true), 0);
    analysis_rig_steps(&fixture, 4);
    trade_lids(fixture.rig, "name~gpu-805", "name~gpu-809");
    for (int second = 0; second < 40; second++) {
        analysis_rig_steps(&fixture, 1);
        assert_rows(fixture.rig, FABRIC_PORTS, "node~gpu-805 and symbol_errors>0", 0);
    }
    assert_rows(fixture.rig, FABRIC_NODES, "name~gpu-805 and contact=silent and lid=null", 1);
    assert_number(fixture.rig, FABRIC_PORTS, "node~gpu-809 and stale=no", "symbol_errors", 77);
    analysis_rig_close(&fixture);
}

static void a_nodes_readings_are_withheld_until_its_lid_is_confirmed(void **state)
{
    struct analysis_rig fixture = wired(FROZEN, ANALYSIS_FABRIC_INPUTS);

    assert_int_equal(sim_raise_error(fixture.rig->sim, "gpu-009 mlx5_0", 1, SIM_SYMBOL_ERRORS, 77), 0);
    analysis_rig_steps(&fixture, 1);
    uint64_t guid = guid_of(fixture.rig, "name~gpu-005");
    fixture.rig->demand.focus = (struct focus){ .node_guid = guid, .port = 1, .route_count = 1, .routes[0].to = guid };
    fixture.wanted |= TABLE(HOPS);
    analysis_rig_steps(&fixture, 2);
    assert_rows(fixture.rig, HOPS, "peer_node~gpu-005 and peer_errors=0", 1);
    assert_rows(fixture.rig, NODE_DETAILS, "", 1);
    trade_lids(fixture.rig, "name~gpu-005", "name~gpu-009");
    wire.fault = LATE;
    wire.one_in = 1;
    wire.only_attribute = PORT_INFO;
    wire.delay_ns = 300 * MILLISECOND;
    analysis_rig_steps(&fixture, 1);
    assert_rows(fixture.rig, HOPS, "peer_node~gpu-005 and peer_errors=null", 1);
    assert_rows(fixture.rig, NODE_DETAILS, "", 0);
    analysis_rig_close(&fixture);
}

static uint64_t hurried_clock(struct io *io)
{
    static unsigned looks;

    assert_true(++looks < 10000);
    sim_advance(((struct rig *)io)->sim, 20 * MILLISECOND);
    return io_now(inner_of(io));
}

static void an_access_probe_counts_toward_the_limit_at_its_node(void **state)
{
    const struct mad_request ordinary = { .kind = &(struct mad_kind){ .class = IB_SA_CLASS }, .lid = 1 };
    const struct mad_request probe = { .kind = &(struct mad_kind){ .class = IB_SA_CLASS, .is_access_probe = true },
                                       .lid = 1 };
    struct in_flight_limits *budget = in_flight_limits_create();

    for (int i = 0; i < MAX_AT_ONE_NODE; i++)
        assert_int_equal(in_flight_limits_acquire(budget, &ordinary, false), MAD_GRANTED);
    assert_int_equal(in_flight_limits_acquire(budget, &probe, false), MAD_NODE_BUSY);
    in_flight_limits_release(budget, &ordinary);
    assert_int_equal(in_flight_limits_acquire(budget, &probe, false), MAD_GRANTED);
    assert_int_equal(in_flight_limits_acquire(budget, &ordinary, false), MAD_NODE_BUSY);
    /* Another port's probe does not wait for the first one's timeout. */
    assert_int_equal(in_flight_limits_acquire(budget, &probe, false), MAD_GRANTED);
    in_flight_limits_destroy(budget);
}

static void discovery_outlives_a_stuck_thread_that_holds_every_slot(void **state)
{
    const struct mad_request stuck = { .kind = &(struct mad_kind){ .class = IB_SMI_CLASS } };
    struct rig *rig = rig_open(FROZEN);
    struct io original_io = rig->io;

    for (int held = 0; held < MAX_SMPS_IN_FLIGHT; held++)
        in_flight_limits_acquire(rig->backend.in_flight, &stuck, false);
    rig->io.now_ns = hurried_clock;
    rig_poll(rig, TABLE(FABRIC_NODES));
    rig->io = original_io;
    for (int held = 0; held < MAX_SMPS_IN_FLIGHT; held++)
        in_flight_limits_release(rig->backend.in_flight, &stuck);
    for (int second = 0; second < 10; second++)
        rig_step(rig, TABLE(FABRIC_NODES), 1);
    assert_rows(rig, FABRIC_NODES, "name~gpu", 12);
    rig_close(rig);
}

static int receive_slow_nonsense_from_agents(struct io *io, void *channel, unsigned wait_ms, struct mad_packet *packet)
{
    int error = receive_spoiled(io, channel, wait_ms, packet);

    if (!error && !packet->timed_out && packet->bytes[CLASS_AT] == PERFORMANCE_CLASS) {
        assert_true(++wire.spoiled < 1000);
        mislabel(wire.current.bytes, ATTRIBUTE_AT + 1);
        sim_advance(((struct rig *)io)->sim, 300 * MILLISECOND);
    }
    return error;
}

static void discovery_ends_though_agents_are_slow_to_answer_nonsense(void **state)
{
    struct rig *rig = rig_open(FROZEN);
    struct io original_io = rig->io;

    memset(&wire, 0, sizeof(wire));
    rig->io.mad_receive = receive_slow_nonsense_from_agents;
    rig_poll(rig, TABLE(FABRIC_NODES));
    assert_rows(rig, FABRIC_NODES, "name~gpu", 12);
    rig->io = original_io;
    for (int second = 0; second < 5; second++)
        rig_step(rig, WANTED, 1);
    assert_rows(rig, FABRIC_PORTS, "tx_bytes=null", 0);
    rig_close(rig);
}

/* Whichever way an SMP leaves, the adapter itself answers. */
static int send_looped_back(struct io *io, void *channel, const struct mad_address *to, const uint8_t *mad,
                            size_t length, unsigned timeout_ms, unsigned retries)
{
    enum { DIRECTED_CLASS = 0x81, HOP_COUNT_AT = 7 };
    uint8_t looped[256];

    assert_true(++wire.spoiled < 1000);
    memcpy(looped, mad, sizeof(looped));
    if (mad[CLASS_AT] == DIRECTED_CLASS)
        looped[HOP_COUNT_AT] = 0;
    return inner_of(io)->mad_send(inner_of(io), channel, to, looped, length, timeout_ms, retries);
}

static void a_port_with_a_loopback_plug_leads_nowhere(void **state)
{
    struct rig *rig = rig_open(FROZEN);

    memset(&wire, 0, sizeof(wire));
    rig->io.mad_send = send_looped_back;
    *LIST_PUSH(rig->settings.include) = "mlx5_0";
    for (int second = 0; second < 30; second++)
        rig_step(rig, WANTED, 1);
    assert_rows(rig, PORTS, "state=ACTIVE and tx_bytes!=null", 1);
    assert_rows(rig, FABRIC_NODES, "", 0);
    rig_close(rig);
}

/* Every reading of a port gives another width than the last, which is a reason to read the far end again. */
static int receive_wavering_widths(struct io *io, void *channel, unsigned wait_ms, struct mad_packet *packet)
{
    enum { WIDTH_AT = 31 };
    int error = receive_spoiled(io, channel, wait_ms, packet);

    if (!error && !packet->timed_out && word_at(packet->bytes + ATTRIBUTE_AT) == PORT_INFO) {
        assert_true(++wire.spoiled < 20000);
        wire.current.bytes[DATA_AT + WIDTH_AT] = (uint8_t)(1 << wire.spoiled % 5);
    }
    return error;
}

static void ends_of_a_cable_that_keep_disagreeing_do_not_hold_up_a_sweep(void **state)
{
    struct rig *rig = rig_open(FROZEN), *twin = rig_open(FROZEN);
    struct io original_io = rig->io;

    memset(&wire, 0, sizeof(wire));
    rig->io.mad_receive = receive_wavering_widths;
    for (int second = 0; second < 25; second++) {
        rig->io = second < 5 ? rig->io : original_io;
        rig_step(rig, WANTED, 1);
        rig_step(twin, WANTED, 1);
    }
    assert_rows(rig, FABRIC_PORTS, "tx_bytes=null", 0);
    assert_true_to_twin(rig, twin, TABLE_FABRIC_PORTS);
    rig_close(rig);
    rig_close(twin);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spoiled_replies_show_nothing_false_and_leave_no_trace),
        cmocka_unit_test(details_of_another_port_are_dropped),
        cmocka_unit_test(details_that_were_lost_are_asked_for_again),
        cmocka_unit_test(an_is3_that_drops_general_info_still_gives_its_wait),
        cmocka_unit_test(a_late_reply_makes_no_spike_after_it),
        cmocka_unit_test(nodes_that_trade_lids_never_show_each_others_counters),
        cmocka_unit_test(traded_lids_show_no_wrong_counters_without_smps),
        cmocka_unit_test(a_lid_trade_is_found_from_the_node_whose_counters_fell),
        cmocka_unit_test(a_dead_node_whose_lid_is_given_away_does_not_come_back_to_life),
        cmocka_unit_test(a_nodes_readings_are_withheld_until_its_lid_is_confirmed),
        cmocka_unit_test(discovery_outlives_a_stuck_thread_that_holds_every_slot),
        cmocka_unit_test(an_access_probe_counts_toward_the_limit_at_its_node),
        cmocka_unit_test(discovery_ends_though_agents_are_slow_to_answer_nonsense),
        cmocka_unit_test(a_port_with_a_loopback_plug_leads_nowhere),
        cmocka_unit_test(ends_of_a_cable_that_keep_disagreeing_do_not_hold_up_a_sweep),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
