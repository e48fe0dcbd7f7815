/* Episodes: from findings that a test writes, and from the simulator's. */
#include "analysis/analysis_rig.h"
#include "analysis/history/episodes.h"
#include "base/text.h"

#define AT(second) ((UINT64_C(1700000000) + (second)) * SECOND)
#define STALL(since, ...) \
    ((struct finding_row){ .id = 1, .kind = FINDING_PORT_STALLED, .since_ns = AT(since), __VA_ARGS__ })
#define TAKE(episodes, second, ...) \
    take(episodes, second, (struct finding_row[]){ __VA_ARGS__ }, \
         sizeof((struct finding_row[]){ __VA_ARGS__ }) / sizeof(struct finding_row))

static void take(struct episodes *episodes, uint64_t second, const struct finding_row *findings, size_t count)
{
    struct section *section = section_create(TABLE_FINDINGS, count);

    for (size_t i = 0; i < count; i++) {
        struct finding_row *row = section_add(section);
        *row = findings[i];
        row->severity = row->severity ? row->severity : SEVERITY_WARNING;
        ROW_SET(row, id, findings[i].id);
        ROW_SET(row, affected, findings[i].affected);
    }
    episodes_add(episodes, &(struct snapshot){ .sections[TABLE_FINDINGS] = section, .wall_ns = AT(second) });
    section_release(section);
}

/* An end of 0 means that it lasts. */
static void assert_episode(const struct episodes *episodes, size_t at, uint64_t start, uint64_t end, bool interrupted)
{
    assert_true(at < episodes->all.count);
    const struct episode_row *row = &episodes->all.items[at].row;
    assert_int_equal(row->start_ns, AT(start));
    assert_int_equal(row->end_ns, end ? AT(end) : 0);
    assert_int_equal(ROW_HAS(row, end_ns), end != 0);
    assert_int_equal(row->interrupted, interrupted);
}

static void a_lull_is_no_end_and_the_hold_is_no_part_of_it(void **state)
{
    struct episodes episodes = { .max_ended = 10 };

    take(&episodes, 0, NULL, 0);
    TAKE(&episodes, 1, STALL(1, .message = "mild"));
    TAKE(&episodes, 2, STALL(1, .clearing = true));
    assert_episode(&episodes, 0, 1, 0, false);
    TAKE(&episodes, 3, STALL(1, .severity = SEVERITY_CRITICAL, .message = "grave"));
    TAKE(&episodes, 4, STALL(1, .message = "mild"));
    TAKE(&episodes, 5, STALL(1, .clearing = true));
    TAKE(&episodes, 6, STALL(1, .clearing = true));
    take(&episodes, 7, NULL, 0);
    TAKE(&episodes, 8, STALL(8));
    assert_episode(&episodes, 0, 1, 5, false);
    assert_episode(&episodes, 1, 8, 0, false);
    assert_int_equal(episodes.all.items[0].row.worst_ns, AT(3));
    assert_string_equal(episodes.all.items[0].row.message, "grave");
    episodes_free(&episodes);
}

static void a_gap_is_not_counted_unless_the_finding_outlived_it(void **state)
{
    for (uint64_t since = 0; since <= 500; since += 500) {
        struct episodes episodes = { .max_ended = 10 };
        TAKE(&episodes, 0, STALL(0));
        TAKE(&episodes, 1, STALL(0));
        TAKE(&episodes, 500, STALL(since));
        take(&episodes, 501, NULL, 0);
        assert_int_equal(episodes.all.count, since ? 2 : 1);
        assert_episode(&episodes, 0, 0, since ? 1 : 501, since);
        episodes_free(&episodes);
    }
}

static void a_quick_restart_and_a_slow_pace_are_no_gaps(void **state)
{
    for (uint64_t step = 3; step <= 300; step *= 100) {
        struct episodes episodes = { .max_ended = 10 };
        /* These samples do not state their pace, so it takes a first step to learn it. */
        take(&episodes, 0, NULL, 0);
        for (uint64_t second = step; second < 5 * step; second += step)
            TAKE(&episodes, second, STALL(second));
        assert_int_equal(episodes.all.count, 1);
        assert_episode(&episodes, 0, step, 0, false);
        episodes_free(&episodes);
    }
}

static void a_clock_that_is_set_back_splits_an_episode(void **state)
{
    struct episodes episodes = { .max_ended = 10 };

    TAKE(&episodes, 4000, STALL(4000));
    TAKE(&episodes, 4001, STALL(4000));
    TAKE(&episodes, 402, STALL(4000));
    take(&episodes, 403, NULL, 0);
    assert_episode(&episodes, 0, 4000, 4001, true);
    assert_episode(&episodes, 1, 402, 403, false);
    episodes_free(&episodes);
}

static void parts_that_are_read_out_of_order_give_one_episode(void **state)
{
    struct episodes episodes = { .max_ended = 10 };

    TAKE(&episodes, 3, STALL(1));
    take(&episodes, 4, NULL, 0);
    take(&episodes, 0, NULL, 0);
    TAKE(&episodes, 1, STALL(1));
    TAKE(&episodes, 2, STALL(1));
    assert_int_equal(episodes.all.count, 1);
    assert_episode(&episodes, 0, 1, 4, false);
    assert_int_equal(episodes.all.items[0].row.first_sample_ns, AT(1));
    episodes_free(&episodes);
}

static struct finding_row down(uint64_t id, const char *device, uint64_t since, uint32_t affected)
{
    return (struct finding_row){ .id = id,
                                 .kind = FINDING_LINK_DOWN,
                                 .subject = { .device = name_of(device), .port = 1 },
                                 .since_ns = AT(since),
                                 .affected = affected };
}

static void ports_that_join_and_leave_a_finding_are_one_episode(void **state)
{
    struct episodes episodes = { .max_ended = 10 };

    TAKE(&episodes, 1, down(1, "a", 1, 0));
    TAKE(&episodes, 2, down(99, "a", 1, 2));
    TAKE(&episodes, 3, down(2, "b", 2, 0));
    TAKE(&episodes, 4, down(3, "c", 4, 0));
    assert_int_equal(episodes.all.count, 2);
    assert_episode(&episodes, 0, 1, 4, false);
    assert_int_equal(episodes.all.items[0].row.affected, 2);
    assert_episode(&episodes, 1, 4, 0, false);
    episodes_free(&episodes);
}

static void memory_is_bounded_and_keeps_what_is_grave_or_lasts(void **state)
{
    struct episodes episodes = { .max_ended = 100 };

    TAKE(&episodes, 0, down(1, "a", 0, 0), { .id = 2, .kind = FINDING_SM_MISSING, .severity = SEVERITY_CRITICAL });
    for (uint64_t second = 1; second <= 50000; second++) {
        TAKE(&episodes, second, down(1, "a", 0, 0), { .id = second + 2, .kind = FINDING_QP_ERROR });
        assert_in_range(episodes.all.count, 0, 102);
    }
    assert_in_range(episodes.by_id.count + episodes.by_origin.count, 0, 210);
    assert_int_equal(episodes.all.count + episodes.left_out, 50002);
    assert_episode(&episodes, 0, 0, 0, false);
    assert_episode(&episodes, 1, 0, 1, false);
    assert_episode(&episodes, episodes.all.count - 1, 50000, 0, false);
    episodes_free(&episodes);
}

/* A report follows the chain from a symptom to its first cause. */
static void no_kind_explains_itself_through_others(void **state)
{
    bool leads[FINDING_KIND_END][FINDING_KIND_END];
    struct episode_row cause = { .subject = { .device = "a", .port = 1 }, .cause = CAUSE_STALE_ROUTES };
    struct episode_row symptom = cause;

    for (cause.kind = 0; cause.kind < FINDING_KIND_END; cause.kind++)
        for (symptom.kind = 0; symptom.kind < FINDING_KIND_END; symptom.kind++)
            leads[cause.kind][symptom.kind] = episode_explains(&cause, &symptom);
    for (int through = 0; through < FINDING_KIND_END; through++)
        for (int from = 0; from < FINDING_KIND_END; from++)
            for (int to = 0; to < FINDING_KIND_END; to++)
                leads[from][to] |= leads[from][through] && leads[through][to];
    assert_true(leads[FINDING_LINK_ERRORS][FINDING_QP_ERROR]);
    for (int kind = 0; kind < FINDING_KIND_END; kind++)
        assert_false(leads[kind][kind]);
}

static void follow_for(const struct analysis_rig *fixture, struct host_episodes *episodes, unsigned seconds)
{
    while (seconds--) {
        analysis_rig_steps(fixture, 1);
        host_episodes_attach(episodes, &fixture->rig->snapshot);
    }
}

static void a_cable_that_fails_in_the_simulator(void **state)
{
    struct analysis_rig fixture = analysis_rig_open("ndr,hosts=32,calm=1,objects=2", HOST_TABLES);
    struct rig *rig = fixture.rig;
    struct host_episodes episodes = { 0 };

    follow_for(&fixture, &episodes, 20);
    assert_rows(rig, EPISODES, "severity!=info", 0);
    for (unsigned second = 0; second < 6; second++) {
        sim_raise_error(rig->sim, "gpu-017 mlx5_2", 1, SIM_SYMBOL_ERRORS, second == 3 ? 500 : 50);
        follow_for(&fixture, &episodes, 1);
    }
    uint64_t burst_ns = rig->snapshot.wall_ns - 2 * SECOND;
    assert_int_equal(sim_cut_cable(rig->sim, "gpu-017 mlx5_2", 1), 0);
    follow_for(&fixture, &episodes, 12);
    assert_absent(rig, EPISODES, "kind=link_down", "end");
    assert_int_equal(sim_restore_cable(rig->sim, "gpu-017 mlx5_2", 1), 0);
    follow_for(&fixture, &episodes, 10);

    const struct episode_row *errors = rig_row(rig, TABLE_EPISODES, "kind=link_errors");
    const struct episode_row *cut = rig_row(rig, TABLE_EPISODES, "kind=link_down and device=mlx5_2");
    assert_in_range(errors->worst_ns, burst_ns - SECOND / 2, burst_ns + SECOND / 2);
    assert_rows(rig, EPISODES, "message~'750 errors'", 1);
    assert_in_range(cut->end_ns - cut->start_ns, 11 * SECOND, 13 * SECOND);
    assert_int_equal(cut->symptom_of, errors->number);
    host_episodes_free(&episodes);
    analysis_rig_close(&fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lull_is_no_end_and_the_hold_is_no_part_of_it),
        cmocka_unit_test(a_gap_is_not_counted_unless_the_finding_outlived_it),
        cmocka_unit_test(a_quick_restart_and_a_slow_pace_are_no_gaps),
        cmocka_unit_test(a_clock_that_is_set_back_splits_an_episode),
        cmocka_unit_test(parts_that_are_read_out_of_order_give_one_episode),
        cmocka_unit_test(ports_that_join_and_leave_a_finding_are_one_episode),
        cmocka_unit_test(memory_is_bounded_and_keeps_what_is_grave_or_lasts),
        cmocka_unit_test(no_kind_explains_itself_through_others),
        cmocka_unit_test(a_cable_that_fails_in_the_simulator),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
