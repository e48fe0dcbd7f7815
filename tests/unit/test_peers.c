/* Who is at the other end of a QP: raw contexts, cm_ids, pairs within the host, and names. */
#include "backend/host/local_peers.h"
#include "backend/host/peer_names.h"
#include "backend/host/qp_context.h"
#include "rig.h"

#include <string.h>

#define WITH_PORTS (TABLE(QPS) | TABLE(PORTS))
#define CONNECTED "type=RC and state=RTS"

static struct qp_row connected_qp(uint32_t qpn, uint32_t remote_qpn)
{
    struct qp_row qp = { .type = QP_RC, .state = QP_RTS, .owner = OWNER_PROCESS, .id = qpn };

    ROW_SET(&qp, remote_qpn, remote_qpn);
    return qp;
}

static void a_raw_context_is_believed_only_if_all_of_it_fits(void **state)
{
    enum { CONTEXT = 76, END = 324 };
    /* Info, command, resource and terminate segments, about QP 0x1234, which is connected to 0xabcdef at LID 0x102. */
    static const uint8_t answer[END + 4] = {
        [1] = 4,
        0xff,
        0xfe,
        [17] = 5,
        0xff,
        0xfa,
        0x10,
        0x21,
        [37] = 72,
        0x10,
        0x21,
        [46] = 0x12,
        0x34,
        [CONTEXT + 8] = 4 << 5,
        [CONTEXT + 21] = 0xab,
        0xcd,
        0xef,
        [CONTEXT + 30] = 1,
        2,
        [CONTEXT + 50] = 0xff,
        0xff,
        192,
        0,
        2,
        7,
        [END + 1] = 1,
        0xff,
        0xfb,
    };
    /* The length, the type, the QP, the status, the transport, the MTU and the remote QP. */
    static const size_t spoilt[] = { 37, 39, 47, 52, CONTEXT + 1, CONTEXT + 8, CONTEXT + 23 };
    struct qp_row qp = connected_qp(0x1234, 0xabcdef);
    uint8_t copy[sizeof(answer)];
    struct qp_path path;

    assert_true(qp_context_decode(answer, sizeof(answer), &qp, false, &path));
    assert_true(path.mtu_bytes == 2048 && path.lid == 0x102 && !path.has_gid);
    assert_true(qp_context_decode(answer, sizeof(answer), &qp, true, &path));
    assert_int_equal(path.lid, 0);
    assert_string_equal(name_by_id(address_of_gid(path.gid)), "192.0.2.7");
    for (size_t length = 0; length < END; length++)
        assert_false(qp_context_decode(answer, length, &qp, false, &path));
    for (size_t i = 0; i < ARRAY_LEN(spoilt); i++) {
        memcpy(copy, answer, sizeof(copy));
        copy[spoilt[i]] ^= 0xc0;
        copy[spoilt[i]] &= spoilt[i] == CONTEXT + 8 ? 0 : 0xff;
        assert_false(qp_context_decode(copy, sizeof(copy), &qp, false, &path));
    }
}

static uint64_t queries_of_an_export(struct rig *rig)
{
    uint64_t before = sim_statistics(rig->sim).driver_queries;

    rig_export(rig, TABLE(QPS));
    return sim_statistics(rig->sim).driver_queries - before;
}

static void the_context_gives_peer_and_mtu_for_no_more_than_debugfs_costs(void **state)
{
    struct rig *rig = rig_open("ndr,freeze=1"), *old = rig_open("ndr,freeze=1,qp-context=absent");

    rig->settings.mads = old->settings.mads = MADS_NONE;
    for (int dump = 0; dump < 2; dump++)
        assert_int_equal(queries_of_an_export(rig), queries_of_an_export(old));
    const struct qp_row *other = old->snapshot.sections[TABLE_QPS]->rows;
    SECTION_EACH (const struct qp_row, qp, rig->snapshot.sections[TABLE_QPS])
        assert_int_equal(qp->mtu, other++->mtu);
    assert_rows(rig, QPS, CONNECTED " and peer_source=qp_context and mtu_source=qp_context and peer_lid>0",
                rig_count(rig, TABLE_QPS, CONNECTED));
    assert_rows(rig, QPS, "type=UD and peer_source!=null", 0);
    assert_rows(old, SOURCES, "name=qp_peers and status=unavailable", 1);
    rig_close(rig);
    rig_close(old);
}

static void a_device_that_fails_is_not_asked_again(void **state)
{
    static const char *const cases[][2] = { { "ndr,qp-context=failing", "reason~failed" },
                                            { "ndr,qp-context=shifted", "reason~agree" },
                                            { "ndr,user=plain", "status=denied and reason~CAP_NET_ADMIN" } };
    char filter[80];

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct rig *rig = rig_open(cases[i][0]);
        rig_export(rig, TABLE(QPS));
        rig_export(rig, TABLE(QPS));
        assert_int_equal(sim_statistics(rig->sim).kernel_log_lines, i ? 0 : 2 * 8);
        assert_rows(rig, QPS, "peer_source=qp_context or peer_lid!=null", 0);
        assert_rows(rig, SOURCES, FORMAT(filter, "name=qp_peers and %s", cases[i][1]), 1);
        /* The peers of cm_ids need no privilege. */
        assert_rows(rig, QPS, "comm=nvme_rdma and peer_source=cm_id and peer_host~gpu-", 17);
        rig_close(rig);
    }
}

/* The first QP of each group is connected to the next host, on the same rail. */
#define FIRST_QP "device=mlx5_2 and qpn=2560"

static void the_sa_is_asked_about_each_lid_once_and_only_if_permitted(void **state)
{
    struct rig *rig = rig_open("ndr");

    rig_export(rig, WITH_PORTS);
    assert_text(rig, QPS, FIRST_QP, "peer_host", "gpu-018");
    assert_text(rig, QPS, FIRST_QP, "peer_device", "mlx5_2");
    uint64_t asked = sim_statistics(rig->sim).sa_mads;
    rig_export(rig, TABLE(QPS));
    assert_int_equal(sim_statistics(rig->sim).sa_mads, asked);
    rig_close(rig);

    rig = rig_open("ndr");
    rig->settings.mads = MADS_NONE;
    rig_export(rig, WITH_PORTS);
    assert_int_equal(sim_statistics(rig->sim).sa_mads, 0);
    assert_rows(rig, QPS, FIRST_QP " and peer_lid>0 and peer_host=null", 1);
    rig_close(rig);
}

/* With two subnets, each LID is in use twice. */
static void the_fabrics_tables_name_a_lid_within_its_subnet(void **state)
{
    struct rig *rig = rig_open("ndr,subnets=2,hosts=32");

    rig_export(rig, TABLE(PORTS) | TABLE(FABRIC_PORTS));
    rig->demand.every_mtu = true;
    rig_step(rig, WITH_PORTS | TABLE(FABRIC_PORTS), 1);
    assert_text(rig, QPS, FIRST_QP, "peer_host", "gpu-018");
    SECTION_EACH (const struct qp_row, qp, rig->snapshot.sections[TABLE_QPS])
        assert_ptr_equal(name_by_id(qp->peer_device), qp->peer_source ? qp->device : NULL);
    rig_close(rig);
}

static void an_ip_address_is_named_by_the_hosts_file(void **state)
{
    struct rig *rig = rig_open("roce");

    rig_write(rig, "/etc/hosts",
              "# 10.40.0.200 old\r\n::1\n\n 10.40.0.200\tstore-1 alias#note\r\n10.40.0.200 later\n"
              "::ffff:10.40.0.201 store-2\r\n10.40.0.202");
    rig_export(rig, WITH_PORTS);
    assert_text(rig, QPS, "peer_address=10.40.0.200", "peer_host", "store-1");
    assert_text(rig, QPS, "peer_address=10.40.0.201", "peer_host", "store-2");
    assert_absent(rig, QPS, "peer_address=10.40.0.202", "peer_host");
    rig_close(rig);
}

static void hfi1_tells_the_peers_lid(void **state)
{
    struct rig *rig = rig_open("opa");

    rig_export(rig, WITH_PORTS);
    assert_rows(rig, QPS, CONNECTED " and peer_source=debugfs and peer_lid>0", rig_count(rig, TABLE_QPS, CONNECTED));
    assert_number(rig, QPS, "qpn=2560", "peer_lid", value_number(rig_value(rig, TABLE_PORTS, "", "lid")) + 1);
    rig_close(rig);
}

static void a_makers_description_names_no_host(void **state)
{
    static const char *const cases[][3] = { { "gpu-7 mlx5_0", "gpu-7", "mlx5_0" },
                                            { "n12 HCA-1", "n12", NULL },
                                            { "n12", "n12", NULL },
                                            { "localhost HCA-1", NULL, NULL },
                                            { "MT4129 ConnectX7 Mellanox Technologies", NULL, NULL } };

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct qp_row qp = { 0 };
        peer_name_from_description(&qp, cases[i][0]);
        assert_ptr_equal(name_by_id(qp.peer_host), name_of(cases[i][1]));
        assert_ptr_equal(name_by_id(qp.peer_device), name_of(cases[i][2]));
    }
}

static void a_cm_id_counts_only_if_it_is_connected_and_the_owners(void **state)
{
    enum { CONNECT = 5, DISCONNECT };
    static const struct {
        const char *device;
        uint32_t pid, state;
    } cases[] = { { "a", 7, CONNECT }, { "b", 7, CONNECT }, { "a", 8, CONNECT }, { "a", 7, DISCONNECT } };

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct section *qps = section_create(TABLE_QPS, 1), *cm_ids = section_create(TABLE_CM_IDS, 1);
        struct qp_row *qp = section_add(qps);
        *qp = connected_qp(20, 30);
        qp->device = name_of("a");
        qp->pid = 7;
        *(struct object_row *)section_add(cm_ids) = (struct object_row){ .device = name_of(cases[i].device),
                                                                         .owner = OWNER_PROCESS,
                                                                         .pid = cases[i].pid,
                                                                         .state = cases[i].state,
                                                                         .qpn = 20,
                                                                         .remote_address = { "[2001:db8::5]:4420" } };
        peers_from_cm_ids(qps, cm_ids);
        assert_int_equal(qp->peer_source, i ? 0 : PEER_CM_ID);
        assert_ptr_equal(name_by_id(qp->peer_address), name_of(i ? NULL : "2001:db8::5"));
        section_release(qps);
        section_release(cm_ids);
    }
}

struct end {
    const char *device;
    uint32_t pid, qpn, remote_qpn, sq_psn, rq_psn;
    uint16_t peer_lid;
    uint32_t expected_pid;
};

static void assert_pairs(const struct end *ends, size_t count)
{
    struct section *qps = section_create(TABLE_QPS, count);

    for (const struct end *end = ends; end < ends + count; end++) {
        struct qp_row *qp = section_add(qps);
        *qp = connected_qp(end->qpn, end->remote_qpn);
        qp->device = name_of(end->device);
        qp->sq_psn = end->sq_psn;
        qp->rq_psn = end->rq_psn;
        qp->peer_lid = end->peer_lid;
        qp->peer_source = end->peer_lid ? PEER_QP_CONTEXT : 0;
        ROW_SET(qp, pid, end->pid);
    }
    peers_within_host(qps, "here", NULL);
    for (size_t i = 0; i < count; i++) {
        const struct qp_row *qp = section_row(qps, i);
        assert_int_equal(qp->peer_pid, ends[i].expected_pid);
        assert_int_equal(qp->peer_source == PEER_UNIQUE_PAIR, ends[i].expected_pid != 0);
        assert_ptr_equal(name_by_id(qp->peer_host), name_of(ends[i].expected_pid ? "here" : NULL));
    }
    section_release(qps);
}

#define ASSERT_PAIRS(...) \
    assert_pairs((const struct end[]){ __VA_ARGS__ }, sizeof((const struct end[]){ __VA_ARGS__ }) / sizeof(struct end))
#define END(on, by, number, remote, sent, received) \
    .device = (on), .pid = (by), .qpn = (number), .remote_qpn = (remote), .sq_psn = (sent), .rq_psn = (received)

static void only_a_pair_that_is_unique_and_in_step_is_taken(void **state)
{
    /* Both devices gave out 77 and 78, and the PSNs tell the pairs apart. */
    ASSERT_PAIRS({ END("a", 1, 77, 78, 100102, 900000), .expected_pid = 4 },
                 { END("a", 2, 78, 77, 3000000, 5000000), .expected_pid = 3 },
                 { END("b", 3, 77, 78, 5000000, 3000000), .expected_pid = 2 },
                 { END("b", 4, 78, 77, 900000, 100000), .expected_pid = 1 });
    /* A tie. */
    ASSERT_PAIRS({ END("a", 1, 77, 78, 100000, 900000) }, { END("b", 2, 78, 77, 900000, 100000) },
                 { END("c", 3, 78, 77, 900000, 100000) });
    /* Twins of QPs on other hosts: out of step, not yet started, in one rank of a ring, and with a known address. */
    ASSERT_PAIRS({ END("a", 1, 77, 78, 100000, 900000) }, { END("b", 2, 78, 77, 700000, 100000) });
    ASSERT_PAIRS({ END("a", 1, 77, 78, 0, 0) }, { END("b", 2, 78, 77, 0, 0) });
    ASSERT_PAIRS({ END("a", 1, 77, 78, 900000, 100000) }, { END("a", 1, 78, 77, 100000, 900000) });
    ASSERT_PAIRS({ END("a", 1, 77, 77, 900000, 900000) });
    ASSERT_PAIRS({ END("a", 1, 77, 78, 100000, 900000), .peer_lid = 9 }, { END("b", 2, 78, 77, 900000, 100000) });
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_raw_context_is_believed_only_if_all_of_it_fits),
        cmocka_unit_test(the_context_gives_peer_and_mtu_for_no_more_than_debugfs_costs),
        cmocka_unit_test(a_device_that_fails_is_not_asked_again),
        cmocka_unit_test(the_sa_is_asked_about_each_lid_once_and_only_if_permitted),
        cmocka_unit_test(the_fabrics_tables_name_a_lid_within_its_subnet),
        cmocka_unit_test(an_ip_address_is_named_by_the_hosts_file),
        cmocka_unit_test(hfi1_tells_the_peers_lid),
        cmocka_unit_test(a_makers_description_names_no_host),
        cmocka_unit_test(a_cm_id_counts_only_if_it_is_connected_and_the_owners),
        cmocka_unit_test(only_a_pair_that_is_unique_and_in_step_is_taken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
