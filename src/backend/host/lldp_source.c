/* The source of the switch ports that Ethernet ports are cabled to. It asks lldpd, and never sends LLDP itself. */
#include "backend/device/device_thread_pool.h"
#include "backend/device/netdev.h"
#include "backend/host/lldp_reply.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define ASK_PERIOD (60 * SECOND)
/* lldpd answers in a few milliseconds. Only a check and an export wait for it, and not for long. */
enum { CHECK_WAIT_MS = 250, EXPORT_WAIT_MS = 1000, WAIT_MS = 5000 };

struct lldp_source {
    struct device_pool pool;
    const struct section *known; /* what lldpd said of every interface of the host */
    uint64_t asked_ns;
    int error;
};

/* Adds a row for each interface. join_neighbors fills it in, or drops it. */
static void list_interfaces(struct device_task *task)
{
    struct device *device = task->device;
    struct netdev_members members;

    task_part(task, TABLE_LLDP_NEIGHBORS);
    for (size_t position = 0; position < device->ports.count; position++) {
        struct port_status port = device_port_cached(device, position);
        if (!port_is_ethernet(&port) || !device_counts_port(device, &port))
            continue;
        port = device_port(device, position, ASK_PERIOD);
        netdev_list_members(device, &port, &members);
        for (size_t i = 0; port.netdev_takes_ioctls && i < members.count; i++) {
            struct lldp_neighbor_row *row = task_row(task, TABLE_LLDP_NEIGHBORS);
            row->device = device->name;
            row->netdev = members.names[i];
            ROW_SET(row, port, port.number);
        }
    }
}

static void ask_lldpd(struct lldp_source *source, const struct source_poll *poll)
{
    struct io *io = poll->backend->io;
    unsigned wait_ms = poll->demand.only_for_verdict ? CHECK_WAIT_MS : poll->thorough ? EXPORT_WAIT_MS : WAIT_MS;
    struct byte_buffer reply = { 0 };

    source->error = io->lldp_neighbors(io, wait_ms, &reply);
    section_replace(&source->known, source->error ? NULL : lldp_reply_parse((const char *)reply.items, reply.count));
    if (!source->error && !source->known)
        source->error = -EBADMSG;
    source->asked_ns = poll->started_ns;
    free(reply.items);
}

static void join_neighbors(void *state, struct source_poll *poll, struct section *joined[TABLE_COUNT])
{
    struct lldp_source *source = state;
    struct section *interfaces = joined[TABLE_LLDP_NEIGHBORS];

    if (!section_count(interfaces))
        return;
    if (period_due(source->asked_ns, ASK_PERIOD, poll->started_ns))
        ask_lldpd(source, poll);
    joined[TABLE_LLDP_NEIGHBORS] = section_create(TABLE_LLDP_NEIGHBORS, interfaces->count);
    SECTION_EACH (const struct lldp_neighbor_row, interface, interfaces) {
        const struct lldp_neighbor_row *neighbor = lldp_neighbor_of(source->known, interface->netdev);
        if (!neighbor)
            continue;
        struct lldp_neighbor_row *row = section_add_copy(joined[TABLE_LLDP_NEIGHBORS], neighbor);
        row->head = interface->head;
        row->device = interface->device;
        row->port = interface->port;
    }
    section_release(interfaces);
    /* Most hosts have no lldpd, and that is no fault. */
    if (source->error == -ENOENT)
        source_say(&poll->report, SOURCE_OK, "lldpd is not running, so switch ports are not named");
    else if (source->error == -EACCES)
        source_say(&poll->report, SOURCE_DENIED, "switch ports are not named: this user may not run lldpcli");
    else if (source->error)
        source_say(&poll->report, SOURCE_UNAVAILABLE, "switch ports are not named: %s",
                   source->error == -ETIMEDOUT ? "lldpd did not answer in time"
                   : source->error == -EBADMSG ? "lldpcli gave no list of neighbours; try lldpcli show neighbors"
                                               : strerror(-source->error));
}

static void poll_lldp(void *state, struct source_poll *poll)
{
    static const struct device_pool_plan plan = { .run = list_interfaces, .finish = join_neighbors };
    struct lldp_source *source = state;

    device_pool_poll(&source->pool, &plan, poll, source);
}

static void release_lldp(void *state)
{
    struct lldp_source *source = state;

    device_pool_release(&source->pool);
    section_release(source->known);
}

const struct source lldp_source = {
    .name = "lldp",
    .tables = TABLE(LLDP_NEIGHBORS),
    .background_period_ns = ASK_PERIOD,
    .state_size = sizeof(struct lldp_source),
    .poll = poll_lldp,
    .release = release_lldp,
};
