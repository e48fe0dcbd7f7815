/* The verdict on RoCE, its findings and their healthy look-alikes, on one host and among many. */
#include "analysis/analysis_rig.h"
#include "analysis/cluster/cluster_analysis.h"
#include "analysis/message_parts.h"
#include "backend/host/lldp_reply.h"
#include "base/text.h"

#include <string.h>

#define LOSSY "kind=roce_lossy"

static struct analysis_rig roce_host(const char *keys)
{
    char spec[128];
    return analysis_rig_open(FORMAT(spec, "roce,objects=1,%s", keys), HOST_TABLES);
}

static void the_line_says_where_each_value_comes_from(void **state)
{
    struct analysis_rig host = roce_host("calm=1");

    analysis_rig_steps(&host, 3);
    assert_text(host.rig, ROCE, "netdev=eth0", "summary",
                "DSCP 26 (traffic class) > trust DSCP > priority 3 > PFC on > ECN on: lossless");
    assert_rows(host.rig, ROCE, "device=irdma0 and dscp=26 and dscp_source=rdma-cm and gid_index=3", 1);
    assert_rows(host.rig, ROCE, "device=bnxt_re0 and priority=3 and priority_source=app-table", 1);
    assert_rows(host.rig, ROCE, "verdict=lossless", 6);
    assert_rows(host.rig, LLDP_NEIGHBORS, "device=mlx5_bond_0 and switch_port=swp17", 2);
    assert_alarms(host.rig, 0);
    analysis_rig_close(&host);
}

static void an_assumption_is_admitted_until_traffic_settles_it(void **state)
{
    struct analysis_rig host = roce_host("calm=1,qos=unmarked");

    rig_write(host.rig, "mlx5_0/tc/1/traffic_class", "Global tclass=banana\n");
    analysis_rig_steps(&host, 1);
    assert_text(
        host.rig, ROCE, "netdev=eth0", "summary",
        "DSCP 0 (assumed) > trust DSCP > priority 0 > PFC off > ECN on: lossless only if a program sets DSCP 26");
    assert_rows(host.rig, FINDINGS, LOSSY, 0);
    analysis_rig_steps(&host, 1);
    assert_rows(host.rig, ROCE, "priority=3 and priority_source=observed and verdict=lossless", 4);
    assert_text(host.rig, ROCE, "device=irdma0", "verdict", "lossless-if-marked");
    assert_rows(host.rig, FINDINGS, LOSSY, 0);
    analysis_rig_close(&host);
}

static void a_port_unlike_its_siblings_is_the_hosts_fault(void **state)
{
    struct analysis_rig host = roce_host("calm=1,qos=one-lossy");

    analysis_rig_steps(&host, 3);
    assert_text(host.rig, ROCE, "netdev=eth1", "verdict", "lossy-with-ecn");
    assert_rows(host.rig, FINDINGS, LOSSY " and device=mlx5_1 and own_fault=true and evidence~leaf-02", 1);
    assert_alarms(host.rig, 1);
    analysis_rig_close(&host);
}

static void a_traffic_class_that_misses_the_lossless_priority_is_found_before_any_traffic(void **state)
{
    struct analysis_rig host = roce_host("calm=1");

    rig_write(host.rig, "mlx5_0/tc/1/traffic_class", "Global tclass=160\n");
    analysis_rig_steps(&host, 1);
    assert_rows(host.rig, ROCE, "netdev=eth0 and dscp=40 and priority=5 and pfc=off", 1);
    assert_rows(host.rig, FINDINGS, LOSSY " and device=mlx5_0 and severity=warning", 1);
    analysis_rig_close(&host);
}

static void a_lossy_port_of_another_kind_is_no_fault(void **state)
{
    static const char *const differences[][2] = { { "mlx5_1/board_id", "MT_0000000359" },
                                                  { "/sys/class/net/eth1/speed", "100000" } };

    for (size_t i = 0; i < ARRAY_LEN(differences); i++) {
        struct analysis_rig host = roce_host("calm=1,qos=one-lossy");
        rig_write(host.rig, differences[i][0], "%s\n", differences[i][1]);
        analysis_rig_steps(&host, 3);
        assert_text(host.rig, ROCE, "netdev=eth1", "verdict", "lossy-with-ecn");
        assert_rows(host.rig, FINDINGS, LOSSY, 0);
        analysis_rig_close(&host);
    }
}

static void a_site_that_is_lossy_by_design_is_named_only_for_heavy_loss(void **state)
{
    struct analysis_rig host = roce_host("qos=all-lossy");

    analysis_rig_steps(&host, 3);
    assert_rows(host.rig, PORTS, "retransmits_per_s>10", 1);
    assert_rows(host.rig, FINDINGS, LOSSY, 0);
    analysis_rig_close(&host);

    host = roce_host("qos=all-lossy");
    rig_write(host.rig, "/sys/class/net/eth0/ecn/roce_rp/enable/3", "0\n");
    analysis_rig_steps(&host, 3);
    assert_text(host.rig, ROCE, "netdev=eth0", "verdict", "lossy");
    assert_rows(host.rig, FINDINGS, LOSSY " and device=mlx5_0 and message~resends and own_fault=false", 1);
    analysis_rig_close(&host);
}

static void other_kinds_of_port_get_no_verdict(void **state)
{
    static const struct {
        const char *spec, *only_device;
        size_t rows;
    } hosts[] = { { .spec = "efa,objects=1" },
                  { .spec = "ndr,hosts=2,radix=8,objects=1" },
                  { .spec = "vfs,objects=1", .only_device = "mlx5_7", .rows = 1 } };

    for (size_t i = 0; i < ARRAY_LEN(hosts); i++) {
        struct analysis_rig host = analysis_rig_open(hosts[i].spec, HOST_TABLES);
        if (hosts[i].only_device)
            *LIST_PUSH(host.rig->settings.include) = hosts[i].only_device;
        analysis_rig_steps(&host, 2);
        assert_rows(host.rig, ROCE, "", hosts[i].rows);
        assert_rows(host.rig, ROCE, "verdict>=lossy", 0);
        assert_rows(host.rig, FINDINGS, LOSSY, 0);
        analysis_rig_close(&host);
    }
}

static void the_sender_of_pauses_is_found(void **state)
{
    struct analysis_rig host = roce_host("storm=1,calm=1");

    analysis_rig_steps(&host, 3);
    assert_true(rig_is_near(rig_value(host.rig, TABLE_PRIORITIES, "netdev=eth0 and priority=3", "pause_sent_ratio"),
                            0.62, 1e-4));
    assert_rows(host.rig, FINDINGS, "kind=pause_source and device=mlx5_0 and own_fault=false", 1);
    assert_alarms(host.rig, 1);
    analysis_rig_close(&host);

    host = roce_host("calm=0");
    analysis_rig_steps(&host, 3);
    assert_rows(host.rig, FINDINGS, "kind=pause_storm", 1);
    assert_rows(host.rig, FINDINGS, "kind=pause_source", 0);
    analysis_rig_close(&host);
}

static void the_switch_is_preferred_among_lldp_neighbours(void **state)
{
    static const char reply[] =
        "{\"lldp\":[{\"interface\":["
        "{\"name\":\"eth0\",\"chassis\":[{\"name\":[{\"value\":\"vm\"}]}],\"port\":[{\"id\":[{\"value\":\"ens3\"}]}]},"
        "{\"name\":\"eth0\",\"chassis\":[{\"id\":[{\"value\":\"leaf\\u001b[2J\"}],"
        "\"capability\":[{\"type\":\"Router\",\"enabled\":true}]}],"
        "\"port\":[{\"id\":[{\"type\":\"mac\",\"value\":\"0:1\"}],\"descr\":[{\"value\":\"Eth1/7\"}]}]},"
        "{\"name\":\"eth1\",\"chassis\":7}]}]}";
    struct section *rows = lldp_reply_parse(reply, strlen(reply));

    assert_int_equal(rows->count, 1);
    assert_string_equal(lldp_neighbor_of(rows, name_of("eth0"))->switch_name, "leaf\\x1b[2J");
    assert_string_equal(lldp_neighbor_of(rows, name_of("eth0"))->switch_port, "Eth1/7");
    assert_null(lldp_reply_parse(reply, strlen(reply) - 1));
    section_release(rows);
}

/* Compares five hosts, of which `odd_hosts` have the keys and the file. Returns the last host's findings. */
static const char *compare_hosts(size_t odd_hosts, const char *keys, const char *path, const char *text)
{
    enum { HOSTS = 5 };
    static char message[sizeof(((struct finding_row *)0)->message)];
    struct cluster_analysis *cluster = cluster_analysis_create(NULL);
    struct snapshot snapshots[HOSTS] = { 0 };

    for (size_t i = 0; i < HOSTS; i++) {
        struct analysis_rig host = roce_host(i < HOSTS - odd_hosts ? "calm=1" : keys);
        if (i >= HOSTS - odd_hosts && path)
            rig_write(host.rig, path, "%s\n", text);
        rig_export(host.rig, HOST_TABLES);
        /* Netlink gives the firmware, so no file can change it. */
        if (i >= HOSTS - odd_hosts && words_have("fw_ver", path))
            ((struct device_row *)rig_row(host.rig, TABLE_DEVICES, "name=mlx5_1"))->firmware = name_of(text);
        snapshot_copy(&snapshots[i], &host.rig->snapshot);
        snapshots[i].host = name_of(FORMAT(message, "n%zu", i));
        analysis_rig_close(&host);
    }
    *message = '\0';
    cluster_analysis_run(cluster, snapshots, HOSTS, SECOND);
    for (size_t i = 0; i < HOSTS; i++) {
        cluster_analysis_attach(cluster, &snapshots[i]);
        SECTION_EACH (const struct finding_row, finding, snapshots[i].sections[TABLE_FINDINGS]) {
            assert_true(i == HOSTS - 1 && finding_is_cross_host(finding));
            ADD_CLAUSE(message, "%s", finding->message + strlen("n4 differs from most hosts in its "));
        }
        snapshot_release(&snapshots[i]);
    }
    cluster_analysis_destroy(cluster);
    return message;
}

static void a_host_that_differs_from_most_is_named(void **state)
{
    assert_string_equal(compare_hosts(0, "calm=1", NULL, NULL), "");
    assert_string_equal(compare_hosts(1, "calm=1,qos=all-lossy", NULL, NULL),
                        "PFC priorities: none, where they have 3");
    assert_string_equal(compare_hosts(1, "calm=1", "mlx5_0/tc/1/traffic_class", "Global tclass=98"),
                        "DSCP: 24, where they have 26");
    assert_string_equal(compare_hosts(1, "calm=1", "/sys/class/net/eth0/mtu", "4200"),
                        "interface MTU: 4200, where they have 9000");
    assert_string_equal(
        compare_hosts(1, "calm=1", "/sys/kernel/config/rdma_cm/mlx5_0/ports/1/default_roce_mode", "IB/RoCE v1"),
        "GID type: IB/RoCE v1, where they have RoCE v2; GID index: 2, where they have 3");
    assert_string_equal(compare_hosts(1, "calm=1", "fw_ver", "22.36.1010"),
                        "firmware: 22.36.1010, where they have 22.39.3560");
    /* Two hosts of five are a second kind of host, and another card is not comparable. */
    assert_string_equal(compare_hosts(2, "calm=1,qos=all-lossy", NULL, NULL), "");
    assert_string_equal(compare_hosts(1, "calm=1,qos=one-lossy", "mlx5_1/board_id", "MT_0000000359"), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_line_says_where_each_value_comes_from),
        cmocka_unit_test(an_assumption_is_admitted_until_traffic_settles_it),
        cmocka_unit_test(a_port_unlike_its_siblings_is_the_hosts_fault),
        cmocka_unit_test(a_traffic_class_that_misses_the_lossless_priority_is_found_before_any_traffic),
        cmocka_unit_test(a_lossy_port_of_another_kind_is_no_fault),
        cmocka_unit_test(a_site_that_is_lossy_by_design_is_named_only_for_heavy_loss),
        cmocka_unit_test(other_kinds_of_port_get_no_verdict),
        cmocka_unit_test(the_sender_of_pauses_is_found),
        cmocka_unit_test(the_switch_is_preferred_among_lldp_neighbours),
        cmocka_unit_test(a_host_that_differs_from_most_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
