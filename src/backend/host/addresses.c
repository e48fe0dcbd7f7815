#include "backend/host/addresses.h"

#include "base/text.h"

#include <arpa/inet.h>

enum { FULL_MEMBER = 0x8000 };

void addresses_add_gids(struct job *job, const struct port_facts *port)
{
    const struct device *device = job->device;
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
        struct gid_row *row = job_row(job, TABLE_GIDS);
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
}

void addresses_add_pkeys(struct job *job, const struct port_facts *port)
{
    const struct device *device = job->device;
    name_list indexes = { 0 };
    uint64_t index, pkey;

    if (port_has_lids(port))
        file_names(device->backend->io, &indexes, "%s/ports/%u/pkeys", device->path, port->number);
    LIST_EACH (name, indexes) {
        if (!text_to_number(*name, &index) ||
            file_number(device->backend->io, &pkey, "%s/ports/%u/pkeys/%s", device->path, port->number, *name) ||
            !(pkey & (FULL_MEMBER - 1)))
            continue;
        struct pkey_row *row = job_row(job, TABLE_PKEYS);
        row->device = device->name;
        row->full_member = pkey & FULL_MEMBER;
        ROW_SET(row, port, port->number);
        ROW_SET(row, index, (uint32_t)index);
        ROW_SET(row, pkey, (uint32_t)pkey);
    }
    name_list_free(&indexes);
}
