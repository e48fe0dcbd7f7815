#include "backend/host/ethernet.h"

#include "backend/host/ethtool_statistics.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/* The period is this many times the cost of reading all ports, up to SLOWEST_PERIOD. */
enum { PERIOD_IN_COSTS = 100 };
#define SLOWEST_PERIOD (60 * SECOND)
#define LINK_DOWN_PERIOD (10 * SECOND)
#define CARRIER_PERIOD (2 * SECOND)

/* Each driver's names; # is the priority. mlx4's durations have no documented unit. */
static const char *const priority_counter_names[PRIORITY_COUNTER_COUNT] = {
    [PAUSED_US] = "rx_prio#_pause_duration rx_global_pause_duration pfc_pri#_rx_duration_us rx_pripause_#_1us_count "
                  "rx_pause_1us_count",
    [PAUSES_RECEIVED] = "rx_prio#_pause rx_global_pause rx_pause_prio_# rx_pfc_ena_frames_pri# rx_priority_#_xoff.nic "
                        "port.rx_priority_#_xoff_rx",
    [PAUSING_US] = "tx_prio#_pause_duration tx_global_pause_duration pfc_pri#_tx_duration_us tx_pripause_#_1us_count",
    [PAUSES_SENT] = "tx_prio#_pause tx_global_pause tx_pause_prio_# tx_pfc_ena_frames_pri# tx_priority_#_xoff.nic "
                    "port.tx_priority_#_xoff_tx",
    [PRIORITY_TX_BYTES] = "tx_prio#_bytes tx_prio_#_bytes tx_bytes_pri#",
    [PRIORITY_RX_BYTES] = "rx_prio#_bytes rx_prio_#_bytes rx_bytes_pri#",
};

static void forget_member(struct interface *member)
{
    free(member->statistic_names);
    free(member->wanted.items);
    *member = (struct interface){ 0 };
}

static void set_cost(struct ethernet *ethernet, uint64_t cost_ns)
{
    if (ethernet->backend)
        ethernet->backend->ethtool_cost_ns += cost_ns - ethernet->statistics_cost_ns;
    ethernet->statistics_cost_ns = cost_ns;
}

void ethernet_free(struct ethernet *ethernet)
{
    set_cost(ethernet, 0);
    for (size_t i = 0; i < MAX_BOND_MEMBERS; i++)
        forget_member(&ethernet->members.items[i]);
}

/* The bond's MII monitor also detects a member that has a carrier but passes no traffic. */
static bool has_no_link(const struct backend *backend, const char *member)
{
    const char *status = file_name(backend->io, "%s/class/net/%s/bonding_slave/mii_status", backend->sysfs, member);
    enum answer carrier = words_have("down", status) ? ANSWER_NO : netdev_has_carrier(backend, member);

    if (carrier || status)
        return carrier == ANSWER_NO;
    return words_have("-1", file_name(backend->io, "%s/class/net/%s/speed", backend->sysfs, member));
}

static void find_members(struct ethernet *ethernet, const struct device *device, const struct port_status *port)
{
    struct backend *backend = device->backend;
    char down[256] = "", mode[64];
    struct netdev_members members;

    netdev_list_members(device, port, &members);
    const char *netdev = members.outer;
    if (netdev != ethernet->netdev) {
        ethernet_free(ethernet);
        *ethernet = (struct ethernet){ .netdev = netdev };
    }
    ethernet->netdev_state = (uint8_t)netdev_state_of(backend, port);
    if (!netdev)
        return;
    ethernet->is_bond = members.is_bond;
    file_text(backend->io, mode, sizeof(mode), "%s/class/net/%s/bonding/mode", backend->sysfs, netdev);
    ethernet->is_active_backup = text_starts(mode, "active-backup");
    ethernet->rate_bps = ethernet->members.count = 0;
    while (ethernet->members.count < members.count) {
        const char *name = members.names[ethernet->members.count];
        struct interface *member = &ethernet->members.items[ethernet->members.count++];
        if (member->name != name)
            forget_member(member);
        member->name = name;
        member->has_no_link = ethernet->is_bond && has_no_link(backend, name);
        member->settings = port->netdev_takes_ioctls ? dcb_read(backend, name) : (struct flow_control){ 0 };
        uint64_t rate_bps = member->has_no_link ? 0 : netdev_rate_bps(backend, name);
        ethernet->rate_bps =
            ethernet->is_active_backup ? MAX(ethernet->rate_bps, rate_bps) : ethernet->rate_bps + rate_bps;
        if (member->has_no_link)
            format_into(down + strlen(down), sizeof(down) - strlen(down), "%s%s", *down ? " " : "", name);
    }
    ethernet->members_down = name_of(down);
}

static bool is_member(const struct ethernet *ethernet, const char *netdev)
{
    LIST_EACH (member, ethernet->members)
        if (member->name == netdev)
            return true;
    return false;
}

void ethernet_describe(struct ethernet *ethernet, const struct device *device, const struct port_status *port,
                       struct port_counters *counters)
{
    bool any_left = false;

    find_members(ethernet, device, port);
    LIST_EACH (raw, counters->raw)
        any_left |= raw->netdev && !is_member(ethernet, raw->netdev);
    /* The counters of an interface that has gone can never be read again, and would make their sums absent. */
    if (any_left) {
        port_counters_drop_netdevs(counters);
        ethernet->statistics_ns = ethernet->carriers_ns = 0;
    }
}

bool ethernet_watch_carriers(struct ethernet *ethernet, const struct device_task *task, const struct port_status *port,
                             struct port_counters *counters)
{
    const struct backend *backend = task->device->backend;
    uint64_t now_ns = io_now(backend->io), count;
    bool changed = false;

    if (!task->poll.thorough && !period_due(ethernet->carriers_ns, CARRIER_PERIOD, now_ns))
        return false;
    ethernet->carriers_ns = now_ns;
    ethernet->carrier_ups = (struct counter){ 0 };
    LIST_EACH (member, ethernet->members) {
        if (!file_number(backend->io, &count, "%s/class/net/%s/carrier_down_count", backend->sysfs, member->name))
            port_counters_take(counters, GROUP_NETDEV, member->name, "carrier_down_count", count, now_ns);
        if (!file_number(backend->io, &count, "%s/class/net/%s/carrier_up_count", backend->sysfs, member->name))
            counter_add(&ethernet->carrier_ups, &(struct counter){ .raw = count, .known = true });
        changed |= ethernet->is_bond && member->has_no_link != has_no_link(backend, member->name);
    }
    if (port->state == PORT_DOWN)
        ethernet->netdev_state = (uint8_t)netdev_state_of(backend, port);
    return changed;
}

static bool classify_by_priority(const char *name, struct wanted_statistic *statistic)
{
    char pattern[ETH_GSTRING_LEN + 1];

    FORMAT(pattern, "%s", name);
    char *digit = strpbrk(pattern, "01234567");
    statistic->priority = WHOLE_LINK;
    if (digit && !text_starts(digit, "1us")) {
        statistic->priority = *digit - '0';
        *digit = '#';
    }
    for (statistic->counter = 0; statistic->counter < PRIORITY_COUNTER_COUNT; statistic->counter++)
        if (words_have(priority_counter_names[statistic->counter], pattern))
            return true;
    statistic->priority = -1;
    return false;
}

static const char *statistic_name(char *out, const struct interface *member, uint32_t position)
{
    return format_into(out, ETH_GSTRING_LEN + 1, "%.*s", ETH_GSTRING_LEN,
                       member->statistic_names + position * ETH_GSTRING_LEN);
}

/* Picks the few statistics needed from thousands. Positions shift when settings change, so compare the names. */
static void choose_statistics(struct interface *member, const struct ethtool_gstrings *names)
{
    size_t bytes = (size_t)names->len * ETH_GSTRING_LEN;
    char name[ETH_GSTRING_LEN + 1];

    if (member->statistic_count == names->len && memcmp(member->statistic_names, names->data, bytes) == 0)
        return;
    member->statistic_names = memcpy(reallocate(member->statistic_names, bytes, 1), names->data, bytes);
    member->statistic_count = names->len;
    member->wanted.count = 0;
    for (uint32_t position = 0; position < names->len; position++) {
        struct wanted_statistic statistic = { .position = position };
        if (classify_by_priority(statistic_name(name, member, position), &statistic) ||
            port_counters_wants_statistic(name))
            *LIST_PUSH(member->wanted) = statistic;
    }
}

static bool read_statistics(struct interface *member, struct io *io, struct port_counters *counters)
{
    struct ethtool_statistics statistics = ethtool_statistics_read(io, member->name);
    uint64_t at_ns = io_now(io);
    bool good = statistics.count > 0;
    char name[ETH_GSTRING_LEN + 1];

    if (good)
        choose_statistics(member, statistics.names);
    for (size_t i = 0; good && i < member->wanted.count; i++) {
        const struct wanted_statistic *wanted = &member->wanted.items[i];
        struct raw_counter *raw =
            port_counters_take(counters, GROUP_ETHTOOL, member->name, statistic_name(name, member, wanted->position),
                               statistics.values->data[wanted->position], at_ns);
        if (raw && wanted->priority >= 0)
            member->priorities[wanted->priority].counters[wanted->counter] = raw->counter;
    }
    ethtool_statistics_free(&statistics);
    return good;
}

void ethernet_read(struct ethernet *ethernet, const struct device_task *task, const struct port_status *port,
                   struct port_counters *counters)
{
    const struct device *device = task->device;
    struct io *io = device->backend->io;
    uint64_t started_ns = io_now(io);
    /* ethtool holds rtnl_lock, which blocks changes to every interface, so limit the time spent in it. */
    uint64_t period_ns = CLAMP(PERIOD_IN_COSTS * device->backend->ethtool_cost_ns,
                               port->state <= PORT_DOWN ? LINK_DOWN_PERIOD : 0, SLOWEST_PERIOD);

    ethernet->statistics_are_new = task->poll.thorough || period_due(ethernet->statistics_ns, period_ns, started_ns);
    if (!ethernet->statistics_are_new)
        return;
    LIST_EACH (member, ethernet->members) {
        memset(member->priorities, 0, sizeof(member->priorities));
        if (!port->netdev_takes_ioctls || !backoff_allows(&member->backoff, io_now(io)))
            continue;
        if (read_statistics(member, io, counters) && member->wanted.count)
            member->backoff = (struct backoff){ 0 };
        else
            backoff_fail(&member->backoff, io_now(io), 300 * SECOND);
    }
    LIST_EACH (raw, counters->raw)
        if (raw->group == GROUP_ETHTOOL && !raw->read_this_pass)
            raw->counter = (struct counter){ 0 };
    ethernet->statistics_ns = started_ns;
    ethernet->backend = device->backend;
    set_cost(ethernet, io_now(io) - started_ns);
}

void ethernet_fill_netdev_traffic(struct ethernet *ethernet, const struct device *device, uint64_t present,
                                  struct port_row *row)
{
    static const char *const files[] = { "tx_bytes", "rx_bytes", "tx_packets", "rx_packets" };
    const struct backend *backend = device->backend;
    uint64_t now_ns = io_now(backend->io), value;

    for (enum link_counter which = TX_BYTES; ethernet->netdev && which <= RX_PACKETS; which++) {
        struct counter *counter = &ethernet->traffic[which];
        if (present >> which & 1 || present >> TX_BYTES & 1)
            continue;
        if (file_number(backend->io, &value, "%s/class/net/%s/statistics/%s", backend->sysfs, ethernet->netdev,
                        files[which]))
            *counter = (struct counter){ 0 };
        else
            counter_advance(counter, value, 64, now_ns - ethernet->traffic_ns);
        row->link.counters[which] = *counter;
        if (counter->known)
            row->bytes_source = BYTES_NETDEV;
    }
    ethernet->traffic_ns = now_ns;
}

const char *describe_ranges(char *out, size_t size, uint64_t bits)
{
    *out = '\0';
    for (unsigned first = 0, last; first < DSCP_VALUES; first = last + 1) {
        last = first;
        if (!(bits >> first & 1))
            continue;
        while (last + 1 < DSCP_VALUES && bits >> (last + 1) & 1)
            last++;
        size_t used = strlen(out);
        if (last > first)
            format_into(out + used, size - used, "%s%u-%u", used ? "," : "", first, last);
        else
            format_into(out + used, size - used, "%s%u", used ? "," : "", first);
    }
    return out;
}

static void add_priority_row(struct device_task *task, const struct port_row *port, const struct interface *member,
                             unsigned priority)
{
    const struct counter *counters = member->priorities[priority].counters;
    bool configured = priority != WHOLE_LINK && member->settings.known;

    if (!configured && !counters[PAUSED_US].known && !counters[PAUSES_RECEIVED].known &&
        !counters[PRIORITY_RX_BYTES].raw)
        return;
    struct priority_row *row = task_row(task, TABLE_PRIORITIES);
    row->device = port->device;
    row->netdev = member->name;
    row->tx_bytes = counters[PRIORITY_TX_BYTES];
    row->rx_bytes = counters[PRIORITY_RX_BYTES];
    row->pause_us = counters[PAUSED_US];
    row->pause_frames = counters[PAUSES_RECEIVED];
    row->pause_sent_us = counters[PAUSING_US];
    row->pause_sent_frames = counters[PAUSES_SENT];
    ROW_SET(row, port, port->port);
    if (row->pause_us.has_rate)
        ROW_SET(row, pause_ratio, row->pause_us.raw_per_s / 1e6F);
    if (row->pause_sent_us.has_rate)
        ROW_SET(row, pause_sent_ratio, row->pause_sent_us.raw_per_s / 1e6F);
    if (configured)
        row->pfc = member->settings.pfc_priorities >> priority & 1 ? SETTING_ON : SETTING_OFF;
    if (priority != WHOLE_LINK) {
        ROW_SET(row, priority, priority);
        describe_ranges(row->dscp, sizeof(row->dscp), member->settings.dscp[priority]);
    }
}

void ethernet_fill(const struct ethernet *ethernet, struct device_task *task, struct port_row *row)
{
    struct counter frames = { 0 };
    bool lacks_a_member = false;

    row->netdev_state = ethernet->netdev_state;
    row->bond_members_down = ethernet->members_down;
    if (ethernet->carrier_ups.known)
        ROW_SET(row, carrier_up_count, (uint32_t)ethernet->carrier_ups.raw);
    LIST_EACH (member, ethernet->members) {
        lacks_a_member |= member->wanted.count && member->backoff.failures;
        for (unsigned priority = 0; priority <= WHOLE_LINK; priority++) {
            const struct counter *counters = member->priorities[priority].counters;
            /* Priorities pause at the same time, so their times do not add up. */
            if (counters[PAUSED_US].has_rate) {
                row->link.stall_ratio = MAX(row->link.stall_ratio, counters[PAUSED_US].raw_per_s / 1e6F);
                row->link.stall_basis = STALL_PAUSE;
            }
            if (counters[PAUSING_US].has_rate)
                ROW_SET(row, pause_sent_ratio, MAX(row->pause_sent_ratio, counters[PAUSING_US].raw_per_s / 1e6F));
            counter_add(&frames, &counters[PAUSES_RECEIVED]);
            if (task->poll.wanted & TABLE(PRIORITIES))
                add_priority_row(task, row, member, priority);
        }
    }
    /* Some drivers' totals leave out priority pauses, and others have no total. */
    struct counter *total = port_counter(row, PAUSE_FRAMES);
    if (frames.known && !lacks_a_member && (!total->known || frames.raw > total->raw))
        *total = frames;
}
