#include "backend/host/port_counters.h"

#include "backend/netlink/rdma_nldev.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/* Each read can be a firmware command. Traffic and congestion are read at every refresh, the rest less often. */
#define PACKETS_PERIOD (5 * SECOND)
#define ERRORS_PERIOD (10 * SECOND)
#define OTHERS_PERIOD (60 * SECOND)

enum { MAX_COUNTERS = 4096 };

static uint64_t key_of(enum counter_group group, const char *netdev, const char *name)
{
    return hash_mix(text_hash(name) + group) ^ (uintptr_t)netdev;
}

static struct raw_counter *lookup(const struct port_counters *counters, enum counter_group group, const char *netdev,
                                  const char *name)
{
    uint32_t at = map_get(&counters->by_name, key_of(group, netdev, name));
    return at == MAP_MISSING ? NULL : &counters->raw.items[at];
}

static struct raw_counter *find_or_add(struct port_counters *counters, enum counter_group group, const char *netdev,
                                       const char *name)
{
    struct raw_counter *raw = lookup(counters, group, netdev, name);

    if (raw || counters->raw.count == MAX_COUNTERS || !*name)
        return raw;
    map_put(&counters->by_name, key_of(group, netdev, name), counters->raw.count);
    raw = LIST_PUSH(counters->raw);
    *raw = (struct raw_counter){ .name = name_of(name), .netdev = netdev, .group = group, .role = NO_ROLE };
    raw->bits = group == GROUP_COUNTERS ? counter_bits(name) : strstr(name, HFI1_32_BITS) ? 32 : 64;
    return raw;
}

static void advance(struct raw_counter *raw, uint64_t value, uint64_t at_ns)
{
    uint64_t last = raw->counter.raw;
    uint32_t rise = (uint32_t)value - (uint32_t)last;

    /* A fall of more than half the range is a wrap. A smaller one is a reset. */
    if (raw->wraps && raw->counter.known && value <= UINT32_MAX && (value >= (uint32_t)last || rise <= INT32_MAX))
        value = last + rise;
    counter_advance(&raw->counter, value, raw->bits, at_ns - raw->read_ns);
    raw->read_ns = at_ns;
    raw->backoff = (struct backoff){ 0 };
    if (raw->is_gauge)
        raw->counter.has_rate = raw->counter.reset = false;
}

struct raw_counter *port_counters_take(struct port_counters *counters, enum counter_group group, const char *netdev,
                                       const char *name, uint64_t value, uint64_t at_ns)
{
    struct raw_counter *raw = find_or_add(counters, group, netdev, name);
    if (raw) {
        advance(raw, value, at_ns);
        raw->read_this_pass = true;
    }
    return raw;
}

void port_counters_drop_netdevs(struct port_counters *counters)
{
    size_t kept = 0;

    map_clear(&counters->by_name);
    LIST_EACH (raw, counters->raw) {
        if (raw->netdev)
            continue;
        map_put(&counters->by_name, key_of(raw->group, NULL, raw->name), kept);
        counters->raw.items[kept++] = *raw;
    }
    counters->raw.count = kept;
    counters->bound = 0;
}

const struct raw_counter *port_counters_find(const struct port_counters *counters, const char *name)
{
    const struct raw_counter *raw = lookup(counters, GROUP_HW_COUNTERS, NULL, name);
    return raw ? raw : lookup(counters, GROUP_DEVICE, NULL, name);
}

bool port_counters_has_group(const struct port_counters *counters, enum counter_group group)
{
    LIST_EACH (raw, counters->raw)
        if (raw->group == group && raw->counter.known)
            return true;
    return false;
}

static const char *folder_of(char *path, const struct counter_pass *pass, enum counter_group group)
{
    if (group == GROUP_DEVICE)
        return format_into(path, PATH_SIZE, "%s/hw_counters", pass->device->path);
    return format_into(path, PATH_SIZE, "%s/ports/%u/%s", pass->device->path, pass->port->number,
                       group == GROUP_COUNTERS_EXT ? "counters_ext"
                       : group == GROUP_COUNTERS   ? "counters"
                                                   : "hw_counters");
}

static void list_files(struct port_counters *counters, const struct counter_pass *pass)
{
    /* The device's own counters go with its first port, so that nothing counts them twice. */
    bool first_port = pass->port->number == device_port_cached(pass->device, 0).number;
    unsigned exhausted = file_exhaustion_count();
    char folder[PATH_SIZE];
    name_list names;

    for (enum counter_group group = GROUP_COUNTERS_EXT; group <= (first_port ? GROUP_DEVICE : GROUP_HW_COUNTERS);
         group++) {
        file_names(pass->device->backend->io, &names, "%s", folder_of(folder, pass, group));
        LIST_EACH (name, names) {
            struct raw_counter *raw = strcmp(*name, "lifespan") == 0 ? NULL : find_or_add(counters, group, NULL, *name);
            if (raw)
                raw->is_file = counters->has_files = true;
        }
        name_list_free(&names);
    }
    counters->listed = exhausted == file_exhaustion_count();
}

static bool counts_nothing(const struct counter_pass *pass, const struct raw_counter *raw)
{
    const struct driver *driver = pass->device->driver;
    bool ethernet = port_is_ethernet(pass->port);

    return raw->group == GROUP_COUNTERS && (words_have(driver->always_zero, raw->name) ||
                                            (ethernet && (words_have(driver->always_zero_on_ethernet, raw->name) ||
                                                          words_have(GENERIC_DRIVER->counters[XMIT_WAIT], raw->name))));
}

/* Earlier groups are preferred, except that ethtool and the netdev count Ethernet link failures best. */
static unsigned rank_of(const struct counter_pass *pass, unsigned role, enum counter_group group)
{
    return role == LINK_DOWNED && port_is_ethernet(pass->port) ? GROUP_END - group : group;
}

/* Assigns a role to the counters that this driver lists for it. */
static bool bind_role(struct port_counters *counters, const struct counter_pass *pass, const struct driver *driver,
                      unsigned role)
{
    bool found = false;

    LIST_EACH (raw, counters->raw) {
        if (raw->role != NO_ROLE || !words_have(driver->counters[role], raw->name) || counts_nothing(pass, raw))
            continue;
        raw->role = role;
        /* The standard names and the driver's own count the same thing, so they must not be summed. */
        raw->rank = 2 * rank_of(pass, role, raw->group) + (driver != GENERIC_DRIVER);
        found = true;
    }
    return found;
}

/* Names are probed, not assumed: kernels differ, and an unknown driver may use a known one's names. */
static void bind_roles(struct port_counters *counters, const struct counter_pass *pass)
{
    const struct driver *own = pass->device->driver;

    LIST_EACH (raw, counters->raw) {
        raw->role = NO_ROLE;
        raw->is_gauge = words_have_prefix(own->gauges, raw->name);
        raw->wraps = words_have(own->wrapping, raw->name);
    }
    for (unsigned role = 0; role < PORT_COUNTER_COUNT; role++) {
        bind_role(counters, pass, GENERIC_DRIVER, role);
        bool bound = bind_role(counters, pass, own, role);
        for (size_t other = 1; !bound && other < driver_count; other++)
            bound = drivers[other].counters[role] && bind_role(counters, pass, &drivers[other], role);
    }
    counters->bound = counters->raw.count;
}

/* For each role, chooses the best rank that is readable and not saturated. Returns whether any choice changed. */
static bool choose_ranks(struct port_counters *counters)
{
    uint32_t present[PORT_COUNTER_COUNT] = { 0 }, failed[PORT_COUNTER_COUNT] = { 0 }, full[PORT_COUNTER_COUNT] = { 0 };
    bool changed = false;

    LIST_EACH (raw, counters->raw) {
        if (raw->role == NO_ROLE)
            continue;
        present[raw->role] |= 1U << raw->rank;
        failed[raw->role] |= (unsigned)(raw->netdev ? !raw->counter.known : raw->backoff.failures > 0) << raw->rank;
        full[raw->role] |= (unsigned)raw->counter.saturated << raw->rank;
    }
    for (unsigned role = 0; role < PORT_COUNTER_COUNT; role++) {
        uint32_t readable = present[role] & ~failed[role], counting = readable & ~full[role];
        uint32_t ranks = counting ? counting : readable ? readable : present[role];
        uint8_t best = ranks ? (uint8_t)__builtin_ctz(ranks) : 0;
        changed |= best != counters->chosen_ranks[role];
        counters->chosen_ranks[role] = best;
    }
    return changed;
}

static bool is_chosen(const struct port_counters *counters, const struct raw_counter *raw)
{
    return raw->role != NO_ROLE && raw->rank == counters->chosen_ranks[raw->role];
}

bool port_counters_wants_statistic(const char *name)
{
    /* A network interface has its own tx_bytes and the like, which count more than RDMA. */
    for (size_t i = 0; i < driver_count; i++)
        for (unsigned role = 0; role < PORT_COUNTER_COUNT; role++)
            if ((role >= PAUSE_FRAMES || role == LINK_DOWNED || strstr(name, "rdma")) &&
                words_have(drivers[i].counters[role], name))
                return true;
    return false;
}

/* NEVER for a counter that is not to be read. */
static uint64_t period_of(const struct port_counters *counters, const struct raw_counter *raw,
                          const struct counter_pass *pass, bool has_bytes)
{
    bool is_packets = raw->role == TX_PACKETS || raw->role == RX_PACKETS;
    /* Keep reading a better rank that has failed, in case it recovers. */
    bool is_unused =
        raw->role == NO_ROLE || (raw->rank > counters->chosen_ranks[raw->role] && raw->role != LINK_DOWNED);

    if (pass->vls && strcasestr(raw->name, "vl") && raw->group != GROUP_COUNTERS)
        return 0;
    if (is_unused && pass->skip_unused)
        return NEVER;
    if (raw->group == GROUP_COUNTERS && raw->role != NO_ROLE && pass->needless >> raw->role & 1 && !raw->counter.known)
        return NEVER;
    if (pass->everything)
        return 0;
    if (is_unused || (pass->mad_has_wait && raw->role >= XMIT_WAIT && raw->role < LINK_COUNTER_COUNT))
        return OTHERS_PERIOD;
    if (pass->port->state == PORT_DOWN && !counter_moving(&raw->counter))
        return ERRORS_PERIOD;
    if (is_packets && has_bytes && !pass->packets)
        return PACKETS_PERIOD;
    if (raw->role <= XMIT_WAIT)
        return 0;
    if (raw->role < LINK_COUNTER_COUNT)
        return ERRORS_PERIOD;
    /* The driver's own counters are RoCE's signs of congestion. InfiniBand has xmit-wait for that. */
    return pass->port->protocol == PROTOCOL_IB ? PACKETS_PERIOD : 0;
}

static bool is_due(const struct port_counters *counters, const struct raw_counter *raw, uint64_t now_ns)
{
    const struct counter *counter = &raw->counter;
    bool needs_second_sample = is_chosen(counters, raw) && counter->known && !counter->has_rate && !counter->saturated;

    return !raw->netdev && raw->period_ns != NEVER && backoff_allows(&raw->backoff, now_ns) &&
           (needs_second_sample || !counter->known || period_due(raw->read_ns, raw->period_ns, now_ns));
}

struct statistics {
    struct port_counters *counters;
    uint64_t at_ns;
};

static void take_statistic(void *context, const struct attributes *entry)
{
    const struct statistics *statistics = context;
    const char *name = attribute_text(entry, NLDEV(STAT_HWCOUNTER_ENTRY_NAME));
    uint64_t value;

    if (name && attribute_number(entry, NLDEV(STAT_HWCOUNTER_ENTRY_VALUE), &value))
        port_counters_take(statistics->counters, GROUP_HW_COUNTERS, NULL, name, value, statistics->at_ns);
}

static bool take_statistics(void *context, const struct attributes *reply)
{
    return attributes_each(reply, NLDEV(STAT_HWCOUNTERS), NLDEV(STAT_HWCOUNTER_ENTRY), take_statistic, context);
}

/* One netlink request replaces a file read for each counter. It fails if the set is too large for one reply. */
static void read_by_netlink(struct port_counters *counters, const struct counter_pass *pass, uint64_t now_ns)
{
    const struct device *device = pass->device;
    struct nldev_request request = { .command = RDMA_NLDEV_CMD_STAT_GET,
                                     .device_index = device->listing.index,
                                     .port = pass->port->number };
    bool any = false, due = false;

    LIST_EACH (raw, counters->raw) {
        any |= raw->group == GROUP_HW_COUNTERS;
        due |= raw->group == GROUP_HW_COUNTERS && !raw->read_this_pass && is_due(counters, raw, now_ns);
    }
    if (!device->listing.in_netlink || (any && !due) || !backoff_allows(&counters->netlink_backoff, now_ns))
        return;
    size_t before = counters->raw.count;
    if (nldev_ask(device->backend->netlinks, &request, take_statistics,
                  &(struct statistics){ .counters = counters, .at_ns = now_ns }) ||
        (!any && counters->raw.count == before))
        backoff_fail(&counters->netlink_backoff, now_ns, 600 * SECOND);
    else
        counters->netlink_backoff = (struct backoff){ 0 };
}

static void read_due(struct port_counters *counters, const struct counter_pass *pass, uint64_t now_ns)
{
    struct io *io = pass->device->backend->io;
    char folder[PATH_SIZE];
    bool has_bytes = false;
    uint64_t value;

    LIST_EACH (raw, counters->raw)
        has_bytes |= raw->role == TX_BYTES;
    LIST_EACH (raw, counters->raw)
        raw->period_ns = period_of(counters, raw, pass, has_bytes);
    read_by_netlink(counters, pass, now_ns);
    LIST_EACH (raw, counters->raw) {
        if (raw->read_this_pass || !is_due(counters, raw, now_ns))
            continue;
        raw->read_this_pass = true;
        if (raw->is_file && !file_number(io, &value, "%s/%s", folder_of(folder, pass, raw->group), raw->name)) {
            advance(raw, value, io_now(io));
        } else {
            /* A failing read can write to the kernel's log each time. */
            raw->counter = (struct counter){ 0 };
            backoff_fail(&raw->backoff, now_ns, 300 * SECOND);
        }
    }
}

void port_counters_read(struct port_counters *counters, const struct counter_pass *pass)
{
    uint64_t now_ns = io_now(pass->device->backend->io);

    if (!counters->listed)
        list_files(counters, pass);
    if (counters->bound != counters->raw.count)
        bind_roles(counters, pass);
    LIST_EACH (raw, counters->raw)
        raw->read_this_pass = false;
    choose_ranks(counters);
    do
        read_due(counters, pass, now_ns);
    while (choose_ranks(counters));
}

uint64_t port_counters_fill_row(struct port_counters *counters, const struct counter_pass *pass, struct port_row *row)
{
    uint64_t present = 0, unreadable = 0;

    if (counters->bound != counters->raw.count)
        bind_roles(counters, pass);
    choose_ranks(counters);
    LIST_EACH (raw, counters->raw) {
        if (!is_chosen(counters, raw))
            continue;
        struct counter part = raw->counter;
        /* Data is in words of 4 bytes, whatever the link's width. Omni-Path reports flits of 8 bytes. */
        if (raw->group <= GROUP_COUNTERS && raw->role <= RX_BYTES)
            part.shift = pass->port->protocol == PROTOCOL_OPA ? 3 : 2;
        if (raw->role == LINK_DOWNED && raw->netdev)
            row->link_downed_source = (uint8_t)raw->group;
        counter_add(port_counter(row, raw->role), &part);
        present |= UINT64_C(1) << raw->role;
        unreadable |= (uint64_t)!part.known << raw->role;
    }
    /* Drivers count an Ethernet link's failures in different counters, so use the highest. */
    LIST_EACH (raw, counters->raw)
        if (raw->role == LINK_DOWNED && !raw->netdev && raw->counter.raw > row->link.counters[LINK_DOWNED].raw)
            row->link.counters[LINK_DOWNED] = raw->counter;
    /* A sum with a missing part would look like the whole, so make it absent. */
    for (unsigned role = 0; role < PORT_COUNTER_COUNT; role++)
        if (unreadable >> role & 1)
            *port_counter(row, role) = (struct counter){ 0 };
    return present & ~unreadable;
}

void port_counters_free(struct port_counters *counters)
{
    free(counters->raw.items);
    map_clear(&counters->by_name);
}
