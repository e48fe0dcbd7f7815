/* A kernel that fails, runs short or changes in mid-read, and a clock that is set. */
#include "analysis/analysis_rig.h"
#include "analysis/check/verdict.h"
#include "backend/netlink/rdma_nldev.h"
#include "base/text.h"

#include <errno.h>
#include <libmnl/libmnl.h>
#include <string.h>

#define FROZEN "ndr,hosts=2,qps=160,calm=1,freeze=10"
#define WANTED (HOST_TABLES | TABLE(QPS))

/* I/O calls fail from number `from` up to, but not including, `until`. The rig runs one source at a time. */
static struct {
    atomic_uint calls;
    unsigned from, until;
    int file_error, netlink_error;
    const char *only_under;
    enum { ENDS, REPEATS, STAYS_EMPTY } dump;
    bool hides_values;
    int64_t wall_shift_ns;
} kernel;

static bool fails(int error)
{
    unsigned call = kernel.calls++;
    return error && call >= kernel.from && call < kernel.until;
}

static bool file_fails(const char *path)
{
    return (!kernel.only_under || strstr(path, kernel.only_under)) && fails(kernel.file_error);
}

static struct io usual;

static ssize_t file_read(struct io *io, const char *path, uint64_t offset, char *buffer, size_t size)
{
    return file_fails(path) ? -kernel.file_error : usual.file_read(io, path, offset, buffer, size);
}

static int file_list(struct io *io, const char *path, io_entry_fn *each, void *context)
{
    return file_fails(path) ? -kernel.file_error : usual.file_list(io, path, each, context);
}

static int netlink_open(struct io *io, int protocol, void **channel)
{
    return kernel.file_error == EMFILE && fails(EMFILE) ? -EMFILE : usual.netlink_open(io, protocol, channel);
}

static void hide_values(uint8_t *bytes, size_t length)
{
    const struct nlattr value = { MNL_ATTR_HDRLEN + sizeof(uint64_t), NLDEV(STAT_HWCOUNTER_ENTRY_VALUE) };

    for (uint8_t *at = bytes; (at = memmem(at, length - (size_t)(at - bytes), &value, sizeof(value)));)
        ((struct nlattr *)at)->nla_type = NLDEV(PAD);
}

static ssize_t netlink_receive(struct io *io, void *channel, void *buffer, size_t size)
{
    struct nlmsghdr *message = buffer;
    bool is_qps = message->nlmsg_type == RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_RES_QP_GET);

    if (!kernel.only_under && fails(kernel.netlink_error))
        return -kernel.netlink_error;
    /* The buffer still holds the batch before. */
    if (kernel.dump && is_qps && message->nlmsg_flags & NLM_F_MULTI) {
        message->nlmsg_len = kernel.dump == STAYS_EMPTY ? MNL_NLMSG_HDRLEN : message->nlmsg_len;
        return message->nlmsg_len;
    }
    ssize_t length = usual.netlink_receive(io, channel, buffer, size);
    if (kernel.hides_values && length > 0)
        hide_values(buffer, (size_t)length);
    return length;
}

static uint64_t wall_ns(struct io *io)
{
    return usual.wall_ns(io) + (uint64_t)kernel.wall_shift_ns;
}

static struct analysis_rig shaky(const char *spec, table_set wanted)
{
    struct analysis_rig fixture = analysis_rig_open(spec, wanted);
    struct io *io = &fixture.rig->io;

    memset(&kernel, 0, sizeof(kernel));
    usual = *io;
    io->file_read = file_read;
    io->file_list = file_list;
    io->netlink_open = netlink_open;
    io->netlink_receive = netlink_receive;
    io->wall_ns = wall_ns;
    *LIST_PUSH(fixture.rig->settings.include) = "*[01]";
    return fixture;
}

static void fail_calls(unsigned after, unsigned count)
{
    kernel.from = kernel.calls + after;
    kernel.until = kernel.from + count;
}

static void watch(const struct analysis_rig *fixture, unsigned seconds)
{
    while (seconds--) {
        analysis_rig_steps(fixture, 1);
        assert_rows(fixture->rig, PORTS, "tx_bps>0 or rx_bps>0 or xmit_wait_per_s>0 or tx_bytes=0", 0);
        assert_rows(fixture->rig, QPS, "packets_per_s>0", 0);
    }
}

/* Every value except those that depend on the time. */
static uint64_t digest(const struct rig *rig, enum table_id id)
{
    const struct section *rows = rig->snapshot.sections[id];
    uint64_t sum = 0;

    for (size_t i = 0; i < section_count(rows); i++) {
        for (size_t at = 0; at < tables[id]->field_count; at++) {
            /* Packet totals rightly start again for a process that could not be told from another. */
            if (strcmp(tables[id]->fields[at].key, "counted_since") == 0)
                continue;
            struct value value = field_value(&tables[id]->fields[at], section_row(rows, i), &rig->snapshot.at);
            sum = hash_mix(sum + value.type + (value.type == VALUE_TEXT ? text_hash(value.text) : value.whole));
        }
    }
    return sum;
}

static void a_lack_of_descriptors_at_any_point_leaves_no_trace(void **state)
{
    static const enum table_id compared[] = { TABLE_DEVICES, TABLE_PORTS, TABLE_RESOURCES, TABLE_PROCESSES };
    struct analysis_rig twin = shaky(FROZEN, WANTED);

    watch(&twin, 1);
    unsigned calls = kernel.calls;
    watch(&twin, 7);
    for (unsigned after = 0; after < calls; after += 7) {
        struct analysis_rig fixture = shaky(FROZEN, WANTED);
        kernel.file_error = EMFILE;
        fail_calls(after, 7);
        watch(&fixture, 8);
        for (size_t i = 0; i < ARRAY_LEN(compared); i++)
            if (digest(fixture.rig, compared[i]) != digest(twin.rig, compared[i]))
                fail_msg("%s differ after failures from call %u", tables[compared[i]]->name, after);
        assert_alarms(fixture.rig, 0);
        analysis_rig_close(&fixture);
    }
    analysis_rig_close(&twin);
}

static void failing_netlink_keeps_the_devices_and_marks_their_objects_stale(void **state)
{
    static const int errors[] = { ENOBUFS, EIO, EAGAIN };

    for (size_t i = 0; i < ARRAY_LEN(errors); i++) {
        struct analysis_rig fixture = shaky(FROZEN, WANTED);
        watch(&fixture, 3);
        size_t qps = rig_count(fixture.rig, TABLE_QPS, "");
        kernel.netlink_error = errors[i];
        fail_calls(0, 1000000);
        watch(&fixture, 3);
        assert_rows(fixture.rig, PORTS, "state=ACTIVE and tx_bps=0", 2);
        assert_rows(fixture.rig, QPS, "stale=yes", qps);
        assert_rows(fixture.rig, SOURCES, "name=objects and status=unavailable and reason~cannot", 1);
        /* Then one failure a second, at a later call each time. */
        for (unsigned after = 0; after < 80; after++) {
            fail_calls(after, 1);
            watch(&fixture, 1);
            assert_rows(fixture.rig, QPS, "", qps);
        }
        kernel.netlink_error = 0;
        watch(&fixture, 1);
        assert_rows(fixture.rig, QPS, "stale=no", qps);
        assert_rows(fixture.rig, EVENTS, "", 0);
        analysis_rig_close(&fixture);
    }
}

static void an_endless_dump_is_soon_given_up(void **state)
{
    for (unsigned dump = REPEATS; dump <= STAYS_EMPTY; dump++) {
        struct analysis_rig fixture = shaky(FROZEN, TABLE(QPS));
        watch(&fixture, 1);
        size_t qps = rig_count(fixture.rig, TABLE_QPS, "");
        kernel.dump = dump;
        kernel.calls = 0;
        watch(&fixture, 1);
        assert_in_range(kernel.calls, 20, 200);
        assert_rows(fixture.rig, QPS, "stale=yes", qps);
        kernel.dump = ENDS;
        watch(&fixture, 1);
        assert_rows(fixture.rig, QPS, "stale=no", qps);
        analysis_rig_close(&fixture);
    }
}

static void a_counter_without_a_value_is_not_zero(void **state)
{
    struct analysis_rig fixture = shaky("ndr,hosts=2,freeze=10", TABLE(COUNTER_SETS));

    *LIST_PUSH(fixture.rig->settings.include) = "mlx5_2";
    watch(&fixture, 1);
    assert_true(rig_count(fixture.rig, TABLE_COUNTER_SETS, "value>0") > 0);
    kernel.hides_values = true;
    watch(&fixture, 1);
    assert_rows(fixture.rig, COUNTER_SETS, "value>=0", 0);
    kernel.hides_values = false;
    watch(&fixture, 1);
    assert_rows(fixture.rig, COUNTER_SETS, "per_s>0", 0);
    analysis_rig_close(&fixture);
}

static void a_port_state_without_a_name_is_unknown(void **state)
{
    struct rig *rig = rig_open(NULL);

    rig_add_port(rig, "mlx5_0", "InfiniBand", "100 Gb/sec (4X EDR)");
    rig_write(rig, "mlx5_0/ports/1/state", "255: invalid\n");
    rig_export(rig, TABLE(PORTS));
    struct verdict verdict = verdict_compute(&(struct verdict_options){ .expected.active_ports = 1 }, &rig->snapshot);
    assert_int_equal(verdict.health, HEALTH_UNKNOWN);
    assert_string_equal(verdict.summary, "cannot read the state of mlx5_0/1");
    rig_close(rig);
}

static void a_device_that_vanishes_in_mid_read_costs_only_its_own_row(void **state)
{
    for (unsigned after = 0; after < 120; after += 5) {
        struct analysis_rig fixture = shaky(FROZEN, WANTED);
        kernel.only_under = "mlx5_1";
        kernel.file_error = ENODEV;
        fail_calls(after, 1000000);
        watch(&fixture, 4);
        assert_rows(fixture.rig, PORTS, "device=mlx5_0 and state=ACTIVE and tx_bps=0", 1);
        analysis_rig_close(&fixture);
    }
}

static void a_process_that_ends_in_mid_read_has_blanks_not_zeros(void **state)
{
    for (unsigned after = 0; after < 7; after++) {
        struct analysis_rig fixture = shaky(FROZEN, TABLE(QPS) | TABLE(PROCESSES));
        kernel.only_under = "/proc/";
        kernel.file_error = ESRCH;
        fail_calls(after, 1000000);
        watch(&fixture, 1);
        assert_true(rig_count(fixture.rig, TABLE_PROCESSES, "pid>0 and qps>0 and comm=null and user=null") > 0);
        assert_rows(fixture.rig, PROCESSES, "pid=0 or memlock_limit_bytes=0 or started_ticks=0", 0);
        analysis_rig_close(&fixture);
    }
}

static void a_reused_pid_does_not_inherit_old_rows(void **state)
{
    struct analysis_rig fixture = shaky(FROZEN, TABLE(QPS) | TABLE(PROCESSES));

    watch(&fixture, 2);
    size_t held = rig_count(fixture.rig, TABLE_QPS, "pid=41200");
    assert_true(held > 0);
    kernel.netlink_error = EIO;
    fail_calls(0, 1000000);
    rig_write(fixture.rig, "/proc/41200/comm", "newcomer\n");
    rig_write(fixture.rig, "/proc/41200/stat",
              "41200 (newcomer) S 1 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 999999999 0\n");
    for (int second = 0; second < 3; second++) {
        watch(&fixture, 1);
        assert_rows(fixture.rig, QPS, "comm=newcomer or pid=41200", 0);
        assert_true(rig_count(fixture.rig, TABLE_QPS, "owner=hidden and stale=yes") >= held);
        assert_rows(fixture.rig, PROCESSES, "comm=newcomer", 0);
    }
    kernel.netlink_error = 0;
    watch(&fixture, 1);
    assert_rows(fixture.rig, QPS, "comm=newcomer", held);
    analysis_rig_close(&fixture);
}

static void setting_the_clock_changes_no_rate_and_no_finding(void **state)
{
    for (int64_t days = -1; days <= 1; days += 2) {
        struct analysis_rig fixture = shaky("ndr,hosts=2,qps=160,calm=1", TABLE(PORTS));
        analysis_rig_steps(&fixture, 3);
        assert_int_equal(sim_raise_error(fixture.rig->sim, "gpu-017 mlx5_0", 1, SIM_LINK_DOWNED, 5), 0);
        analysis_rig_steps(&fixture, 12);
        assert_rows(fixture.rig, FINDINGS, "kind=link_flapping", 1);
        kernel.wall_shift_ns = days * 86400 * (int64_t)SECOND;
        for (int second = 0; second < 90; second++) {
            analysis_rig_steps(&fixture, 1);
            assert_rows(fixture.rig, PORTS, "stale=no and tx_bps>0 and tx_bps<=400G", 2);
            assert_rows(fixture.rig, FINDINGS, "kind=link_flapping", 1);
        }
        sim_advance(fixture.rig->sim, 4000 * SECOND);
        analysis_rig_steps(&fixture, 90);
        assert_rows(fixture.rig, FINDINGS, "kind=link_flapping", 0);
        analysis_rig_close(&fixture);
    }
}

static int refuse_mrs_of_the_first_device(struct io *io, void *channel, const void *messages, size_t length)
{
    const struct nlmsghdr *message = messages;
    struct attributes request;

    attributes_of_message(&request, message, 0);
    if (message->nlmsg_type == RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_RES_MR_GET) &&
        attribute_or_zero(&request, NLDEV(DEV_INDEX)) == 1)
        return -EIO;
    return usual.netlink_send(io, channel, messages, length);
}

static void what_one_device_cannot_list_is_not_counted_as_zero(void **state)
{
    struct analysis_rig fixture = shaky(FROZEN, TABLE(PROCESSES) | TABLE(JOBS));

    fixture.rig->io.netlink_send = refuse_mrs_of_the_first_device;
    watch(&fixture, 1);
    assert_true(rig_count(fixture.rig, TABLE_PROCESSES, "device=mlx5_0 and qps>0") > 0);
    assert_rows(fixture.rig, PROCESSES, "device=mlx5_0 and mrs!=null", 0);
    assert_rows(fixture.rig, PROCESSES, "device=mlx5_0 and mr_bytes!=null", 0);
    assert_rows(fixture.rig, PROCESSES, "device=mlx5_1 and mrs=null", 0);
    assert_rows(fixture.rig, JOBS, "job=slurm:48213 and qps>0 and mrs=null and mr_bytes=null", 1);
    analysis_rig_close(&fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lack_of_descriptors_at_any_point_leaves_no_trace),
        cmocka_unit_test(failing_netlink_keeps_the_devices_and_marks_their_objects_stale),
        cmocka_unit_test(an_endless_dump_is_soon_given_up),
        cmocka_unit_test(a_counter_without_a_value_is_not_zero),
        cmocka_unit_test(a_port_state_without_a_name_is_unknown),
        cmocka_unit_test(a_device_that_vanishes_in_mid_read_costs_only_its_own_row),
        cmocka_unit_test(a_process_that_ends_in_mid_read_has_blanks_not_zeros),
        cmocka_unit_test(a_reused_pid_does_not_inherit_old_rows),
        cmocka_unit_test(setting_the_clock_changes_no_rate_and_no_finding),
        cmocka_unit_test(what_one_device_cannot_list_is_not_counted_as_zero),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
