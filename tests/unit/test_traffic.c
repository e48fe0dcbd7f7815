/* The traffic of QPs, processes and jobs: the arithmetic of PSNs, and the rotation against the simulator. */
#include "backend/host/qp_progress.h"
#include "backend/host/traffic_bytes.h"
#include "rig.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#define BETWEEN_DUMPS (TABLE(PORTS) | TABLE(SAMPLED_QPS))
#define DUMPED (TABLE(QPS) | TABLE(PROCESSES) | TABLE(JOBS) | TABLE(UNACCOUNTED))

static struct qp_row reading(double seconds, uint32_t sq_psn, uint32_t rq_psn)
{
    struct qp_row qp = { .head.read_ns = (uint64_t)(seconds * (double)SECOND), .type = QP_RC, .state = QP_RTS };

    ROW_SET(&qp, sq_psn, sq_psn);
    ROW_SET(&qp, highest_sq_psn, sq_psn);
    ROW_SET(&qp, rq_psn, rq_psn);
    return qp;
}

static struct packet_bound carried(double packets)
{
    return (struct packet_bound){ .carried = packets, .unexplained = packets };
}

static void psns_are_counted_across_a_wrap_that_the_port_rules_out_repeating(void **state)
{
    struct qp_row before = reading(1, PSN_RANGE - 100, 7), qp = reading(3, 900, 27);
    struct qp_step step = qp_advance(&qp, &before, carried(1100));

    assert_true(step.is_counted);
    assert_int_equal(step.packets[SENT], 1000);
    assert_int_equal(qp.activity, QP_ACTIVE);
    assert_true(qp.tx_packets_per_s == 500 && qp.rx_packets_per_s == 10 && qp.packets_per_s == 510);

    const double doubtful[] = { PSN_RANGE, NAN };
    for (size_t i = 0; i < ARRAY_LEN(doubtful); i++) {
        qp = reading(3, 900, 27);
        assert_false(qp_advance(&qp, &before, carried(doubtful[i])).is_counted);
        assert_int_equal(qp.activity, QP_ACTIVE);
        assert_false(ROW_HAS(&qp, packets_per_s) || ROW_HAS(&qp, tx_packets_per_s));
    }
}

/* These are the send PSNs of a QP behind a black hole, as Soft-RoCE showed them. */
static void retries_are_neither_traffic_nor_activity(void **state)
{
    static const uint32_t cycle[] = { 2458359, 2458373, 2458376, 2458359, 2458359, 2458373 };
    const double port_packets[] = { 50, 3e7, NAN };

    for (size_t port = 0; port < ARRAY_LEN(port_packets); port++) {
        struct qp_row before = reading(1, 2458376, 5);
        for (size_t i = 0; i < ARRAY_LEN(cycle); i++) {
            struct qp_row qp = reading(2 + (double)i, cycle[i], 5);
            assert_true(qp_advance(&qp, &before, carried(port_packets[port])).is_counted);
            assert_int_equal(qp.activity, QP_RETRYING);
            assert_true(ROW_HAS(&qp, tx_packets_per_s) && qp.packets_per_s == 0);
            before = qp;
        }
        struct qp_row recovered = reading(9, 2458386, 5);
        assert_int_equal(qp_advance(&recovered, &before, carried(50)).packets[SENT], 10);
    }
}

static void a_send_psn_that_is_first_set_is_no_traffic(void **state)
{
    struct qp_row before = reading(1, 0, 5), qp = reading(2, 40000, 5);

    before.state = QP_RTR;
    assert_true(qp_continues(&qp, &before));
    qp_advance(&qp, &before, carried(1e6));
    assert_int_equal(qp.activity, QP_IDLE);
}

/* One process on a port of 4 KiB MTU. Returns what is left over. */
static struct traffic_rates share(struct traffic_rates *process, struct traffic_rates port)
{
    struct section *processes = section_create(TABLE_PROCESSES, 1);
    struct process_row *row = section_add(processes);
    struct device_loads loads = { 0 };

    *row = (struct process_row){ .device = "mlx5_0", .traffic_basis = TRAFFIC_EVERY_QP };
    ROW_SET(row, traffic.tx_packets_per_s, process->tx_packets_per_s);
    ROW_SET(row, traffic.rx_packets_per_s, process->rx_packets_per_s);
    *LIST_PUSH(loads.all) = (struct device_load){ .device = row->device,
                                                  .has_packets = true,
                                                  .has_bytes = true,
                                                  .packets_per_s = { port.tx_packets_per_s, port.rx_packets_per_s },
                                                  .bps = { port.tx_bps, port.rx_bps },
                                                  .mtu_bytes = 4096 };
    map_put(&loads.by_name, (uintptr_t)row->device, 0);
    struct section *unaccounted = traffic_share_bytes(processes, &loads, true);
    struct traffic_rates rest = ((struct unaccounted_row *)unaccounted->rows)->traffic;
    *process = row->traffic;
    assert_true(process->tx_bps <= port.tx_bps && process->rx_bps <= port.rx_bps);
    section_release(unaccounted);
    section_release(processes);
    device_loads_free(&loads);
    return rest;
}

#define assert_near(value, expected, tolerance) assert_true(rig_is_near(REAL(value), expected, tolerance))

static void bytes_are_shared_out_by_packets(void **state)
{
    const float data_bits = 8 * 4122, ack_bits = 8 * 30;

    /* A DEVX job sends three times as much beside it. */
    struct traffic_rates process = { .tx_packets_per_s = 1000 };
    struct traffic_rates rest =
        share(&process, (struct traffic_rates){ .tx_packets_per_s = 4000, .tx_bps = 4000 * data_bits });
    assert_near(process.tx_bps, 1000 * data_bits, 0.01);
    assert_near(rest.tx_bps, 3000 * data_bits, 0.01);

    /* A third of the port's packets are acknowledgements. */
    process = (struct traffic_rates){ .tx_packets_per_s = 1000, .rx_packets_per_s = 1000 };
    rest = share(&process, (struct traffic_rates){ .tx_packets_per_s = 1500,
                                                   .tx_bps = 1000 * data_bits + 500 * ack_bits,
                                                   .rx_packets_per_s = 1500,
                                                   .rx_bps = 1000 * data_bits + 500 * ack_bits });
    assert_near(process.tx_bps, 1000 * data_bits, 0.01);
    assert_true(rest.tx_bps == 0 && rest.tx_packets_per_s == 500);

    /* RDMA reads of 16 packets: the send PSN counts the replies. */
    process = (struct traffic_rates){ .tx_packets_per_s = 1600 };
    share(&process, (struct traffic_rates){ .tx_packets_per_s = 100,
                                            .tx_bps = 100 * ack_bits,
                                            .rx_packets_per_s = 1600,
                                            .rx_bps = 1600 * data_bits });
    assert_near(process.tx_packets_per_s, 100, 0.01);
    assert_near(process.rx_bps, 1600 * data_bits, 0.1);

    /* Traffic between two QPs of one adapter, which the port does not count. */
    process = (struct traffic_rates){ .tx_packets_per_s = 1e6F, .rx_packets_per_s = 1e6F };
    share(&process, (struct traffic_rates){ .tx_packets_per_s = 10, .tx_bps = 10 * data_bits });
    assert_true(process.tx_packets_per_s == 1e6F && process.rx_packets_per_s == 1e6F);
}

static double sum_of(const struct rig *rig, enum table_id table, const char *key)
{
    const struct section *rows = rig->snapshot.sections[table];
    double sum = 0;

    for (size_t i = 0; i < section_count(rows); i++)
        sum += value_number(field_value(table_field(tables[table], key), section_row(rows, i), &rig->snapshot.at));
    return sum;
}

static void assert_adds_up(const struct rig *rig, double tolerance)
{
    static const char *const keys[] = { "tx_packets_per_s", "rx_packets_per_s", "tx_bps", "rx_bps" };

    for (size_t i = 0; i < ARRAY_LEN(keys); i++) {
        double ports = sum_of(rig, TABLE_PORTS, keys[i]), processes = sum_of(rig, TABLE_PROCESSES, keys[i]);
        assert_true(ports > 0);
        assert_near(processes, ports, tolerance);
        assert_near(sum_of(rig, TABLE_JOBS, keys[i]), processes, 1e-4);
        assert_near(processes + sum_of(rig, TABLE_UNACCOUNTED, keys[i]), ports, 1e-3);
        assert_true(!strstr(keys[i], "bps") || processes <= ports);
    }
}

/* In 5 s a port carries three times the range of a PSN, but the QPs together account for all of it. */
static void an_export_adds_up_to_the_ports_even_over_a_long_interval(void **state)
{
    for (uint64_t seconds = 1; seconds <= 5; seconds += 4) {
        struct rig *rig = rig_open("ndr,calm=1,qps=4000");
        rig_export(rig, TABLE(PORTS) | DUMPED);
        assert_rows(rig, PROCESSES, "tx_bps!=null or tx_packets_per_s!=null", 0);
        sim_advance(rig->sim, seconds * SECOND);
        rig_export(rig, TABLE(PORTS) | DUMPED);
        assert_adds_up(rig, 0.001);
        assert_rows(rig, PROCESSES, "comm=python3 and traffic_basis=every_qp and state=R and cpu_ratio=1", 8);
        assert_true(rig_value(rig, TABLE_PROCESSES, "pid=41200", "tx_bps").estimate);
        assert_rows(rig, PROCESSES, "comm=ib_ipoib and tx_packets_per_s=null and tx_packets=null", 8);
        rig_close(rig);
    }
}

static void efa_traffic_is_all_unaccounted(void **state)
{
    struct rig *rig = rig_open("efa");

    rig_export(rig, TABLE(PORTS) | DUMPED);
    sim_advance(rig->sim, SECOND);
    rig_export(rig, TABLE(PORTS) | DUMPED);
    assert_rows(rig, PROCESSES, "tx_bps!=null", 0);
    assert_true(sum_of(rig, TABLE_PORTS, "tx_bps") > 0);
    assert_near(sum_of(rig, TABLE_UNACCOUNTED, "tx_bps"), sum_of(rig, TABLE_PORTS, "tx_bps"), 1e-6);
    rig_close(rig);
}

/* Polls one source as `record` would, with the dumped tables in the background. Returns its queries of the driver. */
static uint64_t poll_source(struct rig *rig, const struct source *source)
{
    struct demand demand = { .live = BETWEEN_DUMPS, .background = DUMPED, .job = rig->demand.job };
    struct source_poll poll = poll_create(&rig->backend, source, &demand, rig->settings.interval_ns);
    uint64_t queries = sim_statistics(rig->sim).driver_queries;
    size_t at = 0;

    while (all_sources[at] != source)
        at++;
    source->poll(rig->states[at], &poll);
    backend_snapshot(&rig->backend, &rig->snapshot);
    return sim_statistics(rig->sim).driver_queries - queries;
}

static uint64_t tick(struct rig *rig)
{
    sim_advance(rig->sim, rig->settings.interval_ns);
    poll_source(rig, &ports_source);
    return poll_source(rig, &traffic_source);
}

static struct rig *open_after_a_dump(const char *spec, const char *job, uint64_t interval_ns)
{
    struct rig *rig = rig_open(spec);

    rig->settings.interval_ns = interval_ns;
    rig->demand.job = job;
    rig_poll(rig, TABLE(PORTS));
    poll_source(rig, &objects_source);
    return rig;
}

static void a_big_host_stays_fresh_within_its_budget(void **state)
{
    struct rig *rig = open_after_a_dump("ndr,calm=1,qps=10000", NULL, SECOND);

    tick(rig);
    poll_source(rig, &objects_source);
    for (int second = 0; second < 18; second++) {
        assert_in_range(tick(rig), 1, 64);
        assert_adds_up(rig, 0.03);
    }
    assert_rows(rig, PROCESSES, "comm=python3 and traffic_basis=sampled and tx_bps>0", 8);
    /* If the reads stop, so do the rates. */
    snapshot_age(&rig->snapshot, 3 * SECOND);
    assert_rows(rig, PROCESSES, "tx_bps!=null or state!=null", 0);
    rig_close(rig);
}

static void a_big_host_that_is_silent_costs_no_reads(void **state)
{
    struct rig *rig = open_after_a_dump("ndr,qps=10000,freeze=1", NULL, SECOND);

    for (int second = 0; second < 12; second++)
        assert_int_equal(tick(rig), 0);
    assert_rows(rig, PROCESSES, "comm=python3 and tx_bps=0 and state=R", 8);
    rig_close(rig);
}

static void a_small_host_has_every_qp_read_at_each_interval(void **state)
{
    struct rig *rig = open_after_a_dump("ndr,calm=1,qps=96", NULL, SECOND);
    const struct port_row *port = rig_row(rig, TABLE_PORTS, "device=mlx5_0");
    uint64_t port_start = port->link.counters[TX_PACKETS].raw;
    double since = value_number(rig_value(rig, TABLE_PROCESSES, "pid=41200", "counted_since"));
    size_t connected = rig_count(rig, TABLE_QPS, "type=RC");

    for (int second = 0; second < 15; second++) {
        size_t fresh = 0;
        assert_int_equal(tick(rig), connected);
        SECTION_EACH (const struct qp_row, qp, rig->snapshot.sections[TABLE_QPS])
            fresh += qp->head.read_ns == rig->snapshot.at.now_ns;
        assert_int_equal(fresh, connected);
        assert_rows(rig, PROCESSES, "comm=python3 and traffic_basis=every_qp", 8);
        if (second == 9)
            poll_source(rig, &objects_source);
    }
    /* The total has passed 2^24 many times over. */
    port = rig_row(rig, TABLE_PORTS, "device=mlx5_0");
    double rate_share = value_number(rig_value(rig, TABLE_PROCESSES, "pid=41200", "tx_packets_per_s")) /
                        counter_rate(&port->link.counters[TX_PACKETS]);
    double total = value_number(rig_value(rig, TABLE_PROCESSES, "pid=41200", "tx_packets"));
    assert_true(total > 2.0 * PSN_RANGE);
    assert_near(total, rate_share * (double)(port->link.counters[TX_PACKETS].raw - port_start), 1e-3);
    assert_number(rig, PROCESSES, "pid=41200", "counted_since", since);
    rig_close(rig);
}

static void an_interval_in_which_psns_wrap_is_measured_by_two_close_reads(void **state)
{
    struct rig *rig = open_after_a_dump("ndr,calm=1,qps=96", NULL, 8 * SECOND);
    uint64_t since = rig_value(rig, TABLE_PROCESSES, "pid=41200", "counted_since").whole;

    tick(rig);
    /* The port's rate is a mean over 8 s, and the process's over 0.1 s. */
    assert_near(value_number(rig_value(rig, TABLE_PROCESSES, "pid=41200", "tx_packets_per_s")),
                value_number(rig_value(rig, TABLE_PORTS, "device=mlx5_0", "tx_packets_per_s")), 0.3);
    assert_true(rig_value(rig, TABLE_PROCESSES, "pid=41200", "counted_since").whole > since);
    rig_close(rig);
}

static void the_watch_narrows_to_one_job(void **state)
{
    static const char *const names[][2] = { { "48377", "job=slurm:48377" },
                                            { "slurm:48377", "job=slurm:48377" },
                                            { "serving/chat-0", "job~pod:7f3c2a10" } };
    char filter[80];

    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        struct rig *rig = open_after_a_dump("ndr,calm=1", names[i][0], SECOND);
        size_t connected = rig_count(rig, TABLE_QPS, "type=RC or type=UC");
        assert_in_range(connected, 64, 96);
        assert_rows(rig, QPS, names[i][1], rig_count(rig, TABLE_QPS, ""));
        assert_int_equal(tick(rig), connected);
        assert_rows(rig, JOBS, FORMAT(filter, "%s and traffic_basis=every_qp and tx_bps>0", names[i][1]), 1);
        assert_rows(rig, JOBS, "tx_bps!=null", 1);
        assert_rows(rig, UNACCOUNTED, "tx_bps!=null", 0);
        rig_close(rig);
    }
}

static void a_process_that_stops_or_ends_shows_before_the_next_dump(void **state)
{
    struct rig *rig = open_after_a_dump("ndr,calm=1,qps=96", NULL, SECOND);
    uint64_t started = rig_value(rig, TABLE_PROCESSES, "pid=41200", "started_ticks").whole;

    rig_write(rig, "/proc/41200/stat", "41200 (a) R (b) T 1 1 1 0 -1 0 0 0 0 0 9 9 0 0 20 0 2 0 %ju 0\n",
              (uintmax_t)started);
    rig_write(rig, "/proc/41208/task/41211/stat", "41211 (proxy) D 1 1 1 0 -1 0 0 0 0 0 9 9 0 0 20 0 2 0 5 0\n");
    rig_write(rig, "/proc/41216/stat", "%s", "")->error = -ENOENT;
    rig_write(rig, "/proc/41224/stat", "41224 (cut short) R 1");
    tick(rig);
    assert_text(rig, PROCESSES, "pid=41200", "state", "T");
    assert_text(rig, PROCESSES, "pid=41208", "state", "D");
    assert_rows(rig, PROCESSES, "pid=41216", 0);
    assert_rows(rig, QPS, "pid=41216", 0);
    assert_absent(rig, PROCESSES, "pid=41224", "state");
    rig_close(rig);
}

static void a_pod_has_its_name_beside_its_job(void **state)
{
    struct rig *rig = rig_open("ndr");

    rig_export(rig, DUMPED);
    assert_text(rig, JOBS, "job=pod:7f3c2a10-5b1e-4d8a-9c47-2e6f0b8d1a35", "pod", "serving/chat-0");
    assert_rows(rig, PROCESSES, "pod!=null", 1);
    rig_close(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(psns_are_counted_across_a_wrap_that_the_port_rules_out_repeating),
        cmocka_unit_test(retries_are_neither_traffic_nor_activity),
        cmocka_unit_test(a_send_psn_that_is_first_set_is_no_traffic),
        cmocka_unit_test(bytes_are_shared_out_by_packets),
        cmocka_unit_test(an_export_adds_up_to_the_ports_even_over_a_long_interval),
        cmocka_unit_test(efa_traffic_is_all_unaccounted),
        cmocka_unit_test(a_big_host_stays_fresh_within_its_budget),
        cmocka_unit_test(a_big_host_that_is_silent_costs_no_reads),
        cmocka_unit_test(a_small_host_has_every_qp_read_at_each_interval),
        cmocka_unit_test(an_interval_in_which_psns_wrap_is_measured_by_two_close_reads),
        cmocka_unit_test(the_watch_narrows_to_one_job),
        cmocka_unit_test(a_process_that_stops_or_ends_shows_before_the_next_dump),
        cmocka_unit_test(a_pod_has_its_name_beside_its_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
