/* How often the causes that the simulator plants are the roots that analysis names. Usage: [FIRST_SEED] */
#include "analysis/analysis_rig.h"
#include "base/text.h"
#include "model/fabric_rows.h"

#include <stdio.h>

enum { FABRICS = 200 };

/* The rules were written against seeds below 1000, and none of these. */
static uint64_t first_seed = 500001;

/* Two and three tiers, one rail and eight; adapters whose tick is estimated, and unknown. */
static const char *const shapes[] = { "ndr,qps=8,hosts=32,radix=16", "huge,hosts=96,radix=16", "huge,hosts=120,radix=8",
                                      "xdr,hosts=64,radix=24", "huge,hosts=200,radix=40" };

struct score {
    unsigned fabrics_solved, planted, reported, right;
};

static struct analysis_rig open_fabric(uint64_t seed)
{
    char spec[100];
    return analysis_rig_open(FORMAT(spec, "%s,calm=1,seed=%ju", shapes[seed % ARRAY_LEN(shapes)], (uintmax_t)seed),
                             FABRIC_TABLES);
}

static void score_roots(struct score *score, const struct sim_root *planted, unsigned count,
                        const struct sim_root *reported, unsigned reported_count)
{
    unsigned right = 0;

    for (unsigned i = 0; i < count; i++)
        for (unsigned k = 0; k < reported_count; k++)
            right += planted[i].guid == reported[k].guid && planted[i].port == reported[k].port;
    score->fabrics_solved += right == count;
    score->planted += count;
    score->reported += reported_count;
    score->right += right;
}

/* The plain alternative. */
static struct sim_root longest_wait(const struct rig *rig)
{
    struct sim_root longest = { 0 };
    double most = -1;

    SECTION_EACH (const struct fabric_port_row, port, rig->snapshot.sections[TABLE_FABRIC_PORTS]) {
        if (counter_rate(&port->link.counters[XMIT_WAIT]) > most) {
            most = counter_rate(&port->link.counters[XMIT_WAIT]);
            longest = (struct sim_root){ port->node, port->guid, port->port };
        }
    }
    return longest;
}

static void print_score(const char *method, const struct score *score)
{
    printf("%s: every cause found in %u of %u fabrics; %u of %u causes found; %u of %u reported roots were planted\n",
           method, score->fabrics_solved, FABRICS, score->right, score->planted, score->right, score->reported);
}

static void planted_causes_are_found(void **state)
{
    static const enum cause causes[SIM_CAUSE_COUNT] = { CAUSE_SLOW_RECEIVER, CAUSE_MANY_SENDERS, CAUSE_OVERLOADED_LINK,
                                                        CAUSE_DEGRADED_LINK };
    struct score traced = { 0 }, plain = { 0 };
    unsigned classified = 0;

    for (uint64_t seed = first_seed; seed < first_seed + FABRICS; seed++) {
        struct analysis_rig fixture = open_fabric(seed);
        struct sim_root planted[2], reported[64];
        enum sim_cause kinds[2];
        unsigned count = 0, reported_count = 0;
        for (uint64_t luck = hash_mix(seed); count < 1 + seed / ARRAY_LEN(shapes) % 2; luck = hash_mix(luck)) {
            kinds[count] = luck % SIM_CAUSE_COUNT;
            count += sim_plant_cause(fixture.rig->sim, kinds[count], luck, &planted[count]) == 0;
        }
        analysis_rig_steps(&fixture, 2);
        SECTION_EACH (const struct finding_row, finding, fixture.rig->snapshot.sections[TABLE_FINDINGS]) {
            const struct subject *root = &finding->subject;
            if (finding->kind != FINDING_CONGESTION_ROOT)
                continue;
            assert_true(reported_count < ARRAY_LEN(reported));
            reported[reported_count++] = (struct sim_root){ root->node, root->guid, root->port };
            for (unsigned i = 0; i < count; i++)
                classified += planted[i].guid == root->guid && planted[i].port == root->port &&
                              causes[kinds[i]] == finding->cause;
        }
        struct sim_root longest = longest_wait(fixture.rig);
        score_roots(&traced, planted, count, reported, reported_count);
        score_roots(&plain, planted, count, &longest, 1);
        analysis_rig_close(&fixture);
    }
    print_score("tracing", &traced);
    print_score("most wait", &plain);
    printf("%u of the %u roots found have the right cause\n", classified, traced.right);
    assert_true(traced.fabrics_solved >= 0.95 * FABRICS);
    assert_true(traced.right >= 0.95 * traced.reported);
    assert_true(classified >= 0.95 * traced.right);
}

static void busy_healthy_fabrics_raise_no_alarm(void **state)
{
    for (uint64_t seed = first_seed; seed < first_seed + FABRICS; seed++) {
        struct analysis_rig fixture = open_fabric(seed);
        sim_advance(fixture.rig->sim, seed % 20 * SECOND);
        analysis_rig_steps(&fixture, 3);
        assert_true(rig_count(fixture.rig, TABLE_FABRIC_PORTS, "tx_ratio>0.6") > 10);
        assert_alarms(fixture.rig, 0);
        analysis_rig_close(&fixture);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(planted_causes_are_found),
        cmocka_unit_test(busy_healthy_fabrics_raise_no_alarm),
    };

    if (argc > 1 && !text_to_number(argv[1], &first_seed))
        return 2;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
