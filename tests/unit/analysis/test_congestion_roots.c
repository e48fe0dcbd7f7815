/* Congestion on fabrics drawn by hand, with what the simulator's model never produces. */
#include "analysis/analysis_rig.h"
#include "base/text.h"
#include "model/route_rows.h"

#include <stdlib.h>
#include <string.h>

#define SATURATED (-1)

/* A cable, with the stall and load of its first end. Names that start with "h" are hosts. */
struct wire {
    const char *from;
    unsigned port;
    const char *to;
    unsigned at;
    double stall, load;
};

static void add_end(struct section *ports, struct wire wire)
{
    struct fabric_port_row *row = section_add(ports);
    struct counter *wait = &row->link.counters[XMIT_WAIT];

    *row = (struct fabric_port_row){ .head.stale_ns = NEVER, .node = name_of(wire.from), .link.state = PORT_ACTIVE };
    row->guid = text_hash(wire.from);
    row->port = wire.port;
    row->type = *wire.from == 'h' ? NODE_CA : NODE_SWITCH;
    row->peer_guid = text_hash(wire.to);
    row->peer_port = (uint8_t)wire.at;
    link_set_speed(&row->link, 4, SPEED_HDR);
    counter_advance(&row->link.counters[TX_BYTES], 0, 64, 0);
    counter_advance(&row->link.counters[TX_BYTES], (uint64_t)(wire.load * 25e9), 64, SECOND);
    counter_advance(wait, 0, 32, 0);
    counter_advance(wait, wire.stall < 0 ? UINT32_MAX : (uint64_t)(wire.stall * 25e9 / 8), 32, SECOND);
    link_derive_stall(&row->link, (struct wait_tick){ .bytes = 8 });
}

static struct analysis_rig draw(const struct wire *wires, size_t count)
{
    struct analysis_rig fixture = analysis_rig_open(NULL, 0);
    struct section *ports = section_create(TABLE_FABRIC_PORTS, 0);

    for (const struct wire *wire = wires; wire < wires + count; wire++) {
        add_end(ports, *wire);
        add_end(ports, (struct wire){ wire->to, wire->at, wire->from, .at = wire->port });
    }
    fixture.rig->snapshot.sections[TABLE_FABRIC_PORTS] = ports;
    analysis_run(fixture.analysis, &fixture.rig->snapshot);
    return fixture;
}
#define DRAW(...) draw((struct wire[]){ __VA_ARGS__ }, ARRAY_LEN(((struct wire[]){ __VA_ARGS__ })))

static void assert_only_root(const struct analysis_rig *fixture, const char *filter, unsigned victims)
{
    assert_alarms(fixture->rig, 1);
    assert_number(fixture->rig, FINDINGS, filter, "affected", victims);
    assert_rows(fixture->rig, CONGESTION, "", victims + 1);
    analysis_rig_close(fixture);
}

static void wait_may_thin_out_towards_its_root(void **state)
{
    struct analysis_rig fixture =
        DRAW({ "h1", 1, "a", 1, 0.8, 0.1 }, { "a", 2, "b", 1, 0.3, 0.4 }, { "b", 2, "h2", 1, 0.04, 0.5 });

    assert_text(fixture.rig, CONGESTION, "depth=2 and parent_port=2 and root_node=b", "node", "h1");
    assert_only_root(&fixture, "node=b and port=2 and cause=slow_receiver", 2);
}

static void a_link_that_one_sender_fills_is_innocent(void **state)
{
    struct analysis_rig fixture = DRAW({ "h1", 1, "a", 1, 0.5, 0.4 }, { "a", 2, "h2", 1, 0.5, 0.4 },
                                       { "h3", 1, "a", 3, 0, 0.98 }, { "a", 4, "h4", 1, 0, 0.98 });
    assert_only_root(&fixture, "node=a and port=2", 1);
}

static void full_links_and_slight_wait_are_healthy(void **state)
{
    struct analysis_rig fixture =
        DRAW({ "h1", 1, "a", 1, 0.02, 0.97 }, { "a", 2, "b", 1, 0.02, 0.97 }, { "b", 2, "h2", 1, 0.01, 0.97 });

    assert_rows(fixture.rig, FINDINGS, "", 0);
    analysis_rig_close(&fixture);
}

static void a_saturated_counter_does_not_break_the_chain(void **state)
{
    struct analysis_rig fixture =
        DRAW({ "h1", 1, "a", 1, 0.6, 0.3 }, { "a", 2, "b", 1, SATURATED, 0.3 }, { "b", 2, "h2", 1, 0.6, 0.3 });
    assert_only_root(&fixture, "node=b and cause=slow_receiver", 2);
}

static void saturated_counters_at_the_end_are_owned_up_to(void **state)
{
    struct analysis_rig fixture = DRAW({ "h1", 1, "a", 1, 0.6, 0.3 }, { "h2", 1, "a", 2, 0.4, 0.3 },
                                       { "a", 3, "h3", 1, SATURATED, 0.3 }, { "a", 4, "h4", 1, SATURATED, 0.3 });
    assert_only_root(&fixture, "cause=unknown and message~'cannot tell' and evidence~'missing on 2 ports'", 1);
}

static void wait_in_a_circle_ends(void **state)
{
    struct analysis_rig fixture =
        DRAW({ "a", 1, "b", 2, 0.9, 0 }, { "b", 1, "c", 2, 0.9, 0 }, { "c", 1, "a", 2, 0.9, 0 });
    assert_only_root(&fixture, "cause=unknown", 2);
}

static void add_table(struct section *rows, const char *node, uint8_t port_for_lid_1, uint8_t port_for_lid_2)
{
    struct forwarding_row *row = section_add(rows);

    row->guid = text_hash(node);
    memset(row->ports, NO_PORT, sizeof(row->ports));
    row->ports[1] = port_for_lid_1;
    row->ports[2] = port_for_lid_2;
}

static void forwarding_tables_tell_two_roots_victims_apart(void **state)
{
    struct analysis_rig fixture =
        DRAW({ "a", 1, "b", 1, 0.3, 0.3 }, { "b", 2, "h1", 1, 0.7, 0.3 }, { "b", 3, "h2", 1, 0.3, 0.3 });
    struct section *rows = section_create(TABLE_FORWARDING, 0);

    assert_number(fixture.rig, CONGESTION, "node=a", "root_port", 2);
    add_table(rows, "a", 5, 1);
    add_table(rows, "b", 2, 3);
    fixture.rig->snapshot.sections[TABLE_FORWARDING] = rows;
    analysis_run(fixture.analysis, &fixture.rig->snapshot);
    assert_number(fixture.rig, CONGESTION, "node=a", "root_port", 3);
    assert_alarms(fixture.rig, 2);
    analysis_rig_close(&fixture);
}

static void a_chain_of_any_length_is_one_tree(void **state)
{
    enum { LENGTH = 20000 };
    struct wire *wires = allocate(LENGTH, sizeof(*wires));
    char name[16];

    for (unsigned i = 0; i < LENGTH; i++)
        wires[i] = (struct wire){ i ? wires[i - 1].to : "h1", 1, name_of(FORMAT(name, "s%u", i)), 2, 0.5, 0.3 };
    wires[LENGTH - 1].to = "h2";
    struct analysis_rig fixture = draw(wires, LENGTH);
    assert_only_root(&fixture, "peer_node=h2", LENGTH - 1);
    free(wires);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wait_may_thin_out_towards_its_root),
        cmocka_unit_test(a_link_that_one_sender_fills_is_innocent),
        cmocka_unit_test(full_links_and_slight_wait_are_healthy),
        cmocka_unit_test(a_saturated_counter_does_not_break_the_chain),
        cmocka_unit_test(saturated_counters_at_the_end_are_owned_up_to),
        cmocka_unit_test(wait_in_a_circle_ends),
        cmocka_unit_test(forwarding_tables_tell_two_roots_victims_apart),
        cmocka_unit_test(a_chain_of_any_length_is_one_tree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
