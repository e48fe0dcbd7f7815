/* The stage that compares hosts, on snapshots that the test writes. */
#include "analysis/check/verdict.h"
#include "analysis/cluster/cluster_analysis.h"
#include "analysis/cluster/file_analysis.h"
#include "analysis/hosts.h"

#include <setjmp.h>
#include <string.h>

#include <cmocka.h>

enum { MAX_HOSTS = 1024 };

static const struct finding_row *host_slow_in(const struct snapshot *snapshot)
{
    const struct finding_row *found = NULL;

    SECTION_EACH (const struct finding_row, finding, snapshot->sections[TABLE_FINDINGS]) {
        if (finding->kind != FINDING_HOST_SLOW)
            continue;
        assert_null(found);
        assert_ptr_equal(finding->subject.host, snapshot->host);
        assert_false(row_is_stale(finding, &snapshot->at));
        found = finding;
    }
    return found;
}

/* One letter for each host: - for no finding, i for info, w for a warning, c while it clears. A negative rate is stale.
 */
static void assert_round(struct cluster_analysis *cluster, unsigned second, const double *gbps, const char *expected)
{
    static struct snapshot hosts[MAX_HOSTS];
    char found[MAX_HOSTS + 1] = "";
    size_t count = strlen(expected);

    for (size_t i = 0; i < count; i++)
        hosts[i] = sending_host(i, second, gbps[i]);
    cluster_analysis_run(cluster, hosts, count, second * SECOND);
    for (size_t i = 0; i < count; i++) {
        cluster_analysis_attach(cluster, &hosts[i]);
        const struct finding_row *finding = host_slow_in(&hosts[i]);
        found[i] = (!finding ? "-" : finding->clearing ? "c" : finding->severity == SEVERITY_INFO ? "i" : "w")[0];
        snapshot_release(&hosts[i]);
    }
    assert_string_equal(found, expected);
}

static void assert_once(const struct thresholds *thresholds, const double *gbps, const char *expected)
{
    struct cluster_analysis *cluster = cluster_analysis_create(thresholds);

    assert_round(cluster, 1, gbps, expected);
    cluster_analysis_destroy(cluster);
}

static void only_a_host_far_below_busy_peers_is_slow(void **state)
{
    assert_once(NULL, (double[]){ 100, 49, 100, 51, 100 }, "-w---");
    assert_once(NULL, (double[]){ 100, 0, 100 }, "-i-");
    assert_once(NULL, (double[]){ 0.9, 0.1, 0.9 }, "---");
    assert_once(NULL, (double[]){ 100, 10 }, "--");
    assert_once(NULL, (double[]){ 10, 10, 400 }, "---");
    /* A stale host is neither slow nor one of the three that a comparison needs. */
    assert_once(NULL, (double[]){ 100, -10, 100, 100 }, "----");
    assert_once(NULL, (double[]){ 100, 10, -100 }, "---");
}

static void thresholds_and_silence_apply(void **state)
{
    struct thresholds *thresholds = NULL;
    char error[ERROR_SIZE];

    assert_true(thresholds_set(&thresholds, "host_share", "80%", error));
    assert_true(thresholds_set(&thresholds, "host_busy", "100M", error));
    assert_true(thresholds_set(&thresholds, "host_count", "2", error));
    assert_once(thresholds, (double[]){ 0.5, 0.35 }, "-w");
    thresholds_silence(&thresholds, "gpu1");
    assert_once(thresholds, (double[]){ 100, 10, 10, 100, 100 }, "-iw--");
    thresholds_free(thresholds);
}

static void a_finding_is_held_by_the_callers_clock(void **state)
{
    struct cluster_analysis *cluster = cluster_analysis_create(NULL);

    assert_round(cluster, 1, (double[]){ 100, 10, 100 }, "-w-");
    assert_round(cluster, 5, (double[]){ 100, 100, 100 }, "-c-");
    assert_round(cluster, 6, (double[]){ 100, 100, 100 }, "---");
    cluster_analysis_destroy(cluster);
}

static void every_slow_host_among_1024_is_named(void **state)
{
    static double gbps[MAX_HOSTS];
    char expected[MAX_HOSTS + 1] = "";

    for (size_t i = 0; i < MAX_HOSTS; i++) {
        gbps[i] = i % 3 ? 100 : 20;
        expected[i] = i % 3 ? '-' : 'w';
    }
    assert_once(NULL, gbps, expected);
}

/* Adds one round of three hosts, of which the first is slow, and returns whether that one got the finding. */
static bool add_round(struct file_analysis *file, unsigned second, uint64_t first_hosts_skew_ns)
{
    bool is_named = false;

    for (size_t i = 0; i < 3; i++) {
        struct snapshot snapshot = sending_host(i, second, i ? 100 : 10);
        snapshot.wall_ns += i ? 0 : first_hosts_skew_ns;
        file_analysis_add(file, &snapshot);
        assert_non_null(snapshot.sections[TABLE_FINDINGS]);
        is_named |= host_slow_in(&snapshot) != NULL;
        snapshot_release(&snapshot);
    }
    return is_named;
}

static void a_file_is_compared_round_by_round_and_no_verdict_suffers(void **state)
{
    struct file_analysis *file = file_analysis_create(NULL, SECOND);
    size_t count;

    assert_false(add_round(file, 1, 20 * SECOND));
    assert_true(add_round(file, 2, 20 * SECOND));
    struct snapshot *last = file_analysis_finish(file, &count);
    assert_int_equal(count, 3);
    assert_int_equal(host_slow_in(&last[0])->severity, SEVERITY_WARNING);
    assert_false(verdict_counts(host_slow_in(&last[0]), true));
    assert_int_equal(verdict_compute(&(struct verdict_options){ 0 }, &last[0]).health, HEALTH_OK);
    file_analysis_destroy(file);
}

static void hosts_that_were_saved_an_hour_apart_are_not_compared(void **state)
{
    struct file_analysis *file = file_analysis_create(NULL, SECOND);

    for (unsigned second = 1; second < 4; second++)
        assert_false(add_round(file, second, 3600 * SECOND));
    file_analysis_destroy(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_host_far_below_busy_peers_is_slow),
        cmocka_unit_test(thresholds_and_silence_apply),
        cmocka_unit_test(a_finding_is_held_by_the_callers_clock),
        cmocka_unit_test(every_slow_host_among_1024_is_named),
        cmocka_unit_test(a_file_is_compared_round_by_round_and_no_verdict_suffers),
        cmocka_unit_test(hosts_that_were_saved_an_hour_apart_are_not_compared),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
