/* The budget, coverage and fairness of slow reads, on the manual clock. */
#include "backend/fabric/fabric_refresh.h"
#include "backend/fabric/slow_reads.h"
#include "rig.h"

#include <string.h>

#define FABRIC (TABLE(FABRIC_NODES) | TABLE(FABRIC_PORTS))
#define DETAILS TABLE(NODE_DETAILS)

enum { GENERAL_INFO = 0x17, MAX_LID = 512, MAX_PORT = 64, MADS_PER_PORT = 3, MADS_PER_SWITCH = 40 };

/* Replies by LID and port. Port 0 counts those of the kind that reads whole switches. */
static unsigned replies[MAX_LID][MAX_PORT + 1], port_replies, switch_replies;
static uint64_t vendor_reply_ns, counter_reply_ns;

static void count_reply(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    assert_int_equal(reply->error, 0);
    assert_in_range(request->lid, 1, MAX_LID - 1);
    replies[request->lid][request->port]++;
    ++*(request->port ? &port_replies : &switch_replies);
}

static void submit(struct fabric *fabric, struct mad_request request, unsigned count)
{
    static const struct mad_kind kind = { .class = MELLANOX_CLASS, .attribute = GENERAL_INFO, .done = count_reply };

    request.kind = &kind;
    while (count--)
        mad_submit(fabric->engine, &request);
}

static unsigned port_cost(const struct fabric *fabric, const struct node *node, unsigned port)
{
    return MADS_PER_PORT;
}

static void queue_port(struct fabric *fabric, struct mad_request request)
{
    submit(fabric, request, MADS_PER_PORT);
}

static unsigned switch_cost(const struct fabric *fabric, const struct node *node, unsigned port)
{
    return node->type == NODE_SWITCH ? MADS_PER_SWITCH : 0;
}

static void queue_switch(struct fabric *fabric, struct mad_request request)
{
    request.port = 0;
    submit(fabric, request, MADS_PER_SWITCH);
}

static const struct slow_read ports = { .tables = DETAILS, .per_port = true, .cost = port_cost, .queue = queue_port };
static const struct slow_read switches = { .tables = TABLE(DISCARDS), .cost = switch_cost, .queue = queue_switch };

static int receive_slowly(struct io *io, void *channel, unsigned wait_ms, struct mad_packet *packet)
{
    int error = inner_of(io)->mad_receive(inner_of(io), channel, wait_ms, packet);

    if (!error && (packet->bytes[1] == MELLANOX_CLASS || packet->bytes[1] == IB_PERFORMANCE_CLASS))
        sim_advance(((struct rig *)io)->sim, packet->bytes[1] == MELLANOX_CLASS ? vendor_reply_ns : counter_reply_ns);
    return error;
}

static struct rig *open_rig(const char *spec, uint64_t reply_ns)
{
    struct rig *rig = rig_open(spec);

    memset(replies, 0, sizeof(replies));
    port_replies = switch_replies = 0;
    vendor_reply_ns = reply_ns;
    counter_reply_ns = 0;
    rig->io.mad_receive = receive_slowly;
    return rig;
}

static struct fabric *discover(struct rig *rig)
{
    struct source_poll poll = { .backend = &rig->backend };
    struct local_ports locals;
    int error;

    local_ports_list(&poll, SECOND, &locals);
    struct fabric *fabric = fabric_open(locals.ports.items->device, &locals.ports.items->status, SCOPE_SUBNET, &error);
    local_ports_free(&locals);
    assert_true(fabric_discover(fabric, (struct mad_limits){ 0 }));
    slow_reads_add(fabric, &ports);
    slow_reads_add(fabric, &switches);
    return fabric;
}

/* One period of a second, as the source spends it. The sweep must find nothing in its way. */
static void sweep_and_roll(struct rig *rig, struct fabric *fabric, table_set wanted)
{
    uint64_t start_ns = fabric_now(fabric);
    struct mad_limits rest = { .send_until_ns = start_ns + SECOND / 2, .return_ns = start_ns + SECOND };

    fabric_queue_sweep(fabric, true);
    fabric_run(fabric, (struct mad_limits){ 0 });
    assert_int_equal(fabric_now(fabric), start_ns);
    slow_reads_roll(fabric, wanted, rest);
    fabric_run(fabric, rest);
    assert_false(mad_has_unsent(fabric->engine));
    assert_in_range(fabric_now(fabric), start_ns, rest.return_ns);
    sim_advance(rig->sim, rest.return_ns - fabric_now(fabric));
}

/* Returns how often the least read cabled port was read. No other may be more than one read ahead. */
static unsigned passes_over_ports(const struct fabric *fabric)
{
    unsigned least = UINT32_MAX, most = 0;

    LIST_EACH (node, fabric->nodes) {
        for (unsigned number = 1; number <= (*node)->port_count; number++) {
            unsigned reads = replies[port_lid(*node, number)][number] / MADS_PER_PORT;
            if (node_port(*node, number)->peer)
                least = MIN(least, reads);
            else
                assert_int_equal(reads, 0);
            most = MAX(most, reads);
        }
    }
    assert_in_range(most, least, least + 1);
    return least;
}

static void every_port_is_read_in_turn_for_a_tenth_of_the_counter_mads(void **state)
{
    /* On the smaller fabric, one sweep does not earn a single read. */
    static const char *const specs[] = { "ndr,hosts=32", "huge,hosts=2,radix=4" };

    for (size_t i = 0; i < ARRAY_LEN(specs); i++) {
        struct rig *rig = open_rig(specs[i], 0);
        struct fabric *fabric = discover(rig);
        uint64_t before = sim_statistics(rig->sim).performance_mads;
        for (int sweep = 0; sweep < 64; sweep++) {
            sweep_and_roll(rig, fabric, DETAILS);
            struct sim_statistics sent = sim_statistics(rig->sim);
            assert_true(10 * sent.vendor_mads <= sent.performance_mads - before);
            passes_over_ports(fabric);
        }
        assert_true(passes_over_ports(fabric) >= 2);
        assert_int_equal(switch_replies, 0);
        fabric_close(fabric);
        rig_close(rig);
    }
}

static void kinds_share_the_budget_and_finish_within_their_period(void **state)
{
    struct rig *rig = open_rig("ndr,hosts=16,radix=16", 0);
    struct fabric *fabric = discover(rig);

    sweep_and_roll(rig, fabric, 0);
    assert_int_equal(sim_statistics(rig->sim).vendor_mads, 0);
    /* A switch costs more than its kind earns in a sweep. */
    assert_true(fabric->counter_mads / 20 < MADS_PER_SWITCH);
    unsigned sweeps = (unsigned)(slow_reads_period(fabric, &ports, SECOND) / SECOND);
    for (unsigned sweep = 0; sweep < sweeps; sweep++)
        sweep_and_roll(rig, fabric, DETAILS | TABLE(DISCARDS));
    assert_int_equal(passes_over_ports(fabric), 1);
    assert_true(10 * (port_replies + switch_replies) <= sweeps * fabric->counter_mads);
    assert_in_range(switch_replies, port_replies * 9 / 10, port_replies * 11 / 10);
    LIST_EACH (node, fabric->nodes)
        assert_true((*node)->type != NODE_SWITCH || replies[(*node)->lid][0]);
    fabric_close(fabric);
    rig_close(rig);
}

static void slow_firmware_gets_fewer_reads_and_delays_no_sweep(void **state)
{
    struct rig *rig = open_rig("ndr,hosts=32", 7 * MILLISECOND);
    struct fabric *fabric = discover(rig);
    unsigned sweeps = 0;

    for (; !passes_over_ports(fabric); sweeps++) {
        assert_true(sweeps < 60);
        sweep_and_roll(rig, fabric, DETAILS);
    }
    /* What a slow period left unspent does not come back as a burst. */
    vendor_reply_ns = 0;
    unsigned before = port_replies;
    sweep_and_roll(rig, fabric, DETAILS);
    assert_in_range(port_replies - before, 1, fabric->counter_mads / 10 + MADS_PER_PORT);
    fabric_close(fabric);
    rig_close(rig);
}

static void the_focus_and_a_complete_sample_do_not_wait_for_the_cursor(void **state)
{
    struct rig *rig = open_rig("ndr,hosts=32", 0);
    struct fabric *fabric = discover(rig);
    const struct port *own = node_port(fabric_self(fabric), 1);

    slow_reads_queue_now(fabric, 0, own->peer, own->peer_port);
    fabric_run(fabric, (struct mad_limits){ 0 });
    assert_int_equal(replies[own->lid][1], MADS_PER_PORT);
    assert_int_equal(replies[own->peer->lid][own->peer_port], MADS_PER_PORT);
    assert_int_equal(sim_statistics(rig->sim).vendor_mads, 2 * MADS_PER_PORT + MADS_PER_SWITCH);

    memset(replies, 0, sizeof(replies));
    slow_reads_queue_now(fabric, DETAILS, own->peer, own->peer_port);
    fabric_run(fabric, (struct mad_limits){ 0 });
    assert_int_equal(passes_over_ports(fabric), 1);
    assert_int_equal(replies[own->lid][1], MADS_PER_PORT);
    fabric_close(fabric);
    rig_close(rig);
}

static void node_details_roll_unless_an_export_waits(void **state)
{
    struct rig *rig = open_rig("ndr,hosts=32", MILLISECOND);

    rig_poll(rig, FABRIC | DETAILS);
    size_t nodes = rig_count(rig, TABLE_FABRIC_NODES, ""), ports_swept = rig_count(rig, TABLE_FABRIC_PORTS, "");
    assert_int_equal(sim_statistics(rig->sim).vendor_mads, ports_swept / 10);
    for (int sweep = 0; sweep < 45; sweep++) {
        rig_step(rig, FABRIC | DETAILS, 1);
        assert_rows(rig, SOURCES, "name=fabric and poll_seconds<0.001 and period_seconds=1", 1);
        if (sweep > 2)
            assert_rows(rig, NODE_DETAILS, "stale=no and firmware!=null", nodes);
    }
    assert_int_equal(sim_statistics(rig->sim).vendor_mads, 2 * nodes);
    rig_export(rig, FABRIC | DETAILS);
    assert_int_equal(sim_statistics(rig->sim).vendor_mads, 3 * nodes);
    assert_rows(rig, NODE_DETAILS, "stale=no", nodes);
    rig_close(rig);
}

static void a_sweep_that_takes_half_its_period_still_leaves_time(void **state)
{
    struct rig *rig = open_rig("ndr,hosts=32", MILLISECOND / 4);

    counter_reply_ns = MILLISECOND / 4;
    rig->settings.interval_ns = 100 * MILLISECOND;
    for (int sweep = 0; sweep < 5; sweep++)
        rig_step(rig, FABRIC | DETAILS, 1);
    assert_rows(rig, SOURCES, "name=fabric and reason~stretched", 1);
    assert_rows(rig, NODE_DETAILS, "stale=no", rig_count(rig, TABLE_FABRIC_NODES, ""));
    rig_close(rig);
}

static void dead_nodes_do_not_starve_the_rest(void **state)
{
    struct rig *rig = open_rig("ndr,hosts=32,subnets=2,dead=8", 0);

    for (int sweep = 0; sweep < 12; sweep++)
        rig_step(rig, FABRIC | DETAILS, 1);
    assert_rows(rig, FABRIC_NODES, "contact=silent", 8 * 8);
    assert_rows(rig, NODE_DETAILS, "stale=no", rig_count(rig, TABLE_FABRIC_NODES, "contact!=silent"));
    rig_close(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_port_is_read_in_turn_for_a_tenth_of_the_counter_mads),
        cmocka_unit_test(kinds_share_the_budget_and_finish_within_their_period),
        cmocka_unit_test(slow_firmware_gets_fewer_reads_and_delays_no_sweep),
        cmocka_unit_test(the_focus_and_a_complete_sample_do_not_wait_for_the_cursor),
        cmocka_unit_test(node_details_roll_unless_an_export_waits),
        cmocka_unit_test(a_sweep_that_takes_half_its_period_still_leaves_time),
        cmocka_unit_test(dead_nodes_do_not_starve_the_rest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
