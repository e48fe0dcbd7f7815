/* Resources, QPs and their owners, against the simulator. */
#include "backend/host/cgroup_job.h"
#include "backend/host/process_command_line.h"
#include "base/text.h"
#include "model/object_rows.h"
#include "rig.h"

#include <string.h>

static void limits_come_from_netlink_or_else_one_verbs_query(void **state)
{
    static const char *const specs[] = { "ndr,limits=netlink", "ndr,limits=absent", "ndr,limits=zero" };

    for (size_t i = 0; i < ARRAY_LEN(specs); i++) {
        struct rig *rig = rig_open(specs[i]);
        for (int second = 0; second < 3; second++)
            rig_step(rig, TABLE(RESOURCES), 1);
        assert_rows(rig, RESOURCES, i ? "max>0 and max_source=verbs" : "max>0 and max_source=netlink", 5 * 8);
        assert_number(rig, RESOURCES, "kind=qp", "max", 8192);
        assert_rows(rig, RESOURCES, "kind=ctx and curr>0 and max=null and ratio=null and max_source=null", 8);
        assert_int_equal(sim_statistics(rig->sim).verbs_queries, i ? 8 : 0);
        rig_close(rig);
    }
}

static void a_ratio_needs_a_limit(void **state)
{
    struct resource_row row = { .head.stale_ns = NEVER };
    const struct field *ratio = table_field(&resources_table, "ratio");

    ROW_SET(&row, curr, 130763);
    assert_int_equal(field_value(ratio, &row, &(struct moment){ 0 }).type, VALUE_ABSENT);
    ROW_SET(&row, max, 262144);
    assert_true(rig_is_near(field_value(ratio, &row, &(struct moment){ 0 }), 0.499, 0.001));
}

static void mtu_reads_the_same_in_both_debugfs_formats(void **state)
{
    struct rig *today = rig_open("ndr,debugfs=today,qp-context=absent"), *old = rig_open("ndr,debugfs=old");

    rig_export(today, TABLE(QPS));
    rig_export(old, TABLE(QPS));
    const struct qp_row *other = old->snapshot.sections[TABLE_QPS]->rows;
    SECTION_EACH (const struct qp_row, qp, today->snapshot.sections[TABLE_QPS])
        assert_int_equal(qp->mtu, other++->mtu);
    assert_rows(today, QPS, "type=RC and state=RTS and mtu=null", 0);
    assert_true(rig_count(today, TABLE_QPS, "mtu=4096 and mtu_source=debugfs") > 1000);
    assert_true(rig_count(today, TABLE_QPS, "mtu<4096") > 0);
    /* debugfs calls UC "C"; the type comes from netlink, and the MTU must still be found. */
    assert_true(rig_count(today, TABLE_QPS, "type=UC and mtu>0") > 0);
    assert_rows(today, QPS, "type=UD and mtu!=null", 0);
    rig_close(today);
    rig_close(old);
}

static void an_unknown_mtu_is_absent_beside_the_ports(void **state)
{
    static const char *const cases[][2] = { { "ndr,debugfs=failing", "status=ok" },
                                            { "ndr,debugfs=none", "reason~mount" },
                                            { "ndr,user=plain", "status=denied and reason~root" },
                                            { "efa", "status=unavailable" } };
    char filter[80];

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct rig *rig = rig_open(cases[i][0]);
        rig_export(rig, TABLE(QPS));
        assert_rows(rig, QPS, "mtu!=null or mtu_source!=null", 0);
        assert_true(rig_count(rig, TABLE_QPS, "port_mtu=4096") > 0);
        assert_rows(rig, SOURCES, FORMAT(filter, "name=qp_mtu and %s", cases[i][1]), 1);
        rig_close(rig);
    }
}

static void hfi1_tells_mtus_above_what_verbs_can(void **state)
{
    struct rig *rig = rig_open("opa");

    rig_export(rig, TABLE(QPS));
    assert_true(rig_count(rig, TABLE_QPS, "mtu=8192") > 0);
    rig_close(rig);
}

static void dumps_agree_with_the_summary_driver_qps_included(void **state)
{
    static const char *const specs[] = { "ndr,freeze=5", "efa,freeze=5" };
    char filter[80];

    for (size_t i = 0; i < ARRAY_LEN(specs); i++) {
        struct rig *rig = rig_open(specs[i]);
        rig_export(rig, ~tables_flagged(TABLE_FABRIC) & ~TABLE(SWITCH_PORTS));
        SECTION_EACH (const struct resource_row, row, rig->snapshot.sections[TABLE_RESOURCES])
            assert_int_equal(rig_count(rig, resource_tables[row->kind], FORMAT(filter, "device=%s", row->device)),
                             row->curr);
        assert_true(rig_count(rig, TABLE_QPS, "type=DRIVER") > 0);
        rig_close(rig);
    }
}

static void processes_and_jobs_add_up(void **state)
{
    struct rig *rig = rig_open("ndr");

    rig_export(rig, TABLE(QPS) | TABLE(PROCESSES) | TABLE(JOBS) | TABLE(COUNTER_SETS));
    assert_true(rig_count(rig, TABLE_QPS, "tid=41203") > 0);
    assert_rows(rig, QPS, "tid=41203 and pid!=41200", 0);
    assert_number(rig, PROCESSES, "pid=41200", "qps", rig_count(rig, TABLE_QPS, "pid=41200"));
    assert_number(rig, PROCESSES, "comm=gmx_mpi and device=mlx5_3", "qps_err", 5);
    assert_rows(rig, PROCESSES, "comm=vllm and mr_bytes>=95GiB and job~pod:", 1);
    assert_rows(rig, PROCESSES, "owner=kernel and comm=mlx5_ib and pid=null", 8);
    assert_number(rig, JOBS, "job=slurm:48213", "qps", rig_count(rig, TABLE_QPS, "job=slurm:48213"));
    assert_number(rig, JOBS, "job=slurm:48213", "processes", 8);
    assert_true(rig_count(rig, TABLE_QPS, "remote_address~:") > 0);
    assert_true(rig_count(rig, TABLE_COUNTER_SETS, "device=mlx5_2 and qps>0") > 0);
    rig_close(rig);
}

static void pinned_memory_is_set_against_the_limit_unless_exempt(void **state)
{
    for (int exempt = 0; exempt < 2; exempt++) {
        struct rig *rig = rig_open("ndr");
        rig_write(rig, "/proc/2114/status", "Tgid:\t2114\nUid:\t0\t0\t0\t0\nVmPin:\t      60 kB\nCapEff:\t%016x\n",
                  exempt << 14);
        rig_write(rig, "/proc/2114/limits", "Limit  Soft  Hard\nMax locked memory         65536     65536     bytes\n");
        rig_poll(rig, TABLE(PROCESSES));
        assert_number(rig, PROCESSES, "pid=2114", "memlock_limit_bytes", 65536);
        assert_rows(rig, PROCESSES, exempt ? "pid=2114 and memlock_ratio!=null" : "pid=2114 and memlock_ratio!=93.75%",
                    0);
        assert_int_equal(rig_value(rig, TABLE_PROCESSES, "pid=2114", "memlock_ratio").type,
                         exempt ? VALUE_ABSENT : VALUE_REAL);
        /* Once for the process, not once for each of its thousands of objects. */
        assert_int_equal(rig->files.items[1].reads, 1);
        rig_close(rig);
    }
}

static void root_in_a_user_namespace_is_not_exempt(void **state)
{
    struct rig *rig = rig_open("ndr");

    rig_write(rig, "/proc/2114/status", "Tgid:\t2114\nVmPin:\t      60 kB\nCapEff:\t000001ffffffffff\n");
    rig_write(rig, "/proc/2114/limits", "Limit  Soft  Hard\nMax locked memory         65536     65536     bytes\n");
    rig_write(rig, "/proc/2114/uid_map", "         0       1000          1\n");
    rig_poll(rig, TABLE(PROCESSES));
    assert_number(rig, PROCESSES, "pid=2114", "memlock_ratio", 0.9375);
    rig_close(rig);
}

static void jobs_are_named_from_cgroup_paths(void **state)
{
#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
    static const char *const paths[][2] = {
        { "/slurm/uid_1000/job_4711/step_0/task_3", "slurm:4711" },
        { "/system.slice/slurmstepd.scope/job_12/step_batch/user/task_0", "slurm:12" },
        { "/kubepods/burstable/pod3f2a9c1e-7b4d-4e8a-9c55-0d1e2f3a4b5c/" ID,
          "pod:3f2a9c1e-7b4d-4e8a-9c55-0d1e2f3a4b5c" },
        { "/kubepods.slice/kubepods-pod3f2a9c1e_7b4d_4e8a_9c55_0d1e2f3a4b5c.slice/crio-" ID ".scope",
          "pod:3f2a9c1e-7b4d-4e8a-9c55-0d1e2f3a4b5c" },
        { "/system.slice/slurmstepd.scope/sEKNKTV3WPV500/step_0/user/task_0", "slurm:sEKNKTV3WPV500" },
        { "/system.slice/slurmstepd.scope/system", NULL },
        { "/pbs_jobs.service/jobid/8123.head", "pbs:8123" },
        { "/pbspro.service/jobid/8123[4].head", "pbs:8123[4]" },
        { "/torque/77.head.example", "torque:77" },
        { "/lsf/cluster1/job.905.3110.1700000000", "lsf:905" },
        { "/../../pod3f2a9c1e-7b4d-4e8a-9c55-0d1e2f3a4b5c/" ID, "pod:3f2a9c1e-7b4d-4e8a-9c55-0d1e2f3a4b5c" },
        { "/system.slice/docker-" ID ".scope", "container:0123456789ab" },
        { "/user.slice/user-1000.slice/job_5.scope", NULL },
        { "/", NULL },
    };
    for (size_t i = 0; i < ARRAY_LEN(paths); i++)
        assert_ptr_equal(cgroup_job(paths[i][0]), name_of(paths[i][1]));
}

/* Counts the QPs of `expected` that are gone from the rig's table. Churn touches only short-lived ones. */
static size_t count_missing(const struct section *expected, const struct rig *rig)
{
    struct map present = { 0 };
    size_t missing = 0;

    SECTION_EACH (const struct qp_row, qp, rig->snapshot.sections[TABLE_QPS]) {
        assert_int_equal(map_get(&present, table_identity(&qps_table, qp)), MAP_MISSING);
        map_put(&present, table_identity(&qps_table, qp), 0);
    }
    SECTION_EACH (const struct qp_row, qp, expected)
        missing += map_get(&present, table_identity(&qps_table, qp)) == MAP_MISSING;
    map_clear(&present);
    return missing;
}

static void churn_neither_hides_nor_repeats_a_qp(void **state)
{
    struct rig *calm = rig_open("ndr,freeze=1"), *churning = rig_open("ndr,freeze=1,churn=1");

    rig_export(calm, TABLE(QPS));
    rig_export(churning, TABLE(QPS));
    for (int dump = 0; dump < 6; dump++) {
        assert_int_equal(count_missing(calm->snapshot.sections[TABLE_QPS], churning), 0);
        rig_step(churning, TABLE(QPS), 1);
    }
    rig_close(calm);
    rig_close(churning);
}

static void visible_qps_cost_one_query_each_and_get_a_rate(void **state)
{
    struct rig *rig = rig_open("ndr");
    struct focus *focus = &rig->demand.focus;

    rig_poll(rig, TABLE(QPS) | TABLE(PORTS));
    assert_rows(rig, QPS, "activity!=null or mtu!=null", 0);
    rig_step(rig, TABLE(QPS) | TABLE(PORTS), 1);
    assert_rows(rig, QPS, "type=UD and activity=idle", 0);
    for (int active = 0; active < 2; active++) {
        const struct qp_row *qp =
            rig_row(rig, TABLE_QPS, active ? "type=RC and activity=active" : "state=RTS and type=RC and activity=idle");
        focus->qps[focus->qp_count++] = (struct watched_qp){ qp->device, qp_key(qp), qp->port };
    }
    rig_step(rig, TABLE(WATCHED_QPS) | TABLE(PORTS), 1);
    uint64_t before = sim_statistics(rig->sim).driver_queries;
    rig_step(rig, TABLE(WATCHED_QPS), 1);
    assert_int_equal(sim_statistics(rig->sim).driver_queries - before, 2);
    assert_rows(rig, WATCHED_QPS, "activity=active and packets_per_s>0 and mtu>0", 1);
    assert_rows(rig, WATCHED_QPS, "activity=idle and packets_per_s=0", 1);

    /* In this much time the port has carried more than 2^24 packets. */
    rig_step(rig, TABLE(WATCHED_QPS), 10);
    assert_rows(rig, WATCHED_QPS, "activity=active and packets_per_s=null", 1);
    rig_close(rig);
}

static void costly_dumps_are_spaced_by_their_cost(void **state)
{
    assert_int_equal(source_period(&objects_source, true, SECOND, MILLISECOND), SECOND);
    assert_int_equal(source_period(&objects_source, true, SECOND, 100 * MILLISECOND), 5 * SECOND);
    assert_int_equal(source_period(&objects_source, false, SECOND, 100 * MILLISECOND), 50 * SECOND);
    assert_int_equal(source_period(&objects_source, false, SECOND, 20 * SECOND), 300 * SECOND);
    assert_int_equal(source_period(&fabric_source, true, SECOND, 800 * MILLISECOND), 1600 * MILLISECOND);
}

static int list_with_an_interrupt(struct io *io, const char *path, io_entry_fn *each, void *context)
{
    if (!strstr(path, "/device/msi_irqs"))
        return inner_of(io)->file_list(inner_of(io), path, each, context);
    each(context, "77");
    return 0;
}

static void a_renamed_hfi1_is_found_in_debugfs_by_its_interrupts(void **state)
{
    struct rig *rig = rig_open("opa");
    char filter[80];

    rig_export(rig, TABLE(QPS));
    uint32_t qpn = ((const struct qp_row *)rig_row(rig, TABLE_QPS, "device=hfi1_0 and mtu=8192"))->id;
    rig_close(rig);

    /* The device that is now called hfi1_0 was the driver's unit 12. */
    rig = rig_open("opa");
    rig->io.file_list = list_with_an_interrupt;
    rig_write(rig, "/sys/kernel/irq/77/actions", "hfi1_12 sdma0\n");
    rig_write(rig, "/sys/kernel/debug/hfi1/hfi1_12/qp_stats", "N 0 I QP %x R 1 RC 3 SL 0 MTU 10240 7 7\n", qpn);
    rig_export(rig, TABLE(QPS));
    assert_number(rig, QPS, FORMAT(filter, "device=hfi1_0 and qpn=%u", qpn), "mtu", 10240);
    rig_close(rig);
}

static void a_containers_own_cgroup_limits_only_what_is_inside(void **state)
{
    for (int inside = 0; inside < 2; inside++) {
        struct rig *rig = rig_open("ndr");
        rig_poll(rig, TABLE(PROCESSES));
        const char *device = rig_text(rig_value(rig, TABLE_PROCESSES, "pid=2114", "device"));
        rig_write(rig, "/proc/2114/cgroup", "0::%s\n", inside ? "/" : "/../other.scope");
        rig_write(rig, "/sys/fs/cgroup/rdma.max", "%s hca_handle=max hca_object=100\n", device);
        rig_write(rig, "/sys/fs/cgroup/rdma.current", "%s hca_handle=1 hca_object=93\n", device);
        rig_step(rig, TABLE(PROCESSES), 1);
        assert_rows(rig, PROCESSES, "pid=2114 and cgroup_objects=93 and cgroup_max_objects=100", inside);
        rig_close(rig);
    }
}

static void secrets_in_arguments_are_masked(void **state)
{
    /* | stands for the NUL after each argument. */
    static const char *const cases[][2] = {
        { "train|--token=a b|-v|", "train --token=*** -v" },
        { "train|--hf_token|abc|--API-KEY|abc|", "train --hf_token *** --API-KEY ***" },
        { "env|AWS_SECRET_ACCESS_KEY=abc|run|", "env AWS_SECRET_ACCESS_KEY=*** run" },
        { "sh|-c|login --password abc|", "sh -c login --password ***" },
        { "get|https://me:abc@store/a@b|s3://store/a@b|", "get https://***@store/a@b s3://store/a@b" },
        { "run|--use-token|--tokenizer|gpt2|--max-tokens=9|--pkey|5|",
          "run --use-token --tokenizer gpt2 --max-tokens=9 --pkey 5" },
        { "get|redis://me@home:a@b@store/a|", "get redis://***@store/a" },
        { "get|-H|Authorization: Bearer abc|{\"token\":\"abc\"}|", "get -H Authorization: *** {\"token\":\"***" },
        { "cut|--token=ab", "cut --token=***" },
        { "", "" },
    };

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        char raw[100], line[100];
        size_t length = strlen(FORMAT(raw, "%s", cases[i][0]));
        for (char *bar; (bar = memchr(raw, '|', length));)
            *bar = '\0';
        process_command_line(line, sizeof(line), raw, length);
        assert_string_equal(line, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(limits_come_from_netlink_or_else_one_verbs_query),
        cmocka_unit_test(a_ratio_needs_a_limit),
        cmocka_unit_test(mtu_reads_the_same_in_both_debugfs_formats),
        cmocka_unit_test(an_unknown_mtu_is_absent_beside_the_ports),
        cmocka_unit_test(hfi1_tells_mtus_above_what_verbs_can),
        cmocka_unit_test(dumps_agree_with_the_summary_driver_qps_included),
        cmocka_unit_test(processes_and_jobs_add_up),
        cmocka_unit_test(pinned_memory_is_set_against_the_limit_unless_exempt),
        cmocka_unit_test(root_in_a_user_namespace_is_not_exempt),
        cmocka_unit_test(jobs_are_named_from_cgroup_paths),
        cmocka_unit_test(secrets_in_arguments_are_masked),
        cmocka_unit_test(churn_neither_hides_nor_repeats_a_qp),
        cmocka_unit_test(visible_qps_cost_one_query_each_and_get_a_rate),
        cmocka_unit_test(costly_dumps_are_spaced_by_their_cost),
        cmocka_unit_test(a_renamed_hfi1_is_found_in_debugfs_by_its_interrupts),
        cmocka_unit_test(a_containers_own_cgroup_limits_only_what_is_inside),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
