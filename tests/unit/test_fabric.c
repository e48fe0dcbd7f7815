/* Discovery and sweeps, on what the lab cannot simulate. */
#include "base/text.h"
#include "model/fabric_rows.h"
#include "rig.h"

#include <errno.h>
#include <string.h>

#define FABRIC (TABLE(FABRIC_NODES) | TABLE(FABRIC_PORTS))

static struct rig *swept(const char *spec)
{
    struct rig *rig = rig_open(spec);

    rig_export(rig, FABRIC);
    sim_advance(rig->sim, SECOND);
    rig_export(rig, FABRIC);
    return rig;
}

static void run_for(struct rig *rig, table_set wanted, int seconds)
{
    while (seconds--)
        rig_step(rig, wanted, 1);
}

static void wait_becomes_a_share_of_time(void **state)
{
    struct link link = { .counters[XMIT_WAIT] = { .known = true } };

    link_set_speed(&link, 4, SPEED_NDR);
    counter_advance(&link.counters[XMIT_WAIT], 1562500000, 64, SECOND);
    link_derive_stall(&link, wait_tick_of_device(0xd2f2));
    assert_float_equal(link.stall_ratio, 0.25, 1e-6);
    assert_int_equal(link.stall_basis, STALL_TICK);
    link_derive_stall(&link, (struct wait_tick){ 2, true, true });
    assert_int_equal(link.stall_basis, STALL_ESTIMATE);
    link_derive_stall(&link, (struct wait_tick){ 32, true, true });
    assert_int_equal(link.stall_basis, STALL_IMPLAUSIBLE);
    assert_float_equal(link.stall_ratio, 4, 1e-6);
    link_derive_stall(&link, wait_tick_of_device(0x1003));
    assert_int_equal(link.stall_basis, 0);
}

static void a_sweep_costs_one_mad_a_port_where_the_node_allows(void **state)
{
    for (unsigned narrow = 0; narrow < 2; narrow++) {
        struct rig *rig = swept(narrow ? "ndr,counters=narrow" : "ndr");
        struct sim_statistics before = sim_statistics(rig->sim);
        rig_step(rig, FABRIC, 1);
        assert_rows(rig, FABRIC_PORTS, "stale=no and tx_bps>=0 and speed=NDR and width=4", 4096);
        assert_int_equal(sim_statistics(rig->sim).performance_mads - before.performance_mads, 4096 << narrow);
        assert_in_range(sim_statistics(rig->sim).smp_mads - before.smp_mads, 1, 30);
        assert_int_equal(rig_count(rig, TABLE_FABRIC_PORTS, "xmit_wait=4294967295") > 0, narrow);
        rig_close(rig);
    }
}

static void busy_and_redirecting_agents_are_read_all_the_same(void **state)
{
    for (int redirect = 0; redirect < 2; redirect++) {
        struct rig *rig = swept(redirect ? "ndr,hosts=32,pma=redirect" : "ndr,hosts=32,pma=busy");
        assert_true(rig_count(rig, TABLE_FABRIC_PORTS, "") > 500);
        assert_rows(rig, FABRIC_PORTS, "stale=yes or tx_bps=null", 0);
        rig_close(rig);
    }
}

static void the_sa_gives_the_same_fabric_without_smps(void **state)
{
    struct rig *open = swept("ndr,hosts=32"), *barred = swept("ndr,hosts=32,smp=barred");

    assert_rows(barred, FABRIC_PORTS, "stale=no", rig_count(open, TABLE_FABRIC_PORTS, ""));
    SECTION_EACH (const struct fabric_port_row, port, open->snapshot.sections[TABLE_FABRIC_PORTS]) {
        const struct fabric_port_row *same =
            fabric_port_find(barred->snapshot.sections[TABLE_FABRIC_PORTS], port->guid, port->port);
        assert_true(same && same->peer_guid == port->peer_guid && same->peer_port == port->peer_port &&
                    same->node == port->node && same->link.rate_bps == port->link.rate_bps);
    }
    uint64_t smps = sim_statistics(barred->sim).smp_mads;
    run_for(barred, FABRIC, 70);
    assert_int_equal(sim_statistics(barred->sim).smp_mads, smps);
    assert_rows(barred, SOURCES, "name=fabric and reason~barred", 1);
    rig_close(open);
    rig_close(barred);
}

static void rows_come_in_one_order_however_nodes_were_found(void **state)
{
    struct rig *walked = swept("ndr,hosts=32"), *listed = swept("ndr,hosts=32,smp=barred");

    for (const enum table_id *id = (const enum table_id[]){ TABLE_FABRIC_NODES, TABLE_FABRIC_PORTS, TABLE_COUNT };
         *id != TABLE_COUNT; id++) {
        const struct section *one = walked->snapshot.sections[*id], *other = listed->snapshot.sections[*id];
        assert_int_equal(one->count, other->count);
        for (size_t i = 0; i < one->count; i++)
            assert_int_equal(table_identity(tables[*id], section_row(one, i)),
                             table_identity(tables[*id], section_row(other, i)));
    }
    rig_close(walked);
    rig_close(listed);
}

static void a_switch_that_was_silent_at_first_is_walked_later(void **state)
{
    struct rig *rig = rig_open("ndr,hosts=32,sms=0");

    rig->settings.fabric_device = "mlx5_0";
    assert_int_equal(sim_silence_node(rig->sim, "leaf-01", true), 0);
    rig_poll(rig, FABRIC);
    assert_rows(rig, FABRIC_NODES, "", 0);
    sim_silence_node(rig->sim, "leaf-01", false);
    run_for(rig, FABRIC, 12);
    assert_rows(rig, FABRIC_NODES, "type=ca", 8 * 32);
    rig_close(rig);
}

static void a_multi_plane_card_is_one_adapter_with_or_without_its_smi(void **state)
{
    for (int absent = 0; absent < 2; absent++) {
        struct rig *rig = swept(absent ? "xdr,smi=absent" : "xdr");
        sim_advance(rig->sim, SECOND);
        rig_export(rig, TABLE(DEVICES) | TABLE(PORTS) | TABLE(SWITCH_PORTS) | FABRIC);
        assert_rows(rig, DEVICES, "", 1);
        assert_rows(rig, DEVICES, "name=mlx5_0 and smi_device=smi1", !absent);
        assert_rows(rig, PORTS, "peer_node~leaf and speed=XDR", 1);
        assert_rows(rig, SOURCES, "name=fabric and reason~'cannot send SMPs'", absent);
        assert_rows(rig, SOURCES, "name=fabric and reason~'plane 1 of 4'", !absent);
        assert_rows(rig, FABRIC_PORTS, "planes=4 and tx_ratio=null and tx_bps>=0", absent ? 0 : 288);
        assert_rows(rig, FABRIC_NODES, "type=ca", 288);
        assert_rows(rig, FABRIC_PORTS, "speed=XDR and enabled_speed!=XDR", 0);
        assert_true(rig_count(rig, TABLE_FABRIC_PORTS, "width=2 and speed=XDR and rate_bps=400G") > 0);
        assert_true(rig_count(rig, TABLE_SWITCH_PORTS, "port>128 and node_ports=145 and stale=no") > 0);
        rig_close(rig);
    }
}

static void odd_switches_and_names_are_kept_apart(void **state)
{
    struct rig *rig = swept("ndr,odd=1");
    const struct field *label = table_field(&fabric_nodes_table, "label");
    struct map labels = { 0 };

    assert_rows(rig, FABRIC_PORTS, "node=odd-switch and peer_node=odd-switch and node_ports=65", 2);
    assert_rows(rig, FABRIC_PORTS, "speed=SDR or state=DOWN", 0);
    assert_rows(rig, FABRIC_NODES, "name_shared=yes", 40);
    assert_rows(rig, FABRIC_NODES, "name~\\x1b and name~\\xff", 1);
    SECTION_EACH (const struct node_row, node, rig->snapshot.sections[TABLE_FABRIC_NODES])
        map_put(&labels, text_hash(field_value(label, node, &rig->snapshot.at).text), 0);
    assert_int_equal(labels.count, rig_count(rig, TABLE_FABRIC_NODES, ""));
    map_clear(&labels);
    rig_close(rig);
}

static void is3_registers_are_read_on_is3_alone(void **state)
{
    struct rig *rig = swept("is3");
    uint64_t before = sim_statistics(rig->sim).vendor_mads;

    rig_step(rig, FABRIC, 1);
    assert_int_equal(sim_statistics(rig->sim).vendor_mads - before,
                     2 * rig_count(rig, TABLE_FABRIC_NODES, "device_id=47396"));
    assert_rows(rig, FABRIC_PORTS, "wait_slot>0 and xmit_wait=null", 0);
    assert_rows(rig, FABRIC_PORTS, "wait_slot>0 and stall_ratio!=null", 0);
    assert_number(rig, FABRIC_PORTS, "node=leaf-01 and port=5", "wait_slot", 1);
    for (const char *const *speed =
             (const char *const[]){ "speed=SDR", "speed=DDR", "speed=QDR", "speed=FDR10", "speed=FDR", NULL };
         *speed; speed++)
        assert_true(rig_count(rig, TABLE_FABRIC_PORTS, *speed) > 0);
    rig_close(rig);
}

static void dead_nodes_go_stale_are_backed_off_and_return(void **state)
{
    struct rig *rig = swept("huge,hosts=900");
    char name[32];

    for (int host = 100; host < 110; host++)
        assert_int_equal(sim_silence_node(rig->sim, FORMAT(name, "gpu-%03d mlx5_0", host), true), 0);
    run_for(rig, FABRIC, 40);
    uint64_t before = sim_statistics(rig->sim).performance_mads;
    run_for(rig, FABRIC, 10);
    size_t live = rig_count(rig, TABLE_FABRIC_PORTS, "tx_bps>=0");
    assert_rows(rig, FABRIC_PORTS, "stale=yes and tx_bytes>0 and tx_bps=null", 10);
    assert_rows(rig, FABRIC_PORTS, "", live + 10);
    assert_rows(rig, FABRIC_NODES, "contact=silent", 10);
    assert_in_range(sim_statistics(rig->sim).performance_mads - before, 10 * live, 10 * live + 10);

    for (int host = 100; host < 110; host++)
        sim_silence_node(rig->sim, FORMAT(name, "gpu-%03d mlx5_0", host), false);
    run_for(rig, FABRIC, 33);
    assert_rows(rig, FABRIC_PORTS, "stale=yes", 0);
    rig_close(rig);
}

static void a_large_fabric_follows_a_cut_within_seconds(void **state)
{
    struct rig *rig = swept("huge,hosts=2000");

    assert_int_equal(sim_cut_cable(rig->sim, "leaf-77", 30), 0);
    assert_int_equal(sim_cut_cable(rig->sim, "leaf-78", 3), 0);
    run_for(rig, FABRIC, 3);
    assert_rows(rig, FABRIC_PORTS, "state=DOWN and speed=null", 4);
    assert_rows(rig, FABRIC_NODES, "contact=cut-off", 1);
    sim_restore_cable(rig->sim, "leaf-77", 30);
    sim_restore_cable(rig->sim, "leaf-78", 3);
    sim_narrow_link(rig->sim, "leaf-77", 30, 1);
    run_for(rig, FABRIC, 4);
    assert_rows(rig, FABRIC_PORTS, "state!=ACTIVE or stale=yes", 0);
    assert_rows(rig, FABRIC_PORTS, "width=1 and enabled_width=4", 2);
    rig_close(rig);
}

static void the_subnet_is_read_through_another_port_when_ours_goes_down(void **state)
{
    struct rig *rig = swept("ndr,hosts=32");

    assert_int_equal(sim_cut_cable(rig->sim, "gpu-017 mlx5_0", 1), 0);
    run_for(rig, FABRIC, 4);
    assert_rows(rig, FABRIC_NODES, "local=yes and name='gpu-017 mlx5_1' and subnet=mlx5_0/1", 1);
    assert_rows(rig, FABRIC_PORTS, "stale=yes", 0);
    rig_close(rig);
}

static void details_are_read_only_for_what_is_in_focus(void **state)
{
    struct rig *rig = swept("ndr");

    assert_int_equal(sim_statistics(rig->sim).vendor_mads, 0);
    rig->demand.focus.node_guid = rig_value(rig, TABLE_FABRIC_NODES, "name=leaf-08", "guid").whole;
    rig->demand.focus.port = 8;
    run_for(rig, FABRIC, 3);
    assert_rows(rig, NODE_DETAILS, "node=leaf-08 and model=Quantum-2 and firmware~31. and psid~MT_", 1);
    assert_rows(rig, DISCARDS, "", 1);
    assert_rows(rig, DISCARDS, "port=8 and head_of_queue>0", 1);
    assert_true(rig_value(rig, TABLE_VLS, "node=leaf-08 and vl=0", "xmit_wait").saturated);
    rig_close(rig);
}

static void forwarding_tables_are_read_sooner_when_the_stall_threshold_is_lowered(void **state)
{
    for (int lowered = 0; lowered < 2; lowered++) {
        /* A calm fabric stalls for at most 0.05% of the time. */
        struct rig *rig = swept("ndr,hosts=32,radix=16,calm=1");
        rig->settings.stall_lowered_by = lowered ? 0.999 : 0;
        run_for(rig, FABRIC | TABLE(FORWARDING), 3);
        assert_int_equal(rig_count(rig, TABLE_FORWARDING, "") > 0, lowered);
        rig_close(rig);
    }
}

static void omni_path_vls_agree_by_mad_and_from_sysfs(void **state)
{
    struct rig *rigs[] = { rig_open("opa"), rig_open("opa,user=plain") };

    for (size_t i = 0; i < ARRAY_LEN(rigs); i++) {
        run_for(rigs[i], TABLE(PORTS) | TABLE(VLS), 9);
        assert_rows(rigs[i], VLS, "xmit_wait>=0 and xmit_discards>=0", 9);
        assert_rows(rigs[i], VLS, "vl=15", 1);
        assert_int_equal(sim_statistics(rigs[i]->sim).performance_mads > 0, !i);
    }
    for (enum table_id table = TABLE_PORTS; table <= TABLE_VLS; table += TABLE_VLS - TABLE_PORTS) {
        double by_mad = value_number(rig_value(rigs[0], table, "", "stall_ratio"));
        assert_true(by_mad > 0.01);
        assert_true(rig_is_near(rig_value(rigs[1], table, "", "stall_ratio"), by_mad, 0.05));
        assert_true(
            rig_is_near(rig_value(rigs[1], table, "", "tx_bps"), rig_value(rigs[0], table, "", "tx_bps").real, 0.01));
    }
    rig_close(rigs[0]);
    rig_close(rigs[1]);
}

static int refuse_port_status(struct io *io, void *channel, const struct mad_address *to, const uint8_t *mad,
                              size_t length, unsigned timeout_ms, unsigned retries)
{
    enum { ATTRIBUTE_AT = 17, PORT_STATUS = 0x40, VL_MASK_AT = 28 };
    struct io *inner = ((struct rig *)io)->inner;
    uint8_t copy[256];

    memcpy(copy, mad, sizeof(copy));
    if (copy[ATTRIBUTE_AT] == PORT_STATUS)
        copy[VL_MASK_AT] = 0xff;
    return inner->mad_send(inner, channel, to, copy, length, timeout_ms, retries);
}

static void omni_path_discards_agree_in_both_attributes_and_sysfs(void **state)
{
    for (int way = 0; way < 3; way++) {
        struct rig *rig = rig_open(way ? "opa" : "opa,user=plain");
        if (way == 2)
            rig->io.mad_send = refuse_port_status;
        if (way)
            rig_write(rig, "hfi1_0/ports/1/hw_counters/XmitDscdVl0,32", "%s", "")->error = -EINVAL;
        assert_int_equal(sim_raise_error(rig->sim, "gpu-017 hfi1_0", 1, SIM_XMIT_DISCARDS, 11), 0);
        rig_export(rig, TABLE(PORTS) | TABLE(VLS));
        assert_number(rig, PORTS, "", "xmit_discards", 11);
        assert_number(rig, VLS, "vl=0", "xmit_discards", 8);
        assert_number(rig, VLS, "vl=1", "xmit_discards", 2);
        assert_int_equal(sim_statistics(rig->sim).performance_mads, way);
        rig_close(rig);
    }
}

static void local_wait_uses_the_wide_counter_when_it_may(void **state)
{
    for (int plain = 0; plain < 2; plain++) {
        struct rig *rig = rig_open(plain ? "ndr,user=plain" : "ndr");
        run_for(rig, TABLE(PORTS), 6);
        struct value wait = rig_value(rig, TABLE_PORTS, "device=mlx5_1", "xmit_wait");
        assert_int_equal(wait.saturated, plain);
        assert_int_equal(wait.whole > UINT32_MAX, !plain);
        assert_rows(rig, SOURCES, "name=cables and status=denied and reason~umad", plain);
        rig_close(rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wait_becomes_a_share_of_time),
        cmocka_unit_test(a_sweep_costs_one_mad_a_port_where_the_node_allows),
        cmocka_unit_test(busy_and_redirecting_agents_are_read_all_the_same),
        cmocka_unit_test(the_sa_gives_the_same_fabric_without_smps),
        cmocka_unit_test(rows_come_in_one_order_however_nodes_were_found),
        cmocka_unit_test(a_switch_that_was_silent_at_first_is_walked_later),
        cmocka_unit_test(a_multi_plane_card_is_one_adapter_with_or_without_its_smi),
        cmocka_unit_test(odd_switches_and_names_are_kept_apart),
        cmocka_unit_test(is3_registers_are_read_on_is3_alone),
        cmocka_unit_test(dead_nodes_go_stale_are_backed_off_and_return),
        cmocka_unit_test(a_large_fabric_follows_a_cut_within_seconds),
        cmocka_unit_test(the_subnet_is_read_through_another_port_when_ours_goes_down),
        cmocka_unit_test(details_are_read_only_for_what_is_in_focus),
        cmocka_unit_test(forwarding_tables_are_read_sooner_when_the_stall_threshold_is_lowered),
        cmocka_unit_test(omni_path_vls_agree_by_mad_and_from_sysfs),
        cmocka_unit_test(omni_path_discards_agree_in_both_attributes_and_sysfs),
        cmocka_unit_test(local_wait_uses_the_wide_counter_when_it_may),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
