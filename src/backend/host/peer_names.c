#include "backend/host/peer_names.h"

#include "backend/io/sysfs_read.h"
#include "backend/mad/packet.h"
#include "base/hash_map.h"
#include "model/fabric_rows.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

enum { HOSTS_FILE_BYTES = 8 << 20, GUID_AT = 8, IPV4_AT = 12 };

struct name_id address_of_gid(const uint8_t gid[16])
{
    char text[INET6_ADDRSTRLEN];
    struct in6_addr address;

    memcpy(&address, gid, sizeof(address));
    return name_id_of(IN6_IS_ADDR_V4MAPPED(&address) ? inet_ntop(AF_INET, gid + IPV4_AT, text, sizeof(text))
                                                     : inet_ntop(AF_INET6, gid, text, sizeof(text)));
}

static bool parse_address(const char *text, uint8_t gid[16])
{
    static const uint8_t ipv4_prefix[IPV4_AT] = { [10] = 0xff, [11] = 0xff };

    memcpy(gid, ipv4_prefix, sizeof(ipv4_prefix));
    return text && (inet_pton(AF_INET, text, gid + IPV4_AT) == 1 || inet_pton(AF_INET6, text, gid) == 1);
}

struct name_id address_of_endpoint(const char *text)
{
    char address[OWNED_TEXT_SIZE];
    uint8_t gid[16];

    if (!text)
        return (struct name_id){ 0 };
    if (!parse_address(text, gid)) {
        bool is_bracketed = *text == '[';
        FORMAT(address, "%.*s", (int)strcspn(text + is_bracketed, is_bracketed ? "]" : ":"), text + is_bracketed);
        if (!parse_address(address, gid))
            return (struct name_id){ 0 };
    }
    return address_of_gid(gid);
}

/* An adapter whose host has not named it has its maker's text, such as "MT4129 ConnectX7 Mellanox Technologies". */
void peer_name_from_description(struct qp_row *qp, const char *description)
{
    const char *space = description ? strchr(description, ' ') : NULL;
    char host[DESCRIPTION_BYTES + 1];

    if (!description || (space && strchr(space + 1, ' ')) || text_starts(description, "0x") ||
        text_starts(description, "localhost"))
        return;
    qp->peer_host = name_id_of(FORMAT(host, "%.*s", (int)strcspn(description, " "), description));
    /* Older scripts number the adapters as HCA-1 and so on, which is no device's name. */
    if (space && !text_starts(space + 1, "HCA-"))
        qp->peer_device = name_id_of(space + 1);
}

/* What is known of addresses. Each part is indexed when it is first needed. */
struct directory {
    const struct backend *backend;
    const struct section *ports, *gids, *fabric_ports;
    struct map own_by_address;          /* positions in `gids` */
    struct map adapters, subnet_of_own; /* positions in `fabric_ports` */
    bool has_read_hosts;
    char *hosts_text;
    struct map hosts_by_address; /* offsets of names in that text */
};

static uint64_t key_of_gid(const uint8_t gid[16])
{
    return hash_mix(bytes_get(gid, 0, GUID_AT)) ^ bytes_get(gid, GUID_AT, 8);
}

static uint64_t key_in_subnet(const char *subnet, uint64_t lid_or_guid)
{
    return hash_mix((uintptr_t)subnet) ^ lid_or_guid;
}

static uint64_t key_of_port(const char *device, uint32_t port)
{
    return hash_mix((uintptr_t)device) ^ port;
}

static void index_tables(struct directory *directory)
{
    struct map by_guid = { 0 };
    uint8_t gid[16];

    for (size_t i = 0; i < section_count(directory->gids); i++)
        if (parse_address(((const struct gid_row *)section_row(directory->gids, i))->gid, gid))
            map_put(&directory->own_by_address, key_of_gid(gid), i);
    for (size_t i = 0; i < section_count(directory->fabric_ports); i++) {
        const struct fabric_port_row *port = section_row(directory->fabric_ports, i);
        if (port->type != NODE_CA || !port->lid)
            continue;
        map_put(&directory->adapters, key_in_subnet(port->subnet, port->lid), i);
        map_put(&directory->adapters, key_in_subnet(port->subnet, port->port_guid ? port->port_guid : port->guid), i);
        map_put(&by_guid, hash_mix(port->peer_guid) ^ port->peer_port, i);
    }
    /* Both tables tell the far end of our own cable, which finds our port among the fabric's. */
    SECTION_EACH (const struct port_row, port, directory->ports) {
        uint32_t at = port->peer_guid ? map_get(&by_guid, hash_mix(port->peer_guid) ^ port->peer_port) : MAP_MISSING;
        if (at != MAP_MISSING)
            map_put(&directory->subnet_of_own, key_of_port(port->device, port->port), at);
    }
    map_clear(&by_guid);
}

/* Lines are "ADDRESS NAME ALIAS...". The first line for an address counts, as in the C library. */
static void read_hosts_file(struct directory *directory, struct io *io)
{
    char *text = directory->hosts_text = reallocate(NULL, HOSTS_FILE_BYTES, 1);
    ssize_t length = io->file_read(io, "/etc/hosts", 0, text, HOSTS_FILE_BYTES - 1);
    uint8_t gid[16];

    directory->has_read_hosts = true;
    text[MAX(length, 0)] = '\0';
    for (char *rest = text, *line, *words; (line = strsep(&rest, "\n"));) {
        line[strcspn(line, "#")] = '\0';
        const char *address = strtok_r(line, " \t\r", &words), *name = address ? strtok_r(NULL, " \t\r", &words) : NULL;
        if (name && parse_address(address, gid) &&
            map_get(&directory->hosts_by_address, key_of_gid(gid)) == MAP_MISSING)
            map_put(&directory->hosts_by_address, key_of_gid(gid), (size_t)(name - text));
    }
}

const char *hosts_file_name_of(struct io *io, const char *address)
{
    struct directory directory = { 0 };
    uint8_t gid[16];

    read_hosts_file(&directory, io);
    uint32_t at = parse_address(address, gid) ? map_get(&directory.hosts_by_address, key_of_gid(gid)) : MAP_MISSING;
    const char *name = at == MAP_MISSING ? NULL : name_of(directory.hosts_text + at);
    map_clear(&directory.hosts_by_address);
    free(directory.hosts_text);
    return name;
}

static void name_as_own(const struct directory *directory, struct qp_row *qp, const char *device)
{
    qp->peer_host = name_id_of(directory->backend->settings->host);
    qp->peer_device = name_id_of(device);
}

static void name_from_fabric(const struct directory *directory, struct qp_row *qp, uint64_t lid_or_guid)
{
    uint32_t own = map_get(&directory->subnet_of_own, key_of_port(qp->device, qp->port));

    if (own == MAP_MISSING)
        return;
    const char *subnet = ((const struct fabric_port_row *)section_row(directory->fabric_ports, own))->subnet;
    uint32_t at = map_get(&directory->adapters, key_in_subnet(subnet, lid_or_guid));
    if (at != MAP_MISSING)
        peer_name_from_description(qp,
                                   ((const struct fabric_port_row *)section_row(directory->fabric_ports, at))->node);
}

static void name_peer(struct directory *directory, struct qp_row *qp)
{
    const struct port_row *port = qp->peer_lid ? port_find(directory->ports, qp->device, qp->port) : NULL;
    uint8_t gid[16];
    bool has_gid = parse_address(name_by_id(qp->peer_address), gid);
    uint32_t at = has_gid ? map_get(&directory->own_by_address, key_of_gid(gid)) : MAP_MISSING;

    if (at != MAP_MISSING)
        name_as_own(directory, qp, ((const struct gid_row *)section_row(directory->gids, at))->device);
    else if (port && port->lid == qp->peer_lid)
        name_as_own(directory, qp, qp->device);
    if (!qp->peer_host.number && qp->peer_lid)
        name_from_fabric(directory, qp, qp->peer_lid);
    if (!qp->peer_host.number && has_gid)
        name_from_fabric(directory, qp, bytes_get(gid, GUID_AT, 8));
    if (qp->peer_host.number || !has_gid)
        return;
    if (!directory->has_read_hosts)
        read_hosts_file(directory, directory->backend->io);
    if ((at = map_get(&directory->hosts_by_address, key_of_gid(gid))) != MAP_MISSING)
        qp->peer_host = name_id_of(directory->hosts_text + at);
}

static bool lacks_name(const struct qp_row *qp)
{
    return !qp->peer_host.number && (qp->peer_lid || qp->peer_address.number);
}

void peers_name(const struct source_poll *poll, struct section *qps)
{
    struct store *store = poll->backend->store;
    struct directory directory = { .backend = poll->backend };
    struct map named = { 0 }; /* the first QP with each peer */

    SECTION_EACH (struct qp_row, qp, qps) {
        if (!lacks_name(qp))
            continue;
        if (!named.count) {
            directory.ports = store_acquire(store, TABLE_PORTS);
            directory.gids = store_acquire(store, TABLE_GIDS);
            directory.fabric_ports = store_acquire(store, TABLE_FABRIC_PORTS);
            index_tables(&directory);
        }
        uint64_t key =
            hash_mix(key_of_port(qp->device, qp->port)) ^ qp->peer_address.number ^ (uint64_t)qp->peer_lid << 32;
        uint32_t at = map_get(&named, key);
        if (at == MAP_MISSING) {
            map_put(&named, key, (size_t)(qp - (struct qp_row *)qps->rows));
            name_peer(&directory, qp);
        } else {
            const struct qp_row *first = section_row(qps, at);
            qp->peer_host = first->peer_host;
            qp->peer_device = first->peer_device;
        }
    }
    section_release(directory.ports);
    section_release(directory.gids);
    section_release(directory.fabric_ports);
    map_clear(&directory.own_by_address);
    map_clear(&directory.adapters);
    map_clear(&directory.subnet_of_own);
    map_clear(&directory.hosts_by_address);
    map_clear(&named);
    free(directory.hosts_text);
}
