/* Subnet managers, against the simulator. */
#include "rig.h"

#include <errno.h>

#define SMS TABLE(SMS)

static void a_table_longer_than_one_mad_is_read_whole(void **state)
{
    struct rig *rig = rig_open("ndr,sms=32");

    rig_poll(rig, SMS);
    assert_rows(rig, SMS, "name~gpu- and contact=answering", 32);
    assert_rows(rig, SMS, "state=master", 1);
    /* Each port asks twice about itself. Eight ports on one subnet need only one table between them. */
    assert_int_equal(sim_statistics(rig->sim).sa_mads, 8 * 2 + 1);
    rig_close(rig);
}

static void two_subnets_alike_in_prefix_and_lid_are_told_apart(void **state)
{
    struct rig *rig = rig_open("ndr,hosts=32,subnets=2");

    rig_export(rig, SMS | TABLE(FABRIC_NODES));
    assert_rows(rig, SMS, "state=master and lid=1", 2);
    assert_rows(rig, SMS, "subnet=mlx5_0/1", 2);
    assert_rows(rig, SMS, "subnet=mlx5_4/1", 2);
    assert_rows(rig, FABRIC_NODES, "subnet=mlx5_4/1 and type=ca", 4 * 32);
    rig_close(rig);
}

static void a_switchs_own_sm_is_shown_beside_the_intended_one(void **state)
{
    struct rig *rig = rig_open("ndr,odd=1");

    rig_poll(rig, SMS);
    assert_rows(rig, SMS, "name=odd-switch and state=master and priority>=0", 1);
    assert_rows(rig, SMS, "name='gpu-001 mlx5_0' and state=standby and priority>=0", 1);
    rig_close(rig);
}

static void fail_over_shows_with_and_without_smps(void **state)
{
    for (int barred = 0; barred < 2; barred++) {
        struct rig *rig = rig_open(barred ? "ndr,smp=barred" : "ndr");
        rig_poll(rig, SMS);
        assert_rows(rig, SMS, "lid=1 and state=master and name='gpu-001 mlx5_0'", 1);
        assert_text(rig, SMS, "lid=2", "contact", barred ? "listed" : "answering");
        rig_step(rig, SMS, 6);
        assert_int_equal(sim_kill_sm(rig->sim, "gpu-001 mlx5_0"), 0);
        sim_advance(rig->sim, barred ? 5 * SECOND : 0);
        rig_poll(rig, SMS);
        assert_rows(rig, SMS, "lid=1 and contact=silent and state=null and last_state=master and stale=yes", 1);
        assert_rows(rig, SMS, "lid=2 and contact=silent", 0);
        for (int second = 0; second < 12; second++) {
            rig_step(rig, SMS, 1);
            assert_in_range(rig_count(rig, TABLE_SMS, "state=master"), 0, 1);
        }
        assert_rows(rig, SMS, "lid=2 and state=master and contact=answering", 1);
        assert_rows(rig, SMS, "lid=1 and contact=silent and last_answer_seconds>=12", 1);
        rig_close(rig);
    }
}

static void managers_are_kept_while_our_cable_is_replugged(void **state)
{
    struct rig *rig = rig_open("huge,hosts=32");

    rig_poll(rig, SMS);
    sim_kill_sm(rig->sim, "gpu-001 mlx5_0");
    sim_kill_sm(rig->sim, "gpu-002 mlx5_0");
    sim_cut_cable(rig->sim, "gpu-017 mlx5_0", 1);
    rig_step(rig, SMS, 5);
    assert_rows(rig, SMS, "", 0);
    sim_restore_cable(rig->sim, "gpu-017 mlx5_0", 1);
    rig_step(rig, SMS, 5);
    assert_rows(rig, SMS, "name~gpu-00 and contact=silent", 2);
    rig_close(rig);
}

static int send_errors[2]; /* by whether it is an SMP */

static int send_or_fail(struct io *io, void *channel, const struct mad_address *to, const uint8_t *mad, size_t length,
                        unsigned timeout_ms, unsigned retries)
{
    struct io *inner = ((struct rig *)io)->inner;
    return send_errors[!to->qpn] ? send_errors[!to->qpn]
                                 : inner->mad_send(inner, channel, to, mad, length, timeout_ms, retries);
}

static void a_port_that_may_not_send_reports_no_dead_manager(void **state)
{
    struct rig *rig = rig_open("ndr,hosts=32");

    rig->io.mad_send = send_or_fail;
    send_errors[true] = -EPROTONOSUPPORT;
    send_errors[false] = -EIO;
    rig_poll(rig, SMS);
    assert_null(rig->snapshot.sections[TABLE_SMS]);
    assert_rows(rig, SOURCES, "name=sms and status=unavailable and reason~'may not send'", 1);
    rig_close(rig);
}

static void the_master_is_seen_again_after_smps_stop_working(void **state)
{
    struct rig *rig = rig_open("ndr,hosts=32");

    rig_poll(rig, SMS);
    rig->io.mad_send = send_or_fail;
    send_errors[true] = -ETIMEDOUT;
    send_errors[false] = 0;
    for (int second = 0; second < 16; second++)
        rig_step(rig, SMS, 1);
    assert_rows(rig, SMS, "state=master and contact=answering", 1);
    rig_close(rig);
}

static void an_empty_list_of_managers_is_explained(void **state)
{
    static const char *const cases[][2] = { { "roce", "reason~'RoCE has no subnet manager'" },
                                            { "opa", "reason~Omni-Path" },
                                            { "ndr,user=plain", "status=denied and reason~umad" } };
    char filter[80];

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct rig *rig = rig_open(cases[i][0]);
        rig_poll(rig, SMS);
        assert_rows(rig, SOURCES, FORMAT(filter, "name=sms and %s", cases[i][1]), 1);
        /* Denied is not the same as none. */
        assert_int_equal(rig->snapshot.sections[TABLE_SMS] == NULL, i == 2);
        rig_close(rig);
    }
}

static void the_fabric_is_reached_through_the_first_infiniband_port(void **state)
{
    struct rig *rig = rig_open("ndr,hosts=32");

    rig_write(rig, "mlx5_0/ports/1/link_layer", "Ethernet\n");
    rig_export(rig, SMS | TABLE(FABRIC_NODES));
    assert_rows(rig, SMS, "subnet=mlx5_1/1", 2);
    assert_rows(rig, FABRIC_NODES, "local=yes and name='gpu-017 mlx5_1'", 1);
    rig_close(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_longer_than_one_mad_is_read_whole),
        cmocka_unit_test(two_subnets_alike_in_prefix_and_lid_are_told_apart),
        cmocka_unit_test(a_switchs_own_sm_is_shown_beside_the_intended_one),
        cmocka_unit_test(fail_over_shows_with_and_without_smps),
        cmocka_unit_test(managers_are_kept_while_our_cable_is_replugged),
        cmocka_unit_test(a_port_that_may_not_send_reports_no_dead_manager),
        cmocka_unit_test(the_master_is_seen_again_after_smps_stop_working),
        cmocka_unit_test(an_empty_list_of_managers_is_explained),
        cmocka_unit_test(the_fabric_is_reached_through_the_first_infiniband_port),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
