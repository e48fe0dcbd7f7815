/* The collector's schedule, with stub sources on the manual clock. */
#include "backend/collector.h"
#include "rig.h"

#include <semaphore.h>

enum { MAX_POLLS = 256, FAST = 0, COSTLY = 1 };

/* What a stub does at each poll, and what it has seen. */
static struct stub {
    uint64_t cost_ns;
    void (*during_poll)(const struct source_poll *poll);
    atomic_uint count;
    unsigned releases;
    struct {
        uint64_t at_ms, deadline_ms;
        bool thorough;
    } polls[MAX_POLLS];
} stubs[2];

static struct rig *rig;
static struct collector *collector;
static struct sample_cursor cursor;
static uint64_t origin_ns;

static uint64_t to_ms(uint64_t time_ns)
{
    return time_ns ? (time_ns - origin_ns) / MILLISECOND : 0;
}

static void poll_stub(struct stub *stub, struct source_poll *poll)
{
    unsigned number = MIN(stub->count, MAX_POLLS - 1);

    stub->polls[number].at_ms = to_ms(poll->started_ns);
    stub->polls[number].deadline_ms = to_ms(poll->finish_ns);
    stub->polls[number].thorough = poll->thorough;
    if (stub->during_poll)
        stub->during_poll(poll);
    sim_advance(rig->sim, stub->cost_ns);
    poll_set_cost(poll, stub->cost_ns);
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        if (!(TABLE_BIT(table) & ((poll->source->tables & poll->wanted) | poll->source->side_tables)))
            continue;
        struct section *rows = section_create(table, 1);
        row_stamp(section_add(rows), poll->started_ns, poll->period_ns);
        store_publish(poll->backend->store, table, rows);
    }
    stub->count++;
}

static void poll_fast(void *state, struct source_poll *poll)
{
    poll_stub(&stubs[FAST], poll);
}

static void poll_costly(void *state, struct source_poll *poll)
{
    poll_stub(&stubs[COSTLY], poll);
}

static void release_fast(void *state)
{
    stubs[FAST].releases++;
}

static void release_costly(void *state)
{
    stubs[COSTLY].releases++;
}

static bool port_changed(const struct demand *before, const struct demand *after)
{
    return before->focus.port != after->focus.port;
}

/* `ports` has rates, and the other tables have none. */
static const struct source fast = { .name = "fast",
                                    .tables = TABLE(PORTS) | TABLE(GIDS),
                                    .state_size = 1,
                                    .poll = poll_fast,
                                    .release = release_fast,
                                    .wants_more = port_changed };
static const struct source costly = { .name = "costly",
                                      .tables = TABLE(PDS),
                                      .side_tables = TABLE(FORWARDING),
                                      .live_share = 0.1,
                                      .background_period_ns = 10 * SECOND,
                                      .resets_when_idle = true,
                                      .state_size = 1,
                                      .poll = poll_costly,
                                      .release = release_costly };

static int set_up(void **state)
{
    stubs[FAST] = stubs[COSTLY] = (struct stub){ 0 };
    cursor = (struct sample_cursor){ 0 };
    rig = rig_open(NULL);
    origin_ns = io_now(&rig->io);
    collector = collector_create(&rig->backend, (const struct source *const[]){ &fast, &costly, NULL });
    return 0;
}

static int tear_down(void **state)
{
    collector_destroy(collector);
    rig_close(rig);
    return 0;
}

/* Returns the time of the sample. */
static uint64_t next_sample(struct demand demand, bool more)
{
    collector_next(collector, &cursor, &demand, more, &rig->snapshot);
    return to_ms(rig->snapshot.at.now_ns);
}

static uint64_t next_tick(void)
{
    return next_sample((struct demand){ .continuous = true }, true);
}

static void run_until(uint64_t ms)
{
    while (next_tick() < ms)
        continue;
}

static void watch(struct demand demand)
{
    collector_demand(collector, &demand);
}

static bool is_stale(enum table_id table)
{
    assert_non_null(rig->snapshot.sections[table]);
    return row_is_stale(section_row(rig->snapshot.sections[table], 0), &rig->snapshot.at);
}

#define assert_polled_at(stub, ...) \
    do { \
        const uint64_t expected_ms[] = { __VA_ARGS__ }; \
        assert_int_equal(stubs[stub].count, ARRAY_LEN(expected_ms)); \
        for (size_t i = 0; i < ARRAY_LEN(expected_ms); i++) \
            assert_int_equal(stubs[stub].polls[i].at_ms, expected_ms[i]); \
    } while (0)

static void live_sources_keep_to_the_ticks_and_each_sample_has_its_poll(void **state)
{
    stubs[FAST].cost_ns = 70 * MILLISECOND;
    watch((struct demand){ .live = TABLE(PORTS) });
    for (uint64_t second = 1; second <= 3; second++) {
        assert_int_equal(next_tick(), second * 1000 + 70);
        const struct row *row = section_row(rig->snapshot.sections[TABLE_PORTS], 0);
        assert_int_equal(to_ms(row->read_ns), second * 1000);
    }
    assert_polled_at(FAST, 0, 1000, 2000, 3000);
    assert_int_equal(stubs[COSTLY].count, 0);
}

static void a_background_source_polls_slowly_until_it_is_live(void **state)
{
    watch((struct demand){ .background = TABLE(PDS) });
    run_until(25000);
    watch((struct demand){ .live = TABLE(PDS) });
    run_until(27000);
    assert_polled_at(COSTLY, 0, 10000, 20000, 25000, 26000, 27000);
}

static void rows_never_go_stale_while_their_source_slows_down(void **state)
{
    watch((struct demand){ .live = TABLE(PDS) });
    run_until(1000);
    watch((struct demand){ .background = TABLE(PDS) });
    while (next_tick() < 15000)
        assert_false(is_stale(TABLE_PDS));
    assert_polled_at(COSTLY, 0, 1000, 2000, 12000);
}

static void a_costly_source_keeps_to_its_share(void **state)
{
    stubs[COSTLY].cost_ns = 250 * MILLISECOND;
    watch((struct demand){ .live = TABLE(PDS) });
    run_until(7000);
    assert_polled_at(COSTLY, 0, 2500, 5000);
}

static void a_new_table_or_focus_is_served_after_a_short_gap(void **state)
{
    watch((struct demand){ .live = TABLE(PORTS) });
    run_until(1000);
    watch((struct demand){ .live = TABLE(PORTS) | TABLE(GIDS) });
    run_until(2000);
    for (uint32_t port = 1; port < 10; port++)
        watch((struct demand){ .live = TABLE(PORTS) | TABLE(GIDS), .focus = { .device = "mlx5_0", .port = port } });
    run_until(3000);
    watch((struct demand){ .live = TABLE(PORTS), .focus = { .device = "mlx5_0", .port = 9, .node_guid = 1 } });
    run_until(4000);
    assert_polled_at(FAST, 0, 1000, 1150, 2000, 2150, 3000, 4000);
    assert_null(rig->snapshot.sections[TABLE_GIDS]);
}

static void a_new_interval_applies_at_once(void **state)
{
    watch((struct demand){ .live = TABLE(PORTS) });
    run_until(1000);
    collector_set_interval(collector, 5 * SECOND);
    assert_int_equal(next_tick(), 5000);
    assert_int_equal(next_tick(), 10000);
    assert_polled_at(FAST, 0, 1000, 1150, 5000, 10000);
}

static void a_consumer_may_skip_ticks(void **state)
{
    cursor.min_period_ns = 2500 * MILLISECOND;
    assert_int_equal(next_tick(), 1000);
    assert_int_equal(next_tick(), 4000);
    /* Ticks that it was too slow for are not made up. */
    sim_advance(rig->sim, 10500 * MILLISECOND);
    assert_int_equal(next_tick(), 14500);
    assert_int_equal(next_tick(), 15000);
}

static void cancel_in_mid_poll(const struct source_poll *poll)
{
    assert_false(*poll->cancelled);
    watch((struct demand){ .live = TABLE(PORTS) });
    assert_true(*poll->cancelled && *poll->interrupted);
}

static void a_cancelled_source_leaves_nothing_behind(void **state)
{
    watch((struct demand){ .live = TABLE(PORTS) | TABLE(PDS) });
    run_until(1000);
    assert_non_null(rig->snapshot.sections[TABLE_FORWARDING]);
    stubs[COSTLY].during_poll = cancel_in_mid_poll;
    run_until(4000);
    assert_polled_at(COSTLY, 0, 1000, 2000);
    assert_int_equal(stubs[COSTLY].releases, 1);
    assert_int_equal(stubs[FAST].releases, 0);
    assert_null(rig->snapshot.sections[TABLE_PDS]);
    assert_null(rig->snapshot.sections[TABLE_FORWARDING]);
    assert_rows(rig, SOURCES, "name=costly", 0);
    assert_rows(rig, SOURCES, "name=fast", 1);
}

static void only_rates_wait_for_a_baseline(void **state)
{
    assert_int_equal(next_sample((struct demand){ .live = TABLE(PDS) }, false), 0);
    assert_int_equal(next_sample((struct demand){ .live = TABLE(PORTS) }, false), 1000);
    assert_polled_at(FAST, 0, 1000);
    assert_true(stubs[FAST].polls[0].thorough && stubs[FAST].polls[1].thorough);
    assert_int_equal(stubs[FAST].polls[0].deadline_ms, 0);
    assert_int_equal(stubs[FAST].polls[1].deadline_ms, 1000 + rig->settings.timeout_ns / MILLISECOND);
}

static void complete_samples_do_not_drift_and_read_the_background_slowly(void **state)
{
    stubs[FAST].cost_ns = 70 * MILLISECOND;
    for (uint64_t second = 1; second <= 15; second++) {
        assert_int_equal(next_sample((struct demand){ .live = TABLE(PORTS), .background = TABLE(PDS) }, true),
                         second * 1000 + 70);
        assert_false(is_stale(TABLE_PORTS));
        assert_non_null(rig->snapshot.sections[TABLE_PDS]);
        assert_true(stubs[FAST].polls[second].thorough);
    }
    assert_int_equal(stubs[COSTLY].count, 3);
}

static void only_the_first_sample_of_a_continuous_demand_is_complete(void **state)
{
    struct demand demand = { .live = TABLE(PORTS), .background = TABLE(PDS), .continuous = true };

    for (uint64_t second = 1; second <= 4; second++)
        assert_int_equal(next_sample(demand, true), second * 1000);
    assert_polled_at(FAST, 0, 1000, 2000, 3000, 4000);
    assert_true(stubs[FAST].polls[1].thorough && !stubs[FAST].polls[2].thorough);
    assert_true(stubs[COSTLY].polls[0].thorough);
    assert_polled_at(COSTLY, 1000, 2000);
}

static void what_misses_the_time_out_is_stale(void **state)
{
    struct demand demand = { .live = TABLE(GIDS) | TABLE(PDS) };

    rig->settings.timeout_ns = 5 * SECOND;
    next_sample(demand, true);
    stubs[FAST].cost_ns = 6 * SECOND;
    assert_int_equal(next_sample(demand, false), 7000);
    assert_false(is_stale(TABLE_GIDS));
    assert_true(is_stale(TABLE_PDS));
}

static sem_t never_posted;

/* The clock passes the time-out only once the other source has published, so no real delay can change the outcome. */
static void hang(const struct source_poll *poll)
{
    while (!stubs[FAST].count)
        io_system()->sleep_until(io_system(), io_now(io_system()) + MILLISECOND);
    sim_advance(rig->sim, SECOND);
    sem_wait(&never_posted);
}

/* This needs threads, which last as long as the process. So it has no tear-down, and comes last. */
static void a_hung_source_holds_up_no_other(void **state)
{
    rig->io.clock_is_manual = false;
    rig->settings.timeout_ns = 10 * MILLISECOND;
    collector_set_interval(collector, 10 * MILLISECOND);
    sem_init(&never_posted, 0, 0);
    stubs[COSTLY].during_poll = hang;
    struct demand demand = { .live = TABLE(GIDS) | TABLE(PDS), .continuous = true };
    next_sample(demand, true);
    assert_false(is_stale(TABLE_GIDS));
    assert_null(rig->snapshot.sections[TABLE_PDS]);
    assert_text(rig, SOURCES, "name=costly", "status", "stale");

    while (stubs[FAST].count < 4) {
        sim_advance(rig->sim, SECOND);
        next_sample(demand, true);
    }
    assert_int_equal(stubs[COSTLY].count, 0);
}

#define COLLECTOR_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        COLLECTOR_TEST(live_sources_keep_to_the_ticks_and_each_sample_has_its_poll),
        COLLECTOR_TEST(a_background_source_polls_slowly_until_it_is_live),
        COLLECTOR_TEST(rows_never_go_stale_while_their_source_slows_down),
        COLLECTOR_TEST(a_costly_source_keeps_to_its_share),
        COLLECTOR_TEST(a_new_table_or_focus_is_served_after_a_short_gap),
        COLLECTOR_TEST(a_new_interval_applies_at_once),
        COLLECTOR_TEST(a_consumer_may_skip_ticks),
        COLLECTOR_TEST(a_cancelled_source_leaves_nothing_behind),
        COLLECTOR_TEST(only_rates_wait_for_a_baseline),
        COLLECTOR_TEST(complete_samples_do_not_drift_and_read_the_background_slowly),
        COLLECTOR_TEST(only_the_first_sample_of_a_continuous_demand_is_complete),
        COLLECTOR_TEST(what_misses_the_time_out_is_stale),
        cmocka_unit_test_setup(a_hung_source_holds_up_no_other, set_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
