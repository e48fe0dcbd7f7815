/* Runs of `check --fabric --state` on one simulated fabric, with faults planted between them. */
#include "analysis/analysis.h"
#include "analysis/check/verdict.h"
#include "backend/last_run.h"
#include "backend/mad/access_cache.h"
#include "cli/commands/check_state.h"
#include "model/fabric_rows.h"
#include "rig.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CALM "ndr,calm=1,hosts=32,radix=16"

static char path[] = "/tmp/rdmatop-state-XXXXXX";

struct outcome {
    bool needs_second_sample;
    enum health health;
};

static void restart_sources(struct rig *rig)
{
    for (size_t i = 0; i < RIG_MAX_SOURCES && rig->states[i]; i++) {
        all_sources[i]->release(rig->states[i]);
        memset(rig->states[i], 0, all_sources[i]->state_size);
    }
}

/* One sample, five minutes after the last run. */
static struct outcome run_once(struct rig *rig)
{
    struct demand demand = { .live = TABLE(FINDINGS) };
    struct analysis *analysis = analysis_create(NULL, SECOND);
    struct settings settings = rig->settings;
    struct output output;
    char error[ERROR_SIZE];

    sim_advance(rig->sim, 300 * SECOND);
    settings.access_cache = rig->backend.access_cache;
    rig->settings.last_run = settings.last_run = last_run_create();
    rig->demand = (struct demand){ .only_for_verdict = true, .continues_last_run = true, .follow_ups = true };
    assert_true(state_load(path, settings.host, &settings, analysis, error));
    analysis_add_inputs(&demand, true);
    rig_export(rig, demand_tables(&demand));
    analysis_run(analysis, &rig->snapshot);
    struct verdict verdict =
        verdict_compute(&(struct verdict_options){ .whole_fabric = true, .continues_last_run = true }, &rig->snapshot);
    struct outcome outcome = { verdict.rests_on_rates || analysis_needs_rates(analysis), verdict.health };
    assert_int_equal(output_prepare(&output, path, false), 0);
    assert_int_equal(state_save(&output, &rig->snapshot, &settings, analysis, true), 0);
    output_close(&output);
    restart_sources(rig);
    analysis_destroy(analysis);
    last_run_destroy(settings.last_run);
    rig->settings.last_run = NULL;
    return outcome;
}

static struct rig *open_after_first_run(const char *spec)
{
    struct rig *rig = rig_open(spec);

    assert_int_equal(truncate(path, 0), 0);
    assert_true(run_once(rig).needs_second_sample);
    return rig;
}

static void an_unchanged_fabric_needs_one_sample_and_gives_the_same_rows(void **state)
{
    struct rig *rig = open_after_first_run(CALM);
    const struct section *cold = section_hold(rig->snapshot.sections[TABLE_FABRIC_PORTS]);
    struct outcome outcome = run_once(rig);
    const struct section *warm = rig->snapshot.sections[TABLE_FABRIC_PORTS];

    assert_int_equal(outcome.health, HEALTH_OK);
    assert_false(outcome.needs_second_sample);
    assert_int_equal(warm->count, cold->count);
    for (size_t i = 0; i < cold->count; i++)
        assert_memory_equal((const struct row *)section_row(cold, i) + 1, (const struct row *)section_row(warm, i) + 1,
                            offsetof(struct fabric_port_row, link.counters) - sizeof(struct row));
    section_release(cold);
    rig_close(rig);
}

static void a_ber_that_rose_since_the_last_run_needs_a_second_sample(void **state)
{
    /* Each is below its limit, and far too small to show in the average since the counters were cleared. */
    static const double bers[][3] = { { 2e-6, 0, 0 }, { 0, 0, 2e-13 } };

    for (size_t i = 0; i < ARRAY_LEN(bers); i++) {
        struct rig *rig = open_after_first_run(CALM);
        for (unsigned run = 0; run < 3; run++)
            assert_false(run_once(rig).needs_second_sample);
        assert_int_equal(sim_set_ber(rig->sim, "leaf-02", 9, bers[i][0], bers[i][1], bers[i][2]), 0);
        assert_true(run_once(rig).needs_second_sample);
        rig_close(rig);
    }
}

static void congestion_needs_a_second_sample(void **state)
{
    struct rig *rig = open_after_first_run("ndr,hosts=32,radix=16");

    assert_true(run_once(rig).needs_second_sample);
    rig_close(rig);
}

static void links_that_were_narrowed_or_cut_are_seen_at_both_ends(void **state)
{
    struct rig *rig = open_after_first_run(CALM);

    /* Port 2 leads to a host, and port 10 to a spine. */
    for (unsigned port = 2; port <= 10; port += 8) {
        assert_int_equal(sim_narrow_link(rig->sim, "leaf-02", port, 2), 0);
        assert_int_equal(sim_cut_cable(rig->sim, "leaf-03", port), 0);
    }
    assert_int_equal(run_once(rig).health, HEALTH_WARNING);
    assert_rows(rig, FABRIC_PORTS, "width=2", 4);
    assert_rows(rig, FINDINGS, "kind=link_degraded", 2);
    assert_rows(rig, FINDINGS, "kind=link_down", 1);
    assert_rows(rig, FINDINGS, "kind=node_unreachable", 1);
    rig_close(rig);
}

static void a_node_that_fell_silent_needs_a_second_sample(void **state)
{
    struct rig *rig = open_after_first_run(CALM);

    assert_int_equal(sim_silence_node(rig->sim, "gpu-005 mlx5_0", true), 0);
    struct outcome outcome = run_once(rig);
    assert_true(outcome.needs_second_sample);
    assert_int_equal(outcome.health, HEALTH_WARNING);
    rig_close(rig);
}

static void known_cables_provoke_no_refusal_on_a_secured_fabric(void **state)
{
    static const char *const specs[] = { CALM ",smp=keyed", CALM ",pkey=limited", CALM ",smp=keyed,pkey=limited" };

    for (size_t i = 0; i < ARRAY_LEN(specs); i++) {
        struct rig *rig = open_after_first_run(specs[i]);
        size_t ports = section_count(rig->snapshot.sections[TABLE_FABRIC_PORTS]);
        assert_int_equal(run_once(rig).health, HEALTH_OK);
        assert_int_equal(section_count(rig->snapshot.sections[TABLE_FABRIC_PORTS]), ports);
        assert_int_equal(sim_statistics(rig->sim).refused_mads, 0);
        rig_close(rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unchanged_fabric_needs_one_sample_and_gives_the_same_rows),
        cmocka_unit_test(a_ber_that_rose_since_the_last_run_needs_a_second_sample),
        cmocka_unit_test(congestion_needs_a_second_sample),
        cmocka_unit_test(links_that_were_narrowed_or_cut_are_seen_at_both_ends),
        cmocka_unit_test(a_node_that_fell_silent_needs_a_second_sample),
        cmocka_unit_test(known_cables_provoke_no_refusal_on_a_secured_fabric),
    };

    close(mkstemp(path));
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(path);
    return failed;
}
