#include "backend/host/gid_pkey_tables.h"

#include "base/text.h"

#include <arpa/inet.h>

enum { FULL_MEMBER = 0x8000 };
#define TABLE_PERIOD (60 * SECOND)

static struct section *read_gids(const struct device *device, const struct port_status *port)
{
    struct section *rows = section_create(TABLE_GIDS, 0);
    struct io *io = device->backend->io;
    char gid[INET6_ADDRSTRLEN];
    struct in6_addr address;
    name_list indexes;
    uint64_t index;

    file_names(io, &indexes, "%s/ports/%u/gids", device->path, port->number);
    LIST_EACH (name, indexes) {
        /* An unused entry is all zeros, or on InfiniBand just the subnet prefix. */
        if (!text_to_number(*name, &index) ||
            file_text(io, gid, sizeof(gid), "%s/ports/%u/gids/%s", device->path, port->number, *name) <= 0 ||
            !guid_from_text(gid) || inet_pton(AF_INET6, gid, &address) != 1)
            continue;
        struct gid_row *row = section_add(rows);
        row->device = device->name;
        row->type = file_name(io, "%s/ports/%u/gid_attrs/types/%s", device->path, port->number, *name);
        row->netdev = file_name(io, "%s/ports/%u/gid_attrs/ndevs/%s", device->path, port->number, *name);
        ROW_SET(row, port, port->number);
        ROW_SET(row, index, (uint32_t)index);
        FORMAT(row->gid, "%s", gid);
        bool ipv4 = IN6_IS_ADDR_V4MAPPED(&address);
        inet_ntop(ipv4 ? AF_INET : AF_INET6, address.s6_addr + (ipv4 ? 12 : 0), row->address, sizeof(row->address));
    }
    name_list_free(&indexes);
    return rows;
}

static struct section *read_pkeys(const struct device *device, const struct port_status *port)
{
    struct section *rows = section_create(TABLE_PKEYS, 0);
    name_list indexes = { 0 };
    uint64_t index, pkey;

    if (port_has_lids(port))
        file_names(device->backend->io, &indexes, "%s/ports/%u/pkeys", device->path, port->number);
    LIST_EACH (name, indexes) {
        if (!text_to_number(*name, &index) ||
            file_number(device->backend->io, &pkey, "%s/ports/%u/pkeys/%s", device->path, port->number, *name) ||
            !(pkey & (FULL_MEMBER - 1)))
            continue;
        struct pkey_row *row = section_add(rows);
        row->device = device->name;
        row->full_member = pkey & FULL_MEMBER;
        ROW_SET(row, port, port->number);
        ROW_SET(row, index, (uint32_t)index);
        ROW_SET(row, pkey, (uint32_t)pkey);
    }
    name_list_free(&indexes);
    return rows;
}

static void add_table(struct cached_table *table, struct device_task *task, const struct port_status *port, bool force,
                      struct section *(*read)(const struct device *, const struct port_status *))
{
    const struct port_status *before = &table->port;

    if (force || before->state != port->state || before->lid != port->lid || before->sm_lid != port->sm_lid ||
        period_due(table->read_ns, TABLE_PERIOD, task->poll.started_ns)) {
        unsigned exhausted = file_exhaustion_count();
        section_replace(&table->rows, read(task->device, port));
        table->read_ns = exhausted == file_exhaustion_count() ? task->poll.started_ns : 0;
        table->port = *port;
    }
    struct section *part = task_part(task, table->rows->table);
    section_append(part, table->rows);
    for (size_t i = part->count - table->rows->count; i < part->count; i++)
        row_stamp(section_row(part, i), task->poll.started_ns, task->poll.period_ns);
}

void gid_pkey_tables_add(struct gid_pkey_tables *gids_pkeys, struct device_task *task, const struct port_status *port,
                         table_set wanted)
{
    /* Reading GIDs costs no firmware command, so an export always reads them again. */
    if (wanted & TABLE(GIDS))
        add_table(&gids_pkeys->gids, task, port, task->poll.finish_ns, read_gids);
    if (wanted & TABLE(PKEYS))
        add_table(&gids_pkeys->pkeys, task, port, false, read_pkeys);
}

void gid_pkey_tables_free(struct gid_pkey_tables *gids_pkeys)
{
    section_release(gids_pkeys->gids.rows);
    section_release(gids_pkeys->pkeys.rows);
}
