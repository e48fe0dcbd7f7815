/*
 * Lets Debian's diagnostic tools query the simulator, as a check on both it and rdmatop. When preloaded, it replaces
 * the libibumad calls that would reach the kernel. RDMATOP_SIM holds the scenario.
 */
#include "sim/sim.h"

#include <endian.h>
#include <errno.h>
#include <infiniband/umad.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { MAX_PORTS = 16, MAX_PKEYS = 8, MAD_CLASS = 1, FOREVER_MS = 60000 };
enum { MAD_METHOD = 3, METHOD_GET = 1, METHOD_SET = 2, LARGEST_MAD_BYTES = 2048 };

/* A libibumad port id is an index into this array. */
static struct open_port {
    void *channel;
    struct mad_packet packet; /* kept while the tool finds a larger buffer */
    ib_mad_addr_t last_address;
} ports[MAX_PORTS];

static struct io *io;
static unsigned mads_sent;

__attribute__((destructor)) static void report_count(void)
{
    if (getenv("RDMATOP_SIM_COUNT"))
        fprintf(stderr, "umad-preload: %u MADs\n", mads_sent);
}

__attribute__((constructor)) static void start(void)
{
    char error[200];
    struct sim *sim = sim_create(getenv("RDMATOP_SIM"), error, sizeof(error));
    if (!sim) {
        fprintf(stderr, "umad-preload: %s\n", error);
        exit(2);
    }
    io = sim_io(sim);
}

static int fail(int error)
{
    errno = error;
    return -error;
}

static void keep_first(void *context, const char *name)
{
    if (!*(char *)context)
        format_into(context, UMAD_CA_NAME_LEN, "%s", name);
}

static const char *choose_device(const char *asked, char name[UMAD_CA_NAME_LEN])
{
    format_into(name, UMAD_CA_NAME_LEN, "%s", asked ? asked : "");
    io->file_list(io, SYS_INFINIBAND, keep_first, name);
    return name;
}

/* A file of the port without its newline; empty if there is none. */
static const char *port_text(const umad_port_t *port, const char *file)
{
    static char text[64];
    char path[128];
    FORMAT(path, SYS_INFINIBAND "/%s/ports/%d/%s", port->ca_name, port->portnum, file);
    ssize_t length = io->file_read(io, path, 0, text, sizeof(text));
    text[MAX(length, 1) - 1] = '\0';
    return text;
}

static unsigned port_number(const umad_port_t *port, const char *file)
{
    return (unsigned)strtoul(port_text(port, file), NULL, 0);
}

int umad_init(void)
{
    return 0;
}

int umad_get_port(const char *ca_name, int portnum, umad_port_t *port)
{
    *port = (umad_port_t){ .portnum = MAX(portnum, 1) };
    choose_device(ca_name, port->ca_name);
    port->state = port_number(port, "state");
    if (!port->state)
        return fail(ENODEV);
    port->phys_state = port_number(port, "phys_state");
    port->base_lid = port_number(port, "lid");
    port->sm_lid = port_number(port, "sm_lid");
    port->rate = port_number(port, "rate");
    port->capmask = htobe32(port_number(port, "cap_mask"));
    FORMAT(port->link_layer, "%s", port_text(port, "link_layer"));

    union umad_gid gid = { 0 };
    inet_pton(AF_INET6, port_text(port, "gids/0"), &gid);
    port->gid_prefix = gid.global.subnet_prefix;
    port->port_guid = gid.global.interface_id;
    port->pkeys = allocate(MAX_PKEYS, sizeof(*port->pkeys)); /* umad_release_port frees it */
    for (char file[16]; port->pkeys_size < MAX_PKEYS; port->pkeys_size++)
        port->pkeys[port->pkeys_size] = (uint16_t)port_number(port, FORMAT(file, "pkeys/%u", port->pkeys_size));
    return 0;
}

int umad_get_cas_names(char cas[][UMAD_CA_NAME_LEN], int max)
{
    choose_device(NULL, cas[0]);
    return 1;
}

int umad_get_ca(const char *ca_name, umad_ca_t *ca)
{
    *ca = (umad_ca_t){ .node_type = 1, .numports = 1, .ports[1] = NEW(umad_port_t) }; /* umad_release_ca frees it */
    int result = umad_get_port(choose_device(ca_name, ca->ca_name), 1, ca->ports[1]);
    ca->node_guid = ca->system_guid = ca->ports[1]->port_guid;
    return result;
}

int umad_open_port(const char *ca_name, int portnum)
{
    char name[UMAD_CA_NAME_LEN];
    for (int id = 0; id < MAX_PORTS; id++) {
        if (ports[id].channel)
            continue;
        int result = io->mad_open(io, choose_device(ca_name, name), MAX(portnum, 1), &ports[id].channel);
        return result < 0 ? fail(-result) : id;
    }
    return fail(EMFILE);
}

int umad_close_port(int portid)
{
    io->mad_close(io, ports[portid].channel);
    ports[portid] = (struct open_port){ 0 };
    return 0;
}

/* An agent's id is its class, which a reply then gives back. */
int umad_register(int portid, int mgmt_class, int mgmt_version, uint8_t rmpp_version,
                  long method_mask[16 / sizeof(long)]) /* NOLINT(readability-non-const-parameter): as in umad.h */
{
    return mgmt_class;
}

int umad_register2(int port_fd, struct umad_reg_attr *attr, uint32_t *agent_id)
{
    *agent_id = attr->mgmt_class;
    return 0;
}

int umad_unregister(int portid, int agentid)
{
    return 0;
}

/* libibumad picks the header's layout when it opens a real port, so these fix it to the one with a P_Key index. */
size_t umad_size(void)
{
    return sizeof(ib_user_mad_t);
}

void *umad_get_mad(void *umad)
{
    return ((ib_user_mad_t *)umad)->data;
}

int umad_set_pkey(void *umad, int pkey_index)
{
    ((ib_user_mad_t *)umad)->addr.pkey_index = (uint16_t)pkey_index;
    return 0;
}

int umad_get_pkey(void *umad)
{
    return ((ib_user_mad_t *)umad)->addr.pkey_index;
}

int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
    const ib_user_mad_t *request = umad;
    const ib_mad_addr_t *address = &request->addr;
    struct mad_address to = { be16toh(address->lid), address->pkey_index, be32toh(address->qpn), be32toh(address->qkey),
                              .sl = address->sl };
    ports[portid].last_address = *address;
    /* mstflint writes to a chip's command mailbox, and queries with a Set. The simulator answers both as Gets. */
    uint8_t mad[LARGEST_MAD_BYTES];
    size_t size = MIN((size_t)length, sizeof(mad));
    memcpy(mad, request->data, size);
    mad[MAD_METHOD] = mad[MAD_METHOD] == METHOD_SET ? METHOD_GET : mad[MAD_METHOD];
    int result = io->mad_send(io, ports[portid].channel, &to, mad, size, MAX(timeout_ms, 0), retries);
    mads_sent++;
    return result < 0 ? fail(-result) : 0;
}

int umad_recv(int portid, void *umad, int *length, int timeout_ms)
{
    struct open_port *port = &ports[portid];
    struct mad_packet *packet = &port->packet;
    if (!packet->bytes && io->mad_receive(io, port->channel, timeout_ms < 0 ? FOREVER_MS : timeout_ms, packet) < 0)
        return fail(ETIMEDOUT);
    bool fits = packet->length <= (size_t)*length;
    ib_user_mad_t *reply = umad;
    reply->agent_id = packet->bytes[MAD_CLASS];
    reply->status = packet->timed_out ? ETIMEDOUT : 0;
    reply->addr = port->last_address;
    memcpy(reply->data, packet->bytes, MIN(packet->length, (size_t)*length));
    *length = (int)packet->length;
    if (!fits)
        return fail(ENOSPC);
    packet->bytes = NULL;
    return (int)reply->agent_id;
}

/* opapmaquery also opens the device through verbs, only to watch for port events. None ever comes. */
static struct ibv_device verbs_device;

struct ibv_device **(ibv_get_device_list)(int *num_devices)
{
    static struct ibv_device *list[] = { &verbs_device, NULL };
    choose_device(NULL, verbs_device.name);
    if (num_devices)
        *num_devices = 1;
    return list;
}

void ibv_free_device_list(struct ibv_device **list)
{
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
    static struct ibv_context context;
    context = (struct ibv_context){ .device = device, .async_fd = eventfd(0, EFD_CLOEXEC) };
    return &context;
}

int ibv_close_device(struct ibv_context *context)
{
    return close(context->async_fd);
}
