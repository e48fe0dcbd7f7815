/* Findings and events about one host, from files that the test writes and from the simulator. */
#include "analysis/analysis_rig.h"
#include "base/text.h"
#include "model/object_rows.h"

#include <string.h>

#define HDR "200 Gb/sec (4X HDR)"
#define COUNTER(name) "mlx5_0/ports/1/counters/" name

static struct analysis_rig open_one_port(void)
{
    struct analysis_rig fixture = analysis_rig_open(NULL, HOST_TABLES);

    rig_add_port(fixture.rig, "mlx5_0", "InfiniBand", HDR);
    return fixture;
}

static void wait_minutes(const struct analysis_rig *fixture, unsigned minutes)
{
    sim_advance(fixture->rig->sim, minutes * 60 * SECOND);
    analysis_rig_steps(fixture, 1);
}

static void ports_that_were_never_up_raise_nothing(void **state)
{
    struct analysis_rig fixture = analysis_rig_open(NULL, HOST_TABLES);
    char path[64];

    for (unsigned port = 1; port <= 12; port++) {
        rig_write(fixture.rig, FORMAT(path, "mlx5_0/ports/%u/state", port), port % 3 ? "1: DOWN\n" : "4: ACTIVE\n");
        rig_write(fixture.rig, FORMAT(path, "mlx5_0/ports/%u/rate", port),
                  port % 3 ? "10 Gb/sec (4X SDR)\n" : HDR "\n");
    }
    analysis_rig_steps(&fixture, 3);
    assert_rows(fixture.rig, PORTS, "state=ACTIVE", 4);
    assert_rows(fixture.rig, FINDINGS, "", 0);
    rig_write(fixture.rig, "mlx5_0/ports/6/state", "1: DOWN\n");
    analysis_rig_steps(&fixture, 3);
    assert_alarms(fixture.rig, 1);
    assert_number(fixture.rig, FINDINGS, "kind=link_down and severity=critical", "port", 6);
    analysis_rig_close(&fixture);
}

static void flaps_between_samples_are_counted_and_the_event_stays(void **state)
{
    struct analysis_rig fixture = open_one_port();

    rig_write(fixture.rig, COUNTER("link_downed"), "3\n");
    analysis_rig_steps(&fixture, 2);
    assert_rows(fixture.rig, FINDINGS, "", 0);
    rig_write(fixture.rig, COUNTER("link_downed"), "5\n");
    uint64_t before_ns = fixture.rig->snapshot.wall_ns;
    analysis_rig_steps(&fixture, 12);
    assert_rows(fixture.rig, FINDINGS, "kind=link_flapping and message~'2 times'", 1);
    wait_minutes(&fixture, 61);
    assert_rows(fixture.rig, FINDINGS, "", 0);
    assert_rows(fixture.rig, EVENTS, "", 1);
    const struct event_row *event = rig_row(fixture.rig, TABLE_EVENTS, "kind=link_flap and count=2");
    assert_in_range(event->time_ns, before_ns, before_ns + 13 * SECOND);
    analysis_rig_close(&fixture);
}

static void one_failure_counts_once_however_it_shows(void **state)
{
    struct analysis_rig fixture = open_one_port();

    rig_write(fixture.rig, COUNTER("link_downed"), "0\n");
    rig_write(fixture.rig, COUNTER("symbol_error"), "0\n");
    analysis_rig_steps(&fixture, 2);
    rig_write(fixture.rig, "mlx5_0/ports/1/state", "1: DOWN\n");
    analysis_rig_steps(&fixture, 3);
    rig_write(fixture.rig, COUNTER("link_downed"), "1\n");
    rig_write(fixture.rig, COUNTER("symbol_error"), "500\n");
    analysis_rig_steps(&fixture, 12);
    rig_write(fixture.rig, "mlx5_0/ports/1/state", "4: ACTIVE\n");
    analysis_rig_steps(&fixture, 3);
    assert_rows(fixture.rig, FINDINGS, "", 0);
    assert_rows(fixture.rig, EVENTS, "", 2);
    analysis_rig_close(&fixture);
}

static void errors_that_rise_from_the_start_are_watched_until_they_count(void **state)
{
    struct analysis_rig fixture = open_one_port();

    for (unsigned second = 0; second < 5; second++) {
        rig_write(fixture.rig, COUNTER("symbol_error"), "%u\n", 900 + 3 * second);
        sim_advance(fixture.rig->sim, SECOND);
        rig_export(fixture.rig, fixture.wanted);
        analysis_run(fixture.analysis, &fixture.rig->snapshot);
        assert_rows(fixture.rig, FINDINGS, "kind=link_errors", second > 0);
        assert_alarms(fixture.rig, second == 4);
    }
    analysis_rig_close(&fixture);
}

static void a_cleared_counter_is_an_event_and_a_stuck_one_informs(void **state)
{
    struct analysis_rig fixture = open_one_port();

    rig_write(fixture.rig, COUNTER("symbol_error"), "900\n");
    rig_write(fixture.rig, COUNTER("port_xmit_wait"), "4294967295\n");
    analysis_rig_steps(&fixture, 2);
    rig_write(fixture.rig, COUNTER("symbol_error"), "5\n");
    analysis_rig_steps(&fixture, 12);
    assert_alarms(fixture.rig, 0);
    assert_rows(fixture.rig, EVENTS, "kind=counters_reset", 1);
    assert_rows(fixture.rig, FINDINGS, "kind=counters_saturated and advice~'perfquery -R -C mlx5_0 -P 1'", 1);
    analysis_rig_close(&fixture);
}

static void narrow_pcie_is_an_alarm_only_below_the_port(void **state)
{
    static const struct {
        const char *rate, *lanes;
        size_t alarms, findings;
    } cases[] = { { HDR, "8", 1, 1 }, { "100 Gb/sec (4X EDR)", "8", 0, 1 }, { HDR, "16", 0, 0 } };

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct analysis_rig fixture = analysis_rig_open(NULL, HOST_TABLES);
        rig_add_port(fixture.rig, "mlx5_0", "InfiniBand", cases[i].rate);
        rig_write(fixture.rig, "mlx5_0/device", "../../../0000:17:00.0");
        rig_write(fixture.rig, "mlx5_0/device/current_link_width", "%s\n", cases[i].lanes);
        rig_write(fixture.rig, "mlx5_0/device/max_link_width", "16\n");
        rig_write(fixture.rig, "mlx5_0/device/current_link_speed", "16.0 GT/s PCIe\n");
        rig_write(fixture.rig, "mlx5_0/device/max_link_speed", "16.0 GT/s PCIe\n");
        analysis_rig_steps(&fixture, 1);
        assert_alarms(fixture.rig, cases[i].alarms);
        assert_rows(fixture.rig, FINDINGS, "kind=pcie_slow", cases[i].findings);
        analysis_rig_close(&fixture);
    }
}

static void a_rail_that_stays_slow_is_found_but_an_idle_one_is_not(void **state)
{
    static const double loads[] = { 0.8, 0.75, 0.2, 0 };
    struct analysis_rig fixture = analysis_rig_open(NULL, HOST_TABLES);
    char text[64];

    for (unsigned second = 0; second < 14; second++) {
        for (size_t rail = 0; rail < ARRAY_LEN(loads); rail++) {
            rig_add_port(fixture.rig, FORMAT(text, "mlx5_%zu", rail), "InfiniBand", HDR);
            rig_write(fixture.rig, FORMAT(text, "mlx5_%zu/ports/1/counters/port_xmit_data", rail), "%.0f\n",
                      second * loads[rail] * 200e9 / 32);
        }
        analysis_rig_steps(&fixture, 1);
        assert_alarms(fixture.rig, second > 10);
    }
    assert_text(fixture.rig, FINDINGS, "kind=rail_slow", "device", "mlx5_2");
    analysis_rig_close(&fixture);
}

static void cards_of_one_kind_should_agree(void **state)
{
    struct analysis_rig fixture = analysis_rig_open(NULL, HOST_TABLES);
    char text[64];

    for (unsigned card = 0; card < 4; card++) {
        rig_add_port(fixture.rig, FORMAT(text, "mlx5_%u", card), "InfiniBand", card < 2 ? HDR : "100 Gb/sec (4X EDR)");
        rig_write(fixture.rig, FORMAT(text, "mlx5_%u/board_id", card), card < 3 ? "MT_1\n" : "MT_2\n");
        rig_write(fixture.rig, FORMAT(text, "mlx5_%u/fw_ver", card), card ? "20.1\n" : "20.2\n");
    }
    analysis_rig_steps(&fixture, 1);
    assert_rows(fixture.rig, FINDINGS, "", 2);
    assert_text(fixture.rig, FINDINGS, "kind=link_degraded", "device", "mlx5_2");
    assert_text(fixture.rig, FINDINGS, "kind=mixed_firmware", "severity", "info");
    analysis_rig_close(&fixture);
}

static void devices_come_and_go(void **state)
{
    struct analysis_rig fixture = open_one_port();

    analysis_rig_steps(&fixture, 1);
    size_t files = fixture.rig->files.count;
    rig_add_port(fixture.rig, "mlx5_1", "InfiniBand", HDR);
    rig_write(fixture.rig, "mlx5_1/node_guid", "0000:0000:0000:0002\n");
    analysis_rig_steps(&fixture, 12);
    assert_rows(fixture.rig, EVENTS, "kind=device_added and device=mlx5_1", 1);
    fixture.rig->files.count = files;
    analysis_rig_steps(&fixture, 12);
    assert_rows(fixture.rig, EVENTS, "kind=device_removed and device=mlx5_1", 1);
    assert_text(fixture.rig, FINDINGS, "kind=link_down and message~vanished", "device", "mlx5_1");
    analysis_rig_close(&fixture);
}

static void roce_has_pause_storms_and_retransmits_that_do_not_flicker(void **state)
{
    struct analysis_rig fixture = analysis_rig_open("roce", HOST_TABLES);
    size_t pauses = 0, retransmits = 0, changes = 0;

    for (size_t second = 0, before = 0; second < 120; second++) {
        analysis_rig_steps(&fixture, 1);
        pauses += rig_count(fixture.rig, TABLE_FINDINGS, "kind=pause_storm and evidence~priority");
        retransmits += rig_count(fixture.rig, TABLE_FINDINGS, "kind=retransmits");
        changes += before != rig_count(fixture.rig, TABLE_FINDINGS, "kind=pause_storm");
        before = rig_count(fixture.rig, TABLE_FINDINGS, "kind=pause_storm");
    }
    assert_true(pauses && retransmits);
    assert_text(fixture.rig, FINDINGS, "kind=mixed_mtu and message~1024", "device", "mlx5_1");
    assert_in_range(changes, 1, 12);
    analysis_rig_close(&fixture);
}

static void calm_hosts_raise_no_alarm(void **state)
{
    char spec[64];

    for (const struct sim_scenario *scenario = sim_scenarios; scenario->name; scenario++) {
        if (words_have("huge qps", scenario->name))
            continue;
        struct analysis_rig fixture =
            analysis_rig_open(FORMAT(spec, "%s,calm=1", scenario->name), HOST_TABLES | FABRIC_TABLES);
        for (unsigned sample = 0; sample < 14; sample++) {
            sim_advance(fixture.rig->sim, 5 * SECOND);
            analysis_rig_steps(&fixture, 1);
            assert_alarms(fixture.rig, 0);
        }
        analysis_rig_close(&fixture);
    }
}

/* Analyses a snapshot that has just this row, ten seconds after the last. */
static void analyze_row(const struct analysis_rig *fixture, enum table_id table, void *row)
{
    struct snapshot *snapshot = &fixture->rig->snapshot;
    struct section *rows = section_create(table, 1);

    snapshot->at.now_ns += 10 * SECOND;
    row_stamp(row, snapshot->at.now_ns, 10 * SECOND);
    memcpy(section_add(rows), row, tables[table]->row_size);
    section_replace(&snapshot->sections[table], rows);
    analysis_run(fixture->analysis, snapshot);
}

static void process_limits_and_failed_qps(void **state)
{
    struct analysis_rig fixture = analysis_rig_open(NULL, 0);
    struct process_row process = {
        .device = name_of("mlx5_0"), .pid = 7, .pinned_bytes = 60 << 10, .memlock_limit_bytes = 64 << 10
    };

    analyze_row(&fixture, TABLE_PROCESSES, &process);
    assert_number(fixture.rig, FINDINGS, "kind=resource_near_limit and message~'94% of its memlock'", "pid", 7);
    process.memlock_exempt = true;
    analyze_row(&fixture, TABLE_PROCESSES, &process);
    assert_alarms(fixture.rig, 0);
    process.cgroup_objects = process.cgroup_max_objects = 50;
    process.held.qps_in[QP_ERR] = 3;
    analyze_row(&fixture, TABLE_PROCESSES, &process);
    analyze_row(&fixture, TABLE_PROCESSES, &process);
    assert_rows(fixture.rig, FINDINGS, "message~cgroup or kind=qp_error", 2);
    assert_rows(fixture.rig, EVENTS, "kind=qp_error and count=3 and pid=7", 1);

    /* A slower device's first dump tells nothing of when its QPs failed. */
    process.device = name_of("mlx5_1");
    process.pid = 8;
    analyze_row(&fixture, TABLE_PROCESSES, &process);
    assert_rows(fixture.rig, EVENTS, "kind=qp_error and pid=8", 0);
    analysis_rig_close(&fixture);
}

static void only_steady_growth_towards_a_limit_is_a_finding(void **state)
{
    struct analysis_rig fixture = analysis_rig_open(NULL, 0);
    struct resource_row resource = { .device = name_of("mlx5_0"), .max = 100000 };

    /* Jobs that start in steps, then a creep that would take days, then a leak. */
    for (unsigned step = 0; step < 30; step++) {
        resource.curr += step < 20 ? (step % 3 == 0) * 5000 : 1;
        analyze_row(&fixture, TABLE_RESOURCES, &resource);
        assert_alarms(fixture.rig, 0);
    }
    for (unsigned step = 0; step < 6; step++) {
        resource.curr += 1000;
        analyze_row(&fixture, TABLE_RESOURCES, &resource);
    }
    assert_rows(fixture.rig, FINDINGS, "kind=resource_growing and message~10min", 1);
    resource.curr = 99000;
    analyze_row(&fixture, TABLE_RESOURCES, &resource);
    assert_alarms(fixture.rig, 1);
    assert_text(fixture.rig, FINDINGS, "kind=resource_near_limit", "severity", "critical");
    analysis_rig_close(&fixture);
}

static void thresholds_take_what_people_type(void **state)
{
    static const char *const wrong[][2] = { { "stall", "2" },   { "stall", "0" }, { "stall", "1s" },
                                            { "hold", "5m" },   { "hold", "" },   { "flaps_per_hour", "5%" },
                                            { "nothing", "1" }, { "full", "nan" } };
    struct thresholds *thresholds = NULL;
    char error[ERROR_SIZE];

    for (size_t i = 0; i < ARRAY_LEN(wrong); i++) {
        assert_false(thresholds_set(&thresholds, wrong[i][0], wrong[i][1], error));
        assert_non_null(strstr(error, wrong[i][0]));
    }
    assert_true(thresholds_set(&thresholds, "stall", "25%", error));
    assert_true(thresholds_set(&thresholds, "hold", "2min", error));
    assert_true(thresholds_get(thresholds, THRESHOLD_STALL) == 0.25 &&
                thresholds_get(thresholds, THRESHOLD_HOLD) == 120);
    assert_true(thresholds_get(thresholds, THRESHOLD_FULL) == thresholds_get(NULL, THRESHOLD_FULL));
    thresholds_silence(&thresholds, "leaf-0[12]/3");
    assert_true(thresholds_silences(thresholds, &(struct subject){ .node = "leaf-01", .port = 3 }));
    assert_true(thresholds_silences(thresholds, &(struct subject){ .peer_node = "leaf-02", .peer_port = 3 }));
    assert_false(thresholds_silences(thresholds, &(struct subject){ .node = "leaf-01", .port = 31 }));
    thresholds_free(thresholds);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ports_that_were_never_up_raise_nothing),
        cmocka_unit_test(flaps_between_samples_are_counted_and_the_event_stays),
        cmocka_unit_test(one_failure_counts_once_however_it_shows),
        cmocka_unit_test(errors_that_rise_from_the_start_are_watched_until_they_count),
        cmocka_unit_test(a_cleared_counter_is_an_event_and_a_stuck_one_informs),
        cmocka_unit_test(narrow_pcie_is_an_alarm_only_below_the_port),
        cmocka_unit_test(a_rail_that_stays_slow_is_found_but_an_idle_one_is_not),
        cmocka_unit_test(cards_of_one_kind_should_agree),
        cmocka_unit_test(devices_come_and_go),
        cmocka_unit_test(roce_has_pause_storms_and_retransmits_that_do_not_flicker),
        cmocka_unit_test(calm_hosts_raise_no_alarm),
        cmocka_unit_test(process_limits_and_failed_qps),
        cmocka_unit_test(only_steady_growth_towards_a_limit_is_a_finding),
        cmocka_unit_test(thresholds_take_what_people_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
