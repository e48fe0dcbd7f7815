/* Fabrics with partitions and keys, and how little is sent on any fabric. The simulator counts each refusal. */
#include "backend/mad/access_cache.h"
#include "base/text.h"
#include "rig.h"

#include <stdlib.h>

#define FABRIC (TABLE(FABRIC_NODES) | TABLE(FABRIC_PORTS))
#define EVERYTHING (FABRIC | TABLE(PORTS) | TABLE(SMS) | TABLE(SWITCH_PORTS) | TABLE(NODE_DETAILS))
enum { HOSTS = 24, ADAPTERS = 8 };

static void run_for(struct rig *rig, table_set wanted, int seconds, int step)
{
    for (; seconds > 0; seconds -= step)
        rig_step(rig, wanted, step);
}

static struct rig *watched(const char *keys)
{
    char spec[120];
    struct rig *rig = rig_open(FORMAT(spec, "ndr,hosts=%d,radix=32,qps=8,calm=1,%s", HOSTS, keys));

    rig_export(rig, EVERYTHING);
    run_for(rig, EVERYTHING, 70, 5);
    return rig;
}

static void each_secured_fabric_is_read_with_few_refused_mads(void **state)
{
    static const struct {
        const char *keys;
        bool lists, reads_switches, reads_hosts;
        unsigned refusals_a_port;
    } fabrics[] = {
        { "pkey=tenant", true, true, true, 0 },
        { "pkey=limited", true, true, false, 0 },
        { "pkey=all-limited", true, false, false, 0 },
        { "smp=keyed", true, true, true, 0 },
        { "smp=keyed,pkey=limited", true, true, false, 0 },
        { "smp=keyed,pkey=all-limited", true, false, false, 0 },
        { "grh=required", true, true, true, 0 },
        { "sa=strict", true, true, true, 1 },
        { "smp=keyed,sa=strict,pkey=limited", false, false, false, 2 },
    };
    struct rig *open = watched("pkey=full");
    size_t switch_ends = rig_count(open, TABLE_FABRIC_PORTS, "type=switch");

    for (size_t i = 0; i < ARRAY_LEN(fabrics); i++) {
        struct rig *rig = watched(fabrics[i].keys);
        print_message("%s\n", fabrics[i].keys);
        assert_int_equal(sim_statistics(rig->sim).refused_mads, ADAPTERS * fabrics[i].refusals_a_port);
        assert_rows(rig, SMS, "state=master and contact=answering", 1);
        assert_rows(rig, SMS, "contact=silent", 0);
        assert_rows(rig, FABRIC_PORTS, "stale=no", fabrics[i].lists * (switch_ends + (size_t)HOSTS * ADAPTERS));
        assert_rows(rig, FABRIC_PORTS, "type=switch and tx_bps>=0", fabrics[i].reads_switches * switch_ends);
        assert_rows(rig, FABRIC_PORTS, "type=ca and tx_bps>=0", fabrics[i].reads_hosts * HOSTS * ADAPTERS);
        assert_rows(rig, FABRIC_PORTS, "tx_bytes=null and contact!=not-permitted", 0);
        assert_rows(rig, SOURCES, "name=fabric and status=denied", !fabrics[i].lists);
        assert_rows(rig, SOURCES, "name=fabric_counters and status=denied", !fabrics[i].reads_hosts);
        rig_close(rig);
    }
    rig_close(open);
}

static void a_refused_request_is_repeated_only_after_an_hour(void **state)
{
    struct rig *rig = rig_open("huge,hosts=24,smp=keyed,sa=strict");

    run_for(rig, EVERYTHING, 600, 30);
    sim_kill_sm(rig->sim, "gpu-001 mlx5_0");
    run_for(rig, EVERYTHING, 2700, 30);
    assert_rows(rig, SMS, "lid=2 and state=master and others_unknown=yes", 1);
    assert_int_equal(sim_statistics(rig->sim).refused_mads, 2);
    run_for(rig, EVERYTHING, 1200, 30);
    assert_int_equal(sim_statistics(rig->sim).refused_mads, 4);
    rig_close(rig);
}

static void a_pm_key_is_not_taken_for_silence(void **state)
{
    struct rig *rig = watched("pma=keyed");
    uint64_t refused = sim_statistics(rig->sim).refused_mads;

    assert_rows(rig, FABRIC_NODES, "contact!=not-permitted", 0);
    assert_rows(rig, SOURCES, "name=fabric_counters and status=denied and reason~PM_Key", 1);
    run_for(rig, EVERYTHING, 600, 30);
    assert_int_equal(sim_statistics(rig->sim).refused_mads, refused);
    refusal_list kept = access_cache_refusals(rig->backend.access_cache, rig->io.wall_ns(&rig->io));
    assert_true(kept.count == 1 && kept.items[0].counters_ns);
    free(kept.items);
    rig_close(rig);
}

static void the_default_pkey_is_found_at_a_new_index(void **state)
{
    struct rig *rig = rig_open("huge,hosts=24,pkey=tenant");

    rig_write(rig, "mlx5_0/ports/1/state", "2: INIT\n");
    struct rig_file *early = rig_write(rig, "mlx5_0/ports/1/pkeys/0", "0xffff\n");
    rig_poll(rig, TABLE(SMS));
    FORMAT(early->text, "0x8012\n");
    run_for(rig, EVERYTHING, 45, 1);
    assert_rows(rig, FABRIC_NODES, "contact=answering and type=ca", 24);
    rig_close(rig);
}

static void the_user_can_forbid_smps_or_all_mads(void **state)
{
    for (enum mads mads = MADS_NO_SMP; mads <= MADS_NONE; mads++) {
        struct rig *rig = rig_open("huge,hosts=24");
        rig->settings.mads = mads;
        run_for(rig, EVERYTHING, 5, 1);
        struct sim_statistics sent = sim_statistics(rig->sim);
        assert_int_equal(sent.smp_mads, 0);
        assert_int_equal(sent.sa_mads + sent.performance_mads + sent.vendor_mads > 0, mads == MADS_NO_SMP);
        assert_rows(rig, FABRIC_NODES, "type=ca", mads == MADS_NO_SMP ? 24 : 0);
        assert_rows(rig, SOURCES, "status=denied and reason~--mads", mads == MADS_NONE ? 4 : 0);
        rig_close(rig);
    }
}

static void an_unchanged_fabric_of_any_size_costs_at_most_30_smps_a_second(void **state)
{
    static const char *const specs[] = { "ndr,calm=1,hosts=20", "ndr,freeze=1,subnets=2", "is3,calm=1",
                                         "huge,hosts=2000,calm=1" };

    for (size_t i = 0; i < ARRAY_LEN(specs); i++) {
        struct rig *rig = rig_open(specs[i]);
        print_message("%s\n", specs[i]);
        run_for(rig, EVERYTHING, 3, 1);
        for (int second = 0; second < 20; second += 10) {
            uint64_t before = sim_statistics(rig->sim).smp_mads;
            run_for(rig, EVERYTHING, 10, 1);
            assert_in_range(sim_statistics(rig->sim).smp_mads - before, 1, 10 * 30);
        }
        rig_close(rig);
    }
}

static void a_cut_shows_within_5_seconds_with_or_without_smps(void **state)
{
    static const char *const specs[] = { "huge,hosts=2000,freeze=1", "huge,hosts=2000,smp=keyed,pkey=limited" };

    for (size_t i = 0; i < ARRAY_LEN(specs); i++) {
        struct rig *rig = rig_open(specs[i]);
        run_for(rig, FABRIC, 3, 1);
        sim_cut_cable(rig->sim, "leaf-77", 30);
        sim_cut_cable(rig->sim, "leaf-78", 3);
        run_for(rig, FABRIC, 4, 1);
        assert_rows(rig, FABRIC_PORTS, "state=DOWN", 4);
        assert_rows(rig, FABRIC_NODES, "contact=cut-off", 1);
        sim_restore_cable(rig->sim, "leaf-77", 30);
        sim_restore_cable(rig->sim, "leaf-78", 3);
        run_for(rig, FABRIC, 15, 1);
        assert_rows(rig, FABRIC_PORTS, "state=DOWN or contact=cut-off", 0);
        rig_close(rig);
    }
}

static void a_node_is_silent_only_after_two_missed_sweeps(void **state)
{
    struct rig *rig = rig_open("huge,hosts=24");

    run_for(rig, FABRIC, 3, 1);
    for (int missed = 1; missed <= 2; missed++) {
        sim_silence_node(rig->sim, "gpu-005 mlx5_0", true);
        for (int sweep = 0; sweep < missed; sweep++)
            rig_export(rig, FABRIC);
        assert_rows(rig, FABRIC_NODES, "contact=silent", missed == 2);
        sim_silence_node(rig->sim, "gpu-005 mlx5_0", false);
        run_for(rig, FABRIC, 3, 1);
    }
    rig_close(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_secured_fabric_is_read_with_few_refused_mads),
        cmocka_unit_test(a_refused_request_is_repeated_only_after_an_hour),
        cmocka_unit_test(a_pm_key_is_not_taken_for_silence),
        cmocka_unit_test(the_default_pkey_is_found_at_a_new_index),
        cmocka_unit_test(the_user_can_forbid_smps_or_all_mads),
        cmocka_unit_test(an_unchanged_fabric_of_any_size_costs_at_most_30_smps_a_second),
        cmocka_unit_test(a_cut_shows_within_5_seconds_with_or_without_smps),
        cmocka_unit_test(a_node_is_silent_only_after_two_missed_sweeps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
