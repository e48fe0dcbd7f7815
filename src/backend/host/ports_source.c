/* The local ports: state, link, traffic and congestion, and the tables that hang off a port. */
#include "backend/host/addresses.h"
#include "backend/host/cable.h"
#include "backend/host/ethernet.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/* Asking for a port's state costs several firmware commands, and a port that is receiving is evidently up. */
#define STATE_PERIOD (2 * SECOND)
#define BUSY_STATE_PERIOD (10 * SECOND)
#define LINK_PERIOD (60 * SECOND)
#define REPRESENTOR_PERIOD (60 * SECOND)

#define PORT_DETAILS (TABLE(COUNTERS) | TABLE(VLS) | TABLE(PRIORITIES) | TABLE(GIDS) | TABLE(PKEYS))

struct port_reader {
    struct bank bank;
    struct cable cable;
    struct ethernet ethernet;
    struct addresses addresses;
    struct link link; /* as the kernel describes it */
    const char *described_netdev;
    uint64_t described_ns, link_downed;
    bool receiving;
    bool was_sdr, outruns_sdr;
};

struct ports {
    struct port_reader *each;
    size_t count;
};

/* "100 Gb/sec (4X EDR)" */
static void parse_rate(struct link *link, const char *text, bool ethernet)
{
    char *rest;
    double gbps = strtod(text, &rest);
    unsigned long lanes = text_starts(rest, " Gb/sec (") ? strtoul(rest + strlen(" Gb/sec ("), &rest, 10) : 0;
    char suffix[16];

    if (!(gbps > 0 && gbps < 1e6) || !lanes || lanes > UINT8_MAX)
        return;
    link->lanes = (uint8_t)lanes;
    for (enum speed speed = SPEED_SDR; speed < SPEED_END; speed++)
        if (strcmp(rest, FORMAT(suffix, "X %s)", speed_names[speed])) == 0 ||
            (speed == SPEED_SDR && strcmp(rest, "X)") == 0))
            link_set_speed(link, (unsigned)lanes, speed);
    /* Ethernet's figure is the data rate already, whichever InfiniBand speed it is dressed up as. */
    if (ethernet)
        link->rate_bps = (uint64_t)(gbps * 1e9);
}

static void describe_link(struct port_reader *reader, const struct job *job, const struct port_facts *port)
{
    struct device *device = job->device;
    struct ethernet *ethernet = &reader->ethernet;
    struct link *link = &reader->link;
    char rate[64];

    *link = (struct link){ .state = port->state, .mtu = device_port_mtu(device, port, job_may_open_verbs(job)) };
    if (port_is_ethernet(port))
        ethernet_describe(ethernet, device, port, &reader->bank);
    /* A port without a link still reports some rate. */
    if (port->state == PORT_DOWN)
        return;
    if (!device->driver->is_software &&
        file_text(device->backend->io, rate, sizeof(rate), "%s/ports/%u/rate", device->path, port->number) > 0 &&
        name_of(rate) != name_of(device->driver->placeholder_rate))
        parse_rate(link, rate, port_is_ethernet(port));
    /* The kernel gives a bond the rate of one member. */
    if (ethernet->rate_bps)
        link->rate_bps = ethernet->rate_bps;
    else if (ethernet->is_bond && !ethernet->one_member_carries)
        link->rate_bps *= ethernet->member_count;
}

/* Old kernels print every speed that they do not know as SDR, which only the traffic can disprove. */
static void check_rate(struct port_reader *reader, struct link *link)
{
    double busiest_bps = 8 * MAX(counter_rate(&link->counters[TX_BYTES]), counter_rate(&link->counters[RX_BYTES]));
    bool is_sdr = link->speed == SPEED_SDR;

    /* The first rate after a link has fallen to SDR includes what it carried before. */
    reader->outruns_sdr |= is_sdr && reader->was_sdr && busiest_bps > 1.5 * (double)link->rate_bps;
    reader->was_sdr = is_sdr;
    if (is_sdr && reader->outruns_sdr && !reader->ethernet.rate_bps)
        link_set_speed(link, link->lanes, 0);
}

static void add_counter_rows(struct job *job, const struct port_reader *reader, uint32_t port)
{
    char name[256];

    LIST_EACH (raw, reader->bank.counters) {
        struct counter_row *row = job_row(job, TABLE_COUNTERS);
        row->device = job->device->name;
        row->name = raw->netdev && reader->ethernet.is_bond ? name_of(FORMAT(name, "%s:%s", raw->netdev, raw->name))
                                                            : raw->name;
        row->group = (uint8_t)raw->group;
        row->counter = raw->counter;
        ROW_SET(row, port, port);
    }
}

static void describe_row(struct port_row *row, const struct port_reader *reader, const struct device *device,
                         const struct port_facts *port)
{
    row->device = device->name;
    row->link_layer = port->link_layer;
    row->protocol = port->protocol;
    row->role = port->role;
    row->counted = device_counts_port(device, port) ? ANSWER_YES : ANSWER_NO;
    row->lid = port->lid;
    row->sm_lid = port->sm_lid;
    row->netdev = reader->ethernet.netdev ? reader->ethernet.netdev : port->netdev;
    row->bond_members = reader->ethernet.is_bond ? (uint8_t)reader->ethernet.member_count : 0;
    row->link = reader->link;
    row->link.physical_state = port->physical_state;
    ROW_SET(row, port, port->number);
    if (port->guid)
        ROW_SET(row, guid, port->guid);
}

/* A representor answers with the uplink's counters, and a check judges no port that it does not count. */
static bool needs_only_state(const struct job *job, const struct port_facts *port)
{
    return port->role == PORT_REPRESENTOR ||
           (job->poll.demand.only_for_verdict && !device_counts_port(job->device, port));
}

static void read_port(struct job *job, struct port_reader *reader, size_t position)
{
    const struct poll *poll = &job->poll;
    const struct focus *focus = &poll->demand.focus;
    struct device *device = job->device;
    struct port_facts port = device_port_cached(device, position);

    port = device_port(device, position,
                       needs_only_state(job, &port) ? REPRESENTOR_PERIOD
                       : poll->thorough             ? 0
                       : reader->receiving          ? BUSY_STATE_PERIOD
                                                    : STATE_PERIOD);
    if (needs_only_state(job, &port)) {
        reader->link = (struct link){ .state = port.state };
        describe_row(job_row(job, TABLE_PORTS), reader, device, &port);
        return;
    }
    bool focused = focus->device == device->name && focus->port == port.number;
    table_set details = poll->thorough || focused || !focus->device ? poll->wanted : 0;
    if (poll->thorough || port.state != reader->link.state || port.netdev != reader->described_netdev ||
        pace_due(reader->described_ns, LINK_PERIOD, poll->started_ns)) {
        unsigned shortages = file_shortages();
        describe_link(reader, job, &port);
        reader->described_ns = shortages == file_shortages() ? poll->started_ns : 0;
        reader->described_netdev = port.netdev;
    }
    struct bank_turn turn = { .device = device,
                              .port = &port,
                              .everything = poll->thorough || focused,
                              .packets = focus->qp_count,
                              .lanes = details & TABLE(VLS),
                              .skip_unused = poll->thorough && !(details & TABLE(COUNTERS)),
                              .mad_has_wait = reader->cable.has_wide_counters };
    bank_read(&reader->bank, &turn);
    if (ethernet_watch_carriers(&reader->ethernet, job, &port, &reader->bank))
        describe_link(reader, job, &port);
    /* Functions come by the hundred, and their pauses and errors are those of the physical port. */
    if (!device_mirrors_parent(device) || focused || !reader->bank.has_files)
        ethernet_read(&reader->ethernet, job, &port, &reader->bank);
    cable_read(&reader->cable, job, &port, bank_has_group(&reader->bank, GROUP_COUNTERS));

    struct port_row *row = job_row(job, TABLE_PORTS);
    describe_row(row, reader, device, &port);
    uint64_t present = bank_fill_row(&reader->bank, &turn, row);
    ethernet_lend_traffic(&reader->ethernet, device, present, row);
    ethernet_fill(&reader->ethernet, job, row);
    check_rate(reader, &row->link);
    cable_fill(&reader->cable, job, present, row);
    if (!row->bytes_source && row->link.counters[TX_BYTES].known)
        row->bytes_source = BYTES_RDMA;
    reader->receiving = counter_moving(&row->link.counters[RX_BYTES]) && row->bytes_source == BYTES_RDMA;
    /* A link that has flapped may have come back slower. */
    if (reader->link_downed != row->link.counters[LINK_DOWNED].raw)
        reader->described_ns = 0;
    reader->link_downed = row->link.counters[LINK_DOWNED].raw;

    if (details & TABLE(COUNTERS))
        add_counter_rows(job, reader, port.number);
    if (details & TABLE(VLS) && port.protocol == PROTOCOL_OPA)
        cable_add_lanes(&reader->cable, &reader->bank, job, row);
    addresses_add(&reader->addresses, job, &port, details);
    if (!reader->bank.has_files && bank_has_group(&reader->bank, GROUP_HW_COUNTERS))
        job_note(job, "counters", TABLE(PORTS), SOURCE_UNAVAILABLE,
                 "%s has no counter folders here, as in a container, so only netlink's counters are used; mount the "
                 "host's /sys and name it with --sysfs",
                 device->name);
}

static void read_ports(struct job *job)
{
    struct ports *ports = job->state;

    if (!ports->each) {
        ports->count = job->device->ports.count;
        ports->each = allocate(ports->count, sizeof(*ports->each));
    }
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (job->poll.wanted & ports_source.tables & TABLE_BIT(table))
            job_part(job, table);
    for (size_t position = 0; position < ports->count; position++)
        read_port(job, &ports->each[position], position);
}

static void release_ports(void *state)
{
    struct ports *ports = state;

    for (struct port_reader *port = ports->each; ports->count--; port++) {
        bank_free(&port->bank);
        addresses_free(&port->addresses);
        cable_close(&port->cable);
        ethernet_free(&port->ethernet);
    }
    free(ports->each);
}

static void poll_ports(void *state, struct poll *poll)
{
    static const struct crew_plan plan = { .state_size = sizeof(struct ports),
                                           .run = read_ports,
                                           .release = release_ports };
    crew_poll(state, &plan, poll, NULL);
}

const struct source ports_source = {
    .name = "ports",
    .tables = TABLE(PORTS) | PORT_DETAILS,
    .follows = FOLLOWS_PORT,
    .state_size = sizeof(struct crew),
    .poll = poll_ports,
    .release = crew_release,
};
