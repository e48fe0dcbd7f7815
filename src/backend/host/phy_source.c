/* The source of the local ports' bit error rates and modules. It has its own threads, since modules answer slowly. */
#include "backend/device/device_thread_pool.h"
#include "backend/device/netdev.h"
#include "backend/fabric/own_cable.h"
#include "backend/host/hwmon.h"
#include "backend/host/netdev_phy.h"
#include "backend/host/port_mad.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define BACKGROUND_PERIOD (30 * SECOND)
/* The pace while a table is on screen. It is also the time from the first reading to the second, and to a BER. */
#define LIVE_PERIOD (5 * SECOND)

/* One end of one cable. A port has one, and a bond has one for each member. */
struct cable_end {
    struct phy_port phy;
    struct netdev_phy netdev;
    uint64_t module_ns;
};

struct port_phy {
    struct port_mad mads;
    struct fabric *in_band;      /* the InfiniBand cable, while MADs can be sent */
    LIST(struct cable_end) ends; /* what the kernel tells, which is read unless the registers answer */
    uint64_t read_ns;
};

struct device_phy {
    LIST(struct port_phy) ports;
    struct hwmon hwmon;
    uint64_t chip_ns;
};

static void clear_ends(struct port_phy *reader)
{
    LIST_EACH (end, reader->ends)
        phy_port_clear(&end->phy);
    reader->ends.count = 0;
}

/* A port without an interface that ethtool can reach still has one end, for hwmon. */
static void match_interfaces(struct port_phy *reader, const struct device *device, const struct port_status *port)
{
    struct netdev_members members = { 0 };

    if (port_is_ethernet(port) && port->netdev_takes_ioctls)
        netdev_list_members(device, port, &members);
    else if (port->protocol == PROTOCOL_IB && device->is_live && !device->backend->settings->sysfs)
        members.names[0] = netdev_of_function(device, port);
    size_t count = MAX(members.count, 1);
    bool is_same = reader->ends.count == count;
    for (size_t i = 0; is_same && i < count; i++)
        is_same = reader->ends.items[i].netdev.target.netdev == members.names[i];
    if (is_same)
        return;
    clear_ends(reader);
    for (size_t i = 0; i < count; i++)
        LIST_PUSH(reader->ends)->netdev.target =
            (struct ethtool_target){ .netlinks = device->backend->netlinks, .netdev = members.names[i] };
}

static void read_module(struct cable_end *end, const struct port_status *port, struct hwmon_sensor *sensor,
                        struct io *io)
{
    bool has_eeprom = end->netdev.target.netdev && port_is_ethernet(port);
    struct module_reading module = has_eeprom ? netdev_phy_read_module(&end->netdev) : module_reading_unknown();

    if (sensor && !module.cable_type && end->phy.row.state > PORT_DOWN) {
        hwmon_read(sensor, io);
        module.temperature_celsius = sensor->celsius;
        module.temperature_limits.high = isnan(sensor->celsius) ? NAN : sensor->critical;
    }
    phy_take_module(&end->phy, &module);
}

static uint64_t reading_period(const struct device_task *task)
{
    return MAX(task->poll.period_ns, LIVE_PERIOD);
}

static struct own_cable in_band_result(const struct device_task *task, const struct port_phy *reader)
{
    return reader->in_band ? own_cable_result(reader->in_band, reading_period(task)) : (struct own_cable){ 0 };
}

static void read_in_band(struct device_task *task, struct port_phy *reader, const struct port_status *port)
{
    const struct source_poll *poll = &task->poll;

    reader->in_band = port_mad_follow_cable(&reader->mads, task, port);
    if (reader->in_band)
        own_cable_read(reader->in_band, poll->wanted & TABLE(FEC_HISTOGRAM) ? PHY_EVERYTHING
                                        : poll->demand.only_for_verdict     ? PHY_VERDICT
                                                                            : PHY_ROUTINE);
}

static void read_port(struct device_task *task, struct port_phy *reader, const struct port_status *port)
{
    struct device_phy *state = task->state;
    const struct device *device = task->device;
    uint64_t now_ns = task->poll.started_ns;

    reader->read_ns = now_ns;
    read_in_band(task, reader, port);
    if (in_band_result(task, reader).near.row.source == PHY_REGISTERS) {
        clear_ends(reader);
        return;
    }
    match_interfaces(reader, device, port);
    LIST_EACH (end, reader->ends) {
        struct phy_row *row = &end->phy.row;
        uint8_t state_before = row->state;
        row->chip_nm = chip_process_nm(device->chip_id);
        row->state = port->state;
        if (end->netdev.target.netdev)
            netdev_phy_read_link(&end->netdev, device, port, &end->phy);
        /* An export reads the counters twice, but the module only once. hwmon's module is the first member's. */
        if (row->state != state_before || period_due(end->module_ns, LIVE_PERIOD, now_ns)) {
            read_module(end, port, end == reader->ends.items ? &state->hwmon.module : NULL, device->backend->io);
            end->module_ns = now_ns;
        }
    }
}

static void explain_module(struct device_task *task, const struct cable_end *end)
{
    int error = end->netdev.module_error;

    if (error == -EPERM)
        task_note(task, "modules", TABLE(PHY), SOURCE_DENIED,
                  "light levels and part numbers of Ethernet modules: reading them needs root or CAP_NET_ADMIN");
    else if (error && error != -EOPNOTSUPP)
        task_note(task, "modules", TABLE(PHY), SOURCE_UNAVAILABLE, "the module of %s cannot be read: %s",
                  end->netdev.target.netdev, error == -ENOMEDIUM ? "its type is unknown" : strerror(-error));
    else if (*end->phy.row.serial && end->netdev.identity.layout)
        task_note(task, "modules", TABLE(PHY), SOURCE_OK, "read through ethtool");
}

static void explain_registers(struct device_task *task, const struct port_phy *reader, const struct port_status *port,
                              const char *denial)
{
    if (port->protocol != PROTOCOL_IB || port->state != PORT_ACTIVE || !chip_process_nm(task->device->chip_id))
        return;
    if (task->poll.backend->settings->mads == MADS_NONE)
        denial = MADS_ARE_OFF;
    else if (reader->mads.error)
        denial = mad_open_advice(reader->mads.error);
    if (denial)
        task_note(task, "modules", TABLE(PHY) | TABLE(PEER_PHY), SOURCE_DENIED,
                  "light levels and part numbers of InfiniBand modules: %s", denial);
    else if (reader->in_band)
        task_note(task, "modules", TABLE(PHY) | TABLE(PEER_PHY), SOURCE_OK, "%s", "");
}

static struct phy_row *add_end(struct device_task *task, enum table_id table, const struct phy_port *end)
{
    phy_add_lane_rows(end, task_part(task, TABLE_PHY_LANES));
    phy_add_bin_rows(end, task_part(task, TABLE_FEC_HISTOGRAM));
    return section_add_copy(task_part(task, table), &end->row);
}

static void add_local_end(struct device_task *task, const struct phy_port *end)
{
    const struct hwmon_sensor *chip = &((const struct device_phy *)task->state)->hwmon.chip;
    const struct phy_row *known = &end->row;

    if (!known->source && !known->fec && !known->cable_type && !known->diagnosis && !known->down_reason &&
        !ROW_HAS(known, temperature_celsius) && isnan(chip->celsius))
        return;
    struct phy_row *row = add_end(task, TABLE_PHY, end);
    if (!isnan(chip->celsius))
        ROW_SET(row, chip_temperature_celsius, chip->celsius);
    if (!isnan(chip->critical))
        ROW_SET(row, chip_temperature_limit, chip->critical);
}

/* The registers are best. Next come ethtool's counts of bits, and last the standard counts of symbols and blocks. */
static void add_port_rows(struct device_task *task, struct port_phy *reader, const struct port_status *port)
{
    struct own_cable cable = in_band_result(task, reader);
    bool is_in_band = cable.has_near && (!reader->ends.count || !reader->ends.items[0].phy.row.source);

    explain_registers(task, reader, port, cable.denial);
    if (cable.has_far)
        add_end(task, TABLE_PEER_PHY, &cable.far);
    if (is_in_band) {
        add_local_end(task, &cable.near);
        return;
    }
    LIST_EACH (end, reader->ends) {
        struct phy_row *row = &end->phy.row;
        explain_module(task, end);
        row->device = task->device->name;
        row->netdev = port_is_ethernet(port) ? end->netdev.target.netdev : NULL;
        ROW_SET(row, port, port->number);
        row_stamp(&row->head, reader->read_ns, reading_period(task));
        add_local_end(task, &end->phy);
    }
}

static void read_device(struct device_task *task)
{
    struct device_phy *state = task->state;
    struct device *device = task->device;
    uint64_t now_ns = task->poll.started_ns;

    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (phy_source.tables & TABLE_BIT(table))
            task_part(task, table);
    /* A virtual function has no cable of its own. */
    if (device->row.role != PORT_PHYSICAL ||
        (task->poll.demand.only_focus && task->poll.demand.focus.device != device->name))
        return;
    hwmon_list(&state->hwmon, device);
    /* No finding rests on the chip's temperature. */
    if (!task->poll.demand.only_for_verdict && period_due(state->chip_ns, LIVE_PERIOD, now_ns)) {
        hwmon_read(&state->hwmon.chip, device->backend->io);
        state->chip_ns = now_ns;
    }
    while (state->ports.count < device->ports.count)
        (void)LIST_PUSH(state->ports);
    for (size_t position = 0; position < device->ports.count; position++) {
        struct port_phy *reader = &state->ports.items[position];
        if (device_port_cached(device, position).role != PORT_PHYSICAL)
            continue;
        /* The source of the ports usually keeps their state fresher than this. */
        struct port_status port = device_port(device, position, 3 * LIVE_PERIOD);
        if (port.role != PORT_PHYSICAL)
            continue;
        if (task->poll.thorough || period_due(reader->read_ns, LIVE_PERIOD, now_ns))
            read_port(task, reader, &port);
        add_port_rows(task, reader, &port);
    }
}

static void release_device(void *state)
{
    struct device_phy *device = state;

    LIST_EACH (port, device->ports) {
        port_mad_close(&port->mads);
        clear_ends(port);
        free(port->ends.items);
    }
    free(device->ports.items);
}

static void poll_phy(void *state, struct source_poll *poll)
{
    static const struct device_pool_plan plan = { .state_size = sizeof(struct device_phy),
                                                  .run = read_device,
                                                  .release = release_device };
    struct device_pool *pool = state;

    device_pool_poll(pool, &plan, poll, NULL);
    if (pool->polls == 1 && !poll->live)
        poll->period_ns = MAX(LIVE_PERIOD, poll->interval_ns);
}

const struct source phy_source = {
    .name = "phy",
    .tables = TABLE(PHY) | TABLE(PHY_LANES) | TABLE(FEC_HISTOGRAM) | TABLE(PEER_PHY),
    .background_period_ns = BACKGROUND_PERIOD,
    .live_share = 0.05,
    .background_share = 0.01,
    .longest_period_ns = 300 * SECOND,
    .state_size = sizeof(struct device_pool),
    .poll = poll_phy,
    .release = device_pool_release,
};
