/* Findings and events about the simulated fabric, and the feed that publishes them. */
#include "analysis/analysis_rig.h"
#include "analysis/history/event_log.h"
#include "feed/live_host.h"
#include "model/fabric_rows.h"

#include <poll.h>
#include <sys/eventfd.h>

#define SMALL "huge,hosts=64,radix=16,calm=1"

static struct analysis_rig open_fabric(const char *spec)
{
    struct analysis_rig fixture = analysis_rig_open(spec, HOST_TABLES | FABRIC_TABLES);

    analysis_rig_steps(&fixture, 2);
    return fixture;
}

static void a_cut_is_one_finding_and_one_event(void **state)
{
    struct analysis_rig fixture = open_fabric(SMALL);

    assert_int_equal(sim_cut_cable(fixture.rig->sim, "leaf-05", 12), 0);
    analysis_rig_steps(&fixture, 6);
    assert_alarms(fixture.rig, 1);
    assert_rows(fixture.rig, FINDINGS, "kind=link_down and message~leaf-05/12", 1);
    assert_rows(fixture.rig, EVENTS, "", 1);
    assert_int_equal(sim_restore_cable(fixture.rig->sim, "leaf-05", 12), 0);
    analysis_rig_steps(&fixture, 6);
    assert_rows(fixture.rig, FINDINGS, "", 0);
    assert_rows(fixture.rig, EVENTS, "kind=link_down or kind=link_up", 2);
    analysis_rig_close(&fixture);
}

static void a_host_that_is_cut_off_comes_back(void **state)
{
    struct analysis_rig fixture = open_fabric(SMALL);

    assert_int_equal(sim_cut_cable(fixture.rig->sim, "gpu-040 mlx5_0", 1), 0);
    analysis_rig_steps(&fixture, 6);
    assert_alarms(fixture.rig, 1);
    assert_text(fixture.rig, FINDINGS, "kind=node_unreachable and cause=cable", "node", "gpu-040 mlx5_0");
    assert_int_equal(sim_restore_cable(fixture.rig->sim, "gpu-040 mlx5_0", 1), 0);
    analysis_rig_steps(&fixture, 12);
    assert_alarms(fixture.rig, 0);
    assert_rows(fixture.rig, EVENTS, "kind=node_lost or kind=node_back", 2);
    analysis_rig_close(&fixture);
}

static void one_rail_of_ours_going_down_is_one_finding(void **state)
{
    static const char *const adapters[] = { "gpu-017 mlx5_0", "gpu-017 mlx5_3" };

    for (size_t i = 0; i < ARRAY_LEN(adapters); i++) {
        struct analysis_rig fixture = open_fabric("ndr,hosts=32,radix=16,qps=8,calm=1");
        assert_int_equal(sim_cut_cable(fixture.rig->sim, adapters[i], 1), 0);
        analysis_rig_steps(&fixture, 15);
        assert_alarms(fixture.rig, 1);
        assert_rows(fixture.rig, FINDINGS, "kind=link_down and cause=own_cable", 1);
        assert_rows(fixture.rig, EVENTS, "kind=link_down", 1);
        analysis_rig_close(&fixture);
    }
}

static void many_silent_nodes_are_one_finding(void **state)
{
    struct analysis_rig fixture = open_fabric(SMALL ",dead=10");

    analysis_rig_steps(&fixture, 4);
    assert_alarms(fixture.rig, 1);
    assert_number(fixture.rig, FINDINGS, "kind=node_unreachable and cause=silent", "affected", 10);
    analysis_rig_close(&fixture);
}

static void missing_cables_only_inform(void **state)
{
    struct analysis_rig fixture = analysis_rig_open("ndr,hosts=32,radix=16,qps=8,calm=1", FABRIC_TABLES);

    assert_int_equal(sim_cut_cable(fixture.rig->sim, "leaf-05", 12), 0);
    assert_int_equal(sim_cut_cable(fixture.rig->sim, "gpu-009 mlx5_2", 1), 0);
    analysis_rig_steps(&fixture, 2);
    assert_rows(fixture.rig, FINDINGS, "", 2);
    assert_text(fixture.rig, FINDINGS, "kind=fewer_uplinks and severity=info", "node", "leaf-05");
    assert_rows(fixture.rig, FINDINGS, "kind=fewer_rails and severity=info and message~'gpu-009 has 7'", 1);
    analysis_rig_close(&fixture);
}

static void discards_come_with_their_reason(void **state)
{
    struct analysis_rig fixture = open_fabric(SMALL);

    assert_int_equal(sim_raise_error(fixture.rig->sim, "leaf-02", 3, SIM_XMIT_DISCARDS, 400), 0);
    analysis_rig_steps(&fixture, 4);
    assert_alarms(fixture.rig, 1);
    assert_rows(fixture.rig, FINDINGS, "kind=link_discards and node=leaf-02 and evidence~'after too long'", 1);
    analysis_rig_close(&fixture);
}

static void no_master_counts_only_after_its_grace(void **state)
{
    struct analysis_rig fixture = open_fabric(SMALL);

    assert_int_equal(sim_kill_sm(fixture.rig->sim, "gpu-001 mlx5_0"), 0);
    for (unsigned second = 0; second < 12; second++) {
        analysis_rig_steps(&fixture, 1);
        assert_rows(fixture.rig, FINDINGS, "kind=sm_missing and severity!=info", 0);
    }
    assert_rows(fixture.rig, EVENTS, "kind=sm_failover", 1);
    assert_text(fixture.rig, FINDINGS, "kind=sm_no_standby", "severity", "warning");
    assert_int_equal(sim_kill_sm(fixture.rig->sim, "gpu-002 mlx5_0"), 0);
    analysis_rig_steps(&fixture, 2);
    assert_text(fixture.rig, FINDINGS, "kind=sm_missing", "severity", "info");
    analysis_rig_steps(&fixture, 15);
    assert_text(fixture.rig, FINDINGS, "kind=sm_missing", "severity", "critical");
    analysis_rig_close(&fixture);
}

static void two_masters_conflict(void **state)
{
    struct analysis_rig fixture = open_fabric(SMALL);
    struct snapshot *snapshot = &fixture.rig->snapshot;
    struct section *sms = section_create(TABLE_SMS, 0);

    section_append(sms, snapshot->sections[TABLE_SMS]);
    SECTION_EACH (struct sm_row, sm, sms)
        sm->state = SM_MASTER;
    section_replace(&snapshot->sections[TABLE_SMS], sms);
    /* One old reading, however long it is looked at, may be of a hand-over. */
    for (int run = 0; run < 2; run++, snapshot->at.now_ns += 20 * SECOND)
        analysis_run(fixture.analysis, snapshot);
    assert_text(fixture.rig, FINDINGS, "kind=sm_conflict", "severity", "info");
    SECTION_EACH (struct sm_row, sm, sms)
        sm->head.read_ns = snapshot->at.now_ns;
    analysis_run(fixture.analysis, snapshot);
    assert_text(fixture.rig, FINDINGS, "kind=sm_conflict", "severity", "critical");
    analysis_rig_close(&fixture);
}

static void a_storm_is_bounded(void **state)
{
    struct analysis_rig fixture = open_fabric("huge,hosts=400,radix=40,calm=1");

    for (unsigned round = 0; round < 50; round++) {
        SECTION_EACH (const struct node_row, node, fixture.rig->snapshot.sections[TABLE_FABRIC_NODES])
            assert_int_equal(sim_raise_error(fixture.rig->sim, node->name, 1, SIM_LINK_DOWNED, 1), 0);
        analysis_rig_steps(&fixture, 1);
    }
    assert_rows(fixture.rig, EVENTS, "", MAX_EVENTS);
    assert_rows(fixture.rig, FINDINGS, "kind=link_flapping", 201);
    assert_rows(fixture.rig, FINDINGS, "message~'more of this kind'", 1);
    analysis_rig_close(&fixture);
}

static void a_storm_that_is_silenced_neither_counts_nor_hides_another_fault(void **state)
{
    struct thresholds *thresholds = NULL;
    char name[32];

    thresholds_silence(&thresholds, "gpu-[0-2]*");
    struct analysis_rig fixture = { rig_open("huge,hosts=400,radix=40,calm=1"), analysis_create(thresholds, SECOND),
                                    FABRIC_TABLES };
    analysis_rig_steps(&fixture, 2);
    for (unsigned host = 1; host < 300; host++)
        assert_int_equal(
            sim_raise_error(fixture.rig->sim, FORMAT(name, "gpu-%03u mlx5_0", host), 1, SIM_SYMBOL_ERRORS, 50), 0);
    analysis_rig_steps(&fixture, 1);
    assert_alarms(fixture.rig, 0);
    /* A fault that only informs so far must be listed too, or check would not wait for it. */
    for (int step = 0; step < 3; step++) {
        assert_int_equal(sim_raise_error(fixture.rig->sim, "gpu-399 mlx5_0", 1, SIM_SYMBOL_ERRORS, 1), 0);
        analysis_rig_steps(&fixture, 1);
    }
    assert_text(fixture.rig, FINDINGS, "provisional=yes", "node", "gpu-399 mlx5_0");
    assert_int_equal(sim_raise_error(fixture.rig->sim, "gpu-399 mlx5_0", 1, SIM_SYMBOL_ERRORS, 50), 0);
    analysis_rig_steps(&fixture, 1);
    assert_alarms(fixture.rig, 1);
    assert_text(fixture.rig, FINDINGS, "severity=warning", "node", "gpu-399 mlx5_0");
    analysis_rig_close(&fixture);
    thresholds_free(thresholds);
}

/* Whichever of them is the one that is known to be bad, and whether or not they ever answered. */
static void a_silenced_node_does_not_silence_those_gathered_with_it(void **state)
{
    static const char *const hosts[] = { "gpu-033 mlx5_0", "gpu-034 mlx5_0", "gpu-035 mlx5_0", "gpu-036 mlx5_0" };
    char port[32];

    for (size_t known = 0; known < ARRAY_LEN(hosts); known++) {
        for (unsigned head_start = 0; head_start <= 2; head_start += 2) {
            struct thresholds *thresholds = NULL;
            thresholds_silence(&thresholds, head_start ? hosts[known] : FORMAT(port, "leaf-05/%zu", known + 1));
            struct analysis_rig fixture = { rig_open(SMALL), analysis_create(thresholds, SECOND), FABRIC_TABLES };
            analysis_rig_steps(&fixture, head_start);
            for (size_t i = 0; i < ARRAY_LEN(hosts); i++)
                assert_int_equal(sim_silence_node(fixture.rig->sim, hosts[i], true), 0);
            analysis_rig_steps(&fixture, 6);
            assert_number(fixture.rig, FINDINGS, "kind=node_unreachable and severity=warning", "affected", 4);
            analysis_rig_close(&fixture);
            thresholds_free(thresholds);
        }
    }
}

/* The feed is never closed, so it is static, and this test comes last. */
static void the_dashboard_is_woken_with_findings_and_a_route(void **state)
{
    static struct settings settings = { .interval_ns = 100 * MILLISECOND, .timeout_ns = 60 * SECOND, .host = "here" };
    static struct rig view;
    static struct live_host *live;
    struct demand demand = { .live = TABLE(FINDINGS) | ANALYSIS_FABRIC_INPUTS };
    char error[ERROR_SIZE];
    eventfd_t count;

    live = live_host_open(sim_io(sim_create("ndr,hosts=32,radix=16", error, sizeof(error))), &settings, NULL);
    struct feed *feed = live_host_feed(live);
    struct pollfd wake = { feed->watch(feed, TABLE(FINDINGS) | TABLE(FABRIC_NODES) | TABLE(HOPS)), .events = POLLIN };
    for (int turn = 0; !section_count(view.snapshot.sections[TABLE_HOPS]); turn++) {
        assert_true(turn < 1000);
        feed->demand(feed, &demand);
        assert_int_equal(poll(&wake, 1, 30000), 1);
        eventfd_read(wake.fd, &count);
        feed->latest(feed, &view.snapshot);
        if (rig_count(&view, TABLE_FINDINGS, "kind=qp_error") && rig_count(&view, TABLE_CONGESTION, "depth=0")) {
            demand.live |= TABLE(HOPS);
            demand.focus.routes[demand.focus.route_count++].to =
                rig_value(&view, TABLE_FABRIC_NODES, "name='gpu-030 mlx5_0'", "guid").whole;
        }
    }
    assert_text(&view, HOPS, "hop=1", "node", "gpu-017 mlx5_0");
    live_host_stream(live)->next(live_host_stream(live), &demand, false, &view.snapshot);
    assert_rows(&view, FINDINGS, "kind=qp_error", 1);
    feed->demand(feed, &(struct demand){ 0 });
    feed->latest(feed, &view.snapshot);
    assert_null(view.snapshot.sections[TABLE_FINDINGS]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cut_is_one_finding_and_one_event),
        cmocka_unit_test(a_host_that_is_cut_off_comes_back),
        cmocka_unit_test(one_rail_of_ours_going_down_is_one_finding),
        cmocka_unit_test(many_silent_nodes_are_one_finding),
        cmocka_unit_test(missing_cables_only_inform),
        cmocka_unit_test(discards_come_with_their_reason),
        cmocka_unit_test(no_master_counts_only_after_its_grace),
        cmocka_unit_test(two_masters_conflict),
        cmocka_unit_test(a_storm_is_bounded),
        cmocka_unit_test(a_storm_that_is_silenced_neither_counts_nor_hides_another_fault),
        cmocka_unit_test(a_silenced_node_does_not_silence_those_gathered_with_it),
        cmocka_unit_test(the_dashboard_is_woken_with_findings_and_a_route),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
