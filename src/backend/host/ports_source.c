/* The source of the local ports, and of their counters, VLs, priorities, GIDs and P_Keys. */
#include "backend/host/average_rates.h"
#include "backend/host/ethernet.h"
#include "backend/host/gid_pkey_tables.h"
#include "backend/host/port_mad.h"
#include "backend/host/roce_verdict.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/* Asking for a port's state costs several firmware commands, and a port that is receiving is evidently up. */
#define STATE_PERIOD (2 * SECOND)
#define BUSY_STATE_PERIOD (10 * SECOND)
#define LINK_PERIOD (60 * SECOND)
#define REPRESENTOR_PERIOD (60 * SECOND)

#define PORT_DETAILS (TABLE(COUNTERS) | TABLE(VLS) | TABLE(PRIORITIES) | TABLE(ROCE) | TABLE(GIDS) | TABLE(PKEYS))

struct port_reader {
    struct port_counters counters;
    struct port_mad mads;
    struct ethernet ethernet;
    struct roce_reader roce;
    struct gid_pkey_tables gids_pkeys;
    struct link link; /* as the kernel describes it */
    const char *described_netdev;
    uint64_t described_ns, link_downed;
    bool receiving;
    bool was_sdr, exceeds_sdr;
};

struct ports {
    struct port_reader *each;
    size_t count;
};

static void describe_link(struct port_reader *reader, const struct device_task *task, const struct port_status *port)
{
    struct device *device = task->device;
    struct ethernet *ethernet = &reader->ethernet;
    struct link *link = &reader->link;

    *link = (struct link){ .state = port->state, .mtu = device_port_mtu(device, port, task_may_open_verbs(task)) };
    if (port_is_ethernet(port))
        ethernet_describe(ethernet, device, port, &reader->counters);
    /* A port without a link still reports some rate. */
    if (port->state == PORT_DOWN)
        return;
    device_port_rate(device, port, link);
    /* The kernel gives a bond the rate of one member. */
    if (ethernet->rate_bps)
        link->rate_bps = ethernet->rate_bps;
    else if (ethernet->is_bond && !ethernet->is_active_backup)
        link->rate_bps *= ethernet->members.count;
}

/* Old kernels report any speed that they do not know as SDR. Forget the speed if traffic exceeds it. */
static void check_rate(struct port_reader *reader, struct link *link)
{
    double busiest_bps = 8 * MAX(counter_rate(&link->counters[TX_BYTES]), counter_rate(&link->counters[RX_BYTES]));
    bool is_sdr = link->speed == SPEED_SDR;

    /* The first rate after a link has fallen to SDR includes what it carried before. */
    reader->exceeds_sdr |= is_sdr && reader->was_sdr && busiest_bps > 1.5 * (double)link->rate_bps;
    reader->was_sdr = is_sdr;
    if (is_sdr && reader->exceeds_sdr && !reader->ethernet.rate_bps)
        link_set_speed(link, link->lanes, 0);
}

static void add_counter_rows(struct device_task *task, const struct port_reader *reader, uint32_t port)
{
    char name[256];

    LIST_EACH (raw, reader->counters.raw) {
        struct counter_row *row = task_row(task, TABLE_COUNTERS);
        row->device = task->device->name;
        row->name = raw->netdev && reader->ethernet.is_bond ? name_of(FORMAT(name, "%s:%s", raw->netdev, raw->name))
                                                            : raw->name;
        row->group = (uint8_t)raw->group;
        row->counter = raw->counter;
        ROW_SET(row, port, port);
    }
}

static void describe_row(struct port_row *row, const struct port_reader *reader, const struct device *device,
                         const struct port_status *port)
{
    row->device = device->name;
    row->link_layer = port->link_layer;
    row->protocol = port->protocol;
    row->role = port->role;
    row->counted = device_counts_port(device, port) ? ANSWER_YES : ANSWER_NO;
    row->lid = port->lid;
    row->sm_lid = port->sm_lid;
    row->netdev = reader->ethernet.netdev ? reader->ethernet.netdev : port->netdev;
    row->bond_members = reader->ethernet.is_bond ? (uint8_t)reader->ethernet.members.count : 0;
    row->link = reader->link;
    row->link.physical_state = port->physical_state;
    ROW_SET(row, port, port->number);
    if (port->guid)
        ROW_SET(row, guid, port->guid);
}

/* A representor only repeats the uplink's counters, and a check ignores the ports that it does not count. */
static bool needs_only_state(const struct device_task *task, const struct port_status *port)
{
    return port->role == PORT_REPRESENTOR ||
           (task->poll.demand.only_for_verdict && !device_counts_port(task->device, port));
}

/*
 * Each file in counters/ costs a firmware command, and two MADs give them all. A check also has no use for the counters
 * after BUFFER_OVERRUNS. Returns the roles whose files it can skip.
 */
static uint64_t read_mads_first(struct device_task *task, struct port_reader *reader, const struct port_status *port)
{
    uint64_t unused = (UINT64_C(1) << LINK_COUNTER_COUNT) - (UINT64_C(2) << BUFFER_OVERRUNS);

    port_mad_read(&reader->mads, task, port, false);
    /* check_rate needs the kernel's counters. */
    return unused | (reader->link.speed == SPEED_SDR ? 0 : port_mad_fresh_counters(&reader->mads, task, port->number));
}

static void read_port(struct device_task *task, struct port_reader *reader, size_t position)
{
    const struct source_poll *poll = &task->poll;
    const struct focus *focus = &poll->demand.focus;
    struct device *device = task->device;
    struct port_status port = device_port_cached(device, position);

    port = device_port(device, position,
                       needs_only_state(task, &port) ? REPRESENTOR_PERIOD
                       : poll->thorough              ? 0
                       : reader->receiving           ? BUSY_STATE_PERIOD
                                                     : STATE_PERIOD);
    if (needs_only_state(task, &port)) {
        reader->link = (struct link){ .state = port.state };
        describe_row(task_row(task, TABLE_PORTS), reader, device, &port);
        return;
    }
    bool focused = focus->device == device->name && focus->port == port.number;
    table_set details = poll->thorough || focused || !focus->device ? poll->wanted : 0;
    if (poll->thorough || port.state != reader->link.state || port.netdev != reader->described_netdev ||
        period_due(reader->described_ns, LINK_PERIOD, poll->started_ns)) {
        unsigned exhausted = file_exhaustion_count();
        describe_link(reader, task, &port);
        reader->described_ns = exhausted == file_exhaustion_count() ? poll->started_ns : 0;
        reader->described_netdev = port.netdev;
    }
    struct counter_pass pass = { .device = device,
                                 .port = &port,
                                 .everything = poll->thorough || focused,
                                 .packets = focus->qp_count || (poll->wanted & TABLE(SAMPLED_QPS) && reader->receiving),
                                 .vls = details & TABLE(VLS),
                                 .skip_unused = poll->thorough && !(details & TABLE(COUNTERS)),
                                 .mad_has_wait = reader->mads.has_wide_counters };
    if (poll->demand.only_for_verdict)
        pass.needless = read_mads_first(task, reader, &port);
    port_counters_read(&reader->counters, &pass);
    if (ethernet_watch_carriers(&reader->ethernet, task, &port, &reader->counters))
        describe_link(reader, task, &port);
    /* Skip virtual functions: there can be hundreds, and their pauses and errors are the physical port's. */
    if (!device_mirrors_parent(device) || focused || !reader->counters.has_files)
        ethernet_read(&reader->ethernet, task, &port, &reader->counters);
    if (!poll->demand.only_for_verdict)
        port_mad_read(&reader->mads, task, &port, port_counters_has_group(&reader->counters, GROUP_COUNTERS));

    struct port_row *row = task_row(task, TABLE_PORTS);
    describe_row(row, reader, device, &port);
    uint64_t present = port_counters_fill_row(&reader->counters, &pass, row);
    ethernet_fill_netdev_traffic(&reader->ethernet, device, present, row);
    average_rates_of_pauses(task, &reader->ethernet);
    ethernet_fill(&reader->ethernet, task, row);
    average_rates_of_traffic(task, row, FROM_KERNEL);
    check_rate(reader, &row->link);
    port_mad_fill(&reader->mads, task, present, row);
    if (!row->bytes_source && row->link.counters[TX_BYTES].known)
        row->bytes_source = BYTES_RDMA;
    reader->receiving = counter_moving(&row->link.counters[RX_BYTES]) && row->bytes_source == BYTES_RDMA;
    if (poll->wanted & TABLE(ROCE))
        roce_add_rows(&reader->roce, task, &reader->ethernet, row, reader->described_ns);
    /* A link that has flapped may have come back slower. */
    if (reader->link_downed != row->link.counters[LINK_DOWNED].raw)
        reader->described_ns = 0;
    reader->link_downed = row->link.counters[LINK_DOWNED].raw;

    if (details & TABLE(COUNTERS))
        add_counter_rows(task, reader, port.number);
    if (details & TABLE(VLS) && port.protocol == PROTOCOL_OPA)
        port_mad_add_vls(&reader->mads, &reader->counters, task, row);
    gid_pkey_tables_add(&reader->gids_pkeys, task, &port, details);
    if (!reader->counters.has_files && port_counters_has_group(&reader->counters, GROUP_HW_COUNTERS))
        task_note(task, "counters", TABLE(PORTS), SOURCE_UNAVAILABLE,
                  "%s has no counter folders here, as in a container, so only netlink's counters are used; mount the "
                  "host's /sys and name it with --sysfs",
                  device->name);
}

static void read_ports(struct device_task *task)
{
    struct ports *ports = task->state;

    if (!ports->each) {
        ports->count = task->device->ports.count;
        ports->each = allocate(ports->count, sizeof(*ports->each));
    }
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (task->poll.wanted & ports_source.tables & TABLE_BIT(table))
            task_part(task, table);
    for (size_t position = 0; position < ports->count; position++)
        read_port(task, &ports->each[position], position);
}

static void release_ports(void *state)
{
    struct ports *ports = state;

    for (struct port_reader *port = ports->each; ports->count--; port++) {
        port_counters_free(&port->counters);
        gid_pkey_tables_free(&port->gids_pkeys);
        port_mad_close(&port->mads);
        ethernet_free(&port->ethernet);
    }
    free(ports->each);
}

static void poll_ports(void *state, struct source_poll *poll)
{
    static const struct device_pool_plan plan = { .state_size = sizeof(struct ports),
                                                  .run = read_ports,
                                                  .release = release_ports };
    device_pool_poll(state, &plan, poll, NULL);
}

static bool focused_port_changed(const struct demand *before, const struct demand *after)
{
    const struct focus *old = &before->focus, *focus = &after->focus;
    return focus->device && (focus->device != old->device || focus->port != old->port);
}

const struct source ports_source = {
    .name = "ports",
    .tables = TABLE(PORTS) | PORT_DETAILS,
    .wants_more = focused_port_changed,
    .state_size = sizeof(struct device_pool),
    .poll = poll_ports,
    .release = device_pool_release,
};
